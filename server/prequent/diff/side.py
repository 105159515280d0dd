"""One of two tables: a sample that no order of the rows would alter, and the metric's totals."""

import math
from collections import defaultdict
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from prequent.diff.hashing import mixed, row_hashes
from prequent.diff.metric_values import metric_values
from prequent.diff.question import Question
from prequent.encoding.batch import Batch, concatenate
from prequent.encoding.long_text import compacted
from prequent.errors import LimitExceeded
from prequent.network.compiled import Bits, Floats, Integers
from prequent.options import Metric

MOST_COLUMNS = 2_000
MOST_ROWS, MOST_CELLS = 125_000, 4_000_000
"""Those of the sample."""
_MOST_COUNTED = 4_000_000


@dataclass
class Total:
    """A metric over all the rows in which it is not blank."""

    rows: int = 0
    sum: Fraction = Fraction(0)
    is_rate: bool = True

    def add(self, values: Floats) -> None:
        values = values[~np.isnan(values)]
        self.rows += len(values)
        if ((values == 0) | (values == 1)).all():
            self.sum += int(np.count_nonzero(values))
            return
        # With what rounding took off, so that it does not matter where a batch ends.
        terms = values.tolist()
        rounded = math.fsum(terms)
        self.sum += Fraction(rounded) + Fraction(math.fsum([*terms, -rounded]))
        self.is_rate = False

    @property
    def mean(self) -> float:
        return float(self.sum / self.rows)


class _Copies:
    """Numbers the copies of each row, so that each is sampled by itself.

    Past `_MOST_COUNTED` different rows, it remembers only the most repeated.
    """

    def __init__(self) -> None:
        self._hashes, self._counts = np.zeros(0, np.uint64), np.zeros(0, np.int64)

    def numbered(self, hashes: Bits) -> Integers:
        order = np.argsort(hashes)
        ordered = hashes[order]
        firsts = np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1]))
        counts = np.diff(firsts, append=len(hashes))
        numbers = np.empty(len(hashes), np.int64)
        earlier = self._count(ordered[firsts], counts)
        numbers[order] = np.arange(len(hashes)) + np.repeat(earlier - firsts, counts)
        return numbers

    def _count(self, hashes: Bits, counts: Integers) -> Integers:
        """Gives the counts as they were."""
        if len(self._hashes) > _MOST_COUNTED:
            kept = np.sort(np.argpartition(-self._counts, _MOST_COUNTED // 2)[: _MOST_COUNTED // 2])
            self._hashes, self._counts = self._hashes[kept], self._counts[kept]
        places = np.searchsorted(self._hashes, hashes)
        is_known = places < len(self._hashes)
        is_known[is_known] = self._hashes[places[is_known]] == hashes[is_known]
        earlier = np.zeros_like(counts)
        earlier[is_known] = self._counts[places[is_known]]
        self._counts[places[is_known]] += counts[is_known]
        self._hashes = np.insert(self._hashes, places[~is_known], hashes[~is_known])
        self._counts = np.insert(self._counts, places[~is_known], counts[~is_known])
        return earlier


class Side:
    """Keeps the rows whose hashes are smallest, in the order of those hashes."""

    def __init__(self, question: Question) -> None:
        self.rows = 0
        self.names: set[str] = set()
        """Those of the ignored columns too."""
        self.totals: defaultdict[Metric, Total] = defaultdict(Total)
        self._question, self._copies = question, _Copies()
        self._waiting: list[Batch] = []
        self._waiting_rows = 0
        self._kept: list[Batch] = []
        self._keys: Bits = np.zeros(0, np.uint64)
        self._highest_key = np.uint64(np.iinfo(np.uint64).max)

    def add(self, batch: Batch) -> None:
        self.names |= batch.columns.keys()
        batch = batch.without(self._question.ignore)
        if (columns := len(self.names - self._question.ignore)) > MOST_COLUMNS:
            raise LimitExceeded(
                f"a table has {columns:,} columns, but a diff takes at most {MOST_COLUMNS:,}; "
                "name some in `ignore`"
            )
        if not batch.size:
            return
        self.rows += batch.size
        if self._question.metric is not None:
            metric = Metric.of(self._question.metric, batch.columns)
            self.totals[metric].add(metric_values(metric, batch))
        self._waiting.append(compacted(Batch(batch.size, batch.columns))[0])
        self._waiting_rows += batch.size
        if self._waiting_rows >= self._room:
            self._sift()

    def sample(self) -> Batch:
        """Call this only if there are rows."""
        self._sift()
        self._trim()
        return self._kept[0]

    @property
    def _room(self) -> int:
        return min(MOST_ROWS, MOST_CELLS // max(len(self.names - self._question.ignore), 1))

    def _sift(self) -> None:
        if not self._waiting:
            return
        hashes = np.concatenate([row_hashes(batch) for batch in self._waiting])
        keys = mixed(hashes + self._copies.numbered(hashes).astype(np.uint64))
        ends = np.cumsum([batch.size for batch in self._waiting])
        is_kept = keys <= self._highest_key
        for batch, flags in zip(self._waiting, np.split(is_kept, ends[:-1]), strict=True):
            self._kept.append(batch.take(np.flatnonzero(flags)))
        self._keys = np.concatenate([self._keys, keys[is_kept]])
        self._waiting, self._waiting_rows = [], 0
        if len(self._keys) > self._room:
            self._highest_key = np.partition(self._keys, self._room - 1)[self._room - 1]
        if len(self._keys) > 3 * self._room:
            self._trim()

    def _trim(self) -> None:
        rows = np.argsort(self._keys)[: self._room]
        self._kept, self._keys = [concatenate(self._kept).take(rows)], self._keys[rows]
