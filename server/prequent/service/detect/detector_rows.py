"""The rows and tables that a detector is fitted to, and rows in the form that it scores.

The usual rows are the retained ones, less any that were rolled back or have no weight. A model with
none has them drawn from its network, as does one with a file's tables and few rows. Without a
file's tables, no more are drawn than the model has learned.
"""

import hashlib
import uuid
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from prequent.encoding import encoder
from prequent.encoding.batch import Batch, distinct
from prequent.encoding.columns import Bins, Coder, spelling_in, to_numbers
from prequent.encoding.design import Design
from prequent.encoding.weights import tempered
from prequent.model.model import Model
from prequent.network.compiled import Codes, Floats, Integers
from prequent.plugin.beliefs import Beliefs
from prequent.plugin.detectors import Observations
from prequent.service.rows.retained import Logged, first_logged_row, picked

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
    keys: Integers | None = None

    @classmethod
    def of(cls, design: Design, batches: Iterable[Batch], grouped_by: str = "") -> "Cells":
        """The batches must have been accepted, though perhaps under another design."""
        return cls.of_coded(
            design, ((batch, encoder.settled_codes(design, batch)) for batch in batches), grouped_by
        )

    @classmethod
    def of_coded(
        cls, design: Design, batches: Iterable[tuple[Batch, Codes]], grouped_by: str = ""
    ) -> "Cells":
        names = [design.coders[column].name for column in _number_columns(design)]
        codes, numbers = [np.empty((0, len(design.coders)), np.int16)], [np.empty((0, len(names)))]
        keys = [np.empty(0, np.int64)]
        for batch, by_node in batches:
            if grouped_by:
                keys.append(_keys(batch, grouped_by))
            codes.append(by_node[: len(design.coders)].T)
            by_column = [to_numbers(name, batch.column(name)) for name in names]
            numbers.append(np.reshape(by_column, (len(names), batch.size)).T)
        clipped = np.vstack(numbers).clip(-_LARGEST_NUMBER, _LARGEST_NUMBER)
        return cls(np.vstack(codes), clipped, np.concatenate(keys) if grouped_by else None)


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
    def of(cls, model: Model, logged: Logged, first_row: int, grouped_by: str = "") -> "Reference":
        """From the model's tables, and an even sample of its rows from `first_row` on."""
        design, options, beliefs = model.learner.design, model.spec.options, _within_row(model)
        columns = _number_columns(design)
        most = min(_MOST_ROWS, _MOST_CELLS // len(design.coders))
        if logged:  # the byte caps may have taken the oldest rows
            first_row = max(first_row, first_logged_row(logged))
        numbers = np.arange(first_row, model.rows)
        numbers = numbers[model.is_kept(numbers)]
        wanted = {*design.columns, grouped_by}
        batches = [
            batch if batch.weights is None else batch.take(np.flatnonzero(batch.weights))
            for _, batch in picked(logged, _in_runs(numbers, most), wanted, model.spec.ignore)
        ]
        fewest = min(_TRUSTED_ROWS, most // 2) if options.prior == "network" else 1
        if sum(batch.size for batch in batches) >= fewest:
            cells = Cells.of(design, batches, grouped_by)
            weights = tempered(np.hstack([b.row_weights for b in batches]))
            counts_rows = options.forgetting in ("auto", "never") and (weights == 1).all()
            beliefs = beliefs.without_outsized(cells.codes, weights, model.rows)
            if design.version > 1 and counts_rows:
                beliefs = beliefs.recounted(cells.codes, len(numbers))
            if not design.is_pinned:
                beliefs = beliefs.simplified()
            return cls(beliefs, columns, cells, weights, is_drawn=False)
        if options.prior != "network":
            most = min(most, max(model.rows, 1))  # more draws would claim more than it has seen
        codes = beliefs.draw(most)
        by_column = [_drawn_numbers(design.coders[column], codes[:, column]) for column in columns]
        no_keys = np.zeros(most, np.int64) if grouped_by else None
        drawn = Cells(codes, np.reshape(by_column, (len(columns), most)).T, no_keys)
        return cls(beliefs, columns, drawn, np.ones(most), is_drawn=True)

    def observations(self, cells: Cells) -> Observations:
        return Observations.of(
            self.beliefs, cells.codes, cells.numbers, self.number_columns, cells.keys
        )

    def usual(self) -> Observations:
        """Tables flatter the rows that they learned, which would make new rows seem strange."""
        rows = self.observations(self.cells)
        return rows if self.is_drawn else rows.held_out(_FOLDS)


def _keys(batch: Batch, name: str) -> Integers:
    """Hashes of the raw values, since codes lump new and rare ones together. 0 for a blank."""
    labels, positions = distinct(name, batch.column(name))
    spelled, hashes = spelling_in(name), np.zeros(len(labels), np.int64)
    for place, label in enumerate(labels):
        if label and label.strip():
            digest = hashlib.blake2b(spelled(label.strip()).encode(), digest_size=8).digest()
            hashes[place] = int.from_bytes(digest, signed=True)
    return hashes.take(positions)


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

    Short memories would call a row strange for differing from the last few dozen. The prior
    stays flat: one that backs off, as in queries, finds planted outliers less well.
    """
    design, tables = model.learner.design, model.learner.tables
    columns, priors, counts = len(design.coders), [], []
    for node in range(columns):
        shape, parents = design.graph.shape(node), design.graph.parents[node]
        context = tuple(axis for axis, parent in enumerate(parents) if parent >= columns)
        priors.append(tables.prior(node).reshape(shape).mean(context).reshape(-1, shape[-1]))
        counts.append(tables.counts(node).reshape(shape).sum(context).reshape(-1, shape[-1]))
    return Beliefs(design.within_row.graph, priors, counts)
