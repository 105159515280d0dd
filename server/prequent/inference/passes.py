"""The two passes over a junction tree, compiled, and the layout of the plan that they read.

Each step visits only the cells that agree with the evidence, and stores its result densely over
its unobserved variables, so every observed variable shrinks the work. The way back divides each
result cell's posterior among the products that made it.

`work` holds three regions of `plan[REGION]` slots (values, posteriors, offsets), then a record for
each step. The first two regions begin with the tables. An offset is a pair of places in one
integer: the left factor's in the low half, and the right factor's in the high half.
"""

import math

import numpy as np

from prequent.network.compiled import Codes, Floats, Integers, inlined, kernel

# The head of a plan. The number of states and the cells of each table follow it.
TABLES, TABLE_CELLS, STEPS, REGION, BUDGET, FIRST_STEP, FIRST_TERM, TAPE_CELLS, HEAD = range(9)
# A step, which its axes follow. A source is an earlier step counted from 1, or 0 for a table.
LEFT_SOURCE, RIGHT_SOURCE, TABLE_PLACES, SUMMED_AXES, KEPT_AXES, STEP_WIDTH = range(6)
# An axis. IN_RESULTS masks the halves whose factor is an earlier result with this variable.
VARIABLE, STATES, TABLE_STRIDES, IN_RESULTS, AXIS_WIDTH = range(5)
# What the way up leaves for the way back.
RESULT_AT, SUMMED_CELLS, KEPT_CELLS, ORIGIN, RECORD_WIDTH = range(5)

HALF = 32
LOW_HALF = 0x7FFF_FFFF

# NumPy integers, because numba would compile a kernel again for each Python constant.
SUM, LOG_SUM, LOG_MAX, _SUM_BY_LOGS = np.int64(0), np.int64(1), np.int64(2), np.int64(3)
"""Kinds of arithmetic. LOG_SUM and LOG_MAX take tables of logarithms, and the others chances."""
OVER_BUDGET = math.inf
"""Returned in place of a log probability when the evidence leaves over `plan[BUDGET]` cells."""

# The product of two values in this range is still a normal float.
_SMALLEST, _LARGEST = 1e-140, 1e10


@inlined
def at(index: int) -> np.uint64:
    """An index known not to be negative, which spares numba's wraparound test."""
    return np.uint64(index)


@inlined
def _left(pair: int) -> int:
    return pair & LOW_HALF


@inlined
def _right(pair: int) -> int:
    return (pair >> HALF) & LOW_HALF


@inlined
def _list_offsets(
    plan: Integers,
    axis: int,
    axes: int,
    evidence: Codes,
    slots: Integers,
    first: int,
    end: int,
    strides: int,
) -> tuple[int, int, int]:
    """Write, from slot `first`, an offset for each joint state of the unobserved axes.

    Returns how many (0 if they would reach `end`), the shift that the observed axes add to all
    of them, and the strides that the next axis has in earlier results.
    """
    slots[at(first)] = 0
    count, shift = 1, 0
    for _ in range(axes):
        code, stride = evidence[at(plan[at(axis + VARIABLE)])], plan[at(axis + TABLE_STRIDES)]
        if code >= 0:
            shift += code * stride
        else:
            states, result_stride = plan[at(axis + STATES)], strides & plan[at(axis + IN_RESULTS)]
            if first + count * states >= end:
                return 0, 0, 0
            stride += result_stride
            strides += result_stride * (states - 1)
            for slot in range(first, first + count * (states - 1)):
                slots[at(slot + count)] = slots[at(slot)] + stride
            count *= states
        axis += AXIS_WIDTH
    return count, shift, strides


@inlined
def _add_logs(
    work: Floats, slots: Integers, pair: int, first: int, end: int, arithmetic: np.int64
) -> float:
    highest = -math.inf
    for slot in range(first, end):
        term = pair + slots[at(slot)]
        highest = max(highest, work[_left(term)] + work[_right(term)])
    if arithmetic == LOG_MAX or highest == -math.inf:
        return highest
    total = 0.0
    for slot in range(first, end):
        term = pair + slots[at(slot)]
        total += math.exp(work[_left(term)] + work[_right(term)] - highest)
    return highest + math.log(total)


