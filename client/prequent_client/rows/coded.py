"""Columns of few distinct values, packed into as few bits as they need."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

MAX_LABELS = 256
_SHIFTS = {bits: np.arange(0, 8, bits, dtype=np.uint8)[:, None] for bits in (1, 2, 4, 8)}


@dataclass(frozen=True, eq=False)
class Coded:
    labels: list[str]
    """Empty text is a blank."""
    positions: NDArray[np.uint8]

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, rows: Any) -> "Coded":
        return Coded(self.labels, self.positions[rows])

    take = __getitem__


def _bits(labels: int) -> int:
    return 1 if labels <= 2 else 2 if labels <= 4 else 4 if labels <= 16 else 8


def pack(column: Coded) -> bytes:
    """Lay the rows out as the `Rows.coded` field says: in planes, which NumPy packs fastest."""
    bits, rows = _bits(len(column.labels)), len(column)
    size = -(-rows * bits // 8)
    planes = np.zeros((8 // bits, size), np.uint8)
    planes.reshape(-1)[:rows] = column.positions
    planes *= 1 << _SHIFTS[bits]
    return bytes(np.bitwise_or.reduce(planes).tobytes())


def unpack(labels: list[str], packed: bytes, rows: int) -> Coded:
    """Raises ValueError unless every row has a label."""
    bits = _bits(len(labels))
    if len(labels) > MAX_LABELS or len(packed) != -(-rows * bits // 8):
        raise ValueError(f"{len(packed):,} bytes are not {rows:,} codes of {len(labels):,} labels")
    planes = np.frombuffer(packed, np.uint8) >> _SHIFTS[bits]
    planes &= (1 << bits) - 1
    positions = planes.reshape(-1)[:rows]
    if rows and len(labels) < 1 << bits and positions.max() >= len(labels):
        raise ValueError(f"it has the code {positions.max()}, but only {len(labels)} labels")
    return Coded(labels, positions)
