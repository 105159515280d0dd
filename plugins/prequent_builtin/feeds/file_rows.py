"""Cut a file that may still be growing into whole rows."""

import re
from collections.abc import Iterator
from typing import IO

from prequent.plugin import MAX_MESSAGE_BYTES

_MOST_LINES_IN_A_ROW = 50
_CLOSED_CELL = re.compile(rb'(?<![^,;|\t]) *"(?>(?:[^"]++|"")*)"')
_OPEN_CELL = re.compile(rb'(?<![^,;|\t]) *"')


def rows(file: IO[bytes], may_quote: bool, is_final: bool) -> Iterator[tuple[bytes, int]]:
    """Each row from here on, and where it ends. Only a final file's last needs no line end."""
    while row := _row(file, may_quote, is_final):
        yield row, file.tell()


def _line(file: IO[bytes], is_final: bool) -> bytes:
    """A whole line, or nothing. Of one that is too long, only enough is kept to show that."""
    line = rest = file.readline(MAX_MESSAGE_BYTES + 1)
    while len(rest) > MAX_MESSAGE_BYTES and not rest.endswith(b"\n"):
        rest = file.readline(MAX_MESSAGE_BYTES + 1)
    return line if is_final or rest.endswith(b"\n") else b""


def _row(file: IO[bytes], may_quote: bool, is_final: bool) -> bytes:
    """A line, and those that a quoted cell runs on to. A quote that stays open takes none."""
    first = row = _line(file, is_final)
    if not (may_quote and b'"' in first):
        return first
    end = file.tell()
    for _ in range(_MOST_LINES_IN_A_ROW):
        if len(row) > MAX_MESSAGE_BYTES:
            break
        if not _OPEN_CELL.search(_CLOSED_CELL.sub(b"x", row)):
            return row
        if not (more := _line(file, is_final)):
            if not is_final:
                return b""
            break
        row += more
    file.seek(end)
    return first
