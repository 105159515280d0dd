"""Find the plainest true thing to say of a number's rows before and after a change."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from prequent.diagnosis import sentences
from prequent.diagnosis.cause import Cause
from prequent.diagnosis.statement import Statement
from prequent.diagnosis.symptom import Sign, Symptom, Term, log_ratio
from prequent.diagnosis.windows import Windows
from prequent.mechanisms.regression.fit import FEWEST_ROWS, LAST, RELATION, Fit
from prequent.monitors.finding import MECHANISM, RANGE
from prequent.network.cells import STATE_BITS
from prequent.network.compiled import Flags, Floats

_LATEST_ROWS = 512
"""A number wanders, so it is set against its latest rows before the change."""
_CUTS = (0.99, 0.9, 0.75, 0.5)
_WAYS = np.tile([1, -1, 0], 1 + len(_CUTS))
"""Of the claims that are tried: a rise, a fall and both, past the usual values and at each cut."""
_PLAINER = 1.5
"""A claim with a condition, or about other columns, must be this many times as strong."""
_MOST_STATES_TRIED, _MOST_NAMED = 12, 2


@dataclass(frozen=True)
class _Claim:
    symptom: Symptom
    strength: float
    before: Floats
    after: Floats
    """The sign's sums, up to the row at which the change had shown most."""
    is_hit: Flags
    rows: Flags
    """Which of the rows after the change those are."""
    way: int
    """1 for a rise, -1 for a fall, or 0 for both."""


def number_cause(windows: Windows, fit: Fit, column: int, is_sum: bool) -> Cause | None:
    """A sum of other columns is never said to stray from them."""
    node = windows.design.number_nodes[column]
    read = (windows.design, windows.rows, windows.previous)
    plain = (Term(windows.design.coders[node].name),)
    values = Sign(plain).sums(*read)
    best = _clearest(windows, node, plain, values, ())
    others = [
        _clearest(windows, node, plain, values, (sign,))
        for sign in _conditions(windows, fit, column)
    ]
    if not is_sum and len(terms := _relation(windows, fit, column)) > 1:
        others.append(_clearest(windows, node, terms, Sign(terms).sums(*read), ()))
    rival = max(filter(None, others), key=lambda claim: claim.strength, default=None)
    if rival and (not best or rival.strength > _PLAINER * best.strength):
        best = rival
    if not best:
        return None
    symptom, hits, rows = best.symptom, int(best.is_hit.sum()), len(best.after)
    reach = np.ptp(best.before) / 2
    is_far = np.abs(best.after - (best.before.min() + reach)) > 2 * reach
    is_plain = len(symptom.sign.terms) == 1
    kind = RANGE if is_plain and 2 * is_far.sum() > rows else MECHANISM
    verb, words, stated = _of_level(best) if is_plain else _of_relation(windows, best)
    summary = (
        f"{plain[0].column} {verb} near {windows.when}: {sentences.where(symptom.where)}{words}."
    )
    size = max(hits - rows * symptom.usual, 0.0) / len(best.rows)
    return Cause(plain[0].column, kind, summary, size, best.strength, (), symptom, stated)


def _conditions(windows: Windows, fit: Fit, column: int) -> Iterator[Sign]:
    design = windows.design
    for node in fit.groupings[column].tolist():
        if 0 <= node < len(design.coders):
            codes, coder = windows.rows.codes[node, windows.split :], design.coders[node]
            counts = np.bincount(codes[codes >= 0] & STATE_BITS)
            for state in np.argsort(-counts, kind="stable")[:_MOST_STATES_TRIED].tolist():
                if counts[state] and coder.code(coder.states[state]) == state:
                    yield Sign((Term(coder.name),), (coder.states[state],))


def _relation(windows: Windows, fit: Fit, column: int) -> tuple[Term, ...]:
    """The number less its forecast, in which its last value stands for all of its past."""
    design, columns = windows.design, len(fit.rows)

    def term(source: int, slope: float) -> Term:
        place = column if source >= columns else source
        name = design.coders[design.number_nodes[place]].name
        return Term(name, source >= columns, float(fit.unit[place]), slope)

    slopes = {column: 1.0}
    for source, slope in zip(
        fit.terms[column, RELATION], fit.slopes[column, RELATION], strict=True
    ):
        if source >= 0:
            place = min(int(source), columns + LAST)
            slopes[place] = slopes.get(place, 0.0) - float(slope)
    return tuple(term(source, slope) for source, slope in slopes.items())


def _clearest(
    windows: Windows, node: int, terms: tuple[Term, ...], sums: Floats, where: tuple[Sign, ...]
) -> _Claim | None:
    read, split = (windows.design, windows.rows, windows.previous), windows.split
    is_read = ~np.isnan(sums)
    for condition in where:
        is_read &= condition.read(*read, is_given=True) == 1
    every, after = (
        sums[:split][is_read[:split] & windows.is_usual[node]],
        sums[split:][is_read[split:]],
    )
    before = every[-max(_LATEST_ROWS, 4 * len(after)) :]
    if len(before) < FEWEST_ROWS or not len(after):
        return None
    ordered, counts = np.sort(before), np.arange(1.0, len(after) + 1)
    lows, highs = _bounds(every, ordered, after)
    unders, overs = np.where(_WAYS <= 0, lows, -np.inf), np.where(_WAYS >= 0, highs, np.inf)
    is_hit = (after < unders[:, None]) | (after > overs[:, None])
    inside = ordered.searchsorted(highs, "right") - ordered.searchsorted(lows)
    usual = (len(before) - inside) / len(before)
    chances = (usual[:, None] * len(before) + 0.5) / (len(before) + 1)
    hits = np.cumsum(is_hit, axis=1).astype(np.float64)
    strengths = log_ratio(hits, counts, chances) * (hits > counts * usual[:, None])
    peaks = strengths.max(axis=1)
    # A change of both ways must be clearly better than one of either.
    ranks = peaks / np.where(_WAYS, 1.0, 1.2)
    if ranks[best := int(ranks.argmax())] <= 0:
        return None
    has_faded = strengths[best, -1] < peaks[best] / _PLAINER
    stop = int(strengths[best].argmax()) + 1 if has_faded else len(after)
    rows = is_read[split:][: np.flatnonzero(is_read[split:])[stop - 1] + 1]
    sign = Sign(terms, low=float(lows[best]), high=float(highs[best]))
    symptom, way = Symptom(sign, where, float(usual[best]), len(before)), int(_WAYS[best])
    return _Claim(symptom, float(ranks[best]), before, after[:stop], is_hit[best, :stop], rows, way)


