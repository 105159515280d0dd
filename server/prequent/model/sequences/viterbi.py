"""The likeliest path. `tables` is as in `passes`, and `logs` holds its logarithms."""

import numpy as np

from prequent.inference.links import Links
from prequent.inference.local import IMPOSSIBLE
from prequent.model.sequences.steps import (
    ABSENT,
    FEW_STATES,
    STARTS,
    RowFlags,
    Scratch,
    Steps,
    find_step,
)
from prequent.network.compiled import Codes, Floats, inlined, lean_kernel


@inlined
def _larger(first: float, second: float) -> float:
    """One instruction, since unlike `max` it need not care about NaN."""
    return first if first > second else second


@inlined
def _find_log_step(
    links: Links, steps: Steps, chances: Floats, at: int, scratch: Scratch
) -> tuple[int, int, float, int]:
    found = find_step(links, steps, chances, at, scratch)
    if steps.is_tangled[at]:
        for cell in range(len(scratch.matrix)):
            scratch.matrix[cell] = np.log(scratch.matrix[cell])
    return found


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
                candidate = last[before] + table[np.uint64(first + before * stride + state)]
                # The state before these rows is no part of the path, so it is summed out.
                best = np.logaddexp(best, candidate) if is_held else _larger(best, candidate)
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
    flags: RowFlags,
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
        out, state_code, is_tangled = bests[at], steps.codes[steps.state, at], steps.is_tangled[at]
        for raised in range(2):
            cells, chances = logs[raised], tables[raised]
            first, step, logarithm, flagged = _find_log_step(links, steps, chances, at, scratch)
            _extend_paths(steps, at, bests, scratch.matrix if is_tangled else cells, first, step)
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
                agrees = (state_code < 0) | is_tangled | (state == state_code)
                out[state] = out[state] if agrees else -np.inf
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
    flags: RowFlags,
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
        first, stride, _, _ = _find_log_step(links, steps, tables[raised], at, scratch)
        table = scratch.matrix if steps.is_tangled[at] else logs[raised]
        best, chosen = -np.inf, 0
        for before in range(states):
            cell = np.uint64(first + before * stride + path[at])
            candidate = bests[previous, before] + table[cell]
            best, chosen = _larger(best, candidate), before if candidate >= best else chosen
        path[previous] = chosen
