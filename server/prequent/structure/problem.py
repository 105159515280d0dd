"""All that a search is given: the data, the rules, a cached score, chance and a limit."""

import copy
import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations, islice

import numpy as np

from prequent.errors import InvalidInput, LimitExceeded, PluginError, quoted
from prequent.network.compiled import Flags, Floats, Integers
from prequent.network.graph import MAX_TABLE_CELLS
from prequent.structure import filling
from prequent.structure.dataset import Dataset
from prequent.structure.graphs import Dag, Family
from prequent.structure.patterns import Pattern
from prequent.structure.rules import Rules
from prequent.structure.score import GraphScore, Score

LEAST_GAIN = 1e-4
"""Smaller differences between scores may be rounding error."""

_FEWEST_CELLS, _MOST_CELLS = 20_000, 100_000
_CELLS_IN_A_CALL = 4_000_000
_MOST_CACHED_SCORES = 30_000_000
_WORK_OF_A_STEP, _WORK_OF_A_CELL = 50_000, 20
_ENTRY_COST = 50  # a cache entry's own memory, in scores


class ScoreFailure(PluginError):
    """The score plugin raised, or returned something other than scores."""


@dataclass
class Effort:
    """A search's limits. Work, in units of about 1 ns, is counted so that it is repeatable."""

    deadline: float = math.inf
    most_work: float = math.inf
    report: Callable[[float], None] = lambda _: None
    work: float = 0.0
    is_cut_short: bool = False
    notes: list[str] = field(default_factory=list)

    def is_late(self) -> bool:
        self.is_cut_short |= (is_late := time.time() > self.deadline)
        return is_late


