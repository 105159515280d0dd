"""Rubin's rules, which turn one analysis of each imputed copy into one answer."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from prequent_client.errors import InvalidArgumentError


@dataclass(frozen=True)
class Pooled:
    """Each field is a number, or an array if the estimates were arrays."""

    estimate: Any
    standard_error: Any
    lower: Any
    upper: Any
    degrees: Any
    within: Any
    """The mean of the copies' variances."""
    between: Any
    """The variance of their estimates."""
    missing_information: Any
    """The fraction of the information that the blanks took away."""


def pool(
    estimates: ArrayLike, variances: ArrayLike, *, degrees: float = math.inf, level: float = 0.95
) -> Pooled:
    """The first axis is the copies. A variance is the square of a standard error.

    `degrees` are those that complete rows would give, for the small-sample correction of Barnard
    and Rubin (1999).
    """
    try:
        from scipy.special import stdtrit
    except ModuleNotFoundError:
        raise ImportError("pooling needs SciPy; install the client with its [pool] extra") from None

    try:
        points, spreads = np.asarray(estimates, np.float64), np.asarray(variances, np.float64)
    except (TypeError, ValueError) as error:
        raise InvalidArgumentError(f"estimates and variances must be numbers: {error}") from None
    if points.shape != spreads.shape or not points.ndim or (copies := len(points)) < 2:
        raise InvalidArgumentError(
            "pooling needs an estimate and its variance from each of at least two copies"
        )
    if not (np.isfinite(points) & np.isfinite(spreads) & (spreads >= 0)).all():
        raise InvalidArgumentError(
            "estimates must be finite, and variances finite and not negative"
        )
    if not (0 < level < 1 and degrees > 0):
        raise InvalidArgumentError("level must be between 0 and 1, and degrees above 0")
    within, between = spreads.mean(axis=0), points.var(axis=0, ddof=1)
    added = (1 + 1 / copies) * between
    total = within + added
    with np.errstate(divide="ignore"):
        share = added / np.where(total > 0, total, 1.0)
        inverse = share**2 / (copies - 1)
        if math.isfinite(degrees):
            inverse = inverse + (degrees + 3) / ((degrees + 1) * degrees * (1 - share))
        freedom = 1 / inverse
    reach = np.where(freedom > 0, stdtrit(freedom, (1 + level) / 2), np.inf) * np.sqrt(total)
    mean, lost = points.mean(axis=0), share + 2 * (1 - share) / (freedom + 3)
    fields = mean, np.sqrt(total), mean - reach, mean + reach, freedom, within, between, lost
    return Pooled(*(figure if points.ndim > 1 else float(figure) for figure in fields))
