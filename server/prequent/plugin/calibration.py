"""Fit a detector, check all that it answers, and turn its scores into tail probabilities.

A tail probability is (1 + the usual rows that score at least as high) / (1 + the usual rows). A
detector that `holds_out` is fitted to at most half of them, and calibrated on others.
"""

from dataclasses import dataclass
from operator import index

import numpy as np

from prequent.network.compiled import Codes, Floats
from prequent.plugin.detectors import MOST_HISTORY, Detector, Observations

_BLOCK_ROWS, _BLOCK_CELLS = 4_096, 500_000
_MOST_CALIBRATING_ROWS = 5_000
_TIE = 1e-9
"""Scores this near are equal, so that rounding never decides a tail probability."""


class BadAnswer(Exception):
    """A detector broke its protocol."""


@dataclass(frozen=True)
class Verdicts:
    score: Floats
    tail: Floats
    blamed: Codes
    """Rows by places: the columns most to blame, and -1 where there are no more."""
    shares: Floats
    """The part of its row's blame that each of those has."""


class Calibrated:
    """A tail probability is a conformal p-value: the share of usual rows that score as high."""

    def __init__(self, detector: Detector, usual: Observations, weights: Floats, seed: int) -> None:
        self._detector, self.history = detector, index(detector.history)
        if not 0 <= self.history <= MOST_HISTORY:
            raise BadAnswer(f"its history is {self.history:,} rows, not 0 to {MOST_HISTORY:,}")
        random = np.random.default_rng(seed % 2**64)
        fitting = calibrating = usual
        if detector.holds_out:
            # Runs of rows only mean something while they stay together.
            order = np.arange(len(usual)) if self.history else random.permutation(len(usual))
            cut = max(min(detector.most_rows, len(usual) // 2), 1)
            rest = np.sort(order[cut:][-_MOST_CALIBRATING_ROWS:])
            fitting, calibrating = usual.take(np.sort(order[:cut])), usual.take(rest)
            weights = weights[rest]
        detector.fit(fitting, random)
        if calibrating is fitting:  # whole, so that what `fit` worked out is not done again
            scores = _checked(detector.score(usual), (len(usual),), "scores")
        else:
            scores = self._run(calibrating, 0, 0)[0]
        order = np.argsort(scores)
        self._scores = scores[order]
        shares = weights[order] / weights.mean() if len(order) else weights
        self._at_least = np.append(np.cumsum(shares[::-1])[::-1], 0.0)

    def judge(self, rows: Observations, first: int, places: int) -> Verdicts:
        """The rows from `first` on, each with up to `places` blamed cells."""
        scores, blamed, shares = self._run(rows, first, places)
        higher = self._at_least[np.searchsorted(self._scores, scores - _TIE * np.abs(scores))]
        return Verdicts(scores, (1 + higher) / (1 + self._at_least[0]), blamed, shares)

    def _run(self, rows: Observations, first: int, places: int) -> tuple[Floats, Codes, Floats]:
        size, columns = len(rows) - first, len(rows.names)
        scores, shares = np.empty(size), np.zeros((size, places))
        blamed = np.full((size, places), -1, np.int16)
        by_name = np.argsort(rows.names)  # so that ties do not depend on the columns' order
        step = min(_BLOCK_ROWS, _BLOCK_CELLS // columns) + self.history
        for start in range(0, size, step):
            lead = min(self.history, first + start)
            block = rows.take(slice(first + start - lead, first + start + step))
            span = slice(start, start + step)
            scores[span] = _checked(self._detector.score(block), (len(block),), "scores")[lead:]
            if places and (given := self._detector.blame(block)) is not None:
                blame = _checked(given, (len(block), columns), "blame").clip(0)[lead:, by_name]
                blame /= np.maximum(blame.sum(axis=1, keepdims=True), np.finfo(float).tiny)
                worst = np.argsort(-blame.round(9), axis=1, kind="stable")[:, :places]
                top = np.take_along_axis(blame, worst, axis=1)
                shares[span, :columns] = np.where(top > _TIE, top, 0)
                blamed[span, :columns] = np.where(top > _TIE, by_name[worst], -1)
        return scores, blamed, shares


def _checked(given: object, shape: tuple[int, ...], what: str) -> Floats:
    try:
        found = np.asarray(given, np.float64)
    except (TypeError, ValueError):
        raise BadAnswer(f"it gave {what} that are not numbers") from None
    if found.shape != shape:
        raise BadAnswer(f"it gave {what} of shape {found.shape}, and not {shape}")
    if not np.isfinite(found).all():
        raise BadAnswer(f"it gave {what} with NaN or infinity")
    return found
