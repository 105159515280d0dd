"""How sure and how large a difference between two shares is. The first axis is the side."""

import math

import numpy as np
from numpy.typing import ArrayLike

from prequent.diagnosis.symptom import log_ratio
from prequent.network.compiled import Floats

_VIEWS = 30
"""About how many ways there are to look at one column."""
_CAUTION = 5.0
"""In nats. Chance then passes for a change in well under one diff in a hundred."""


def sure_evidence(columns: int) -> float:
    return math.log(max(columns, 1) * _VIEWS) + _CAUTION


def evidence_of(hits: ArrayLike, rows: ArrayLike) -> Floats:
    """How much likelier the hits are at a rate for each side than at one rate, in nats."""
    hits, rows = np.asarray(hits, np.float64), np.asarray(rows, np.float64)
    pooled = hits.sum(axis=0) / rows.sum(axis=0).clip(min=1e-12)
    return np.asarray(log_ratio(hits, rows, pooled).sum(axis=0))


def angles_of(hits: ArrayLike, rows: ArrayLike) -> Floats:
    """Shares on the scale on which a rare one's doubling counts, and noise is the same for all."""
    return np.asarray(np.arcsin(np.sqrt((hits / np.maximum(rows, 1e-12)).clip(0, 1))))


def gap_of(hits: ArrayLike, rows: ArrayLike) -> float:
    """The distance between the shares' angles, less two standard errors."""
    then, now = angles_of(hits, rows)
    return max(float(abs(now - then) - np.sqrt((1 / np.maximum(rows, 1e-12)).sum())), 0.0)
