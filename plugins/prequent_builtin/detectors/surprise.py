"""Detectors that read the model's own network.

Blank cells are summed out, so a blank is never strange in itself. The default is the mean of three
z-scores, each against the usual rows: the sum of -ln P(cell), -ln P(row), and ln of the sum of 1 /
P(cell | the rest). In all three, a number beyond its column's outer deciles adds its surprise under
a Pareto tail, less what a rare bin has already charged.
"""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from prequent.plugin import Detector, Floats, Observations

_LEAST_SPREAD = 0.1
"""In nats. Usual rows that all score alike must not make rounding look like evidence."""
_TAIL_SHARE = 0.1
_TAIL_SHAPE = 0.25
"""Of a Pareto tail: heavy enough that the large values of prices or delays are no marvel."""


class _OfNetwork(Detector):
    holds_out = False

    def blame(self, rows: Observations) -> Floats:
        return rows.conditional_surprise


@dataclass
class Surprise(_OfNetwork):
    """How improbable the whole row is: -ln P(row)."""

    def score(self, rows: Observations) -> Floats:
        return rows.surprise


@dataclass
class Conditional(_OfNetwork):
    """How ill the worst cell fits the others: the largest -ln P(cell | the rest of the row)."""

    def score(self, rows: Observations) -> Floats:
        return np.asarray(rows.conditional_surprise.max(axis=1))


@dataclass
class Conflict(_OfNetwork):
    """How much rarer the cells are together than apart: ln(product of P(cell) / P(row))."""

    def score(self, rows: Observations) -> Floats:
        return np.asarray(rows.surprise - rows.marginal_surprise.sum(axis=1))

    def blame(self, rows: Observations) -> Floats:
        return rows.conditional_surprise - rows.marginal_surprise


@dataclass
class Window(_OfNetwork):
    """How surprising a run of rows is: the z-score of the surprise summed over the last few."""

    window: Annotated[int, Field(ge=1, le=1_000)] = 20

    @property
    def history(self) -> int:
        return self.window - 1

    def fit(self, usual: Observations, random: np.random.Generator) -> None:
        self._mean = usual.surprise.mean()
        self._spread = max(usual.surprise.std(), _LEAST_SPREAD) * np.sqrt(self.window)
        self._cell_means = usual.conditional_surprise.mean(axis=0)

    def score(self, rows: Observations) -> Floats:
        return np.asarray(self._summed(rows.surprise - self._mean) / self._spread)

    def blame(self, rows: Observations) -> Floats:
        return self._summed(rows.conditional_surprise - self._cell_means)

    def _summed(self, excess: Floats) -> Floats:
        """Not a running sum, whose rounding would depend on where the batch began."""
        sums = excess.copy()
        for lag in range(1, min(self.window, len(excess))):
            sums[lag:] += excess[:-lag]
        return sums


@dataclass
class Auto(_OfNetwork):
    """Rare values, an improbable row and a cell that clashes with the rest, weighed equally."""

    def fit(self, usual: Observations, random: np.random.Generator) -> None:
        self._tails = [_Tails(column) for column in usual.numbers.T]
        views = self._views(usual)
        self._means, self._spreads = views.mean(axis=0), views.std(axis=0).clip(_LEAST_SPREAD)

    def score(self, rows: Observations) -> Floats:
        return np.asarray(((self._views(rows) - self._means) / self._spreads).mean(axis=1))

    def blame(self, rows: Observations) -> Floats:
        return rows.conditional_surprise + self._within_bins(rows)

    def _views(self, rows: Observations) -> Floats:
        far_out = self._within_bins(rows)
        rarity = (rows.marginal_surprise + far_out).sum(axis=1)
        improbability = rows.surprise + far_out.sum(axis=1)
        # Much as the Bayes factor for "one cell, we know not which, was overwritten at random".
        cells = rows.conditional_surprise + far_out
        worst = cells.max(axis=1)
        clash = worst + np.log(np.exp(cells - worst[:, None]).sum(axis=1))
        return np.column_stack([rarity, improbability, clash])

    def _within_bins(self, rows: Observations) -> Floats:
        """The surprise that bins hide: to the network, 1,000 times too large is merely large."""
        found = np.zeros(rows.codes.shape)
        for column, tails, values in zip(
            rows.number_columns, self._tails, rows.numbers.T, strict=True
        ):
            # A bin that is rarer than the two deciles has charged for some of the distance.
            charged = (rows.marginal_surprise[:, column] + np.log(2 * _TAIL_SHARE)).clip(0)
            found[:, column] = (tails.surprise(values) - charged).clip(0) * ~rows.is_set[:, column]
        return found


class _Tails:
    """A Pareto tail beyond each outer decile of a column, scaled by medians to resist outliers."""

    def __init__(self, numbers: Floats) -> None:
        known = numbers[~np.isnan(numbers)]
        self._sides = []
        for sign in (-1, 1) if len(known) else ():
            edge = np.quantile(sign * known, 1 - _TAIL_SHARE)
            beyond = sign * known[sign * known > edge] - edge
            usual = np.median(beyond) if len(beyond) else np.ptp(known) or abs(edge) or 1.0
            self._sides.append((sign, edge, max(usual, 1e-100)))

    def surprise(self, numbers: Floats) -> Floats:
        """-ln P(at least this far out | beyond the decile)."""
        found = np.zeros(len(numbers))
        for sign, edge, median in self._sides:
            beyond = np.fmax(sign * numbers - edge, 0)
            found += np.log1p((2**_TAIL_SHAPE - 1) * beyond / median) / _TAIL_SHAPE
        return found
