"""Take a block through the regressions: forecast, score, bet, and fit again at fixed rows.

Like the tables' reference, they take no notice of the rows' weights.
"""

import math
from collections.abc import Callable
from concurrent.futures import Executor

import numpy as np

from prequent.encoding.design import Design
from prequent.encoding.recent import Recent
from prequent.mechanisms.base import Block, Crossing, Forecasts, Mechanism
from prequent.mechanisms.regression import evidence, scores
from prequent.mechanisms.regression.evidence import (
    BEGAN_AT,
    BETS,
    EVIDENCE,
    LASTING,
    NO_ROW,
    ONSET,
    PEAK,
    RAISED_AT,
    SUDDEN,
    USUAL,
    Bets,
)
from prequent.mechanisms.regression.fit import FEWEST_ROWS, NO_TERM, PASTS, VIEWS, Fit
from prequent.mechanisms.regression.fitting import fit_columns, fit_rows
from prequent.mechanisms.regression.forecasts import Made, Pasts
from prequent.mechanisms.regression.kernel import advance
from prequent.mechanisms.regression.links import Links
from prequent.network.compiled import Flags, Floats
from prequent.state.component import Match
from prequent.state.fields import LARGEST, Array, Count, Field, Seen, Value

_GROWTH = 1.25
"""A fit is made again when its column has had this many times the rows."""
_INDEPENDENT, _STILL_WINDOWS = 1.2, 16
"""Rows that depend no more than this on the last may go so many windows between fits."""
_UNJUDGED_ROWS = 16
"""A stream's first rows may be a fault that nothing could see, so later fits leave them out."""


