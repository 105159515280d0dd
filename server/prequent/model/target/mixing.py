"""The stack's kernel: forecast from every table, mix the forecasts, and then learn the row.

A table with counts n forecasts p(k) in proportion to n(k) + STRENGTH b(k), where b is the overall
forecast. Its input to a mixer is ln(1 + n(k) / (STRENGTH b(k))): that is ln(p(k) / b(k)) but for
a constant, which the softmax drops.
"""

import math

import numpy as np

from prequent.encoding.weights import HEAVIEST
from prequent.model.target import contexts
from prequent.model.target.contexts import ABSENT, HALF_LIVES, MEMORIES
from prequent.model.target.method import softmax, total_of
from prequent.network.cells import BLANK
from prequent.network.compiled import Codes, Floats, Integers, inlined, kernel, subroutine

STRENGTH = 4.0
RATES = (0.004, 0.016, 0.064)
"""Each mixer's learning rate. Their recent losses decide which of them is heard."""

_PACE_SHARES = tuple(0.5 ** (1 / half_life) for half_life in (*HALF_LIVES, 256.0, 16.0, 4.0))
PACES = len(_PACE_SHARES)
"""The overall counts have the tables' memories, and a few more."""
_ROWS, _WEIGHT, TOTALS = range(3)
_COEFFICIENT, _SQUARES = range(2)
_MERIT_SHARE = 1 - 1 / 8192
_LOSS_SHARE = 1 - 1 / 512
_SQUARES_SHARE = 1 - 1 / 8192
_HASTE = 2.0
"""Tables overlap, and so share each step. The other inputs take steps this much larger."""
_HEAVIEST_STEP = 10.0
_SMALLEST = 1e-30


@subroutine
def _overall_forecasts(overall: Floats, bases: Floats, inputs: Floats) -> None:
    """The longest memory has a uniform prior of one row, and is the prior of the others."""
    classes = overall.shape[1]
    for pace in range(PACES):
        total = total_of(overall[pace]) + (STRENGTH if pace else 1.0)
        for state in range(classes):
            prior = STRENGTH * bases[0, state] if pace else 1 / classes
            bases[pace, state] = (overall[pace, state] + prior) / total
            inputs[state, pace] = math.log(bases[pace, state] / bases[0, state])


@inlined
def _dot(left: Floats, right: Floats) -> float:
    total = 0.0
    for at in range(len(left)):
        total += left[at] * right[at]
    return total


@inlined
def _step(pair: Floats, at: int, gradient: float, rate: float) -> None:
    """AdaGrad, with sums that fade so that the steps never die out."""
    pair[_SQUARES, at] = squares = _SQUARES_SHARE * pair[_SQUARES, at] + gradient * gradient
    pair[_COEFFICIENT, at] += rate * gradient / math.sqrt(squares + 1)


@subroutine
def _descend(pair: Floats, inputs: Floats, errors: Floats, rate: float, work: Floats) -> None:
    size = inputs.shape[1]
    for at in range(size):
        work[at] = 0.0
    for state in range(len(errors)):
        for at in range(size):
            work[at] += errors[state] * inputs[state, at]
    for at in range(size):
        _step(pair, at, work[at], rate)


@inlined
def _credit(
    merits: Floats, counts: Floats, age: int, bases: Floats, outcome: int, emphasis: float
) -> None:
    """Add the log of how much likelier a table made the outcome than the overall counts did."""
    for memory in range(MEMORIES):
        share = contexts.kept_share(memory, age)
        seen = share * counts[memory, outcome] / bases[memory, outcome]
        merit = math.log((seen + STRENGTH) / (share * total_of(counts[memory]) + STRENGTH))
        merits[memory] = _MERIT_SHARE * merits[memory] + emphasis * merit


@kernel
def tempered_in_turn(row_weights: Floats, outcomes: Codes, totals: Floats) -> Floats:
    """None above `HEAVIEST` times the mean of those before it, which starts at 1."""
    found, rows, total = np.empty(len(row_weights)), totals[_ROWS], totals[_WEIGHT]
    for row in range(len(found)):
        found[row] = min(row_weights[row], HEAVIEST * (total / rows if rows else 1.0))
        if outcomes[row] != BLANK and found[row] > 0:
            rows += 1
            total += found[row]
    return found


