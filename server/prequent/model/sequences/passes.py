"""The forward and backward passes. The keys' rows may be interleaved in any way.

`tables` holds the chances twice. A row that the first copy rules out is flagged, and takes the
second, in which zeros are raised. `beliefs` has a row for each row, and then those that were held.
"""

import numpy as np

from prequent.inference.factors import FIRST_VALUE, NODE, VALUES
from prequent.inference.links import FIRST_CHANCE, SIZE, Links
from prequent.inference.local import IMPOSSIBLE
from prequent.model.sequences.steps import (
    ABSENT,
    STARTS,
    RowFlags,
    Scratch,
    Steps,
    find_step,
    predict,
    sum_row,
)
from prequent.network.cells import SET
from prequent.network.compiled import Floats, inlined, lean_kernel

_RESCALE_BELOW = 1e-100
_NEGLIGIBLE = 1e-300  # its reciprocal is still finite


@inlined
def _filter_row(
    links: Links,
    steps: Steps,
    chances: Floats,
    at: int,
    beliefs: Floats,
    flags: RowFlags,
    scratch: Scratch,
) -> float:
    """Returns the row's surprise, which is infinite if the chances rule it out."""
    out, previous = beliefs[at], steps.previous[at]
    belief = scratch.certain if previous == STARTS else beliefs[previous]
    is_tangled, state_code = steps.is_tangled[at], steps.codes[steps.state, at]
    first, lag_stride, logarithm, flagged = find_step(links, steps, chances, at, scratch)
    if is_tangled:
        if flagged & ~flags[at] & IMPOSSIBLE:
            return np.inf
        flags[at] |= flagged
    predict(belief, scratch.matrix if is_tangled else chances, first, lag_stride, out)
    whole = 0.0
    for state in range(len(out)):
        out[state] *= (state_code < 0) | is_tangled | (state == state_code)
        whole += out[state]
    apart = 1.0
    for node in range(len(steps.strides)):
        cell, stride = steps.cells[node, at], steps.strides[node]
        if cell == ABSENT or node == steps.state or (stride and is_tangled):
            continue
        if not stride:
            apart *= chances[np.uint64(cell)]
            if apart < _RESCALE_BELOW:
                logarithm, apart = logarithm + np.log(apart), 1.0
            continue
        if _NEGLIGIBLE < whole < _RESCALE_BELOW:
            logarithm += np.log(whole)
            for state in range(len(out)):
                out[state] /= whole
        whole = 0.0
        for state in range(len(out)):
            out[state] *= chances[np.uint64(cell + state * stride)]
            whole += out[state]
    if not whole > _NEGLIGIBLE:
        return np.inf
    scale = 1.0 / whole
    for state in range(len(out)):
        out[state] *= scale
    if whole < _RESCALE_BELOW:
        logarithm, whole = logarithm + np.log(whole), 1.0
    return float(-logarithm - np.log(whole * apart))


@lean_kernel
def forward(
    links: Links,
    steps: Steps,
    tables: Floats,
    scratch: Scratch,
    flags: RowFlags,
    beliefs: Floats,
    scores: Floats,
    start: int,
    stop: int,
) -> None:
    """Give each row its state's distribution and its surprise, given the rows up to it."""
    for at in range(start, stop):
        for raised in range(2):
            surprise = _filter_row(links, steps, tables[raised], at, beliefs, flags, scratch)
            if surprise < np.inf:
                break
            flags[at] |= IMPOSSIBLE
        if not surprise < np.inf:  # beyond a float's range, so the row leaves no belief
            surprise = -np.log(_NEGLIGIBLE)
            for state in range(len(scratch.even)):
                beliefs[at, state] = scratch.even[state]
        scores[at] = max(surprise, 0.0)


@inlined
def _count_cells(steps: Steps, at: int, smoothed: Floats, weight: float, counts: Floats) -> None:
    for node in range(len(steps.strides)):
        cell, stride = steps.cells[node, at], steps.strides[node]
        if cell == ABSENT or node == steps.state:
            continue
        if not stride:
            counts[np.uint64(cell)] += weight
        elif not steps.is_tangled[at]:
            for state in range(len(smoothed)):
                counts[np.uint64(cell + state * stride)] += weight * smoothed[state]


@inlined
def _count_tangled(
    links: Links,
    steps: Steps,
    chances: Floats,
    at: int,
    belief: Floats,
    weight: float,
    counts: Floats,
    scratch: Scratch,
) -> None:
    """Given the row's state, its other blanks owe nothing to later rows."""
    space, likelihood, most = scratch.space, scratch.predicted, 0.0
    for ratio in scratch.ratios:
        most = max(most, ratio)
    for state in range(len(likelihood)):
        likelihood[state] = scratch.ratios[state] / most
    _, _, families = sum_row(links, steps, chances, at, belief, likelihood, scratch)
    for factor in range(families):
        node, first = space.factors[factor, NODE], space.factors[factor, FIRST_VALUE]
        if node < len(steps.strides) and steps.codes[node, at] < SET:
            table, size = counts[links.nodes[node, FIRST_CHANCE] :], links.nodes[node, SIZE]
            for value in range(first, first + space.factors[factor, VALUES]):
                cell = space.configurations[value] * size + space.states[value]
                table[cell] += weight * space.posteriors[value]


@lean_kernel
def backward(
    links: Links,
    steps: Steps,
    tables: Floats,
    scratch: Scratch,
    flags: RowFlags,
    beliefs: Floats,
    weights: Floats,
    counts: Floats,
    start: int,
    stop: int,
) -> None:
    """Turn filtered beliefs into smoothed ones, in place. With weights, add the expected counts.

    This is the Rauch-Tung-Striebel form, whose figures are all probabilities and need no scaling.
    """
    predicted, ratios, states = scratch.predicted, scratch.ratios, len(scratch.even)
    for at in range(stop - 1, start - 1, -1):
        smoothed, previous = beliefs[at], steps.previous[at]
        belief = scratch.certain if previous == STARTS else beliefs[previous]
        chances, is_tangled = tables[flags[at] & IMPOSSIBLE], steps.is_tangled[at]
        first, stride, _, _ = find_step(links, steps, chances, at, scratch)
        table = scratch.matrix if is_tangled else chances
        predict(belief, table, first, stride, predicted)
        for state in range(states):
            ratios[state] = smoothed[state] / max(predicted[state], _NEGLIGIBLE)
        weight = weights[at] if len(weights) and not flags[at] & IMPOSSIBLE else 0.0
        if weight:
            _count_cells(steps, at, smoothed, weight, counts)
            if is_tangled:
                _count_tangled(links, steps, chances, at, belief, weight, counts, scratch)
        for before in range(len(belief)):
            total, row = 0.0, first + before * stride
            for state in range(states):
                total += table[np.uint64(row + state)] * ratios[state]
            if weight and not is_tangled:
                share = weight * belief[before]
                for state in range(states):
                    cell = np.uint64(row + state)
                    counts[cell] += table[cell] * ratios[state] * share
            if previous != STARTS:
                belief[before] *= total
