"""A column given its parents: what is left to compare, and among which rows."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from prequent.diff.pair import Pair
from prequent.diff.strata import balancing, best_forms, one_group, worth
from prequent.diff.variables import Form, Numeric, binned, cuts_of
from prequent.diff.views import Views
from prequent.network.compiled import Floats, Integers

_FEWEST_FOR_A_MEAN = 10
_SELDOM_EQUAL = 0.2
_FEW_MATCH, _CLEAR_MISS = 0.1, 0.25
_DIGITS = 9
"""Rounding is no residual, even where a column is an exact sum."""


@dataclass(frozen=True)
class Family:
    """What a column rests on."""

    node: int
    terms: tuple[tuple[int, float], ...] = ()
    """Numbers, with their slopes."""
    groupings: tuple[tuple[int, bool], ...] = ()
    """Columns, and whether each is read in its fine form."""

    @property
    def parents(self) -> list[int]:
        return list(dict.fromkeys(parent for parent, _ in self.terms + self.groupings))


def family_of(pair: Pair, node: int, candidates: Collection[int]) -> Family:
    """Dependence is sought within each side, so a column is no parent for having moved too."""
    slopes: dict[int, float] = {}
    target = pair.forms[node, False]
    if isinstance(pair.variables[node], Numeric):
        slopes = pair.lines.slopes(node, candidates)
        if slopes and not _has_common_value(pair, node):
            left = pair.lines.scaled[node] - pair.lines.forecast(slopes)
            left = np.concatenate([left[rows] for rows in pair.samples]).round(_DIGITS)
            known = np.sort(left[~np.isnan(left)])
            target = binned(left, known[np.arange(1, 4) * len(known) // 4] if len(known) else known)
    forms = {key: form for key, form in pair.forms.items() if key[0] in candidates}
    groupings, _ = best_forms(target, forms, pair.sampled(pair.side))
    return Family(node, tuple(slopes.items()), tuple(groupings))


def _has_common_value(pair: Pair, node: int) -> bool:
    """Such as 0 in a column of refunds, which taking off a line would smear."""
    values = pair.lines.scaled[node][pair.samples[0]]
    counts = np.unique(values[~np.isnan(values)], return_counts=True)[1]
    return bool(counts.max(initial=0) > max(_SELDOM_EQUAL * counts.sum(), 1))


class Conditional:
    def __init__(self, pair: Pair, family: Family) -> None:
        self.pair, self.family = pair, family
        self.variable = variable = pair.variables[family.node]
        self._strata = one_group(pair.rows)
        for parent, is_fine in family.groupings:
            each = pair.variables[parent]
            self._strata = self._strata.crossed(each.fine if is_fine else each.coarse)
        self._forms = [self._strata] * (len(family.groupings) > 1)
        for parent in dict(family.groupings):
            each = pair.variables[parent]
            self._forms += [each.coarse] + [each.fine] * (each.fine is not each.coarse)
        self.plain = Views(variable.fine)
        """The column's values as they came."""
        self.views = self.sliced_views = self.plain
        if isinstance(variable, Numeric):
            self.plain = Views.of_number(variable.fine)
            self.views = self.sliced_views = self._number_views(dict(family.terms))
        elif variable.coarse is not variable.fine:
            self.sliced_views = Views(variable.coarse)

    def _number_views(self, slopes: Mapping[int, float]) -> Views:
        pair, node, fine = self.pair, self.family.node, self.variable.fine
        left = pair.lines.scaled[node]
        if slopes:
            forecast = pair.lines.forecast(slopes)
            index = self._binned(forecast)
            if not self._is_missed_far_out(index, forecast, left - forecast):
                self._forms.append(index)
            # Where a term is blank, rows are compared among themselves as they came.
            left = left - np.nan_to_num(forecast)
        if not self.family.parents or _has_common_value(pair, node):
            return self.plain
        is_known = ~np.isnan(left)
        groups = self._strata.codes[is_known]
        rows = np.bincount(groups, minlength=self._strata.size)
        means = np.bincount(groups, left[is_known], len(rows)) / rows.clip(min=1)
        means[rows < _FEWEST_FOR_A_MEAN] = left[is_known].mean() if is_known.any() else 0.0
        states = self._binned((left - means.take(self._strata.codes)).round(_DIGITS))
        states.codes[fine.codes == fine.size - 1] = states.size - 1
        return Views.of_number(states)

    def _binned(self, numbers: Floats) -> Form:
        ordered = np.sort(numbers[~np.isnan(numbers)])
        return binned(numbers, cuts_of(ordered, numbers[: self.pair.rows_before]))

    def _is_missed_far_out(self, index: Form, forecast: Floats, left: Floats) -> bool:
        """Where the parents moved so far that few rows match, only the line can be the judge."""
        counts = index.by_side(self.pair.rows_before)[:, :-2]
        shares = counts / counts.sum(axis=1, keepdims=True).clip(min=1)
        if shares.min(axis=0).sum() > _FEW_MATCH:
            return False
        moves = []
        for values in (forecast, left):
            then, now = (
                side[~np.isnan(side)] for side in np.split(values, [self.pair.rows_before])
            )
            moves.append(abs(np.median(now) - np.median(then)) if len(then) and len(now) else 0.0)
        return bool(moves[1] > _CLEAR_MISS * moves[0])

    @cached_property
    def weights(self) -> Floats | None:
        return balancing(self._forms, self.pair.rows, self.pair.rows_before)

    def weights_among(self, rows: Integers) -> Floats | None:
        """The parents' mix may have changed in these rows alone."""
        if len(rows) == self.pair.rows:
            return self.weights
        rows_before = int(np.searchsorted(rows, self.pair.rows_before))
        return balancing([form.at(rows) for form in self._forms], len(rows), rows_before)

    def table(self, views: Views, rows: Integers, weights: Floats | None) -> Floats:
        """Sides by states."""
        size = views.states.size
        cells = self.pair.side.codes[rows] * size + views.states.codes[rows]
        return np.bincount(cells, weights, 2 * size).reshape(2, size).astype(np.float64)

    def plain_evidence(self, rows: Integers, matched: Floats) -> float:
        """What the column shows with no regard to its parents, in as few rows as were `matched`."""
        table = self.table(self.plain, rows, None)
        share = worth(matched) / max(worth(table.sum(axis=1)), 1e-12)
        return float(self.plain.evidence(table).max()) * share
