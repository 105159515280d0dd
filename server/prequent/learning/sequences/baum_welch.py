"""Baum-Welch: EM whose expected counts come from whole sequences, and not from single rows."""

from collections.abc import Generator
from concurrent.futures import Executor

import numpy as np

from prequent.inference.expectation import Expected
from prequent.inference.local import IMPOSSIBLE
from prequent.learning.sequences.sequences import Sequences
from prequent.network.compiled import Floats


class BaumWelch:
    def __init__(self, sequences: Sequences, weights: Floats) -> None:
        """A weight scales its row's counts and score, and leaves the row's evidence as it is."""
        self._sequences, self.weights = sequences, weights

    def parts(
        self, chances: Floats, executor: Executor | None
    ) -> Generator[tuple[int, Expected | None], None, None]:
        sequences, counts = self._sequences, np.zeros_like(chances)
        filtered = sequences.unfiltered()
        for done in sequences.forward(chances, filtered):
            yield done // 2, None
        for done in sequences.backward(chances, filtered, self.weights, counts):
            yield (sequences.rows + done) // 2, None
        is_impossible = (filtered.flags & IMPOSSIBLE > 0) & (self.weights > 0)
        surprise = float((filtered.scores * self.weights).sum(where=~is_impossible))
        yield sequences.rows, Expected(counts, -surprise, int(is_impossible.sum()))
