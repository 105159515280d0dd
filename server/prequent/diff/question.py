"""What the caller says of two tables, besides their rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Question:
    metric: str | None = None
    """A column of numbers, for its mean, or "column=value", for that value's rate."""
    edges: tuple[tuple[str, str], ...] | None = None
    """Parent and child. If None, the graph is found from the rows."""
    ignore: frozenset[str] = frozenset()
    dimensions: frozenset[str] = frozenset()
    """Columns that slice and explain. A change in their own mix is `low`."""
    time: str | None = None
    """The column of event times. If None, one is looked for."""
    kinds: Mapping[str, str] = field(default_factory=dict)
    """For some columns, "category" or "number"."""
    suspects: frozenset[str] | None = None
    """If given, only these columns can be causes. What the others did is in the remainder."""
