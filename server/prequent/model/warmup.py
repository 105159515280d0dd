"""The warm-up: whether a model needs one, which rows it takes, and the design that it ends in."""

from dataclasses import replace

import numpy as np

from prequent.encoding import kinds
from prequent.encoding.batch import Batch
from prequent.encoding.columns import Bins
from prequent.encoding.design import Design
from prequent.encoding.encoder import Encoded, Screening, check_columns, encode
from prequent.encoding.times import read_times
from prequent.errors import InvalidInput, LimitExceeded, listed, quoted
from prequent.model.graphs import FindEdges, check_design, search
from prequent.model.spec import Spec, declared_design
from prequent.network.graph import MAX_VARIABLES, check_names, parents_from_edges

MAX_WARMUP_CELLS = 50_000_000
_NEEDS_TIME = "a half-life in event time needs a column of times; name it as `time`"


def settled_design(spec: Spec) -> Design | None:
    """The design, if the spec leaves nothing to infer.

    It also refuses now what would otherwise fail only when the warm-up ends.
    """
    declared, names = declared_design(spec), [*spec.variables, *spec.columns]
    design = declared.with_edges(spec.edges or ())
    design.check_context()
    if spec.variables:
        if spec.options.time_half_life and not spec.time:
            raise InvalidInput(_NEEDS_TIME)
        if len(design.coders) == len(names) and (spec.edges is not None or len(names) == 1):
            return design
    if declared.coders:
        _ = declared.graph  # refuses bad names and states
    nodes = [name for edge in design.edges for name in edge]
    if spec.variables:
        nodes = [*names, *(name for name in nodes if name.endswith("]"))]
    parents_from_edges(list(dict.fromkeys(nodes)), design.edges)
    return None


def screen(spec: Spec, batch: Batch, screening: Screening) -> Encoded:
    """Check warm-up rows against what is declared already."""
    declared = declared_design(spec)
    if spec.variables:
        check_columns(batch, declared.known_columns.union(spec.columns))
    numbers = [Bins(name, ()) for name, kind in spec.columns.items() if kind == "number"]
    return encode(replace(declared, coders=(*declared.coders, *numbers)), batch, screening)


def take(spec: Spec, batch: Batch, screening: Screening, wanted: int) -> tuple[Encoded, int]:
    """Up to `wanted` good rows from the start of a batch, and how many of its rows they use up."""
    head = screen(spec, batch, screening)
    if head.batch.size <= wanted:
        return head, batch.size
    taken = head.positions[wanted - 1] + 1
    return screen(spec, batch.slice(0, taken), screening), taken


def check_width(spec: Spec, names: frozenset[str]) -> None:
    check_names(sorted(names), "the columns")
    if len(names) > MAX_VARIABLES:
        raise LimitExceeded(f"{len(names):,} columns; the limit is {MAX_VARIABLES:,}")
    if spec.options.warmup * len(names) > MAX_WARMUP_CELLS:
        raise LimitExceeded(
            f"a warm-up of {spec.options.warmup:,} rows by {len(names):,} columns is over "
            f"the limit of {MAX_WARMUP_CELLS:,} cells; create the model with a shorter `warmup`"
        )


def first_design(spec: Spec, batch: Batch, find_edges: FindEdges) -> Design:
    design = replace(declared_design(spec), starts_at=batch.size, reason="the warm-up ended")
    in_edges = {name for edge in spec.edges or () for name in edge}
    coders, ignored = list(design.coders), dict(design.ignored)
    for name in sorted({*batch.columns, *spec.columns} - design.known_columns):
        found = kinds.infer_column(name, batch.column(name), spec.kind_of(name))
        if not isinstance(found, str):
            coders.append(found)
        elif name in in_edges:
            raise InvalidInput(
                f"`edges` needs column {quoted(name)}, but it is {found}; set it in `columns`"
            )
        else:
            ignored[name] = found
    if not coders:
        reasons = listed([f"{name}: {reason}" for name, reason in ignored.items()])
        raise InvalidInput(f"the warm-up found no column to model ({reasons or 'none came'})")
    if (time := spec.time or _likeliest_time(batch, ignored)) is not None:
        ignored[time] = "the time"
    elif spec.options.time_half_life:
        raise InvalidInput(_NEEDS_TIME)
    design = replace(
        design,
        coders=tuple(coders),
        ignored=ignored,
        time=time,
        is_learned=spec.edges is None,
        is_pinned=spec.edges is not None,
    )
    design = design.with_edges(
        search(design, batch, find_edges, None) if spec.edges is None else spec.edges
    )
    check_design(design, spec.options)
    return design


def _likeliest_time(batch: Batch, ignored: dict[str, str]) -> str | None:
    """Of the readable timestamps, the one that runs backwards least."""
    backwards = {}
    for name in sorted(name for name, reason in ignored.items() if reason == kinds.TIMESTAMP):
        instants = read_times(name, batch.column(name))[0]
        if np.isfinite(instants).mean() > 0.5:
            backwards[name] = np.count_nonzero(np.diff(instants) < 0)
    return min(backwards, key=backwards.__getitem__, default=None)
