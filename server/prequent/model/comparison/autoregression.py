"""Intervals and a test for the sums of dependent series, by the sieve bootstrap (Bühlmann, 1997).

It fits an autoregression to a series, and draws new series from that fit's own residuals. No block
cuts the dependence short, so it covers better than blocks do where a linear memory is long.
"""

from collections.abc import Iterator

import numpy as np

from prequent.inference.effort import spend
from prequent.model.comparison.resampling import ROUNDING, Estimate, centred
from prequent.network.compiled import Floats

_MOST_LAGS, _SPANS_FOR_A_LAG = 12, 8
_RESAMPLES_AT_ONCE = 100
_MEMORIES_OF_BURN_IN = 4
_LEAST_ERROR_SHARE = 0.05
"""Keeps t finite where a resample misses the few spans that differ."""


class Autoregressive:
    """`span_rows` says how many rows each of a series' terms covers."""

    def __init__(self, span_rows: Floats, resamples: int, seed: int) -> None:
        self._span_rows, self._resamples, self._seed = span_rows, resamples, seed

    def estimate(self, terms: Floats, level: float) -> Estimate:
        total, series = float(terms.sum()), centred(terms, self._span_rows)
        if np.abs(series).max() <= ROUNDING * max(abs(total), 1):
            p_value = 1.0 if abs(total) <= ROUNDING * len(terms) else 1 / (1 + self._resamples)
            return Estimate(total, (total, total), (total, total), p_value)
        reflections = _best_reflections(series)
        error, sums, errors = float(_error(series, reflections)), [], []
        for drawn in self._draws(series, reflections):
            spend(drawn.size * len(reflections))
            sums.append(drawn.sum(axis=1))
            drawn -= drawn.mean(axis=1, keepdims=True)
            errors.append(_error(drawn, _reflections(drawn, len(reflections))))
        shifts, tails = np.concatenate(sums), [(1 - level) / 2, (1 + level) / 2]
        t = shifts / np.maximum(np.concatenate(errors), _LEAST_ERROR_SHARE * error)
        low, high = (total + np.quantile(shifts, tails)).tolist()
        t_high, t_low = (total - error * np.quantile(t, tails)).tolist()
        beyond = min(np.count_nonzero(t >= total / error), np.count_nonzero(t <= total / error))
        p_value = min((1 + 2 * int(beyond)) / (1 + len(t)), 1.0)
        return Estimate(total, (low, high), (t_low, t_high), p_value)

    def _draws(self, series: Floats, reflections: Floats) -> Iterator[Floats]:
        """Resamples by spans, a few at a time."""
        from scipy.signal import lfilter

        spans, whitener = len(series), np.ones(1)
        for reflection in reflections:  # Levinson's recursion
            whitener = np.append(whitener, 0.0)
            whitener = whitener - reflection * whitener[::-1]
        residuals = np.convolve(series, whitener, "valid")
        residuals -= residuals.mean()
        residuals *= np.sqrt(spans / (spans - len(whitener)))  # what the fit took from them
        memory = 1 / max(1 - np.abs(np.roots(whitener)).max(), 1 / spans)
        burn_in, random = round(_MEMORIES_OF_BURN_IN * memory), np.random.default_rng(self._seed)
        for done in range(0, self._resamples, _RESAMPLES_AT_ONCE):
            shape = min(_RESAMPLES_AT_ONCE, self._resamples - done), burn_in + spans
            yield lfilter([1.0], whitener, random.choice(residuals, shape))[:, burn_in:]


def _reflections(series: Floats, lags: int) -> Floats:
    """The partial autocorrelations along the last axis, by Burg's method, whose fit is stable."""
    spans, found = series.shape[-1], []
    ahead = behind = series
    for lag in range(lags):
        ahead, behind = ahead[..., 1:], behind[..., :-1]
        power = _dot(ahead, ahead) + _dot(behind, behind)
        found.append(2 * _dot(ahead, behind) / np.maximum(power, np.finfo(float).tiny))
        if lag + 1 < lags:
            share = found[-1][..., None]
            ahead, behind = ahead - share * behind, behind - share * ahead
    reflections = np.stack(found, axis=-1)
    # A short series looks more forgetful than it is (Kendall, 1954).
    reflections[..., 0] += (1 + 3 * reflections[..., 0]) / spans
    return reflections.clip(1 / spans - 1, 1 - 1 / spans)


def _best_reflections(series: Floats) -> Floats:
    """With as many lags as Hannan and Quinn's criterion chooses, and at least one."""
    spans = len(series)
    reflections = _reflections(series, min(max(spans // _SPANS_FOR_A_LAG, 1), _MOST_LAGS))
    costs = spans * np.log1p(-np.square(reflections)) + 2 * np.log(np.log(spans))
    return reflections[: int(costs.cumsum().argmin()) + 1]


def _error(series: Floats, reflections: Floats) -> Floats:
    """The standard error of a series' sum, from the fit's long-run variance."""
    gain = np.prod((1 + reflections) / (1 - reflections), axis=-1)
    return np.asarray(np.sqrt(_dot(series, series) * gain))


def _dot(first: Floats, second: Floats) -> Floats:
    return np.asarray(np.einsum("...s,...s->...", first, second))
