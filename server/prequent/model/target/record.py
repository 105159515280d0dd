"""The running record of the target's forecasts: log-loss, Brier score, accuracy, calibration."""

import math
from dataclasses import dataclass

import numpy as np

from prequent.network.cells import BLANK
from prequent.network.compiled import Codes, Floats, kernel

BANDS = 10
"""Rows are grouped by the probability of their likeliest class."""
LEAST_PROBABILITY = 1e-12
_ROWS, _CONFIDENCE, _HITS, _LOG_SCORE, _BRIER, _FIELDS = range(6)


@dataclass(frozen=True)
class Band:
    lower: float
    upper: float
    rows: int
    confidence: float
    accuracy: float


@dataclass(frozen=True)
class Summary:
    rows: int
    log_loss: float
    brier: float
    accuracy: float
    calibration: list[Band]


def new_record() -> Floats:
    return np.zeros((BANDS, _FIELDS))


def summarise(record: Floats) -> Summary:
    bands = [
        Band(at / BANDS, (at + 1) / BANDS, int(rows), sums[_CONFIDENCE] / rows, sums[_HITS] / rows)
        for at, sums in enumerate(record.tolist())
        if (rows := sums[_ROWS])
    ]
    totals = record.sum(axis=0)
    means = (totals / max(totals[_ROWS], 1)).tolist()
    return Summary(int(totals[_ROWS]), means[_LOG_SCORE], means[_BRIER], means[_HITS], bands)


@kernel
def enter(probabilities: Floats, outcomes: Codes, record: Floats, log_score: Floats) -> None:
    """Score each row, and add it to the record. A row with no outcome scores 0."""
    for row in range(len(outcomes)):
        forecast, outcome, log_score[row] = probabilities[row], outcomes[row], 0.0
        if outcome == BLANK:
            continue
        likeliest, brier = 0, 0.0
        for state in range(len(forecast)):
            brier += (forecast[state] - (state == outcome)) ** 2
            if forecast[state] > forecast[likeliest]:
                likeliest = state
        log_score[row] -= math.log(min(max(forecast[outcome], LEAST_PROBABILITY), 1.0))
        sums = record[min(max(int(forecast[likeliest] * BANDS), 0), BANDS - 1)]  # even for a NaN
        sums[_ROWS] += 1
        sums[_CONFIDENCE] += forecast[likeliest]
        sums[_HITS] += likeliest == outcome
        sums[_LOG_SCORE] += log_score[row]
        sums[_BRIER] += brier
