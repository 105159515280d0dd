"""Structure scores."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from prequent.plugin import Dataset, Floats, Integers, Score


class BatchScore(Score):
    """A score that takes many families in one call."""

    @abstractmethod
    def families(self, data: Dataset, node: int, parent_sets: Integers) -> Floats: ...

    def family(self, data: Dataset, node: int, parents: Sequence[int]) -> float:
        return float(self.families(data, node, np.array([parents], np.int64))[0])
