"""The figures in the sentence of an alert on periods."""

from dataclasses import replace

import numpy as np

from prequent.clock.clock import Clock
from prequent.clock.columns import WAS_SET
from prequent.clock.inquiry import Account
from prequent.diagnosis.statement import Statement
from prequent.diagnosis.symptom import Sign, Term


def statement_of(account: Account, clock: Clock, rate_before: float) -> Statement:
    subject, columns = account.subject, clock.columns
    is_in = subject.holds(columns, account.before)
    if subject.what == "volume":
        return Statement(rate_before * is_in.mean() if subject.where else rate_before)
    if subject.is_number:
        values = columns.values(account.before[is_in])[:, columns.numbers.index(subject.column)]
        values = values[values < WAS_SET]
        return Statement(float(np.median(values)) if len(values) else None)
    # A slice that is new is set against all the rows.
    rows = account.before[is_in] if is_in.any() else account.before
    stated = Statement(float(subject.values(columns, clock.scales, rows).mean()))
    if not subject.value:
        return stated
    counted = Sign((Term(subject.column),), (subject.value,))
    return replace(stated, counted=counted, value=subject.value)
