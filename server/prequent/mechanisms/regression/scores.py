"""The prequential monitors of numbers: each forecast is a Student t, scored as a density."""

import math

from prequent.mechanisms.regression.fit import VIEWS, Fit
from prequent.network.compiled import Floats, inlined, lean_kernel

ROWS, SCORE, EXPECTED, VARIANCE, SUMS = range(5)


@inlined
def _moments(degrees: float) -> tuple[float, float, float]:
    """The score of a standard t at its centre, and the mean and variance of the rest of it."""
    least = math.lgamma(degrees / 2) - math.lgamma((degrees + 1) / 2)
    least += math.log(math.pi * degrees) / 2
    # Differences of the digamma and trigamma functions, by their series.
    mean = 1 / degrees + 1 / (2 * degrees**2) - 1 / (4 * degrees**4)
    variance = 2 / degrees**2 + 2 / degrees**3 - 2 / degrees**5
    return least, mean * (degrees + 1) / 2, variance * (degrees + 1) ** 2 / 4


@lean_kernel
def add_scores(
    sums: Floats, fit: Fit, numbers: Floats, start: int, residuals: Floats, log_score: Floats
) -> None:
    """Add the rows from `start` to each view's sums, and the last view's to `log_score`."""
    for column in range(len(sums)):
        unit = fit.unit[column]
        for view in range(VIEWS):
            degrees, account = fit.degrees[column, view], sums[column, view]
            least, mean, variance = _moments(degrees)
            least += math.log(fit.spread[column, view])
            for at in range(len(residuals)):
                residual = residuals[at, column, view]
                if math.isnan(residual):
                    continue
                # The density is of the number as it came, not of its logarithm.
                floor = least + (math.log(abs(numbers[column, start + at]) + unit) if unit else 0.0)
                score = floor + (degrees + 1) / 2 * math.log(1 + residual * residual / degrees)
                account[ROWS] += 1
                account[SCORE] += score
                account[EXPECTED] += floor + mean
                account[VARIANCE] += variance
                if view == VIEWS - 1:
                    log_score[start + at] += score
