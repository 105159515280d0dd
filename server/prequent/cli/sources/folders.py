"""Find the files that paths stand for, and what their folders' names say of their rows."""

import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from prequent.errors import InvalidInput, listed
from prequent.tabular.batch import Note

# Hidden files and checksums, Office's locks, and the likes of _SUCCESS and _temporary.
_BOOKKEEPING = re.compile(r"\.|~\$|_[^=]*$|.*(\.crc|_\$folder\$)$|(?i:thumbs\.db|desktop\.ini)$")
_NOT_ROWS = re.compile(
    r"(?i)(readme|licen[cs]e)(\.\w+)?$|.*~$|.*\.(md|rst|html?|pdf|docx?|pptx?|png|jpe?g|gif|svg"
    r"|ya?ml|toml|ini|py|r|ipynb|sh|sql|md5|sha\d*|lock|tmp|bak|part|inprogress|prequent)$"
)
_TABLE_FORMATS = {"_delta_log": "Delta Lake", ".hoodie": "Hudi"}
_NO_KEY = "__HIVE_DEFAULT_PARTITION__"

_Identity = tuple[int, int]


def files_in(folder: Path, note: Note) -> list[Path]:
    """At any depth, in natural order. The file that stdout goes to is left out."""
    files, others = list[Path](), list[str]()
    for path in _walk(folder, _own_output()):
        if _NOT_ROWS.match(path.name):
            others.append(str(path.relative_to(folder)))
        else:
            files.append(path)
    if others:
        note(f"Left out of {folder}, as not holding rows: {listed(others, 5)}.")
    if not files:
        raise InvalidInput(f"the folder {folder} has no files of rows")
    return files


def _walk(folder: Path, passed: set[_Identity]) -> Iterator[Path]:
    passed.add(identity(folder))  # a link may lead back to it
    for path in sorted(folder.iterdir(), key=lambda path: _natural(path.name)):
        if kind := _TABLE_FORMATS.get(path.name):
            raise InvalidInput(
                f"{folder} is a {kind} table, whose files also hold deleted rows; export it first"
            )
        if _BOOKKEEPING.match(path.name) or identity(path) in passed:
            continue
        if path.is_dir():
            yield from _walk(path, passed)
        elif path.is_file():
            yield path


def _natural(name: str) -> tuple[list[str | int], str]:
    """So that part-2 comes before part-10."""
    pieces = re.split(r"([0-9]+)", unquote(name).casefold())
    return [int(piece) if at % 2 else piece for at, piece in enumerate(pieces)], name


def identity(path: Path) -> _Identity:
    status = path.stat()
    return status.st_dev, status.st_ino


def _own_output() -> set[_Identity]:
    found = set()
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, ValueError):
            status = os.fstat(stream.fileno())
            found.add((status.st_dev, status.st_ino))
    return found


def shared_folder(paths: Sequence[Path]) -> str:
    """Keys above it are the same for every row, and so are no columns."""
    folders = [path if path.is_dir() else path.parent for path in paths]
    return os.path.commonpath(list(map(os.path.abspath, folders))) if folders else ""


def keys_of(file: Path, root: str) -> dict[str, str | None]:
    """Hive's partitions: month=2/part-0.parquet has the column `month`."""
    folders = (name.partition("=") for name in Path(os.path.relpath(file.parent, root)).parts)
    return {
        unquote(key): None if value == _NO_KEY else unquote(value)
        for key, equals, value in folders
        if key and equals
    }
