"""Ask a search for a design's edges, and check that a graph can be built."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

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
    found = find_edges(offered, sample_of(offered, batch), present, scope)
    if present is not None and set(found) == set(present):
        return tuple(present)
    proposed = replace(offered, edges=tuple(found))
    return proposed.edges_within(MAX_INFERRED_TABLE_CELLS, MAX_INFERRED_MODEL_CELLS)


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
