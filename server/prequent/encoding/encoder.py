"""Check a batch and turn it into state codes. Nothing here changes a model."""

import math
from collections.abc import Container, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from prequent.encoding.batch import Batch, distinct
from prequent.encoding.columns import (
    MAX_INFERRED_STATES,
    UNKNOWN,
    Category,
    Coder,
    spelling_in,
    state_names,
)
from prequent.encoding.design import Design
from prequent.encoding.lags import NO_SLOTS
from prequent.errors import InvalidInput, quoted, suggestion
from prequent.network.cells import BLANK, SET
from prequent.network.compiled import Codes, Flags, Integers

# An inferred category stops taking new states at these sizes.
MAX_INFERRED_TABLE_CELLS = 100_000
MAX_INFERRED_MODEL_CELLS = 1_000_000
MAX_REASONS = 20
"""How many of a batch's bad rows are explained. All are counted."""

_ROW_BY_ROW = 16


@dataclass(frozen=True)
class Screening:
    """What to do about bad rows, and the number that messages give to the batch's first row."""

    skip_bad_rows: bool = False
    first_index: int = 0
    unread: Sequence[int] = ()
    """For each row that a feed could not even read, how many of the batch's came before it."""


@dataclass(frozen=True)
class NewState:
    row: int
    node: int
    name: str


@dataclass(frozen=True)
class Encoded:
    batch: Batch
    """The rows that were accepted."""
    codes: Codes
    """A value that an open category has not seen yet is UNKNOWN."""
    positions: Sequence[int]
    """Where the accepted rows stood in the batch that came."""
    set_aside: int = 0
    reasons: list[tuple[int, str]] = field(default_factory=list)
    slots: Integers = field(default_factory=lambda: NO_SLOTS)
    """Where each accepted row's key is remembered, once context has been added to the codes."""
    blamed: Sequence[str] = ()
    """For each row that was set aside, the column at fault."""

    def acceptance(self) -> Flags:
        """For each row that came, whether it was accepted."""
        is_accepted = np.full(self.batch.size + self.set_aside, not self.set_aside)
        if self.set_aside:
            is_accepted[list(self.positions)] = True
        return is_accepted


def check_columns(batch: Batch, known: frozenset[str]) -> None:
    if not (known.issuperset(batch.columns) and known.issuperset(batch.set_cells)):
        name = min({*batch.columns, *batch.set_cells} - known)
        raise InvalidInput(
            f"the model has no column {quoted(name)}{suggestion(name, sorted(known))}"
        )


def to_codes(design: Design, batch: Batch) -> Codes:
    if batch.size <= _ROW_BY_ROW and all(type(each) is list for each in batch.columns.values()):
        blanks, given = [None] * batch.size, batch.columns
        flat = [
            coder.code(value) for coder in design.coders for value in given.get(coder.name, blanks)
        ]
        return np.array(flat, np.int16).reshape(len(design.coders), batch.size)
    columns = [batch.column(coder.name) for coder in design.coders]
    codes = np.empty((len(columns), batch.size), np.int16)
    for coder, column, row in zip(design.coders, columns, codes, strict=True):
        coder.fill(column, row)
    return codes


def encode(
    design: Design, batch: Batch, screening: Screening, strict: Container[str] | None = None
) -> Encoded:
    """With `strict`, a bad cell in any other column does not make its row bad."""
    codes = to_codes(design, batch)
    if codes.min(initial=0) > UNKNOWN and not batch.set_cells:
        return Encoded(batch, codes, range(batch.size))
    is_closed = np.array(
        [not is_open(c) and (strict is None or c.name in strict) for c in design.coders], np.bool_
    )
    wrong = (codes == UNKNOWN) & is_closed[:, None]
    for node, is_set in _set_cells(design, batch):
        wrong[node] |= is_set & (codes[node] == BLANK)
    is_bad = wrong.any(axis=0)
    # By name, so that the message does not depend on the order of the columns.
    nodes = np.array(sorted(np.flatnonzero(wrong.any(axis=1)), key=lambda n: design.coders[n].name))
    if not len(nodes):
        return Encoded(batch, codes, range(batch.size))
    blamed = nodes[wrong[nodes][:, is_bad].argmax(axis=0)].tolist()
    reasons = []
    for row, node in zip(np.flatnonzero(is_bad)[:MAX_REASONS].tolist(), blamed, strict=False):
        reason = _explain(design, batch, node, row, codes[node, row])
        if not screening.skip_bad_rows:
            raise InvalidInput(f"row {screening.first_index + row}: {reason}")
        reasons.append((screening.first_index + row, reason))
    kept, names = np.flatnonzero(~is_bad), [design.coders[node].name for node in blamed]
    accepted = (batch.take(kept), codes.take(kept, axis=1), kept.tolist())
    return Encoded(*accepted, len(names), reasons, blamed=names)


