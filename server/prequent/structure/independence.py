"""Tests of whether two nodes are independent, given others."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from prequent.network.compiled import Floats, Integers, kernel
from prequent.structure.dataset import Dataset

TestName = Literal["g2", "chi2", "permutation"]
_MOST_DRAWN_CELLS = 2_000_000


class Tested(NamedTuple):
    statistics: Floats
    degrees: Integers
    p_values: Floats


def independence(
    data: Dataset,
    node: int,
    others: Sequence[int],
    given: Sequence[int],
    test: TestName = "g2",
    random: np.random.Generator | None = None,
    permutations: int = 1_000,
) -> Tested:
    """Test the node against each of the others, over the rows in which it was not set.

    The permutation test shuffles within each configuration of `given`, and compares G2.
    """
    from scipy.special import chdtrc

    sets = np.empty((len(others), len(given) + 1), np.int64)
    sets[:, :-1], sets[:, -1] = given, others
    counts, sizes = data.count_many(node, sets), data.sizes[sets[:, -1]]
    statistics = _statistics(counts.table, counts.bounds, sizes, test == "chi2")
    degrees = counts.parameters // sizes * (sizes - 1)
    if test != "permutation":
        return Tested(statistics, degrees, np.where(degrees, chdtrc(degrees, statistics), 1.0))
    random = random or np.random.default_rng(0)
    tables = (counts.table[first:end] for first, end in pairwise(counts.bounds))
    p_values = [
        _permuted(table.reshape(-1, size, counts.states), permutations, random)
        for table, size in zip(tables, sizes, strict=True)
    ]
    return Tested(statistics, degrees, np.array(p_values))


def _permuted(strata: Floats, permutations: int, random: np.random.Generator) -> float:
    whole = np.rint(strata[strata.any(axis=(1, 2))]).astype(np.int64)
    seen, reached = _g2(whole[None])[0], 0
    step = max(_MOST_DRAWN_CELLS // max(whole.size, 1), 1)
    for done in range(0, permutations, step):
        drawn = _shuffled(whole, min(step, permutations - done), random)
        reached += int((_g2(drawn) >= seen * (1 - 1e-9) - 1e-9).sum())
    return (reached + 1) / (permutations + 1)


def _shuffled(strata: Integers, draws: int, random: np.random.Generator) -> Integers:
    """Tables with the same margins, each cell hypergeometric given those before it."""
    drawn = np.empty((draws, *strata.shape), np.int64)
    unplaced = np.tile(strata.sum(axis=1), (draws, 1, 1))
    for row in range(strata.shape[1]):
        wanted, later = np.tile(strata[:, row].sum(axis=1), (draws, 1)), unplaced.sum(axis=2)
        for column in range(strata.shape[2]):
            later -= unplaced[..., column]
            taken = random.hypergeometric(unplaced[..., column], later, wanted)
            drawn[:, :, row, column] = taken
            unplaced[..., column] -= taken
            wanted -= taken
    return drawn


def _g2(tables: Integers) -> Floats:
    draws, strata, size, states = tables.shape
    stacked, bounds = tables.reshape(-1, states).astype(np.float64), np.arange(draws + 1)
    return _statistics(stacked, bounds * strata * size, np.full(draws, size), False)


@kernel
def _statistics(table: Floats, bounds: Integers, sizes: Integers, is_pearson: bool) -> Floats:
    statistics, margin = np.zeros(len(sizes)), np.empty(table.shape[1])
    for test in range(len(sizes)):
        for first in range(bounds[test], bounds[test + 1], sizes[test]):
            margin[:], rows = 0.0, 0.0
            for row in range(first, first + sizes[test]):
                for state in range(len(margin)):
                    margin[state] += table[row, state]
                    rows += table[row, state]
            for row in range(first, first + sizes[test] if rows else first):
                share = table[row].sum() / rows
                for state in range(len(margin)):
                    count, expected = table[row, state], share * margin[state]
                    if is_pearson and expected:
                        statistics[test] += (count - expected) ** 2 / expected
                    elif count:
                        statistics[test] += 2 * count * math.log(count / expected)
        statistics[test] = max(statistics[test], 0.0)
    return statistics
