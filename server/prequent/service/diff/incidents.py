"""How each incident moved its model's metrics: a diff of the rows on each side of its onset.

The answers are stored, so they outlast the rows. Ingest never waits for one. They are worked out
by housekeeping, a listing or an export, and until then a trim spares their rows.
"""

import asyncio
import logging
from collections.abc import Container, Iterable, Sequence, Set
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from weakref import WeakValueDictionary

from prequent.diff.explain import explain
from prequent.diff.question import Question
from prequent.diff.result import MetricChange, Part
from prequent.diff.side import Side
from prequent.errors import InvalidInput, NotFound, StoreError, Unavailable
from prequent.model.model import Model
from prequent.monitors.finding import Where
from prequent.options import Metric
from prequent.service.alerts import comparisons
from prequent.service.alerts.comparisons import Comparison
from prequent.service.alerts.messages import to_conditions
from prequent.service.diff.messages import metric_message
from prequent.service.ingest.host import Host
from prequent.service.queries.query_threads import QueryThreads
from prequent.service.rows.retained import Logged, first_logged_row, read_logged
from prequent.service.rows.windows import WindowRows, question_of
from prequent.state import stored
from prequent.state.fields import MOST_ROWS
from prequent.store import alerts
from prequent.store.schema import incident_metrics
from prequent_client.v1 import alerts_pb2

MOST_IN_A_LISTING = 4
_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class CausePart:
    node: str
    where: Where
    contribution: Part


@dataclass(frozen=True)
class Move:
    """The fields are described in alerts.proto, under `IncidentMetric`."""

    change: MetricChange
    parts: tuple[CausePart, ...]
    first_row: int
    before_end_row: int
    row: int
    end_row: int

    def __post_init__(self) -> None:
        """An import's are not trusted."""
        if not 0 <= self.first_row < self.before_end_row <= self.row < self.end_row <= MOST_ROWS:
            raise ValueError("its rows are impossible")

    def is_due_to(self, columns: Container[str]) -> bool:
        """Whether one of them surely pushed the metric the way that it went."""
        way = self.change.after - self.change.before
        parts = (part.contribution for part in self.parts if part.node in columns)
        return any(min(part.low * way, part.high * way) > 0 for part in parts)


class IncidentMetrics:
    def __init__(self, threads: QueryThreads) -> None:
        self._threads = threads
        self._turns: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()

    async def fill(self, host: Host, incidents: Sequence[alerts_pb2.Incident]) -> None:
        """Give a page its metrics. A model that has none is not even loaded."""
        ids = {incident.id for incident in incidents}
        wanted = [incident_metrics.c.id.in_(ids)]
        read = partial(alerts.rows_after, incident_metrics, host.record.id, 0, None, wanted)
        if not ids or not await host.store.read(read):
            return
        pending = set[int]()
        with suppress(StoreError):  # what is stored can be told even if the model will not load
            pending = await self.catch_up(host, (await host.view()).model, MOST_IN_A_LISTING, ids)
        moves = {record["id"]: record["moves"] for record in await host.store.read(read)}
        for incident in incidents:
            incident.metrics_pending = incident.id in pending
            own = stored.from_json(list[Move], moves.get(incident.id, []))
            incident.metrics.extend(map(_to_message, own))
            blamed = blamed_by((a.node, (c.column for c in a.where)) for a in incident.alerts)
            incident.summary += sentences(own, blamed)

    async def catch_up(
        self, host: Host, model: Model, most: int | None = None, only: Container[int] | None = None
    ) -> set[int]:
        """Work out the `most` newest that are due. Returns the incidents that still are."""

        async def due(model: Model) -> dict[int, Comparison]:
            found = await comparisons.due(host.store, host.record.id, model)
            return {one.incident: one for one in found if only is None or one.incident in only}

        pending = set(await due(model))
        turn = self._turns.setdefault(host.record.id, asyncio.Lock())
        with suppress(Unavailable):  # a full disk must not stop a listing or an export
            for incident in sorted(pending, reverse=True)[:most]:
                async with turn:
                    # Whoever had the last turn may have done this one, and seen more rows.
                    model = (await host.view()).model
                    if comparison := (await due(model)).get(incident):
                        await self._store(host, model, comparison)
                pending.remove(incident)
        return pending

    async def _store(self, host: Host, model: Model, comparison: Comparison) -> None:
        try:
            logged = await read_logged(host, comparison.first_row, comparison.end_row)
            moves = await self._threads.run(partial(_moves, logged, comparison, model))
        except (Unavailable, NotFound):
            raise
        except Exception:  # or it would be tried for ever, and keep its rows as long
            _logger.exception("an incident's metrics in model %d were not found", host.record.id)
            moves = []
        # An earlier account, which says what it compared, is better than one whose rows have gone.
        is_whole = bool(moves) and moves[0].first_row == comparison.first_row
        record = {"id": comparison.incident, "question": comparison.key}
        record |= {"moves": stored.to_json(moves)}
        await host.store.write(partial(alerts.save_metrics, host.record.id, record, is_whole))


