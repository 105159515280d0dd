"""A kernel between sets of rows: the overlap of their fitted distributions.

It follows Kondor and Jebara (2003). Numbers are independent normals along the usual rows' principal
axes, where a broken correlation shows as a wider spread. Each category has its shares of states.
"""

from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field

from prequent.plugin import MOST_HISTORY, Detector, Floats, Integers, InvalidInput, Observations
from prequent_builtin.detectors.points import FARTHEST_LEARNED, Space
from prequent_builtin.detectors.svm import Nu

_SIZES = [round(10 ** (step / 10)) for step in range(31)]
"""A small set's fit is noisy, so a set is cut to one of these, and meets only others as large."""
_FEWEST_SETS, _MOST_SETS = 20, 400
"""Of one size."""
_LEAST_VARIANCE, _LEAST_SPREAD = 1e-6, 1e-3
_LEAST_SHARE = 1e-6


class Fits(NamedTuple):
    """A distribution for each of some sets."""

    means: Floats
    variances: Floats
    roots: list[Floats]
    """For each category, the square roots of its states' shares."""

    def take(self, sets: Integers) -> "Fits":
        return Fits(self.means[sets], self.variances[sets], [own[sets] for own in self.roots])


def log_overlaps(fits: Fits, others: Fits) -> Floats:
    """The log of each pair's Bhattacharyya coefficient, the integral of sqrt(p q)."""
    logs = np.add.outer(*(np.log(2 * own.variances).sum(axis=1) / 4 for own in (fits, others)))
    for axis in range(fits.means.shape[1]):
        both = np.add.outer(fits.variances[:, axis], others.variances[:, axis])
        gap = np.subtract.outer(fits.means[:, axis], others.means[:, axis])
        logs -= np.log(both) / 2 + gap * gap / (4 * both)
    for own, other in zip(fits.roots, others.roots, strict=True):
        logs += np.log(np.einsum("as,bs->ab", own, other))
    return np.asarray(logs)


