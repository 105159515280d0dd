"""Rows in which some cells were set."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from prequent.network.cells import SET
from prequent.network.compiled import Codes
from prequent.network.priors import Network


def by_intervention(
    codes: Codes, rows: NDArray[np.intp]
) -> Iterator[tuple[NDArray[np.intp], NDArray[np.intp]]]:
    """The groups of rows in which the same nodes are set, each with those nodes."""
    is_set = (codes >= SET)[:, rows]
    nodes = np.flatnonzero(is_set.any(axis=1))
    if not len(nodes):
        yield rows, nodes
        return
    patterns, groups, sizes = np.unique(
        is_set[nodes].T, axis=0, return_inverse=True, return_counts=True
    )
    by_group = np.split(rows[np.argsort(groups.ravel(), kind="stable")], sizes.cumsum()[:-1])
    for group_rows, pattern in zip(by_group, patterns, strict=True):
        yield group_rows, nodes[pattern]


def cut_off(network: Network, nodes: NDArray[np.intp]) -> Network:
    """A flat table says nothing of a node's parents, and keeps the graph's planned tree."""
    tables = list(network.tables)
    for node in nodes:
        tables[node] = np.full_like(tables[node], 1 / network.graph.sizes[node])
    return Network(network.graph, tuple(tables))
