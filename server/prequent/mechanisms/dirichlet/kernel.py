"""The compiled loop that scores each row and then learns it.

docs/method.md gives the formulas. No result depends, even in its last bit, on where a batch starts
or ends: sums run in row order, and periodic work is tied to the row's number in the stream.
"""

from typing import Any

import numpy as np
from numba import boolean, float64, int16, int32, int64, typeof, types
from numpy.typing import NDArray

from prequent.inference.factors import MOST_STEPS, workspace
from prequent.inference.links import Links
from prequent.mechanisms.dirichlet import beliefs, blanks, lanes, stepping
from prequent.mechanisms.dirichlet.apart import Apart
from prequent.mechanisms.dirichlet.lanes import WIDTH, load, store
from prequent.mechanisms.dirichlet.layout import (
    BLOCK,
    MANY_STATES,
    MARGINAL_END,
    PARTS,
    RUN,
    STATES,
    TURN,
    locate,
)
from prequent.mechanisms.dirichlet.table_kernels import tabulate
from prequent.network.compiled import Codes, Floats, Integers, kernel, subroutine

NO_NEGATIVE_INDEXES = True  # a promise to the compiler

_WIDE_ROUNDS = 2  # a group with wide nodes has these too, for the two sums over their other states

_FLOATS, _RECORDS, _STATES = float64[::1], float64[:, ::1], float64[:, :, ::1]
_INTEGERS, _SEATS, _PAIR = int64[::1], int64[:, ::1], types.UniTuple(int64, 2)
_TABULATE = Apart(tabulate, types.void(_RECORDS, _STATES, _SEATS, int64, int64, _FLOATS, _FLOATS))
_LEARN_BLANKS = Apart(
    blanks.learn_blanks,
    types.Tuple((float64, int64))(
        *(_RECORDS, _STATES, _SEATS, _INTEGERS, types.NamedTuple((_SEATS, _INTEGERS), Links)),
        *(int16[::1], _PAIR, _FLOATS, _FLOATS, _FLOATS, boolean),
        typeof(workspace.py_func(0, 0, 0)),  # type: ignore[attr-defined]
        types.Tuple((int32[::1], _FLOATS, _FLOATS, _FLOATS)),
    ),
)
_tabulate_at, _learn_blanks_at = _TABULATE.call, _LEARN_BLANKS.call


def addresses(is_sampled: bool, has_blanks: bool) -> tuple[int, int]:
    """Of the kernels that `learn` calls only for such rows. They are half of its compiling."""
    return _TABULATE.address if is_sampled else 0, _LEARN_BLANKS.address if has_blanks else 0


