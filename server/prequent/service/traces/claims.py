"""The measure that an alert speaks of.

An alert stores its column and its slice. The value that it counts, and any condition such as "where
the previous valve was shut", are only in its sentence, so they are read back from there. This is
the inverse of `diagnosis/sentences.py`. What cannot be read is left for the rows to choose.
"""

import re
from dataclasses import replace

from prequent.alerts.alert import Alert
from prequent.encoding.design import Design
from prequent.monitors.finding import MISSING, REPEATS, SCHEMA, VOLUME
from prequent.service.traces.measures import BLANK, Clause, Measure, Reading, Statistic, is_number

_NUMBER = r"-?\d[\d,]*(?:\.\d+)?(?:e[-+]?\d+)?"
_CLAIM = re.compile(
    r"row [\d,]+\)?: (?:where (?P<where>.*?), )?"
    r"(?:its median |it was (?P<value>.*?) in [\d,]+ of [\d,]+ (?:such )?rows? since)",
    re.DOTALL,
)
_STUCK = re.compile(r" has been stuck at (?P<value>.*) since about ", re.DOTALL)
_USUAL = re.compile(r"\), against ([\d.]+)% ")
_BOUND = re.compile(rf"(over|at most|under|at least) ({_NUMBER})")
_OUTSIDE = re.compile(rf"outside ({_NUMBER}) to ({_NUMBER})")
_EQUAL = re.compile(_NUMBER)
_ROUNDING = 1e-5


def measure_of(alert: Alert, design: Design) -> Measure:
    column, sentence = alert.node, alert.summary
    among = tuple(Clause.one_of(name, values) for name, values in alert.where)
    if alert.kind == VOLUME or not column:
        return Measure(Statistic.ROWS, among=among)
    usual = float(told[1]) / 100 if (told := _USUAL.search(sentence)) else None
    share = Measure(Statistic.SHARE, column, among=among)
    if alert.kind == SCHEMA:
        return replace(share, reading=Reading.TYPE)
    if alert.kind == REPEATS:
        hit = replace(Clause.one_of(column, ("a repeat",)), reading=Reading.REPEAT)
        return replace(share, hit=hit, reading=Reading.REPEAT, usual=usual)
    claim = _CLAIM.search(sentence)
    if claim and claim["where"] and not among:
        share = replace(share, among=_conditions(claim["where"], design))
    if alert.kind == MISSING:
        return replace(share, hit=Clause.one_of(column, (BLANK,)), usual=usual)
    said = _STUCK.search(sentence) or claim
    if said and said["value"] and (counted := _clause(column, said["value"], design)):
        return replace(share, hit=counted, usual=usual)
    level = Statistic.MEAN if ": it averaged " in sentence else Statistic.MEDIAN
    return replace(share, statistic=level) if is_number(design, column) else share


def _conditions(text: str, design: Design) -> tuple[Clause, ...]:
    """All of them, or none. A value may have an "and" of its own, so each place is tried."""
    for end in [*(found.start() for found in re.finditer(" and ", text)), len(text)]:
        if first := _condition(text[:end], design):
            if end == len(text):
                return (first,)
            if rest := _conditions(text[end + len(" and ") :], design):
                return (first, *rest)
    return ()


def _condition(text: str, design: Design) -> Clause | None:
    for column in design.columns:
        for start, is_previous in ((f"{column} is ", False), (f"the previous {column} was ", True)):
            if text.startswith(start) and (clause := _clause(column, text[len(start) :], design)):
                return replace(clause, words=text, is_previous=is_previous)
    return None


def _clause(column: str, value: str, design: Design) -> Clause | None:
    plain = Clause(column, f"{column} is {value}")
    if is_number(design, column):
        return _of_number(plain, value)
    known = design.coders[design.columns[column]].states if column in design.columns else ()
    if states := _states(value, known):
        return replace(plain, states=states)
    if value.startswith("not ") and (states := _states(value.removeprefix("not "), known)):
        return replace(plain, states=states, is_negated=True)
    return None


def _states(text: str, known: tuple[str, ...]) -> tuple[str, ...]:
    states = [text] if text in known else re.split(", | or ", text)
    return tuple(states) if set(states) <= set(known) else ()


def _of_number(plain: Clause, value: str) -> Clause | None:
    if found := _BOUND.fullmatch(value):
        is_negated = found[1].startswith("at ")
        if found[1] in ("over", "at most"):
            return replace(plain, high=_number(found[2]), is_negated=is_negated)
        return replace(plain, low=_number(found[2]), is_negated=is_negated)
    if found := _OUTSIDE.fullmatch(value):
        return replace(plain, low=_number(found[1]), high=_number(found[2]))
    if _EQUAL.fullmatch(value):
        number = _number(value)
        margin = _ROUNDING * abs(number)
        return replace(plain, low=number - margin, high=number + margin, is_negated=True)
    return None


def _number(text: str) -> float:
    return float(text.replace(",", ""))
