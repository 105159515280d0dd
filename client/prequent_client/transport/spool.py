"""Hold messages on disk, so that rows which can be read only once can be sent again."""

import tempfile
import threading
import weakref
from collections.abc import Iterable, Iterator
from typing import Generic, TypeVar

from google.protobuf.message import Message

_Message = TypeVar("_Message", bound=Message)
_IN_MEMORY_BYTES = 32 << 20


class Spool(Generic[_Message]):
    """Takes all the messages at once, on the caller's thread, as a cursor of SQLite's demands."""

    def __init__(self, messages: Iterable[_Message]) -> None:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()  # an attempt that failed may still be reading
        self._places = [
            (type(message), self._file.tell(), self._file.write(message.SerializeToString()))
            for message in messages
        ]

    def __iter__(self) -> Iterator[_Message]:
        for kind, start, size in self._places:
            with self._lock:
                self._file.seek(start)
                data = self._file.read(size)
            yield kind.FromString(data)
