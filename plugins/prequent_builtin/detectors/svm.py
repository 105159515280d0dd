from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from prequent.plugin import Detector, Floats, Observations
from prequent_builtin.detectors.invariance import Invariance, interchangeable_columns
from prequent_builtin.detectors.points import Space, in_parts
from prequent_builtin.options import Positive

Nu = Annotated[float, Field(gt=0, lt=1)]

_MOST_COPIES, _MOST_COPIED_CELLS = 12_000, 1_000_000
_MOST_REFITS = 4


@dataclass
class OneClassSVM(Detector):
    """How far outside a one-class SVM's boundary a row is. Categories get a diffusion kernel."""

    most_rows = 2_000

    nu: Nu = 0.5
    """At most this share of the rows lie outside the boundary."""
    gamma: Positive | None = None
    """Of the Gaussian kernel on numbers. By default 1 over the number of columns."""
    beta: Annotated[float, Field(ge=1e-6, le=1e3)] | None = None
    """How long a state diffuses. By default, so that a column of two states weighs as a number."""
    interchangeable: tuple[tuple[str, ...] | str, ...] = ()
    """Columns whose values may change places, or several lists of such columns."""
    tolerance: dict[str, Positive] = field(default_factory=dict)
    """For some numbers, how far each may be off, in its own units."""
    invariance: Literal["jitter", "virtual"] | None = None
    """How those two are met. By default `jitter`."""

    def __post_init__(self) -> None:
        self._groups = [group for group in self.interchangeable if not isinstance(group, str)]
        if loose := tuple(name for name in self.interchangeable if isinstance(name, str)):
            self._groups.append(loose)
        names = [name for group in self._groups for name in group]
        if len(set(names)) < len(names):
            raise ValueError(f"`interchangeable` names {max(names, key=names.count)!r} twice")
        for group in self._groups:
            if len(group) < 2:
                raise ValueError("each list in `interchangeable` needs two columns or more")
            if len({self.tolerance.get(name) for name in group}) > 1:
                raise ValueError(f"{', '.join(map(repr, group))} need the same `tolerance`")
        self._is_invariant = bool(self._groups or self.tolerance)
        if self.invariance and not self._is_invariant:
            raise ValueError("`invariance` needs `interchangeable` columns or a `tolerance`")

    def fit(self, usual: Observations, random: np.random.Generator) -> None:
        from sklearn import svm

        groups = interchangeable_columns(usual, self._groups)
        self._space = Space(usual, groups)
        self._changes = Invariance(usual, self._space, groups, self.tolerance)
        self._weights = self._axis_weights(len(usual.names))
        points = self._space.points(usual)
        self._jitters = self._is_invariant and self.invariance != "virtual"
        if self._jitters:
            machine = svm.OneClassSVM(nu=self.nu, kernel="precomputed")
            self._fit: Any = machine.fit(self._jittered(points, points))
            self._support = points[self._fit.support_]
        else:
            self._fit = svm.OneClassSVM(nu=self.nu, gamma=1.0).fit(self._stretched(points))
            if self._is_invariant:
                self._add_virtual_vectors(points, random)

    def score(self, rows: Observations) -> Floats:
        points = self._space.points(rows)
        if not self._jitters:
            return np.asarray(-self._fit.decision_function(self._stretched(points)))

        def outside(part: Floats) -> Floats:
            near = (self._jittered(part, self._support) * self._fit.dual_coef_).sum(axis=1)
            return np.asarray(self._fit.offset_ - near)

        return in_parts(points, len(self._support), outside)

    def _axis_weights(self, columns: int) -> Floats:
        states = self._space.sizes[self._space.column_of]
        faded = np.exp(-states * (self.beta or np.arctanh(np.exp(-4 / columns))))
        # The heat kernel of a complete graph, from one state to another over one to itself.
        likeness = (1 - faded) / (1 + (states - 1) * faded)
        # States lie 1 apart, so on axes weighed thus the Gaussian kernel is that very product.
        return np.where(self._space.is_number, self.gamma or 1 / columns, -np.log(likeness))

    def _stretched(self, points: Floats) -> Floats:
        return np.asarray(points * np.sqrt(self._weights))

    def _jittered(self, points: Floats, others: Floats) -> Floats:
        return np.exp(-self._changes.nearest(points, others, self._weights))

    def _add_virtual_vectors(self, points: Floats, random: np.random.Generator) -> None:
        """Fit again, with each support vector's weight shared among its copies.

        The other rows stay, since a one-class SVM's support vectors are its outermost rows. Once no
        row without copies is among them, the fit is the one that shuffling every row would give.
        """
        room = min(_MOST_COPIES, _MOST_COPIED_CELLS // points.shape[1])
        copies = self._changes.copies(points, max(room // len(points), 2), random)
        plain = np.arange(len(points))
        for _ in range(_MOST_REFITS):
            fresh = self._fit.support_[self._fit.support_ < len(plain)]
            if not len(fresh):
                break
            plain = np.delete(plain, fresh)
            whole = np.vstack([points[plain], *np.delete(copies, plain, axis=0)])
            shares = np.where(np.arange(len(whole)) < len(plain), 1, 1 / copies.shape[1])
            self._fit.fit(self._stretched(whole), sample_weight=shares)
