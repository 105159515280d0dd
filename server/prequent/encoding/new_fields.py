"""Which new fields a model has room for, so that keys made from ids cannot fill it.

A name is let in at its first value or never, by the names that came before it. So the rows that
are stored give the same answers as those that were sent.
"""

import re
from collections import Counter
from collections.abc import Collection, Container, Iterable

import numpy as np
import pyarrow as pa

from prequent.encoding.batch import Batch, Column, distinct
from prequent.encoding.columns import as_floats
from prequent.network.compiled import Flags
from prequent.network.graph import MAX_NAME_LENGTH, MAX_VARIABLES

MOST_NEW, MOST_IN_OBJECT, MOST_ALIKE = 256, 64, 32
ANY_FIELD, ONLY_AN_ID = "*", "**"
FREE_ROWS = 50
"""A warm-up takes every field of these first rows, since a table may be wide."""
_GROWTH = 3
"""After them, each group may grow to this many times its size."""
_WITH_DIGITS = re.compile(r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}|[^\W_]*\d[^\W_]*")


def has_value(name: str, column: Column) -> Flags:
    """For each row, whether its cell is not blank."""
    if isinstance(column, pa.Array):
        if column.null_count == len(column):
            return np.zeros(len(column), np.bool_)
        if pa.types.is_floating(column.type) and (numbers := as_floats(column)) is not None:
            return ~np.isnan(numbers)
    labels, positions = distinct(name, column)
    return np.take(np.array([bool(text and text.strip()) for text in labels], np.bool_), positions)


def blank_among(batch: Batch, names: Iterable[str]) -> frozenset[str]:
    """Whether these are in a batch at all depends on which rows came together."""
    return frozenset(name for name in names if not has_value(name, batch.column(name)).any())


def groups_of(name: str) -> dict[str, int]:
    """The patterns that a name falls under, narrowest first, each with its room."""
    groups = {}
    if (alike := _WITH_DIGITS.sub("*", name)) != name and alike != ANY_FIELD:
        groups[alike] = MOST_ALIKE
    elif alike != name:
        groups[ONLY_AN_ID] = MOST_ALIKE
    if "." in name:
        groups.setdefault(f"{name.rpartition('.')[0]}.*", MOST_IN_OBJECT)
    return groups


class Room:
    """What is left, once `names` have come."""

    def __init__(self, names: Collection[str], most: int, first: Collection[str] = ()) -> None:
        self._left = most - len(names)
        self._used = Counter(group for name in names for group in groups_of(name))
        self._first = Counter(group for name in first for group in groups_of(name))

    @classmethod
    def after_warmup(cls, names: Collection[str], columns: int) -> "Room":
        """`columns` is how many others the model has."""
        return cls(names, min(MOST_NEW, MAX_VARIABLES - columns))

    def full_group(self, name: str) -> str | None:
        """The pattern in which there is no room for one more such name, if any."""
        for group, most in groups_of(name).items():
            if self._used[group] >= max(most, _GROWTH * self._first[group]):
                return group
        return ANY_FIELD if self._left <= 0 else None

    def take(self, name: str) -> bool:
        if self.full_group(name):
            return False
        self._left -= 1
        self._used.update(groups_of(name).keys())
        return True

    def admitted(self, batch: Batch, names: Iterable[str], known: Container[str]) -> frozenset[str]:
        """Those of a batch's columns that have a value and find room, which they take."""
        usable = (name for name in names if is_usable(name, known) and not self.full_group(name))
        return frozenset(name for _, name in in_order_of_arrival(batch, usable) if self.take(name))


def is_usable(name: str, others: Container[str]) -> bool:
    """False for what no node can be called, and for the name of a previous value or an hour."""
    stem, _, field = name.rpartition("[")
    is_context = stem in others and field in ("t-1]", "hour]", "weekday]")
    return 0 < len(name) <= MAX_NAME_LENGTH and "\0" not in name and not is_context


def in_order_of_arrival(batch: Batch, names: Iterable[str]) -> list[tuple[int, str]]:
    """Each one's first row with a value, and its name. Those with none are left out."""
    flags = ((name, has_value(name, batch.columns[name])) for name in names)
    return sorted((int(present.argmax()), name) for name, present in flags if present.any())


def made_from_ids(batch: Batch, names: Iterable[str]) -> set[str]:
    """Those in a large group of which most have had only a value or two."""
    members: dict[tuple[str, int], list[str]] = {}
    for name in names:
        for group in groups_of(name).items():
            members.setdefault(group, []).append(name)
    found = set[str]()
    for (_, most), group_names in members.items():
        if len(group_names) >= most:
            uses = [int(has_value(name, batch.column(name)).sum()) for name in group_names]
            if np.median(uses) <= 2 < batch.size // 8:
                rare = zip(group_names, uses, strict=True)
                found.update(name for name, count in rare if count <= batch.size // 8)
    return found
