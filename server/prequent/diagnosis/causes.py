"""Tell a changed table from a column that is recorded wrongly.

A wrong recording disturbs the column's children too, since they still follow its true value. Each
explanation is scored on the rows since the change, under tables counted from the rows before it.
"""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from prequent.encoding.design import Design
from prequent.encoding.recent import Recent, cells_of, count_cells
from prequent.network.cells import SET, STATE_BITS
from prequent.network.compiled import Codes, Floats

_MOST_ROWS = 1_000
_FEWEST_ROWS_BEFORE = 200
_MOST_SUSPECTS = 12
_MOST_SWAPPED_STATES = 12
_MOST_NEIGHBOURS, _MOST_PARENTS = 7, 3
_MOST_SEARCHED_CELLS = 2_000
_MOST_CELLS = 200_000
_NOISE_SHARES = (0.15, 0.4, 0.75)
_LEANS = (2.0, 20.0)
_CHANGE_COST = 3.0
"""Each table that an explanation has changing costs it this many nats."""


@dataclass(frozen=True)
class Recording:
    node: int
    support: float
    """The log Bayes factor against no change."""
    story: str


@dataclass(frozen=True)
class Family:
    """A node's counts under some parents, before and after a change."""

    node: int
    parents: list[int]
    before: Floats
    after: Floats
    support: float


