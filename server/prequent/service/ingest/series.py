"""Add a model's five-minute summaries up into the rows of the `series` table.

Each step has its own copy of the sums, so thinning only has to delete. Which slices and measures
are kept is settled when a day begins, and then only added to, so that no sum lacks a part.
"""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from prequent.clock.summary import SPAN_SECONDS, Summary
from prequent.network.compiled import Floats
from prequent.store import schema, series
from prequent.store.store import Inserts

HOUR, DAY = 3600, 86_400
KEPT = {SPAN_SECONDS: 2 * DAY // SPAN_SECONDS, HOUR: 14 * 24, DAY: 180}
"""How many periods of each step. They are counted, so that a stray time can displace only one."""
MOST_SLICES, MOST_KEY_MEASURES = 40, 6
_MOST_MEASURES = 96
"""In one day, in which a summary's own list may change."""
_REMEMBERED_SPANS = 288
_LONGEST_NAME = 200
"""Three of them, at four bytes a character, fit a key in PostgreSQL."""
_LARGEST_SUM = 1e300
"""PostgreSQL refuses an addition that overflows."""

# A period's cells are the measures of all rows, and then the key measures of each slice. Each of
# these groups begins with the count of rows.
_OF_ALL_ROWS, _OF_A_SLICE = 1 + _MOST_MEASURES, 1 + MOST_KEY_MEASURES
_CELLS = _OF_ALL_ROWS + MOST_SLICES * _OF_A_SLICE

Slice = tuple[str, str]
Names = dict[int, tuple[str, str, str]]
"""The slice's column and value, and the measure, of each cell in use."""


@dataclass
class Plan:
    """What is kept of the latest day, and which periods the table has.

    Its lists are replaced and never changed, since a commit that is under way may hold them.
    """

    day: int | None = None
    measures: list[str] = field(default_factory=list)
    key_measures: list[str] = field(default_factory=list)
    slices: list[Slice] = field(default_factory=list)
    sizes: list[tuple[Slice, float]] = field(default_factory=list)
    """The rows of each slice that summaries list, halved each day."""
    added: list[int] = field(default_factory=list)
    """The latest spans. A replay under newer code may close one again."""
    periods: list[list[int]] = field(default_factory=lambda: [[] for _ in KEPT])
    """For each step, their times in order."""


class _Period(NamedTuple):
    seconds: int
    time: int
    names: Names
    cells: Floats
    """Counts, and then sums."""


class Series:
    def __init__(self, model_id: int, plan: Plan) -> None:
        self._model_id, self._plan = model_id, plan

    def record(self, summaries: Sequence[Summary], wanted: Sequence[str], now: float) -> Inserts:
        """What to commit with the rows. `wanted` are the measures that matter most, in order."""
        plan, added = self._plan, set(self._plan.added)
        fresh = []
        for summary in summaries:
            if summary.start not in added:
                added.add(summary.start)
                fresh.append(summary)
        if not fresh:
            return ()
        plan.added = [*plan.added, *(int(summary.start) for summary in fresh)][-_REMEMBERED_SPANS:]
        periods: list[_Period] = []
        for day, of_day in groupby(fresh, lambda summary: int(summary.start) // DAY):
            periods += self._periods(day, list(of_day), wanted, now)
        oldest, deletions = self._make_room(periods)
        rows = [
            (schema.series, row)
            for period in periods
            if period.time >= oldest[period.seconds]
            for row in self._rows(period)
        ]
        stored = {"model_id": self._model_id, "plan": dict(vars(plan))}
        return [*rows, *deletions, (schema.series_plans, stored)]

    def _periods(
        self, day: int, summaries: list[Summary], wanted: Sequence[str], now: float
    ) -> Iterator[_Period]:
        plan, parts = self._plan, []
        if day != plan.day:
            self._begin_day(day, summaries[0])
        for _, alike in groupby(summaries, lambda summary: (summary.slices, summary.measures)):
            run = list(alike)
            self._fill_plan(run[0], wanted)
            parts.append(self._cells(run))
        spans = np.concatenate(parts)
        starts = np.array([summary.start for summary in summaries], np.int64)
        every = self._names()
        of_all_rows = {cell: name for cell, name in every.items() if cell < _OF_ALL_ROWS}
        key = {cell: name for cell, name in of_all_rows.items() if name[2] in plan.key_measures}
        # Detail that is already old would slow a backfill, only for its next batch to delete it.
        recent_and_old: dict[int, tuple[Names, Names]] = {
            SPAN_SECONDS: (of_all_rows, {}),
            HOUR: (every, {0: every[0], **key}),
            DAY: (every, every),
        }
        for seconds, (recent, old) in recent_and_old.items():
            first_recent = now - seconds * KEPT[seconds]
            if not old and starts.max() < first_recent:
                continue
            times = starts - starts % seconds
            firsts = np.flatnonzero(np.diff(times, prepend=times[0] - 1))
            for time, cells in zip(times[firsts].tolist(), _added_up(spans, firsts), strict=True):
                if names := recent if time >= first_recent else old:
                    yield _Period(seconds, time, names, cells)

    def _begin_day(self, day: int, first: Summary) -> None:
        plan, sizes = self._plan, dict(self._plan.sizes)
        listed = [each for each in first.slices[1:] if each in sizes]
        plan.slices = sorted(listed, key=lambda each: -sizes[each])[:MOST_SLICES]
        plan.sizes = [(each, size / 2) for each, size in plan.sizes]
        plan.day, plan.measures, plan.key_measures = day, [], []

    def _fill_plan(self, summary: Summary, wanted: Sequence[str]) -> None:
        """Give any free places to what this summary lists."""
        plan = self._plan
        key = [measure for measure in wanted if measure in summary.measures]
        plan.key_measures = list(dict.fromkeys([*plan.key_measures, *key]))[:MOST_KEY_MEASURES]
        measures = dict.fromkeys([*plan.measures, *key, *summary.measures])
        plan.measures = list(measures)[:_MOST_MEASURES]
        if len(plan.slices) < MOST_SLICES:
            by_size = np.argsort(-summary.rows[1:], kind="stable") + 1
            largest = (summary.slices[place] for place in by_size.tolist())
            plan.slices = list(dict.fromkeys([*plan.slices, *largest]))[:MOST_SLICES]

    def _cells(self, run: list[Summary]) -> Floats:
        """Of summaries with the same lists: spans, by counts and sums, by cells."""
        plan, slices, measures = self._plan, run[0].slices, run[0].measures
        kept_slices, from_slices = _places(plan.slices, slices)
        kept_keys, from_keys = _places(plan.key_measures, measures)
        kept, from_measures = _places(plan.measures, measures)
        groups = _OF_ALL_ROWS + _OF_A_SLICE * kept_slices
        targets = np.append(1 + kept, groups[:, None] + 1 + kept_keys)
        sources = np.append(from_measures, from_slices[:, None] * len(measures) + from_keys)

        rows = np.array([summary.rows for summary in run])
        cells = np.zeros((len(run), 2, _CELLS))
        cells[:, :, np.append(0, groups)] = rows[:, None, np.append(0, from_slices)]
        cells[:, 0, targets] = [summary.counts.take(sources) for summary in run]
        cells[:, 1, targets] = [summary.sums.take(sources) for summary in run]
        sizes, totals = dict(plan.sizes), rows.sum(axis=0).tolist()
        plan.sizes = [(s, sizes.get(s, 0.0) + n) for s, n in zip(slices, totals, strict=True)]
        return cells

    def _names(self) -> Names:
        plan = self._plan
        names = {cell: ("", "", name) for cell, name in enumerate(["", *plan.measures])}
        for place, (column, value) in enumerate(plan.slices):
            first = _OF_ALL_ROWS + _OF_A_SLICE * place
            for cell, measure in enumerate(["", *plan.key_measures], first):
                names[cell] = (column, value, measure)
        return names

    def _make_room(self, periods: list[_Period]) -> tuple[dict[int, float], Inserts]:
        """The time of each step's oldest period, and what deletes those before it."""
        oldest: dict[int, float] = {}
        kept, deletions = [], []
        for (seconds, most), stored in zip(KEPT.items(), self._plan.periods, strict=True):
            new = (period.time for period in periods if period.seconds == seconds)
            times = sorted({*stored, *new})
            kept.append(times[-most:])
            oldest[seconds] = -np.inf
            if len(times) > most:
                oldest[seconds] = times[-most]
                values = {"of_model": self._model_id, "step": seconds, "oldest": times[-most]}
                deletions.append((series.DELETE_OLDER, values))
        self._plan.periods = kept
        return oldest, deletions

    def _rows(self, period: _Period) -> Iterator[dict[str, Any]]:
        counts, sums = period.cells.tolist()
        for cell, (column, value, measure) in period.names.items():
            if counts[cell]:
                yield {
                    "model_id": self._model_id,
                    "seconds": period.seconds,
                    "time": period.time,
                    "measure": stored_name(measure),
                    "slice_column": stored_name(column),
                    "slice_value": stored_name(value),
                    "count": counts[cell],
                    "sum": sums[cell],
                }


def stored_name(name: str) -> str:
    """A name that no key could hold is cut short, and ends in a digest that keeps it apart."""
    if len(name) <= _LONGEST_NAME and (name.isprintable() or schema.storable(name) == name):
        return name
    digest = hashlib.sha256(name.encode(errors="surrogatepass")).hexdigest()[:8]
    return f"{schema.storable(name[: _LONGEST_NAME - 9])}…{digest}"


def _added_up(spans: Floats, firsts: Any) -> Floats:
    with np.errstate(over="ignore", invalid="ignore"):
        sums = np.add.reduceat(spans, firsts)
    return np.asarray(np.nan_to_num(sums).clip(-_LARGEST_SUM, _LARGEST_SUM))


def _places(kept: Sequence[Any], listed: Sequence[Any]) -> tuple[Any, Any]:
    """Where those that are in both are in each."""
    place_of = {each: place for place, each in enumerate(listed)}
    pairs = [(place, place_of[each]) for place, each in enumerate(kept) if each in place_of]
    in_kept, in_listed = np.array(pairs, np.int64).reshape(-1, 2).T
    return in_kept, in_listed


def to_plan(stored: dict[str, Any]) -> Plan:
    plan = Plan(**stored)
    plan.slices = [(column, value) for column, value in plan.slices]
    plan.sizes = [((column, value), size) for (column, value), size in plan.sizes]
    return plan
