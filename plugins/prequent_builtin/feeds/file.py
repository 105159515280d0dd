"""A file that grows, is cut short or is rotated. Each of its rows is a message."""

import os
import re
import time
import uuid
import zlib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Literal

from prequent.plugin import (
    MAX_MESSAGE_BYTES,
    READ_BYTES,
    READ_MESSAGES,
    READ_SECONDS,
    Feed,
    Gap,
    Message,
    Position,
)
from prequent_builtin.options import AtLeastOne

_PARTITION = "file"
_TAIL_BYTES, _START_BYTES = 1024, 1 << 16
_UNFOLLOWABLE = {
    rb"\x1f\x8b|PK\x03\x04|PAR1\x15": "is packed, or a workbook, or Parquet",
    rb"\xff\xfe|\xfe\xff|[^\0]\0[^\0]\0": "is UTF-16; write it as UTF-8",
    rb"[^\r\n]*+\r++[^\n]++\Z": "ends its lines with CR alone; write LF or CRLF",
}
_MOST_LINES_IN_A_ROW, _TITLE_LINES = 50, 10
_SEPARATOR = re.compile(rb"[,;|\t]")
_CLOSED_CELL = re.compile(rb'(?<![^,;|\t]) *"(?:[^"]|"")*+"')
_OPEN_CELL = re.compile(rb'(?<![^,;|\t]) *"')
_JSON_START = re.compile(rb"(\xef\xbb\xbf)?\s*(\{|\[\s*[{\]])")


@dataclass
class _Place:
    """Just after a row. The checksum of the bytes before it tells if the file is still the same."""

    generation: str
    inode: int
    lines: int = 0
    end: int = 0
    checksum: int = 0

    @classmethod
    def of(cls, position: Position) -> "_Place":
        return cls(position.generation, *map(int, position.mark.split()))

    @classmethod
    def start_of(cls, file: IO[bytes]) -> "_Place":
        return cls(uuid.uuid4().hex, os.fstat(file.fileno()).st_ino)

    def position(self, line: int) -> Position:
        mark = f"{self.inode} {self.lines} {self.end} {self.checksum}"
        return Position(line, self.generation, mark)

    def tail_in(self, file: IO[bytes]) -> bytes | None:
        """The bytes before this place, unless they have changed."""
        file.seek(start := max(self.end - _TAIL_BYTES, 0))
        tail = file.read(self.end - start)
        return tail if (len(tail), zlib.crc32(tail)) == (self.end - start, self.checksum) else None


