"""The fields that came after the warm-up."""

import copy
from collections.abc import Container, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from prequent.encoding import new_fields
from prequent.encoding.batch import Batch
from prequent.encoding.columns import texts_in
from prequent.encoding.design import Design
from prequent.encoding.new_fields import Room
from prequent.monitors.fields.matter import ENOUGH_HITS
from prequent.monitors.fields.runs import VALUES, Runs
from prequent.network.compiled import Flags
from prequent.state.component import Component
from prequent.state.fields import Count, Field, Value, require

LONGEST_WAIT = 1_000
"""A field that is too rare to be judged within so many rows is announced all the same."""
_USUALLY_THERE = 0.5
_MOST_RIVALS = 64


@dataclass
class Arrival:
    marks: list[Count] = field(default_factory=list)
    """The rows of its first values."""
    sample: list[str] = field(default_factory=list)
    """Those values, until it has been judged."""
    instead_of: list[str] = field(default_factory=list)
    """Until then, the columns that have been blank in all those rows."""
    perhaps_replaces: list[str] = field(default_factory=list)
    """Those among them that are seldom blank. Their blanks there get the benefit of the doubt."""
    replaces: str = ""
    is_told: bool = False
    is_crowded: bool = False
    """Whether it is one of too many with such names."""

    def copy(self) -> "Arrival":
        return replace(self, marks=list(self.marks), sample=list(self.sample))

    @property
    def is_judged(self) -> bool:
        return len(self.marks) >= ENOUGH_HITS


class Arrivals(Component):
    def __init__(self) -> None:
        self.by_name: dict[str, Arrival] = {}
        self.fresh: list[str] = []
        """Those that had their first value, or were judged, with the last row."""

    def fields(self) -> dict[str, Field]:
        return {"by_name": Value(self, "by_name", dict[str, Arrival])}

    def validate(self, rows: int) -> None:
        is_sound = len(self.by_name) <= new_fields.MOST_NEW and all(
            each.marks and max(each.marks) < rows for each in self.by_name.values()
        )
        require(is_sound, "its account of its new fields is damaged")

    def copy(self) -> "Arrivals":
        clone = copy.copy(self)
        clone.by_name, clone.fresh = {name: a.copy() for name, a in self.by_name.items()}, []
        return clone

    def keep_to(self, design: Design, gone: Container[str]) -> None:
        """Forget those that have since been given a role, or whose column has been let go."""
        for name, arrival in list(self.by_name.items()):
            if name in gone or (name in design.known_columns and not arrival.is_judged):
                del self.by_name[name]
            elif arrival.replaces in gone:
                arrival.replaces = ""

    def room(self, design: Design) -> Room:
        others = len(design.known_columns.difference(self.by_name))
        return Room.after_warmup(self.by_name, others)

    def unwanted(self, design: Design, batch: Batch) -> frozenset[str]:
        """The batch's new columns that are blank, or that there is no room for."""
        known = design.known_columns
        if known.issuperset(batch.columns):
            return frozenset()
        if not (new := frozenset(batch.columns.keys() - known - self.by_name.keys())):
            return new
        return new - self.room(design).admitted(batch, new, known)

    def values_wanted(self, name: str) -> int:
        """After so many more, there is something to decide."""
        return ENOUGH_HITS - len(self.by_name[name].marks) if name in self.by_name else 1

    def deadlines(self) -> Iterator[int]:
        return (a.marks[0] + LONGEST_WAIT for a in self.by_name.values() if not a.is_told)

    def new_name_of(self, old: str) -> str:
        """The latest, if it has had several."""
        return max((a.marks[0], name) for name, a in self.by_name.items() if a.replaces == old)[1]

    def add(
        self, name: str, batch: Batch, present: Flags, lacks: Flags, first_row: int, runs: Runs
    ) -> None:
        """Count its values. `runs` has taken the rows up to the last of them."""
        rows = np.flatnonzero(present)
        nodes = np.flatnonzero(lacks[:, rows].all(axis=1)).tolist()
        if (arrival := self.by_name.get(name)) is None:
            self.by_name[name] = arrival = Arrival()
            ranked = sorted(
                (runs.usual(node), runs.names[node]) for node in nodes if runs.state[node, VALUES]
            )[:_MOST_RIVALS]
            arrival.instead_of = [old for _, old in ranked]
            arrival.perhaps_replaces = [old for usual, old in ranked if usual < _USUALLY_THERE]
        blank = {runs.names[node] for node in nodes}
        arrival.instead_of = [old for old in arrival.instead_of if old in blank]
        arrival.perhaps_replaces = [old for old in arrival.perhaps_replaces if old in blank]
        arrival.marks += (first_row + rows).tolist()
        arrival.sample += texts_in(name, batch.columns[name], present)
        if len(arrival.marks) == 1 or arrival.is_judged:
            self.fresh.append(name)
