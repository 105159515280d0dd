"""Imputers that take their values from similar rows.

Donors count alike, whatever their weights.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from prequent.plugin import Background, Cells, Fill, Filled, Gaps, Imputer, Integers, InvalidInput
from prequent_builtin.options import AtLeastOne

_RANKS = 32
"""Numbers are compared by rank, in steps that floats hold exactly, so that ties stay ties."""
_BLOCK_PAIRS = 4_000_000
_MOST_FEATURES = 50_000_000
_UNRELATED = np.float32(1e30)


@dataclass(frozen=True)
class NearestNeighbours(Imputer):
    """The commonest state, or the mean, in the nearest rows that have the cell."""

    neighbours: AtLeastOne = 5
    """Rows that tie with the last of them count too."""

    def fit(self, known: Background) -> Fill:
        return partial(_Donors(known, self.neighbours).fill, draw=False)


@dataclass(frozen=True)
class HotDeck(Imputer):
    """Copies all of a row's blanks from one donor, drawn from the nearest rows that have them."""

    is_random = True

    neighbours: AtLeastOne = 5

    def fit(self, known: Background) -> Fill:
        return partial(_Donors(known, self.neighbours).fill, draw=True)


class _Donors:
    def __init__(self, known: Background, neighbours: int) -> None:
        self._donors = donors = known.reference
        self._neighbours = min(neighbours, donors.rows)
        self._states = [np.unique(column[column >= 0]) for column in donors.codes]
        width = sum(1 if n in donors.scales else len(seen) for n, seen in enumerate(self._states))
        if width * donors.rows > _MOST_FEATURES:
            raise InvalidInput(
                f"{donors.rows:,} donors by {width:,} states are over the limit of "
                f"{_MOST_FEATURES:,}; set `reference_rows` to {_MOST_FEATURES // width:,} or fewer"
            )
        self._points = self._place(donors)
        self._lacks = (donors.codes < 0).astype(np.float32)

    def fill(self, gaps: Gaps, draw: bool) -> Filled:
        filled, uniforms = Filled(gaps), gaps.uniforms()
        votes = {node: np.zeros((gaps.rows, gaps.sizes[node])) for node in filled.blanks}
        values = {node: np.full(gaps.rows, np.nan) for node in filled.blanks}
        drawn = {node: np.zeros(gaps.rows, np.int64) for node in filled.blanks}
        for node, rows, row_of, donors in self._nearest(filled, keep_together=draw):
            states, counts = self._donors.codes[node, donors], np.bincount(row_of)
            cells = np.bincount(row_of * gaps.sizes[node] + states, None, votes[node][rows].size)
            votes[node][rows] = cells.reshape(len(rows), -1)
            # One uniform for the whole row, so that its cells share a donor.
            picks = counts.cumsum() - counts + (uniforms[rows] * counts).astype(np.int64)
            drawn[node][rows] = states[picks]
            if node in gaps.scales:
                numbers = self._donors.numbers[node][donors]
                means = np.bincount(row_of, numbers / counts[row_of])
                values[node][rows] = numbers[picks] if draw else means
        for node, rows in filled.blanks.items():
            node_votes = votes[node][rows]
            filled.choose(node, node_votes, draw=draw, numbers=values[node][rows])
            if draw and node not in gaps.scales:
                # The donor's own state, unless this row's earlier cells have since ruled it out.
                each, states = np.arange(len(rows)), drawn[node][rows]
                node_votes *= filled.allowed(node)
                shares = node_votes[each, states] / node_votes.sum(axis=1).clip(1)
                filled.put(
                    node,
                    np.where(shares > 0, states, filled.codes[node, rows]),
                    np.where(shares > 0, shares, filled.probabilities[node, rows]),
                )
        return filled

    def _nearest(
        self, filled: Filled, keep_together: bool
    ) -> Iterator[tuple[int, Integers, Integers, Integers]]:
        """A node and some rows, then pairs of a place among those rows and one of its donors."""
        from sklearn.metrics.pairwise import nan_euclidean_distances

        gaps, step = filled.gaps, max(_BLOCK_PAIRS // self._donors.rows, 1)
        # A donor's blank, as -1, finds the last column, which is never allowed.
        allowed = {node: np.pad(filled.allowed(node), ((0, 0), (0, 1))) for node in filled.blanks}
        for start in range(0, gaps.rows, step):
            block = gaps.take(np.arange(start, min(start + step, gaps.rows)))
            distances = nan_euclidean_distances(self._place(block), self._points, squared=True)
            distances[np.isnan(distances)] = 2 * self._points.shape[1]
            if keep_together:
                lacking = (block.codes.T < 0).astype(np.float32) @ self._lacks
                distances += lacking * (4 * self._points.shape[1])
            for node, rows in block.blanks().items():
                is_allowed = allowed[node][np.searchsorted(filled.blanks[node], start + rows)]
                if (is_allowed == is_allowed[0]).all():
                    is_allowed = is_allowed[:1]
                barred = _UNRELATED * ~is_allowed[:, self._donors.codes[node]]
                penalised = distances[rows] + barred
                last = np.partition(penalised, self._neighbours - 1)[:, self._neighbours - 1]
                is_near = penalised <= np.minimum(last, _UNRELATED / 2)[:, None]
                if (has_any := is_near.any(axis=1)).any():
                    row_of, donors = np.divmod(np.flatnonzero(is_near[has_any]), penalised.shape[1])
                    yield node, start + rows[has_any], row_of, donors

    def _place(self, cells: Cells) -> NDArray[np.float32]:
        """An indicator for each state that a donor has, and each number's rank. NaN for a blank."""
        parts = [np.full((cells.rows, 1), np.nan, np.float32)]  # in case nothing else was seen
        for node, codes in enumerate(cells.codes):
            if scale := cells.scales.get(node):
                sides = [
                    np.searchsorted(scale.seen, cells.numbers[node], s) for s in ("left", "right")
                ]
                ranks = np.rint(np.mean(sides, axis=0) / max(len(scale.seen), 1) * _RANKS)
                # Two rows drawn at random then differ about as much as in a category.
                part = (ranks * 2 / _RANKS)[:, None]
            else:
                part = codes[:, None] == self._states[node]
            parts.append(np.where(codes[:, None] < 0, np.nan, part).astype(np.float32))
        return np.hstack(parts)
