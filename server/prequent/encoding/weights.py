"""Row weights for whatever learns by trial, where one huge weight must not silence all other rows.

Tables count each weight in full.
"""

import numpy as np

from prequent.network.compiled import Floats

HEAVIEST = 100.0
"""In mean weights. Rows of one weight keep all of it, if they are more than one row in so many."""


def tempered(weights: Floats) -> Floats:
    """None above `HEAVIEST` times the mean of the result. Zeros are no rows."""
    falling = -np.sort(-weights[weights > 0])
    if len(falling) <= HEAVIEST:
        return weights
    capped = np.arange(int(np.ceil(len(falling) / HEAVIEST)))
    sums_of_rest = np.cumsum(falling[::-1])[::-1][capped]
    caps = HEAVIEST * sums_of_rest / (len(falling) - HEAVIEST * capped)
    return np.asarray(np.minimum(weights, caps[np.argmax(falling[capped] <= caps)]))


def effective(weights: Floats | None) -> Floats | None:
    """Tempered, and scaled to add up to Kish's effective number of rows, to lose their unit."""
    if weights is None or not weights.any():
        return weights
    shares = tempered(weights)
    shares = shares / shares.max()
    return np.asarray(shares * (shares.sum() / np.square(shares).sum()))
