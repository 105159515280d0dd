"""Rows that were read under one set of columns, as another has them."""

import numpy as np

from prequent.clock.columns import FIRST_KEY, NO_KEY, WAS_SET, Columns
from prequent.network.compiled import Floats


def moved(rows: Floats, old: Columns, new: Columns) -> Floats:
    """A column that is new had neither a value nor a blank."""
    later = np.empty((len(rows), new.width))
    later[:, :FIRST_KEY] = rows[:, :FIRST_KEY]
    for cells, earlier, names, old_names, absent in (
        (new.keys(later), old.keys(rows), new.categories, old.categories, NO_KEY),
        (new.values(later), old.values(rows), new.numbers, old.numbers, WAS_SET),
    ):
        for at, name in enumerate(names):
            cells[:, at] = earlier[:, old_names.index(name)] if name in old_names else absent
    return later
