"""Open the rows that a command names: files, folders, standard input, and tables in SQL."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from prequent.cli.output.terminal import note
from prequent.errors import InvalidInput
from prequent.tabular import Layout, Source


@contextmanager
def open_source(
    named: str | Sequence[str], layout: Layout, *, is_live: bool = False
) -> Iterator[Source]:
    """One source of all that is `named`. With `is_live`, a pipe's rows never wait."""
    [path] = [named] if isinstance(named, str) else named
    if path == "-":
        yield Source("standard input", sys.stdin.buffer, layout, note, is_live)
    else:
        with Path(path).open("rb") as file:
            yield Source(path, file, layout, note, is_live)


def two_sides(before: str, after: str | None, layout: Layout) -> list[tuple[str, Layout]]:
    """What to give `open_source` for each side of `diff BEFORE [AFTER]`.

    AFTER may be left out where BEFORE is a database, and two tables or queries are given.
    """
    if after is None:
        raise InvalidInput("give AFTER too, or a database with --table or --query twice")
    return [(before, replace(layout)), (after, replace(layout))]
