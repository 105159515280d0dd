"""Rows of a hidden Markov model, and the questions that can be put to them under any tables."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from prequent.encoding.design import Design, lag_name
from prequent.errors import InvalidInput, LimitExceeded, listed, quoted
from prequent.inference.effort import spend
from prequent.inference.links import link, logs_of
from prequent.inference.local import ZERO_SCORED_AT
from prequent.mechanisms.dirichlet.forecast import LOWEST_CHANCE
from prequent.model.sequences import passes, viterbi
from prequent.model.sequences.steps import RowFlags, Steps, link_rows, locate, new_scratch
from prequent.network.cells import BLANK
from prequent.network.compiled import Codes, Floats, Integers

MOST_BELIEF_CELLS = 100_000_000
_STEPS_AT_ONCE = 1 << 24
_STEPS_TO_UNTANGLE_A_CELL = 8


@dataclass(frozen=True)
class Filtered:
    beliefs: Floats
    """A row for each row, and then the beliefs that were held from before them."""
    scores: Floats
    flags: RowFlags


@dataclass(frozen=True)
class Path:
    states: Codes
    log_probability: float
    """Of the path and the observed cells together."""
    flags: RowFlags


def check_chain(design: Design) -> None:
    if design.chain:
        return
    if len(found := design.chained_columns) > 1:
        raise InvalidInput(
            f"a hidden Markov model has one state, but {listed(found)} each depend on their "
            "own previous value and have children; keep that for one of them"
        )
    raise InvalidInput(
        "the model is no hidden Markov model: it needs a variable with declared states, say "
        f"'state', with declared edges from {quoted(lag_name('state'))} to it and from it to "
        "another column"
    )


def check_size(design: Design, rows: int) -> None:
    assert design.chain
    if rows * (states := design.graph.sizes[design.chain.state]) > MOST_BELIEF_CELLS:
        raise LimitExceeded(
            f"{rows:,} rows by {states:,} states are over the limit of {MOST_BELIEF_CELLS:,} "
            "beliefs; use fewer rows at a time, or a smaller `retain_rows`"
        )


class Sequences:
    def __init__(
        self, design: Design, codes: Codes, slots: Integers, held: Floats | None = None
    ) -> None:
        """`slots` tells the keys apart, and `held` has each slot's belief before these rows."""
        assert design.chain
        (state, lag), graph, self.rows = design.chain, design.graph, codes.shape[1]
        check_size(design, self.rows)
        self._links, self._states = link(graph), graph.sizes[state]
        codes = np.ascontiguousarray(codes)
        previous, held_slots = link_rows(slots, codes[lag])
        assert held is not None or not len(held_slots)
        self._held = np.zeros((0, self._states)) if held is None else held[held_slots]
        located = locate(self._links, codes, len(design.coders), state, lag)
        self._steps = Steps(codes, state, lag, *located, previous)
        tangles = bool(self._steps.is_tangled.any())
        self._scratch = new_scratch(len(codes), graph.cells, self._states, tangles)
        cost = self._states * (self._states + len(codes))
        cost += tangles * graph.cells * _STEPS_TO_UNTANGLE_A_CELL
        self._chunk_rows = max(_STEPS_AT_ONCE // cost, 1)

    def filter(self, chances: Floats) -> Filtered:
        """Each row's state given its key's rows up to it. `chances` has the tables end to end."""
        filtered = self.unfiltered()
        for _ in self.forward(chances, filtered):
            spend()
        return filtered

    def smooth(self, chances: Floats) -> Filtered:
        """Each row's state given all of its key's rows."""
        filtered = self.filter(chances)
        for _ in self.backward(chances, filtered, np.zeros(0), np.zeros(0)):
            spend()
        return filtered

    def previous_states(self, chances: Floats) -> Floats:
        """The state before each row, given the rows up to and with it. 0 where that is known."""
        filtered, previous = self.filter(chances), self._steps.previous
        rows, is_carried = self.rows, previous >= 0
        # Each row is smoothed as if it were the last, against a copy of the belief before it.
        apart = np.vstack([filtered.beliefs[:rows], filtered.beliefs[previous]])
        steps = self._steps._replace(
            previous=np.where(is_carried, rows + np.arange(rows), previous)
        )
        shared = (self._links, steps, _with_zeros_raised(chances), self._scratch, filtered.flags)
        for start, stop in self._chunks():
            spend()
            passes.backward(*shared, apart, np.zeros(0), np.zeros(0), start, stop)
        return np.asarray(apart[rows:] * is_carried[:, None])

    def best_path(self, chances: Floats) -> Path:
        """The likeliest states of all rows together, with the other blanks summed out."""
        tables, start = _with_zeros_raised(chances), self.unfiltered()
        bests, apart, path = start.beliefs, start.scores, np.full(self.rows, BLANK, np.int16)
        logs, bests[self.rows :] = logs_of(tables), logs_of(self._held)
        shared = (self._links, self._steps, tables, self._scratch, start.flags, logs, bests, apart)
        for chunk in self._chunks():
            spend()
            viterbi.best_paths(*shared, *chunk)
        for chunk in reversed(self._chunks()):
            spend()
            viterbi.trace_back(*shared, path, *chunk)
        return Path(path, float(apart.sum()), start.flags)

    def unfiltered(self) -> Filtered:
        beliefs = np.empty((self.rows + len(self._held), self._states))
        beliefs[self.rows :] = self._held
        return Filtered(beliefs, np.empty(self.rows), np.zeros(self.rows, np.uint8))

    def forward(self, chances: Floats, out: Filtered) -> Iterator[int]:
        """Fill `out`, and now and then say how many rows are done."""
        shared = (self._links, self._steps, _with_zeros_raised(chances), self._scratch, out.flags)
        for start, stop in self._chunks():
            passes.forward(*shared, out.beliefs, out.scores, start, stop)
            yield stop

    def backward(
        self, chances: Floats, out: Filtered, weights: Floats, counts: Floats
    ) -> Iterator[int]:
        """The same for smoothing. With weights, the rows' expected counts go into `counts`."""
        shared = (self._links, self._steps, _with_zeros_raised(chances), self._scratch, out.flags)
        for start, stop in reversed(self._chunks()):
            passes.backward(*shared, out.beliefs, weights, counts, start, stop)
            yield self.rows - start

    def _chunks(self) -> list[tuple[int, int]]:
        starts = range(0, self.rows, self._chunk_rows)
        return [(start, min(start + self._chunk_rows, self.rows)) for start in starts]


def _with_zeros_raised(chances: Floats) -> Floats:
    is_zero = chances <= 2 * LOWEST_CHANCE
    return np.array([np.where(is_zero, 0.0, chances), np.where(is_zero, ZERO_SCORED_AT, chances)])
