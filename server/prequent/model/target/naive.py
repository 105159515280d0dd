"""Naive Bayes, and the exact average over all its 2^n structures (Dash and Cooper, 2002).

In a structure, each column either depends on the class or does not. The posterior over structures
factorises by column, so the average is one naive Bayes model with blended tables.
"""

import math

import numpy as np

from prequent.encoding.columns import MAX_INFERRED_STATES, Coder
from prequent.encoding.encoder import is_open
from prequent.model.target.features import Features, Rows
from prequent.model.target.method import Method, softmax, total_of, with_new_class
from prequent.network.cells import BLANK
from prequent.network.compiled import Codes, Floats, Integers, inlined, kernel
from prequent.network.graph import MAX_STATES
from prequent.state.fields import (
    LARGEST,
    MOST_COUNT,
    Array,
    Field,
    Growing,
    require,
)

_SPARE_STATES = 8


def room_for(coder: Coder) -> int:
    """How many states a column's table has. An open category gets spare ones."""
    if is_open(coder):
        return min(2 * len(coder.states) + _SPARE_STATES, MAX_INFERRED_STATES)
    return len(coder.states)


class NaiveBayes(Method):
    """Every table row has a uniform Dirichlet prior worth one row."""

    averages = False

    def __init__(self, features: Features) -> None:
        sizes = [room_for(coder) for coder in features.columns]
        classes = len(features.target.states)
        self.starts = np.cumsum([0, *sizes])
        """Where each column's states begin in `counts`."""
        self.class_counts = np.zeros(classes)
        self.counts = np.zeros((self.starts[-1], classes))
        self.totals = np.zeros((len(sizes), classes))
        self.log_odds = np.zeros(len(sizes))
        """That each column depends on the class."""

    def fields(self) -> dict[str, Field]:
        return {
            "starts": Array(self.starts),
            "class_counts": Array(self.class_counts, high=MOST_COUNT),
            "counts": Growing(self, "counts", ("cells", len(self.class_counts)), high=MOST_COUNT),
            "totals": Array(self.totals, high=MOST_COUNT),
            "log_odds": Array(self.log_odds, low=-LARGEST),
        }

    def validate(self, rows: int) -> None:
        sizes = np.diff(self.starts)
        require(
            (self.starts[0], self.starts[-1]) == (0, len(self.counts))
            and ((sizes >= 1) & (sizes <= MAX_STATES)).all(),
            "its predictor's tables are out of place",
        )

    def forecast(self, rows: Rows, advances: bool, learns: bool) -> Floats:
        # New values beyond a column's spare states share the last.
        cells = np.minimum(rows.codes[:, : len(self.totals)], np.diff(self.starts) - 1)
        probabilities = self.logits(cells, rows, learns)
        _normalise(probabilities)
        return probabilities

    def logits(self, cells: Integers, rows: Rows, learns: bool) -> Floats:
        logits = np.empty((len(rows), len(self.class_counts)))
        state = (self.starts, self.class_counts, self.counts, self.totals, self.log_odds)
        _run(cells, rows.outcomes, rows.weights, learns, self.averages, *state, logits)
        return logits

    def add_class(self) -> None:
        self.class_counts, self.counts, self.totals = map(
            with_new_class, (self.class_counts, self.counts, self.totals)
        )


class Averaged(NaiveBayes):
    averages = True


@inlined
def posterior_mean(count: float, total: float, states: int) -> float:
    return (count + 1 / states) / (total + 1)


@inlined
def _log_evidence(count: float, total: float, states: int, weight: float) -> float:
    """The log probability of `weight` more rows in one cell."""
    if weight == 1:
        return math.log(posterior_mean(count, total, states))
    cell, whole = count + 1 / states, total + 1
    return (math.lgamma(cell + weight) - math.lgamma(cell)) - (
        math.lgamma(whole + weight) - math.lgamma(whole)
    )


@kernel
def _normalise(logits: Floats) -> None:
    for row in range(len(logits)):
        softmax(logits[row])


@kernel
def _run(
    cells: Integers,
    outcomes: Codes,
    weights: Floats,
    learns: bool,
    averages: bool,
    starts: Integers,
    class_counts: Floats,
    counts: Floats,
    totals: Floats,
    log_odds: Floats,
    all_logits: Floats,
) -> None:
    classes = len(class_counts)
    for row in range(len(cells)):
        logits, outcome, weight = all_logits[row], outcomes[row], weights[row]
        is_learned = learns and outcome != BLANK
        for state in range(classes):
            logits[state] = math.log(class_counts[state] + 1 / classes)
        for column in range(cells.shape[1]):
            if cells[row, column] == BLANK:
                continue
            by_class, total = counts[starts[column] + cells[row, column]], totals[column]
            states = starts[column + 1] - starts[column]
            linked, unlinked = 1.0, 0.0
            if averages:
                linked = 1 / (1 + math.exp(-log_odds[column]))
                unlinked = posterior_mean(total_of(by_class), total_of(total), states)
                unlinked /= 1 + math.exp(log_odds[column])
            for state in range(classes):
                given_class = posterior_mean(by_class[state], total[state], states)
                logits[state] += math.log(linked * given_class + unlinked)
            if is_learned:
                if averages:
                    log_odds[column] += _log_evidence(
                        by_class[outcome], total[outcome], states, weight
                    )
                    log_odds[column] -= _log_evidence(
                        total_of(by_class), total_of(total), states, weight
                    )
                by_class[outcome] += weight
                total[outcome] += weight
        if is_learned:
            class_counts[outcome] += weight
