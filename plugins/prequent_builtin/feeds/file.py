"""A file that grows, is cut short or is rotated. Each of its rows is a message.

Every file brings its own header. A first row that looks like units waits for two more. Last rows
that look like totals wait for the next: they are learned if one comes, and set aside if the file is
rotated. After a restart, totals with no label are judged by the 4 MiB above them alone.

A file is known by the last 1,024 bytes that were read. So reading goes on when an editor or rsync
saves it with more rows, if it regains its length within `SAVING_SECONDS`. But an earlier edit of
the same length goes unnoticed, and a new file with those bytes is taken for a copy, unless the old
one is in the folder with a number or date added to its name.

A renamed file is read to its end, also after a restart if it is still in the folder, and the feed
moves on once the new one holds something. A gap names the files in between two rotations, if their
names begin with the file's. A rotation while the feed is stopped, before its first row is stored,
goes unnoticed.
"""

import os
import re
import time
import uuid
import zlib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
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
from prequent_builtin.feeds.file_places import (
    TAIL_BYTES,
    Place,
    agree,
    is_rotated,
    size_of,
    tail_of,
)
from prequent_builtin.feeds.file_rows import rows
from prequent_builtin.options import Count

if TYPE_CHECKING:
    from prequent.plugin.feed_tables import FollowedTable

SAVING_SECONDS = 2.0
"""How long an editor is given to write a file again."""
_PARTITION = "file"
_START_BYTES = 1 << 16
_HEAD_ROWS, _FEWEST_HEAD_ROWS, _RECALLED_BYTES = 500, 30, 4 << 20
_FEW_LINES = 3
"""So many may begin alike in two files by chance."""
_REWRITTEN = "the file was cut short or rewritten, and is read from its start"
_UNFOLLOWABLE = {
    rb"\x1f\x8b|\xfd7zXZ|BZh\d1AY|\x28\xb5\x2f\xfd": "is packed",
    rb"PK\x03\x04|\xd0\xcf\x11\xe0|PAR1\x15": "is a zip archive, a workbook or Parquet",
    rb"(\xef\xbb\xbf)?\s*\[(\s*\n\s*\{|\s*\{.*[^\]\s]\s*\n)": (
        "is a JSON array over several lines; write an object on each line"
    ),
    rb"\xff\xfe|\xfe\xff|[^\0]\0[^\0]\0": "is UTF-16; write it as UTF-8",
    rb"[^\r\n]*+\r++[^\n]++\Z": "ends its lines with CR alone; write LF or CRLF",
}
_JSON_START = re.compile(rb"(\xef\xbb\xbf)?\s*(\{|\[\s*[{\]])")


