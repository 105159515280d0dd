"""Open the rows that a command names: files, folders, standard input, and tables in SQL."""

import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path

from prequent.cli.output.terminal import note
from prequent.cli.sources.folders import files_in, identity, keys_of, shared_folder
from prequent.errors import InvalidInput, counted
from prequent.tabular import FileSource, Layout, Source
from prequent.tabular.batch import Note
from prequent.tabular.several import Part, SeveralSources

_STDIN = "standard input"
_URL = re.compile(r"([A-Za-z][\w+]+)://")
_REMOTE_FILES = ("http", "https", "ftp", "sftp", "s3", "s3a", "gs", "az", "abfs", "abfss", "hdfs")

Selection = tuple[str, Layout]
"""A path, or a database with the one table or query that its layout names."""


@contextmanager
def open_source(
    named: str | Sequence[str] | None, layout: Layout, *, is_live: bool = False
) -> Iterator[Source]:
    """One source of all that is `named`: paths, taken literally, "-", and databases' URLs.

    None is standard input. With `is_live`, the rows of a lone pipe never wait.
    """
    selections = _selections([named] if isinstance(named, str) else named or ["-"], layout)
    (first, its_layout), *others = selections
    if others or (not _is_url(first) and Path(first).is_dir()):
        yield _several(selections, layout)
    elif _is_database(first, its_layout):
        yield _database(first, its_layout, note)
    else:
        with _file(first, its_layout, note, is_live) as source:
            yield source


def two_sides(before: str, after: str | None, layout: Layout) -> list[Selection]:
    """What to give `open_source` for each side of `diff BEFORE [AFTER]`.

    AFTER may be left out where BEFORE is a database, and two tables or queries are given.
    """
    sides = _selections([before] if after is None else [before, after], layout)
    if len(sides) != 2:
        raise InvalidInput("give BEFORE and AFTER, or one database with --table or --query twice")
    return sides


def _selections(named: Sequence[str], layout: Layout) -> list[Selection]:
    """Each database takes the next table or query. A lone one goes with each of the others."""
    if layout.tables and layout.queries:
        raise InvalidInput("--table and --query cannot be mixed; write SELECT * FROM the table")
    flag = "--table" if layout.tables else "--query"
    asked = [replace(layout, tables=(table,)) for table in layout.tables]
    asked += [replace(layout, queries=(query,)) for query in layout.queries]
    databases = [name for name in named if _is_database(name, layout)]
    if asked and not databases:
        for name in set(named) - {"-"}:
            Path(name).stat()  # a SQLite file that is missing is the likelier mistake
        raise InvalidInput(
            f"{flag} needs a database: a SQLite file, or a URL such as postgresql://"
        )
    if len(asked) <= 1:
        asked = (asked or [layout]) * len(databases)
    if len(databases) not in (1, len(asked)):
        raise InvalidInput(f"give {flag} once, or once for each of the {len(databases)} databases")
    selections = []
    for name in named:
        if name not in databases:
            selections.append((name, replace(layout, tables=(), queries=())))
        elif len(databases) == 1:
            selections += [(name, each) for each in asked]
        else:
            selections.append((name, asked.pop(0)))
    return selections


def _is_url(name: str) -> bool:
    if not (scheme := _URL.match(name)) or os.path.exists(name):  # noqa: PTH110
        return False
    if scheme[1].lower() in _REMOTE_FILES:
        raise InvalidInput(f"files are not fetched from {scheme[0]}; download them, or use a pipe")
    return True


def _is_database(name: str, layout: Layout) -> bool:
    if _is_url(name):
        return True
    if not (layout.tables or layout.queries) or not Path(name).is_file():
        return False
    with Path(name).open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"


def _database(location: str, layout: Layout, note: Note) -> Source:
    from prequent.cli.sources.sql import SqlSource

    return SqlSource(location, layout, note)


@contextmanager
def _file(path: str, layout: Layout, note: Note, is_live: bool = False) -> Iterator[Source]:
    if path == "-":
        yield FileSource(_STDIN, sys.stdin.buffer, layout, note, is_live)
    else:
        with Path(path).open("rb") as file:
            source = FileSource(path, file, layout, note, is_live)
            source.title = Path(path).name
            yield source


def _several(selections: Sequence[Selection], layout: Layout) -> Source:
    """Every path is looked up first, so that a misspelt one leaves nothing half done."""
    paths = [Path(name) for name, its in selections if name != "-" and not _is_database(name, its)]
    root, parts = shared_folder(paths), dict[object, Part]()
    for selection in selections:
        for key, part in _parts(*selection, root):
            if parts.setdefault(key, part) is not part:
                note(f"{part.name} is named twice, and read once.")
    found = list(parts.values())
    if len(selections) == 1:
        name, title = selections[0][0], Path(root).name
    else:
        more = f" and {counted(len(found) - 1, 'other')}" if len(found) > 1 else ""
        name = found[0].name + more
        title = name if not paths else Path(found[0].name).name + more
    source = SeveralSources(name, found, layout, note)
    source.title = title
    return source


def _parts(name: str, layout: Layout, root: str) -> Iterator[tuple[object, Part]]:
    """Each comes with what tells it from all others."""
    if name == "-":
        yield name, Part(_STDIN, partial(_file, name))
    elif _is_database(name, layout):
        table = _database(name, replace(layout, renames={}), note)
        yield (
            (name, *layout.tables, *layout.queries),
            Part(table.name, lambda *_: nullcontext(table)),
        )
    else:
        is_folder = Path(name).is_dir()
        for path in files_in(Path(name), note) if is_folder else [Path(name)]:
            text = str(path) if is_folder else name
            part = Part(text, partial(_file, text), path.is_file(), keys_of(path, root))
            yield identity(path), part
