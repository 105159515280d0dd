"""One change in the fields: the test that finds it, and the count that finds its end."""

import math
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Annotated, Literal

import pydantic

from prequent.state.fields import Count, Number

Kind = Literal["new", "crowded", "vanished", "renamed", "retyped", "set aside"]
NEW: Kind = "new"
CROWDED: Kind = "crowded"
VANISHED: Kind = "vanished"
RENAMED: Kind = "renamed"
RETYPED: Kind = "retyped"
SET_ASIDE: Kind = "set aside"
Share = Annotated[float, pydantic.Field(ge=0, le=1)]

ENOUGH_HITS = 12
"""Fewer rows than this cannot show a slice, and may be a stray."""
MOST_MARKS = 400
_SETTLING_ROWS = 100
_RISE, _LEAST_SHARE = 4.0, 0.005
"""A fault has this many times the usual share of hits, and at least this share."""
_SHORTEST_QUIET, _LONGEST_QUIET = 64, 256
_YOUNG_ROWS = 4_096


@dataclass
class Rise:
    """A CUSUM for a rise in the share of rows that are hits. Only the hits need a visit."""

    since: Count
    """Where it began to count, as if no row of a fault had come."""
    usual_hits: Count = 0
    onset: Count = 0
    last: Count = 0
    hits: Count = 0
    """Those from the onset."""
    evidence: Number = 0.0
    marks: list[Count] = field(default_factory=list)
    """The rows of the first of them."""

    @property
    def usual(self) -> float:
        return min(self.usual_hits / max(self.onset - self.since, 1), 1.0)

    def copy(self) -> "Rise":
        return replace(self, marks=list(self.marks))

    def add(self, at: int, sure: float, row: int | None = None) -> bool:
        """Count a hit, and say whether the rise is now sure. It is marked as `row`, or `at`."""
        if self.hits:
            usual, faulty = self._chances()
            self.evidence += (at - self.last - 1) * math.log((1 - faulty) / (1 - usual))
            if self.evidence <= 0:
                self.usual_hits += self.hits
                self.restart()
        if not self.hits:
            if at - self.since < max(_SETTLING_ROWS, 2 * self.usual_hits):
                self.usual_hits += 1
                return False
            self.onset = at
        usual, faulty = self._chances()
        self.evidence += math.log(faulty / usual)
        self.hits, self.last = self.hits + 1, at
        if len(self.marks) < MOST_MARKS:
            self.marks.append(at if row is None else row)
        return self.evidence > sure and self.hits >= ENOUGH_HITS

    def to_matter(self, kind: Kind, name: str, row: int, detail: str) -> "Matter":
        """What it has found by `row`. It begins again."""
        matter = Matter.of(kind, name, self.marks, row, self.evidence)
        matter.hits, matter.usual, matter.detail = self.hits, self.usual, detail
        matter.last = row - matter.hit_width
        self.restart()
        return matter

    def restart(self) -> None:
        self.hits, self.evidence, self.marks = 0, 0.0, []

    def _chances(self) -> tuple[float, float]:
        # The most that the usual share may well be, since the first rows may have been lucky.
        hits = self.usual_hits + 3 + 2 * math.sqrt(self.usual_hits)
        usual = min(hits / max(self.onset - self.since, 1), 0.9)
        return usual, min(max(_RISE * usual, _LEAST_SHARE), (1 + usual) / 2)


@dataclass
class Matter:
    """A hit is a row that shows it: with the cell blank, moved or odd, or set aside."""

    kind: Kind
    name: str
    onset: Count
    end: Count
    """The row after its last hit, as far as the looks have shown."""
    hits: Count
    marks: list[Count]
    """The rows of the first hits."""
    evidence: Number
    usual: Share = 0.0
    detail: str = ""
    """The new name, an odd cell, the pattern that has no more room, or the column at fault."""
    spell: Count = 0
    """The key of the spell whose alert tells of it, or 0 until one does."""
    told_hits: Count = 0
    is_accepted: bool = False
    looked_at: Count = 0
    last: Count = 0
    gap: Count = 0
    """The most rows between two hits."""
    later_hits: Count = 0
    """Those from `end` up to the last look."""
    fresh_hits: Count = 0
    """Those since that look."""
    recovery: Number = 0.0

    @classmethod
    def of(cls, kind: Kind, name: str, marks: list[int], row: int, evidence: float) -> "Matter":
        """One that is found when `row` rows have come."""
        gap = max((later - earlier for earlier, later in pairwise(marks)), default=0)
        found = cls(kind, name, marks[0], row, len(marks), list(marks), evidence)
        return replace(found, looked_at=row, last=marks[-1], gap=gap)

    @property
    def hit_width(self) -> int:
        """How many row numbers a hit takes up. A row that is set aside gets none."""
        return 0 if self.kind == SET_ASIDE else 1

    def rows_among(self, numbered: int, hits: int) -> int:
        """How many rows came, where so many got a number and so many were hits."""
        return numbered if self.hit_width else numbered + hits

    @property
    def rows(self) -> int:
        """How many came from the onset to the end."""
        return max(self.rows_among(self.end - self.onset, self.hits), self.hits, 1)

    @property
    def next_look(self) -> int:
        """On a grid, so that matters share their looks."""
        step = _SHORTEST_QUIET if self.looked_at - self.onset < _YOUNG_ROWS else _LONGEST_QUIET
        step = 1_000 if self.is_accepted else step
        return self.looked_at + step - self.looked_at % step

    def add(self, rows: list[int], gap: int = 0) -> None:
        """More hits, with at most `gap` rows between two of them."""
        if rows:
            self.gap = max(self.gap, gap, rows[0] - self.last)
            self.marks += rows[: max(MOST_MARKS - len(self.marks), 0)]
            self.fresh_hits, self.last = self.fresh_hits + len(rows), rows[-1]

    def look(self, row: int, sure: float) -> bool:
        """Weigh the rows since the last look and before `row`, and say whether it is over."""
        hits = self.fresh_hits
        rows = max(self.rows_among(row - self.looked_at, hits), hits)
        usual = min(max(self.usual, 1e-6), 1 - 1e-5)
        faulty = min(max((self.hits + 0.5) / (self.rows + 1), usual), 1 - 1e-6)
        self.recovery += hits * math.log(usual / faulty)
        self.recovery += (rows - hits) * math.log((1 - usual) / (1 - faulty))
        self.later_hits += hits
        self.fresh_hits, self.looked_at = 0, row
        is_too_many = hits > usual * rows + 3 * math.sqrt(usual * (1 - usual) * rows)
        if is_too_many or self.recovery <= 0:
            self.hits += self.later_hits
            self.end = max(self.last + self.hit_width, self.end)
            self.later_hits, self.recovery = 0, 0.0
            return False
        quiet = min(max(self.rows // 8, _SHORTEST_QUIET), _LONGEST_QUIET)
        # Hits that come in bursts have not stopped just because one burst has.
        quiet = quiet if self.later_hits else max(quiet, 4 * self.gap)
        return self.recovery > sure and row - self.end >= quiet