class Regressions(Mechanism):
    def __init__(self, design: Design, threshold: float, rows: int) -> None:
        self._design, self._links, self._sure = design, Links.of(design), math.log(threshold)
        self.names = [design.coders[node].name for node in design.number_nodes]
        columns = len(self.names)
        self.fit, self._pasts = Fit.empty(columns), Pasts.empty(columns, self._links.has_keys)
        self._bets = Bets.empty(columns)
        self.sums = np.zeros((columns, VIEWS, scores.SUMS))
        self._since = np.zeros(columns, np.int64)
        """The row at which each column's present level began."""
        self._fitted_ages = np.zeros(columns, np.int64)
        self.first_row, self.next_fit = rows, rows + FEWEST_ROWS

    def fields(self) -> dict[str, Field]:
        fit, bets, columns = self.fit, self._bets, len(self.names)
        parts = {"evidence": EVIDENCE, "onsets": ONSET, "peaks": PEAK, "usual_peaks": USUAL}
        return {
            **{name: Array(array, low=-LARGEST) for name, array in fit._asdict().items()},
            "terms": Array(fit.terms, low=NO_TERM, high=columns + PASTS - 1),
            "groupings": Array(fit.groupings, low=NO_TERM, high=len(self._design.graph.names) - 1),
            "unit": Array(fit.unit),
            "dependence": Array(fit.dependence, low=1),
            "spread": Array(fit.spread, low=1 / LARGEST),
            "degrees": Array(fit.degrees, low=1, high=1e9),
            "keys": Array(self._pasts.keys, low=-LARGEST),
            "pasts": Array(self._pasts.values, low=-LARGEST),
            **{name: Array(bets.columns, np.s_[:, :, at, :BETS]) for name, at in parts.items()},
            "onsets": Array(bets.columns, np.s_[:, :, ONSET, :BETS], high=Seen.ROWS),
            "pooled": Array(bets.pooled, low=NO_ROW),
            "alarms": Array(bets.alarms, low=NO_ROW, high=Seen.ROWS),
            "faults": Array(bets.faults, high=Seen.ROWS),
            "sums": Array(self.sums, low=-LARGEST),
            "since": Array(self._since, high=Seen.ROWS),
            "fitted_ages": Array(self._fitted_ages, high=Seen.ROWS),
            "first_row": Value(self, "first_row", Count),
            "next_fit": Value(self, "next_fit", Count),
        }

    def copy(self) -> "Regressions":
        clone = super().copy()
        for name in ("fit", "_pasts", "_bets"):
            arrays = getattr(self, name)
            setattr(clone, name, arrays._make(map(np.copy, arrays)))
        return clone

    def roll_back(self, past: "Regressions", present: "Regressions") -> None:
        """The next fit reads the recent rows, which go back."""

    def keep_account(self, earlier: "Regressions", match: Match) -> None:
        """A column goes on with its evidence, and is fitted again at once."""
        places = {name: place for place, name in enumerate(earlier.names)}
        new = [place for place, name in enumerate(self.names) if name in places]
        old = [places[self.names[place]] for place in new]
        for array, source in zip(self._of_the_stream, earlier._of_the_stream, strict=True):
            array[new] = source[old]
        self._bets.pooled[:], self.first_row, self.next_fit = (
            earlier._bets.pooled,
            earlier.first_row,
            0,
        )

    @property
    def _of_the_stream(self) -> list[np.ndarray]:
        bets, fit = self._bets, self.fit
        kept = [bets.columns, bets.alarms, bets.faults, fit.wander, fit.drift, fit.unit]
        return [*kept, self.sums, self._since, self._fitted_ages]

    @property
    def evidence(self) -> Floats:
        """The log of each view's strongest evidence of change."""
        return np.asarray(self._bets.columns[:, :, EVIDENCE].max(axis=2))

    def learn(
        self, block: Block, recent: Recent, pool: Executor | None, beside: Callable[[], object]
    ) -> Forecasts:
        beside()
        columns, crossings, row = len(self.names), [], recent.first_row
        rows, log_score = min(len(block), LASTING), np.zeros(len(block))
        found = np.empty((evidence.most_crossings(columns, rows), 4))
        scratch = (Made.empty(columns, rows), np.empty((VIEWS, evidence.POOL_FIELDS)), found)
        while columns and row < recent.stop:
            if row >= self.next_fit:
                self._fit_all(recent, row)
            stop = min(recent.stop, self.next_fit)
            if self._has_young_levels(recent, row):
                stop = min(stop, row + LASTING - row % LASTING)
            state, span = (self.fit, self._pasts, self._bets, self.sums), (row, stop)
            row, count = advance(
                state, recent.block, recent.first_row, span, self._sure, scratch, log_score
            )
            for at, column, onset, strength in found[:count].tolist():
                node = self._design.number_nodes[int(column)]
                crossings.append(Crossing(int(at), node, int(onset), strength))
                self.next_fit = min(self.next_fit, int(at) + recent.size)
            if row % LASTING == 0:
                self._fit_new_levels(recent, row)
        return Forecasts(log_score, np.zeros(len(block), np.uint8), crossings)

    def _has_young_levels(self, recent: Recent, row: int) -> bool:
        return bool(self._since.max() > max(row - recent.size, self.first_row))

    def _fit_all(self, recent: Recent, row: int) -> None:
        age, start = row - self.first_row, recent.earliest(row - 1)
        if start < row:
            units, usable = self.fit.unit.copy(), self._usable(start, row)
            self._pasts = fit_rows(self.fit, recent.rows(start, row), usable, self._links)
            # Drift is measured on a column's scale, and means nothing on another.
            self.fit.drift[(units > 0) != (self.fit.unit > 0)] = 0.0
        # Rows that hold still would only give the same fit again.
        is_still = self.fit.dependence.max() < _INDEPENDENT and self.fit.rows.min() > 0
        longest = np.clip(age // _STILL_WINDOWS, recent.size, _STILL_WINDOWS * recent.size)
        longest = int(longest) if is_still else recent.size
        self.next_fit = row + min(max(int(age * (_GROWTH - 1)), FEWEST_ROWS // 2), longest)

    def _fit_new_levels(self, recent: Recent, row: int) -> None:
        """A column whose alarm lasts begins anew from its onset, so that it hides no next fault."""
        raised_at = self._bets.alarms[:, RAISED_AT]
        if raised_at.max() < 0 and not self._has_young_levels(recent, row):
            return
        is_lasting = (raised_at >= 0) & (raised_at <= row - LASTING // 2)
        for column in np.flatnonzero(is_lasting).tolist():
            self._since[column] = self._bets.alarms[column, BEGAN_AT]
            self._fitted_ages[column] = 0
            evidence.end_alarm(self._bets, column, 0, self._sure)
        ages = row - self._since
        is_young = (self._since > self.first_row) & (
            (ages < recent.size) | (self._fitted_ages == 0)
        )
        if len(due := np.flatnonzero(is_young & (ages >= _GROWTH**2 * self._fitted_ages))):
            self._fitted_ages[due] = ages[due]
            start = max(int(self._since[due].min()), recent.earliest(row - 1))
            fit_columns(
                self.fit, due, recent.rows(start, row), self._usable(start, row), self._links
            )

    def _usable(self, start: int, stop: int) -> Flags:
        """For each column, the rows of its present level that are in no fault, past or budding."""
        bets, age = self._bets, stop - self.first_row
        judged_from = self.first_row + _UNJUDGED_ROWS * (age >= 8 * _UNJUDGED_ROWS)
        sudden = bets.columns[..., SUDDEN]
        budding = np.where(sudden[..., EVIDENCE] > self._sure / 4, sudden[..., ONSET], stop)
        alarmed = np.where(bets.alarms[:, RAISED_AT] >= 0, bets.alarms[:, BEGAN_AT], stop)
        rows = np.arange(start, stop)
        is_usable: Flags = rows >= np.maximum(self._since, judged_from)[:, None]
        is_usable &= rows < np.minimum(budding.min(axis=1), alarmed).astype(np.int64)[:, None]
        for column, place in np.argwhere(bets.faults[..., 1] > start):
            first, end = (bets.faults[column, place] - start).astype(int)
            is_usable[column, max(first, 0) : end] = False
        return is_usable
