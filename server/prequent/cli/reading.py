"""Open the file that a command names."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from prequent.cli.output.terminal import note
from prequent.tabular import Layout, Source


@contextmanager
def open_source(path: str, layout: Layout, *, is_live: bool = False) -> Iterator[Source]:
    """`path` is a local file, taken literally, or "-". With `is_live`, a pipe's rows never wait."""
    if path == "-":
        yield Source("standard input", sys.stdin.buffer, layout, note, is_live)
    else:
        with Path(path).open("rb") as file:
            yield Source(path, file, layout, note, is_live)
