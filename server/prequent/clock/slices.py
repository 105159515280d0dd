"""The values that are watched as slices, in bounded room, and what is measured in each."""

import operator
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from prequent.clock.columns import FIRST_KEY, NO_KEY, Columns, key_of
from prequent.network.compiled import Flags, Floats, Integers, kernel
from prequent.options import Options
from prequent.state.fields import Count, Number

MOST_SLICES, MOST_SHARES = 160, 48
ALL = 0
"""The slice of all the rows."""
VOLUME = 0
"""The measure that is a slice's share of the rows, or for all of them, their rate."""
_FEWEST_ROWS = 6
_FEW_VALUES = 12
_GONE, _NEARLY_ALL = 1e-4, 0.8
_OF_EXCEPTIONS, _OF_MIX = 1.2, 0.85
"""On evidence. Most shares are of a harmless mix, so the few exceptions get half of the budget."""
_TABLE_SIZE = 1_024


@dataclass(frozen=True)
class Slice:
    column: str
    value: str
    since: Number
    """When it first came, or 0 if that was with the first rows."""
    share: Count | None = None
    """Its place among the measures that are a value's share, if its column has few values."""
    is_exception: bool = field(default=False, compare=False)
    """Whether nearly all rows usually have one other value, as with failures among successes."""

    @property
    def key(self) -> float:
        return key_of(self.column, self.value)


@dataclass(frozen=True)
class Slices:
    """The measures are volume; each number's level, relation and blanks; and then the shares."""

    columns: Columns
    places: tuple[Slice | None, ...] = (None,) * MOST_SLICES

    @property
    def first_blank(self) -> int:
        return 1 + 2 * len(self.columns.numbers)

    @property
    def first_share(self) -> int:
        return 1 + 3 * len(self.columns.numbers)

    @cached_property
    def used(self) -> dict[int, Slice]:
        return {place: each for place, each in enumerate(self.places) if each}

    @cached_property
    def by_measure(self) -> dict[int, int]:
        """The place of the slice whose share each is."""
        shares = ((each.share, place) for place, each in self.used.items())
        return {self.first_share + share: place for share, place in shares if share is not None}

    @cached_property
    def measure_of(self) -> Integers:
        """For each slice, or 0."""
        measures = np.zeros(MOST_SLICES, np.int64)
        measures[list(self.by_measure.values())] = list(self.by_measure)
        return measures

    @cached_property
    def is_used(self) -> Flags:
        return np.array([at == ALL or each is not None for at, each in enumerate(self.places)])

    @cached_property
    def weights(self) -> Floats:
        """How far each measure's evidence counts."""
        weights = np.ones(self.first_share + MOST_SHARES)
        for measure, place in self.by_measure.items():
            weights[measure] = _OF_EXCEPTIONS if self.used[place].is_exception else _OF_MIX
        return weights

    def share_of(self, column: str, value: str) -> int:
        """The measure that is this value's share."""
        named = ((m, self.used[place]) for m, place in self.by_measure.items())
        return next(m for m, each in named if (each.column, each.value) == (column, value))

    def within(self, columns: Columns) -> "Slices":
        kept = (
            each if each and each.column in columns.categories else None for each in self.places
        )
        return Slices(columns, tuple(kept))

    def measures_among(self, earlier: "Slices") -> list[int | None]:
        """Each measure's place under other columns. A relation that lost a term has none."""
        old, new = earlier.columns.numbers, self.columns.numbers
        views = (old, old if set(old) <= set(new) else (), old)
        of_numbers = [
            1 + view * len(old) + old.index(name) if name in kept else None
            for view, kept in enumerate(views)
            for name in new
        ]
        return [VOLUME, *of_numbers, *range(earlier.first_share, earlier.first_share + MOST_SHARES)]

    def measures_of(self, names: Collection[str]) -> list[int]:
        """Those that a change in these columns moves. The volume, "", moves every share."""
        numbers = self.columns.numbers
        levels = [1 + at for at, name in enumerate(numbers) if name in names]
        blanks = [level + 2 * len(numbers) for level in levels]
        relations = range(1 + len(numbers), self.first_blank) if levels else ()
        shares = [m for m, at in self.by_measure.items() if {"", self.used[at].column} & {*names}]
        return [*levels, *relations, *blanks, *shares, *([VOLUME] if "" in names else ())]

    def is_measured(self, numbers: Flags) -> Flags:
        flags = self._has_measure.copy()
        flags[1 : self.first_share].reshape(3, -1)[:] = numbers
        return flags

    @cached_property
    def _has_measure(self) -> Flags:
        return np.isin(np.arange(self.first_share + MOST_SHARES), [VOLUME, *self.by_measure])

    @cached_property
    def listed(self) -> tuple[Integers, tuple[tuple[str, str], ...], Integers, tuple[str, ...]]:
        """For a summary: the slices' places and names, and then the measures'."""
        numbers, used = self.columns.numbers, self.used
        measures = {1 + at: name for at, name in enumerate(numbers)}
        measures |= {self.first_blank + at: f"{name}=" for at, name in enumerate(numbers)}
        measures |= {m: f"{used[at].column}={used[at].value}" for m, at in self.by_measure.items()}
        labels = (("", ""), *((each.column, each.value) for each in used.values()))
        places = np.array([ALL, *used])
        return places, labels, np.array(list(measures), np.int64), tuple(measures.values())

    @cached_property
    def _table(self) -> Floats:
        """Each slice's key and place, at the first free entry from where its key points."""
        table = np.zeros((_TABLE_SIZE, 2))
        for place, each in self.used.items():
            entry = int(each.key) % _TABLE_SIZE
            while table[entry, 0]:
                entry = (entry + 1) % _TABLE_SIZE
            table[entry] = each.key, place
        return table

    def of(self, rows: Floats) -> Integers:
        """Rows by category columns: the slice that each is in, or ALL."""
        return _look_up(self._table, rows, len(self.columns.categories))

    def renewed(
        self,
        rows: Floats,
        names: Mapping[float, str],
        usual_shares: Floats,
        options: Options,
        time: float,
    ) -> "Slices":
        """With these rows' common values. Where there is no room, they oust much rarer ones."""
        shares = np.where([each is not None for each in self.places], usual_shares, 0.0)
        places = [each if s > _GONE else None for each, s in zip(self.places, shares, strict=True)]
        shares[ALL], keys, is_out = np.inf, self.columns.keys(rows), self.of(rows) == ALL
        newcomers = []
        for at, column in enumerate(self.columns.categories):
            found, counts = np.unique(keys[is_out[:, at], at], return_counts=True)
            is_common = (counts >= _FEWEST_ROWS) & (found != NO_KEY)
            if is_common.any():
                values, codes = np.unique(keys[:, at], return_inverse=True)
                # A column that comes in runs is a state of the stream, and no part of its rows.
                is_part = len(values) == 1 or _switches(codes)
                is_measured = len(values) <= _FEW_VALUES and column not in options.dimensions
                newcomers += [
                    (-count, column, names[key], is_measured)
                    for key, count in zip(
                        found[is_common].tolist(), counts[is_common].tolist(), strict=True
                    )
                    if key in names and is_part
                ]
        for count, column, value, is_measured in sorted(newcomers):
            place = int(shares.argmin())
            if 2 * shares[place] < -count / len(rows):
                places[place] = None
                taken = {each.share for each in places if each}
                free = (share for share in range(MOST_SHARES) if share not in taken)
                share = next(free, None) if is_measured else None
                places[place] = Slice(column, value, time if self.used else 0.0, share)
                shares[place], usual_shares[place] = np.inf, -count / len(rows)
        renewed = _with_exceptions(places, usual_shares, options.metrics)
        is_same = all(map(operator.is_, renewed, self.places))
        return self if is_same else Slices(self.columns, renewed)


