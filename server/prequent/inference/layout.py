"""A graph as arrays, and what kernels work out from it without a junction tree."""

import functools
import graphlib
import math
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from prequent.inference.steps import cells_of, strides_of
from prequent.network.compiled import Codes, Floats, Integers, inlined
from prequent.network.graph import Graph

Flags = NDArray[np.bool_]


class Layout(NamedTuple):
    sizes: Integers
    order: Integers
    """Parents before their children."""
    starts: Integers
    """Where each table starts in `chances`, then where the last one ends."""
    first_parent: Integers
    parents: Integers
    """For each edge, by child: the parent, and its stride in the child's table."""
    first_child: Integers
    children: Integers
    """For each edge, by parent: the child, and the parent's stride in the child's table."""


def lay_out(graph: Graph) -> Layout:
    return lay_out_parents(graph.sizes, graph.parents)


@functools.lru_cache(maxsize=32)
def lay_out_parents(sizes: tuple[int, ...], parents: tuple[tuple[int, ...], ...]) -> Layout:
    upward: list[tuple[int, int]] = []
    downward: list[list[tuple[int, int]]] = [[] for _ in sizes]
    for node, own in enumerate(parents):
        strides = strides_of((*own, node), sizes)
        for parent in own:
            upward.append((parent, strides[parent]))
            downward[parent].append((node, strides[parent]))
    cells = [cells_of((*own, node), sizes) for node, own in enumerate(parents)]
    order = graphlib.TopologicalSorter(dict(enumerate(parents))).static_order()
    return Layout(
        np.array(sizes, np.int64),
        np.array(list(order), np.int64),
        np.array([0, *accumulate(cells)], np.int64),
        np.array([0, *accumulate(map(len, parents))], np.int64),
        np.array(upward, np.int64).reshape(-1, 2),
        np.array([0, *accumulate(map(len, downward))], np.int64),
        np.array([edge for own in downward for edge in own], np.int64).reshape(-1, 2),
    )


def logs_of(chances: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(chances)


@inlined
def table_row(layout: Layout, row: Codes, node: int) -> int:
    """Where the node's distribution given its parents starts, or -1 if one of them is blank."""
    cell: int = layout.starts[node]
    for edge in range(layout.first_parent[node], layout.first_parent[node + 1]):
        code = row[layout.parents[edge, 0]]
        if code < 0:
            return -1
        cell += code * layout.parents[edge, 1]
    return cell


@inlined
def add_blank_ancestors(layout: Layout, row: Codes, needed: Flags) -> None:
    """Mark the blank nodes that the marked ones depend on. The other blanks are barren."""
    for position in range(len(row) - 1, -1, -1):
        node = layout.order[position]
        if needed[node]:
            for edge in range(layout.first_parent[node], layout.first_parent[node + 1]):
                parent = layout.parents[edge, 0]
                needed[parent] |= row[parent] < 0


@inlined
def given_blanket(
    layout: Layout, logs: Floats, row: Codes, needed: Flags, node: int, out: Floats
) -> bool:
    """Write the node's distribution given its parents, its needed children and their parents.

    False if one of those is blank, or no state is possible. The node's own code is overwritten.
    """
    row[node] = 0
    states, first = layout.sizes[node], table_row(layout, row, node)
    if first < 0:
        return False
    for state in range(states):
        out[state] = logs[first + state]
    for edge in range(layout.first_child[node], layout.first_child[node + 1]):
        child, stride = layout.children[edge, 0], layout.children[edge, 1]
        if needed[child]:
            first = table_row(layout, row, child)
            if first < 0 or row[child] < 0:
                return False
            for state in range(states):
                out[state] += logs[first + row[child] + state * stride]
    highest, total = -math.inf, 0.0
    for state in range(states):
        highest = max(highest, out[state])
    if highest == -math.inf:
        return False
    for state in range(states):
        out[state] = math.exp(out[state] - highest)
        total += out[state]
    for state in range(states):
        out[state] /= total
    return True
