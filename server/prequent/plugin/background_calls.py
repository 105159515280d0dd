"""Call a plugin's code within the server, where it may never return."""

import ctypes
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

T = TypeVar("T")


class BackgroundCall(Future[T]):
    """A call on a daemon thread. A pool's thread would be joined at exit."""

    def __init__(self, call: Callable[[], T], name: str) -> None:
        super().__init__()
        self._thread = threading.Thread(target=self._run, args=(call,), name=name, daemon=True)
        self._thread.start()

    def ends_within(self, seconds: float | None) -> bool:
        return bool(wait([self], seconds).done)

    def abandon(self) -> None:
        """Raise SystemExit at its next line of Python, since a busy loop would slow all threads."""
        thread = ctypes.c_ulong(self._thread.ident or 0)
        ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, ctypes.py_object(SystemExit))

    def _run(self, call: Callable[[], T]) -> None:
        try:
            result = call()
        except BaseException as error:
            self.set_exception(error)
        else:
            self.set_result(result)