@dataclass
class File(Feed):
    """Follows the CSV, TSV or JSON Lines file at `path`, through truncation and rotation."""

    path: str
    format: Literal["auto", "csv", "jsonl"] = "auto"
    header_line: Count = 0
    # Options of every feed, which this one needs to find the header and the totals.
    encoding: str = ""
    delimiter: str = ""
    decimal: str = ""

    @contextmanager
    def open(self, reader: str, positions: Mapping[str, Position]) -> Iterator[None]:
        self._path, self._gap = Path(self.path), ""
        self._place: Place
        with ExitStack() as self._stack:
            stored = positions.get(_PARTITION)
            if not (stored and self._resume(Place.of(stored))):
                if not self._path.exists():  # the system's own message would show only "<path>"
                    raise FileNotFoundError("no file is at `path` yet; it is read once one is")
                self._begin(
                    stored and "the file was replaced or cut short while it was not followed"
                )
            yield

    def read(self) -> list[Message | Gap]:
        if self._gap:
            reason, self._gap = self._gap, ""
            return [Gap(_PARTITION, self._place.position(self._place.lines), reason)]
        # Asked first, so that the old file's last rows are not missed.
        has_successor, before = self._has_successor(), replace(self._place)
        messages = self._messages(is_final=False)
        if before.tail_in(self._file) is None:
            self._place = before
            if not (size_of(self._file) < before.end and self._waits_for_saving()):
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
        self._place, self._gap = Place.start_of(self._use(self._path), self._path), gap or ""

    def _resume(self, place: Place) -> bool:
        """Go on in the same file, under whatever name it has now, or else in a copy of it."""
        names, copies = place.names(self._path), place.rotated_copies(self._path)
        # With no bytes to compare, the inode may have gone to any other file.
        renamed = [other for other in names if place.end or other.name.startswith(self._path.stem)]
        if (found := next(filter(place.is_in, (*renamed, self._path, *copies)), None)) is None:
            return False
        self._go_on_in(found, place)
        rivals = [other for other in copies if other != found]
        if found != self._path:  # a copy that holds all of this file is gone on in later
            rivals = [
                other for other in rivals if not agree(self._file, other, size_of(self._file))
            ]
        if found not in (*renamed, self._path) and self._path.is_file():
            is_edited = place.lines > _FEW_LINES and agree(self._file, self._path, place.end // 2)
            if is_edited or self._path in names:  # as after copytruncate, or a backup and an edit
                self._warn(f"the file may have been rewritten; its rest is read from {found.name}")
        self._warn_of(rivals)
        return True

    def _go_on_in(self, path: Path, place: Place) -> None:
        self._place = replace(place, inode=os.fstat(self._use(path).fileno()).st_ino)

    def _warn(self, reason: str) -> None:
        """Report a gap but stay in place. Only a new generation makes that a position to store."""
        self._place.generation, self._gap = uuid.uuid4().hex, reason

    def _warn_of(self, rivals: list[Path]) -> None:
        if rivals:
            names = ", ".join(other.name for other in rivals)
            self._warn(f"the file may have been rotated, as others begin alike; not read: {names}")
            if self._path in self._place.names(self._path):  # so that they are named only once
                now = Place.start_of(self._file, self._path)
                self._place.written_at, self._place.peers = now.written_at, now.peers

    def _has_successor(self) -> bool:
        """Until the new file holds something, its writer may still be using the old one."""
        try:
            found = self._path.stat()
        except FileNotFoundError:
            return False
        return found.st_ino != self._place.inode and found.st_size > 0

    def _move_on(self) -> list[Message]:
        """To a copy that an editor or rsync has put in the file's place, or else to a new file."""
        old, new, place = self._file, self._path, self._place
        if any(is_rotated(other, new) for other in place.names(new)):
            return self._leave(is_edited=False)
        size, copies = new.stat().st_size, place.rotated_copies(new)
        is_shorter = size < size_of(old)
        starts_alike = agree(old, new, min(size_of(old), size))
        has_place = place.is_in(new) and (place.end > 0 or starts_alike)
        middle = ((self._first_row_at or 0) + place.end) // 2
        is_edited = place.lines > _FEW_LINES and agree(old, new, middle)
        is_deleted = not os.fstat(old.fileno()).st_nlink
        if has_place and (is_deleted or not is_shorter):
            self._go_on_in(new, place)
            self._warn_of(copies)
        elif not (is_shorter and starts_alike and self._waits_for_saving()):
            if is_edited or not copies:
                return self._leave(is_edited)
            self._go_on_in(copies[0], place)
        return []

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
        missed = [
            path.name
            for path, found in self._place.later_files(self._path)
            if path.name.startswith(self._path.name) and found.st_ino != self._place.inode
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
            place.note_time_of(file)
            is_full = False
            for row, end in rows(file, header is not None, is_final):
                is_cut, line = end - place.end > len(row), place.lines + 1
                tail = tail_of(file, end) if is_cut else (tail + row)[-TAIL_BYTES:]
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
        self._place = Place.of(messages[kept - 1].position) if kept else start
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
            encoding=self.encoding or None,
            delimiter=self.delimiter or None,
            decimal=self.decimal or None,
        )
        self._undecided = records
        if table.is_settled or is_final or self._place.end:
            self._table, self._first_row_at = table, head[table.first_row - 1][1]
            self._undecided = []
            # Totals are known by the rows above them, which an earlier opening may have read.
            file.seek(max(self._first_row_at, self._place.end - _RECALLED_BYTES))
            earlier = takewhile(lambda row: row[1] <= self._place.end, rows(file, True, True))
            table.count_rows([row for row, _ in earlier])


def _check_start(start: bytes) -> None:
    """Such a file would never give a row, or only rows to set aside."""
    for pattern, what in _UNFOLLOWABLE.items():
        if re.match(pattern, start):
            raise ValueError(f"the file cannot be followed: it {what}")
