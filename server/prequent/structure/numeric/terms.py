"""What each node offers to a regression: a curve for a number, and offsets for a category."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from prequent.network.compiled import Floats, Integers
from prequent.structure.dataset import Dataset

CURVE_TERMS = 4
_MOST_CELLS = 16_000_000
_FEWEST_OFFSETS, _MOST_OFFSETS = 6, 100
_MOST_SHARED_TERMS = 1_500
"""Up to here, the products of all pairs of terms are cheaper than each child's own."""
_PREDICTORS, _SWEEPS = 12, 8


class Terms:
    """Rows of `values`, each with a weighted mean of 0, and scaled by the roots of the weights."""

    def __init__(self, data: Dataset, numbers: Mapping[int, Floats]) -> None:
        self._shares = data.weights / data.total_weight
        self._roots = np.sqrt(self._shares)
        most = np.clip(_MOST_CELLS // data.codes.size, _FEWEST_OFFSETS, _MOST_OFFSETS)
        self.is_number = np.isin(np.arange(len(data.names)), list(numbers))
        self.widths = np.where(self.is_number, CURVE_TERMS, np.minimum(data.sizes - 1, most))
        self.firsts = np.cumsum(self.widths) - self.widths
        self.values = np.zeros((self.widths.sum(), data.rows))
        for node, (first, width) in enumerate(zip(self.firsts, self.widths, strict=True)):
            if node in numbers:
                self._set_curve(node, np.nan_to_num(numbers[node]))
            elif width:
                counts = np.bincount(data.codes[node], self._shares, data.sizes[node])
                states = np.argsort(-counts, kind="stable")[:width].astype(np.int16)
                self.values[first : first + width] = data.codes[node] == states[:, None]
                self._centre(self.values[first : first + width])
        self._fill({node: values for node, values in numbers.items() if np.isnan(values).any()})

    def of(self, nodes: Integers) -> Integers:
        """These nodes' terms, in turn."""
        widths = self.widths[nodes]
        return np.repeat(self.firsts[nodes] - widths.cumsum() + widths, widths) + np.arange(
            widths.sum()
        )

    def covariances(self, terms: Integers, is_left_out: np.ndarray | None) -> Floats:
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
        """Probes by nodes: the largest squared correlation with any of the node's terms."""
        lengths = np.maximum(np.einsum("ij,ij->i", self.values, self.values), 1e-12)
        squares = np.square(probes @ self.values.T) / lengths
        squares /= np.maximum(np.einsum("ij,ij->i", probes, probes), 1e-12)[:, None]
        found, has_terms = np.zeros((len(probes), len(self.widths))), self.widths > 0
        found[:, has_terms] = np.maximum.reduceat(squares, self.firsts[has_terms], axis=1)
        return found

    @cached_property
    def _all_covariances(self) -> Floats:
        return np.asarray(self.values @ self.values.T)

    def _set_curve(self, node: int, values: Floats) -> None:
        """A polynomial, whose first term is the number itself."""
        block = self.values[self.firsts[node] :][:CURVE_TERMS]
        block[0] = values
        for power in range(1, CURVE_TERMS):
            np.multiply(block[power - 1], values, out=block[power])
        self._centre(block)

    def _centre(self, block: Floats) -> None:
        block -= (block @ self._shares)[:, None]
        block *= self._roots

    def _fill(self, with_blanks: Mapping[int, Floats]) -> None:
        """Draw each blank from a regression on the most alike nodes, in turn (van Buuren, 2007).

        A blank that held the mean would let its neighbours tell more of each other than it does.
        """
        if not with_blanks:
            return
        random, nodes = np.random.default_rng(0), list(with_blanks)
        likeness = self.likeness(self.values[self.firsts[nodes]])
        likeness[np.arange(len(nodes)), nodes] = -1
        most = min(_PREDICTORS, len(self.widths) - 1)
        alike = np.argsort(-likeness, axis=1, kind="stable")[:, :most]
        for _ in range(_SWEEPS):
            for node, others in zip(nodes, alike, strict=True):
                self._set_curve(node, self._drawn(with_blanks[node], others, random))

    def _drawn(self, values: Floats, others: Integers, random: np.random.Generator) -> Floats:
        is_blank, is_number = np.isnan(values), self.is_number[others]
        terms = np.append(self.firsts[others[is_number]], self.of(others[~is_number]))
        terms = terms[: np.count_nonzero(~is_blank) // 10]
        given = np.vstack([self._roots, self.values[terms]])
        seen, known = given * ~is_blank, np.nan_to_num(values) * self._roots
        products = seen @ seen.T
        slopes = np.linalg.solve(products + 1e-9 * np.eye(len(products)), seen @ known)
        spread = np.sqrt(np.square(known - slopes @ seen).sum() / max(products[0, 0], 1e-12))
        drawn = values.copy()
        drawn[is_blank] = slopes @ given[:, is_blank] / self._roots[is_blank]
        drawn[is_blank] += spread * random.standard_normal(np.count_nonzero(is_blank))
        return drawn
