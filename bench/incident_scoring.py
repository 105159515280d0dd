"""Labelled incidents, and how a method's alerts are scored against them."""

import json
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import pandas as pd

FOUND_WITHIN = 30
"""An alert finds an event up to this many rows past its end."""
EXCUSED_WITHIN = 130
"""An alert is not false up to this many rows past an event's end."""
SAME_ALERT_WITHIN = 30
"""A false alert this near to the one before it is not counted again."""


class Event(NamedTuple):
    start: int
    end: int
    """The first row after it."""
    causes: Sequence[str] = ()


class Opening(NamedTuple):
    """The row at which an alert opened, and the column that its incident blames."""

    row: int
    cause: str


@dataclass(frozen=True)
class Case:
    files: Sequence[Path]
    train: int
    """How many of the first rows the peers are fitted to. Prequent is not told."""
    events: Sequence[Event]

    def rows(self) -> pd.DataFrame:
        return pd.concat(map(pd.read_csv, self.files), ignore_index=True)


def read_cases(folder: Path) -> list[Case]:
    return [
        Case(
            [folder / name for name in case["files"]],
            case["train"],
            [Event(event["start"], event["end"], event["causes"]) for event in case["events"]],
        )
        for case in json.loads((folder / "cases.json").read_text())
    ]


@dataclass(frozen=True)
class Score:
    events: int = 0
    delays: tuple[int, ...] = ()
    """In rows, for each event that was found."""
    false: int = 0
    labelled: int = 0
    """The events whose causes are known."""
    right_causes: int = 0

    def __add__(self, other: "Score") -> "Score":
        return Score(**{name: value + getattr(other, name) for name, value in vars(self).items()})

    @property
    def found(self) -> int:
        return len(self.delays)

    @property
    def cause_share(self) -> float | None:
        return self.right_causes / self.labelled if self.labelled else None

    @property
    def median_delay(self) -> float | None:
        return statistics.median(self.delays) if self.delays else None


def score(openings: Iterable[Opening], events: Sequence[Event], train: int) -> Score:
    """Of two alerts that opened at the same row, the one given first counts as first."""
    openings = sorted(openings, key=lambda opening: opening.row)
    delays, right_causes = [], 0
    for event in events:
        timely = (each for each in openings if event.start <= each.row < event.end + FOUND_WITHIN)
        if first := next(timely, None):
            delays.append(first.row - event.start)
            right_causes += first.cause in event.causes
    false_rows = [
        row
        for row, _ in openings
        if row >= train and not any(e.start <= row < e.end + EXCUSED_WITHIN for e in events)
    ]
    repeats = sum(later - earlier <= SAME_ALERT_WITHIN for earlier, later in pairwise(false_rows))
    labelled = sum(bool(event.causes) for event in events)
    return Score(len(events), tuple(delays), len(false_rows) - repeats, labelled, right_causes)
