"""Find the fields that come, go, are renamed or change type, and jumps in the rows set aside.

It reads rows before they are learned, and takes them only up to the next at which it has something
to say. `alerts/schema.py` then says it.
"""

import copy
import math
from collections.abc import Iterator, Mapping

import numpy as np

from prequent.encoding.batch import Batch
from prequent.encoding.cell_types import odd_cells, usual_type
from prequent.encoding.columns import Category, texts_in
from prequent.encoding.design import Design
from prequent.encoding.encoder import to_codes
from prequent.mechanisms.base import NEVER
from prequent.monitors.fields import cells as reading
from prequent.monitors.fields.arrival import Arrivals
from prequent.monitors.fields.cells import NOT_FOR_PERIODS, Cells, Excuses
from prequent.monitors.fields.matter import (
    MOST_MARKS,
    RENAMED,
    RETYPED,
    SET_ASIDE,
    VANISHED,
    Kind,
    Matter,
    Rise,
)
from prequent.monitors.fields.runs import Runs
from prequent.network.cells import BLANK
from prequent.network.compiled import Codes, Flags
from prequent.state.component import Component
from prequent.state.fields import Count, Field, Value, require

_LONGEST_EXAMPLE = 40


class FieldsWatch(Component):
    def __init__(self) -> None:
        self.runs, self.arrivals = Runs(), Arrivals()
        self.rises: dict[str, Rise] = {}
        self.matters: list[Matter] = []
        self.since: dict[str, int] = {}
        """The row from which each column has been watched."""
        self.began: int | None = None
        """The row from which the rows set aside have been counted."""
        self.set_aside = self.last_spell = 0
        self.retyped: list[str] = []
        """The columns whose new type has been accepted, until a review infers them again."""
        self._design: Design | None = None
        self._first_new: Codes = np.zeros(0, np.int16)

    def fields(self) -> dict[str, Field]:
        return {
            "rises": Value(self, "rises", dict[str, Rise]),
            "matters": Value(self, "matters", list[Matter]),
            "since": Value(self, "since", dict[str, Count]),
            "began": Value(self, "began", Count | None),
            "set_aside": Value(self, "set_aside", Count),
            "last_spell": Value(self, "last_spell", Count),
            "retyped": Value(self, "retyped", list[str]),
        }

    def parts(self) -> Mapping[str, Component]:
        return {"runs": self.runs, "arrivals": self.arrivals}

    def validate(self, rows: int) -> None:
        marks = [row for rise in self.rises.values() for row in rise.marks]
        for matter in self.matters:
            marks += [matter.onset, matter.end, matter.looked_at, matter.last, *matter.marks]
        is_sound = all(bool(rise.hits) == bool(rise.marks) for rise in self.rises.values())
        is_sound &= all(matter.marks for matter in self.matters)
        require(is_sound and max(marks, default=0) <= rows, "its account of its fields is damaged")

    def copy(self) -> "FieldsWatch":
        clone = super().copy()
        clone.rises, clone.matters = copy.deepcopy((self.rises, self.matters))
        clone.since, clone.retyped = dict(self.since), list(self.retyped)
        return clone

    def learn(self, design: Design, earlier: Design, batch: Batch, rows: int) -> None:
        """Go on under another design. `batch` has the latest rows, for the columns that are new."""
        watched = set(self.runs.names)
        for name in watched.intersection(self.retyped, design.columns):
            if name in earlier.columns and _type_in(earlier, name) != _type_in(design, name):
                self.rises.pop(_key(RETYPED, name), None)
                self.since[name] = rows
                self.retyped.remove(name)
        self._keep_to(design, rows)
        if nodes := [node for name, node in design.columns.items() if name not in watched]:
            codes = to_codes(design, batch)
            for node in nodes:
                coder = design.coders[node]
                first_value = int((codes[node] != BLANK).argmax()) if batch.size else 0
                self.since[coder.name] = rows - batch.size + first_value
                if (odd := odd_cells(coder, batch.column(coder.name), codes[node])) is not None:
                    self._kept_rise(RETYPED, coder.name).usual_hits = int(odd.sum())
            self.runs.learn(nodes, codes == BLANK)

    def _keep_to(self, design: Design, rows: int) -> None:
        if design is self._design:
            return
        self._design, self._first_new = design, reading.first_new_states(design)
        self.arrivals.keep_to(design, set(self.runs.names).difference(design.known_columns))
        for name in set(self.runs.names).difference(design.columns):
            self.since.pop(name, None)
            self.rises.pop(_key(RETYPED, name), None)
            self.rises.pop(_key(RENAMED, name), None)
        self.retyped = [name for name in self.retyped if name in design.columns]
        self.since |= dict.fromkeys(sorted(design.columns.keys() - self.runs.names), rows)
        self.runs.keep_to(tuple(design.columns))

    def matter(self, kind: Kind, name: str) -> Matter | None:
        return next((m for m in self.matters if (m.kind, m.name) == (kind, name)), None)

    @property
    def next_look(self) -> int:
        """The row count at which it must next be asked what it has to say."""
        if not (self.matters or self.arrivals.by_name):
            return NEVER
        return min([NEVER, *self.arrivals.deadlines(), *(m.next_look for m in self.matters)])

    def has_news(self, rows: int) -> bool:
        is_untold = any(not matter.spell for matter in self.matters)
        return is_untold or bool(self.arrivals.fresh) or rows >= self.next_look

    def take(
        self, design: Design, batch: Batch, codes: Codes, first_row: int, sure: float
    ) -> tuple[int, Excuses | None]:
        """How many of the rows it has taken, and their excuses.

        The rows do not pass `next_look`. Their codes are as `to_codes` gives them.
        """
        self._keep_to(design, first_row)
        if self._is_plain(design, batch, codes):
            self.runs.take_whole(batch.size)
            return batch.size, None
        cells = reading.read(design, batch, codes, self._first_new, self.arrivals.by_name)
        is_blank = cells.is_blank
        away = [design.columns[m.name] for m in self._followed(VANISHED, design)]
        for node in away:
            cells.hits[VANISHED, design.coders[node].name] = is_blank[node].copy()
        rows = min(self.runs.rows_until_gone(is_blank), *self._stops(cells, first_row, sure))
        excuses = cells.excuses[:, :rows]
        for matter in self._followed(RETYPED, design):
            if (odd := cells.hits.get((RETYPED, matter.name))) is not None:
                own = excuses[design.columns[matter.name]]
                own[odd[:rows] & (own == 0)] = NOT_FOR_PERIODS
        for name in self._on_trial(design):
            own = excuses[design.columns[name]]
            own[own == 0] = NOT_FOR_PERIODS
        self._count_hits(cells, batch, first_row, rows, sure)
        excuses[self._count_blanks(is_blank[:, :rows].copy(), away, first_row + rows)] = (
            NOT_FOR_PERIODS
        )
        for name, present in sorted(cells.unjudged.items()):
            is_counted = present & (np.arange(batch.size) < rows)
            if is_counted.any():
                self.arrivals.add(name, batch, is_counted, cells.lacks, first_row, self.runs)
        return rows, excuses if excuses.any() else None

    def _is_plain(self, design: Design, batch: Batch, codes: Codes) -> bool:
        if self.matters or not design.known_columns.issuperset(batch.columns):
            return False
        if codes.min() < 0 or self.runs.is_in_run or any(self._on_trial(design)):
            return False
        return bool((codes.max(axis=1) < self._first_new).all())

    def _on_trial(self, design: Design) -> Iterator[str]:
        """A category's new name gives no slices while the old name may come back, and stop them."""
        for name, arrival in self.arrivals.by_name.items():
            if arrival.replaces and name in design.columns:
                matter = self.matter(RENAMED, arrival.replaces)
                is_category = isinstance(design.coders[design.columns[name]], Category)
                if is_category and not (matter and matter.is_accepted):
                    yield name

    def _followed(self, kind: Kind, design: Design) -> list[Matter]:
        return [m for m in self.matters if m.kind == kind and m.name in design.columns]

    def _stops(self, cells: Cells, first_row: int, sure: float) -> Iterator[int]:
        yield cells.lacks.shape[1]
        for (kind, name), is_hit in cells.hits.items():
            if not self.matter(kind, name) and is_hit.any():
                trial, hits = self._rise(kind, name).copy(), np.flatnonzero(is_hit).tolist()
                yield next((at + 1 for at in hits if trial.add(first_row + at, sure)), NEVER)
        for name, present in cells.unjudged.items():
            wanted = self.arrivals.values_wanted(name)
            if len(rows := np.flatnonzero(present)) >= wanted:
                yield int(rows[wanted - 1]) + 1

    def _rise(self, kind: Kind, name: str) -> Rise:
        since = self.began if kind == SET_ASIDE else self.since.get(name)
        return self.rises.get(_key(kind, name)) or Rise(since or 0)

    def _kept_rise(self, kind: Kind, name: str) -> Rise:
        return self.rises.setdefault(_key(kind, name), self._rise(kind, name))

    def _count_hits(
        self, cells: Cells, batch: Batch, first_row: int, rows: int, sure: float
    ) -> None:
        for (kind, name), is_hit in sorted(cells.hits.items()):
            hits = np.flatnonzero(is_hit[:rows]) + first_row
            if matter := self.matter(kind, name):
                matter.add(hits.tolist(), int(np.diff(hits).max(initial=0)))
            elif len(hits):
                rise, is_sure = self._kept_rise(kind, name), False
                for row in hits.tolist():
                    is_sure = rise.add(row, sure)
                if is_sure:
                    [cell] = texts_in(name, batch.column(name), np.arange(batch.size) == rows - 1)
                    detail = self.arrivals.new_name_of(name) if kind == RENAMED else cell
                    detail = detail if kind == RENAMED else detail[:_LONGEST_EXAMPLE]
                    self.matters.append(rise.to_matter(kind, name, first_row + rows, detail))
                    if kind == RETYPED and name in self.retyped:
                        self.retyped.remove(name)  # what was accepted was an earlier change

    def _count_blanks(self, is_blank: Flags, away: list[int], stop: int) -> Flags:
        """Gives the blanks that are of a column that has gone, or may have."""
        beyond, gone = self.runs.take(is_blank, away)
        for node in gone:
            if not self.runs.is_habit(node):
                run, usual = self.runs.length(node), self.runs.usual(node)
                marks = list(range(stop - run, stop)[:MOST_MARKS])
                evidence = -run * math.log(max(usual, 1 / stop))
                matter = Matter.of(VANISHED, self.runs.names[node], marks, stop, evidence)
                matter.hits, matter.usual, matter.last = run, usual, stop - 1
                self.matters.append(matter)
        return beyond

    def take_set_aside(self, row: int, count: int, column: str, sure: float) -> int:
        """Of some rows that were set aside before `row`, how many it took before it had news."""
        if matter := self.matter(SET_ASIDE, ""):
            matter.add([row] * count)
            self.set_aside += count
            return count
        rise = self._kept_rise(SET_ASIDE, "")
        for taken in range(1, count + 1):
            self.set_aside += 1
            if rise.add(row + self.set_aside - 1, sure, row):
                self.matters.append(rise.to_matter(SET_ASIDE, "", row, column))
                return taken
        return count

    def close(self, matter: Matter, row: int, is_over: bool) -> None:
        """Otherwise it has been accepted, and its share of hits is the usual one."""
        self.matters.remove(matter)
        if matter.kind not in (RETYPED, RENAMED, SET_ASIDE):
            return
        rise = self._kept_rise(matter.kind, matter.name)
        hits = matter.hits + matter.later_hits
        now = matter.rows_among(row, self.set_aside)
        rows = matter.rows_among(row - matter.onset, hits)
        if is_over:
            rise.since = min(rise.since + rows, now)
        else:
            rise.since, rise.usual_hits = max(now - rows, 0), hits
            if matter.kind == RETYPED and matter.name not in self.retyped:
                self.retyped.append(matter.name)


def _type_in(design: Design, name: str) -> str | None:
    return usual_type(design.coders[design.columns[name]])


def _key(kind: Kind, name: str) -> str:
    return f"{kind} {name}"
