"""Rank the numbers that changed: fit each to the rows before, and score the rows after.

A cause moved, and the other columns do not account for it. A column that only followed moved too,
but still stands where they put it.
"""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from prequent.diagnosis import calendar, sentences
from prequent.diagnosis.cause import Cause, rank_of
from prequent.diagnosis.number_symptom import number_cause
from prequent.diagnosis.symptom import Symptom
from prequent.diagnosis.usual import Usual, errors_of_sum
from prequent.diagnosis.windows import Windows
from prequent.mechanisms.regression import forecasts
from prequent.mechanisms.regression.fit import CLIP, FEWEST_ROWS, LEVEL, OF_MEAN, RELATION, Fit
from prequent.network.compiled import Flags, Floats, Integers

_MOST_CAUSES, _MOST_CANDIDATES = 3, 8
_USUAL_SURPRISE = 2.0
"""In nats, and twice the mean. Only what is beyond it counts, so quiet rows dilute nothing."""
_FURTHER_SHARE = 0.25
"""A further cause has at least this share of the first one's support."""
_AS_WELL, _ROUNDING = 0.6, 1e-9
_LINGERING = 6.0
_FIRST_ROWS = 48
"""A fault spreads, so causes are ranked on its first rows: these, or as many more as show it."""


class _Inquiry:
    def __init__(self, windows: Windows, usual: Usual, sure: float) -> None:
        self._windows, self._usual, self._sure = windows, usual, sure
        self._after = windows.rows.picked(slice(windows.split, None))
        self._is_sum: dict[int, bool] = {}
        self.residuals, self.surprises = self._forecasts(usual.fit)
        self.supports = self._supports(usual.fit, self.residuals, self.surprises)
        """Columns by views: the evidence of a change in each."""

    def cause(self, column: int) -> Cause | None:
        return number_cause(self._windows, self._usual.fit, column, self._is_a_sum(column))

    def _is_a_sum(self, column: int) -> bool:
        if column not in self._is_sum:
            self._is_sum[column] = self._is_sum_of_terms(column)
        return self._is_sum[column]

    def _is_sum_of_terms(self, column: int) -> bool:
        """Of its terms, on both sides. On a logarithmic scale such a sum would seem to stray."""
        usual = self._usual
        if len(terms := usual.terms(column)) < 2:
            return False
        sides = (usual.rows.numbers, self._after.numbers)
        largest = max(np.fmax.reduce(np.abs(side[column]), initial=0.0) for side in sides)
        if usual.least_stray(column) > 2 * _ROUNDING * largest:
            return False
        numbers = np.hstack([side[[column, *terms]] for side in sides])
        own = numbers[0, np.isfinite(numbers).all(axis=0)]
        if len(own) < FEWEST_ROWS:
            return False
        return bool(np.abs(errors_of_sum(numbers)).max() <= _ROUNDING * np.abs(own).max())

    def _forecasts(self, fit: Fit) -> tuple[Floats, Floats]:
        pasts = forecasts.Pasts._make(part.copy() for part in self._usual.pasts)
        return forecasts.of(fit, pasts, self._after, len(self._after.keys), self._sure)

    def ranks(self, is_given: bool) -> Floats:
        rows, supports = _FIRST_ROWS, self.supports
        while rows < len(self._after.keys):
            first = self._supports(self._usual.fit, self.residuals[:rows], self.surprises[:rows])
            if not first.max() < 2 * self._sure:
                supports = first
                break
            rows *= 2
        level, relation = (supports[:, LEVEL] - self._sure / 4).clip(min=0), supports[:, RELATION]
        return relation if is_given else rank_of(level, relation)

    def _supports(self, fit: Fit, residuals: Floats, surprises: Floats) -> Floats:
        is_scored = ~np.isnan(residuals)
        sudden = np.cumsum(np.where(is_scored, surprises - _USUAL_SURPRISE, 0.0), axis=0)
        rows = is_scored.sum(axis=0).clip(min=1)
        mean = np.nansum(residuals.clip(-CLIP, CLIP) - fit.lean, axis=0) / rows
        shift = (np.abs(mean) - fit.wander[..., OF_MEAN]).clip(min=0)
        wider = np.nansum(np.where(is_scored, surprises, np.nan), axis=0) / rows
        wider = rows * (wider - 1 - np.log(wider.clip(min=1e-9))) * (wider > 1)
        supports: Floats = np.maximum.reduce([sudden.max(axis=0), rows * shift**2 / 2, wider])
        for column in np.flatnonzero(supports[:, RELATION] > self._sure / 4).tolist():
            if self._is_a_sum(column):
                supports[column, RELATION] = 0.0
        return supports

    def supports_given(self, columns: Integers, is_given: Flags) -> Floats:
        """What is left of these columns' changes, when they may rest only on some others."""
        fit = self._usual.refitted(columns, is_given)
        return np.asarray(self._supports(fit, *self._forecasts(fit))[columns, RELATION])