@kernel
def run(
    codes: Integers,
    values: Floats,
    outcomes: Codes,
    row_weights: Floats,
    learns: bool,
    members: Integers,
    tags: Integers,
    stamps: Integers,
    counts: Floats,
    totals: Floats,
    overall: Floats,
    merits: Floats,
    losses: Floats,
    pace_weights: Floats,
    weights: Floats,
    slopes: Floats,
    probabilities: Floats,
) -> None:
    classes, mixers, singles = overall.shape[1], len(losses), slopes.shape[2] - 1
    bases, paces = np.empty((PACES, classes)), np.empty((classes, PACES))
    inputs, linear = np.empty((classes, weights.shape[2])), np.ones(1 + singles)
    forecasts, say, errors = np.empty((mixers, classes)), np.empty(mixers), np.empty(classes)
    work, alone = np.empty(max(weights.shape[2], PACES)), np.empty(1, np.int64)
    for row in range(len(codes)):
        now = int(totals[_ROWS])
        _overall_forecasts(overall, bases, paces)
        for table in range(len(members)):
            slot = contexts.find(tags, contexts.tag_of(members[table], codes[row]))
            for memory in range(MEMORIES):
                share = 0.0 if slot == ABSENT else contexts.kept_share(memory, now - stamps[slot])
                for state in range(classes):
                    count = share * counts[slot, memory, state] if share else 0.0
                    odds = math.log(1 + count / (STRENGTH * bases[memory, state])) if count else 0.0
                    inputs[state, table * MEMORIES + memory] = odds
        for single in range(singles):
            linear[1 + single] = values[row, members[single, 0]]

        for mixer in range(mixers):
            for state in range(classes):
                logit = math.log(bases[0, state])
                logit += _dot(pace_weights[mixer, _COEFFICIENT], paces[state])
                logit += _dot(weights[mixer, _COEFFICIENT], inputs[state])
                for at in range(len(linear)):
                    logit += slopes[mixer, _COEFFICIENT, at, state] * linear[at]
                forecasts[mixer, state] = logit
            softmax(forecasts[mixer])
            say[mixer] = -losses[mixer]
        softmax(say)
        for state in range(classes):
            probabilities[row, state] = 0.0
            for mixer in range(mixers):
                probabilities[row, state] += say[mixer] * forecasts[mixer, state]

        outcome, weight = outcomes[row], row_weights[row]
        if not learns or outcome == BLANK or weight == 0:
            continue
        totals[_ROWS] += 1
        totals[_WEIGHT] += weight
        emphasis = min(weight * totals[_ROWS] / totals[_WEIGHT], _HEAVIEST_STEP)
        for mixer in range(mixers):
            loss = -math.log(max(forecasts[mixer, outcome], _SMALLEST))
            losses[mixer] = _LOSS_SHARE * losses[mixer] + emphasis * loss
            for state in range(classes):
                errors[state] = emphasis * ((state == outcome) - forecasts[mixer, state])
            rate = RATES[mixer]
            _descend(pace_weights[mixer], paces, errors, rate * _HASTE, work)
            _descend(weights[mixer], inputs, errors, rate, work)
            for at in range(len(linear)):
                for state in range(classes if linear[at] else 0):
                    _step(slopes[mixer, :, at], state, errors[state] * linear[at], rate * _HASTE)

        for view in range(len(merits)):
            alone[0] = view
            tag = contexts.tag_of(alone, codes[row])
            slot = contexts.find(tags, tag)
            if slot != ABSENT:
                _credit(merits[view], counts[slot], now - stamps[slot], bases, outcome, emphasis)
            contexts.add(tags, stamps, counts, tag, now, outcome, weight)
        for table in range(singles, len(members)):
            tag = contexts.tag_of(members[table], codes[row])
            contexts.add(tags, stamps, counts, tag, now, outcome, weight)
        for pace in range(PACES):
            for state in range(classes):
                faded = _PACE_SHARES[pace] * overall[pace, state]
                overall[pace, state] = faded if faded > _SMALLEST else 0.0
            overall[pace, outcome] += weight
