"""The forward, backward and Viterbi passes. The keys' rows may be interleaved in any way.

`tables` holds the chances twice. A row that the first copy rules out is flagged, and takes the
second, in which zeros are raised. `beliefs` has a row for each row, and then those that were held.
"""

import numpy as np

from prequent.inference.factors import FIRST_VALUE, NODE, VALUES
from prequent.inference.links import FIRST_CHANCE, SIZE, Links
from prequent.inference.local import IMPOSSIBLE
from prequent.learning.sequences.steps import (
    ABSENT,
    FEW_STATES,
    STARTS,
    Flags,
    Scratch,
    Steps,
    predict,
    sum_row,
    untangle,
)
from prequent.network.cells import SET
from prequent.network.compiled import Codes, Floats, inlined, lean_kernel

_RESCALE_BELOW = 1e-100
_NEGLIGIBLE = 1e-300  # its reciprocal is still finite


@inlined
def _filter_row(
    links: Links,
    steps: Steps,
    chances: Floats,
    at: int,
    beliefs: Floats,
    flags: Flags,
    scratch: Scratch,
) -> float:
    """Returns the row's surprise, which is infinite if the chances rule it out."""
    out, previous = beliefs[at], steps.previous[at]
    belief = scratch.certain if previous == STARTS else beliefs[previous]
    is_tangled, own, logarithm = steps.is_tangled[at], steps.codes[steps.state, at], 0.0
    if is_tangled:
        logarithm, flagged = untangle(links, steps, chances, at, scratch)
        if flagged & ~flags[at] & IMPOSSIBLE:
            return np.inf
        flags[at] |= flagged
        predict(belief, scratch.matrix, 0, len(out), out)
    else:
        predict(belief, chances, steps.cells[steps.state, at], steps.lag_stride, out)
    whole = 0.0
    for state in range(len(out)):
        out[state] *= (own < 0) | is_tangled | (state == own)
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
    flags: Flags,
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
    flags: Flags,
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
        table, first, stride = chances, int(steps.cells[steps.state, at]), steps.lag_stride
        if is_tangled:
            untangle(links, steps, chances, at, scratch)
            table, first, stride = scratch.matrix, 0, states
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


@inlined
def _larger(first: float, second: float) -> float:
    """One instruction, since unlike `max` it need not care about NaN."""
    return first if first > second else second


@inlined
def _log_matrix(
    links: Links, steps: Steps, chances: Floats, at: int, scratch: Scratch
) -> tuple[float, int]:
    logarithm, flags = untangle(links, steps, chances, at, scratch)
    for cell in range(len(scratch.matrix)):
        scratch.matrix[cell] = np.log(scratch.matrix[cell])
    return logarithm, flags


@inlined
def _extend_paths(
    steps: Steps, at: int, bests: Floats, table: Floats, first: int, stride: int
) -> None:
    out, previous = bests[at], steps.previous[at]
    if previous == STARTS:
        for state in range(len(out)):
            out[state] = table[np.uint64(first + state)]
        return
    last, is_held = bests[previous], previous >= len(steps.previous)
    if is_held or len(out) <= FEW_STATES:
        for state in range(len(out)):
            best = last[0] + table[np.uint64(first + state)]
            for before in range(1, len(out)):
                own = last[before] + table[np.uint64(first + before * stride + state)]
                # The state before these rows is no part of the path, so it is summed out.
                best = np.logaddexp(best, own) if is_held else _larger(best, own)
            out[state] = best
        return
    for state in range(len(out)):
        out[state] = -np.inf
    for before in range(len(out)):
        best, row = last[before], first + before * stride
        for state in range(len(out)):
            out[state] = _larger(out[state], best + table[np.uint64(row + state)])


@lean_kernel
def best_paths(
    links: Links,
    steps: Steps,
    tables: Floats,
    scratch: Scratch,
    flags: Flags,
    logs: Floats,
    bests: Floats,
    apart: Floats,
    start: int,
    stop: int,
) -> None:
    """Give each row the log probability of the best path to each state.

    Each row's `apart` is the rest of its log probability, which is the same on every path.
    """
    for at in range(start, stop):
        out, own, is_tangled = bests[at], steps.codes[steps.state, at], steps.is_tangled[at]
        for raised in range(2):
            cells, logarithm, flagged = logs[raised], 0.0, 0
            if is_tangled:
                logarithm, flagged = _log_matrix(links, steps, tables[raised], at, scratch)
                _extend_paths(steps, at, bests, scratch.matrix, 0, len(out))
            else:
                _extend_paths(
                    steps, at, bests, cells, steps.cells[steps.state, at], steps.lag_stride
                )
            for node in range(len(steps.strides)):
                cell, stride = steps.cells[node, at], steps.strides[node]
                if cell == ABSENT or node == steps.state or (stride and is_tangled):
                    continue
                if not stride:
                    logarithm += cells[np.uint64(cell)]
                    continue
                for state in range(len(out)):
                    out[state] += cells[np.uint64(cell + state * stride)]
            best = -np.inf
            for state in range(len(out)):
                out[state] = out[state] if (own < 0) | is_tangled | (state == own) else -np.inf
                best = _larger(best, out[state])
            apart[at], flags[at] = logarithm, flags[at] | flagged
            if best + logarithm > -np.inf and not flagged & IMPOSSIBLE:
                break
            flags[at] |= IMPOSSIBLE


@lean_kernel
def trace_back(
    links: Links,
    steps: Steps,
    tables: Floats,
    scratch: Scratch,
    flags: Flags,
    logs: Floats,
    bests: Floats,
    apart: Floats,
    path: Codes,
    start: int,
    stop: int,
) -> None:
    """Fill `path`, which starts blank, and add each path's log probability to its last `apart`."""
    states = bests.shape[1]
    for at in range(stop - 1, start - 1, -1):
        if path[at] < 0:
            path[at] = bests[at].argmax()
            apart[at] += bests[at, path[at]]
        previous, raised = steps.previous[at], flags[at] & IMPOSSIBLE
        if previous == STARTS or previous >= len(path):
            continue
        table, first, stride = (
            logs[raised],
            int(steps.cells[steps.state, at]),
            steps.lag_stride,
        )
        if steps.is_tangled[at]:
            _log_matrix(links, steps, tables[raised], at, scratch)
            table, first, stride = scratch.matrix, 0, states
        best, chosen = -np.inf, 0
        for before in range(states):
            own = bests[previous, before] + table[np.uint64(first + before * stride + path[at])]
            best, chosen = _larger(best, own), before if own >= best else chosen
        path[previous] = chosen
