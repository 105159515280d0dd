"""Rows as the matrices that scikit-learn takes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from prequent.plugin import Background, Cells, Filled, Floats, Integers

_FARTHEST = 1e3


class Features:
    """An indicator for each state, and each number in standard units. A blank has zeros."""

    def __init__(self, known: Background) -> None:
        self._sizes, self._units = known.graph.sizes, {}
        for node, scale in known.reference.scales.items():
            seen = scale.seen if len(scale.seen) else scale.stand_ins
            largest = np.abs(seen).max() or 1.0  # or squares could overflow
            spread = (seen / largest).std() or 1.0
            self._units[node] = (seen / largest).mean() * largest, spread * largest

    def standard(self, node: int, numbers: Floats) -> Floats:
        centre, spread = self._units[node]
        return np.asarray((numbers / spread - centre / spread).clip(-_FARTHEST, _FARTHEST))

    def raw(self, node: int, standard: Floats) -> Floats:
        centre, spread = self._units[node]
        return np.asarray(standard * spread + centre)

    def of(self, cells: Cells | Filled, nodes: Sequence[int], rows: Integers | None = None) -> Any:
        """A sparse matrix. Unlike a dense one, its products round the same in any batch."""
        from scipy.sparse import csr_array

        rows = np.arange(cells.codes.shape[1]) if rows is None else rows
        codes = cells.codes[np.ix_(np.array(nodes, np.int64), rows)]
        starts = np.cumsum([1, *(self._sizes[node] for node in nodes)])
        # The first feature is always 0, so that a model of one column still has one.
        places, values = [starts[:-1, None] + codes.clip(0)], [codes >= 0]
        measured = [node for node in nodes if node in self._units]
        for place, node in enumerate(measured, starts[-1]):
            places.append(np.full((1, len(rows)), place))
            values.append(np.nan_to_num(self.standard(node, cells.numbers[node][None, rows])))
        columns = np.vstack(places).T.astype(np.int32)
        firsts = np.arange(len(rows) + 1, dtype=np.int32) * columns.shape[1]
        entries = np.vstack(values, dtype=np.float64).T.ravel(), columns.ravel(), firsts
        return csr_array(entries, (len(rows), starts[-1] + len(measured)))
