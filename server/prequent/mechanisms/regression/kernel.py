"""Forecast, bet on and score rows, in runs short enough to stay in the processor's cache."""

from prequent.encoding.recent import Rows
from prequent.mechanisms.regression import evidence, forecasts, scores
from prequent.mechanisms.regression.evidence import LASTING, RAISED_AT, Bets
from prequent.mechanisms.regression.fit import Fit
from prequent.mechanisms.regression.forecasts import Made, Pasts
from prequent.network.compiled import Floats, lean_kernel


@lean_kernel
def advance(
    state: tuple[Fit, Pasts, Bets, Floats],
    block: Rows,
    first_row: int,
    span: tuple[int, int],
    sure: float,
    scratch: tuple[Made, Floats, Floats],
    log_score: Floats,
) -> tuple[int, int]:
    """Gives the row reached, and how many crossings came. An alarm stops it at the run's end."""
    (fit, pasts, bets, sums), (made, pools, found), crossings = state, scratch, 0
    row, stop = span
    while row < stop and not crossings:
        rows = range(row, min(stop, row + LASTING - row % LASTING))
        forecasts.forecast(fit, pasts, block, row - first_row, len(rows), sure, made)
        crossings = evidence.take(bets, fit, made, rows, sure, pools, found)
        scores.add_scores(sums, fit, made, len(rows), log_score[row - first_row :])
        row += len(rows)
        for column in range(len(sums)):
            if bets.alarms[column, RAISED_AT] >= 0:
                return row, crossings
    return row, crossings
