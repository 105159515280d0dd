"""How much less than independent rows a stream says, where blanks and values both come in runs."""

import numpy as np

from prequent.network.compiled import Codes, Flags, Floats

_MOST_STATES = 8
"""The commonest, which bounds the work."""


def inflation(is_blank: Flags, predictor: Codes, strata: Codes) -> float:
    """The factor by which runs inflate the variance of the predictor's contrast, by Bartlett.

    That is the sum, over all lags, of the product of two autocorrelations: a state's, and that of
    the blanks less what the predictor explains. So rows sorted by a true cause lose nothing.
    """
    family = np.vstack([strata, predictor]).astype(np.intp)
    cells = np.ravel_multi_index(tuple(family), tuple(family.max(axis=1) + 1))
    shares = np.bincount(cells, is_blank) / np.bincount(cells).clip(min=1)
    unexplained = _spectrum(is_blank - shares[cells])
    states = np.argsort(-np.bincount(predictor), kind="stable")[:_MOST_STATES]
    spectra = (_spectrum((predictor == state).astype(np.float64)) for state in states)
    return max(1.0, *(float(unexplained @ spectrum) / len(spectrum) for spectrum in spectra))


def _spectrum(values: Floats) -> Floats:
    """With a mean of 1, or all zeros for a constant."""
    power = np.abs(np.fft.rfft(values - values.mean())) ** 2
    return np.asarray(power / power.mean() if power.any() else power)
