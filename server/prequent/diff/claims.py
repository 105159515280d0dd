"""Test whether a column changed given its parents, and find the slice in which it did."""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from prequent.clock.search import Conditions
from prequent.diff.conditional import Conditional
from prequent.diff.evidence import angles_of, evidence_of, gap_of
from prequent.diff.slicing import UNTRIED, deepest, rows_within
from prequent.diff.variables import Categorical, Numeric
from prequent.diff.views import View, Views
from prequent.network.compiled import Floats, Integers

_LEADS_FOLLOWED, _MOST_SLICERS = 3, 8
_FEWEST_ROWS = 3
_USUAL_VIEWS = 80
"""A column with more, as for each of thousands of values, needs more evidence."""
_LEFT_OVER = 0.02
"""Parents are matched only roughly, so this share of the evidence may outlast a sound mechanism."""
_MUCH_LESS = 1 / 3


@dataclass(frozen=True, eq=False)
class Claim:
    """In a slice, and among rows that are alike in the parents, a view's share moved."""

    conditional: Conditional
    where: Conditions
    views: Views
    view: View
    hits: Floats
    rows: Floats
    """Both are weighted, with one figure for each side."""
    evidence: float
    """Less the cost of the slice, and allowing for how the share wandered before."""
    outside: Conditions = ()
    """The slice of another claim, whose rows this one leaves out."""

    @property
    def node(self) -> int:
        return self.conditional.family.node

    @property
    def size(self) -> float:
        return gap_of(self.hits, self.rows)

    @property
    def move(self) -> float:
        return float(np.diff(angles_of(self.hits, self.rows))[0])

    @property
    def way(self) -> int:
        return self.view.way(self.move)

    @property
    def is_of_absence(self) -> bool:
        """Whether it is of a number's blanks or text, and not of its size."""
        is_number = isinstance(self.conditional.variable, Numeric)
        return is_number and bool(self.view.is_hit[-2:].any())


class _Lead(NamedTuple):
    """For each value of one column, the best view within it, and that view's evidence."""

    views: Integers
    evidence: Floats


