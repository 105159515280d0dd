"""Clean two tables alike, though they may have been saved in different ways.

What one table leaves in doubt, such as the order of 01/02/2026, the other may settle. But it never
outweighs a table's own cells.
"""

from collections.abc import Collection

import numpy as np

from prequent.tabular.base import Source
from prequent.tabular.batch import Batch
from prequent.tabular.cleaning import Cleaner
from prequent.tabular.cleaning.cells import States
from prequent.tabular.cleaning.habits import passed_on, shared_traits
from prequent.tabular.cleaning.remarks import FeedRemarks

_ROWS_READ = 2_000

Begun = tuple[Source, Batch]
"""A source, and its first rows."""


def cleaner_like(own: Begun, other: Begun, states: States, numeric: Collection[str]) -> Cleaner:
    """A cleaner of one source, which goes by the start of the `other` where it is in doubt."""
    silent = Cleaner(other[0], remarks=FeedRemarks(lambda _: None, ()))
    rows = len(other[1].lines)
    silent.clean(other[1].take(np.arange(0, rows, max(rows // _ROWS_READ, 1))), states, numeric)
    delimiters = (source.delimiter_at(start.lines[0]) for source, start in (own, other))
    return Cleaner(own[0], passed_on(silent.habits, shared_traits(*delimiters)))
