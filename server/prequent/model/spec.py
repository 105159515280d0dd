"""What a user asks of a new model."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from prequent.encoding.columns import Bins, Category, Coder
from prequent.encoding.design import CALENDAR, Design, lag_name
from prequent.encoding.ignored import IgnoreReason
from prequent.errors import InvalidInput, LimitExceeded, listed, quoted, suggestion
from prequent.model.ensemble_plan import Plan
from prequent.network.graph import MAX_STATES, Edge
from prequent.options import Options

COLUMN_KINDS = ("category", "number")


@dataclass(frozen=True)
class Spec:
    options: Options = field(default_factory=Options)
    variables: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Declared states. With any, the model has only these columns and those in `columns`."""
    edges: Sequence[Edge] | None = None
    """None asks the warm-up to learn them."""
    columns: Mapping[str, str | Sequence[float]] = field(default_factory=dict)
    """A kind, or bin edges, in place of what the warm-up would infer."""
    ignore: Sequence[str] = ()
    time: str | None = None
    key: str | None = None
    ensemble: Plan | None = None

    def __post_init__(self) -> None:
        for name, choice in self.columns.items():
            if name in self.variables:
                raise InvalidInput(
                    f"{quoted(name)} has declared states, so `columns` cannot set it"
                )
            if isinstance(choice, str):
                if choice not in COLUMN_KINDS:
                    raise InvalidInput(
                        f"column {quoted(name)} has the unknown kind {quoted(choice)}"
                        f"{suggestion(choice, COLUMN_KINDS)}"
                    )
            elif len(choice) >= MAX_STATES:
                raise LimitExceeded(f"column {quoted(name)} has over {MAX_STATES:,} bins")
            elif not (
                choice
                and all(map(math.isfinite, choice))
                and all(low < high for low, high in pairwise(choice))
            ):
                raise InvalidInput(
                    f"the bin edges of {quoted(name)} must be finite numbers in rising order"
                )
        used = {*self.variables, *self.columns, *(name for e in self.edges or () for name in e)}
        if target := self.options.target:
            used.add(target)
            if self.variables and target not in (names := [*self.variables, *self.columns]):
                raise InvalidInput(
                    f"the target {quoted(target)} is no column{suggestion(target, names)}"
                )
        if both := sorted(used.intersection(self.ignore)):
            raise InvalidInput(f"{listed(both)} cannot be both in the model and in `ignore`")
        for role, column in (("time", self.time), ("key", self.key)):
            if column and (column in used or column in self.ignore or self.time == self.key):
                raise InvalidInput(
                    f"{quoted(column)} is the `{role}`, so it can have no other role"
                )

    @property
    def time_column(self) -> str | None:
        """`time`, or else the column whose hour or weekday is a parent in `edges`."""
        if self.time or self.variables:
            return self.time
        taken = {*self.columns, *self.ignore, self.key, self.options.target}
        taken.update(name for edge in self.edges or () for name in edge)
        for parent, _ in self.edges or ():
            column, _, field = parent.removesuffix("]").rpartition("[")
            if field in CALENDAR and column and column not in taken and parent not in self.columns:
                return column
        return None

    @property
    def needed_columns(self) -> set[str]:
        """The target, and the columns that `edges` names, itself or by its previous value."""
        calendar = {f"{self.time_column}[{field}]" for field in CALENDAR}
        needed = {self.options.target} if self.options.target else set()
        for parent, child in self.edges or ():
            needed.add(child)
            if parent not in calendar:
                needed.add(parent if parent in self.columns else parent.removesuffix(lag_name("")))
        return needed

    def kind_of(self, name: str) -> str | None:
        """The kind that `columns` names for a column, if any."""
        choice = self.columns.get(name)
        return choice if isinstance(choice, str) else None


def declared_design(spec: Spec) -> Design:
    """The part of the design that the spec settles, with no edges."""
    coders: list[Coder] = [Category(name, tuple(s)) for name, s in spec.variables.items()]
    coders += [
        Bins(name, tuple((edge, False) for edge in choice))
        for name, choice in sorted(spec.columns.items())
        if not isinstance(choice, str)
    ]
    ignored = dict.fromkeys(spec.ignore, IgnoreReason.NAMED.value)
    if spec.time:
        ignored[spec.time] = IgnoreReason.TIME.value
    if spec.key:
        ignored[spec.key] = IgnoreReason.KEY.value
    return Design(tuple(coders), (), ignored, spec.time, spec.key)
