"""Rows as points in space, for the detectors that measure distances."""

from abc import abstractmethod
from collections.abc import Callable, Sequence

import numpy as np

from prequent.plugin import Detector, Floats, Integers, InvalidInput, Observations

_MOST_AXES = 1_000
_MOST_STATES = 50
FARTHEST = 1e6
_NORMAL_IQR = 1.349
_DISTANCES_AT_ONCE = 1_000_000
FARTHEST_LEARNED = 10.0
"""In robust deviations. One wild number would else claim a component, and so be rebuilt well."""
TIE = 1e-9
"""Categories make many distances equal, and rounding must not part them."""


class Space:
    """A number has one axis, in robust standard deviations. A category has an axis for each of its
    commonest states and one for the rest, so that two states lie 1 apart. A blank is at the centre.

    The columns of a group in `alike` share a scale, or their states, with a blank as one more.
    """

    def __init__(self, usual: Observations, alike: Sequence[Sequence[int]] = ()) -> None:
        self._columns, self.sizes = len(usual.names), np.array(usual.sizes)
        self._scales: dict[int, tuple[float, float]] = {}
        self._places: dict[int, Floats] = {}
        # By name, so that seeded methods do not depend on the order of the columns.
        self._order = sorted(range(self._columns), key=usual.names.__getitem__)
        for column in self._order:
            if column in usual.number_columns:
                self._scales[column] = _scale(usual.numbers[:, usual.number_columns.index(column)])
            else:
                self._places[column] = _places(usual.codes[:, column], usual.sizes[column])
        for group in alike:
            self._share_axes(usual, group)
        widths = [self._places[c].shape[1] if c in self._places else 1 for c in self._order]
        self.column_of = np.repeat(self._order, widths)
        """The column that each axis comes from."""
        self.is_number = np.isin(self.column_of, usual.number_columns)
        if len(self.column_of) > _MOST_AXES:
            raise InvalidInput(
                f"the columns and their states make {len(self.column_of):,} dimensions, and the "
                f"limit is {_MOST_AXES:,}; use a detector that reads the network, such as 'auto'"
            )

    def axes_of(self, column: int) -> Integers:
        return np.flatnonzero(self.column_of == column)

    def unit(self, column: int) -> float:
        """How much of a number makes 1 on its axis."""
        return self._scales[column][1]

    def points(self, rows: Observations) -> Floats:
        parts = []
        for column in self._order:
            if column in self._places:
                parts.append(self._places[column][rows.codes[:, column]])
            else:
                centre, spread = self._scales[column]
                scaled = (rows.numbers[:, rows.number_columns.index(column)] - centre) / spread
                parts.append(np.nan_to_num(scaled).clip(-FARTHEST, FARTHEST)[:, None])
        return np.hstack(parts)

    def by_column(self, by_axis: Floats) -> Floats:
        starts = np.flatnonzero(np.diff(self.column_of, prepend=-1))
        summed = np.empty((len(by_axis), self._columns))
        summed[:, self._order] = np.add.reduceat(by_axis, starts, axis=1)
        return summed

    def _share_axes(self, usual: Observations, group: Sequence[int]) -> None:
        if group[0] in self._scales:
            pooled = usual.numbers[:, [usual.number_columns.index(column) for column in group]]
            self._scales |= dict.fromkeys(group, _scale(pooled.ravel()))
            return
        names = sorted({name for column in group for name in usual.states(column)})
        shared = {c: np.array([*map(names.index, usual.states(c)), len(names)]) for c in group}
        codes = np.concatenate([shared[column][usual.codes[:, column]] for column in group])
        places = _places(codes, len(names) + 1)
        self._places |= {column: places[shared[column]] for column in group}
        self.sizes[list(group)] = len(names)


def _scale(numbers: Floats) -> tuple[float, float]:
    if not len(known := numbers[~np.isnan(numbers)]):
        return 0.0, 1.0
    low, centre, high = np.quantile(known, [0.25, 0.5, 0.75])
    return centre, max((high - low) / _NORMAL_IQR or known.std() or 1.0, 1e-100)


def _places(codes: np.ndarray, states: int) -> Floats:
    """Where each state lies, and last, where a blank does."""
    counts = np.bincount(codes[codes >= 0], minlength=states)
    common = np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), _MOST_STATES)]
    axis_of = np.full(states, len(common))
    axis_of[common] = np.arange(len(common))
    places = np.eye(axis_of.max() + 1)[axis_of] / np.sqrt(2)
    return np.vstack([places, counts @ places / max(counts.sum(), 1)])


class OnPoints(Detector):
    def fit(self, usual: Observations, random: np.random.Generator) -> None:
        self.space = Space(usual)
        self.fit_points(self.space.points(usual), random)

    def score(self, rows: Observations) -> Floats:
        return self.score_points(self.space.points(rows))

    @abstractmethod
    def fit_points(self, points: Floats, random: np.random.Generator) -> None: ...

    @abstractmethod
    def score_points(self, points: Floats) -> Floats: ...


class ByAxis(OnPoints):
    """A score that is a sum over the axes, and so can blame cells."""

    def score_points(self, points: Floats) -> Floats:
        return np.asarray(self.terms(points).sum(axis=1))

    def blame(self, rows: Observations) -> Floats:
        return self.space.by_column(self.terms(self.space.points(rows)))

    @abstractmethod
    def terms(self, points: Floats) -> Floats: ...


def distances(points: Floats, others: Floats) -> Floats:
    """Pair by pair, and not by a matrix product, whose rounding depends on the batch's size."""
    from scipy.spatial.distance import cdist

    return np.asarray(cdist(points, others).round(12))


def from_distances(points: Floats, others: Floats, reduce: Callable[[Floats], Floats]) -> Floats:
    """Apply `reduce` to each distinct point's distances from the others, a few points at a time."""
    return in_parts(points, len(others), lambda part: reduce(distances(part, others)))


def in_parts(points: Floats, others: int, work: Callable[[Floats], Floats]) -> Floats:
    """Apply `work`, which pairs each point with so many others, to a few at a time."""
    unique, position = np.unique(points, axis=0, return_inverse=True)
    parts = np.array_split(unique, len(unique) * others // _DISTANCES_AT_ONCE + 1)
    return np.concatenate([work(part) for part in parts])[position.ravel()]


def typical_distance(points: Floats) -> float:
    """The median between points that differ."""
    between = distances(points[:: len(points) // 500 + 1], points)
    return float(np.median(between[between > 0])) if between.any() else 1.0


def seed_from(random: np.random.Generator) -> int:
    return int(random.integers(2**32))
