"""What a test for change reports."""

import math
from dataclasses import dataclass

from prequent.network.compiled import Floats

MECHANISM, RECORDING, MISFIT = "mechanism", "recording", "misfit"
MISSING, NEW_VALUE, RANGE, STUCK = "missing", "new_value", "range", "stuck"
VOLUME, REPEATS, SCHEMA = "volume", "repeats", "schema"
LINK, HABIT = "link", "habit"
"""Findings of a new link, and of an unusual hour. Their alerts are of the kind `mechanism`."""
Where = tuple[tuple[str, tuple[str, ...]], ...]
"""A slice: some columns in order of name, each with the values that its rows may have."""


@dataclass(frozen=True)
class Finding:
    """One test's evidence crossed its threshold at `row`, or what it had found ended there."""

    row: int
    node: int
    kind: str
    onset: int
    evidence: float
    effects: tuple[str, ...] = ()
    """For `repeats` this is the identifier, which has no node."""
    reference: Floats | None = None
    """For a steady table, the counts or the fixed table that lost the bet."""
    gap: float = math.inf
    """The rows since this mechanism's evidence last crossed."""
    has_ended: bool = False
    is_accepted: bool = False
    """With `has_ended`, that it lasted long enough to be the new normal."""
    is_dated: bool = False
    """Whether the onset rests on more than the node's own table, and so is not to be bettered."""
    amid_wander: bool = False
    hits: int = 0
    """For a test of a column's values, how many rows from the onset were blank or new."""
    usual: float = 0.0
    """The share of such rows before it, the longest earlier run of one value, or a habit."""
