"""Find the cells whose type is not their column's."""

from functools import lru_cache

import numpy as np

from prequent.encoding.batch import Column, distinct
from prequent.encoding.columns import (
    UNKNOWN,
    VERSION_NAME,
    Bins,
    Category,
    Coder,
    as_floats,
    to_number,
)
from prequent.network.compiled import Codes, Flags

NUMBER, BOOLEAN, TEXT = "a number", "a boolean", "text"
_MOST_VALUES = 50
"""A category with more holds codes, among which some are all digits by chance."""


def type_of(text: str) -> str:
    if text.strip().lower() in ("true", "false"):
        return BOOLEAN
    return TEXT if to_number(text) is None else NUMBER


def usual_type(coder: Coder) -> str | None:
    """None for a category that is declared, or has had values of several types."""
    if isinstance(coder, Bins):
        return NUMBER
    if not coder.is_open or coder.fitted > _MOST_VALUES:
        return None
    return _shared_type(coder.name, coder.values[: coder.fitted])


@lru_cache(1 << 13)
def _shared_type(name: str, values: tuple[str, ...]) -> str | None:
    types = set(map(type_of, values))
    # 3.1 is followed by 3.1.1, and a hash may be all digits.
    is_code = VERSION_NAME.search(name) or (
        types == {TEXT} and any(letter.isdigit() for value in values for letter in value)
    )
    return types.pop() if len(types) == 1 and not is_code else None


def odd_cells(coder: Coder, column: Column, codes: Codes) -> Flags | None:
    """Those of another type, if there are any. `codes` are as `to_codes` gives them."""
    if (usual := usual_type(coder)) is None:
        return None
    if isinstance(coder, Category):
        rows = np.flatnonzero((codes == UNKNOWN) | (codes >= coder.fitted))
    else:
        rows = np.flatnonzero(codes < 0)
    if not len(rows) or (usual == NUMBER and as_floats(column) is not None):
        return None
    labels, positions = distinct(coder.name, column)
    used = np.flatnonzero(np.bincount(positions[rows])).tolist()
    is_odd = np.zeros(len(labels), np.bool_)
    is_odd[used] = [
        bool(t and t.strip()) and type_of(t or "") != usual for t in (labels[at] for at in used)
    ]
    if not is_odd.any():
        return None
    odd = np.zeros(len(codes), np.bool_)
    odd[rows] = is_odd[positions[rows]]
    return odd
