"""Where the user has named metrics, another column's change matters as far as it moves them."""

import math
from collections.abc import Sequence

import numpy as np

from prequent.clock.wording import HARMLESS, move_of
from prequent.diagnosis.cause import Cause
from prequent.diagnosis.symptom import Sign, Term
from prequent.encoding.recent import Recent
from prequent.monitors.finding import MECHANISM, NEW_VALUE, RANGE
from prequent.options import Metric


def size_of(cause: Cause, metrics: Sequence[Metric], recent: Recent, onset: int, row: int) -> float:
    is_on_metric = any(metric.column == cause.node for metric in metrics)
    if not metrics or is_on_metric or cause.kind not in (MECHANISM, RANGE, NEW_VALUE):
        return cause.size
    start, moves = recent.earliest(row), [min(cause.size, HARMLESS)]
    rows = recent.rows(start, row + 1)
    for column, value in metrics:
        sign = Sign((Term(column),), () if value is None else (value,))
        if value is None:
            values = sign.sums(recent.design, rows, rows.keys)
        else:
            answers = sign.read(recent.design, rows, rows.keys, is_given=False)
            values = np.where(answers < 0, math.nan, answers)
        before, after = (
            side[~np.isnan(side)] for side in np.split(values, [max(onset - start, 0)])
        )
        moves.append(move_of(before, after, value is None, must_be_sure=True))
    return max(moves)
