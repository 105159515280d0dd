"""Processes in which plugins run, so that none can hold the GIL, crash the server or hang.

They are our own children, on pipes. Nothing that they pickle is stored or comes from a client.
"""

import asyncio
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar, cast

from prequent.errors import PluginError
from prequent.network.threads import CORES

T = TypeVar("T")
Report = Callable[[float], None]
"""Takes the share of the work that is done."""

READY, PROGRESS, DONE, FAILED = range(4)
_IDLE_SECONDS = 600.0
_MOST_AT_ONCE = 4 * CORES


class _Worker:
    def __init__(self, without: Sequence[str]) -> None:
        # Not multiprocessing: its children import the program that called `prequent.local`.
        one_thread = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "prequent.service.jobs.worker_process", *without],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | one_thread | {"PYTHONPATH": os.pathsep.join(sys.path)},
            start_new_session=True,  # Ctrl-C is for the server, which then ends its workers
        )
        self.is_overdue = False

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def call(self, task: tuple[Any, ...], seconds: float, report: Report) -> tuple[int, Any]:
        """The worker's last word, which is FAILED and no error if it died."""
        assert self._process.stdin and self._process.stdout
        timer = threading.Timer(min(seconds, threading.TIMEOUT_MAX), self._time_out)
        try:
            pickle.dump(task, self._process.stdin, pickle.HIGHEST_PROTOCOL)
            self._process.stdin.flush()
            while (message := pickle.load(self._process.stdout))[0] < DONE:
                if message[0] == READY:
                    timer.start()
                else:
                    report(message[1])
            return cast(tuple[int, Any], message)
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            self.close()
            return FAILED, None
        finally:
            timer.cancel()

    def kill(self) -> None:
        self._process.kill()

    def close(self) -> None:
        with suppress(OSError), self._process:
            self.kill()

    def _time_out(self) -> None:
        self.is_overdue = True
        self.kill()


class Workers:
    """Starts workers as they are needed, and keeps a few for the next call."""

    def __init__(self, without: Sequence[str] = ()) -> None:
        """They load every plugin module but those in `without`."""
        self._without = without
        self._idle: dict[_Worker, asyncio.TimerHandle] = {}
        self._threads = ThreadPoolExecutor(_MOST_AT_ONCE, "prequent-worker")
        self._admission = asyncio.Semaphore(_MOST_AT_ONCE)

    async def call(
        self,
        function: Callable[..., T],
        *arguments: object,
        who: str,
        seconds: float,
        report: Report = lambda _: None,
    ) -> T:
        """Run `function(registry, report, *arguments)`. Cancelling this ends it at once.

        `who` names the plugins that are to blame if it crashes, or takes over `seconds`.
        """
        loop = asyncio.get_running_loop()
        async with self._admission:
            worker = self._take()
            running = self._threads.submit(worker.call, (function, arguments), seconds, report)
            try:
                kind, outcome = await asyncio.wrap_future(running)
            except BaseException:
                worker.kill()
                running.add_done_callback(lambda _: worker.close())
                raise
        if kind == FAILED and outcome is None:
            ending = f"gave no answer in {seconds:g} seconds" if worker.is_overdue else "crashed"
            raise PluginError(f"{who} {ending}, and its process was ended")
        self._idle[worker] = loop.call_later(_IDLE_SECONDS, self._dismiss, worker)
        if len(self._idle) > CORES:
            self._dismiss(next(iter(self._idle)))
        if kind == FAILED:
            raise outcome
        return cast(T, outcome)

    def close(self) -> None:
        """Every call must have ended."""
        for worker in list(self._idle):
            self._dismiss(worker)
        self._threads.shutdown(wait=False)

    def _take(self) -> _Worker:
        while self._idle:
            worker, timer = self._idle.popitem()
            timer.cancel()
            if worker.is_alive:
                return worker
            worker.close()
        return _Worker(self._without)

    def _dismiss(self, worker: _Worker) -> None:
        self._idle.pop(worker).cancel()
        worker.kill()
        self._threads.submit(worker.close)
