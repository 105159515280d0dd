"""Changes to a row that should not matter, and two ways to tell a kernel machine of them.

Both are from DeCoste and Schölkopf (2002).
"""

import itertools
import math
from collections.abc import Mapping, Sequence

import numpy as np

from prequent.plugin import Floats, Integers, InvalidInput, Observations
from prequent_builtin.detectors.points import FARTHEST, Space


def interchangeable_columns(
    usual: Observations, groups: Sequence[Sequence[str]]
) -> list[list[int]]:
    """Each group's columns, in the order of their names."""
    found = []
    for names in sorted(map(sorted, groups)):
        columns = [usual.column(name, "interchangeable") for name in names]
        numbers = [usual.names[column] for column in columns if column in usual.number_columns]
        if numbers and len(numbers) < len(names):
            category = next(name for name in names if name not in numbers)
            raise InvalidInput(
                f"{numbers[0]!r} is a number and {category!r} a category, "
                "so they cannot be `interchangeable`"
            )
        found.append(columns)
    return found


class Invariance:
    """Any shuffle within a group of columns, with any shift of a number within its tolerance."""

    def __init__(
        self,
        usual: Observations,
        space: Space,
        groups: Sequence[Sequence[int]],
        tolerance: Mapping[str, float],
    ) -> None:
        self._is_number = space.is_number
        self._groups = [np.array([space.axes_of(column) for column in group]) for group in groups]
        """Each is columns by axes."""
        self._slack = np.zeros(len(space.column_of))
        for name, size in tolerance.items():
            if (column := usual.column(name, "tolerance")) not in usual.number_columns:
                raise InvalidInput(
                    f"`tolerance` is for numbers, and the model reads {name!r} as a category"
                )
            self._slack[space.axes_of(column)] = min(size / space.unit(column), FARTHEST)

    def copies(self, points: Floats, most: int, random: np.random.Generator) -> Floats:
        """Points by copies by axes: all shuffles and full shifts, or else `most` of them at random.

        The point itself is among its copies.
        """
        shifted = np.flatnonzero(self._slack)
        sizes = [len(group) for group in self._groups]
        if 3 ** len(shifted) * math.prod(map(math.factorial, sizes)) <= most:
            ways = itertools.product(
                itertools.product((0, -1, 1), repeat=len(shifted)),
                *(itertools.permutations(range(size)) for size in sizes),
            )
            signs, *orders = (np.array([part]) for part in zip(*ways, strict=True))
        else:
            signs = random.integers(-1, 2, (len(points), most, len(shifted)))
            orders = [random.random((len(points), most, size)).argsort() for size in sizes]
            signs[:, 0] = 0
            for order in orders:
                order[:, 0].sort()
        copies = points[:, None].repeat(signs.shape[1], axis=1)
        each = np.arange(len(points))[:, None, None, None]
        for group, order in zip(self._groups, orders, strict=True):
            copies[:, :, group] = points[each, group[order]]
        copies[:, :, shifted] += signs * self._slack[shifted]
        return copies

    def nearest(self, points: Floats, others: Floats, weights: Floats) -> Floats:
        """The weighted squared distance from each point to the nearest copy of each other."""
        from scipy.spatial.distance import cdist

        points, others = self._sorted(points), self._sorted(others)
        squares, is_plain = np.zeros((len(points), len(others))), self._slack == 0
        for group in self._groups:
            if not self._is_number[group[0, 0]]:
                # The best shuffle pairs off equal states, so only their counts matter.
                counts = points[:, group].sum(axis=1), others[:, group].sum(axis=1)
                squares += weights[group[0, 0]] * cdist(*counts, "cityblock") / np.sqrt(2)
                is_plain[group] = False
        for axis in np.flatnonzero(self._slack):
            beyond = np.abs(points[:, axis, None] - others[:, axis]) - self._slack[axis]
            squares += weights[axis] * np.square(beyond.clip(0))
        stretch = np.sqrt(weights[is_plain])
        rest = points[:, is_plain] * stretch, others[:, is_plain] * stretch
        return np.asarray(squares + cdist(*rest, "sqeuclidean"))

    def _sorted(self, points: Floats) -> Floats:
        """Under a convex cost, the best shuffle of numbers pairs them off in order."""
        points = points.copy()
        for group in self._groups:
            axes: Integers = group[:, 0]
            if self._is_number[axes[0]]:
                points[:, axes] = np.sort(points[:, axes], axis=1)
        return points
