"""Intervals and a test for the sums of dependent series, by resampling blocks of their terms.

Blocks start at any span, and wrap around the end. The bootstrap-t interval divides each sum by its
own standard error, and so covers better when blocks are few. Where the terms are skewed and
strongly dependent, both intervals cover a little less often than their level says.
"""

from dataclasses import dataclass

import numpy as np

from prequent.inference.effort import spend
from prequent.network.compiled import Floats

FEWEST_BLOCKS = 8
ROUNDING = 1e-9


@dataclass(frozen=True)
class Estimate:
    total: float
    percentile: tuple[float, float]
    bootstrap_t: tuple[float, float]
    p_value: float


def centred(terms: Floats, span_rows: Floats) -> Floats:
    """By rows, or a short last span would pass for noise."""
    return np.asarray(terms - terms.sum() * span_rows / span_rows.sum())


class Resampler:
    """One seeded set of draws, which every series shares.

    A series has a term for each span of rows. `span_rows` says how many rows each span has, and
    `block` how many spans a block has.
    """

    def __init__(self, span_rows: Floats, block: int, resamples: int, seed: int) -> None:
        random, spans = np.random.default_rng(seed), len(span_rows)
        self._span_rows, self._block = span_rows, block
        self._starts = random.integers(spans, size=(resamples, spans // block))
        self._signs = random.choice([-1.0, 1.0], (resamples, spans // block))

    def estimate(self, terms: Floats, level: float) -> Estimate:
        spend(self._starts.size)
        total, tails = float(terms.sum()), [(1 - level) / 2, (1 + level) / 2]
        series = centred(terms, self._span_rows)
        # Blocks wrap around the end, so that every span is as likely to be drawn.
        wrapped = np.append(series, series[: self._block - 1])
        moving = np.convolve(wrapped, np.ones(self._block), "valid")
        moving /= np.sqrt(1 - self._block / len(terms))  # what centring took from the variance
        drawn, blocks = moving[self._starts], self._starts.shape[1]
        error = moving.std() * np.sqrt(len(terms) / self._block)
        shifts = drawn.mean(axis=1) * np.sqrt(blocks * len(terms) / self._block)
        # The floor keeps t finite where a resample misses the few blocks that differ.
        spreads = np.maximum(drawn.std(axis=1), moving.std() / blocks)
        t = drawn.mean(axis=1) * np.sqrt(blocks) / np.where(spreads > 0, spreads, 1.0)
        low, high = (total + np.quantile(shifts, tails)).tolist()
        t_high, t_low = (total - error * np.quantile(t, tails)).tolist()
        return Estimate(total, (low, high), (t_low, t_high), self._p_value(terms))

    def _p_value(self, terms: Floats) -> float:
        """Swap the two models' scores within whole blocks. The last block takes what is left."""
        sums = np.add.reduceat(terms, np.arange(self._signs.shape[1]) * self._block)
        flipped = np.abs((self._signs * sums).sum(axis=1))
        as_large = np.count_nonzero(flipped >= abs(sums.sum()) * (1 - ROUNDING) - ROUNDING)
        return (1 + int(as_large)) / (1 + len(flipped))