def _with_exceptions(
    places: list[Slice | None], shares: Floats, metrics: Collection[str]
) -> tuple[Slice | None, ...]:
    """A metric's value is one too, however common."""
    ranked = (places[at] for at in np.argsort(shares).tolist() if shares[at] > _NEARLY_ALL)
    rules = {each.column: each.value for each in ranked if each}

    def marked(each: Slice) -> Slice:
        is_metric = f"{each.column}={each.value}" in metrics
        is_exception = is_metric or rules.get(each.column, each.value) != each.value
        is_right = is_exception == each.is_exception
        return each if is_right else replace(each, is_exception=is_exception)

    return tuple(each and marked(each) for each in places)


def _switches(codes: Integers) -> bool:
    shares = np.bincount(codes) / len(codes)
    return bool(np.count_nonzero(np.diff(codes)) > len(codes) * (1 - shares @ shares) / 2)


@kernel
def _look_up(table: Floats, rows: Floats, columns: int) -> Integers:
    places = np.empty((len(rows), columns), np.int64)
    for row in range(len(rows)):
        for column in range(columns):
            key = rows[row, FIRST_KEY + column]
            entry = np.int64(key) & (_TABLE_SIZE - 1)
            while table[entry, 0] and table[entry, 0] != key:
                entry = (entry + 1) & (_TABLE_SIZE - 1)
            places[row, column] = table[entry, 1]
    return places
