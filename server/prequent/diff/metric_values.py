"""What each row adds to a metric."""

import math

import numpy as np

from prequent.encoding.batch import Batch, distinct
from prequent.encoding.columns import LARGEST_NUMBER, as_floats, spelling_in, state_name, to_number
from prequent.network.compiled import Floats
from prequent.options import Metric

_TRUTHS = {"false": 0.0, "true": 1.0}


def metric_values(metric: Metric, batch: Batch) -> Floats:
    """NaN for a blank. With no value named, true counts as 1 and false as 0."""
    column, spell = batch.column(metric.column), spelling_in(metric.column)
    values = as_floats(column) if metric.value is None else None
    if values is None:
        labels, positions = distinct(metric.column, column)
        texts = [spell(state_name(label or "")) for label in labels]
        if metric.value is None:
            table = [_TRUTHS.get(text, to_number(text)) for text in texts]
        else:
            wanted = spell(state_name(metric.value))
            table = [float(text == wanted) if text else math.nan for text in texts]
        values = np.array(table, np.float64).take(positions)
    return np.where(np.isfinite(values), values.clip(-LARGEST_NUMBER, LARGEST_NUMBER), np.nan)
