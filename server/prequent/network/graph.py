"""Variables and the acyclic graph over them."""

import graphlib
import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from prequent.errors import InvalidInput, LimitExceeded, NotFound, quoted, suggestion

MAX_VARIABLES = 5_000
MAX_STATES = 16_000
MAX_PARENTS = 30
MAX_TABLE_CELLS = 1_000_000
MAX_MODEL_CELLS = 2_000_000
MAX_NAME_LENGTH = 256

Edge = tuple[str, str]


def check_names(names: Sequence[str], what: str) -> None:
    """Refuse empty, overlong and repeated names."""
    for name, uses in Counter(names).items():
        if not name:
            raise InvalidInput(f"one of {what} has an empty name")
        if len(name) > MAX_NAME_LENGTH:
            raise LimitExceeded(
                f"{quoted(name)}, one of {what}, is longer than {MAX_NAME_LENGTH} characters"
            )
        if "\0" in name:
            raise InvalidInput(f"{quoted(name)}, one of {what}, holds a NUL character")
        if uses > 1:
            raise InvalidInput(f"{quoted(name)} appears {uses} times among {what}")


@dataclass(frozen=True)
class Variable:
    name: str
    states: tuple[str, ...]

    def __post_init__(self) -> None:
        if not self.states:
            raise InvalidInput(f"variable {quoted(self.name)} has no states")
        if len(self.states) > MAX_STATES:
            raise LimitExceeded(
                f"variable {quoted(self.name)} has {len(self.states):,} states; "
                f"the limit is {MAX_STATES:,}"
            )
        check_names(self.states, f"the states of {quoted(self.name)}")


def parents_from_edges(names: Sequence[str], edges: Iterable[Edge]) -> tuple[tuple[int, ...], ...]:
    """Each variable's parents in the order of the edges, refusing unknown names and cycles."""
    position = {name: node for node, name in enumerate(names)}
    parents: dict[str, dict[str, None]] = {name: {} for name in names}
    for parent, child in edges:
        for name in (parent, child):
            if name not in position:
                raise InvalidInput(
                    f"the edge {quoted(parent)} -> {quoted(child)} names an unknown variable "
                    f"{quoted(name)}{suggestion(name, names)}"
                )
        parents[child][parent] = None
    try:
        graphlib.TopologicalSorter(parents).prepare()
    except graphlib.CycleError as error:
        cycle = " -> ".join(map(quoted, error.args[1]))
        raise InvalidInput(f"the edges form a cycle: {cycle}") from None
    return tuple(tuple(position[parent] for parent in parents[name]) for name in names)


@dataclass(frozen=True)
class Graph:
    """A table has one row for each configuration of the parents; the last parent varies fastest."""

    variables: tuple[Variable, ...]
    parents: tuple[tuple[int, ...], ...]

    @classmethod
    def from_edges(cls, variables: Sequence[Variable], edges: Iterable[Edge]) -> "Graph":
        if not variables:
            raise InvalidInput("a model needs at least one variable")
        if len(variables) > MAX_VARIABLES:
            raise LimitExceeded(f"{len(variables):,} variables; the limit is {MAX_VARIABLES:,}")
        names = [variable.name for variable in variables]
        check_names(names, "the variables")
        graph = cls(tuple(variables), parents_from_edges(names, edges))
        graph._check_size()
        return graph

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(variable.name for variable in self.variables)

    @cached_property
    def positions(self) -> Mapping[str, int]:
        return {name: node for node, name in enumerate(self.names)}

    @cached_property
    def sizes(self) -> tuple[int, ...]:
        return tuple(len(variable.states) for variable in self.variables)

    @cached_property
    def edges(self) -> tuple[Edge, ...]:
        return tuple(
            (self.names[parent], child)
            for child, parents in zip(self.names, self.parents, strict=True)
            for parent in parents
        )

    @cached_property
    def cells(self) -> int:
        return sum(math.prod(self.shape(node)) for node in range(len(self.variables)))

    def node(self, name: str) -> int:
        if name not in self.positions:
            raise NotFound(f"the model has no node {quoted(name)}{suggestion(name, self.names)}")
        return self.positions[name]

    def shape(self, node: int) -> tuple[int, ...]:
        """The sizes of the node's parents, then its own."""
        return tuple(self.sizes[member] for member in (*self.parents[node], node))

    def configurations(self, node: int) -> int:
        return math.prod(self.shape(node)[:-1])

    def parent_states(self, node: int, configuration: int) -> tuple[str, ...]:
        states = []
        for parent in reversed(self.parents[node]):
            configuration, state = divmod(configuration, self.sizes[parent])
            states.append(self.variables[parent].states[state])
        return tuple(reversed(states))

    def _check_size(self) -> None:
        for node, name in enumerate(self.names):
            parents = len(self.parents[node])
            if parents > MAX_PARENTS:
                raise LimitExceeded(
                    f"the table of {quoted(name)} is too large: it has {parents:,} parents and the "
                    f"limit is {MAX_PARENTS}; remove some, or group them under new variables"
                )
            if (cells := math.prod(self.shape(node))) > MAX_TABLE_CELLS:
                raise LimitExceeded(
                    f"the table of {quoted(name)} is too large: its {parents} parents give it "
                    f"{cells:,} cells and the limit is {MAX_TABLE_CELLS:,}; "
                    "remove parents or merge states"
                )
        if self.cells > MAX_MODEL_CELLS:
            raise LimitExceeded(
                f"the tables are too large: {self.cells:,} cells in all, and the limit is "
                f"{MAX_MODEL_CELLS:,}; remove edges or merge states"
            )
