"""The rows that were set aside, as the log holds them: only where they stood, and for what."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from prequent.encoding.encoder import Encoded
from prequent.state.fields import Count


@dataclass(frozen=True)
class SetAside:
    runs: tuple[tuple[Count, str, Count], ...]
    """The row that some came before, the column at fault or empty text, and how many they were."""

    @classmethod
    def of(cls, encoded: Encoded, unread: Sequence[int], first_row: int) -> "SetAside | None":
        """`unread` are as in a `Screening`."""
        if not (encoded.set_aside or unread):
            return None
        is_accepted = encoded.acceptance()
        rows = (first_row + np.append(0, np.cumsum(is_accepted))).tolist()
        bad = zip(np.flatnonzero(~is_accepted).tolist(), encoded.blamed, strict=True)
        in_order = sorted([*((at, "") for at in unread), *bad])
        runs = groupby((rows[at], column) for at, column in in_order)
        return cls(tuple((*key, len(list(run))) for key, run in runs))