class _Boundary:
    """A one-class SVM round usual sets of one size, which are in the order of their ends."""

    def __init__(self, usual: Fits, nu: float) -> None:
        from sklearn import svm

        # The later half gives the scale, since sets that share rows would flatter each other.
        sets = np.arange(len(usual.means))
        earlier, later = (
            usual.take(sets[: (len(sets) + 1) // 2]),
            usual.take(sets[len(sets) // 2 :]),
        )
        kernel = np.exp(log_overlaps(earlier, earlier))
        machine = svm.OneClassSVM(nu=nu, kernel="precomputed").fit(kernel)
        self._support = earlier.take(machine.support_)
        self._log_weights = np.log(machine.dual_coef_)
        self._middle, high = np.quantile(self._far(later), [0.5, 0.9])
        self._spread = max(high - self._middle, _LEAST_SPREAD)

    def score(self, fits: Fits) -> Floats:
        """In units that are alike for small sets and large."""
        return np.asarray((self._far(fits) - self._middle) / self._spread)

    def _far(self, fits: Fits) -> Floats:
        """The SVM's sum, in logs so that far sets still rank."""
        logs = log_overlaps(fits, self._support) + self._log_weights
        return np.asarray(-np.logaddexp.reduce(logs, axis=1))


@dataclass
class SetKernel(Detector):
    """How unlike the usual sets a key's latest rows are, by the overlap of their distributions."""

    groups_rows = True

    key: str = ""
    """The column that says whose a row is. Without one, the latest rows are the set."""
    size: Annotated[int, Field(ge=2, le=MOST_HISTORY)] = 50
    """The most rows in a set: the scored one, and its key's latest among the 1,000 before it."""
    nu: Nu = 0.5

    @property
    def history(self) -> int:
        return MOST_HISTORY if self.key else self.size - 1

    def fit(self, usual: Observations, random: np.random.Generator) -> None:
        if not usual.keys.any():
            raise InvalidInput(
                f"none of the model's retained rows has a value for the `key` {self.key!r}; "
                "it must name one of their fields, and none that is in `ignore`"
            )
        if usual.names == (self.key,):
            raise InvalidInput(f"the model has no column but the `key` {self.key!r}")
        self._learn_axes(usual)
        values, sets = self._values(usual), self._sets(usual)
        self._learn_prior(values, sets)
        self._boundaries: dict[int, _Boundary] = {}
        for size in sorted({*_SIZES, self.size}):
            ends = np.flatnonzero(sets.sizes >= size)
            if len(ends) >= _FEWEST_SETS or size == 1:
                ends = np.sort(random.permutation(ends)[:_MOST_SETS])
                fits = self._fits(values, sets.members(ends, np.full(len(ends), size)))
                self._boundaries[size] = _Boundary(fits, self.nu)

    def score(self, rows: Observations) -> Floats:
        values, sets = self._values(rows), self._sets(rows)
        known = np.array(list(self._boundaries))
        sizes, scores = known[known.searchsorted(sets.sizes, "right") - 1], np.empty(len(rows))
        for size in np.unique(sizes).tolist():
            ends = np.flatnonzero(sizes == size)
            fits = self._fits(values, sets.members(ends, sizes[ends]))
            scores[ends] = self._boundaries[size].score(fits)
        return scores

    def _sets(self, rows: Observations) -> "_Sets":
        return _Sets(rows.keys if self.key else np.ones_like(rows.keys), self.size)

    def _learn_axes(self, usual: Observations) -> None:
        self._space = space = Space(usual)
        columns = [usual.names.index(name) for name in sorted(usual.names) if name != self.key]
        self._numbers = np.flatnonzero(space.is_number & np.isin(space.column_of, columns))
        self._categories = [space.axes_of(c) for c in columns if c not in usual.number_columns]
        numbers = space.points(usual)[:, self._numbers].clip(-FARTHEST_LEARNED, FARTHEST_LEARNED)
        centred = numbers - numbers.mean(axis=0)
        self._turn = np.linalg.eigh(centred.T @ centred)[1]

    def _values(self, rows: Observations) -> list[Floats]:
        """The numbers along their principal axes, and then each category's indicators."""
        points = self._space.points(rows)
        numbers = np.einsum("ra,ab->rb", points[:, self._numbers], self._turn)
        return [numbers, *(points[:, axes] * np.sqrt(2) for axes in self._categories)]

    def _learn_prior(self, values: list[Floats], sets: "_Sets") -> None:
        """The usual spread within a set, and the usual shares of states."""
        numbers = values[0].clip(-FARTHEST_LEARNED, FARTHEST_LEARNED)
        _, squares = _moments(numbers, sets.members(np.arange(len(numbers)), sets.sizes))
        freedom = (sets.sizes - 1).sum()
        within = squares.sum(axis=0) / freedom if freedom else numbers.var(axis=0)
        self._variances = within.clip(_LEAST_VARIANCE)
        self._shares = [own.mean(axis=0).clip(_LEAST_SHARE) for own in values[1:]]

    def _fits(self, values: list[Floats], members: Any) -> Fits:
        """The prior is worth a row or two, so that even one row has a distribution."""
        means, squares = _moments(values[0], members)
        variances = (squares + 2 * self._variances) / (members.sum(axis=1)[:, None] + 1)
        counts = [
            members @ own + prior for own, prior in zip(values[1:], self._shares, strict=True)
        ]
        roots = [np.sqrt(own / own.sum(axis=1, keepdims=True)) for own in counts]
        return Fits(means, variances, roots)


def _moments(numbers: Floats, members: Any) -> tuple[Floats, Floats]:
    """Each set's means, and its sums of squares about them."""
    sizes = members.sum(axis=1)[:, None]
    means = members @ numbers / sizes
    return means, (members @ np.square(numbers) - sizes * np.square(means)).clip(0)


class _Sets:
    """The set that ends at each row. A row with no key is alone in its own."""

    def __init__(self, keys: Integers, most: int) -> None:
        self._by_key = np.argsort(keys, kind="stable")
        self._places = np.argsort(self._by_key)
        # The rows on one line, with a gap between keys that no set can span.
        line = np.unique(keys, return_inverse=True)[1] * (len(keys) + MOST_HISTORY)
        line += np.arange(len(keys))
        firsts = np.searchsorted(line[self._by_key], line - MOST_HISTORY)
        self.sizes: Integers = np.where(keys, np.minimum(self._places - firsts + 1, most), 1)

    def members(self, ends: Integers, sizes: Integers) -> Any:
        """Sets by rows. Unlike running sums, a sparse product rounds the same in any batch."""
        from scipy.sparse import csr_array

        bounds = np.append(0, sizes.cumsum())
        back = np.arange(bounds[-1]) - bounds[:-1].repeat(sizes)
        rows = self._by_key[self._places[ends].repeat(sizes) - back]
        return csr_array((np.ones(len(rows)), rows, bounds), (len(ends), len(self._places)))
