"""Imputers that regress each column on the others: logistic for categories, ridge for numbers.

A cell's probability takes the row's other filled cells as known, so it runs high.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from prequent.plugin import Background, Fill, Filled, Gaps, Imputer
from prequent_builtin.imputers.features import Features
from prequent_builtin.options import AtLeastOne, Positive

_ITERATIONS, _TOLERANCE = 60, 1e-3
_LEAST_NOISE = 1e-9

_Equation = Callable[[Filled, int], None]
"""Fills one node's blanks. It takes the round's number, so that each round draws afresh."""


@dataclass(frozen=True)
class StochasticRegression(Imputer):
    """One regression for each column, and a draw from what it predicts."""

    is_random = True

    penalty: Positive = 1.0
    """On the squares of the coefficients."""

    def fit(self, known: Background) -> Fill:
        reference = Filled(known.reference_gaps())
        equation = partial(_equation, known, Features(known), reference, self.penalty, True)
        return partial(_fill, cache(equation), 1)


@dataclass(frozen=True)
class ChainedEquations(Imputer):
    """Regresses and refills each column in turn, for some rounds (van Buuren's MICE)."""

    rounds: AtLeastOne = 3
    draw: bool = True
    """False takes each regression's best guess, which is more often right but too sure."""
    penalty: Positive = 1.0

    @property
    def is_random(self) -> bool:
        return self.draw

    def fit(self, known: Background) -> Fill:
        reference = Filled(known.reference_gaps())
        equation = partial(_equation, known, Features(known), reference, self.penalty, self.draw)
        for node in reference.blanks:
            reference.choose(node, known.counts(node), draw=True)
        # The last round's equations are fitted only for the columns that turn out to need them.
        for turn in range(self.rounds - 1):
            for node in reference.blanks:
                equation(node)(reference, turn)
        return partial(_fill, cache(equation), self.rounds)


def _fill(equation: Callable[[int], _Equation], rounds: int, gaps: Gaps) -> Filled:
    filled = Filled(gaps)
    for turn in range(rounds):
        for node in filled.blanks:
            equation(node)(filled, turn)
    return filled


def _equation(
    known: Background, features: Features, reference: Filled, penalty: float, draw: bool, node: int
) -> _Equation:
    from scipy.special import ndtr, ndtri
    from sklearn.linear_model import LogisticRegression, Ridge

    scale = known.reference.scales.get(node)
    others = [other for other in range(len(known.graph.sizes)) if other != node]
    column = known.reference.numbers[node] if scale else known.reference.codes[node]
    rows = np.flatnonzero(~np.isnan(column) if scale else column >= 0)
    if len(np.unique(column[rows])) < 2 or not others:
        return lambda filled, _: filled.choose(node, known.counts(node), draw=draw)
    inputs, weights = features.of(reference, others, rows), known.weights[rows]

    if not scale:
        logistic = LogisticRegression(C=1 / penalty, max_iter=_ITERATIONS, tol=_TOLERANCE)
        # The fit is cut short on purpose, and a column may have more states than is usual.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            logistic.fit(inputs, column[rows], weights)

        def fill_category(filled: Filled, _: int) -> None:
            given = features.of(filled, others, filled.blanks[node])
            chances = np.zeros((given.shape[0], known.graph.sizes[node]))
            chances[:, logistic.classes_] = logistic.predict_proba(given)
            filled.choose(node, chances, draw=draw)

        return fill_category

    targets = features.standard(node, known.reference.numbers[node][rows])
    ridge = Ridge(penalty).fit(inputs, targets, weights)
    errors = np.average((ridge.predict(inputs) - targets) ** 2, weights=weights)
    noise = max(np.sqrt(errors), _LEAST_NOISE)
    # A guess goes to the nearest number seen, so bins meet halfway between their numbers.
    halfway = np.concatenate([[-np.inf], scale.seen[:-1] / 2 + scale.seen[1:] / 2, [np.inf]])
    borders = features.standard(node, halfway[scale.bounds[1:-1]])

    def fill_number(filled: Filled, turn: int) -> None:
        blanks = filled.blanks[node]
        means = ridge.predict(features.of(filled, others, blanks))
        below = ndtr((borders - means[:, None]) / noise)
        if draw:
            means = means + noise * ndtri(filled.gaps.uniforms(node, turn)[blanks])
        # Only numbers that were seen, so that counts stay whole and ages positive.
        numbers = scale.seen[np.searchsorted(halfway[1:-1], features.raw(node, means))]
        filled.choose(node, np.diff(below, prepend=0, append=1).clip(0), draw=draw, numbers=numbers)

    return fill_number
