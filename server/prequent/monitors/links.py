"""Find two columns that a learned graph holds independent, and that have come to depend.

Neither one's table need change for that. The newest of the recent rows are set against the oldest,
so there is nothing to store.
"""

import math

import numpy as np

from prequent.encoding.design import Design
from prequent.encoding.order import is_unordered
from prequent.encoding.recent import Recent
from prequent.monitors.base import Learned, Monitor
from prequent.monitors.finding import LINK, Finding
from prequent.network.cells import SET
from prequent.network.compiled import Codes, Floats, Integers, kernel
from prequent.options import Options

_NEWEST_ROWS, _OLDEST_ROWS, _BETWEEN_TESTS = 512, 1_536, 1_024
_PAIRS_PER_COLUMN = 8
"""More pairs than this take turns. Up to 33 columns, each is tested in time."""
_MOST_STATES = 16
_LEFT = 0.1
"""The share of their new dependence that the two may have had before."""


class LinksMonitor(Monitor):
    def __init__(self, design: Design, options: Options, threshold: float) -> None:
        super().__init__(design, options, threshold)
        self._pairs: Integers | None = None

    def test_forecasts(self, learned: Learned) -> list[Finding]:
        recent = learned.recent
        if not self.design.is_learned or recent.size < _OLDEST_ROWS + 2 * _BETWEEN_TESTS:
            return []
        if self._pairs is None:
            self._pairs = _independent_pairs(self.design)
        tests = range(recent.first_row // _BETWEEN_TESTS + 1, recent.stop // _BETWEEN_TESTS + 1)
        return [
            finding
            for test in (tests if len(self._pairs) else ())
            for finding in self._test(self._pairs, recent, test)
        ]

    def _test(self, pairs: Integers, recent: Recent, test: int) -> list[Finding]:
        stop, most = test * _BETWEEN_TESTS, _PAIRS_PER_COLUMN * len(self.design.coders)
        if stop < _OLDEST_ROWS + _NEWEST_ROWS:
            return []
        if len(pairs) > most:
            pairs = pairs.take(np.arange(test * most, (test + 1) * most), axis=0, mode="wrap")
        newest = recent.read(list(range(len(self.design.coders))), stop - _NEWEST_ROWS, stop)
        evidence, sure = _dependence(newest, pairs), math.log(self.threshold)
        if evidence[best := int(evidence.argmax())] < sure:
            return []
        start, (one, other) = recent.earliest(stop - 1), pairs[best].tolist()
        codes = recent.read([one, other], start, stop)
        oldest = np.ascontiguousarray(codes[:, :_OLDEST_ROWS])
        before = _dependence(oldest, np.array([[0, 1]]))[0] / _OLDEST_ROWS
        is_new = before < _LEFT * evidence[best] / _NEWEST_ROWS and (oldest >= 0).mean() > 0.75
        # Two columns that both come in runs seem linked by chance.
        if not (is_new and any(is_unordered(each[-_NEWEST_ROWS:]) for each in codes)):
            return []
        onset, effects = start + _onset(codes), (self.design.coders[one].name,)
        return [Finding(stop - 1, other, LINK, onset, float(evidence[best]), effects)]


def _independent_pairs(design: Design) -> Integers:
    """Those with no ancestor in common, in the order of their names."""
    graph = design.graph
    is_ancestor = np.eye(len(graph.names), dtype=np.bool_)
    for node, ancestors in enumerate(is_ancestor):
        unvisited = [node]
        while unvisited:
            parents = [parent for parent in graph.parents[unvisited.pop()] if not ancestors[parent]]
            ancestors[parents] = True
            unvisited += parents
    nodes = np.array([design.columns[name] for name in sorted(design.columns)])
    ancestry = np.packbits(is_ancestor[nodes], axis=1)
    is_linked = np.array([(ancestry & each).any(axis=1) for each in ancestry])
    return np.ascontiguousarray(nodes[np.argwhere(np.triu(~is_linked))])


@kernel
def _dependence(codes: Codes, pairs: Integers) -> Floats:
    """For each pair, the log of a likelihood ratio, less three times what chance would give."""
    evidence, counts = np.zeros(len(pairs)), np.empty((_MOST_STATES, _MOST_STATES), np.int64)
    totals = np.empty((2, _MOST_STATES))
    for place in range(len(pairs)):
        left, right = codes[pairs[place, 0]], codes[pairs[place, 1]]
        counts[:, :] = 0
        totals[:, :] = rows = 0
        for row in range(len(left)):
            if 0 <= left[row] < SET and 0 <= right[row] < SET:
                counts[left[row] % _MOST_STATES, right[row] % _MOST_STATES] += 1
                rows += 1
        for one in range(_MOST_STATES):
            for other in range(_MOST_STATES):
                totals[0, one] += counts[one, other]
                totals[1, other] += counts[one, other]
        for one in range(_MOST_STATES):
            for other in range(_MOST_STATES):
                count = counts[one, other]
                if count > 0:
                    ratio = count * rows / (totals[0, one] * totals[1, other])
                    evidence[place] += count * math.log(ratio)
        free = ((totals[0] > 0).sum() - 1) * ((totals[1] > 0).sum() - 1)
        evidence[place] -= 1.5 * free
    return evidence


def _onset(codes: Codes) -> int:
    """The place from which the newest rows' link fits better than none."""
    cells, is_known = (
        tuple(codes % _MOST_STATES),
        (codes.min(axis=0) >= 0) & (codes.max(axis=0) < SET),
    )
    counts = np.zeros((_MOST_STATES, _MOST_STATES))
    np.add.at(counts, tuple(each[-_NEWEST_ROWS:] for each in cells), is_known[-_NEWEST_ROWS:])
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    gains = np.log((counts + 0.5) / (expected + 0.5))[cells] * is_known
    return len(gains) - 1 - int(np.cumsum(gains[::-1]).argmax())