class Inquiry:
    """One conditional's tests. With `aside`, they are of what that claim leaves unexplained."""

    def __init__(self, conditional: Conditional, aside: Claim | None = None) -> None:
        self.conditional, self._pair, self._aside = conditional, conditional.pair, aside
        self._kept = None if aside is None else self._without(aside)
        self._weights = _product(conditional.weights, self._kept)
        states = conditional.sliced_views.states
        self._cells = self._pair.side.codes * states.size + states.codes
        self._rest: Inquiry | None = None
        self._leads: dict[int, _Lead] = {}
        self._claims: dict[Conditions, Claim] = {}
        self._deep: dict[tuple[int, frozenset[int]], Conditions] = {}

    def claims(self, slicers: Collection[int], is_likely: bool) -> list[Claim]:
        """At most two. Beside a change in all rows, only blanks or a far larger one are news."""
        if (first := self._thorough(slicers, is_likely)) is None:
            return []
        if self._rest is None or self._rest._aside is not first:
            self._rest = Inquiry(self.conditional, first)
        if (second := self._rest._thorough(slicers, is_likely)) is None:
            return [first]
        if first.where or first.is_of_absence != second.is_of_absence:
            return [first, second]
        second = self.claim(second.where)
        is_news = second.evidence > self._pair.sure and _MUCH_LESS * second.size > first.size
        return [first, second] if is_news else [first]

    def of_new_values(self) -> Claim | None:
        """Rows with a parent's new value, such as a release, have no match before."""
        pair, family, claims = self._pair, self.conditional.family, []
        for parent in dict(family.groupings):
            if not isinstance(variable := pair.variables[parent], Categorical):
                continue
            counts = variable.fine.by_side(pair.rows_before)[:, : len(variable.labels)]
            is_sure = evidence_of(counts, [[pair.rows_before], [pair.rows_after]]) > pair.sure
            news = np.flatnonzero((counts[0] == 0) & is_sure)[:_LEADS_FOLLOWED].tolist()
            if news:
                rest = tuple(each for each in family.groupings if each[0] != parent)
                inquiry = Inquiry(Conditional(pair, replace(family, groupings=rest)))
                found = (inquiry.claim(((parent, (state,)),)) for state in news)
                claims += [claim for claim in found if inquiry._pruned(claim) is claim]
        sure = (claim for claim in claims if claim.evidence > pair.sure)
        return max(sure, key=lambda claim: claim.evidence, default=None)

    def _without(self, claim: Claim) -> Floats:
        """Weights that drop a claim's slice, or even out a change in all rows."""
        pair, weights = self._pair, np.ones(self._pair.rows)
        if claim.where:
            weights[rows_within(pair, claim.where)] = 0.0
            return weights
        states = claim.views.states
        if claim.is_of_absence:
            return np.asarray(weights * ~claim.view.is_hit.take(states.codes))
        table = self.conditional.table(claim.views, np.arange(pair.rows), self.conditional.weights)
        shares = table / table.sum(axis=1, keepdims=True).clip(min=1e-12)
        return np.asarray(
            (shares.min(axis=0) / shares.clip(min=1e-12))[pair.side.codes, states.codes]
        )

    def quick(self, slicers: Collection[int]) -> Claim:
        """The best claim in all rows, or in those with one value of one column."""
        leads = [((column, (state,)),) for _, column, state in self._best_leads(slicers)]
        return max(map(self.claim, [(), *leads]), key=lambda claim: claim.evidence)

    def _thorough(self, slicers: Collection[int], is_likely: bool) -> Claim | None:
        """A sure claim, if any. Deep slices are sought on a lead, or if one `is_likely`."""
        sure, views = self._pair.sure, self.conditional.sliced_views
        claims = [self.quick(slicers)]
        leads = self._best_leads(slicers, 0.0 if is_likely else sure / 4)
        places = [int(self._leads[column].views[state]) for _, column, state in leads[:2]]
        columns = sorted(slicers, key=lambda c: (-self._leads[c].evidence.max(), c))
        for place in dict.fromkeys(places[: views.states.size - 1]):
            key = place, frozenset(columns[:_MOST_SLICERS])
            if key not in self._deep:
                promise = {column: self._leads[column].evidence for column in key[1]}
                self._deep[key] = deepest(self._pair, views, place, self._weights, promise)
            claims.append(self.claim(self._deep[key]))
        best = max(claims, key=lambda claim: claim.evidence)
        if best.evidence <= sure:
            return None
        best = self._pruned(best)
        return best if best.evidence > sure else None

    def _best_leads(
        self, slicers: Collection[int], least: float | None = None
    ) -> list[tuple[float, int, int]]:
        least = self._pair.sure / 2 if least is None else least
        leads = []
        for column in slicers:
            evidence = self._lead(column).evidence
            if (net := float(evidence.max()) - math.log(len(evidence))) > least:
                leads.append((net, column, int(evidence.argmax())))
        return sorted(leads, reverse=True)[:_LEADS_FOLLOWED]

    def _lead(self, column: int) -> _Lead:
        if column not in self._leads:
            variable, views = self._pair.variables[column], self.conditional.sliced_views
            form, width = variable.slices, 2 * views.states.size
            table = np.bincount(form.codes * width + self._cells, self._weights, form.size * width)
            table = table.reshape(form.size, 2, -1).transpose(1, 0, 2)
            is_tried = table.sum(axis=2).min(axis=0) >= _FEWEST_ROWS
            if isinstance(variable, Categorical):
                is_tried[len(variable.labels) :] = False
            else:
                is_tried[-1] = False
            lead = _Lead(np.zeros(form.size, np.int64), np.full(form.size, UNTRIED))
            evidence = views.evidence(table[:, is_tried].astype(np.float64))
            lead.views[is_tried], lead.evidence[is_tried] = evidence.argmax(1), evidence.max(1)
            self._leads[column] = lead
        return self._leads[column]

    def claim(self, where: Conditions) -> Claim:
        if where not in self._claims:
            self._claims[where] = self._claim(where)
        return self._claims[where]

    def _claim(self, where: Conditions) -> Claim:
        conditional, pair, views = self.conditional, self._pair, self.conditional.views
        rows = rows_within(pair, where)
        table = self._table(rows)
        evidence = views.evidence(table)
        view, best = views.view(int(evidence.argmax())), float(evidence.max())
        if best > pair.sure:
            is_left_over = conditional.family.parents and best < _LEFT_OVER * max(
                conditional.plain_evidence(each, table.sum(axis=1))
                for each in self._wider(where, rows)
            )
            if pair.wander:
                best /= pair.wander.ratio(rows, *(flags.take(views.states.codes) for flags in view))
            best = min(best, pair.sure * best / (best + pair.sure)) if is_left_over else best
        best -= math.log(max(len(evidence) / _USUAL_VIEWS, 1))
        for column, states in where:
            choices = len(pair.variables) * pair.variables[column].slices.size
            best -= math.log(choices) * len(states)
        hits, counts = table @ view.is_hit, table @ view.is_read
        outside = self._aside.where if self._aside else ()
        return Claim(conditional, where, views, view, hits, counts, best, outside)

    def _wider(self, where: Conditions, rows: Integers) -> Iterator[Integers]:
        """A slice on a parent hides what that parent explains."""
        yield rows
        rest = tuple(each for each in where if not self._is_number_parent(each[0]))
        if rest != where:
            yield rows_within(self._pair, rest)

    def _is_number_parent(self, column: int) -> bool:
        is_parent = column in self.conditional.family.parents
        return is_parent and isinstance(self._pair.variables[column], Numeric)

    def _table(self, rows: Integers) -> Floats:
        kept = None if self._kept is None else self._kept[rows]
        weights = _product(self.conditional.weights_among(rows), kept)
        return self.conditional.table(self.conditional.views, rows, weights)

    def _pruned(self, claim: Claim) -> Claim:
        """A condition stays only if the rows that it shuts out moved much less."""
        for condition in claim.where:
            rest = tuple(each for each in claim.where if each != condition)
            column, states = condition
            others = set(range(self._pair.variables[column].slices.size)) - set(states)
            table = self._table(rows_within(self._pair, (*rest, (column, tuple(others)))))
            hits, rows = table @ claim.view.is_hit, table @ claim.view.is_read
            outside = replace(claim, hits=hits, rows=rows)
            # A slice of nearly all the rows says little, so it takes less to undo it.
            little = _MUCH_LESS * claim.size * min(rows[1] / max(claim.rows[1], 1.0), 1.0)
            has_moved = outside.move * claim.move > 0 and outside.size > little
            wider = self.claim(rest)
            if has_moved or wider.evidence >= claim.evidence:
                return self._pruned(wider) if wider.evidence > self._pair.sure else claim
        return claim


def _product(one: Floats | None, other: Floats | None) -> Floats | None:
    return other if one is None else one if other is None else one * other