def explain(windows: Windows, usual: Usual, sources: list[int], sure: float) -> list[Cause]:
    """The likeliest cause first. Only a source, whose own test crossed, can be a further cause."""
    design, inquiry, fit = windows.design, _Inquiry(windows, usual, sure), usual.fit
    names = [design.coders[node].name for node in design.number_nodes]
    is_news = np.array([not calendar.only_moved_on(windows, node) for node in design.number_nodes])
    supports = inquiry.supports * is_news[:, None]
    level, relation = supports[:, LEVEL], supports[:, RELATION]
    ranks = inquiry.ranks(design.is_given) * is_news
    order = sorted(range(len(names)), key=lambda column: (-ranks[column], names[column]))
    if supports[order[0]].max() < sure / 4:
        return []
    has_moved = level > max(sure / 2, _FURTHER_SHARE**2 * level.max())
    crossed = [column for column in order[1:] if design.number_nodes[column] in sources]
    # Where much has moved, no straight line could account for all of it.
    suspects = crossed if has_moved.sum() <= _MOST_CANDIDATES else []
    support = float(relation[order[0]] + level[order[0]] * (not design.is_given))
    found = _with_further(inquiry, order[0], support, suspects, has_moved, sure, design.is_given)
    causes = [
        replace(cause, support=support)
        for column, support in found.items()
        if (cause := inquiry.cause(column))
    ]
    if not causes:
        return []
    first, moved = causes[0], {*np.flatnonzero(has_moved).tolist(), *crossed}
    is_of_link = first.symptom is not None and len(first.symptom.sign.terms) > 1
    if is_of_link and not (design.is_given or has_moved[order[0]]):
        for other in fit.terms[order[0], RELATION].tolist():
            is_rival = 0 <= other < len(names) and not has_moved[other]
            if is_rival and relation[other] > _AS_WELL * relation[order[0]]:
                doubt = sentences.either_end(first.node, names[other])
                first = replace(first, summary=f"{first.summary} {doubt}")
                moved.add(other)
                break
    effects = {names[column] for column in moved} - {cause.node for cause in causes}
    return [replace(first, effects=tuple(sorted(effects))), *causes[1:]]


def _with_further(
    inquiry: _Inquiry,
    first: int,
    support: float,
    candidates: list[int],
    has_moved: Flags,
    sure: float,
    is_given: bool,
) -> dict[int, float]:
    """Each cause's support. A further one is unexplained both with the causes and without them."""
    found, left = {first: support}, np.array(candidates[:_MOST_CANDIDATES], np.int64)
    least = max(sure, _FURTHER_SHARE * support / (1 if is_given else 2))
    may_explain = ~has_moved | is_given
    may_explain[first] = is_given
    unexplained = inquiry.supports_given(left, may_explain) if len(left) else np.zeros(0)
    while len(found) < _MOST_CAUSES and (unexplained > least).any():
        left, unexplained = left[unexplained > least], unexplained[unexplained > least]
        may_explain[list(found)] = True
        unexplained = np.minimum(unexplained, inquiry.supports_given(left, may_explain))
        if unexplained[best := int(unexplained.argmax())] > least:
            found[int(left[best])] = min(float(unexplained[best]), support)
            unexplained[best] = 0.0
    return found


def change_in(windows: Windows, usual: Usual, name: str, sure: float) -> Cause | None:
    """How one number changed, whatever the others did."""
    design = windows.design
    return _Inquiry(windows, usual, sure).cause(design.number_nodes.index(design.columns[name]))


def lingering(
    windows: Windows, usual: Usual, names: Collection[str], sure: float
) -> Symptom | None:
    """The symptom of any of these numbers that stays far from usual all through the rows after."""
    design, inquiry = windows.design, _Inquiry(windows, usual, sure)
    is_named = [design.coders[node].name in names for node in design.number_nodes]
    typical = np.median(np.nan_to_num(inquiry.surprises), axis=0).max(axis=1) * is_named
    if typical.max() < _LINGERING:
        return None
    cause = inquiry.cause(int(typical.argmax()))
    return cause.symptom if cause and cause.size > 1 / 2 else None
