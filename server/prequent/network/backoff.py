"""What to expect of a node where few rows, or none, had its parents' states."""

import numpy as np

from prequent.network.compiled import Floats


def backed_off(counts: Floats) -> Floats:
    """For each configuration, the node's distribution given fewer of its parents.

    `counts` has an axis for each parent, and then the node's. The result has a row for each
    configuration. Parents join one at a time, the most telling first, and each estimate is a prior
    of one row for the next (MacKay and Peto's hierarchical Dirichlet model).
    """
    states = counts.shape[-1]
    estimate = np.full(states, 1 / states)
    left_out = sorted(range(counts.ndim - 1), key=lambda axis: _doubt_given(counts, axis))
    while left_out:
        estimate = _updated(estimate, counts.sum(axis=tuple(left_out), keepdims=True))
        left_out.pop(0)
    if counts.ndim > 1:
        # A configuration's own rows are left for the caller to add.
        is_seen = counts.any(axis=-1, keepdims=True)
        estimate = np.where(is_seen, estimate, _updated(estimate, counts))
    return estimate.reshape(-1, states)


def least_chance(counts: Floats) -> float:
    """What every state gets besides: a flat prior of one row, shared by the whole table.

    Each step of backing off divides the chance of a state that has never come. Left at that, a new
    value would be all but impossible, and would point to the rarest parents.
    """
    return float(1 / counts.shape[-1] / (counts.sum() + 1)) if counts.ndim > 1 else 0.0


def prior_counts(counts: Floats, strength: Floats | float = 1.0) -> Floats:
    """A Dirichlet prior that backs off, and is worth `strength` rows in each configuration."""
    rows = counts.reshape(-1, counts.shape[-1]).sum(axis=1, keepdims=True)
    return np.asarray(strength * backed_off(counts) + rows * least_chance(counts))


def posterior_mean(counts: Floats) -> Floats:
    masses = counts.reshape(-1, counts.shape[-1]) + prior_counts(counts)
    return np.asarray(masses / masses.sum(axis=1, keepdims=True))


def _updated(prior: Floats, counts: Floats) -> Floats:
    """A parent's state that has never come says nothing, so there that parent is summed out."""
    for axis in range(counts.ndim - 1):
        others = tuple(other for other in range(counts.ndim) if other != axis)
        has_come = counts.any(axis=others, keepdims=True)
        if not has_come.all():
            counts = np.where(has_come, counts, counts.sum(axis=axis, keepdims=True))
    return np.asarray((counts + prior) / (counts.sum(axis=-1, keepdims=True) + 1))


def _doubt_given(counts: Floats, axis: int) -> float:
    """The node's entropy given one parent, times the rows. Rounding must not decide a tie."""
    from scipy.special import entr

    pair = counts.sum(axis=tuple(other for other in range(counts.ndim - 1) if other != axis))
    return round(float(entr(pair).sum() - entr(pair.sum(axis=1)).sum()), 6)
