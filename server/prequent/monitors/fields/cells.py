"""What some rows show of their fields. What is said of a cell rests on its row and earlier ones."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from prequent.encoding.batch import Batch
from prequent.encoding.cell_types import odd_cells
from prequent.encoding.columns import Bins
from prequent.encoding.design import Design
from prequent.encoding.encoder import to_codes
from prequent.encoding.new_fields import has_value
from prequent.monitors.fields.arrival import Arrival
from prequent.monitors.fields.matter import RENAMED, RETYPED, Kind
from prequent.network.cells import BLANK, SET
from prequent.network.compiled import Codes, Flags

Excuses = NDArray[np.uint8]
"""Columns by rows: 0, or else what is wrong with the cell is known, and no other test's concern."""
NOT_FOR_PERIODS, NOT_BLANK = 1, 2
"""The second implies the first."""


@dataclass(frozen=True)
class Cells:
    lacks: Flags
    """Columns by rows: whether the column has no value of any type under its own name."""
    excuses: Excuses
    hits: dict[tuple[Kind, str], Flags]
    unjudged: dict[str, Flags]
    """For each new field that is yet to be judged, the rows with a value."""

    @property
    def is_blank(self) -> Flags:
        return np.asarray(self.lacks & (self.excuses != NOT_BLANK))


def first_new_states(design: Design) -> Codes:
    """For each column, the lowest code of a value that came after its fit."""
    return np.array([SET if isinstance(c, Bins) else c.fitted for c in design.coders], np.int16)


def read(
    design: Design, batch: Batch, codes: Codes, first_new: Codes, arrivals: Mapping[str, Arrival]
) -> Cells:
    """The codes are as `to_codes` gives them."""
    cells = Cells(codes == BLANK, np.zeros(codes.shape, np.uint8), {}, {})
    lowest, is_number = codes.min(axis=1), first_new == SET
    may_be_odd = (lowest < BLANK) | (is_number & (lowest < 0)) | (codes.max(axis=1) >= first_new)
    for node in np.flatnonzero(may_be_odd).tolist():
        coder = design.coders[node]
        if (odd := odd_cells(coder, batch.column(coder.name), codes[node])) is not None:
            cells.hits[RETYPED, coder.name], cells.lacks[node, odd] = odd, False
            cells.excuses[node, odd] = NOT_BLANK if is_number[node] else 0
    for name in batch.columns.keys() - design.known_columns:
        if (arrival := arrivals.get(name)) is None or not arrival.is_judged:
            cells.unjudged[name] = present = has_value(name, batch.columns[name])
            rows = np.flatnonzero(present)
            for old in design.columns.keys() & (arrival.perhaps_replaces if arrival else ()):
                node = design.columns[old]
                moved = rows[np.logical_and.accumulate(cells.lacks[node, rows])]
                cells.excuses[node, moved] = NOT_BLANK
    for name, arrival in arrivals.items():
        if arrival.replaces in design.columns:
            _read_twins(cells, design, batch, arrival.replaces, name)
    return cells


def excuses_of(design: Design, batch: Batch) -> Excuses:
    """For earlier rows that a new version learns from: text among numbers is no blank."""
    return read(
        design,
        batch.without(frozenset(batch.columns) - design.known_columns),
        to_codes(design, batch),
        first_new_states(design),
        {},
    ).excuses


def _read_twins(cells: Cells, design: Design, batch: Batch, old: str, new: str) -> None:
    """Either name's value makes up for the other's blank."""
    node = design.columns[old]
    is_moved = cells.lacks[node] & has_value(new, batch.column(new))
    cells.hits[RENAMED, old] = is_moved | cells.hits.get((RENAMED, old), False)
    cells.excuses[node, is_moved] = NOT_BLANK
    if (twin := design.columns.get(new)) is not None:
        cells.excuses[twin, cells.lacks[twin] & ~cells.lacks[node]] = NOT_BLANK
