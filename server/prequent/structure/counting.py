"""Count families in a table of state codes: by bitsets where tables are small, else row by row."""

from typing import Any

import numpy as np
from numba.extending import intrinsic
from numpy.typing import NDArray

from prequent.network.compiled import Bits, Codes, Floats, Integers, inlined, kernel

"""One array row for each set of data rows, 64 data rows to a word."""

MOST_STATES_IN_BITS = 32
MOST_COUNTED_CELLS = 1 << 27
_MOST_INTERSECTIONS = 400
"""For one family. About this many cost as much as one pass over the rows."""
_WORDS_IN_A_STEP = 32


def pack(flags: NDArray[np.bool_]) -> Bits:
    """Padded to whole steps of the vector loop."""
    step = 8 * _WORDS_IN_A_STEP
    packed = np.packbits(flags, axis=-1, bitorder="little")
    padded = np.zeros((len(flags), -(-packed.shape[1] // step) * step), np.uint8)
    padded[:, : packed.shape[1]] = packed
    return padded.view(np.uint64)


def _popcount(typing_context: Any, word: Any) -> Any:
    return word(word), lambda context, builder, signature, operands: builder.ctpop(operands[0])


popcount = intrinsic(_popcount)


@inlined
def _intersect(a: Bits, i: int, b: Bits, j: int, out: Bits, k: int) -> int:
    total = np.uint64(0)
    for word in range(a.shape[1]):
        both = a[i, word] & b[j, word]
        out[k, word] = both
        total += popcount(both)
    return int(total)


@inlined
def _shared(a: Bits, i: int, b: Bits, j: int) -> int:
    total = np.uint64(0)
    for word in range(a.shape[1]):
        total += popcount(a[i, word] & b[j, word])
    return int(total)


@inlined
def _split(
    bits: Bits, first_bits: Integers, sizes: Integers, columns: Integers, kept: Bits
) -> tuple[Bits, Integers]:
    """The rows in each cell that has any, with the cell and its count. None, if they are many."""
    masks, found = kept, np.zeros((1, 2), np.int64)
    for column in columns:
        most = len(found) * sizes[column]
        if first_bits[column] < 0 or most > 2 * _MOST_INTERSECTIONS:
            return masks, found[:0]
        finer, cells = np.empty((most, bits.shape[1]), np.uint64), np.empty((most, 2), np.int64)
        used = 0
        for mask in range(len(found)):
            for state in range(sizes[column]):
                count = _intersect(masks, mask, bits, first_bits[column] + state, finer, used)
                cells[used, 0], cells[used, 1] = found[mask, 0] * sizes[column] + state, count
                used += count > 0
        masks, found = finer, cells[:used]
    return masks, found


@inlined
def _locate(codes: Codes, sizes: Integers, columns: Integers, states: int, out: Any) -> None:
    """Each row's cell, in a table that has room for `states` before its last column."""
    out[:] = 0
    for position, column in enumerate(columns):
        size, column_codes = (
            sizes[column] * (states if position == len(columns) - 1 else 1),
            codes[column],
        )
        for row in range(len(out)):
            out[row] = out[row] * np.uint32(size) + np.uint32(column_codes[row])


@kernel
def count_families(
    codes: Codes,
    sizes: Integers,
    bits: Bits,
    first_bits: Integers,
    kept: Bits,
    weights: Floats,
    node: int,
    parent_sets: Integers,
) -> tuple[Floats, Integers]:
    """The node's count table under each set, stacked, and the row at which each one starts.

    `first_bits` is -1 for a column without bitsets. Neighbouring sets that differ only in their
    last parent share the work on the others.
    """
    families, width = parent_sets.shape
    states, starts = sizes[node], np.zeros(families + 1, np.int64)
    for family in range(families):
        configurations = 1
        for parent in parent_sets[family]:
            if not 0 <= parent < len(sizes):
                raise IndexError("a parent is not one of the nodes, which count from 0")
            configurations = min(configurations * sizes[parent], MOST_COUNTED_CELLS + 1)
        starts[family + 1] = starts[family] + configurations
    if starts[-1] * states > MOST_COUNTED_CELLS:
        raise ValueError("these families have too many cells to count in one call")
    counts = np.zeros(starts[-1] * states)
    shared, cells = np.full(max(width, 1), node), np.empty(codes.shape[1], np.uint32)
    masks, found, located_for = kept, np.zeros((0, 2), np.int64), 0
    for family in range(families):
        is_new = family == 0
        for position in range(width - 1):
            is_new |= shared[position] != parent_sets[family, position]
            shared[position] = parent_sets[family, position]
        if is_new:
            (masks, found), located_for = _split(bits, first_bits, sizes, shared, kept), 0
        last = parent_sets[family, -1] if width else node
        size, table = sizes[last] if width else 1, counts[starts[family] * states :]
        if first_bits[last] >= 0 and 0 < len(found) * max(size - 1, 1) <= _MOST_INTERSECTIONS:
            for mask in range(len(found)):
                configuration, child_state = divmod(found[mask, 0], states)
                cell, left = configuration * size * states + child_state, found[mask, 1]
                for state in range(size - 1):
                    count = _shared(masks, mask, bits, first_bits[last] + state) if left else 0
                    table[cell + state * states], left = count, left - count
                table[cell + (size - 1) * states] = left
        else:
            if located_for != size:
                _locate(codes, sizes, shared, size, cells)
                located_for = size
            column, stride = codes[last], np.uint32(states if width else 0)
            for row in range(len(cells)):
                table[np.uint32(cells[row] + np.uint32(column[row]) * stride)] += weights[row]
    return counts.reshape(-1, states), starts
