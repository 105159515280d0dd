"""The rows in a slice, and the search for a slice of several columns."""

from collections.abc import Mapping

import numpy as np

from prequent.clock.search import Conditions, best_slice
from prequent.clock.slices import MOST_SLICES
from prequent.diff.evidence import evidence_of
from prequent.diff.pair import Pair
from prequent.diff.strata import one_group
from prequent.diff.variables import Form
from prequent.diff.views import Views
from prequent.network.compiled import Floats, Integers

UNTRIED = -1.0
"""In place of evidence, for a value that cannot be a slice."""
_MANY_ROWS, _FEW_VALUES = 80_000, 3
"""Among many rows, a slice's values stand out one at a time, so few need be tried together."""


def rows_within(pair: Pair, where: Conditions) -> Integers:
    """A value that is new is set against all the rows before."""
    is_in = np.ones(pair.rows, np.bool_)
    for column, states in where:
        form = pair.variables[column].slices
        meets = np.isin(np.arange(form.size), states).take(form.codes)
        meets[: pair.rows_before] |= not meets[: pair.rows_before].any()
        is_in &= meets
    return np.flatnonzero(is_in)


def deepest(
    pair: Pair, views: Views, place: int, weights: Floats | None, promise: Mapping[int, Floats]
) -> Conditions:
    """For one view. `promise` has, for some columns, the evidence within each value alone."""
    columns = sorted(column for column, each in promise.items() if each.max() > UNTRIED)
    room = _FEW_VALUES if pair.rows > _MANY_ROWS else (MOST_SLICES - 1) // len(columns)
    values, tables, groups = [0], [], one_group(pair.rows)
    for column in columns:
        evidence = promise[column]
        chosen = np.argsort(-evidence, kind="stable")[: min(room, (evidence > UNTRIED).sum())]
        table = np.zeros(len(evidence), np.int64)
        table[chosen] = 1 + np.arange(len(chosen))
        codes = pair.variables[column].slices.codes
        groups = groups.crossed(Form(table.take(codes), len(chosen) + 1))
        tables.append(np.where(table, table + len(values) - 1, 0))
        values += chosen.tolist()
    # Rows that agree in all these columns are searched as one.
    examples = np.zeros(groups.size, np.int64)
    examples[groups.codes] = np.arange(pair.rows)
    places = np.column_stack(
        [t[pair.variables[c].slices.codes[examples]] for c, t in zip(columns, tables, strict=True)]
    )
    cells, parts = pair.side.codes * groups.size + groups.codes, []
    for flags in views.view(place):
        counted = flags.take(views.states.codes) * (1.0 if weights is None else weights)
        parts.append(np.bincount(cells, counted, 2 * groups.size).reshape(2, -1))
    found = best_slice(
        places, np.vstack(parts), range(len(columns)), lambda s, _: evidence_of(s[:2], s[2:])
    )
    return tuple(
        (columns[at], tuple(sorted(values[p] for p in each))) for at, each in found.conditions
    )
