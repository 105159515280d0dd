"""Tell a changed table from a column that is recorded wrongly.

A wrong recording disturbs the column's children too, since they still follow its true value. Each
explanation is scored on the rows since the change, under tables counted from the rows before it.
"""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from prequent.diagnosis.windows import Windows
from prequent.encoding.encoder import is_open
from prequent.network.cells import SET, STATE_BITS
from prequent.network.compiled import Codes, Floats

_SWAPPED = "look swapped"
_AS_WELL = 0.6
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

    @property
    def is_swap(self) -> bool:
        return self.story.endswith(_SWAPPED)


@dataclass(frozen=True)
class Family:
    """A node's counts under some parents, before and after a change."""

    node: int
    parents: list[int]
    before: Floats
    after: Floats
    support: float


class Inquiry:
    """Scores the explanations of a change."""

    def __init__(self, windows: Windows) -> None:
        self._windows, self._design, self._graph = windows, windows.design, windows.design.graph
        self._families: dict[tuple[int, ...], Family] = {}

    def family(self, node: int, parents: list[int] | None = None) -> Family:
        """By default, under the graph's own parents."""
        parents = list(self._graph.parents[node]) if parents is None else parents
        if (key := (*parents, node)) not in self._families:
            before, after = self._windows.counts(node, parents)
            self._families[key] = Family(
                node, parents, before, after, change_between(before, after)
            )
        return self._families[key]

    def table_change(self, node: int) -> float:
        """The log Bayes factor for a new table at this node."""
        return self.family(node).support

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
            children = [family for family in self._design.families_of(node) if family != node]
            spouses = [p for child in children for p in self._graph.parents[child] if p != node]
            pool = list(dict.fromkeys([*self._graph.parents[node], *children, *spouses]))
            for count in range(_MOST_PARENTS + 1):
                for parents in itertools.combinations(pool[:_MOST_NEIGHBOURS], count):
                    if self._is_small([*parents, node]):
                        family = self.family(node, list(parents))
                        if family.support - count / 2 > most:
                            best, most = family, family.support - count / 2
        return best

    def other_end(self, family: Family) -> Family | None:
        """A parent that would explain the change as well, were its arrow the other way round.

        That is so only where neither end's own shares moved.
        """
        node, columns = family.node, len(self._design.coders)
        if self.family(node, []).support > 0:
            return None
        rivals = [
            self.family(parent, [*others, node])
            for parent in family.parents
            if parent < columns and self.family(parent, []).support <= 0
            for others in ([other for other in family.parents if other != parent],)
            if self._is_small([*family.parents, node]) and self._is_reversible(parent, family)
        ]
        best = max(rivals, key=lambda rival: rival.support, default=None)
        return best if best and best.support > _AS_WELL * family.support > 0 else None

    def _is_reversible(self, parent: int, family: Family) -> bool:
        """Rows cannot direct an edge whose ends have the same other parents."""
        return {*self._graph.parents[parent], parent} >= set(family.parents)

    def _is_small(self, members: list[int]) -> bool:
        return math.prod(self._graph.sizes[member] for member in members) <= _MOST_SEARCHED_CELLS

    def tables_around(self, node: int) -> float:
        """The support for changed tables alone, among the families that the column is in."""
        return sum(max(self.table_change(family), 0.0) for family in self._design.families_of(node))

    def recordings(self, suspects: list[int]) -> list[Recording]:
        """The best supported first."""
        found = filter(None, map(self._recording, suspects[:_MOST_SUSPECTS]))
        return sorted(found, key=lambda recording: -recording.support)

    def _counts(self, node: int) -> Floats:
        return self.family(node).before.reshape(self._graph.shape(node))

    def _recording(self, node: int) -> Recording | None:
        graph, families = self._graph, self._design.families_of(node)
        states, lag = graph.sizes[node], self._design.lag_of(node)
        if sum(graph.sizes[f] * graph.configurations(f) for f in families) > _MOST_CELLS:
            return None
        members = sorted({member for f in families for member in (*graph.parents[f], f)})
        rows = dict(zip(members, self._windows.sides(node, members)[1], strict=True))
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
        named = len(self._design.coders[node].states) - is_open(self._design.coders[node])
        for a, b in (pair for pair in pairs if pair[1] < named):
            swap = np.arange(states)
            swap[[a, b]] = b, a
            swapped = if_true
            if lag in rows:
                previous = np.append(0, swap + 1)[rows[lag].clip(min=0) & STATE_BITS]
                previous = np.where(rows[lag] < 0, rows[lag], previous).astype(np.int16)
                swapped = self._log_chances(logs, rows | {lag: previous}, node)
            labels = graph.variables[node].states
            gain = (swapped[numbers, swap[recorded]] - as_recorded).sum() - np.log(len(pairs))
            supports[f"{labels[a]} and {labels[b]} {_SWAPPED}"] = gain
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


def change_between(before: Floats, after: Floats) -> float:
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
