"""The measure that an alert speaks of. What it did not store is left for the rows to choose."""

from dataclasses import replace

import numpy as np

from prequent.alerts.alert import Alert
from prequent.diagnosis import sentences
from prequent.diagnosis.statement import Statement
from prequent.diagnosis.symptom import Sign
from prequent.encoding.design import Design
from prequent.monitors.finding import MISSING, REPEATS, SCHEMA, VOLUME
from prequent.service.queries.counting import Change
from prequent.service.traces.measures import (
    BLANK,
    REPEAT,
    Clause,
    Measure,
    Reading,
    Statistic,
    is_number,
)


def measure_of(alert: Alert, design: Design) -> Measure:
    column, stated = alert.node, alert.statement or Statement()
    among = (
        *(Clause.one_of(name, values) for name, values in alert.where),
        *(_clause(sign, sentences.condition(sign)) for sign in stated.where),
    )
    if alert.kind == VOLUME:
        return Measure(Statistic.ROWS, among=among, usual=stated.usual)
    if not column:
        return Measure(Statistic.ROWS, among=among)
    if alert.kind == SCHEMA:
        return Measure(Statistic.SHARE, column, among=among, reading=Reading.TYPE)
    share = Measure(Statistic.SHARE, column, among=among, usual=stated.usual)
    if alert.kind == REPEATS:
        hit = replace(Clause.one_of(column, (REPEAT,)), reading=Reading.REPEAT)
        return replace(share, hit=hit, reading=Reading.REPEAT)
    if alert.kind == MISSING:
        return replace(share, hit=Clause.one_of(column, (BLANK,)))
    if stated.counted:
        return replace(share, hit=_clause(stated.counted, f"{column} is {stated.value}"))
    if is_number(design, column):
        return replace(share, statistic=Statistic.MEAN if stated.is_mean else Statistic.MEDIAN)
    return replace(share, usual=None)


def where_clearest(measure: Measure, change: Change, design: Design) -> Measure:
    """For an alert with no statement: under the parents' states in which its counts moved most."""
    clearest = max([change.found.overall, *change.found.configurations], key=lambda c: c.deviance)
    given = zip(change.parents, clearest.parent_states, strict=False)  # `overall` has none
    among = (Clause.one_of(name, (state,)) for name, state in given if name in design.columns)
    return replace(measure, among=tuple(among))


def _clause(sign: Sign, words: str) -> Clause:
    low = -np.inf if sign.low is None else sign.low
    high = np.inf if sign.high is None else sign.high
    is_previous = sign.terms[0].is_previous
    return Clause(sign.column, words, sign.states, low, high, sign.is_negated, is_previous)
