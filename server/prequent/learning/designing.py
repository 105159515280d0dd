"""Infer a design from a window of rows: at the end of the warm-up, and again as rows go on."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from prequent.errors import InvalidInput, listed, quoted
from prequent.learning import kinds
from prequent.learning.batch import Batch
from prequent.learning.columns import Bins, Category, Coder
from prequent.learning.context import Context
from prequent.learning.design import Design, declared_design, lag_name
from prequent.learning.encoder import (
    MAX_INFERRED_MODEL_CELLS,
    MAX_INFERRED_TABLE_CELLS,
    settled_codes,
)
from prequent.learning.spec import Spec
from prequent.learning.target.checks import check_target
from prequent.learning.times import read_times
from prequent.network.cells import STATE_BITS
from prequent.network.compiled import Codes, Floats
from prequent.network.graph import MAX_NAME_LENGTH, MAX_VARIABLES, Edge

FindEdges = Callable[[Design, Codes, Floats | None, Sequence[Edge] | None, bool], Sequence[Edge]]
"""Learns a graph over a design's nodes from their codes and weights. Given the present edges too,
it returns them unless others are decisively better. Unless it is to be thorough, it searches
only if some single move would gain much."""

_MOST_WINDOW_ROWS = 16_000
_MOST_WINDOW_CELLS = 1_000_000
_SWELLING_ROWS = 1_000
_SPARE_SHARE = 0.1
_SWOLLEN_SHARE = 0.75
_WORTH_REFITTING = 0.2
"""New bins must tell this many more nats about a value, unless the old ones are overrun."""
_OVERRUN_SHARE = 0.01


def follows_rows(spec: Spec, design: Design) -> bool:
    """Whether the graph may change with no request."""
    if spec.options.forgetting == "frozen" or spec.options.graph_updates != "auto":
        return spec.options.forgetting != "frozen" and spec.options.graph_updates == "always"
    return not design.is_pinned


def window_rows(spec: Spec, design: Design) -> int:
    """How many rows a review reads. None are kept for a model that is never reviewed."""
    is_settled = len(declared_design(spec).coders) == len(design.coders) and spec.variables
    if spec.options.forgetting == "frozen" or (is_settled and not follows_rows(spec, design)):
        return 0
    return max(
        spec.options.warmup, min(_MOST_WINDOW_ROWS, _MOST_WINDOW_CELLS // len(design.coders))
    )


def is_doubling(rows: int) -> bool:
    thousands = rows // 1_000
    return thousands >= 4 and thousands & (thousands - 1) == 0


def fits(design: Design, spec: Spec) -> bool:
    """False if a table would be too large."""
    try:
        _ = design.graph
        check_target(design.within_row, spec.options)
    except InvalidInput:
        return False
    return True


def first_design(spec: Spec, batch: Batch, find_edges: FindEdges) -> Design:
    design = replace(declared_design(spec), starts_at=batch.size, reason="the warm-up ended")
    in_edges = {name for edge in spec.edges or () for name in edge}
    coders, ignored = list(design.coders), dict(design.ignored)
    for name in sorted({*batch.columns, *spec.columns} - design.known_columns):
        found = _infer(spec, name, batch)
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
        raise InvalidInput("a half-life in event time needs a column of times; name it as `time`")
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
    design.check_context()
    _ = design.graph  # refuses unknown names and oversized tables
    check_target(design.within_row, spec.options)
    return design


def refit(
    spec: Spec,
    design: Design,
    window: Callable[[], Batch],
    recent: Codes,
    rows: int,
    find_edges: FindEdges,
) -> Design | None:
    """The design to use from row `rows` on, if it should differ. `recent` are the latest codes."""
    is_due = is_doubling(rows)
    inferred = [coder for coder in design.coders if coder.name not in declared_design(spec).columns]
    if not is_due:
        if rows - design.starts_at < min(design.starts_at // 8, _MOST_WINDOW_ROWS):
            return None
        latest = recent[:, -_SWELLING_ROWS:]
        inferred = [
            coder for coder in inferred if _is_swollen(coder, latest[design.columns[coder.name]])
        ]
    if not (inferred or (is_due and design.ignored)):
        return None

    batch, coders = window(), {coder.name: coder for coder in design.coders}
    changed = {new.name: new for old in inferred if (new := _refitted(spec, old, batch))}
    for name, reason in design.ignored.items():
        if (
            is_due
            and reason == kinds.COUNTER
            and not isinstance(found := _infer(spec, name, batch), str)
        ):
            changed[name] = _lenient(found)
    ignored = {name: reason for name, reason in design.ignored.items() if name not in changed}
    woke = any(name not in coders or _is_dormant(coders[name]) for name in changed)
    dropped = _woke_unusable(spec, inferred, batch)
    kept = tuple(coder for name, coder in (coders | changed).items() if name not in dropped)
    if not kept:
        return None
    later = replace(design, coders=kept, ignored=ignored | dropped)
    if dropped:
        gone = {*dropped, *map(lag_name, dropped)}
        later = later.with_edges(edge for edge in design.edges if gone.isdisjoint(edge))
    if woke and follows_rows(
        spec, design
    ):  # a column that has just come alive has no edges to lose
        later = later.regraphed(search(later, batch, find_edges, later.edges))
    reasons = [f"new states for {listed(changed)}"] * bool(changed)
    reasons += [f"left out {listed(dropped)}"] * bool(dropped)
    reasons += ["a better graph"] * (set(later.edges) != set(design.edges))
    if not (reasons and fits(later, spec)):
        return None
    return replace(later, version=design.version + 1, starts_at=rows, reason=", and ".join(reasons))


def _infer(spec: Spec, name: str, batch: Batch) -> Coder | str:
    kind = spec.columns.get(name)
    assert kind is None or isinstance(kind, str)
    return kinds.infer_column(name, batch.column(name), kind)


def _woke_unusable(spec: Spec, inferred: Sequence[Coder], batch: Batch) -> dict[str, str]:
    """The columns that were empty, and have turned out to be identifiers, times or counters."""
    named = {spec.options.target, *(name for edge in spec.edges or () for name in edge)}
    return {
        coder.name: reason
        for coder in inferred
        if isinstance(coder, Category)
        and not coder.fitted
        and named.isdisjoint([coder.name, lag_name(coder.name)])
        and isinstance(reason := _infer(spec, coder.name, batch), str)
    }


def _likeliest_time(batch: Batch, ignored: dict[str, str]) -> str | None:
    """Of the readable timestamps, the one that runs backwards least."""
    backwards = {}
    for name in sorted(name for name, reason in ignored.items() if reason == kinds.TIMESTAMP):
        instants = read_times(name, batch.column(name))[0]
        if np.isfinite(instants).mean() > 0.5:
            backwards[name] = np.count_nonzero(np.diff(instants) < 0)
    return min(backwards, key=backwards.__getitem__, default=None)


def _lenient(coder: Coder) -> Coder:
    """A refit must not begin to refuse what the model has been taking."""
    return replace(coder, is_strict=False) if isinstance(coder, Bins) else coder


def _is_dormant(coder: Coder) -> bool:
    return coder.fitted <= 1 if isinstance(coder, Category) else len(coder.states) <= 3


def _shares(coder: Coder, codes: Codes) -> tuple[Floats, float]:
    """How the cells fall among the states, and the share in those that the fit left spare."""
    counts = np.bincount(codes[codes >= 0] & STATE_BITS, minlength=len(coder.states))
    shares = counts / max(counts.sum(), 0.1 * len(codes), 1)
    return shares, float(
        shares[[0, -1]].sum() if isinstance(coder, Bins) else shares[coder.fitted :].sum()
    )


def _is_swollen(coder: Coder, codes: Codes) -> bool:
    shares, spare = _shares(coder, codes)
    is_interval = isinstance(coder, Bins) and "," in coder.states[int(shares.argmax())]
    return spare > _SPARE_SHARE or (is_interval and shares.max() > _SWOLLEN_SHARE)


def _refitted(spec: Spec, old: Coder, batch: Batch) -> Coder | None:
    """A coder that is clearly better for these rows, if there is one."""
    column = batch.column(old.name)
    new = (
        kinds.infer_column(old.name, column, "number")
        if isinstance(old, Bins)
        else _infer(spec, old.name, batch)
    )
    if isinstance(new, str):
        return None
    if isinstance(new, Category) and isinstance(old, Category) and not old.is_full:
        return None  # it already has a state for every value
    new = (
        replace(new, is_strict=old.is_strict)
        if isinstance(old, Bins) and isinstance(new, Bins)
        else _lenient(new)
    )

    def fit(coder: Coder) -> tuple[float, float]:
        design = Design((coder,), (), {})
        shares, spare = _shares(coder, settled_codes(design, batch)[0])
        return -math.fsum(share * math.log(share) for share in shares if share), spare

    (old_entropy, old_spare), (new_entropy, _) = fit(old), fit(new)
    is_overrun = isinstance(old, Bins) and old_spare > _OVERRUN_SHARE
    return (
        new
        if type(new) is not type(old) or is_overrun or new_entropy > old_entropy + _WORTH_REFITTING
        else None
    )


def search(
    design: Design,
    batch: Batch,
    find_edges: FindEdges,
    present: Sequence[Edge] | None,
    is_thorough: bool = True,
) -> list[Edge]:
    offered = replace(design, edges=()).with_context()
    names = [variable.name for variable in offered.variables]
    if len(names) > MAX_VARIABLES or max(map(len, names)) > MAX_NAME_LENGTH:
        offered = offered.with_context(parent for parent, _ in present or ())
    codes = settled_codes(offered, batch)
    codes = Context(offered).extend(offered, batch, codes, 0)[0]
    known = slice(min(batch.size - 1, 1), None)  # the first row has no previous one
    weights = None if batch.weights is None else batch.weights[known]
    found = find_edges(offered, codes[:, known], weights, present, is_thorough)
    if present is not None and set(found) == set(present):
        return list(present)
    sizes = dict(zip(offered.graph.names, offered.graph.sizes, strict=True))
    tables, cells, edges = dict(sizes), sum(sizes.values()), []
    for parent, child in found:
        grown = tables[child] * sizes[parent]
        if grown <= MAX_INFERRED_TABLE_CELLS and cells + grown <= MAX_INFERRED_MODEL_CELLS:
            cells, tables[child] = cells + grown - tables[child], grown
            edges.append((parent, child))
    return edges
