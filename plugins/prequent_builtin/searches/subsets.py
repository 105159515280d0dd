"""Arrays with an entry for every subset of some nodes, at the number that has their bits."""

from collections.abc import Sequence

import numpy as np

from prequent.plugin import Family, Floats, Problem


def subset_scores(problem: Problem, node: int, among: Sequence[int], most: int) -> Floats:
    """The node's score with each subset as its parents, or -inf for those that were not tried.

    `among` must include the required parents.
    """
    scores, bits = np.full(1 << len(among), -np.inf), np.zeros(problem.nodes, np.int64)
    bits[list(among)] = 1 << np.arange(len(among))
    for sets, set_scores in problem.families(node, among, most):
        scores[bits[sets].sum(axis=1)] = set_scores
        if not problem.go_on(is_essential=True):
            break
    return scores


def over_subsets(values: Floats, combine: np.ufunc) -> Floats:
    """For each set, the values of all its subsets, combined."""
    combined = values.copy()
    for bit in range(len(values).bit_length() - 1):
        pairs = combined.reshape(-1, 2, 1 << bit)
        combine(pairs[:, 1], pairs[:, 0], out=pairs[:, 1])
    return combined


def members(subset: int, among: Sequence[int]) -> Family:
    return frozenset(node for bit, node in enumerate(among) if subset >> bit & 1)
