"""The stack's views of a row: its cells, and how they stand to earlier rows with the same key.

A view has a code, which tables are indexed by. A view of a number has a standardised value too.
"""

import math
from collections import OrderedDict
from typing import Self

import numpy as np
from numpy.typing import NDArray

from prequent.encoding.columns import Bins
from prequent.model.target.features import Features, Rows
from prequent.network.cells import BLANK, SET
from prequent.network.compiled import Codes, Floats, Integers, inlined, kernel
from prequent.state.component import Component
from prequent.state.fields import (
    LARGEST,
    Array,
    Field,
    Growing,
    require,
)

MOST_KEYS = 65_536
_MOST_CELLS = 1 << 21

_TRAIL_RATES = (1.0, 1 / 8, 1 / 64)
"""A number is compared with moving averages of these rates. The first is the previous value."""
_TRAILS = len(_TRAIL_RATES)
_SCALE_ROWS = 2_000
_LARGEST_VALUE = 5.0
_LAST, _SECOND_LAST, _RUN, _LABEL_FIELDS = range(4)
_LABEL_VIEWS = 3
_SEEN, _MEAN, _SPREAD = range(3)


class Views(Component):
    """In order: columns, fine bins, numbers against trails, previous categories, past labels."""

    def __init__(self, features: Features) -> None:
        is_number = np.array([isinstance(coder, Bins) for coder in features.columns], np.bool_)
        self.categories = np.flatnonzero(~is_number)
        numbers, categories = len(features.fine), len(self.categories)
        self.size = len(is_number) + numbers * (1 + _TRAILS) + categories + _LABEL_VIEWS
        self.fine = range(len(is_number), len(is_number) + numbers)
        self.scales = np.zeros((numbers, 1 + _TRAILS, 3))
        self.pasts = np.full((1, numbers * _TRAILS + categories + _LABEL_FIELDS), np.nan)
        self._most_keys = min(MOST_KEYS, _MOST_CELLS // self.pasts.shape[1])
        self.place_of: OrderedDict[int, int] = OrderedDict()
        """Each key's row in `pasts`, from the key that has been idle longest."""

    def fields(self) -> dict[str, Field]:
        pasts = ("places", self.pasts.shape[1])
        return {
            "scales": Array(self.scales, low=-LARGEST),
            "pasts": Growing(self, "pasts", pasts, low=-LARGEST, marker=np.nan),
            "places": Growing(self, "_places", ("keys", 2), low=-LARGEST),
        }

    @property
    def _places(self) -> Integers:
        return np.array(list(self.place_of.items()), np.int64).reshape(-1, 2)

    @_places.setter
    def _places(self, places: Integers) -> None:
        self.place_of = OrderedDict(places.tolist())

    def validate(self, rows: int) -> None:
        places = sorted(self.place_of.values())
        require(
            places == list(range(len(places))) and max(len(places), 1) <= len(self.pasts),
            "its predictor's keys are out of place",
        )

    def copy(self) -> Self:
        twin = super().copy()
        twin.place_of = self.place_of.copy()
        return twin

    def after(self, other: Self) -> Self:
        """A copy with the other's previous rows, or with none if those have other columns."""
        is_alike = self.size == other.size and np.array_equal(self.categories, other.categories)
        twin = (other if is_alike else self).copy()
        twin.scales = self.scales.copy()
        if not is_alike:
            twin.place_of.clear()
        return twin

    def of(self, rows: Rows, advances: bool) -> tuple[Integers, Floats]:
        places, is_new = self._place(rows.keys, advances)
        codes = np.empty((len(rows), self.size), np.int64)
        values = np.zeros((len(rows), self.size))
        state = (self.categories, self.scales, self.pasts)
        _view(
            rows.codes, rows.numbers, rows.labels, places, is_new, *state, advances, codes, values
        )
        return codes, values

    def _place(self, keys: Integers, advances: bool) -> tuple[Integers, NDArray[np.bool_]]:
        starts = np.flatnonzero(np.append(True, keys[1:] != keys[:-1]))
        known, places, is_new = self.place_of, [], []
        for key in keys[starts].tolist():
            is_new.append(key not in known)
            if advances:
                if key not in known:
                    is_full = len(known) == self._most_keys
                    known[key] = known.popitem(last=False)[1] if is_full else len(known)
                known.move_to_end(key)
            places.append(known.get(key, 0))
        while len(self.pasts) < len(known):
            self.pasts = np.vstack([self.pasts, np.full_like(self.pasts, np.nan)])
        lengths = np.diff(starts, append=len(keys))
        has_no_past = np.repeat(is_new, lengths)
        if advances:
            has_no_past[1:] &= keys[1:] != keys[:-1]
        return np.repeat(places, lengths), has_no_past


@inlined
def _standardised(gap: float, scale: Floats, advances: bool) -> float:
    """The gap over the mean absolute gap. It is clipped, so that one outlier moves little."""
    spread = scale[_SPREAD]
    if spread > 0:
        gap = min(max(gap, -_LARGEST_VALUE * spread), _LARGEST_VALUE * spread)
    if advances:
        scale[_SEEN] = min(scale[_SEEN] + 1, _SCALE_ROWS)
        scale[_SPREAD] += (abs(gap) - spread) / scale[_SEEN]
    return gap / spread if spread > 0 else 0.0


@inlined
def _step(value: float) -> int:
    """Nine steps: zero, and four sizes on each side of it."""
    size = (abs(value) > 1e-9) + (abs(value) > 0.3) + (abs(value) > 0.8) + (abs(value) > 1.6)
    return 4 + size if value > 0 else 4 - size


@inlined
def _code(stored: float) -> int:
    return BLANK if math.isnan(stored) else int(stored)


@kernel
def _view(
    cells: Codes,
    numbers: Floats,
    labels: Codes,
    places: Integers,
    is_new: NDArray[np.bool_],
    categories: Integers,
    scales: Floats,
    pasts: Floats,
    advances: bool,
    codes: Integers,
    values: Floats,
) -> None:
    width, count = cells.shape[1], numbers.shape[1]
    past = np.empty(pasts.shape[1])
    for row in range(len(cells)):
        for at in range(len(past)):
            past[at] = np.nan if is_new[row] else pasts[places[row], at]
        for at in range(codes.shape[1]):
            codes[row, at] = cells[row, at] if at < width else BLANK

        for column in range(count):
            number, level = numbers[row, column], scales[column, _TRAILS]
            if math.isnan(number):
                continue
            spread = level[_SPREAD]
            gap = number - level[_MEAN] if level[_SEEN] else 0.0
            values[row, width - count + column] = value = _standardised(gap, level, advances)
            if advances:
                moved = value * spread if spread > 0 else number - level[_MEAN]
                level[_MEAN] += moved / level[_SEEN]
            for trail in range(_TRAILS):
                at, rate = column * _TRAILS + trail, _TRAIL_RATES[trail]
                if math.isnan(past[at]):
                    past[at] = number
                    continue
                value = _standardised(number - past[at], scales[column, trail], advances)
                codes[row, width + at], values[row, width + at] = _step(value), value
                past[at] = (1 - rate) * past[at] + rate * number

        at = count * _TRAILS
        for column in categories:
            codes[row, width + at], past[at] = _code(past[at]), cells[row, column]
            at += 1

        last, run = _code(past[at + _LAST]), max(_code(past[at + _RUN]), 1)
        codes[row, width + at] = last
        codes[row, width + at + 1] = last + SET * _code(past[at + _SECOND_LAST])
        codes[row, width + at + 2] = last + SET * int(math.log2(run))
        if labels[row] != BLANK:
            past[at + _LAST], past[at + _SECOND_LAST] = labels[row], last
            past[at + _RUN] = run + 1 if labels[row] == last else 1
        if advances:
            for at in range(len(past)):
                pasts[places[row], at] = past[at]
