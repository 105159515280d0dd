"""A file that grows, is cut short or is rotated. Each of its rows is a message."""

import os
import re
import time
import uuid
import zlib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import islice, takewhile
from pathlib import Path
from typing import IO, TYPE_CHECKING, Literal

from prequent.plugin import (
    READ_BYTES,
    READ_MESSAGES,
    READ_SECONDS,
    Feed,
    Gap,
    Message,
    Position,
)
from prequent_builtin.feeds.file_rows import rows
from prequent_builtin.options import Count

if TYPE_CHECKING:
    from prequent.plugin.feed_tables import FollowedTable

SAVING_SECONDS = 2.0
"""How long an editor is given to write a file again."""
_PARTITION = "file"
_TAIL_BYTES, _START_BYTES = 1024, 1 << 16
_HEAD_ROWS, _FEWEST_HEAD_ROWS, _RECALLED_BYTES = 500, 30, 4 << 20
_FEW_LINES = 3
"""So many may begin alike in two files by chance."""
_REWRITTEN = "the file was cut short or rewritten, and is read from its start"
_UNFOLLOWABLE = {
    rb"\x1f\x8b|PK\x03\x04|PAR1\x15": "is packed, or a workbook, or Parquet",
    rb"\xff\xfe|\xfe\xff|[^\0]\0[^\0]\0": "is UTF-16; write it as UTF-8",
    rb"[^\r\n]*+\r++[^\n]++\Z": "ends its lines with CR alone; write LF or CRLF",
}
_ROTATED = re.compile(r"[^~]*\d[^~]*")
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
        tail = _tail(file, self.end)
        is_whole = len(tail) == min(self.end, _TAIL_BYTES)
        return tail if is_whole and zlib.crc32(tail) == self.checksum else None