@subroutine
def _learn_in(
    room: Any,
    seats: Integers,
    codes: Codes,
    tables: Floats,
    held: Floats,
    first_group: int,
    last_group: int,
    has_blanks: bool,
    records: Floats,
    states: Floats,
    parents: Integers,
    seat_of: Integers,
    link_nodes: Integers,
    link_relatives: Integers,
    settings: Floats,
    gains: Floats,
    weights: Floats,
    first_row: int,
    marks: Integers,
    sampled: Integers,
    progress: Integers,
    scores: Floats,
    flags: NDArray[np.uint8],
    history: Floats,
    chain: tuple[int, int],
    slots: Integers,
    tabulator: int,
    blank_learner: int,
) -> bool:
    """Advance each group from row `progress[group]` to the end of `codes`.

    Groups run one after another, unless blanks tie them together row by row; the blanks' part of
    each score then goes to the last row of `scores`. Returns early, with True, when a node's
    evidence crossed at the row before its group's progress: the caller restarts it and calls again.
    At each row count in `marks`, `history` gets the monitors' sums and the log evidence.
    Before each row in `sampled`, `tables` gets the forecast tables.
    A hidden Markov model gives its `chain`, and each row's slot among the beliefs that are `held`.
    The last two are the `addresses`.
    """
    lanes.align_stack()
    turns, rounds, found, row, offsets, chances, work, space, spare = room
    period, stop, links = len(gains) - 1, codes.shape[1], Links(link_nodes, link_relatives)
    span, block, lag = last_group - first_group if has_blanks else 1, len(found), chain[1]

    for lead in range(first_group, last_group, span):
        mark = sample = 0
        while progress[lead] < stop:
            at, base = progress[lead], 0
            rows = min(block, BLOCK - (first_row + at) % BLOCK, stop - at)
            run_gains, run_weights = gains[(first_row + at) % period :], weights[at:]
            for seat in range(lead * WIDTH, (lead + span) * WIDTH):
                runs, group = offsets[base + seat % WIDTH * RUN :], seat // WIDTH
                locate(seats[seat], parents, codes, at, turns[group] - 1, found[:rows], runs)
                base += rounds[group] * TURN * (seat % WIDTH == WIDTH - 1)

            taken, crossed = 0, False
            while taken < rows and not crossed:
                while sample < len(sampled) and sampled[sample] < first_row + at + taken:
                    sample += 1
                if sample < len(sampled) and sampled[sample] == first_row + at + taken:
                    first, last = lead * WIDTH, (lead + span) * WIDTH
                    gain, table = run_gains[taken], tables[sample]
                    _tabulate_at(tabulator, (records, states, seats, first, last, gain, table))
                    if lag >= 0 and codes[lag, at + taken] < 0:
                        beliefs.put_in_tables(held[slots[at + taken]], lag, links, table)
                    sample += 1
                until = (
                    min(sampled[sample] - first_row - at, rows) if sample < len(sampled) else rows
                )
                if has_blanks or rounds[lead] > turns[lead]:
                    until = taken + 1
                if has_blanks:
                    for node in range(len(row)):
                        row[node] = codes[node, at + taken]
                    newest = stepping.learning_fields(settings) * load(run_gains[until], 0)
                    store(work, 0, newest * run_weights[taken])
                    given = (
                        records,
                        states,
                        seats,
                        seat_of,
                        links,
                        row,
                        chain,
                        held[slots[at + taken] if lag >= 0 else 0],
                        run_gains[taken],
                        work,
                        settings[stepping.MIXES] > 0,
                        space,
                        spare,
                    )
                    scores[last_group, at + taken], flags[at + taken] = _learn_blanks_at(
                        blank_learner, given
                    )
                base = 0
                for group in range(lead, lead + span):
                    until, crossing = stepping.step_through(
                        records,
                        states[group],
                        settings,
                        seats[group * WIDTH, MARGINAL_END],
                        offsets[base:],
                        turns[group],
                        rounds[group],
                        run_gains,
                        run_weights,
                        chances[base // RUN * block :],
                        work,
                        flags[at:],
                        taken,
                        until,
                    )
                    if rounds[group] > turns[group]:
                        out = base // RUN * block + (taken * rounds[group] + turns[group]) * WIDTH
                        group_seats, gain = seats[group * WIDTH :], run_gains[taken]
                        stepping.sum_wide_nodes(
                            records, group_seats, offsets[base:], taken, gain, work, chances, out
                        )
                    crossed, base = crossed or crossing, base + rounds[group] * TURN
                taken = until

            done, base, must_report = first_row + at + taken, 0, False
            while mark < len(marks) and marks[mark] < done:
                mark += 1
            is_mark = mark < len(marks) and marks[mark] == done
            for group in range(lead, lead + span):
                state, first = states[group], group * WIDTH
                group_scores = scores[group, at : at + taken]
                stepping.add_to_monitors(
                    records,
                    state,
                    offsets[base:],
                    turns[group],
                    rounds[group],
                    chances[base // RUN * block :],
                    group_scores,
                )
                point = history[mark * is_mark, first : first + WIDTH * is_mark]
                must_report |= stepping.close_block(
                    records, state, seats[first:], settings, gains, done, point
                )
                progress[group], base = at + taken, base + rounds[group] * TURN
            if must_report:
                return True
    return False


@kernel
def learn(
    seats: Integers,
    codes: Codes,
    tables: Floats,
    held: Floats,
    others: Any,
    first_group: int,
    last_group: int,
    has_blanks: bool,
) -> bool:
    """Make room for `_learn_in`, which takes the `others`, and is faster for making no arrays."""
    turns, rounds = np.zeros(last_group, np.int64), np.zeros(last_group, np.int64)
    for group in range(first_group, last_group):
        turns[group] = stepping.count_turns(seats[group * WIDTH :])
        is_wide = seats[(group + 1) * WIDTH - 1, STATES] > MANY_STATES
        rounds[group] = turns[group] + _WIDE_ROUNDS * is_wide
    widths = rounds.sum() if has_blanks else rounds.max()
    block = max(min(BLOCK, 32 * BLOCK // widths, codes.shape[1]), 1)
    found, row = np.empty(block, np.int32), np.empty(len(codes), np.int16)
    offsets = np.empty(widths * TURN, np.int32)
    chances, work = lanes.scratch(widths * WIDTH * block), lanes.scratch(2 * PARTS * WIDTH)
    nodes, cells = len(codes) * has_blanks, tables.shape[1] * has_blanks
    space = workspace(nodes, cells, MOST_STEPS * has_blanks)
    spare = blanks.scratch(nodes, cells, held.shape[1])
    room = (turns, rounds, found, row, offsets, chances, work, space, spare)
    return _learn_in(room, seats, codes, tables, held, first_group, last_group, has_blanks, *others)


@kernel
def add_up(sums: Floats, parts: Floats) -> None:
    """Add each row of `parts` to `sums`, in order. NumPy's order depends on the array's shape."""
    for part in range(parts.shape[0]):
        for column in range(parts.shape[1]):
            sums[column] += parts[part, column]
