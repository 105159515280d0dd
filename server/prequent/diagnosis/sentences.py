"""The words for times, values, shares and signs, as someone who was paged needs them."""

from collections.abc import Sequence
from datetime import datetime

from prequent.diagnosis.symptom import Sign

_MOST_NAMED = 5


def moment(row: int, time: datetime | None) -> str:
    if time is None:
        return f"row {row:,}"
    clock = "" if time.hour == time.minute == time.second == 0 else f" {time:%H:%M}"
    zone = f"{time:%z}" if time.utcoffset() else ""
    return f"{time:%Y-%m-%d}{clock}{zone and f' {zone[:3]}:{zone[3:5]}'} (row {row:,})"


def figures(*values: float) -> list[str]:
    """With three digits, or as many more as tell them apart."""

    def shown(value: float, digits: int) -> str:
        is_whole = 10 ** (digits - 1) <= abs(value) < 1e12
        return f"{value:,.0f}" if is_whole else f"{value + 0.0:,.{digits}g}"

    apart = (n for n in range(3, 17) if len({shown(v, n) for v in values}) == len(set(values)))
    digits = next(apart, 17)
    return [shown(value, digits) for value in values]


def percentages(now: float, then: float) -> tuple[str, str]:
    """Both shares, with enough digits to show how large or small the change is."""
    digits = 0 if abs(now - then) >= 0.1 else 1 if abs(now - then) >= 0.005 else 3

    def shown(share: float) -> str:
        if 0 < share < 1e-5:
            return "under 0.001%"
        return f"{100 * share:.2g}%" if share < 0.01 else f"{share:.{digits}%}"

    return shown(now), shown(then)


def tally(hits: int, rows: int, usual: float, is_subset: bool = False, then: str = "before") -> str:
    now, earlier = percentages(hits / max(rows, 1), usual)
    noun = f"{'such ' if is_subset else ''}row{'' if rows == 1 else 's'}"
    return f"in {hits:,} of {rows:,} {noun} since ({now}), against {earlier} {then}"


def some_of(names: Sequence[str], conjunction: str = "and") -> str:
    if len(names) > _MOST_NAMED:
        names = [*names[:_MOST_NAMED], f"{len(names) - _MOST_NAMED:,} more"]
    *first, last = names
    return f"{', '.join(first)} {conjunction} {last}" if first else last


def value_of(sign: Sign) -> str:
    """For a sign that rests on one column's values as they came."""
    if sign.states:
        return f"{'not ' if sign.is_negated else ''}{some_of(sign.states, 'or')}"
    if sign.high is not None:
        return f"{'at most' if sign.is_negated else 'over'} {sign.high:,.6g}"
    return f"{'at least' if sign.is_negated else 'under'} {sign.low:,.6g}"


def condition(sign: Sign) -> str:
    if sign.terms[0].is_previous:
        return f"the previous {sign.column} was {value_of(sign)}"
    return f"{sign.column} is {value_of(sign)}"


def where(conditions: Sequence[Sign]) -> str:
    return f"where {' and '.join(map(condition, conditions))}, " if conditions else ""


def either_end(one: str, other: str) -> str:
    return (
        f"The link between {one} and {other} changed while each held its own values, "
        "so the rows cannot tell which of the two is the cause."
    )
