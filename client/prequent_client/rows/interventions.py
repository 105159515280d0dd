"""Which cells were set, and not observed."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from prequent_client.errors import InvalidArgumentError

Do = str | Mapping[str, ArrayLike] | Sequence[str | Iterable[str] | None] | None
"""A column that is set in every row; a mask for each such column; or each row's set columns."""


def to_masks(do: Do, rows: int) -> dict[str, NDArray[np.bool_]]:
    if do is None:
        return {}
    try:
        masks = _masks({do: True} if isinstance(do, str) else do, rows)
    except (TypeError, ValueError):
        masks = None
    if masks is None or not all(isinstance(name, str) for name in masks):
        raise InvalidArgumentError(
            "`do` is a column's name, a dict from names to booleans, or a list of each row's set "
            f"columns; a list needs one entry for each of the {rows:,} rows"
        )
    return masks


def _masks(do: Do, rows: int) -> dict[str, NDArray[np.bool_]] | None:
    if isinstance(do, Mapping):
        given = {name: np.asarray(mask) for name, mask in do.items()}
        if any(
            mask.dtype != np.bool_ or mask.shape not in ((), (rows,)) for mask in given.values()
        ):
            return None
        return {name: np.broadcast_to(mask, rows) for name, mask in given.items()}
    if do is None or len(do) != rows:
        return None
    masks: dict[str, NDArray[np.bool_]] = {}
    for row, names in enumerate(do):
        for name in [names] if isinstance(names, str) else names or ():
            if name not in masks:
                masks[name] = np.zeros(rows, np.bool_)
            masks[name][row] = True
    return masks