@dataclass
class File(Feed):
    """Follows the CSV, TSV or JSON Lines file at `path`, through truncation and rotation."""

    path: str
    format: Literal["auto", "csv", "jsonl"] = "auto"
    header_line: Count = 0
    # Options of every feed, which this one needs to find the header and the totals.
    encoding: str = "utf-8"
    delimiter: str = ""
    decimal: str = ""

    @contextmanager
    def open(self, reader: str, positions: Mapping[str, Position]) -> Iterator[None]:
        self._path, self._gap = Path(self.path), ""
        self._place: _Place
        with ExitStack() as self._stack:
            stored = positions.get(_PARTITION)
            if not (stored and self._resume(_Place.of(stored))):
                self._begin(
                    stored and "the file was replaced or cut short while it was not followed"
                )
            yield

    def read(self) -> list[Message | Gap]:
        if self._gap:
            reason, self._gap = self._gap, ""
            return [Gap(_PARTITION, self._place.position(0), reason)]
        # Asked first, so that the old file's last rows are not missed.
        has_successor, before = self._has_successor(), replace(self._place)
        messages = self._messages(is_final=False)
        if before.tail_in(self._file) is None:
            self._place = before
            if not (_size(self._file) < before.end and self._waits_for_saving()):
                self._begin(_REWRITTEN)
        elif before != self._place:
            self._saved_by = 0.0
            return [*messages]
        elif has_successor:
            return [*self._move_on()]
        else:
            self._saved_by = 0.0
            time.sleep(READ_SECONDS / 2)
        return []

    def _use(self, path: Path) -> IO[bytes]:
        self._stack.close()
        if path.exists() and not path.is_file():
            raise OSError("the path is not a regular file")
        self._file = self._stack.enter_context(path.open("rb", buffering=0))
        self._table: FollowedTable | None = None
        self._first_row_at: int | None = None
        self._undecided: list[bytes] = []
        """Rows that can be told from a header, units or totals only once more have come."""
        self._saved_by = 0.0
        return self._file

    def _begin(self, gap: str | None) -> None:
        self._place, self._gap = _Place.start_of(self._use(self._path)), gap or ""

    def _resume(self, place: _Place) -> bool:
        """Go on in the same file, under whatever name it has now, or else in a copy at `path`."""
        renamed = self._names_of(place.inode)
        # With no bytes to compare, the inode may have gone to any other file.
        renamed = [own for own in renamed if place.end or own.name.startswith(self._path.stem)]
        for path in (*renamed, self._path):
            with suppress(FileNotFoundError):
                if self._go_on_in(path, place):
                    return True
        return False

    def _names_of(self, inode: int) -> list[Path]:
        with os.scandir(self._path.parent) as entries:
            return [Path(entry.path) for entry in entries if entry.inode() == inode]

    def _go_on_in(self, path: Path, place: _Place) -> bool:
        self._place = replace(place, inode=os.fstat(self._use(path).fileno()).st_ino)
        return place.tail_in(self._file) is not None

    def _has_successor(self) -> bool:
        """Until the new file holds something, its writer may still be using the old one."""
        try:
            found = self._path.stat()
        except FileNotFoundError:
            return False
        return found.st_ino != self._place.inode and found.st_size > 0

    def _move_on(self) -> list[Message]:
        """To a copy that an editor or rsync has put in the file's place, or else to a new file."""
        if self._was_rotated():
            return self._leave(is_edited=False)
        old, place = self._file, self._place
        with self._path.open("rb", buffering=0) as new:
            is_shorter = _size(new) < _size(old)
            starts_alike = _agree(old, new, min(_size(old), _size(new)))
            has_place = place.tail_in(new) is not None and (place.end > 0 or starts_alike)
            middle = ((self._first_row_at or 0) + place.end) // 2
            is_edited = place.lines > _FEW_LINES and _agree(old, new, middle)
        is_deleted = not os.fstat(old.fileno()).st_nlink
        if has_place and (is_deleted or not is_shorter):
            self._go_on_in(self._path, place)
        elif not (is_shorter and starts_alike and self._waits_for_saving()):
            return self._leave(is_edited)
        return []

    def _was_rotated(self) -> bool:
        """The name gained a number or a date. Bytes cannot tell, as two files may begin alike."""
        stem, names = self._path.stem, (own.name for own in self._names_of(self._place.inode))
        return any(own.startswith(stem) and _ROTATED.fullmatch(own, len(stem)) for own in names)

    def _leave(self, is_edited: bool) -> list[Message]:
        """The old file's last rows. Once it has none, the new file is begun."""
        if not (last := self._messages(is_final=True)):
            self._begin(_REWRITTEN if is_edited else self._missed_files())
        return last

    def _waits_for_saving(self) -> bool:
        self._saved_by = self._saved_by or time.monotonic() + SAVING_SECONDS
        if is_early := time.monotonic() < self._saved_by:
            time.sleep(READ_SECONDS / 2)
        return is_early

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

    def _messages(self, is_final: bool) -> list[Message]:
        """The next rows, past which the place is moved."""
        start, messages = replace(self._place), list[Message]()
        # A new buffer each time, as the file may have changed beneath the last.
        with open(self._file.fileno(), "rb", closefd=False) as file:
            if self._first_row_at is None and start.tail_in(file) is not None:
                self._read_head(file, is_final)
            if self._first_row_at is None or (tail := start.tail_in(file)) is None:
                return []
            place, header = self._place, self._table.header if self._table else None
            is_full = False
            for row, end in rows(file, header is not None, is_final):
                is_cut, line = end - place.end > len(row), place.lines + 1
                tail = _tail(file, end) if is_cut else (tail + row)[-_TAIL_BYTES:]
                place.end, place.checksum = end, zlib.crc32(tail)
                place.lines += row.count(b"\n") or 1
                if end > self._first_row_at and not row.isspace():
                    messages.append(Message(_PARTITION, place.position(line), row, header))
                if is_full := len(messages) >= READ_MESSAGES or end >= start.end + READ_BYTES:
                    break
        if not (self._table and messages):
            return messages
        records = [message.data for message in messages]
        kept = 0 if records == self._undecided else self._table.count_rows(records)
        self._undecided = records[kept:]
        if is_final and not is_full:
            return messages[:kept] + [m._replace(fault="it holds totals") for m in messages[kept:]]
        if kept == len(messages) or (is_full and not kept):
            return messages
        self._place = _Place.of(messages[kept - 1].position) if kept else start
        return messages[:kept]

    def _read_head(self, file: IO[bytes], is_final: bool) -> None:
        """Find the format and the first row, if enough has been written to show them."""
        from prequent.plugin.feed_tables import FollowedTable

        file.seek(0)
        _check_start(file.read(_START_BYTES))
        file.seek(0)
        head = list(islice(rows(file, False, is_final), max(self.header_line - 1, 0)))
        first = next((r for r, _ in rows(file, False, is_final) if r.strip()), b"")
        looks_like_json = self._path.suffix in (".jsonl", ".ndjson") or _JSON_START.match(first)
        if looks_like_json if self.format == "auto" else self.format == "jsonl":
            self._first_row_at = 0
            return
        file.seek(head[-1][1] if head else 0)
        filled = 0
        for row, end in rows(file, True, is_final):
            head.append((row, end))
            filled += not row.isspace()
            if filled > _HEAD_ROWS or (filled > _FEWEST_HEAD_ROWS and end > _RECALLED_BYTES):
                break
        records = [row for row, _ in head]
        if filled < 2 or (records == self._undecided and not is_final):
            return
        table = FollowedTable(
            records,
            header_line=self.header_line or None,
            encoding=self.encoding,
            delimiter=self.delimiter or None,
            decimal=self.decimal or None,
        )
        self._undecided = records
        if table.is_settled or is_final or self._place.end:
            self._table, self._first_row_at = table, head[table.first_row - 1][1]
            self._undecided = []
            # Totals are known by the rows above them, which an earlier opening may have read.
            file.seek(max(self._first_row_at, self._place.end - _RECALLED_BYTES))
            earlier = takewhile(lambda own: own[1] <= self._place.end, rows(file, True, True))
            table.count_rows([row for row, _ in earlier])


def _size(file: IO[bytes]) -> int:
    return os.fstat(file.fileno()).st_size


def _tail(file: IO[bytes], end: int) -> bytes:
    """The bytes by which a file is known, up to `end`. The file is left there."""
    file.seek(start := max(end - _TAIL_BYTES, 0))
    return file.read(end - start)


def _agree(old: IO[bytes], new: IO[bytes], end: int) -> bool:
    return _tail(old, end) == _tail(new, end)


def _check_start(start: bytes) -> None:
    """Such a file would never give a row, or only rows to set aside."""
    for pattern, what in _UNFOLLOWABLE.items():
        if re.match(pattern, start):
            raise ValueError(f"the file cannot be followed: it {what}")
