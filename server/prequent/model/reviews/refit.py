"""Infer kinds and bins again, since the first rows of a stream may be no fair sample.

A column is reviewed at each doubling of the rows, and sooner if it has swollen: in the last 1,000
rows over a tenth of its cells lay beyond its range or its first values, or over three quarters lay
in one bin between two different edges. A full category swells only with common values.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from prequent.diagnosis.calendar import is_calendar_name
from prequent.encoding import kinds
from prequent.encoding.batch import Batch
from prequent.encoding.columns import Bins, Category, Coder, texts_in, to_number
from prequent.encoding.design import Design, lag_name
from prequent.encoding.encoder import settled_codes
from prequent.encoding.ignored import IgnoreReason
from prequent.encoding.time_columns import holds_only_times
from prequent.encoding.times import read_times
from prequent.encoding.window import Window
from prequent.errors import listed, quoted
from prequent.model import graphs, timing
from prequent.model.reviews import schedule
from prequent.model.reviews.new_columns import FieldChanges, without_gone
from prequent.model.spec import Spec, declared_design
from prequent.network.cells import STATE_BITS
from prequent.network.compiled import Codes, Floats

_SWELLING_ROWS = 1_000
_SPARE_SHARE = 0.1
_SWOLLEN_SHARE = 0.75
_COMMON = 3
"""How often a value must come in those rows."""
_WORTH_REFITTING = 0.2
"""New bins must tell this many more nats about a value, unless the old ones are overrun."""
_OVERRUN_SHARE = 0.01


def refit(
    spec: Spec,
    design: Design,
    window: Window,
    recent: Codes,
    rows: int,
    find_edges: graphs.FindEdges,
    fields: FieldChanges,
) -> Design | None:
    """The design to use from row `rows` on, if it should differ. `recent` are the latest codes."""
    due = [c for c in _due(spec, design, window, recent, rows) if c.name not in fields.gone]
    counters = design.left_out_as(IgnoreReason.COUNTER)
    changed: dict[str, Coder] = {}
    dropped: dict[str, str] = {}
    for old in due:
        new = _infer(spec, old, window.batch)
        if not isinstance(new, str):
            if _is_better(new, old, window.batch):
                changed[old.name] = new
        elif _may_drop(spec, old):
            dropped[old.name] = new
    for name in counters if schedule.is_doubling(rows) else ():
        new = kinds.infer_column(name, window.batch.column(name), spec.kind_of(name))
        if not isinstance(new, str):
            changed[name] = _with_strictness(new, False)
    for name, new in fields.inferred.items():
        if isinstance(new, str):
            dropped[name] = new
        else:
            changed[name] = new
    if awaits_time := timing.awaits_time(spec, design):
        dropped |= _new_timestamps(design, window.batch)

    coders = {coder.name: coder for coder in design.coders}
    kept = tuple(coder for name, coder in (coders | changed).items() if name not in dropped)
    if not ((changed or dropped or fields.gone) and {c.name for c in kept} - {*fields.gone}):
        return None
    ignored = {name: reason for name, reason in design.ignored.items() if name not in changed}
    later = replace(design, coders=kept, ignored=ignored)
    if dropped:
        later = later.without(dropped)
    later = without_gone(later, fields.gone)
    if awaits_time:
        later = timing.with_time(spec, later, window.batch)
    # A column that has just come alive has no edges to lose, so these need no trial.
    woke = tuple(name for name in changed if name not in coders or _is_dormant(coders[name]))
    if woke and schedule.follows_rows(spec, design):
        scope = graphs.Scope(woke, rows)
        later = later.regraphed(graphs.search(later, window.batch, find_edges, later.edges, scope))
    taken = [name for name in changed if name not in design.known_columns and name not in dropped]
    if not graphs.fits(later, spec.options):
        if not taken:
            return None
        # Or they would stand in the way of every later refit.
        inferred = fields.inferred | dict.fromkeys(taken, IgnoreReason.TOO_MANY.value)
        return refit(
            spec, design, window, recent, rows, find_edges, replace(fields, inferred=inferred)
        )
    reasons = [f"took in {listed(taken)}"] if taken else []
    if refitted := [name for name in changed if name in design.known_columns]:
        reasons.append(f"new states for {listed(refitted)}")
    if fields.gone:
        reasons.append(f"let go of {listed(fields.gone)}")
    if left_out := [name for name in dropped if name != later.time]:
        reasons.append(f"left out {listed(left_out)}")
    if later.time != design.time:
        reasons.append(f"took the time from {quoted(later.time)}")
    if set(later.edges) != set(design.edges):
        reasons.append("a better graph")
    return replace(later, version=design.version + 1, starts_at=rows, reason=", and ".join(reasons))


def _new_timestamps(design: Design, window: Batch) -> dict[str, str]:
    """The new columns that hold times, in a model that awaits its time."""
    return {
        name: IgnoreReason.TIMESTAMP.value
        for name in sorted(window.columns.keys() - design.known_columns)
        if np.isfinite(read_times(name, window.column(name))[0]).any()
        and holds_only_times(name, window.column(name))
    }


def _due(spec: Spec, design: Design, window: Window, recent: Codes, rows: int) -> Sequence[Coder]:
    """Every inferred column at a doubling of the rows, and in between those that have swollen."""
    declared = declared_design(spec).columns
    inferred = [coder for coder in design.coders if coder.name not in declared]
    if schedule.is_doubling(rows):
        return inferred
    if rows - design.starts_at < schedule.rows_between_versions(design):
        # Versions are kept apart, but a column that has come alive has no states to make do with.
        inferred = list(filter(_is_dormant, inferred))
    # A day's number outgrows its bins every week, and the next ones would do no better.
    inferred = [c for c in inferred if not (isinstance(c, Bins) and is_calendar_name(c.name))]
    latest = recent[:, -_SWELLING_ROWS:]
    return [c for c in inferred if _is_swollen(c, latest[design.columns[c.name]], window)]


def _infer(spec: Spec, old: Coder, batch: Batch) -> Coder | str:
    """A refit must not begin to refuse what the model has been taking."""
    kind = "number" if isinstance(old, Bins) else spec.kind_of(old.name)
    new = kinds.infer_column(old.name, batch.column(old.name), kind)
    is_strict = isinstance(old, Bins) and old.is_strict
    return new if isinstance(new, str) else _with_strictness(new, is_strict)


def _may_drop(spec: Spec, coder: Coder) -> bool:
    """Whether a column was empty when it was fitted, and the user has given it no role."""
    if not isinstance(coder, Category) or coder.fitted:
        return False
    named = {
        spec.options.target,
        *spec.named_columns,
        *(name for edge in spec.edges or () for name in edge),
    }
    return named.isdisjoint([coder.name, lag_name(coder.name)])


def _with_strictness(coder: Coder, is_strict: bool) -> Coder:
    return replace(coder, is_strict=is_strict) if isinstance(coder, Bins) else coder


def _is_dormant(coder: Coder) -> bool:
    return coder.fitted <= 1 if isinstance(coder, Category) else len(coder.states) <= 3


def _shares(coder: Coder, codes: Codes) -> tuple[Floats, float]:
    """How the cells fall among the states, and the share in those that the fit left spare."""
    counts = np.bincount(codes[codes >= 0] & STATE_BITS, minlength=len(coder.states))
    shares = counts / max(counts.sum(), 0.1 * len(codes), 1)
    spare = shares[[0, -1]] if isinstance(coder, Bins) else shares[coder.fitted :]
    return shares, float(spare.sum())


def _is_swollen(coder: Coder, codes: Codes, window: Window) -> bool:
    shares, spare = _shares(coder, codes)
    if isinstance(coder, Bins):
        is_interval = "," in coder.states[int(shares.argmax())]
        return spare > _SPARE_SHARE or (is_interval and shares.max() > _SWOLLEN_SHARE)
    if spare <= _SPARE_SHARE:
        return False
    if coder.is_full:
        # A long tail always fills "other", and a refit would only swap its rare values.
        latest = window.latest(len(codes))
        is_other = codes[len(codes) - latest.rows :] == len(coder.values)
        uses = Counter(texts_in(coder.name, latest.column(coder.name), is_other)).values()
        return sum(each for each in uses if each >= _COMMON) > _SPARE_SHARE / 2 * len(codes)
    # Every value has its state, so all that a refit could change is the column's kind.
    return _is_dormant(coder) or to_number(coder.values[-1]) is not None


def _is_better(new: Coder, old: Coder, batch: Batch) -> bool:
    """Whether a new coder is clearly better for these rows."""
    if type(new) is not type(old):
        return True
    if isinstance(old, Category):
        if not old.is_full:
            return False  # it already has a state for every value
        # On the rows that chose them, rare values that never come again would seem a gain.
        rows = np.arange(batch.size)
        new = kinds.needed_column(old.name, batch.take(rows[::2]).column(old.name), "category")
        batch = batch.take(rows[1::2])

    def entropy_and_spare(coder: Coder) -> tuple[float, float]:
        shares, spare = _shares(coder, settled_codes(Design((coder,), (), {}), batch)[0])
        return -math.fsum(share * math.log(share) for share in shares if share), spare

    old_entropy, old_spare = entropy_and_spare(old)
    is_overrun = isinstance(old, Bins) and old_spare > _OVERRUN_SHARE
    return is_overrun or entropy_and_spare(new)[0] > old_entropy + _WORTH_REFITTING
