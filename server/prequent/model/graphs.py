"""Ask a search for a design's edges, and check that a graph can be built."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from prequent.clock.periods import DAY, HOUR
from prequent.encoding.batch import Batch
from prequent.encoding.columns import Bins
from prequent.encoding.design import Design
from prequent.encoding.encoder import (
    MAX_INFERRED_MODEL_CELLS,
    MAX_INFERRED_TABLE_CELLS,
    settled_codes,
)
from prequent.encoding.lags import Context
from prequent.encoding.weights import effective
from prequent.errors import InvalidInput
from prequent.model.target.checks import check_target
from prequent.network.graph import MAX_NAME_LENGTH, MAX_VARIABLES, Edge
from prequent.options import Options
from prequent.state.fields import Count
from prequent.structure.from_design import Sample
from prequent.structure.numeric.scales import numbers_of

_MOST_NUMERIC_CELLS, _ENOUGH_ROWS = 2_000_000, 2_000
"""A cell takes about 100 bytes in the regressions, so they read only the end of a long warm-up."""
_STRAYS = 0.005
"""The share of rows whose times may be wrong, or a little late, to no effect."""


@dataclass(frozen=True)
class Scope:
    """Whose parents a search may change."""

    near: tuple[str, ...] | None = None
    """Those near these columns, or near a single move that would gain much. None is for all."""
    seed: Count = 0
    """A wide model's columns are too many for one review, so each draws some."""


FindEdges = Callable[[Design, Sample, Sequence[Edge] | None, Scope], Sequence[Edge]]
"""Learns a graph over a design's nodes from a sample of them. Given the present edges too,
it starts from them, and returns them unless others are decisively better."""


def search(
    design: Design,
    batch: Batch,
    find_edges: FindEdges,
    present: Sequence[Edge] | None,
    scope: Scope,
) -> tuple[Edge, ...]:
    offered = replace(design, edges=()).with_context()
    names = [variable.name for variable in offered.variables]
    if len(names) > MAX_VARIABLES or max(map(len, names)) > MAX_NAME_LENGTH:
        offered = offered.with_context(parent for parent, _ in present or ())
    if _hours_show_lateness(design, batch):
        used = design.with_edges(present or ()).calendar
        offered = replace(offered, calendar=used)
    found = find_edges(offered, sample_of(offered, batch), present, scope)
    if present is not None and set(found) == set(present):
        return tuple(present)
    proposed = replace(offered, edges=tuple(found))
    return proposed.edges_within(MAX_INFERRED_TABLE_CELLS, MAX_INFERRED_MODEL_CELLS)


def _hours_show_lateness(design: Design, batch: Batch) -> bool:
    """In under a day of rows that are out of order, the first and last hours mark the late ones."""
    times = design.times(batch)
    if times is None or not len(known := times[0][np.isfinite(times[0])]):
        return False
    first, last = np.quantile(known, [_STRAYS, 1 - _STRAYS])
    return bool(last - first < DAY and (np.diff(known // HOUR) < 0).sum() > _STRAYS * len(known))


def sample_of(design: Design, batch: Batch) -> Sample:
    """The rows that count: not the first, which has no previous one, nor any of no weight."""
    if any(isinstance(coder, Bins) for coder in design.coders):
        most = max(_MOST_NUMERIC_CELLS // len(design.coders), _ENOUGH_ROWS)
        batch = batch.slice(max(batch.size - most, 0), batch.size)
    codes = Context(design).follow(design, batch, settled_codes(design, batch), 0).codes
    known = slice(min(batch.size - 1, 1), None)
    if (weights := effective(None if batch.weights is None else batch.weights[known])) is None:
        return Sample(codes[:, known], None, numbers_of(design, batch, known))
    rows = np.arange(batch.size)[known][weights > 0]
    return Sample(codes[:, rows], weights[weights > 0], numbers_of(design, batch, rows))


def check_design(design: Design, options: Options) -> None:
    design.check_context()
    _ = design.graph  # refuses unknown names, cycles and oversized tables
    check_target(design.within_row, options)


def fits(design: Design, options: Options) -> bool:
    """False if a table would be too large."""
    try:
        check_design(design, options)
    except InvalidInput:
        return False
    return True
