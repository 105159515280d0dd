"""Whether rows could have come in any order."""

import numpy as np

from prequent.network.compiled import Codes

_FEWEST_SWITCHES = 8


def is_unordered(codes: Codes) -> bool:
    """Whether a column switches value about as often as independent rows do."""
    shares = np.unique(codes, return_counts=True)[1] / max(len(codes), 1)
    switches, expected = np.count_nonzero(np.diff(codes)), len(codes) * (1 - shares @ shares)
    return bool(switches >= max(expected - 2 * np.sqrt(expected), _FEWEST_SWITCHES))
