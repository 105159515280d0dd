"""An example detector: attribute value frequency."""

from dataclasses import dataclass

import numpy as np

from prequent.plugin import Detector, Floats, Observations


@dataclass
class RareValues(Detector):
    """A row is as strange as its values are rare, each taken by itself."""

    smoothing: float = 1.0
    """Added to every count, so that a value never seen is not infinitely rare."""

    def __post_init__(self) -> None:
        if self.smoothing <= 0:
            raise ValueError("`smoothing` must be above 0")

    def fit(self, usual: Observations, random: np.random.Generator) -> None:
        self._rarities = []
        for codes, states in zip(usual.codes.T, usual.sizes, strict=True):
            counts = np.bincount(codes[codes >= 0], minlength=states) + self.smoothing
            # A blank's code is -1, so it finds the 0 at the end.
            self._rarities.append(np.append(np.log(counts.sum() / counts), 0.0))

    def score(self, rows: Observations) -> Floats:
        return np.asarray(self.blame(rows).sum(axis=1))

    def blame(self, rows: Observations) -> Floats:
        pairs = zip(self._rarities, rows.codes.T, strict=True)
        return np.column_stack([rarities[codes] for rarities, codes in pairs])
