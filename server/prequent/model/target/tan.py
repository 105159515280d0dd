"""Tree-augmented naive Bayes (Friedman, Geiger and Goldszmidt, 1997).

Each column depends on the class and on at most one other column. Counts are kept for every pair of
columns, so a new tree starts with all the rows so far.
"""

import math

import numpy as np

from prequent.model.target.features import Features, Rows
from prequent.model.target.method import with_new_class
from prequent.model.target.naive import NaiveBayes, posterior_mean
from prequent.network.cells import BLANK
from prequent.network.compiled import Codes, Floats, Integers, kernel
from prequent.state.fields import (
    MOST_COUNT,
    Field,
    Growing,
    require,
)

MOST_COLUMNS = 64
_MOST_CELLS = 1 << 22
_ROOT = -1


class Tan(NaiveBayes):
    """The columns with the fewest states join the tree. The others stay as in naive Bayes."""

    def __init__(self, features: Features) -> None:
        super().__init__(features)
        sizes = np.diff(self.starts)
        self.members = np.argsort(sizes, kind="stable")[:MOST_COLUMNS]
        self.bounds = np.cumsum([0, *sizes[self.members]])
        """Where each member's states begin, on the first two axes of `pairs`."""
        states = self._fit_members()
        self.pairs = np.zeros((states, states, len(self.class_counts)))
        self.review()

    def fields(self) -> dict[str, Field]:
        pairs = ("states", "states", len(self.class_counts))
        return super().fields() | {
            "members": Growing(self, "members", ("members",), high=len(self.totals) - 1),
            "bounds": Growing(self, "bounds", ("bounds",)),
            "order": Growing(self, "order", ("members",)),
            "parents": Growing(self, "parents", ("members",), low=_ROOT),
            "pairs": Growing(self, "pairs", pairs, high=MOST_COUNT),
        }

    def validate(self, rows: int) -> None:
        super().validate(rows)
        bounds = [0, *np.cumsum(np.diff(self.starts)[self.members])]
        require(
            self.bounds.tolist() == bounds
            and len(self.pairs) == bounds[-1]
            and sorted(self.order.tolist()) == list(range(len(self.members)))
            and (self.parents < len(self.members)).all(),
            "its predictor's tree is out of place",
        )

    def logits(self, cells: Integers, rows: Rows, learns: bool) -> Floats:
        in_tree = np.ascontiguousarray(cells[:, self.members])
        tree = (self.order, self.parents, self.bounds, self.pairs)
        cells[:, self.members] = BLANK
        logits = super().logits(cells, rows, learns)
        _run(in_tree, rows.outcomes, rows.weights, learns, *tree, logits)
        return logits

    def add_class(self) -> None:
        super().add_class()
        members, states = len(self.members), self._fit_members()
        self.pairs = with_new_class(self.pairs[:states, :states])
        if len(self.members) < members:
            self.review()

    def review(self) -> None:
        """Prim's algorithm, for the tree with the most information given the class."""
        size = len(self.members)
        information = self._information() if size else np.zeros((0, 0))
        self.order, self.parents = np.zeros(size, np.int64), np.full(size, _ROOT)
        best, is_out = np.zeros(size), np.ones(size, np.bool_)
        for step in range(size):
            self.order[step] = member = np.argmax(np.where(is_out, best, -np.inf))
            is_out[member] = False
            is_better = is_out & (information[member] > best + 1e-9)
            best[is_better], self.parents[is_better] = information[member, is_better], member

    def _fit_members(self) -> int:
        """Keep as many members as there is room for, and return their number of states."""
        fits = np.count_nonzero(self.bounds**2 * len(self.class_counts) <= _MOST_CELLS)
        self.members, self.bounds = self.members[: fits - 1], self.bounds[:fits]
        return int(self.bounds[-1])

    def _information(self) -> Floats:
        """For each pair, its rows times its mutual information given the class, less Akaike's
        penalty. Without that, columns of many states would always be linked."""
        from scipy.special import xlogy

        def by_member(counts: Floats, axis: int) -> Floats:
            return np.add.reduceat(counts, self.bounds[:-1], axis)

        def n_log_n(counts: Floats) -> Floats:
            return np.asarray(xlogy(counts, counts).sum(axis=2))

        margins = by_member(self.pairs, 1)
        joint = by_member(by_member(n_log_n(self.pairs), 0), 1)
        single = by_member(n_log_n(margins), 0)
        gain = joint - single - single.T + n_log_n(by_member(margins, 0))
        free = np.maximum(by_member(np.sign(margins), 0) - 1, 0)
        return np.asarray(gain - (free * free.transpose(1, 0, 2)).sum(axis=2))


@kernel
def _run(
    cells: Integers,
    outcomes: Codes,
    weights: Floats,
    learns: bool,
    order: Integers,
    parents: Integers,
    bounds: Integers,
    pairs: Floats,
    logits: Floats,
) -> None:
    """Add the tree's log-likelihoods to the logits. Blanks are summed out from the leaves up."""
    size = len(order)
    below = np.empty(bounds[-1])  # the likelihood of a member's descendants, at each of its states
    first, stop = np.empty(size, np.int64), np.empty(size, np.int64)
    for row in range(len(cells)):
        for member in range(size):
            is_blank = cells[row, member] == BLANK
            first[member] = bounds[member] + (0 if is_blank else cells[row, member])
            stop[member] = bounds[member + 1] if is_blank else first[member] + 1
        for state in range(logits.shape[1]):
            for member in range(size):
                below[first[member] : stop[member]] = 1.0
            for member in order[::-1]:
                parent, largest = parents[member], 0.0
                states = bounds[member + 1] - bounds[member]
                is_root = parent == _ROOT
                for given in range(0 if is_root else first[parent], 1 if is_root else stop[parent]):
                    total = message = 0.0
                    for cell in range(bounds[member], bounds[member + 1]):
                        total += pairs[cell if is_root else given, cell, state]
                    for cell in range(first[member], stop[member]):
                        count = pairs[cell if is_root else given, cell, state]
                        message += posterior_mean(count, total, states) * below[cell]
                    if not is_root:
                        below[given] = message = below[given] * message
                    largest = max(largest, message)
                logits[row, state] += math.log(largest)
                if not is_root:
                    for given in range(first[parent], stop[parent]):
                        below[given] /= largest
        if learns and outcomes[row] != BLANK:
            for one in range(size):
                for other in range(size if cells[row, one] != BLANK else 0):
                    if cells[row, other] != BLANK:
                        pairs[first[one], first[other], outcomes[row]] += weights[row]
