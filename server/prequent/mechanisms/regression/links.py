"""Choose what each number's regression rests on."""

import math
from typing import NamedTuple

import numpy as np

from prequent.encoding.columns import Bins
from prequent.encoding.design import Design
from prequent.mechanisms.regression.fit import (
    MOST_GROUPINGS,
    MOST_TERMS,
    NO_TERM,
    PASTS,
    RELATION,
    VIEWS,
    Fit,
)
from prequent.mechanisms.regression.sums import dot
from prequent.network.compiled import Flags, Floats, Integers, inlined, kernel

_LEAST_GAIN = 0.02
"""The share of what is left that a term must explain, however many rows vouch for it."""
_ROWS_PER_TERM = 8
_MOST_COMPARED_ROWS = 1024


class Links(NamedTuple):
    """What a design allows."""

    groupings: Integers
    may_use: Flags
    """Which other numbers each may rest on: its parents if the graph was given, or else any."""
    has_keys: bool

    @classmethod
    def of(cls, design: Design) -> "Links":
        graph, nodes = design.graph, design.number_nodes
        groupings = np.full((len(nodes), MOST_GROUPINGS), NO_TERM)
        may_use = np.full((len(nodes), len(nodes)), not design.is_given) & ~np.eye(
            len(nodes), dtype=bool
        )
        places = {node: place for place, node in enumerate(nodes)}
        for place, node in enumerate(nodes):
            # A search's arrows may point either way.
            near = [*graph.parents[node], *(() if design.is_given else design.families_of(node))]
            groups = [other for other in near if _is_grouping(design, other)]
            groups = sorted(groups, key=graph.names.__getitem__)[:MOST_GROUPINGS]
            groupings[place, : len(groups)] = groups
            may_use[place, [places[other] for other in graph.parents[node] if other in places]] = (
                True
            )
        return cls(groupings, may_use, design.key is not None)


def _is_grouping(design: Design, node: int) -> bool:
    columns = len(design.coders)
    is_lag = columns <= node < columns + len(design.lags)
    is_number = node < columns and isinstance(design.coders[node], Bins)
    return not (is_lag or is_number)


def sampled(values: Floats) -> Floats:
    """Some of the rows, for work that grows with the pairs of columns."""
    return values[..., :: 1 + (values.shape[-1] - 1) // _MOST_COMPARED_ROWS]


def choose_terms(
    fit: Fit, chosen: Integers, fenced: Floats, is_usable: Flags, may_use: Flags
) -> None:
    """By forward selection. Columns that began anew at about the same row share their products."""
    columns, rows = is_usable.shape
    spans = rows - is_usable.argmax(axis=1)
    spans = np.where(spans > 0.9 * rows, rows, 1 << np.log2(spans).astype(np.int64))
    for span in np.unique(spans[chosen]).tolist():
        sample = sampled(fenced[..., -span:])
        centred = np.ascontiguousarray(sample - sample.mean(axis=2, keepdims=True))
        products = np.full((columns, columns), np.nan)
        _select(fit, chosen[spans[chosen] == span], centred, products, may_use)


@inlined
def _product(centred: Floats, products: Floats, column: int, one: int, other: int) -> float:
    """Of two of a column's possible terms. Those of two columns are kept in `products`."""
    columns, (one, other) = len(products), (min(one, other), max(one, other))
    if other < columns:
        if np.isnan(products[one, other]):
            products[one, other] = dot(centred[0, one], centred[0, other])
        return float(products[one, other])
    left = centred[0, one] if one < columns else centred[1 + one - columns, column]
    return dot(left, centred[1 + other - columns, column])


@kernel
def _select(fit: Fit, chosen: Integers, centred: Floats, products: Floats, may_use: Flags) -> None:
    columns, rows = centred.shape[1:]
    factors = np.empty((MOST_TERMS, columns + PASTS))
    sizes, unexplained, shared = np.empty((3, columns + PASTS))
    # A past pays BIC's charge. Another column pays twice that, and for the choice among them.
    of_column = max(1 - math.exp(-2 * math.log(rows * columns) / rows), _LEAST_GAIN)
    of_past = max(1 - math.exp(-math.log(rows) / rows), _LEAST_GAIN / 4)
    for column in chosen:
        for view in range(VIEWS):
            sources = range(0 if view == RELATION else columns, columns + PASTS)
            whole = left = _product(centred, products, column, column, column)
            for source in sources:
                size = _product(centred, products, column, source, source)
                sizes[source] = unexplained[source] = size
                shared[source] = _product(centred, products, column, source, column)
            for term in range(min(MOST_TERMS, rows // _ROWS_PER_TERM)):
                best, most = NO_TERM, 1e-12 * whole
                for source in sources:
                    is_new = unexplained[source] > 1e-6 * sizes[source]
                    if is_new and (source >= columns or may_use[column, source]):
                        gain = shared[source] * (shared[source] / unexplained[source])
                        if gain > max(most, left * (of_column if source < columns else of_past)):
                            best, most = source, gain
                if best == NO_TERM:
                    break
                fit.terms[column, view, term], factor = best, factors[term]
                root = math.sqrt(unexplained[best])
                explained, left = shared[best] / root, left - most
                for source in sources:  # one step of Cholesky's factoring
                    factor[source] = _product(centred, products, column, source, best)
                for source in sources:
                    for earlier in range(term):
                        factor[source] -= factors[earlier, source] * factors[earlier, best]
                    factor[source] /= root
                    shared[source] -= factor[source] * explained
                    unexplained[source] -= factor[source] ** 2
