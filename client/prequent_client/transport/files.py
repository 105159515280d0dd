"""The client's own files. The suffix gives the format, and a further `.gz` means gzip."""

import gzip
import os
import uuid
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path

from prequent_client.errors import InvalidArgumentError
from prequent_client.transport.wire import PIECE_BYTES

FilePath = str | os.PathLike[str]


def _is_packed(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def format_of(path: Path) -> str:
    return (path.with_suffix("") if _is_packed(path) else path).suffix.removeprefix(".").lower()


def read_pieces(path: Path) -> Iterator[bytes]:
    try:
        with gzip.open(path) if _is_packed(path) else path.open("rb") as file:
            while piece := file.read(PIECE_BYTES):
                yield piece
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InvalidArgumentError(f"{path} cannot be unpacked: {error}") from None


@contextmanager
def replacing(path: Path, mode: int = 0o600) -> Iterator[Callable[[bytes], object]]:
    """Write a file that appears whole or not at all. Until then, any old one stays.

    By default only its owner can read it, since an export holds raw rows.
    """
    draft = path.with_name(f".prequent-{uuid.uuid4().hex}.part")
    try:
        file = open(draft, "xb", opener=partial(os.open, mode=mode))  # noqa: SIM115
    except OSError as error:
        error.filename = os.fspath(path)
        raise
    try:
        with file:
            # With no name or time in its header, the same content gives the same file.
            is_packed = _is_packed(path)
            with gzip.GzipFile("", "wb", 6, file, 0) if is_packed else nullcontext(file) as out:
                yield out.write
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