@dataclass
class File(Feed):
    """Follows the CSV, TSV or JSON Lines file at `path`, through truncation and rotation."""

    path: str
    format: Literal["auto", "csv", "jsonl"] = "auto"
    header_line: AtLeastOne = 1

    @contextmanager
    def open(self, reader: str, positions: Mapping[str, Position]) -> Iterator[None]:
        self._path, self._gap = Path(self.path), ""
        with ExitStack() as self._stack:
            stored = positions.get(_PARTITION)
            if not (stored and self._resume(_Place.of(stored))):
                self._begin(
                    stored and "the file was replaced or cut short while it was not followed"
                )
            yield

    def read(self) -> list[Message | Gap]:
        # Asked first, so that the old file's last rows are not missed.
        is_replaced = self._is_replaced()
        if self._gap:
            reason, self._gap = self._gap, ""
            return [Gap(_PARTITION, self._place.position(0), reason)]
        before = _Place(**vars(self._place))
        messages = self._rows(is_replaced)
        if before.tail_in(self._file) is None:
            self._begin("the file was cut short or rewritten, and is read from its start")
        elif messages:
            return [*messages]
        elif is_replaced:
            self._begin(self._missed_files())
        elif before == self._place:
            time.sleep(READ_SECONDS / 2)
        return []

    def _use(self, path: Path) -> IO[bytes]:
        self._stack.close()
        if path.exists() and not path.is_file():
            raise OSError("the path is not a regular file")
        self._file = self._stack.enter_context(path.open("rb", buffering=0))
        self._header: bytes | None = None
        self._header_end: int | None = None
        return self._file

    def _begin(self, gap: str | None) -> None:
        self._place, self._gap = _Place.start_of(self._use(self._path)), gap or ""

    def _resume(self, place: _Place) -> bool:
        """Go on in the same file, under whatever name it has now, or else in a copy at `path`."""
        with os.scandir(self._path.parent) as entries:
            renamed = [Path(entry.path) for entry in entries if entry.inode() == place.inode]
        # With no bytes to compare, the inode may have gone to any other file.
        renamed = [own for own in renamed if place.end or own.name.startswith(self._path.stem)]
        for path in (*renamed, self._path):
            with suppress(FileNotFoundError):
                if place.tail_in(self._use(path)) is not None:
                    self._place, place.inode = place, os.fstat(self._file.fileno()).st_ino
                    return True
        return False

    def _is_replaced(self) -> bool:
        """Until the new file holds something, its writer may still be using the old one."""
        try:
            found = self._path.stat()
        except FileNotFoundError:
            return False
        if found.st_ino == self._place.inode or not found.st_size:
            return False
        # An editor or rsync puts a longer copy in the file's place, and unlinks the old one.
        if os.fstat(self._file.fileno()).st_nlink:
            return True
        with self._path.open("rb", buffering=0) as new:
            is_copy = self._place.tail_in(new) is not None
        return not (is_copy and self._resume(self._place))

    def _missed_files(self) -> str:
        old = os.fstat(self._file.fileno())
        missed = [
            path.name
            for path in self._path.parent.iterdir()
            if path.name.startswith(self._path.name) and path != self._path and path.is_file()
            if (found := path.stat()).st_size and found.st_mtime > old.st_mtime
            if found.st_ino != old.st_ino
        ]
        reason = f"the file was rotated more than once; not read: {', '.join(sorted(missed))}"
        return reason if missed else ""

    def _rows(self, is_final: bool) -> list[Message]:
        place, messages = self._place, list[Message]()
        # A new buffer each time, as the file may have changed beneath the last.
        with open(self._file.fileno(), "rb", closefd=False) as file:
            if (tail := place.tail_in(file)) is None or not self._find_header(file):
                return []
            file.seek(place.end)
            stop = place.end + READ_BYTES
            while len(messages) < READ_MESSAGES and place.end < stop:
                if not (row := _row(file, self._header is not None, is_final)):
                    break
                start, line, place.end = place.end, place.lines + 1, file.tell()
                tail = (tail + row)[-_TAIL_BYTES:]
                if place.end - start > len(row):
                    file.seek(place.end - _TAIL_BYTES)
                    tail = file.read(_TAIL_BYTES)
                place.lines += row.count(b"\n") or 1
                place.checksum = zlib.crc32(tail)
                if start >= (self._header_end or 0) and not row.isspace():
                    messages.append(Message(_PARTITION, place.position(line), row, self._header))
        return messages

    def _find_header(self, file: IO[bytes]) -> bool:
        """False until the line that shows the format is whole."""
        if self._header_end is None:
            file.seek(0)
            _check_start(file.read(_START_BYTES))
            file.seek(0)
            for _ in range(self.header_line - 1):
                if not _line(file, False):
                    return False
            while (first := _line(file, False)).isspace():
                pass
            if not first:
                return False
            looks_like_json = self._path.suffix in (".jsonl", ".ndjson") or _JSON_START.match(first)
            is_json = looks_like_json if self.format == "auto" else self.format == "jsonl"
            if not is_json:
                file.seek(-len(first), os.SEEK_CUR)
                if not (first := _row(file, True, False)):  # a name may have a line break in it
                    return False
                if self.format == "auto":
                    _check_header(first, file)
            self._header, self._header_end = (None, 0) if is_json else (first, file.tell())
        return True


def _check_start(start: bytes) -> None:
    """Such a file would never give a row, or only rows to set aside."""
    for pattern, what in _UNFOLLOWABLE.items():
        if re.match(pattern, start):
            raise ValueError(f"the file cannot be followed: it {what}")


def _check_header(header: bytes, file: IO[bytes]) -> None:
    """Under a title that is taken for the header, every row would be set aside."""
    end = file.tell()
    later = list(filter(bytes.strip, file.read(_START_BYTES).splitlines()))[:_TITLE_LINES]
    file.seek(end)
    has_one_name = not _SEPARATOR.search(header.rstrip(b",;|\t \r\n"))
    if has_one_name and len(later) > 1 and all(map(_SEPARATOR.search, later[-2:])):
        raise ValueError(
            "the header has one name, but the rows have several cells; if it is a title, "
            "set header_line, and if not, set format=csv"
        )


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
