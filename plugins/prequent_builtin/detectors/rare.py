"""Detectors for a rare class: a small, tight group of rows that may lie amid the common ones."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import count
from typing import Annotated

import numpy as np
from pydantic import Field

from prequent.plugin import Floats, Integers, InvalidInput, LabelSeeker, Observations
from prequent_builtin.detectors.points import TIE, OnPoints, distances, from_distances

RareShare = Annotated[float, Field(gt=0, le=0.5)]

_MOST_STEPS = 50
_CLASSES_IN_REACH = 3
"""A score has no growing radius, so it looks at enough neighbours to see out of the class."""


@dataclass
class PALM(OnPoints):
    """Nearness to the tightest small group of rows, in the few number columns where it is tight.

    It minimises PALM's objective, the squared distances among the chosen rows over the chosen
    columns. In place of a Lagrangian relaxation it makes each choice in turn, from many starts.
    """

    seeks_clusters = True

    share: RareShare = 0.05
    """Of the rows, in the rare class."""
    columns: Annotated[int, Field(ge=1, le=1_000)] = 2
    starts: Annotated[int, Field(ge=1, le=10_000)] = 200

    def fit_points(self, points: Floats, random: np.random.Generator) -> None:
        if not len(axes := np.flatnonzero(self.space.is_number)):
            raise InvalidInput("it needs a column of numbers, and the model has only categories")
        size = min(max(round(self.share * len(points)), 2), len(points))
        # A value that many rows share is a perfect group, and no rare one.
        repeats = np.array([np.unique(points[:, a], return_counts=True)[1].max() for a in axes])
        axes = axes[repeats < size] if (repeats < size).any() else axes
        numbers = points[:, axes]
        seeds = np.resize(random.permutation(len(numbers)), self.starts)
        groups = (self._settle(numbers, numbers[seed], size, random) for seed in seeds)
        _, chosen, self._centre = min(groups, key=lambda group: group[0])
        self._axes = axes[chosen]

    def score_points(self, points: Floats) -> Floats:
        return np.asarray(-np.linalg.norm(points[:, self._axes] - self._centre, axis=1))

    def blame(self, rows: Observations) -> Floats:
        blame = np.zeros(rows.codes.shape)
        blame[:, self.space.column_of[self._axes]] = 1.0
        return blame

    def _settle(
        self, numbers: Floats, start: Floats, size: int, random: np.random.Generator
    ) -> tuple[float, Integers, Floats]:
        """The objective, the columns and the centre of the group that grows from one row."""
        reach = np.partition(np.abs(numbers - start), size - 1, axis=0)[size - 1]
        # The columns in which the row has close neighbours come first, but not always.
        reach *= random.lognormal(0, 0.5, len(reach))
        chosen, centre, least = np.argsort(reach)[: self.columns], start, np.inf
        for _ in range(_MOST_STEPS):
            squares = np.square(numbers[:, chosen] - centre[chosen]).sum(axis=1)
            group = numbers[np.argpartition(squares, size - 1)[:size]]
            centre, variances = group.mean(axis=0), group.var(axis=0)
            chosen = np.argsort(variances)[: self.columns]
            if (objective := float(variances[chosen].sum())) >= least:
                break
            least = objective
        return least, chosen, centre[chosen]


@dataclass
class NNDB(OnPoints, LabelSeeker):
    """How sharply the density falls off around a row, as it does at the edge of a rare class."""

    seeks_clusters = True

    share: RareShare = 0.05
    """Of the rows, in the rare class. It sets the scale at which density is measured."""

    def fit_points(self, points: Floats, random: np.random.Generator) -> None:
        kth = min(max(round(self.share * len(points)), 2), len(points)) - 1
        reach = from_distances(points, points, lambda d: np.partition(d, kth, axis=1)[:, kth])
        self._beyond = min(_CLASSES_IN_REACH * (kth + 1), len(points) - 1)
        # Equal rows would give a radius of 0, which never grows.
        self._points, self._radius = points, (reach[reach > 0].min() if reach.any() else 1.0) + TIE
        self._counts = from_distances(points, points, lambda d: (d <= self._radius).sum(axis=1))

    def score_points(self, points: Floats) -> Floats:
        def fall(between: Floats) -> Floats:
            density = (between <= self._radius).sum(axis=1)
            reach = np.partition(between, self._beyond, axis=1)[:, self._beyond, None]
            return np.asarray(density - np.minimum(self._sparsest(between, reach), density), float)

        return from_distances(points, self._points, fall)

    def suggest(self, rows: Observations, labelled: Collection[int]) -> Iterator[int]:
        """`rows` are those that it was fitted to. Each question looks one radius further."""
        points, is_open = self._points, ~np.isin(np.arange(len(rows)), list(labelled))
        # Sparser neighbours only come into view, so the last answer bounds the next.
        lowest, floor = self._counts.copy(), self._counts.min()
        for turn in count(len(labelled) + 1):
            if not is_open.any():
                return
            radius, best, steepest = turn * self._radius, -1, -1.0
            candidates = np.flatnonzero(is_open)
            candidates = candidates[np.argsort(-self._counts[candidates], kind="stable")]
            for some in np.array_split(candidates, len(candidates) // 100 + 1):
                if self._counts[some[0]] - floor <= steepest:
                    break  # no sparser row can have a steeper fall
                if len(stale := some[lowest[some] > floor]):
                    lowest[stale] = self._sparsest(distances(points[stale], points), radius)
                if (falls := self._counts[some] - lowest[some]).max() > steepest:
                    best, steepest = int(some[falls.argmax()]), falls.max()
            is_open[best] = False
            yield best

    def _sparsest(self, between: Floats, radius: float | Floats) -> Floats:
        return np.asarray(np.where(between <= radius, self._counts, len(self._counts)).min(axis=1))