def blamed_by(found: Iterable[tuple[str, Iterable[str]]]) -> set[str]:
    """From alerts' columns and slices. A change in a slice's volume is one in its columns' mix."""
    return {column for node, sliced in found for column in ([node] if node else sliced)}


def sentences(moves: Iterable[Move], blamed: Container[str]) -> str:
    """What to add to an incident's summary."""
    return "".join(f" {move.change.summary}" for move in moves if move.is_due_to(blamed))


def _moves(logged: Logged, comparison: Comparison, model: Model) -> list[Move]:
    stop, row, end_row = comparison.before_end_row, comparison.row, comparison.end_row
    first_row = max(comparison.first_row, first_logged_row(logged)) if logged else row
    if first_row >= stop or row >= end_row:
        return []
    windows = (range(first_row, stop), range(row, end_row))
    tables = [list(WindowRows(window, logged, model.spec.ignore).batches()) for window in windows]
    names = {name for table in tables for batch in table for name in batch.columns}
    moves = []
    for metric in comparison.metrics:
        asked = _question(model, metric, comparison.columns, names)
        with suppress(InvalidInput):  # such as that one side has no value of it
            before, after = sides = Side(asked), Side(asked)
            for side, batches in zip(sides, tables, strict=True):
                for batch in batches:
                    side.add(batch)
            found = explain(before, after, asked)
            parts = [
                CausePart(cause.node, cause.where, cause.contribution)
                for cause in found.causes
                if cause.contribution and cause.contribution.value
            ]
            parts.sort(key=lambda part: -abs(part.contribution.value))
            if found.metric:
                moves.append(Move(found.metric, tuple(parts), first_row, stop, row, end_row))
    return moves


def _question(model: Model, metric: str, columns: Set[str], names: Set[str]) -> Question:
    """The causes are among the incident's `columns` and the dimensions, whatever else drifts.

    Their changes count even if the time of day explains them, so the time is left out.
    """
    question, outcome = question_of(model), Metric.of(metric, names).column
    suspects, compared = question.dimensions.union(columns), set(model.design.columns)
    if question.edges is None and outcome in columns:
        # Or a column that only follows the metric would be taken for its parent, and hide its part.
        compared &= suspects
    ignore = question.ignore.union(names - compared - question.dimensions - {outcome})
    return replace(question, metric=metric, suspects=suspects, ignore=ignore, time=None)


def _to_message(move: Move) -> alerts_pb2.IncidentMetric:
    parts = [
        alerts_pb2.MetricPart(
            node=part.node, where=to_conditions(part.where), contribution=asdict(part.contribution)
        )
        for part in move.parts
    ]
    return alerts_pb2.IncidentMetric(
        change=metric_message(move.change),
        parts=parts,
        first_row=move.first_row,
        before_end_row=move.before_end_row,
        row=move.row,
        end_row=move.end_row,
    )
