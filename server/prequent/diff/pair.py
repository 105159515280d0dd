"""The two samples side by side, and what every step of a diff needs to know of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from prequent.diff.evidence import evidence_of, sure_evidence
from prequent.diff.lines import Lines
from prequent.diff.strata import sides
from prequent.diff.variables import Form, Numeric, Variable
from prequent.network.compiled import Flags, Floats, Integers

_ROWS_FITTED = 12_000
"""Of each side, to find what a column rests on."""
_SPANS, _LEAST_SPAN = 20, 10
_MORE_THAN_CHANCE = 2.0


@dataclass(frozen=True, eq=False)
class Pair:
    variables: Sequence[Variable]
    rows_before: int
    rows_after: int
    times: Floats | None = None
    """Those of the rows before."""

    @property
    def rows(self) -> int:
        return self.rows_before + self.rows_after

    @cached_property
    def sure(self) -> float:
        return sure_evidence(len(self.variables))

    @cached_property
    def side(self) -> Form:
        return sides(self.rows, self.rows_before)

    @cached_property
    def samples(self) -> tuple[slice, slice]:
        """The rows are in no order, so the first of each side are a fair sample."""
        after = slice(self.rows_before, self.rows_before + _ROWS_FITTED)
        return slice(min(self.rows_before, _ROWS_FITTED)), after

    def sampled(self, form: Form) -> Form:
        return Form(np.concatenate([form.codes[rows] for rows in self.samples]), form.size)

    @cached_property
    def forms(self) -> dict[tuple[int, bool], Form]:
        """Samples of each column in the forms that a parent may take, and whether each is fine."""
        forms = {}
        for node, variable in enumerate(self.variables):
            forms[node, False] = self.sampled(variable.coarse)
            if variable.slices is not variable.coarse:
                forms[node, True] = self.sampled(variable.fine)
        return forms

    @cached_property
    def lines(self) -> Lines:
        numbers = {n: v.numbers for n, v in enumerate(self.variables) if isinstance(v, Numeric)}
        return Lines(numbers, self.samples)

    @cached_property
    def _spans(self) -> Integers | None:
        """Which of some equal spans of time each row before is in."""
        if self.times is None or len(np.unique(self.times)) < 2:
            return None
        ordered = np.sort(self.times)
        return np.searchsorted(ordered[np.arange(1, _SPANS) * len(ordered) // _SPANS], self.times)

    def wander(self, rows: Integers, is_hit: Flags, is_read: Flags) -> float:
        """How many times as much as chance the hits among some rows varied from span to span.

        It reads only the rows before, so that a fault does not excuse itself. A slice wanders at
        least as all the rows do, even if it lies within one span.
        """
        if self._spans is None:
            return 1.0
        read = np.flatnonzero(is_read[: self.rows_before])
        own = rows[(rows < self.rows_before) & is_read[rows]]
        (ratio, size), (common, common_size) = (
            _dispersion(self._spans[each], is_hit[each]) for each in (own, read)
        )
        return max(ratio, 1 + (common - 1) * size / common_size)


def _dispersion(spans: Integers, is_hit: Flags) -> tuple[float, float]:
    """The variance of the spans' shares against that by chance, and the usual size of a span."""
    sizes = np.bincount(spans)
    size = max(float(sizes @ sizes) / max(len(spans), 1), 1.0)
    if len(spans) < _SPANS * _LEAST_SPAN:
        return 1.0, size
    freedom = max(int(np.count_nonzero(sizes)) - 1, 1)
    ratio = 2 * float(evidence_of(np.bincount(spans, is_hit), sizes)) / freedom
    return ratio if ratio > _MORE_THAN_CHANCE else 1.0, size
