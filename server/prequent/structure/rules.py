"""What a user knows beforehand: which graphs are allowed, and which are likelier."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from prequent.errors import InvalidInput, check_range, quoted, suggestion
from prequent.network.compiled import Flags, Floats
from prequent.network.graph import MAX_PARENTS, Edge, check_names, parents_from_edges
from prequent.structure.graphs import Dag, arcs


@dataclass(frozen=True)
class Knowledge:
    """Constraints and priors, by name."""

    required: Sequence[Edge] = ()
    forbidden: Sequence[Edge] = ()
    tiers: Sequence[Sequence[str]] = ()
    """No edge leads from a later tier to an earlier one. A node in no tier is free."""
    max_parents: int | None = None
    edge_probability: float = 0.5
    edge_probabilities: Mapping[Edge, float] = field(default_factory=dict)
    parent_counts: Sequence[float] = ()
    """How likely a node is to have 0, 1, 2... parents. Sets of one size share it evenly."""


@dataclass(frozen=True)
class Rules:
    """Matrices are children by parents."""

    names: Sequence[str]
    required: Dag
    allowed: Flags
    max_parents: int
    context: frozenset[str] = frozenset()
    edge_priors: Floats | None = None
    """The log odds of each edge."""
    count_priors: Floats | None = None
    """The log prior of one set of parents, by its size."""

    @classmethod
    def of(cls, names: Sequence[str], known: Knowledge, context: Collection[str] = ()) -> "Rules":
        """The nodes in `context` can only be parents."""
        position = {name: node for node, name in enumerate(names)}

        def place(name: str, option: str) -> int:
            if name not in position:
                raise InvalidInput(
                    f"`{option}` names no node: {quoted(name)}{suggestion(name, names)}"
                )
            return position[name]

        allowed = ~np.eye(len(names), dtype=np.bool_)
        allowed[[position[name] for name in context]] = False
        for parent, child in known.forbidden:
            allowed[place(child, "forbidden"), place(parent, "forbidden")] = False
        check_names([name for tier in known.tiers for name in tier], "the nodes in `tiers`")
        earlier: list[int] = []
        for tier in known.tiers:
            members = [place(name, "tiers") for name in tier]
            allowed[np.ix_(earlier, members)] = False
            earlier += members

        edge_priors = None
        if known.edge_probability != 0.5 or known.edge_probabilities:
            edge_priors = np.full(allowed.shape, _log_odds(known.edge_probability))
            for (parent, child), chance in known.edge_probabilities.items():
                edge = place(child, "edge_prior"), place(parent, "edge_prior")
                edge_priors[edge] = _log_odds(chance)

        most = MAX_PARENTS if known.max_parents is None else known.max_parents
        check_range("max_parents", most, 0, MAX_PARENTS)
        count_priors = _count_priors(known.parent_counts, len(names))
        most = most if count_priors is None else min(most, len(count_priors) - 1)
        required = named_graph(names, known.required, "`required`")
        rules = cls(names, required, allowed, most, frozenset(context), edge_priors, count_priors)
        rules.check(required, "`required`")
        return rules

    def fixes(self, parent: int, child: int) -> bool:
        """Whether an edge between the two can only point this way."""
        return parent in self.required[child] or not self.allowed[parent, child]

    def check(self, graph: Dag, what: str) -> None:
        """Refuse a graph that breaks a rule, or has a cycle."""
        names = self.names
        named_graph(names, [(names[a], names[b]) for a, b in arcs(graph)], what)
        for child, parents in enumerate(graph):
            for parent in sorted(parents | self.required[child]):
                edge = f"the edge {quoted(names[parent])} -> {quoted(names[child])}"
                if parent not in parents:
                    raise InvalidInput(f"{what} lacks {edge}, which is required")
                if not self.allowed[child, parent]:
                    raise InvalidInput(
                        f"{what} has {edge}, but it is forbidden, runs against the tiers, or leads "
                        "into a previous value, an hour or a weekday"
                    )
            if len(parents) > self.max_parents:
                raise InvalidInput(
                    f"{what} gives {quoted(names[child])} {len(parents)} parents, but "
                    f"`max_parents` and `parent_count_prior` allow {self.max_parents}"
                )

    def log_priors(self, node: int, parent_sets: np.ndarray) -> Floats | float:
        edges = 0.0 if self.edge_priors is None else self.edge_priors[node, parent_sets].sum(axis=1)
        return (
            edges if self.count_priors is None else edges + self.count_priors[parent_sets.shape[1]]
        )


def named_graph(names: Sequence[str], edges: Sequence[Edge], what: str) -> Dag:
    try:
        return list(map(frozenset, parents_from_edges(names, edges)))
    except InvalidInput as error:
        raise InvalidInput(f"in {what}, {error}") from None


def _log_odds(chance: float) -> float:
    if not 0 < chance < 1:
        raise InvalidInput(
            f"`edge_prior` has {chance:g}, but needs probabilities between 0 and 1; "
            "an edge that is certain or impossible goes in `required` or `forbidden`"
        )
    return math.log(chance / (1 - chance))


def _count_priors(shares: Sequence[float], nodes: int) -> Floats | None:
    if not all(0 < share < math.inf for share in shares):
        raise InvalidInput("`parent_count_prior` needs positive numbers, for 0, 1, 2... parents")
    logs = [
        math.log(share) - math.log(math.comb(nodes - 1, count))
        for count, share in enumerate(shares[: min(nodes, MAX_PARENTS + 1)])
    ]
    return np.array(logs) if logs else None
