"""A place in a followed file, and the files of its folder in which it may be found again."""

import os
import re
import uuid
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from prequent.plugin import Position

TAIL_BYTES = 1024
_MOST_PEERS = 16
_ROTATED = re.compile(r"[^~]*\d[^~]*")


@dataclass
class Place:
    """Just after a row. The checksum of the bytes before it tells if the file is still the same."""

    generation: str
    inode: int
    lines: int = 0
    end: int = 0
    checksum: int = 0
    written_at: int = 0
    """The file's time when it was read. Its later copies and successors are no older."""
    peers: tuple[int, ...] = ()
    """The inodes of earlier files with the same time, as a file system's clock is coarse."""

    @classmethod
    def of(cls, position: Position) -> "Place":
        inode, lines, end, checksum, written_at, *peers = map(int, position.mark.split())
        return cls(position.generation, inode, lines, end, checksum, written_at, tuple(peers))

    @classmethod
    def start_of(cls, file: IO[bytes], path: Path) -> "Place":
        status = os.fstat(file.fileno())
        place = cls(uuid.uuid4().hex, status.st_ino, written_at=status.st_mtime_ns)
        others = (found for _, found in place.later_files(path) if found.st_ino != status.st_ino)
        peers = [found.st_ino for found in others if found.st_mtime_ns == status.st_mtime_ns]
        place.peers = tuple(peers[:_MOST_PEERS])
        return place

    def position(self, line: int) -> Position:
        mark = (self.inode, self.lines, self.end, self.checksum, self.written_at, *self.peers)
        return Position(line, self.generation, " ".join(map(str, mark)))

    def note_time_of(self, file: IO[bytes]) -> None:
        if (written_at := os.fstat(file.fileno()).st_mtime_ns) != self.written_at:
            self.written_at, self.peers = written_at, ()

    def tail_in(self, file: IO[bytes]) -> bytes | None:
        """The bytes before this place, unless they have changed."""
        tail = tail_of(file, self.end)
        is_whole = len(tail) == min(self.end, TAIL_BYTES)
        return tail if is_whole and zlib.crc32(tail) == self.checksum else None

    def is_in(self, path: Path) -> bool:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return self.tail_in(file) is not None

    def later_files(self, path: Path) -> list[tuple[Path, os.stat_result]]:
        """Those named like `path` that were written since, oldest first. Backups are left out."""
        named = [
            (other, other.stat())
            for other in path.parent.iterdir()
            if other.name.startswith(path.stem) and "~" not in other.name[len(path.name) :]
            if other != path and other.is_file()
        ]
        return [
            (other, found)
            for other, found in sorted(named, key=lambda pair: (pair[1].st_mtime_ns, pair[0]))
            if found.st_size and found.st_mtime_ns >= self.written_at
            if found.st_mtime_ns > self.written_at or found.st_ino not in self.peers
        ]

    def rotated_copies(self, path: Path) -> list[Path]:
        """Where an editor's copy of the file may have gone."""
        later = (other for other, _ in self.later_files(path))
        return [other for other in later if is_rotated(other, path) and self.is_in(other)]

    def names(self, path: Path) -> list[Path]:
        """Of the inode, which may have gone to another file unless it is held open."""
        with os.scandir(path.parent) as entries:
            return [Path(entry.path) for entry in entries if entry.inode() == self.inode]


def is_rotated(other: Path, path: Path) -> bool:
    """The name gained a number or a date. Bytes cannot tell, as two files may begin alike."""
    return other.name.startswith(path.stem) and bool(_ROTATED.fullmatch(other.name, len(path.stem)))


def size_of(file: IO[bytes]) -> int:
    return os.fstat(file.fileno()).st_size


def tail_of(file: IO[bytes], end: int) -> bytes:
    """The bytes by which a file is known, up to `end`. The file is left there."""
    file.seek(start := max(end - TAIL_BYTES, 0))
    return file.read(end - start)


def agree(old: IO[bytes], new: Path, end: int) -> bool:
    with new.open("rb") as file:
        return tail_of(old, end) == tail_of(file, end)
