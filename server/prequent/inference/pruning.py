"""One query's own problem: only the tables that bear on it, cut down to the evidence."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from prequent.errors import LimitExceeded
from prequent.inference.draws import Sampler
from prequent.inference.effort import CELLS_TO_PLAN_A_TABLE, CELLS_TO_VISIT_A_NODE, spend
from prequent.inference.evidence import Case
from prequent.inference.junction import MOST_CELLS, FactorTree, flatten
from prequent.inference.links import logs_of
from prequent.inference.ordering import Scope, TooLarge
from prequent.inference.passes import REGION, SUM, solve
from prequent.inference.steps import cells_of
from prequent.network.compiled import Floats

_SEARCHED_CELLS = 20_000_000


def ancestral(case: Case, targets: Iterable[int] = ()) -> list[int]:
    """The targets, the observed nodes and their ancestors. The other tables sum to 1."""
    found = {*targets, *case.observed}
    waiting = list(found)
    while waiting:
        new = set(case.network.graph.parents[waiting.pop()]) - found
        found |= new
        waiting += new
    spend(CELLS_TO_VISIT_A_NODE * len(found))
    return sorted(found)


def connected(case: Case, nodes: Sequence[int], targets: Iterable[int]) -> list[int]:
    """The nodes whose tables are linked to the targets by unobserved variables.

    The others are d-separated from the targets, and only scale the answer.
    """
    mentions = defaultdict(list)
    for node in nodes:
        for member in unobserved(case, family(case, node)):
            mentions[member].append(node)
    found, waiting = set(), list(targets)
    while waiting:
        for node in mentions.pop(waiting.pop(), []):
            if node not in found:
                found.add(node)
                waiting += family(case, node)
    return sorted(found)


def family(case: Case, node: int) -> Scope:
    return (*case.network.graph.parents[node], node)


def unobserved(case: Case, nodes: Scope) -> Scope:
    return tuple(node for node in nodes if node not in case.observed)


def agreeing(case: Case, nodes: Scope) -> tuple[Any, ...]:
    """The index of the cells that agree with the evidence, in an array over `nodes`."""
    return tuple(case.observed.get(node, slice(None)) for node in nodes)


def cut_table(case: Case, node: int) -> Floats:
    table = case.network.tables[node].reshape(case.network.graph.shape(node))
    return np.asarray(table[agreeing(case, family(case, node))])


def has_zeros(case: Case, nodes: Iterable[int]) -> bool:
    return not all(cut_table(case, node).all() for node in nodes)


class Problem:
    """The product of some nodes' tables, planned but not yet computed. Raises TooLarge.

    Each group of variables gets a table of ones, whose posterior is the group's joint.
    """

    def __init__(self, case: Case, nodes: Sequence[int], groups: Sequence[Scope]) -> None:
        spend(CELLS_TO_PLAN_A_TABLE * len(nodes))
        self.case, self.nodes, self.groups = case, nodes, groups
        whole = [*(family(case, node) for node in nodes), *groups]
        numbers: dict[int, int] = {}
        scopes = [
            tuple(numbers.setdefault(member, len(numbers)) for member in unobserved(case, scope))
            for scope in whole
        ]
        sizes = [case.network.graph.sizes[member] for member in numbers]
        self.tree = FactorTree(sizes, scopes, MOST_CELLS)
        self._shapes = [tuple(sizes[member] for member in scope) for scope in scopes]
        self.group_cells = sum(cells_of(scope, sizes) for scope in scopes[len(nodes) :])

    @classmethod
    def about(cls, case: Case, groups: Sequence[Scope]) -> "Problem":
        targets = unobserved(case, tuple(node for group in groups for node in group))
        return cls(case, connected(case, ancestral(case, targets), targets), groups)

    def solve(
        self, arithmetic: np.int64 = SUM, values: Floats | None = None, back: bool = True
    ) -> tuple[float, Floats]:
        """The log of the total, and the posterior of every cell of the tables, then the groups."""
        spend(self.tree.cells)
        if values is None:
            tables = [cut_table(self.case, node) for node in self.nodes]
            values = flatten([*tables, np.ones(self.group_cells)])
            values = values if arithmetic == SUM else logs_of(values)
        plan, work = self.tree.plan, np.empty(self.tree.work_size)
        blanks = np.full(len(self.case.network.tables), -1, np.int16)
        total = solve(plan, values, blanks, work, arithmetic, np.bool_(back))
        posterior_cells = len(values) if back else 0
        return total, work[plan[REGION] :][:posterior_cells].copy()

    def part(self, posteriors: Floats, factor: int) -> Floats:
        """One table's share of the last axis of `posteriors`, shaped by its unobserved nodes."""
        cells = posteriors[..., self.tree.starts[factor] : self.tree.starts[factor + 1]]
        return cells.reshape(cells.shape[:-1] + self._shapes[factor])

    def joints(self, posteriors: Floats) -> list[Floats]:
        """Each group's share, with an axis for every member, observed or not."""
        joints = []
        for factor, group in enumerate(self.groups, len(self.nodes)):
            shape = tuple(self.case.network.graph.sizes[node] for node in group)
            joints.append(np.zeros(posteriors.shape[:-1] + shape))
            joints[-1][(..., *agreeing(self.case, group))] = self.part(posteriors, factor)
        return joints


def check_possible(case: Case, solved: Iterable[int] = ()) -> None:
    """Refuse impossible evidence. The `solved` tables are known to allow it."""
    rest = sorted(set(ancestral(case)).difference(solved))
    zeroed = [node for node in rest if has_zeros(case, [node])]
    if not zeroed:
        return
    linked = connected(case, rest, [member for node in zeroed for member in family(case, node)])
    try:
        problem = Problem(case, sorted({*zeroed, *linked}), [])
    except TooLarge as error:
        blocks = Sampler(case, 0).weighted(_SEARCHED_CELLS // len(case.network.tables))
        if any(log_weights.max() > -math.inf for _, log_weights in blocks):
            return
        raise LimitExceeded(
            f"the evidence may be impossible: no sampled row allows it, and "
            f"{_size(error)}; give less evidence"
        ) from None
    if problem.solve(back=False)[0] == -math.inf:
        raise case.impossible()


def _size(error: TooLarge) -> str:
    return (
        f"exact inference would take at least {error.cells:,} cells, "
        f"where the limit is {MOST_CELLS:,}"
    )


def too_large(error: TooLarge, way_out: str = "") -> LimitExceeded:
    return LimitExceeded(f"{_size(error)}; {way_out}observe more nodes, or remove edges or states")
