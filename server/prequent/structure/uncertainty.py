"""How sure a graph is: resampled rows, tallies over many graphs, and checks on chains."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from prequent.network.compiled import Floats, Integers
from prequent.structure import graphs
from prequent.structure.graphs import Arc, Dag
from prequent.structure.patterns import Pattern

_STILL = 1e-9
"""A smaller variance of scores is rounding error."""


def resampled_rows(rows: int, block_rows: int, random: np.random.Generator) -> Integers:
    """Blocks of neighbouring rows, drawn with replacement (Künsch, 1989), in the stream's order."""
    firsts = np.sort(random.integers(rows - block_rows + 1, size=-(-rows // block_rows)))
    return (firsts[:, None] + np.arange(block_rows)).ravel()[:rows]


@dataclass
class Tally:
    """Edges count in halves, so that a link with no direction can be shared between its two."""

    graphs: int = 0
    halves: Counter[Arc] = field(default_factory=Counter)
    blankets: Counter[Arc] = field(default_factory=Counter)

    def add(self, graph: Dag, times: int = 1, pattern: Pattern | None = None) -> None:
        self.graphs += times
        arrows = graphs.arcs(pattern.parents if pattern else graph)
        self.halves.update(dict.fromkeys(arrows, 2 * times))
        self.halves.update(dict.fromkeys(graphs.arcs(pattern.undirected if pattern else ()), times))
        self.blankets.update(dict.fromkeys(graphs.arcs(graphs.blankets(graph)), times))

    @classmethod
    def joined(cls, parts: Sequence["Tally"]) -> "Tally":
        whole = cls(sum(part.graphs for part in parts))
        for part in parts:
            whole.halves.update(part.halves)
            whole.blankets.update(part.blankets)
        return whole

    def edge_share(self, edge: Arc) -> float:
        return self.halves[edge] / (2 * self.graphs)


def edge_spread(chains: Sequence[Tally]) -> float:
    """The most that two chains differ in an edge's probability."""
    edges = {edge for chain in chains for edge in chain.halves}
    return max((float(np.ptp([c.edge_share(edge) for c in chains])) for edge in edges), default=0.0)


def geweke(trace: Floats) -> float:
    """The z of the first tenth's mean against the last half's (Geweke, 1992)."""
    early, late = trace[: max(len(trace) // 10, 1)], trace[len(trace) // 2 :]
    variance = _variance_of_mean(early) + _variance_of_mean(late)
    return float(early.mean() - late.mean()) / math.sqrt(max(variance, _STILL))


def gelman_rubin(traces: Sequence[Floats]) -> float:
    """The potential scale reduction, over each chain's two halves (Gelman and Rubin, 1992)."""
    length = min(map(len, traces)) // 2
    halves = np.array([half for trace in traces for half in (trace[:length], trace[-length:])])
    within = max(halves.var(axis=1, ddof=1).mean(), _STILL)
    return math.sqrt((length - 1) / length + halves.mean(axis=1).var(ddof=1) / within)


def _variance_of_mean(trace: Floats) -> float:
    """By the autocovariances up to the first pair that is not positive (Geyer, 1992)."""
    spectrum = np.abs(np.fft.rfft(trace - trace.mean(), 2 * len(trace))) ** 2
    covariances = np.fft.irfft(spectrum)[: len(trace) // 2 * 2] / len(trace)
    pairs = covariances.reshape(-1, 2).sum(axis=1)
    leading = pairs[np.logical_and.accumulate(pairs > 0)].sum()
    return max(2 * float(leading) - float(trace.var()), 0.0) / len(trace)
