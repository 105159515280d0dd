"""All output. Users' text is never markup, and never reaches the terminal as control codes."""

import json
import math
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, is_dataclass
from datetime import datetime
from functools import cache
from typing import TYPE_CHECKING, Any

from prequent.errors import counted

if TYPE_CHECKING:
    from rich.console import Console

# Control codes, line separators, overrides of the writing direction, and lone surrogates.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")

COMPILING = "starting (the first run compiles its kernels)"

Advance = Callable[[int | str, float | None], None]
"""Takes the rows so far or a few words, and the share of the work that is done, if known."""


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


@cache
def _console(*, stderr: bool) -> "Console":
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)


def say(text: str = "", style: str | None = None) -> None:
    """One line of a command's result."""
    if style and sys.stdout.isatty():
        _console(stderr=False).print(printable(text), style=style)
    else:
        print(printable(text))


def note(text: str, style: str | None = None) -> None:
    """One line on stderr, above any progress bar."""
    _console(stderr=True).print(printable(text), style=style)


def heading(text: str, style: str = "bold") -> None:
    say()
    say(text, style)


def say_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligned columns. A Rich table would cut names to fit, and take minutes on a large one."""
    from rich.cells import cell_len

    body = list(rows)
    is_number = [isinstance(cell, int | float) for cell in (body[0] if body else headers)]
    lines = [[_cell(cell) for cell in row] for row in (headers, *body)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for position, line in enumerate(lines):
        cells = []
        for cell, width, to_right in zip(line, widths, is_number, strict=True):
            padding = " " * (width - cell_len(cell))
            cells.append(padding + cell if to_right else cell + padding)
        say("  ".join(cells).rstrip(), None if position else "bold")


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:z,.3f}" if math.isfinite(value) else "-"
    return f"{value:,}" if isinstance(value, int) else printable(str(value))


def say_json(value: object) -> None:
    print(json.dumps(_jsonable(value), allow_nan=False), flush=True)


def _jsonable(value: Any) -> Any:
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, dict) and isinstance(next(iter(value), None), tuple):
        return [[*key, _jsonable(item)] for key, item in value.items()]
    if isinstance(value, dict):
        return {key: _jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_jsonable, value))
    if isinstance(value, datetime):
        return value.isoformat()
    if is_dataclass(value) and not isinstance(value, type):
        return _jsonable(asdict(value))
    return _jsonable(value.tolist()) if hasattr(value, "tolist") else value


@contextmanager
def progress(doing: str, at_first: str = "") -> Iterator[Advance]:
    """A bar on stderr, if that is a terminal. `at_first` is its status until it advances."""
    if not sys.stderr.isatty():
        yield lambda done, share: None
        return
    from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    text = TextColumn("{task.description}", markup=False)
    with Progress(
        *(SpinnerColumn(), text, BarColumn(), TimeElapsedColumn()),
        console=_console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task(f"{doing}: {at_first}" if at_first else doing, total=None)

        def advance(done: int | str, share: float | None) -> None:
            status = printable(done) if isinstance(done, str) else counted(done, "row")
            total = None if share is None else 1
            bar.update(task, description=f"{doing}: {status}", total=total, completed=share)

        yield advance