@inlined
def _collect(
    plan: Integers, chances: Floats, evidence: Codes, work: Floats, arithmetic: np.int64
) -> float:
    """The way up. NaN means that one factor spans more than plain floats can hold."""
    slots, region, top = work.view(np.int64), plan[REGION], plan[TABLE_CELLS]
    offsets, record = 2 * region, 3 * region
    if arithmetic == SUM:
        tiny = 0
        for cell in range(top):
            work[cell] = chance = chances[cell]
            tiny += (chance > 0) & (chance < _SMALLEST)
        if tiny:
            return math.nan
        work[top] = 1.0
    else:
        for cell in range(top):
            work[cell] = math.log(chances[cell]) if arithmetic == _SUM_BY_LOGS else chances[cell]
        work[top] = 0.0
    top += 1
    slots[record + RESULT_AT] = 0
    step, budget, log_scale = plan[FIRST_STEP], plan[BUDGET], 0.0
    for _ in range(plan[STEPS]):
        left = slots[at(3 * region + RECORD_WIDTH * plan[at(step + LEFT_SOURCE)] + RESULT_AT)]
        right = slots[at(3 * region + RECORD_WIDTH * plan[at(step + RIGHT_SOURCE)] + RESULT_AT)]
        origin = plan[at(step + TABLE_PLACES)] + left + (right << HALF)
        summed_axes, kept_axes = plan[at(step + SUMMED_AXES)], plan[at(step + KEPT_AXES)]
        step += STEP_WIDTH
        first = offsets + top
        summed, shift, strides = _list_offsets(
            plan, step, summed_axes, evidence, slots, first, 3 * region, 1 + (1 << HALF)
        )
        step += summed_axes * AXIS_WIDTH
        kept, more_shift, _ = _list_offsets(
            plan, step, kept_axes, evidence, slots, first + summed, 3 * region, strides
        )
        step += kept_axes * AXIS_WIDTH
        origin += shift + more_shift
        result = top + summed
        top = result + kept
        budget -= summed * kept
        if summed == 0 or kept == 0 or budget < 0 or top + 2 > region:
            return OVER_BUDGET
        record += RECORD_WIDTH
        slots[at(record + RESULT_AT)], slots[at(record + ORIGIN)] = result, origin
        slots[at(record + SUMMED_CELLS)], slots[at(record + KEPT_CELLS)] = summed, kept

        if arithmetic != SUM:
            for cell in range(result, top):
                pair = origin + slots[at(offsets + cell)]
                work[at(cell)] = _add_logs(work, slots, pair, first, first + summed, arithmetic)
            continue
        highest, lowest = 0.0, 1.0
        for cell in range(result, top):
            pair = origin + slots[at(offsets + cell)]
            total = work[_left(pair)] * work[_right(pair)]
            for slot in range(first + 1, first + summed):
                term = pair + slots[at(slot)]
                total += work[_left(term)] * work[_right(term)]
            work[at(cell)] = total
            highest, lowest = max(highest, total), min(lowest, total if total > 0 else 1.0)
        scale = 1.0
        if highest == 0:
            return -math.inf
        if lowest < _SMALLEST or highest > _LARGEST:
            if lowest / highest < _SMALLEST:
                return math.nan
            scale = 1 / highest
            log_scale += math.log(highest)
            for cell in range(result, top):
                work[at(cell)] *= scale
        work[at(result - 1)] = scale  # the values beside the summed offsets are free
    whole: float = work[top - 1]
    return log_scale + math.log(whole) if arithmetic == SUM else whole


@inlined
def _start_back(plan: Integers, work: Floats) -> int:
    """Give the last result all of the posterior, and return the place of its step's record."""
    region = plan[REGION]
    record: int = 3 * region + RECORD_WIDTH * plan[STEPS]
    root = work.view(np.int64)[record + RESULT_AT]
    for cell in range(root):
        work[at(region + cell)] = 0.0
    work[region + root] = 1.0
    return record