def _bounds(every: Floats, ordered: Floats, after: Floats) -> Floats:
    """The lows and highs, for `_WAYS`.

    A rise has a far lower bound too, so that a plunge is not taken for its end.
    """
    cuts = {}
    for way in (1, -1):
        near, far = way * ordered[::way], way * after
        edges = [float(near[int(share * (len(near) - 1))]) for share in _CUTS]
        beyond = far[far > near[-1]]
        # Well past the usual values, but not so far that half a recovery would pass for one.
        gap = _median(beyond) - near[-1] if len(beyond) else 0.0
        margin = min(gap / 2, edges[0] - edges[-1]) if edges[0] > edges[-1] else gap / 10
        cuts[way] = [way * cut for cut in (float(near[-1] + margin), *edges)]
    least, most = float(every.min()), float(every.max())
    reach, bounds = (most - least) / 2, []
    for high, low in zip(cuts[1], cuts[-1], strict=True):
        bounds += [(min(least - reach, high), high), (low, max(most + reach, low))]
        bounds += [(min(low, high), max(low, high))]
    return np.array(bounds).T


def _median(values: Floats) -> float:
    """NumPy's own takes many times as long on so few values."""
    ordered, middle = np.sort(values), len(values) // 2
    return float(
        ordered[middle] if len(values) % 2 else (ordered[middle - 1] + ordered[middle]) / 2
    )


def _of_level(claim: _Claim) -> tuple[str, str, Statement]:
    sign, way, hits = claim.symptom.sign, claim.way, claim.after[claim.is_hit]
    assert sign.low is not None
    assert sign.high is not None
    verb, rows = ("fell", "spread out", "rose")[way + 1], len(claim.after)
    then, now = _median(claim.before), _median(claim.after)
    if way and 2 * len(hits) > rows and way * (now - then) > 0:
        first, second = sentences.figures(then, now)
        over = f"{rows:,} {'such ' if claim.symptom.where else ''}row{'' if rows == 1 else 's'}"
        stated = Statement(then, where=claim.symptom.where)
        return verb, f"its median went from {first} to {second}, over {over}", stated
    extreme = float(hits[np.abs(hits - then).argmax()])
    low, high, most = sentences.figures(sign.low, sign.high, extreme)
    bounds = (f"under {low}", f"outside {low} to {high}", f"over {high}")[way + 1]
    told = replace(sign, low=sign.low if way <= 0 else None, high=sign.high if way >= 0 else None)
    if not np.ptp(claim.before):
        verb, bounds = "began to vary", f"not {sentences.figures(then)[0]}"
        told = replace(sign, low=then, high=then)
    counted = sentences.tally(len(hits), rows, claim.symptom.usual, bool(claim.symptom.where))
    stated = Statement(claim.symptom.usual, told, bounds, claim.symptom.where)
    return verb, f"it was {bounds} {counted}, and reached {most}", stated


def _of_relation(windows: Windows, claim: _Claim) -> tuple[str, str, Statement]:
    _, *others = claim.symptom.sign.terms
    names = ["its last value" if term.is_previous else term.column for term in others]
    names[_MOST_NAMED:] = ["the rest"] * (len(names) > _MOST_NAMED)
    counted = sentences.tally(int(claim.is_hit.sum()), len(claim.after), claim.symptom.usual)
    words = (
        f"it was {('below', 'far from', 'above')[claim.way + 1]} what {sentences.some_of(names)} "
        f"impl{'ies' if len(names) == 1 else 'y'} {counted}{_example(windows, claim)}"
    )
    return "changed", words, Statement()


def _example(windows: Windows, claim: _Claim) -> str:
    """The middle one of the rows that strayed, unless its forecast is beyond any value seen."""
    term, read = claim.symptom.sign.terms[0], (windows.design, windows.rows, windows.previous)
    errors, strays = claim.after - _median(claim.before), np.flatnonzero(claim.is_hit)
    place = strays[np.argsort(np.abs(errors[strays]), kind="stable")[len(strays) // 2]]
    row, scaled = windows.split + np.flatnonzero(claim.rows)[place], term.numbers(*read)
    if not np.nanmin(scaled) <= (expected := scaled[row] - errors[place]) <= np.nanmax(scaled):
        return ""
    if term.unit:
        expected = math.copysign(math.expm1(abs(expected)) * term.unit, expected)
    seen = replace(term, unit=0.0).numbers(*read)[row]
    value, forecast = sentences.figures(float(seen), float(expected))
    return f", as at {value} where {forecast} was expected"
