"""The rows that show how each incident moved its model's metrics.

They follow from the stored alerts and the number of rows, and never from when they are asked for.
"""

import json
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import sqlalchemy as sa

from prequent.model.model import Model
from prequent.store import alerts
from prequent.store.alerts import Columns
from prequent.store.store import Store

MOST_ROWS = 25_000
"""On each side of the onset."""
_FEWEST_BEFORE = 1_000
"""A turn, where any incident starts or ends, cuts the rows before an onset no shorter."""


@dataclass(frozen=True)
class Comparison:
    incident: int
    first_row: int
    before_end_row: int
    row: int
    end_row: int
    metrics: tuple[str, ...]
    columns: frozenset[str]
    """Those that its alerts blame, or slice by."""

    @property
    def key(self) -> str:
        rows = [self.first_row, self.before_end_row, self.row, self.end_row]
        return json.dumps([*rows, self.metrics, sorted(self.columns)])


async def due(store: Store, model_id: int, model: Model) -> list[Comparison]:
    """Those that are not stored as they now stand, oldest first."""
    if model.warmup or not model.spec.options.metrics or not model.tracker.last_id:
        return []
    return await store.read(partial(_due, model_id, model))


def _due(model_id: int, model: Model, connection: sa.Connection) -> list[Comparison]:
    found = alerts.extents(model_id, model.tracker.last_id, connection)
    extents = [_Extent.of(list(members)) for _, members in groupby(found, itemgetter("incident"))]
    stored, timeline = alerts.compared_for_metrics(model_id, connection), _Timeline(extents, model)
    return [one for one in map(timeline.comparison, extents) if stored.get(one.incident) != one.key]


class _Extent(NamedTuple):
    incident: int
    onset: int
    noticed: int
    """The row after that of its alert."""
    end: int | None
    columns: frozenset[str]

    @classmethod
    def of(cls, members: Sequence[Columns]) -> "_Extent":
        cause, ends = members[0], [alert["ended_at"] for alert in members]
        end = None if None in ends else max(ends)
        columns = frozenset(name for alert in members for name in (alert["node"], *alert["slice"]))
        return cls(cause["incident"], cause["changed_at"], cause["raised_at"] + 1, end, columns)


class _Timeline:
    """Keeps each incident's comparison clear of what the others did."""

    def __init__(self, extents: Sequence[_Extent], model: Model) -> None:
        self._rows, self._options = model.rows, model.spec.options
        self._most = min(MOST_ROWS, self._options.retain_rows // 2)
        self._recoveries = sorted((one.end, one.onset) for one in extents if one.end is not None)
        self._turns = sorted([one.onset for one in extents] + [end for end, _ in self._recoveries])

    def comparison(self, extent: _Extent) -> Comparison:
        before = self._before(extent)
        rows = (before.start, before.stop, extent.onset, self._end_row(extent))
        return Comparison(extent.incident, *rows, self._options.metrics, extent.columns)

    def _before(self, extent: _Extent) -> range:
        """From the last turn, and without an incident that had only just recovered."""
        oldest = max(extent.onset - self._most, extent.noticed - self._options.retain_rows, 0)
        stop = extent.onset
        for at in reversed(range(bisect_left(self._recoveries, (extent.noticed,)))):
            end, onset = self._recoveries[at]
            if end <= stop - _FEWEST_BEFORE:
                break
            if onset >= oldest + _FEWEST_BEFORE:
                stop = min(stop, onset)
        earlier = bisect_right(self._turns, stop - _FEWEST_BEFORE)
        return range(max(oldest, self._turns[earlier - 1] if earlier else 0), stop)

    def _end_row(self, extent: _Extent) -> int:
        """The next turn. Until that comes, the rows are compared again each time they double."""
        onset, later = (
            extent.onset,
            bisect_right(self._turns, max(extent.noticed - 1, extent.onset)),
        )
        own = [] if extent.end is None else [extent.end]
        end_row = min([onset + self._most, *self._turns[later : later + 1], *own])
        if end_row <= self._rows:
            return end_row
        doubled = 1 << (max(self._rows - onset, 1).bit_length() - 1)
        return min(max(onset + doubled, extent.noticed), self._rows)
