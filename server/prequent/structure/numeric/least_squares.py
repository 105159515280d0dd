"""Many regressions of one column, from the products of their terms alone."""

import math

import numpy as np

from prequent.network.compiled import Floats, Integers, kernel

_COLLINEAR = 1e-8
"""A term of unit variance adds nothing if the earlier ones leave less of it than this."""
_ROWS_FOR_A_TERM = 10
"""With fewer, a model could fit by chance more closely than its cost allows for."""


@kernel
def best_gains(
    products: Floats,
    firsts: Integers,
    widths: Integers,
    costs: Floats,
    parent_sets: Integers,
    rows: float,
    noise: float,
) -> Floats:
    """For each set of parents, the log-likelihood that its best model gains, less its cost.

    `products` are the terms' covariances, with the child last. In each model a parent has
    `widths[model, parent]` terms from `firsts[parent]` on. No model explains the variance `noise`.
    """
    child, count = len(products) - 1, parent_sets.shape[1]
    gains, variance = np.full(len(parent_sets), -np.inf), products[child, child]
    most = 0
    for family in range(len(parent_sets)):
        size = 0
        for place in range(count):
            size += widths[-1, parent_sets[family, place]]
        most = max(most, size)
    factor, terms, shares = np.empty((most, most)), np.empty(most, np.int64), np.empty(most)
    sizes, left, spent = np.zeros(count + 1, np.int64), np.empty(count + 1), np.zeros(count + 1)
    left[0] = variance
    for model in range(len(widths)):
        for family in range(len(parent_sets)):
            # A Cholesky factor, whose rows for the parents shared with the last set still hold.
            same = 0
            while family and same < count:
                if parent_sets[family, same] != parent_sets[family - 1, same]:
                    break
                same += 1
            for place in range(same, count):
                parent, size, rest = parent_sets[family, place], sizes[place], left[place]
                for term in range(firsts[parent], firsts[parent] + widths[model, parent]):
                    pivot, share = products[term, term], products[child, term]
                    for earlier in range(size):
                        entry = products[terms[earlier], term]
                        for other in range(earlier):
                            entry -= factor[size, other] * factor[earlier, other]
                        factor[size, earlier] = entry = entry * factor[earlier, earlier]
                        pivot -= entry * entry
                        share -= entry * shares[earlier]
                    if pivot > _COLLINEAR:
                        factor[size, size] = inverse = 1 / math.sqrt(pivot)
                        terms[size], shares[size] = term, share * inverse
                        rest -= shares[size] ** 2
                        size += 1
                sizes[place + 1], left[place + 1] = size, rest
                spent[place + 1] = spent[place] + costs[model, parent]
            ratio = (variance + noise) / (max(float(left[count]), 0.0) + noise)
            if sizes[count] * _ROWS_FOR_A_TERM > rows:
                ratio = 1.0
            gains[family] = max(gains[family], rows / 2 * math.log(ratio) - spent[count])
    return gains