class Inquiry:
    """Scores the explanations of a change at `changed_at`, on the rows up to `row`."""

    def __init__(self, design: Design, recent: Recent, changed_at: int, row: int) -> None:
        self._design, self._recent, self._graph = design, recent, recent.graph
        start = max(changed_at, recent.earliest(row))
        self._before = (recent.earliest(row), start)
        self._after = (start, min(row + 1, start + _MOST_ROWS))
        self._tables: dict[int, Floats] = {}
        self._changes: dict[int, float] = {}

    @property
    def is_possible(self) -> bool:
        """False where too few of the recent rows came before the change."""
        return self._before[1] - self._before[0] >= _FEWEST_ROWS_BEFORE

    def table_change(self, node: int) -> float:
        """The log Bayes factor for a new table at this node."""
        if node not in self._changes:
            after = self._recent.counts(node, *self._after)
            self._changes[node] = _change(self._counts(node).reshape(after.shape), after)
        return self._changes[node]

    def other_family(self, suspects: list[int]) -> Family | None:
        """The family that explains most, if it is not one that the graph has.

        A learned graph may have edges the wrong way round. No conditional distribution moves more
        than the one that really changed, so each suspect is tried under a few of its neighbours.
        """
        suspects = suspects[:_MOST_SUSPECTS]
        changes = list(map(self.table_change, suspects))
        if sum(change > 0 for change in changes) < 2:
            return None  # a wrong arrow spreads one change over several tables
        best, most = None, max(changes) + _CHANGE_COST
        for node in suspects:
            children = [own for own in self._design.families_of(node) if own != node]
            spouses = [
                own for child in children for own in self._graph.parents[child] if own != node
            ]
            pool = list(dict.fromkeys([*self._graph.parents[node], *children, *spouses]))
            del pool[_MOST_NEIGHBOURS:]
            rows = self._recent.read([*pool, node], self._before[0], self._after[1])
            for count in range(_MOST_PARENTS + 1):
                for chosen in itertools.combinations(range(len(pool)), count):
                    family = self._family(
                        [*(pool[own] for own in chosen), node], rows[[*chosen, -1]]
                    )
                    if family and family.support - count / 2 > most:
                        best, most = family, family.support - count / 2
        return best

    def _family(self, members: list[int], rows: Codes) -> Family | None:
        shape = [self._graph.sizes[member] for member in members]
        if math.prod(shape) > _MOST_SEARCHED_CELLS:
            return None
        sides = np.split(cells_of(rows, shape), [self._before[1] - self._before[0]])
        before, after = (count_cells(cells, shape) for cells in sides)
        return Family(members[-1], members[:-1], before, after, _change(before, after))

    def own_family(self, node: int) -> Family:
        after = self._recent.counts(node, *self._after)
        before = self._counts(node).reshape(after.shape)
        return Family(node, list(self._graph.parents[node]), before, after, self.table_change(node))

    def tables_around(self, node: int) -> float:
        """The support for changed tables alone, among the families that the column is in."""
        return sum(max(self.table_change(family), 0.0) for family in self._design.families_of(node))

    def best_recording(self, suspects: list[int]) -> Recording | None:
        found = [own for node in suspects[:_MOST_SUSPECTS] if (own := self._recording(node))]
        return max(found, key=lambda own: own.support, default=None)

    def _counts(self, node: int) -> Floats:
        if node not in self._tables:
            counts = self._recent.counts(node, *self._before)
            self._tables[node] = counts.reshape(self._graph.shape(node))
        return self._tables[node]

    def _recording(self, node: int) -> Recording | None:
        graph, families = self._graph, self._design.families_of(node)
        states, lag = graph.sizes[node], self._design.lag_of(node)
        if sum(graph.sizes[f] * graph.configurations(f) for f in families) > _MOST_CELLS:
            return None
        members = sorted({member for f in families for member in (*graph.parents[f], f)})
        rows = dict(zip(members, self._recent.read(members, *self._after), strict=True))
        usable = (rows[node] >= 0) & (rows[node] < SET)
        if not usable.any():
            return None
        rows = {member: codes[usable] for member, codes in rows.items()}
        recorded, numbers = rows[node], np.arange(usable.sum())
        logs = {f: np.log(_smoothed(self._counts(f))) for f in families}
        if_true = self._log_chances(logs, rows, node)
        as_recorded = if_true[numbers, recorded]

        # The recorded values' own distribution is learned as they come.
        order = np.argsort(recorded, kind="stable")
        earlier = np.empty(len(recorded))
        earlier[order] = numbers - np.searchsorted(recorded[order], recorded[order])
        usual = _smoothed(self._counts(node).reshape(-1, states).sum(axis=0))
        noise = (earlier + usual[recorded] * 3 + 1 / states) / (numbers + 4)
        unlinked = noise * np.exp(if_true - as_recorded[:, None]).sum(axis=1)
        supports = {
            f"about {share:.0%} of its values ignore the other columns": np.log(
                1 - share + share * unlinked
            ).sum()
            for share in _NOISE_SHARES
        }
        # When every value is noise, so is the previous row's.
        blind = {f: np.log(_smoothed(self._without(f, lag))) for f in families}
        whole = np.logaddexp.reduce(self._log_chances(blind, rows, node), axis=1)
        supports["its values no longer follow the other columns"] = (
            np.log(noise) + whole - as_recorded
        ).sum()

        frequent = np.argsort(
            -usual - np.bincount(recorded, minlength=states) / len(recorded), kind="stable"
        )
        pairs = list(itertools.combinations(sorted(frequent[:_MOST_SWAPPED_STATES].tolist()), 2))
        for a, b in pairs:
            swap = np.arange(states)
            swap[[a, b]] = b, a
            swapped = if_true
            if lag in rows:
                previous = np.append(0, swap + 1)[rows[lag].clip(min=0) & STATE_BITS]
                previous = np.where(rows[lag] < 0, rows[lag], previous).astype(np.int16)
                swapped = self._log_chances(logs, rows | {lag: previous}, node)
            labels = graph.variables[node].states
            gain = (swapped[numbers, swap[recorded]] - as_recorded).sum() - np.log(len(pairs))
            supports[f"{labels[a]} and {labels[b]} look swapped"] = gain
        story = max(supports, key=supports.__getitem__)
        return Recording(node, float(supports[story]) - _CHANGE_COST, story)

    def _without(self, family: int, parent: int | None) -> Floats:
        counts, parents = self._counts(family), self._graph.parents[family]
        if parent not in parents:
            return counts
        return np.broadcast_to(counts.sum(axis=parents.index(parent), keepdims=True), counts.shape)

    def _log_chances(self, logs: dict[int, Floats], rows: dict[int, Codes], node: int) -> Floats:
        """The families' log probability in each row, for each true state of the node."""
        sums = np.zeros((len(rows[node]), self._graph.sizes[node]))
        for family, table in logs.items():
            members = [*self._graph.parents[family], family]
            counts = (rows[family] < SET) & np.all(
                [rows[member] >= 0 for member in members], axis=0
            )
            places = tuple(
                np.arange(sums.shape[1])
                if member == node
                else (rows[member] & STATE_BITS * counts)[:, None]
                for member in members
            )
            sums += table[places] * counts[:, None]
        return sums


def _change(before: Floats, after: Floats) -> float:
    """The log Bayes factor for any new table, or for the old one with some noise mixed in."""
    from scipy.special import gammaln

    visited, marginal = after.any(axis=1), _smoothed(before.sum(axis=0))
    after, old = after[visited], _smoothed(before[visited])
    fits = []
    for lean in _LEANS:
        prior = lean * (0.8 * old + 0.2 / old.shape[1])
        cells = (gammaln(prior + after) - gammaln(prior)).sum()
        fits.append(cells - (gammaln(lean + after.sum(axis=1)) - gammaln(lean)).sum())
    for share, noise in itertools.product(_NOISE_SHARES, (marginal, 1 / old.shape[1])):
        fits.append((after * np.log((1 - share) * old + share * noise)).sum())
    return float(max(fits) - (after * np.log(old)).sum() - _CHANGE_COST)


def _smoothed(counts: Floats) -> Floats:
    return np.asarray((counts + 1 / counts.shape[-1]) / (counts.sum(axis=-1, keepdims=True) + 1))
