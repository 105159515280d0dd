"""When a model's columns and graph are looked at again, and what comes of it."""

from dataclasses import replace

from prequent.learning import designing
from prequent.learning.alerting.alert import MECHANISM, MERGED, MISFIT, RECORDING
from prequent.learning.challenger import Challenger, Trial
from prequent.learning.design import Design
from prequent.learning.designing import FindEdges
from prequent.learning.learner import Learner
from prequent.learning.spec import Spec
from prequent.learning.window import Window

_FEWEST_ROWS = 2_000
"""For a search after an alert."""
_LOOKS_IN_A_DOUBLING, _MOST_ROWS_BETWEEN_LOOKS = 4, 256_000
_THOROUGH_WINDOWS = 4
"""By then the graph rests on a full window, and a search needs a sign that it has gone stale."""


def next_review(rows: int) -> int:
    """The next row count at which a change is considered."""
    period = _period(rows)
    return rows + period - rows % period


def _period(rows: int) -> int:
    return 1_000 if rows < 64_000 else 8_000


def review(
    spec: Spec,
    learner: Learner,
    window: Window,
    challenger: Challenger | None,
    find_edges: FindEdges,
) -> list[Design | Trial]:
    """What is to change from this row on."""
    design, rows = learner.design, learner.tables.rows
    recent = learner.watch.latest(rows)
    later = designing.refit(spec, design, lambda: window.batch, recent, rows, find_edges)
    now = None
    if challenger and (not later or (later.edges, later.columns) == (design.edges, design.columns)):
        now = _tried(spec, later or design, challenger, window, rows)
    if now and now.has_won(present := later or design):
        reason = f"{later.reason}, and {now.verdict}" if later else now.verdict
        later = replace(present.regraphed(now.edges), version=design.version + 1, starts_at=rows)
        later, now = replace(later, is_learned=True, reason=reason), None
    elif now and now.has_lost:
        now = None
    if designing.follows_rows(spec, design):
        now = _proposed(later or design, learner, window, now, find_edges)
    changes: list[Design | Trial] = [later] if later else []
    return changes + [Trial(rows, now)] * (now != challenger)


def _tried(
    spec: Spec, design: Design, challenger: Challenger, window: Window, rows: int
) -> Challenger | None:
    """None if new states have made its tables too large."""
    fits = designing.fits(design.with_edges(challenger.edges), spec)
    return challenger.tried(design, window.batch, rows) if fits else None


def _proposed(
    design: Design, learner: Learner, window: Window, now: Challenger | None, find_edges: FindEdges
) -> Challenger | None:
    rows = learner.tables.rows
    onsets = [
        case.alert.changed_at
        for case in learner.watch.casebook.cases
        if case.alert.kind in (MECHANISM, RECORDING, MISFIT) and case.alert.state != MERGED
    ]
    calm = rows - max(onsets, default=0)
    # Rows from before a change would vote for the old graph.
    read = min(calm if calm >= _FEWEST_ROWS else rows, window.rows)
    was_calm = max(calm - _period(rows - 1), 0)
    doublings = [(own // _FEWEST_ROWS).bit_length() for own in (was_calm, calm)]
    follows_alert = bool(onsets) and doublings[0] < doublings[1] and was_calm < window.most_rows
    is_thorough = designing.is_doubling(rows) and rows <= _THOROUGH_WINDOWS * window.most_rows
    is_look = not now and rows % _spacing(rows, len(design.coders)) == 0
    if not (follows_alert or is_thorough or is_look):
        return now
    batch = window.batch.slice(window.rows - read, window.rows)
    edges = designing.search(design, batch, find_edges, design.edges, is_thorough or follows_alert)
    if set(edges) == set(design.edges) or (now and set(edges) == set(now.edges)):
        return now
    return Challenger(tuple(edges), rows, rows)


def _spacing(rows: int, columns: int) -> int:
    """The rows between quick looks. A look reads each pair of columns, so wide models get fewer."""
    wanted = max(
        min(rows // _LOOKS_IN_A_DOUBLING, _MOST_ROWS_BETWEEN_LOOKS), columns**2 // 4, 4_000
    )
    return 1_000 << (wanted // 1_000).bit_length() - 1
