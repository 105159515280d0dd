"""The warm-up: whether a model needs one, which rows it takes, and the design that it ends in."""

from dataclasses import dataclass, replace

import numpy as np

from prequent.encoding import kinds, new_fields
from prequent.encoding.batch import Batch
from prequent.encoding.columns import Bins
from prequent.encoding.design import Design, lag_name
from prequent.encoding.encoder import Encoded, Screening, check_columns, encode
from prequent.encoding.ignored import IgnoreReason
from prequent.encoding.long_text import compacted
from prequent.encoding.window import MOST_TEXT_BYTES, Window
from prequent.errors import InvalidInput, LimitExceeded, listed, quoted, suggestion
from prequent.model.graphs import FindEdges, Scope, check_design, fits, search
from prequent.model.spec import Spec, declared_design
from prequent.model.target.checks import MAX_NAIVE_CELLS, naive_cells
from prequent.model.timing import with_time
from prequent.network.graph import (
    MAX_MODEL_CELLS,
    MAX_TABLE_CELLS,
    MAX_VARIABLES,
    check_names,
    parents_from_edges,
)

MAX_WARMUP_CELLS = 50_000_000
_NEEDS_TIME = "a half-life in event time needs a column of times; name it as `time`"


def check_request(spec: Spec) -> None:
    """Refuse, of a new model that must warm up, the edges that no rows could make sense of."""
    declared, needed = [*spec.variables, *spec.columns], spec.needed_columns
    check_names(sorted(needed), "the columns")
    for name in sorted(needed.difference(declared)):
        if name.endswith(lag_name("")) or name.startswith(f"{spec.time_column}["):
            raise InvalidInput("a previous value, an hour or a weekday can only be a parent")
        if spec.variables or name in declared_design(spec).ignored:
            hint = suggestion(name, declared)
            raise InvalidInput(f"`edges` names the unknown variable {quoted(name)}{hint}")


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


def take(
    spec: Spec, held: Window, batch: Batch, screening: Screening
) -> tuple[Encoded, int | None]:
    """The good rows that the warm-up takes. If they end it, how many of the batch they use up.

    It ends at the row that fills it, in rows or in bytes.
    """
    head, wanted = screen(spec, batch, screening), spec.options.warmup - held.rows
    offered = head.batch.slice(0, min(wanted, head.batch.size))
    text_bytes = held.text_bytes + np.cumsum(compacted(offered.without(frozenset(spec.ignore)))[1])
    if (filling := int(np.searchsorted(text_bytes, MOST_TEXT_BYTES))) < offered.size:
        wanted = filling + 1
    if head.batch.size < wanted:
        return head, None
    taken = head.positions[wanted - 1] + 1
    return screen(spec, batch.slice(0, taken), screening), taken


@dataclass(frozen=True)
class Width:
    """The columns that a warm-up holds, and those among them that its first rows had."""

    names: frozenset[str] = frozenset()
    first: frozenset[str] = frozenset()

    def after(self, spec: Spec, batch: Batch, first_row: int) -> tuple["Width", Batch]:
        """With the rows as they are to be held: without new columns that are blank, or too many."""
        batch = batch.without(frozenset(spec.ignore))
        if not (new := batch.columns.keys() - self.names):
            return self, batch
        first, named = self.first, {*spec.needed_columns, *spec.columns, spec.time_column, spec.key}
        if not spec.variables:
            arrivals = new_fields.in_order_of_arrival(batch, new - named)
            first |= {name for row, name in arrivals if first_row + row < new_fields.FREE_ROWS}
            taken = set(first)
            if later := [name for _, name in arrivals if name not in first]:
                room = new_fields.Room(self.names - named | first, MAX_VARIABLES + 1, first)
                taken.update(filter(room.take, later))
            batch = batch.without(frozenset(new - named - taken))
        if not self.names.issuperset(batch.columns):
            check_width(spec, self.names.union(batch.columns))
        return Width(self.names.union(batch.columns), first), batch


def check_width(spec: Spec, names: frozenset[str]) -> None:
    check_names(sorted(names), "the columns")
    if (columns := len(names | spec.needed_columns)) > MAX_VARIABLES:
        raise LimitExceeded(f"{columns:,} columns; the limit is {MAX_VARIABLES:,}")
    if spec.options.warmup * len(names) > MAX_WARMUP_CELLS:
        raise LimitExceeded(
            f"a warm-up of {spec.options.warmup:,} rows by {len(names):,} columns is over "
            f"the limit of {MAX_WARMUP_CELLS:,} cells; create the model with a shorter `warmup`"
        )


def first_design(spec: Spec, batch: Batch, find_edges: FindEdges | None) -> Design:
    """Only rows with nothing to model are refused. Whatever else is lacking may come later."""
    design = _with_columns(spec, batch)
    design = _within_predictor(spec, with_time(spec, design, batch))
    design = replace(design, is_learned=spec.edges is None, is_pinned=spec.edges is not None)
    if spec.edges is None:
        edges = search(design, batch, find_edges, None, Scope()) if find_edges else ()
        design = design.with_edges(edges)
    elif not fits(design := design.with_edges(spec.edges), spec.options):
        nodes = {variable.name for variable in design.variables}
        design = design.with_edges(edge for edge in design.edges if nodes.issuperset(edge))
        design = design.with_edges(design.edges_within(MAX_TABLE_CELLS, MAX_MODEL_CELLS))
    check_design(design, spec.options)
    return design


def _with_columns(spec: Spec, batch: Batch) -> Design:
    """A needed column that has not come is as one that has been blank: a review wakes it."""
    declared = declared_design(spec)
    came = {*batch.columns, *spec.columns} - declared.known_columns - {spec.time_column}
    unnamed = came - spec.needed_columns - spec.columns.keys()
    came -= new_fields.blank_among(batch, unnamed) | new_fields.made_from_ids(batch, unnamed)
    ends = {name for edge in spec.edges or () for name in edge}
    # A column's own name may look like a previous value's.
    needed = {name for name in spec.needed_columns if lag_name(name) not in came or name in ends}
    needed = (needed | (ends & came)) - declared.known_columns
    coders, ignored = list(declared.coders), dict(declared.ignored)
    for name in sorted(came | needed):
        infer = kinds.needed_column if name in needed else kinds.infer_column
        found = infer(name, batch.column(name), spec.kind_of(name))
        if isinstance(found, str):
            ignored[name] = found
        else:
            coders.append(found)
    if len(coders) == len(needed - came):
        reasons = listed([f"{name}: {reason}" for name, reason in ignored.items()])
        raise InvalidInput(f"the warm-up found no column to model ({reasons or 'none came'})")
    design = replace(declared, coders=tuple(coders), ignored=ignored)
    return replace(design, starts_at=batch.size, reason="the warm-up ended")


def _within_predictor(spec: Spec, design: Design) -> Design:
    """Without the largest inferred columns, if the predictor's tables cannot hold them all."""
    if not spec.options.target or spec.options.predictor == "stack":
        return design
    cells = naive_cells(design, spec.options.target)
    excess, kept = sum(cells.values()) - MAX_NAIVE_CELLS, {*spec.needed_columns, *spec.variables}
    left_out = {}
    for name in sorted(cells, key=cells.__getitem__, reverse=True):
        if excess > 0 and name not in kept:
            left_out[name] = IgnoreReason.TOO_MANY.value
            excess -= cells[name]
    return design.without(left_out)