class Problem:
    """Its scores include the structure prior, and are -inf for whatever the rules forbid."""

    def __init__(
        self,
        data: Dataset,
        score: Score,
        rules: Rules,
        start: Dag | None = None,
        random: np.random.Generator | None = None,
        effort: Effort | None = None,
        most_cells: int | None = None,
    ) -> None:
        self.data, self.scorer, self.nodes = data, score, len(data.names)
        self.random, self.effort = random or np.random.default_rng(0), effort or Effort()
        self.most_cells = most_cells or min(max(data.rows, _FEWEST_CELLS), _MOST_CELLS)
        """In one table, unless the starting graph's is larger."""
        self._adopt(rules, start or rules.required)

    def restricted(
        self, *, allowed: Flags | None = None, required: Dag | None = None, start: Dag | None = None
    ) -> "Problem":
        """This problem under more rules. The start loses what they forbid, and gains the rest."""
        rules, clone = self.rules, copy.copy(self)
        if required:
            both = [a | b for a, b in zip(rules.required, required, strict=True)]
            rules = replace(rules, required=both)
        if allowed is not None:
            rules = replace(rules, allowed=rules.allowed & allowed)
        rules.check(rules.required, "`required` under this search's own rules")
        kept = [
            frozenset(parent for parent in parents if rules.allowed[node, parent])
            for node, parents in enumerate(start or self.start)
        ]
        clone._adopt(rules, kept)
        return clone

    def starting_at(self, start: Dag) -> "Problem":
        """This problem and its cache, from a graph that keeps the rules."""
        clone = copy.copy(self)
        clone.start = list(start)
        return clone

    def over(self, data: Dataset, random: np.random.Generator) -> "Problem":
        """This problem for other rows of the same nodes, with a cache of its own."""
        clone = copy.copy(self)
        clone.data, clone.random = data, random
        clone._forget()
        return clone

    def refill(self, graph: Dag, sweeps: int) -> None:
        """Draw the blank cells again, under this graph. Every score changes."""
        self.data = filling.refilled(self.data, graph, sweeps, self.random)
        self._forget()

    def go_on(self, progress: float = 0.0, *, is_essential: bool = False) -> bool:
        """Report the share that is done. After False, return the best graph so far.

        An essential step, without which the graph would be poor, yields only to the time limit.
        """
        effort = self.effort
        effort.report(progress)
        effort.work += _WORK_OF_A_STEP
        return not effort.is_late() and (is_essential or effort.work <= effort.most_work)

    def note(self, remark: str) -> None:
        """Tell the user of something that qualifies the result."""
        if remark not in self.effort.notes:
            self.effort.notes.append(remark)

    def total(self, graph: Dag) -> float:
        families = sum(map(self.score, range(self.nodes), graph))
        if isinstance(scorer := self.scorer, GraphScore) and families > -math.inf:
            return families + float(_checked(lambda: [scorer.graph(self.data, graph)], 1)[0])
        return families

    def score(self, node: int, parents: Family) -> float:
        if (known := self._known(node, parents)) is None:
            known = float(self.scores(node, np.array([sorted(parents)], np.int64))[0])
            self._remember(node, parents, known)
        return known

    def scores(self, node: int, parent_sets: Integers) -> Floats:
        """The node's score under each row of `parent_sets`, without the cache."""
        rules, found = self.rules, np.full(len(parent_sets), -np.inf)
        cells = self.data.sizes[parent_sets].prod(axis=1, dtype=np.float64) * self._sizes[node]
        fits = rules.allowed[node, parent_sets].all(axis=1) & (cells <= self._most_cells[node])
        for parent in rules.required[node]:
            fits &= (parent_sets == parent).any(axis=1)
        if parent_sets.shape[1] <= rules.max_parents:
            found[fits] = self._scored(node, parent_sets[fits], cells.max(initial=0, where=fits))
        return found

    def gains(self, node: int, parents: Family) -> Floats:
        """For each other node, what it would gain to add it to these parents, or to remove it.

        Past the time limit, no move that is still to be scored is open.
        """
        if (known := self._around[node].get(parents)) is None:
            if self.effort.is_late():
                return np.full(self.nodes, -np.inf)
            known = self._look_around(node, parents)
            self._spend_cache(self.nodes)
            self._around[node][parents] = known
        return known

    def families(
        self, node: int, among: Iterable[int], most: int
    ) -> Iterator[tuple[Integers, Floats]]:
        """Blocks of all the sets of up to `most` parents from `among`, each with its scores."""
        required = sorted(self.rules.required[node])
        free = [p for p in among if self.rules.allowed[node, p] and p not in required]
        for size in range(max(min(most, self.rules.max_parents) - len(required), 0) + 1):
            sets = ((*required, *extra) for extra in combinations(free, size))
            while block := list(islice(sets, 500)):
                yield (array := np.array(block, np.int64)), self.scores(node, array)

    def pattern(self, graph: Dag) -> Pattern:
        """The graph's CPDAG, with the arrows that the rules or an intervention decide."""
        is_set = self.data.set_nodes
        return Pattern.of(graph, lambda a, b: a in is_set or b in is_set or self.rules.fixes(a, b))

    def most_parents(self, candidates: Sequence[int], families: int) -> int:
        """The parent limit under which nodes with so many candidates have at most `families`."""
        limit = min(self.rules.max_parents, max(candidates, default=0))
        for most in range(limit):
            families -= sum(math.comb(count, most + 1) for count in candidates)
            if families < 0:
                self.note(f"to bound the work, only sets of up to {most} parents were all tried")
                return most
        return limit

    def _adopt(self, rules: Rules, start: Dag) -> None:
        self.start: Dag = [a | b for a, b in zip(start, rules.required, strict=True)]
        rules.check(self.start, "the starting graph with the required edges")
        self._sizes, self.rules = self.data.sizes.tolist(), rules
        self._most_cells = [
            max(self._cells(n, parents), self.most_cells) for n, parents in enumerate(self.start)
        ]
        if max(self._most_cells) > MAX_TABLE_CELLS:
            name = self.data.names[int(np.argmax(self._most_cells))]
            raise LimitExceeded(
                f"the given edges make the table of {quoted(name)} larger than "
                f"{MAX_TABLE_CELLS:,} cells; give it fewer parents"
            )
        # A constant column says nothing, and an edge to it would cost nothing.
        varies = self.data.sizes > 1
        allowed = rules.allowed & varies & varies[:, None]
        for node, parents in enumerate(self.start):
            allowed[node, list(parents)] = True
        self.rules = replace(rules, allowed=allowed)
        self._forget()

    def _forget(self) -> None:
        self._single: list[dict[Family, float]] = [{} for _ in range(self.nodes)]
        self._around: list[dict[Family, Floats]] = [{} for _ in range(self.nodes)]
        self._cached = [0]

    def _spend_cache(self, scores: int) -> None:
        self._cached[0] += scores + _ENTRY_COST
        if self._cached[0] > _MOST_CACHED_SCORES:
            self._cached[0] = 0
            for single, around in zip(self._single, self._around, strict=True):
                single.clear()
                around.clear()

    def _remember(self, node: int, parents: Family, score: float) -> None:
        self._spend_cache(1)
        self._single[node][parents] = score

    def _known(self, node: int, parents: Family) -> float | None:
        single = self._single[node]
        if (known := single.get(parents)) is None:
            for parent in parents:
                gains = self._around[node].get(fewer := parents - {parent})
                if gains is not None and single.get(fewer, -math.inf) > -math.inf:
                    self._remember(node, parents, known := single[fewer] + float(gains[parent]))
                    break
        return known

    def _cells(self, node: int, parents: Iterable[int]) -> int:
        return math.prod(map(self._sizes.__getitem__, (node, *parents)))

    def _look_around(self, node: int, parents: Family) -> Floats:
        ordered, cells, rules = sorted(parents), self._cells(node, parents), self.rules
        scores = np.full(self.nodes, -np.inf)
        if (here := self.score(node, parents)) == -math.inf:
            return scores
        if len(ordered) < rules.max_parents:
            fits = rules.allowed[node] & (self.data.sizes <= self._most_cells[node] // cells)
            fits[ordered] = False
            added = fits.nonzero()[0]
            sets = np.empty((len(added), len(ordered) + 1), np.int64)
            sets[:, :-1], sets[:, -1] = ordered, added
            largest = cells * int(self.data.sizes[added].max(initial=1))
            scores[added] = self._scored(node, sets, largest)
            # Large tables are counted row by row, and have many cells to score.
            self.effort.work += len(added) * _WORK_OF_A_CELL * cells
        for parent in parents - rules.required[node]:
            if (known := self._known(node, fewer := parents - {parent})) is None:
                known = float(self._scored(node, np.array([sorted(fewer)], np.int64), cells)[0])
                self._remember(node, fewer, known)
            scores[parent] = known
        scores -= here
        scores.flags.writeable = False
        return scores

    def _scored(self, node: int, parent_sets: Integers, most_cells: float) -> Floats:
        if not len(parent_sets):
            return np.zeros(0)
        if len(parent_sets) > (step := max(int(_CELLS_IN_A_CALL // most_cells), 1)):
            parts = (parent_sets[at : at + step] for at in range(0, len(parent_sets), step))
            return np.concatenate([self._scored(node, part, most_cells) for part in parts])
        self.effort.work += _WORK_OF_A_STEP + len(parent_sets) * self.data.rows // 4
        found = _checked(
            lambda: self.scorer.families(self.data, node, parent_sets), len(parent_sets)
        )
        return found + self.rules.log_priors(node, parent_sets)


def _checked(score: Callable[[], Sequence[float] | Floats], count: int) -> Floats:
    try:
        found = np.asarray(score(), np.float64)
    except InvalidInput:
        raise
    except Exception as error:
        raise ScoreFailure(f"{type(error).__name__}: {error}") from error
    if found.shape != (count,):
        raise ScoreFailure(f"it gave an array of shape {found.shape} for {count} families")
    if not found.max() < math.inf:
        raise ScoreFailure(f"it gave {found.max()}")
    return found
