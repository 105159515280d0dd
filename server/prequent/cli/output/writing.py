"""Errors in writing a file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from prequent.errors import InvalidInput


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Blame the file for an OSError, which would otherwise be reported as one of reading."""
    try:
        yield
    except OSError as error:
        if not error.strerror:  # the client's own, about the connection
            raise
        raise InvalidInput(f"cannot write {path}: {error.strerror}") from None
