"""One review: a refit of the columns, and the trial or proposal of another graph.

Ingest waits for it: its search runs on the writer's thread, under a budget of counted work. A
challenger is promoted at a Bayes factor of 100, and dropped at 1/100 or after 16,000 rows. A
simpler one need only draw.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from prequent.alerts.alert import MERGED, Alert
from prequent.encoding.design import Design
from prequent.encoding.window import Window
from prequent.model import graphs
from prequent.model.graphs import FindEdges
from prequent.model.learner import Learner
from prequent.model.reviews import new_columns, schedule
from prequent.model.reviews.challenger import Challenger, Trial
from prequent.model.reviews.refit import refit
from prequent.model.spec import Spec
from prequent.monitors.fields.watch import FieldsWatch
from prequent.monitors.finding import MECHANISM, MISFIT, RECORDING

_FEWEST_ROWS = 2_000
"""For a search after an alert."""
_THOROUGH_WINDOWS = 4
"""By then the graph rests on a full window, and a search needs a sign that it has gone stale."""


def review(
    spec: Spec,
    learner: Learner,
    window: Window,
    challenger: Challenger | None,
    find_edges: FindEdges,
    watch: FieldsWatch,
) -> list[Design | Trial]:
    """What is to change from this row on."""
    design, rows = learner.design, learner.tables.rows
    recent = learner.recent.latest()
    fields = new_columns.due(spec, design, rows, watch, window)
    later = refit(spec, design, window, recent, rows, find_edges, fields)
    now = None
    if challenger and (not later or (later.edges, later.columns) == (design.edges, design.columns)):
        now = _tried(spec, later or design, challenger, window, rows)
    if now and now.has_won(present := later or design):
        reason = f"{later.reason}, and {now.verdict}" if later else now.verdict
        later = replace(present.regraphed(now.edges), version=design.version + 1, starts_at=rows)
        later, now = replace(later, is_learned=True, reason=reason), None
    elif now and now.has_lost:
        now = None
    if schedule.follows_rows(spec, design):
        now = _proposed(later or design, learner, window, now, find_edges)
    changes: list[Design | Trial] = [later] if later else []
    if now != challenger:
        changes.append(Trial(rows, now))
    return changes


def _tried(
    spec: Spec, design: Design, challenger: Challenger, window: Window, rows: int
) -> Challenger | None:
    """None if new states have made its tables too large."""
    fits = graphs.fits(design.with_edges(challenger.edges), spec.options)
    return challenger.tried(design, window.batch, rows) if fits else None


def _proposed(
    design: Design, learner: Learner, window: Window, now: Challenger | None, find_edges: FindEdges
) -> Challenger | None:
    """The challenger from here on: `now`, unless a search is due and finds another graph."""
    rows = learner.tables.rows
    onsets = list(_lasting_changes(spell.alert for spell in learner.tracker.spells))
    calm = rows - max(onsets, default=0)
    # Rows from before a change would vote for the old graph.
    read = min(calm if calm >= _FEWEST_ROWS else rows, window.rows)
    was_calm = max(calm - schedule.period(rows - 1), 0)
    doublings = [(span // _FEWEST_ROWS).bit_length() for span in (was_calm, calm)]
    follows_alert = bool(onsets) and doublings[0] < doublings[1] and was_calm < window.most_rows
    is_thorough = schedule.is_doubling(rows) and rows <= _THOROUGH_WINDOWS * window.most_rows
    is_look = not now and schedule.is_quick_look(rows, len(design.coders))
    if not (follows_alert or is_thorough or is_look):
        return now
    batch = window.batch.slice(window.rows - read, window.rows)
    edges = graphs.search(design, batch, find_edges, design.edges, is_thorough or follows_alert)
    if set(edges) == set(design.edges) or (now and set(edges) == set(now.edges)):
        return now
    return Challenger(edges, rows, rows)


def _lasting_changes(alerts: Iterable[Alert]) -> Iterator[int]:
    """The rows from which a mechanism has been another. A brief fault leaves no mark on a graph."""
    for alert in alerts:
        if alert.kind in (MECHANISM, RECORDING, MISFIT) and alert.state != MERGED:
            if alert.ended_at is None:
                yield alert.changed_at
            elif alert.ended_at - alert.changed_at >= _FEWEST_ROWS:
                yield alert.ended_at
