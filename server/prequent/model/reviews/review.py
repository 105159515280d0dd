"""One review: a refit of the columns, and the trial or proposal of another graph.

All of the graph is searched at 4,000, 8,000 and 16,000 rows. After that it is taken to be good
enough, except near an alert (2,000, 4,000, ... rows after its onset) or where a quick look finds a
move that gains much. A challenger is promoted at a Bayes factor of 100, and dropped at 1/100 or
after 16,000 rows. A simpler one need only draw.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from prequent.alerts.alert import MERGED, Alert
from prequent.encoding.design import Design
from prequent.encoding.window import Window
from prequent.model import graphs
from prequent.model.graphs import FindEdges, Scope
from prequent.model.learner import Learner
from prequent.model.reviews import new_columns, schedule
from prequent.model.reviews.challenger import Challenger, Trial
from prequent.model.reviews.refit import refit
from prequent.model.reviews.searches import Agenda, Order, Searches
from prequent.model.spec import Spec
from prequent.monitors.fields.watch import FieldsWatch
from prequent.monitors.finding import MECHANISM, MISFIT, RECORDING

_FEWEST_ROWS = 2_000
"""For a search after an alert."""


def review(
    spec: Spec,
    learner: Learner,
    window: Window,
    challenger: Challenger | None,
    searches: Searches,
    find_edges: FindEdges,
    watch: FieldsWatch,
) -> list[Design | Trial]:
    """What is to change from this row on."""
    design, rows = learner.design, learner.tables.rows
    recent = learner.recent.latest()
    fields = new_columns.due(spec, design, rows, watch, window)
    later = refit(spec, design, window, recent, rows, find_edges, fields)
    now, order, spent = challenger, searches.agenda.order, searches.agenda.spent
    pending = order if order and rows < order.due and not later else None
    if pending:
        searches.keep_pace()
    edges = None if pending else searches.finish(design, find_edges)
    if order and edges is not None and set(edges) != set(design.edges):
        if order.scope.near == ():  # a look that became a search
            spent = schedule.after_a_search(rows, spent)
        if not (now and set(edges) == set(now.edges)):
            since = max(order.row, rows - window.rows // 2)
            now = Challenger(edges, since, since)
    if later and (later.edges, later.columns) != (design.edges, design.columns):
        now = None
    if now and now.is_due(rows) and not pending:
        now = _tried(spec, later or design, now, window, rows)
    if now and now.has_won(present := later or design):
        reason = f"{later.reason}, and {now.verdict}" if later else now.verdict
        later = replace(present.regraphed(now.edges), version=design.version + 1, starts_at=rows)
        later, now = replace(later, is_learned=True, reason=reason), None
    elif now and now.has_lost:
        now = None
    agenda = Agenda(None, spent)
    if schedule.follows_rows(spec, design):
        agenda = _ordered(later or design, learner, window, bool(now), spent)
        if pending and not later and (pending.scope.near is None or not agenda.order):
            agenda = Agenda(pending, spent)
    changes: list[Design | Trial] = [later] if later else []
    if (now, agenda) != (challenger, searches.agenda):
        changes.append(Trial(rows, now, agenda))
    return changes


def _tried(
    spec: Spec, design: Design, challenger: Challenger, window: Window, rows: int
) -> Challenger | None:
    """None if new states have made its tables too large."""
    fits = graphs.fits(design.with_edges(challenger.edges), spec.options)
    return challenger.tried(design, window.batch, rows) if fits else None


def _ordered(
    design: Design, learner: Learner, window: Window, has_challenger: bool, spent: float
) -> Agenda:
    """With a search, if one is due and the rows so far have paid for it."""
    rows = learner.tables.rows
    changes = list(_lasting_changes(spell.alert for spell in learner.tracker.spells))
    calm = rows - max((onset for onset, _ in changes), default=0)
    # Rows from before a change would vote for the old graph.
    read = min(calm if calm >= _FEWEST_ROWS else rows, window.rows)
    was_calm = max(calm - schedule.period(rows - 1), 0)
    doublings = [(span // _FEWEST_ROWS).bit_length() for span in (was_calm, calm)]
    follows_alert = bool(changes) and doublings[0] < doublings[1] and was_calm < window.most_rows
    near: tuple[str, ...] | None = ()
    if schedule.is_doubling(rows) and rows <= schedule.MOST_WINDOW_ROWS:
        near = None
    elif not schedule.can_afford_a_search(rows, spent):
        return Agenda(None, spent)
    elif follows_alert:
        near = tuple(
            sorted({name for _, alert in changes for name in (alert.node, *alert.effects)})
        )
        spent = schedule.after_a_search(rows, spent)
    elif has_challenger or not schedule.is_quick_look(rows, len(design.coders)):
        return Agenda(None, spent)
    sizes = tuple(len(coder.states) for coder in design.coders)
    return Agenda(Order(rows, read, sizes, Scope(near, rows)), spent)


def _lasting_changes(alerts: Iterable[Alert]) -> Iterator[tuple[int, Alert]]:
    """The rows from which a mechanism has been another. A brief fault leaves no mark on a graph."""
    for alert in alerts:
        if alert.kind in (MECHANISM, RECORDING, MISFIT) and alert.state != MERGED:
            if alert.ended_at is None:
                yield alert.changed_at, alert
            elif alert.ended_at - alert.changed_at >= _FEWEST_ROWS:
                yield alert.ended_at, alert
