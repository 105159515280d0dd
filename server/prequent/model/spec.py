"""What a user asks of a new model."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from prequent.encoding.columns import Bins, Category, Coder, to_number
from prequent.encoding.design import CALENDAR, Design, lag_name
from prequent.encoding.ignored import IgnoreReason
from prequent.errors import InvalidInput, LimitExceeded, listed, quoted, suggestion
from prequent.model.ensemble_plan import Plan
from prequent.network.graph import MAX_STATES, Edge
from prequent.options import Metric, Options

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
        for name in self.options.dimensions:
            if name != self.key:
                self._check_named(name, "dimensions")
        for metric in self.metrics:
            self._check_named(metric.column, "metrics")
            self._check_metric(metric)

    def _check_named(self, name: str, option: str) -> None:
        if name in self.ignore:
            raise InvalidInput(f"{quoted(name)} cannot be both in `{option}` and in `ignore`")
        for role, column in (("time", self.time_column), ("key", self.key)):
            if name == column:
                raise InvalidInput(f"{quoted(name)} is the `{role}`, so it cannot be in `{option}`")
        if self.variables and name not in (names := [*self.variables, *self.columns]):
            hint = suggestion(name, names)
            raise InvalidInput(f"`{option}` names {quoted(name)}, which is no column{hint}")

    def _check_metric(self, metric: Metric) -> None:
        name, value = metric
        if name in self.variables and (fault := metric_fault(metric, self.variables[name])):
            raise InvalidInput(fault)
        if value is not None and self.columns.get(name, "category") != "category":
            raise InvalidInput(
                f"{quoted(name)} is a column of numbers, so its metric is {quoted(name)} alone"
            )

    @property
    def metrics(self) -> list[Metric]:
        declared = {*self.variables, *self.columns, *self.options.dimensions}
        return [Metric.of(text, declared) for text in self.options.metrics]

    @property
    def named_columns(self) -> set[str]:
        """Those of the metrics and dimensions. The key stays the key."""
        named = {*self.options.dimensions, *(metric.column for metric in self.metrics)}
        return {name for name in named if name != self.key}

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
        """The target, the metrics' and dimensions' columns, and those that `edges` names."""
        calendar = {f"{self.time_column}[{field}]" for field in CALENDAR}
        needed = self.named_columns
        if self.options.target:
            needed.add(self.options.target)
        for parent, child in self.edges or ():
            needed.add(child)
            if parent not in calendar:
                needed.add(parent if parent in self.columns else parent.removesuffix(lag_name("")))
        return needed

    def kind_of(self, name: str) -> str | None:
        """The kind that `columns` names for a column, or that its role calls for, if any."""
        if (choice := self.columns.get(name)) is not None:
            return choice if isinstance(choice, str) else None
        has_values = {metric.value is not None for metric in self.metrics if metric.column == name}
        return "category" if name in self.options.dimensions or has_values == {True} else None


def metric_fault(metric: Metric, states: Sequence[str]) -> str | None:
    """Why a category with these states cannot give the metric."""
    name, value = metric
    if value is None and any(to_number(state) is None for state in states):
        return (
            f"the metric {quoted(name)} is no column of numbers; "
            f"name one of its values, as in {quoted(f'{name}={states[0]}')}"
        )
    if value is not None and value not in states:
        return (
            f"`metrics` names {quoted(value)}, which is not among the values of {quoted(name)}"
            f"{suggestion(value, states)}"
        )
    return None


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
