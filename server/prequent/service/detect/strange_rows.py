"""Choose the rows that an attached detector keeps.

The stream is cut into fixed spans, and each recent span keeps its strangest rows. So the state is
bounded, and does not depend on how the rows arrived.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from prequent.encoding.batch import Batch, distinct
from prequent.encoding.ignored import Ignored
from prequent.encoding.nested import without_ignored
from prequent.errors import InvalidInput
from prequent.network.compiled import Integers
from prequent.plugin.calibration import Verdicts
from prequent.service.rows.retained import Logged, picked

MOST_KEPT = 100
"""In each span, and so the most that can be listed."""
_SPANS = 10
_MOST_CELLS, _LONGEST_VALUE = 200, 100


def choose(
    kept: Sequence[tuple[int, float, float]], first_row: int, verdicts: Verdicts, recent_rows: int
) -> tuple[Integers, list[int]]:
    """Of the rows from `first_row` on, those to add; and of those that are kept, those to drop."""
    stop, span_rows = first_row + len(verdicts.score), -(-recent_rows // _SPANS)
    new = np.column_stack([np.arange(first_row, stop), verdicts.score, verdicts.tail])
    numbers, scores, tails = np.vstack([np.reshape(kept, (-1, 3)), new]).T
    rows = numbers.astype(np.int64)
    rows = rows[np.lexsort((-rows, -scores, tails, rows // span_rows))]
    spans = rows // span_rows
    places = np.arange(len(rows)) - np.searchsorted(spans, spans)
    stays = (places < MOST_KEPT) & (spans >= (stop - recent_rows) // span_rows)
    return np.sort(rows[stays & (rows >= first_row)]), rows[~stays & (rows < first_row)].tolist()


def describe(
    logged: Logged, rows: Integers, first_row: int, verdicts: Verdicts, columns: Sequence[str]
) -> list[dict[str, Any]]:
    """The rows as the store holds them."""
    described = []
    for numbers, batch in picked(logged, rows):
        values = _values(batch)
        for position, row in enumerate(numbers.tolist()):
            at = row - first_row
            pairs = zip(verdicts.blamed[at], verdicts.shares[at].tolist(), strict=True)
            blamed = {columns[column]: share for column, share in pairs if column >= 0}
            names = dict.fromkeys(name for name in (*blamed, *values) if name in values)
            cells = [(name, text) for name in names if (text := values[name][position])]
            described.append(
                {
                    "row_number": row,
                    "score": float(verdicts.score[at]),
                    "tail": float(verdicts.tail[at]),
                    "blamed": blamed,
                    "cells": {name: text[:_LONGEST_VALUE] for name, text in cells[:_MOST_CELLS]},
                }
            )
    return described


def shown(cells: Mapping[str, str], ignored: Ignored) -> dict[str, str]:
    """A row may have been kept before an update ignored some of it."""
    row = without_ignored(Batch(1, {name: [text] for name, text in cells.items()}), ignored)
    values = _values(row)
    return {name: text for name in cells if name in values and (text := values[name][0])}


def _values(batch: Batch) -> dict[str, list[str | None]]:
    """Also the columns that are not modelled, since an identifier is how people find a row."""
    values = {}
    for name in sorted(batch.columns):
        with suppress(InvalidInput):  # an ignored column may be unreadable
            labels, positions = distinct(name, batch.columns[name])
            values[name] = [labels[position] for position in positions]
    return values
