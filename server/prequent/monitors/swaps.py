"""Evidence, where tables wander, that two of a column's labels have been swapped.

Each table that the column is in may move no more than it usually does. But wander seldom moves
them all in just the way that a swap does, so this exact bet can win where the vaguer ones cannot.
"""

import math

import numpy as np

from prequent.encoding.design import Design
from prequent.network.cells import SET, STATE_BITS
from prequent.network.compiled import Floats, Integers, subroutine
from prequent.state.fields import Array, Field

LABELS = 6
"""Only a column's commonest labels are tested. A swap of rare ones would take too long to show."""
# A column's state is its labels, and then for each pair of them the evidence and its onset.
LABEL_ROW, _EVIDENCE, _ONSET = 0, 1, 1 + LABELS
# A link says how far one state of a column, or of its lag, moves a family's cell and its totals.
_HAS_LAG, _CELL_STEP, _TOTALS_STEP, _LAG_STEP = range(4)
LARGEST_RATIO = 20.0


def new_state(columns: int) -> Floats:
    state = np.zeros((columns, 1 + 2 * LABELS, LABELS))
    state[:, LABEL_ROW] = -1
    return state


def declare(state: Floats, sizes: Integers) -> dict[str, Field]:
    return {
        "swap_labels": Array(state, np.s_[:, LABEL_ROW], low=-1, high=sizes[:, None] - 1),
        "swap_evidence": Array(state, np.s_[:, _EVIDENCE:_ONSET]),
        "swap_onsets": Array(state, np.s_[:, _ONSET:]),
    }


def link(design: Design, node: int, families: list[int]) -> Integers:
    """One for each family that the column or its lag is in."""
    graph, lag, links = design.graph, design.lag_of(node), []
    for family in families:
        shape = [*graph.shape(family)[:-1], graph.sizes[family] + 1]
        steps: dict[int | None, int] = {
            parent: math.prod(shape[at + 1 :]) for at, parent in enumerate(graph.parents[family])
        }
        step = steps.get(node, 0)
        links.append((lag is not None, step + (family == node), step, steps.get(lag, 0)))
    return np.array(links, np.int64)


@subroutine
def forget(state: Floats) -> None:
    for first in range(LABELS):
        for second in range(LABELS):
            state[_EVIDENCE + first, second] = 0.0


@subroutine
def choose_labels(state: Floats, counts: Floats) -> None:
    """Give a label's place to any that is more common. The others keep their evidence."""
    labels = state[LABEL_ROW]
    for label in range(len(counts)):
        rarest, least, is_chosen = -1, counts[label], False
        for place in range(LABELS):
            is_chosen |= labels[place] == label
            count = counts[int(labels[place])] if labels[place] >= 0 else 0.0
            if count < least:
                rarest, least = place, count
        if rarest >= 0 and not is_chosen:
            labels[rarest] = label
            for place in range(LABELS):
                state[_EVIDENCE + rarest, place] = state[_EVIDENCE + place, rarest] = 0.0


@subroutine
def _moved(label: int, a: int, b: int) -> int:
    return b - a if label == a else a - b if label == b else 0


@subroutine
def advance(
    state: Floats,
    links: Integers,
    code: int,
    lag_code: int,
    places: Integers,
    counts: Floats,
    sizes: Integers,
    row: int,
    kept: float,
) -> tuple[float, float]:
    """Add a row to each pair's evidence, and return the strongest with its onset.

    `places` has each family's cell and totals in `counts`, or -1 where it was skipped.
    """
    strongest, onset, label = 0.0, 0.0, code if code < SET else -1
    previous = (lag_code & STATE_BITS) - 1 if links[0, _HAS_LAG] and lag_code >= 0 else -1
    for first in range(1, LABELS):
        a = int(state[LABEL_ROW, first])
        for second in range(first if a >= 0 else 0):
            b = int(state[LABEL_ROW, second])
            if b < 0:
                continue
            move, lag_move = _moved(label, a, b), _moved(previous, a, b)
            ratio = 1.0
            for family in range(len(links) if move or lag_move else 0):
                cell, totals = places[family, 0], places[family, 1]
                shift = lag_move * links[family, _LAG_STEP]
                other = cell + shift + move * links[family, _CELL_STEP]
                if cell >= 0 and other != cell:
                    other_totals = totals + shift + move * links[family, _TOTALS_STEP]
                    swapped = (counts[other] + 1 / sizes[family]) * (counts[totals] + 1)
                    recorded = (counts[cell] + 1) * (counts[other_totals] + 1)
                    ratio = min(ratio * swapped / recorded, 1e100)
            evidence = state[_EVIDENCE + first, second]
            if evidence == 0:
                state[_ONSET + first, second] = row
            evidence *= kept
            if ratio > 1 or (ratio < 1 and evidence > 0):
                evidence = max(evidence + np.log(min(ratio, LARGEST_RATIO)), 0.0)
            state[_EVIDENCE + first, second] = evidence
            if evidence > strongest:
                strongest, onset = evidence, state[_ONSET + first, second]
    return strongest, onset
