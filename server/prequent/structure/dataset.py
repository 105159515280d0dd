"""The rows that a score or search works on."""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import groupby

import numpy as np
from numpy.typing import ArrayLike, NDArray

from prequent.errors import InvalidInput, quoted, suggestion
from prequent.inference.projection import family_joint, family_joints
from prequent.network.compiled import Bits, Codes, Flags, Floats, Integers
from prequent.network.priors import Network
from prequent.structure.counting import MOST_STATES_IN_BITS, count_families, pack
from prequent.structure.counts import FamilyCounts


class Dataset:
    """Complete rows as state codes: `codes[node, row]` is from 0 to `sizes[node] - 1`.

    Masks are nodes by rows too, or None where no cell is marked.
    """

    def __init__(
        self,
        names: Sequence[str],
        sizes: ArrayLike,
        codes: ArrayLike,
        *,
        weights: ArrayLike | None = None,
        is_set: Flags | None = None,
        is_filled: Flags | None = None,
        prior: Network | None = None,
    ) -> None:
        self.names = tuple(names)
        self.sizes: Integers = _frozen(sizes, np.int64)
        self.codes: Codes = _frozen(codes, np.int16)
        if self.codes.ndim != 2 or not len(self.names) == len(self.sizes) == len(self.codes):
            raise ValueError("names, sizes and codes must each have one entry for each node")
        if self.codes.min(initial=0) < 0 or (self.codes.max(1, initial=0) >= self.sizes).any():
            raise ValueError("every code must be from 0 to its node's size less 1")
        self.rows = int(self.codes.shape[1])
        given = np.broadcast_to(1.0 if weights is None else weights, self.rows)
        self.weights: Floats = _frozen(given, np.float64)
        if not (self.weights >= 0).all() or not math.isfinite(total := float(self.weights.sum())):
            raise ValueError("weights must be finite, and not negative")
        self.total_weight = total
        self.is_set, self.is_filled = self._mask(is_set), self._mask(is_filled)
        """Cells that an intervention set, and cells that were blank and hold a guess."""
        self.prior = prior
        self._kept: dict[int, tuple[Bits, Floats]] = {}

    def node(self, name: str) -> int:
        if name not in self.names:
            raise InvalidInput(f"there is no node {quoted(name)}{suggestion(name, self.names)}")
        return self.names.index(name)

    @cached_property
    def set_nodes(self) -> frozenset[int]:
        """The nodes that an intervention set in some row."""
        return frozenset(() if self.is_set is None else np.flatnonzero(self.is_set.any(1)).tolist())

    def weights_at(self, node: int) -> Floats:
        """The rows' weights in the node's own table, which leaves out its set cells."""
        return self._kept_at(node)[1]

    def counts(self, node: int, parents: Sequence[int]) -> Floats:
        """One family's counts, configurations by states. The last parent varies fastest."""
        return self.count_many(node, np.array([parents], np.int64)).table

    def count_many(self, node: int, parent_sets: Integers) -> FamilyCounts:
        """Count the node under each row of `parent_sets`, in one compiled call.

        It is quickest where neighbouring rows differ only in their last parent.
        """
        if not 0 <= node < len(self.names):
            raise IndexError(f"there is no node {node}; nodes count from 0")
        sets = np.array(parent_sets, np.int64, order="C", ndmin=2)
        given = (self.codes, self.sizes, *self._bits, *self._kept_at(node), int(node), sets)
        return FamilyCounts(*count_families(*given))

    def configurations(self, parents: Sequence[int]) -> Integers:
        """Each row's configuration of these parents, as `counts` numbers them."""
        numbers = np.zeros(self.rows, np.int64)
        for parent in parents:
            numbers *= self.sizes[parent]
            numbers += self.codes[parent]
        return numbers

    def expected(self, node: int, parent_sets: Integers) -> Floats:
        """The families' joint probabilities under the prior network, stacked like their counts."""

        def sized(nodes: Iterable[int]) -> dict[str, int]:
            return {self.names[member]: int(self.sizes[member]) for member in nodes}

        if not parent_sets.shape[1]:
            return np.tile(family_joint(self.prior, sized([node])), (len(parent_sets), 1))
        joints: list[Floats] = []
        for shared, sets in groupby(parent_sets.tolist(), lambda members: members[:-1]):
            lasts = [members[-1] for members in sets]
            found = family_joints(self.prior, sized([*shared, node]), sized(lasts))
            by_last = dict(zip(dict.fromkeys(lasts), found, strict=True))
            joints += (by_last[last] for last in lasts)
        return np.concatenate(joints)

    def take(self, rows: Integers) -> "Dataset":
        """These rows, in this order."""
        is_set, is_filled = (
            None if mask is None else mask.take(rows, axis=1)
            for mask in (self.is_set, self.is_filled)
        )
        return self._with(self.codes.take(rows, axis=1), self.weights[rows], is_set, is_filled)

    def with_codes(self, codes: Codes) -> "Dataset":
        return self._with(codes, self.weights, self.is_set, self.is_filled)

    def with_unscored(self, rows: slice) -> "Dataset":
        """The same rows, but these count in no family."""
        is_set = np.zeros(self.codes.shape, np.bool_) if self.is_set is None else self.is_set.copy()
        is_set[:, rows] = True
        return self._with(self.codes, self.weights, is_set, self.is_filled)

    def _with(
        self, codes: Codes, weights: Floats, is_set: Flags | None, is_filled: Flags | None
    ) -> "Dataset":
        masks = {"is_set": is_set, "is_filled": is_filled}
        return Dataset(self.names, self.sizes, codes, weights=weights, prior=self.prior, **masks)

    def _mask(self, cells: Flags | None) -> Flags | None:
        if cells is None or not cells.any():
            return None
        if cells.shape != self.codes.shape:
            raise ValueError("a mask must have the shape of the codes")
        return _frozen(cells, np.bool_)

    @cached_property
    def _bits(self) -> tuple[Bits, Integers]:
        """The rows of each state, and where each node's begin. Bitsets cannot weigh rows."""
        has_bits = (self.sizes <= MOST_STATES_IN_BITS) & np.isin(self.weights, (0, 1)).all()
        parts = [
            pack(self.codes[node] == np.arange(self.sizes[node], dtype=np.int16)[:, None])
            for node in np.flatnonzero(has_bits)
        ]
        ends = np.cumsum(self.sizes * has_bits)
        empty = pack(np.zeros((0, self.rows), np.bool_))
        return np.concatenate([empty, *parts]), np.where(has_bits, ends - self.sizes, -1)

    def _kept_at(self, node: int) -> tuple[Bits, Floats]:
        key = node if node in self.set_nodes else -1
        if key not in self._kept:
            weights = self.weights
            if self.is_set is not None and key >= 0:
                weights = _frozen(weights * ~self.is_set[node], np.float64)
            self._kept[key] = pack(weights[None] > 0), weights
        return self._kept[key]

    def __setstate__(self, state: dict[str, object]) -> None:
        """Arrays arrive writable in a worker process, and kernels would compile again for them."""
        vars(self).update(state)
        for array in state.values():
            if isinstance(array, np.ndarray):
                array.flags.writeable = False


def _frozen(values: ArrayLike, kind: type) -> NDArray:  # type: ignore[type-arg]
    array: NDArray[np.generic] = np.array(values, kind, order="C")
    array.flags.writeable = False
    return array
