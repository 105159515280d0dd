"""What each node offers to a regression: a curve for a number, and offsets for a category."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from prequent.network.compiled import Codes, Flags, Floats, Integers
from prequent.structure.dataset import Dataset

_CURVE_TERMS, _MAIN_TERMS = 4, 2
_OUTER_KNOT = 0.9
_MOST_CELLS = 16_000_000
_FEWEST_OFFSETS, _MOST_OFFSETS = 6, 100
_MOST_SHARED_TERMS = 1_500
"""Up to here, the products of all pairs of terms are cheaper than each child's own."""
_PREDICTORS, _SWEEPS, _ROWS_FOR_A_TERM = 12, 8, 10
_ENOUGH_ROWS = 1_000
"""For a regression that only fills blanks."""
_RIDGE = 1e-9


class Terms:
    """Rows of `values`, each with a weighted mean of 0, and scaled by the roots of the weights."""

    def __init__(self, data: Dataset, numbers: Mapping[int, Floats]) -> None:
        self._shares = data.weights / data.total_weight
        self._roots = np.sqrt(self._shares)
        most = np.clip(_MOST_CELLS // data.codes.size, _FEWEST_OFFSETS, _MOST_OFFSETS)
        self.is_number = np.isin(np.arange(len(data.names)), list(numbers))
        self.widths = np.where(self.is_number, _CURVE_TERMS, np.minimum(data.sizes - 1, most))
        self.straight_widths = np.where(self.is_number, 1, self.widths)
        self.main_widths = np.where(self.is_number, _MAIN_TERMS, self.widths)
        self.firsts = np.cumsum(self.widths) - self.widths
        self.values = np.zeros((self.widths.sum(), data.rows))
        self.seen = np.ones(len(data.names))
        """Each node's share of cells that were not blank."""
        blanks = {}
        for node in np.flatnonzero(self.widths).tolist():
            if node in numbers:
                is_blank = np.isnan(numbers[node])
                self._set_curve(node, np.where(is_blank, 0.0, numbers[node]))
            else:
                is_blank = np.zeros(0, np.bool_) if data.is_filled is None else data.is_filled[node]
                self._set_offsets(node, data.codes[node])
            if is_blank.any():
                self.seen[node] = max(1 - is_blank.mean(), 1 / data.rows)
                if not is_blank.all():
                    blanks[node] = is_blank
        if blanks:
            self._fill(blanks)
        for node in blanks.keys() & numbers.keys():
            self._set_curve(node, self.values[self.firsts[node]] / self._roots)

    def of(self, nodes: Integers, widths: Integers) -> Integers:
        """These nodes' first terms, in turn. `widths` says for every node how many."""
        taken = widths[nodes]
        shifts = np.repeat(self.firsts[nodes] - taken.cumsum() + taken, taken)
        return np.asarray(shifts + np.arange(len(shifts)))

    def covariances(self, terms: Integers, is_left_out: Flags | None) -> Floats:
        if is_left_out is None and len(self.values) <= _MOST_SHARED_TERMS:
            return self._all_covariances[np.ix_(terms, terms)]
        values = self.values[terms]
        if is_left_out is None:
            return np.asarray(values @ values.T)
        values, roots = values[:, ~is_left_out], self._roots[~is_left_out]
        share = max(float(roots @ roots), np.finfo(float).tiny)
        means = values @ roots / share
        return np.asarray(values @ values.T / share - np.outer(means, means))

    def likeness(self, probes: Floats) -> Floats:
        """Probes by nodes: the largest squared correlation with any of the node's main terms."""
        widths = self.main_widths
        terms = self.values[self.of(np.arange(len(widths)), widths)]
        squares = np.square(_unit_rows(probes) @ _unit_rows(terms).T)
        found, firsts = np.zeros((len(probes), len(widths))), widths.cumsum() - widths
        found[:, widths > 0] = np.maximum.reduceat(squares, firsts[widths > 0], axis=1)
        return found

    @cached_property
    def _all_covariances(self) -> Floats:
        return np.asarray(self.values @ self.values.T)

    def _set_curve(self, node: int, values: Floats) -> None:
        """The number itself, and three bends."""
        block = self.values[self.firsts[node] :][:_CURVE_TERMS]
        block[0], block[1] = values, np.abs(values)
        block[2], block[3] = np.maximum(values, _OUTER_KNOT), np.minimum(values, -_OUTER_KNOT)
        self._centre(block)

    def _set_offsets(self, node: int, codes: Codes) -> None:
        """The most frequent values have one each, and the others share the mean."""
        block = self.values[self.firsts[node] :][: self.widths[node]]
        states = np.argsort(-np.bincount(codes, self._shares, len(block)), kind="stable")
        block[:] = codes == states[: len(block), None].astype(np.int16)
        self._centre(block)

    def _centre(self, block: Floats) -> None:
        block -= (block @ self._shares)[:, None]
        block *= self._roots

    def _fill(self, blanks: Mapping[int, Flags]) -> None:
        """Draw each blank from a regression on the most alike nodes, in turn (van Buuren, 2007).

        A blank that held the mean would let its neighbours tell more of each other than it does.
        """
        random, nodes = np.random.default_rng(0), list(blanks)
        likeness = self.likeness(self.values[self.firsts[nodes]])
        likeness[np.arange(len(nodes)), nodes] = -1
        alike = np.argsort(-likeness, axis=1, kind="stable")[:, :-1][:, :_PREDICTORS]
        # A draw changes only the forecasts of the other columns with blanks.
        is_tied = [not blanks.keys().isdisjoint(others) for others in alike.tolist()]
        for sweep in range(_SWEEPS):
            for node, others, again in zip(nodes, alike, is_tied, strict=True):
                if again or not sweep:
                    self._draw(node, blanks[node], others, random)

    def _draw(self, node: int, is_blank: Flags, others: Integers, random: Generator) -> None:
        """Each blank gets its forecast, plus the error of a random row that is not blank."""
        blank, seen, roots = np.flatnonzero(is_blank), np.flatnonzero(~is_blank), self._roots
        block = self.values[self.firsts[node] :][: self.straight_widths[node]]
        terms = self.of(others, self.straight_widths)[: len(seen) // _ROWS_FOR_A_TERM]
        fitted = seen[:: max(len(seen) // max(_ENOUGH_ROWS, _ROWS_FOR_A_TERM * len(terms)), 1)]
        known = np.vstack([roots[fitted], self.values[np.ix_(terms, fitted)]])
        products = known @ known.T + _RIDGE * np.eye(len(known))
        slopes = np.linalg.solve(products, known @ block[:, fitted].T).T
        errors = (block[:, fitted] - slopes @ known) / roots[fitted]
        drawn = errors[:, random.integers(len(fitted), size=len(blank))]
        # A run of terms is read in place, which is far quicker than picking its blank rows.
        forecasts = slopes[:, :1] * roots
        for run in np.split(np.arange(len(terms)), np.flatnonzero(np.diff(terms) != 1) + 1):
            if len(run):
                forecasts += slopes[:, 1 + run] @ self.values[terms[run[0]] : terms[run[-1]] + 1]
        block[:, blank] = forecasts[:, blank] + drawn * roots[blank]
        block -= np.outer(block @ roots, roots)


def _unit_rows(values: Floats) -> NDArray[np.float32]:
    rough = values.astype(np.float32)  # enough to rank by, and twice as fast
    rough /= np.sqrt(np.maximum(np.einsum("ij,ij->i", rough, rough), _RIDGE))[:, None]
    return rough
