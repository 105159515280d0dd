"""What every format's reader gives."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

Note = Callable[[str], None]
"""Tells the user of something that was done to the file's rows or columns."""


@dataclass(frozen=True, order=True)
class Problem:
    """Why the row at one line of the file, counted from 1, was set aside."""

    line: int
    reason: str
    rows: int = 1
    """A quote that is never closed takes the following lines with it."""


@dataclass(frozen=True)
class Batch:
    columns: dict[str, Any]
    """Arrow arrays."""
    lines: Sequence[int]
    """Where each row starts in the file."""
    malformed: Sequence[Problem] = ()
