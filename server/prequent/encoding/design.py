"""One version of a model's columns and graph."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from prequent.encoding.batch import Batch
from prequent.encoding.columns import Bins, Category, Coder, unused_name
from prequent.encoding.ignored import IgnoreReason
from prequent.encoding.times import DateNumbers, read_times, read_times_of_day
from prequent.errors import InvalidInput
from prequent.network.compiled import Floats, Integers
from prequent.network.graph import Edge, Graph, Variable
from prequent.state import stored
from prequent.state.fields import require

UNKNOWN_CONTEXT = "unknown"
CALENDAR = {
    "hour": tuple(map(str, range(24))),
    "weekday": ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"),
}


def lag_name(column: str) -> str:
    return f"{column}[t-1]"


class Chain(NamedTuple):
    """The nodes of a hidden Markov model's state, and of that state in the row before."""

    state: int
    lag: int


@dataclass(frozen=True)
class Design:
    """The graph's nodes are the columns, then their lags, then the calendar's fields."""

    coders: tuple[Coder, ...]
    edges: tuple[Edge, ...]
    ignored: Mapping[str, str]
    """Why each column that is not modelled was left out: an `IgnoreReason`, and any detail."""
    time: str | None = None
    key: str | None = None
    lags: tuple[str, ...] = ()
    calendar: tuple[str, ...] = ()
    is_learned: bool = False
    """Whether a search found the edges, which may then point the wrong way."""
    is_pinned: bool = True
    """Whether the user gave the edges, or asked for them."""
    version: int = 1
    starts_at: int = 0
    """The first row that this version scores."""
    reason: str = "created"
    date_numbers: DateNumbers = DateNumbers.EPOCH
    time_of_day: str | None = None
    """The column with the hour or the clock, where `time` has only the date."""

    @cached_property
    def variables(self) -> list[Variable]:
        states = {coder.name: coder.states for coder in self.coders}
        context = {lag_name(name): states[name] for name in self.lags}
        context |= {f"{self.time}[{field}]": CALENDAR[field] for field in self.calendar}
        return [
            *(Variable(coder.name, coder.states) for coder in self.coders),
            *(
                Variable(name, (unused_name(UNKNOWN_CONTEXT, values), *values))
                for name, values in context.items()
            ),
        ]

    @cached_property
    def graph(self) -> Graph:
        return Graph.from_edges(self.variables, self.edges)

    @cached_property
    def columns(self) -> dict[str, int]:
        """Each modelled column's node."""
        return {coder.name: node for node, coder in enumerate(self.coders)}

    @cached_property
    def number_nodes(self) -> list[int]:
        """Those of the columns in bins."""
        return [node for node, coder in enumerate(self.coders) if isinstance(coder, Bins)]

    @property
    def has_graph(self) -> bool:
        """False until a warm-up's search, when any two columns may yet be linked."""
        return self.is_pinned or self.is_learned

    @property
    def is_given(self) -> bool:
        """Whether the arrows are the user's own, and so can be trusted."""
        return self.is_pinned and not self.is_learned

    @cached_property
    def lagged_nodes(self) -> Integers:
        return np.array([self.columns[name] for name in self.lags], np.int64)

    @cached_property
    def known_columns(self) -> frozenset[str]:
        return frozenset((*self.ignored, *self.columns))

    @cached_property
    def unwatched_columns(self) -> frozenset[str]:
        """The columns that no later version will use."""
        counters = self.left_out_as(IgnoreReason.COUNTER)
        return frozenset(self.ignored) - {*counters, self.time, self.time_of_day, self.key}

    def left_out_as(self, reason: IgnoreReason) -> list[str]:
        return [name for name, text in self.ignored.items() if IgnoreReason.of(text) is reason]

    def times(self, batch: Batch) -> Floats | None:
        """As `read_times` gives them, if it has a time."""
        if self.time is None:
            return None
        times = read_times(self.time, batch.column(self.time), self.date_numbers)
        if self.time_of_day is None:
            return times
        return times + read_times_of_day(self.time_of_day, batch.column(self.time_of_day))

    @cached_property
    def _column_of(self) -> list[int]:
        """For each column and lag, the column whose values it holds."""
        return [*range(len(self.coders)), *self.lagged_nodes.tolist()]

    @cached_property
    def _children(self) -> list[list[int]]:
        children: list[list[int]] = [[] for _ in self.variables]
        for child, parents in enumerate(self.graph.parents):
            for parent in parents:
                children[parent].append(child)
        return children

    @cached_property
    def chained_columns(self) -> list[str]:
        """The declared variables that depend on their own past, and have other children."""
        edges = frozenset(() if self.is_learned else self.edges)
        parents = {parent for parent, _ in edges}
        return sorted(
            name
            for name in self.lags
            if (lag_name(name), name) in edges
            and name in parents
            and isinstance(coder := self.coders[self.columns[name]], Category)
            and not coder.is_open
        )

    @cached_property
    def chain(self) -> Chain | None:
        """None unless this is a hidden Markov model."""
        if len(self.chained_columns) != 1:
            return None
        [name] = self.chained_columns
        return Chain(self.columns[name], len(self.coders) + self.lags.index(name))

    @property
    def within_row(self) -> "Design":
        """This design without its context."""
        return self.with_edges(edge for edge in self.edges if edge[0] in self.columns)

    def coder(self, node: int) -> Coder:
        """How to read a value given for any node. Context takes the names of its states."""
        if node < len(self.coders):
            return self.coders[node]
        return Category(self.variables[node].name, self.variables[node].states)

    def lag_of(self, node: int) -> int | None:
        name = self.coders[node].name
        return len(self.coders) + self.lags.index(name) if name in self.lags else None

    def families_of(self, node: int) -> list[int]:
        """The nodes in whose tables a column, or its lag, takes part."""
        lag = self.lag_of(node)
        return sorted({node, *self._children[node], *(() if lag is None else self._children[lag])})

    def causes_of(self, node: int) -> list[int]:
        """The other columns that are its parents, in this row or the previous one."""
        columns = self._column_of
        causes = (columns[parent] for parent in self.graph.parents[node] if parent < len(columns))
        return [parent for parent in dict.fromkeys(causes) if parent != node]

    def neighbours(self, node: int) -> set[str]:
        """The names of the columns that share a table with this one."""
        families = self.families_of(node)
        return {self.coders[n].name for f in families for n in (f, *self.causes_of(f)) if n != node}

    def with_context(self, wanted: Iterable[str] | None = None) -> "Design":
        """This design with the lags and calendar fields that have the given names, or with all."""
        names = None if wanted is None else set(wanted)

        def is_wanted(name: str) -> bool:
            return name not in self.known_columns and (names is None or name in names)

        lags = tuple(name for name in self.columns if is_wanted(lag_name(name)))
        calendar = tuple(f for f in CALENDAR if self.time and is_wanted(f"{self.time}[{f}]"))
        return replace(self, lags=lags, calendar=calendar)

    def with_edges(self, edges: Iterable[Edge]) -> "Design":
        """This design with other edges, and the context that they name."""
        design = replace(self, edges=tuple(edges))
        return design.with_context(parent for parent, _ in design.edges)

    def without(self, reasons: Mapping[str, str]) -> "Design":
        """This design with more columns left out, and with them their edges."""
        gone = {*reasons, *map(lag_name, reasons)}
        coders = tuple(coder for coder in self.coders if coder.name not in reasons)
        design = replace(self, coders=coders, ignored={**self.ignored, **reasons})
        return design.with_edges(edge for edge in self.edges if gone.isdisjoint(edge))

    def check_context(self) -> None:
        context = {node.name for node in self.with_context().variables[len(self.coders) :]}
        if not context.isdisjoint(child for _, child in self.edges):
            raise InvalidInput("a previous value, an hour or a weekday can only be a parent")

    def check_edges(self) -> None:
        """For a design that was stored."""
        has_context = self == self.with_edges(self.edges)
        require(
            has_context and all(child in self.columns for _, child in self.edges),
            "its context is not the one that its edges call for",
        )

    def regraphed(self, edges: Iterable[Edge]) -> "Design":
        """As `with_edges`, but an unchanged family keeps its parents' order, and so its table."""
        wanted = dict.fromkeys(edges)
        changed = {child for _, child in wanted.keys() ^ self.edges}
        kept = [edge for edge in self.edges if edge[1] not in changed]
        return self.with_edges([*kept, *(edge for edge in wanted if edge[1] in changed)])

    def edges_within(self, table_cells: int, model_cells: int) -> tuple[Edge, ...]:
        """The edges, taken in order, that keep each table and their sum within these sizes."""
        sizes = {variable.name: len(variable.states) for variable in self.variables}
        tables, spare_cells, kept = dict(sizes), model_cells - sum(sizes.values()), []
        for parent, child in self.edges:
            added = tables[child] * (sizes[parent] - 1)
            if added <= spare_cells and tables[child] + added <= table_cells:
                tables[child] += added
                spare_cells -= added
                kept.append((parent, child))
        return tuple(kept)

    def with_state(self, node: int, name: str) -> "Design":
        """This design with one more value in an open category."""
        coders = list(self.coders)
        category = coders[node]
        assert isinstance(category, Category)
        coders[node] = replace(category, values=(*category.values, name))
        return replace(self, coders=tuple(coders))

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Design":
        return stored.from_json(cls, data)
