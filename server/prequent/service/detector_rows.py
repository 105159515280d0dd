"""The rows and tables that a detector is fitted to, and rows in the form that it scores."""

import uuid
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from prequent.learning import encoder
from prequent.learning.batch import Batch
from prequent.learning.columns import Bins, Coder, to_numbers
from prequent.learning.design import Design
from prequent.learning.model import Model
from prequent.network.compiled import Codes, Floats, Integers
from prequent.plugin.beliefs import Beliefs
from prequent.plugin.detectors import Observations
from prequent.service import entries
from prequent.service.retained import Logged

"""Entries of rows, each after the number of rows that the model had once it was learned."""

_MOST_ROWS, _MOST_CELLS = 20_000, 2_000_000
_RUNS = 100
_FOLDS = 10
_TRUSTED_ROWS = 1_000
"""With fewer rows than this, a file's own tables say better what is usual."""
_LARGEST_NUMBER = 1e100
_TAIL_SHAPE = 0.25


@dataclass(frozen=True)
class Cells:
    """Rows by columns, as they travel to a worker."""

    codes: Codes
    numbers: Floats

    @classmethod
    def of(cls, design: Design, batches: Iterable[Batch]) -> "Cells":
        """The batches must have been accepted, though perhaps under another design."""
        names = [design.coders[column].name for column in _number_columns(design)]
        codes, numbers = [np.empty((0, len(design.coders)), np.int16)], [np.empty((0, len(names)))]
        for batch in batches:
            codes.append(encoder.settled_codes(design, batch).T)
            own = [to_numbers(name, batch.column(name)) for name in names]
            numbers.append(np.reshape(own, (len(names), batch.size)).T)
        return cls(np.vstack(codes), np.vstack(numbers).clip(-_LARGEST_NUMBER, _LARGEST_NUMBER))


@dataclass(frozen=True)
class Reference:
    """What is usual for a model at one row."""

    beliefs: Beliefs
    number_columns: Sequence[int]
    cells: Cells
    weights: Floats
    is_drawn: bool
    """Whether the rows were drawn from the network, for want of real ones."""
    key: str = field(default_factory=lambda: uuid.uuid4().hex)
    """By this a worker knows that it has the fit already."""

    @classmethod
    def of(cls, model: Model, logged: Logged, first_row: int) -> "Reference":
        """From the model's tables, and an even sample of its rows from `first_row` on."""
        design, beliefs = model.learner.design, _within_row(model)
        columns = _number_columns(design)
        most = min(_MOST_ROWS, _MOST_CELLS // len(design.coders))
        numbers = np.arange(first_row, model.rows)
        wanted = _in_runs(numbers[model.is_kept(numbers)], most)
        batches = [
            batch if batch.weights is None else batch.take(np.flatnonzero(batch.weights))
            for _, batch in picked(logged, wanted)
        ]
        weights = [np.ones(b.size) if b.weights is None else b.weights for b in batches]
        fewest = min(_TRUSTED_ROWS, most // 2) if model.spec.options.prior == "network" else 1
        if sum(map(len, weights)) >= fewest:
            cells, own_weights, options = (
                Cells.of(design, batches),
                np.hstack(weights),
                model.spec.options,
            )
            if (
                design.version > 1
                and options.forgetting in ("auto", "never")
                and (own_weights == 1).all()
            ):
                beliefs = beliefs.recounted(cells.codes, int(model.is_kept(numbers).sum()))
            return cls(
                beliefs if design.is_pinned else beliefs.simplified(),
                columns,
                cells,
                own_weights,
                False,
            )
        if model.spec.options.prior != "network":
            most = min(most, max(model.rows, 1))  # more draws would claim more than it has seen
        codes = beliefs.draw(most)
        own = [_drawn_numbers(design.coders[column], codes[:, column]) for column in columns]
        drawn = Cells(codes, np.reshape(own, (len(columns), most)).T)
        return cls(beliefs, columns, drawn, np.ones(most), True)

    def observations(self, cells: Cells) -> Observations:
        return Observations.of(self.beliefs, cells.codes, cells.numbers, self.number_columns)

    def usual(self) -> Observations:
        """Tables flatter the rows that they learned, which would make new rows seem strange."""
        rows = self.observations(self.cells)
        return rows if self.is_drawn else rows.held_out(_FOLDS)


def picked(logged: Logged, wanted: Integers) -> Iterator[tuple[Integers, Batch]]:
    """Those of the wanted rows that the entries hold, a batch at a time, with their numbers."""
    done = 0
    for rows_after, payload in logged:
        if (stop := int(np.searchsorted(wanted, rows_after))) > done:
            batch = entries.to_rows(payload)
            first_row = rows_after - batch.size
            own = wanted[done:stop][wanted[done:stop] >= first_row]
            if len(own):
                yield own, batch if len(own) == batch.size else batch.take(own - first_row)
        done = stop


def _in_runs(numbers: Integers, most: int) -> Integers:
    """Evenly spaced runs, within which rows still follow each other."""
    if len(numbers) <= most:
        return numbers
    length = most // _RUNS
    starts = np.arange(_RUNS) * (len(numbers) - length) // (_RUNS - 1)
    return np.take(numbers, np.add.outer(starts, np.arange(length)).ravel())


def _drawn_numbers(bins: Coder, states: Codes) -> Floats:
    """Even within a bin, and from a heavy tail in the two open ones.

    Among the bins' middles alone, any real number would stand out.
    """
    assert isinstance(bins, Bins)
    edges = np.clip([value for value, _ in bins.edges] or [0.0], -_LARGEST_NUMBER, _LARGEST_NUMBER)
    widths = [width for width in np.diff(edges) if width > 0] or [max(abs(edges[0]), 1.0)]
    shares = np.random.default_rng(list(bins.name.encode())).random(len(states))
    beyond = ((1 - shares) ** -_TAIL_SHAPE - 1) / _TAIL_SHAPE
    low, high = edges.take(states - 1, mode="clip"), edges.take(states, mode="clip")
    numbers = low + shares * (high - low)
    numbers += beyond * ((states == len(edges)) * widths[-1] - (states == 0) * widths[0])
    return np.asarray(numbers.clip(-_LARGEST_NUMBER, _LARGEST_NUMBER))


def _number_columns(design: Design) -> list[int]:
    return [column for column, coder in enumerate(design.coders) if isinstance(coder, Bins)]


def _within_row(model: Model) -> Beliefs:
    """The long-run tables, with previous rows and the calendar summed out of them.

    Short memories would call a row strange for differing from the last few dozen.
    """
    design, tables = model.learner.design, model.learner.tables
    columns, priors, counts = len(design.coders), [], []
    for node in range(columns):
        shape, parents = design.graph.shape(node), design.graph.parents[node]
        context = tuple(axis for axis, parent in enumerate(parents) if parent >= columns)
        priors.append(tables.prior(node).reshape(shape).mean(context).reshape(-1, shape[-1]))
        counts.append(tables.counts(node).reshape(shape).sum(context).reshape(-1, shape[-1]))
    return Beliefs(design.within_row.graph, priors, counts)
