"""The prequential monitors of numbers: each forecast is a Student t, scored as a density."""

import math

from prequent.mechanisms.dirichlet import lanes
from prequent.mechanisms.dirichlet.lanes import WIDTH
from prequent.mechanisms.regression.fit import VIEWS, Fit
from prequent.mechanisms.regression.forecasts import Made
from prequent.network.compiled import Floats, inlined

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


@inlined
def add_scores(sums: Floats, fit: Fit, made: Made, count: int, log_score: Floats) -> None:
    """Add the rows to each view's sums, and the last's to `log_score`. Spends the surprises."""
    for column in range(len(sums)):
        # The density is of the number as it came, not of its logarithm.
        is_logged, centre = fit.unit[column] > 0, fit.centre[column]
        log_unit = math.log(fit.unit[column]) if is_logged else 0.0
        for view in range(VIEWS):
            degrees, account = fit.degrees[column, view], sums[column, view]
            residuals, logs = made.residuals[column, view], made.surprises[column, view]
            least, mean, variance = _moments(degrees)
            least += math.log(fit.spread[column, view]) + log_unit
            for at in range(0, count, WIDTH):
                residual = lanes.load(residuals, at)
                lanes.store(logs, at, lanes.log(residual * residual * (1 / degrees) + 1.0))
            rows, score, expected = account[ROWS], account[SCORE], account[EXPECTED]
            variances = account[VARIANCE]
            for at in range(count):
                if not math.isnan(residuals[at]):
                    floor = least + is_logged * abs(made.values[column, at] + centre)
                    own = floor + (degrees + 1) / 2 * logs[at]
                    score, log_score[at] = score + own, log_score[at] + own * (view == VIEWS - 1)
                    rows, expected = rows + 1, expected + (floor + mean)
                    variances += variance
            account[ROWS], account[SCORE], account[EXPECTED] = rows, score, expected
            account[VARIANCE] = variances
