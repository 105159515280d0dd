"""An imputer: each blank gets the commonest state in the most recent rows."""

from dataclasses import dataclass

import numpy as np

from prequent.plugin import Background, Fill, Filled, Gaps, Imputer


@dataclass(frozen=True)
class RecentMode(Imputer):
    """The commonest state among a column's last few values."""

    window: int = 100

    def __post_init__(self) -> None:
        if self.window < 1:
            raise ValueError("window must be at least 1")

    def fit(self, known: Background) -> Fill:
        counts = [
            np.bincount(codes[codes >= 0][-self.window :], minlength=states)
            for codes, states in zip(known.reference.codes, known.graph.sizes, strict=True)
        ]

        def fill(gaps: Gaps) -> Filled:
            filled = Filled(gaps)
            for node in filled.blanks:
                # `choose` drops what is ruled out, and turns a bin back into a number.
                filled.choose(node, counts[node])
            return filled

        return fill