@inlined
def _distribute(plan: Integers, work: Floats, arithmetic: np.int64) -> None:
    """The way back. Under LOG_MAX, all of a cell's posterior goes to its first best product."""
    slots, region = work.view(np.int64), plan[REGION]
    offsets, record = 2 * region, _start_back(plan, work)
    for _ in range(plan[STEPS]):
        result, origin = slots[at(record + RESULT_AT)], slots[at(record + ORIGIN)]
        first, end = offsets + result - slots[at(record + SUMMED_CELLS)], offsets + result
        scale = work[at(result - 1)]
        for cell in range(result, result + slots[at(record + KEPT_CELLS)]):
            posterior, value = work[at(region + cell)], work[at(cell)]
            if posterior == 0:
                continue
            pair = origin + slots[at(offsets + cell)]
            ratio = posterior * scale / value
            for slot in range(first, end):
                term = pair + slots[at(slot)]
                left, right = _left(term), _right(term)
                if arithmetic == SUM:
                    share = work[left] * work[right] * ratio
                elif arithmetic != LOG_MAX:
                    share = posterior * math.exp(work[left] + work[right] - value)
                else:
                    share = posterior if work[left] + work[right] == value else 0.0
                    posterior -= share
                work[at(region + left)] += share
                work[at(region + right)] += share
        record -= RECORD_WIDTH


@inlined
def draw_back(plan: Integers, work: Floats, uniforms: Floats) -> None:
    """After `solve` under LOG_SUM, give one drawn cell of each table all of its posterior.

    Each step takes one of the `uniforms`, which are from [0, 1).
    """
    slots, region = work.view(np.int64), plan[REGION]
    offsets, record = 2 * region, _start_back(plan, work)
    for step in range(plan[STEPS]):
        result, summed = slots[record + RESULT_AT], slots[record + SUMMED_CELLS]
        cell, last = result, result + slots[record + KEPT_CELLS] - 1
        while cell < last and work[at(region + cell)] == 0:
            cell += 1
        pair, rest, drawn = slots[record + ORIGIN] + slots[offsets + cell], uniforms[step], 0
        for slot in range(offsets + result - summed, offsets + result):
            term = pair + slots[at(slot)]
            share = math.exp(work[_left(term)] + work[_right(term)] - work[cell])
            if share > 0 and rest >= 0:
                drawn, rest = term, rest - share
        work[region + _left(drawn)] = work[region + _right(drawn)] = 1.0
        record -= RECORD_WIDTH


@kernel
def solve(
    plan: Integers,
    chances: Floats,
    evidence: Codes,
    work: Floats,
    arithmetic: np.int64,
    back: np.bool_,
) -> float:
    """The log of the sum (or maximum) of the tables' product, over what agrees with the evidence.

    With `back`, the posterior of each table's cells is left from `work[plan[REGION]]` on. They are
    zeros unless the result is finite.
    """
    while True:
        total = _collect(plan, chances, evidence, work, arithmetic)
        if arithmetic != SUM or not math.isnan(total):
            break
        arithmetic = _SUM_BY_LOGS
    if back and math.isfinite(total):
        _distribute(plan, work, arithmetic)
    elif back:
        for cell in range(plan[TABLE_CELLS]):
            work[plan[REGION] + cell] = 0.0
    return total


@inlined
def sum_to_nodes(plan: Integers, evidence: Codes, work: Floats, out: Floats) -> None:
    """After `solve` on a network's families, write each node's posterior, node after node."""
    cell, place = plan[REGION], 0
    for node in range(plan[TABLES]):
        states, cells = plan[at(HEAD + 2 * node)], plan[at(HEAD + 2 * node + 1)]
        code = evidence[node]
        for state in range(states):
            total = 1.0 if state == code else 0.0
            state_cell = cell + state
            while code < 0 and state_cell < cell + cells:
                total += work[at(state_cell)]
                state_cell += states
            out[at(place + state)] = total
        cell += cells
        place += states