def _explain(design: Design, batch: Batch, node: int, row: int, code: int) -> str:
    coder = design.coders[node]
    if code == BLANK:
        return f"column {quoted(coder.name)} is marked as set, but is blank"
    labels, positions = distinct(coder.name, batch.column(coder.name)[row : row + 1])
    value = labels[positions[0]]
    return f"column {quoted(coder.name)} holds {quoted(value)}, which is not {coder.expectation}"


def is_open(coder: Coder) -> bool:
    return isinstance(coder, Category) and coder.is_open


def _set_cells(design: Design, batch: Batch) -> list[tuple[int, NDArray[np.bool_]]]:
    coders = enumerate(design.coders if batch.set_cells else ())
    return [(node, batch.set_cells[c.name]) for node, c in coders if c.name in batch.set_cells]


def mark_set_cells(design: Design, batch: Batch, codes: Codes) -> None:
    for node, is_set in _set_cells(design, batch):
        codes[node, is_set & (codes[node] >= 0)] += SET


def settle(design: Design, batch: Batch, codes: Codes) -> Codes:
    """Finish codes, in place, for a use that adds no state: an unseen value counts as "other".

    Text that was let through in a column of numbers counts as a blank.
    """
    for node in np.flatnonzero(codes.min(axis=1, initial=0) == UNKNOWN):
        coder = design.coders[node]
        codes[node, codes[node] == UNKNOWN] = len(coder.states) - 1 if is_open(coder) else BLANK
    mark_set_cells(design, batch, codes)
    return codes


def settled_codes(design: Design, batch: Batch) -> Codes:
    """The codes of rows that were accepted earlier, perhaps under another design."""
    return settle(design, batch, to_codes(design, batch))


def place_new_values(design: Design, batch: Batch, codes: Codes) -> list[NewState]:
    """Give each unseen value a code, in place, and say after which rows the states grow.

    A new value is scored and learned as "other". That state then takes the value's name, and a
    fresh "other" follows it, so every later row with the value has the same code. It stays in
    "other" if the column has 500 states, or if one more would take a table past 100,000 cells or
    the model past 1,000,000. Text in a column of numbers becomes a blank.
    """
    if codes.min(initial=0) > UNKNOWN:
        return []
    graph = design.graph
    sizes = list(graph.sizes)
    candidates = []
    placements = {}
    for node in np.flatnonzero(codes.min(axis=1) == UNKNOWN).tolist():
        rows = np.flatnonzero(codes[node] == UNKNOWN)
        if not is_open(design.coders[node]):
            codes[node, rows] = BLANK
            continue
        if _cells_added(design, sizes, graph.cells, node) is None:
            codes[node, rows] = sizes[node] - 1
            continue
        name = graph.names[node]
        names, first, positions = state_names(name, batch.column(name), rows)
        placements[node] = (rows, names, positions)
        candidates += [NewState(int(rows[at]), node, n) for at, n in zip(first, names, strict=True)]

    spellings = {node: spelling_in(graph.names[node]) for node in placements}
    cells, full = graph.cells, set()
    granted: dict[tuple[int, str], int] = {}
    new_states = []
    for candidate in sorted(candidates, key=lambda state: (state.row, state.node)):
        node = candidate.node
        if node in full or (key := (node, spellings[node](candidate.name))) in granted:
            continue
        if (added := _cells_added(design, sizes, cells, node)) is None:
            full.add(node)
            continue
        granted[key] = sizes[node] - 1
        for member in _with_its_lag(design, node):
            sizes[member] += 1
        cells += added
        new_states.append(candidate)
    for node, (rows, names, positions) in placements.items():
        table = [granted.get((node, spellings[node](name)), sizes[node] - 1) for name in names]
        codes[node, rows] = np.array(table)[positions]
    return new_states


def _with_its_lag(design: Design, node: int) -> set[int]:
    return {node} if (lag := design.lag_of(node)) is None else {node, lag}


def _cells_added(design: Design, sizes: Sequence[int], cells: int, node: int) -> int | None:
    """By one more state of a column. None if there is no room for it."""
    growing = _with_its_lag(design, node)
    children = growing.union(design.families_of(node))
    touched = [(*design.graph.parents[child], child) for child in children]
    tables = [math.prod(sizes[m] + (m in growing) for m in family) for family in touched]
    added = sum(tables) - sum(math.prod(sizes[m] for m in family) for family in touched)
    has_room = sizes[node] < MAX_INFERRED_STATES and max(tables) <= MAX_INFERRED_TABLE_CELLS
    return added if has_room and cells + added <= MAX_INFERRED_MODEL_CELLS else None
