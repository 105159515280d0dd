"""A graph as two arrays, and what kernels work out from one row's neighbourhoods in it."""

import functools
import graphlib
import heapq
import math
from typing import NamedTuple

import numpy as np

from prequent.inference.steps import strides_of
from prequent.network.cells import STATE_BITS
from prequent.network.compiled import Codes, Flags, Floats, Integers, inlined
from prequent.network.graph import Graph

_Parents = tuple[tuple[int, ...], ...]

# The columns of `nodes`. A LAST is one past the end. The final two columns are orders, which name
# the node at each position: parents before their children, and as blanks are summed out.
SIZE, FIRST_CHANCE, LAST_CHANCE, FIRST_PARENT, FIRST_CHILD, LAST_CHILD = range(6)
DOWNWARD, ELIMINATION = 6, 7

_HOPELESS_DEGREE = 40


class Links(NamedTuple):
    """Few arrays, since each one that a row's subroutines are handed costs time."""

    nodes: Integers
    relatives: Integers
    """Each node's parents and then its children. The second half has those edges' strides."""


def link(graph: Graph) -> Links:
    return link_parents(graph.sizes, graph.parents, _elimination_order(graph.parents))


@functools.lru_cache(maxsize=32)
def link_parents(
    sizes: tuple[int, ...], parents: _Parents, elimination: tuple[int, ...] | None = None
) -> Links:
    """Kernels that sum nothing out can spare the search for an order of elimination."""
    strides = [strides_of((*given, node), sizes) for node, given in enumerate(parents)]
    children: list[list[int]] = [[] for _ in sizes]
    for node, given in enumerate(parents):
        for parent in given:
            children[parent].append(node)
    downward = downward_order(parents)
    elimination = elimination or downward
    nodes, relatives, edge_strides, start = [], list[int](), list[int](), 0
    for node, given in enumerate(parents):
        stop = start + sizes[node] * math.prod(sizes[parent] for parent in given)
        first_child = len(relatives) + len(given)
        spans = (len(relatives), first_child, first_child + len(children[node]))
        nodes.append((sizes[node], start, stop, *spans, downward[node], elimination[node]))
        relatives += [*given, *children[node]]
        edge_strides += [strides[node][parent] for parent in given]
        edge_strides += [strides[child][node] for child in children[node]]
        start = stop
    return Links(np.array(nodes, np.int64), np.array(relatives + edge_strides, np.int64))


@functools.lru_cache(maxsize=64)
def downward_order(parents: _Parents) -> tuple[int, ...]:
    return tuple(graphlib.TopologicalSorter(dict(enumerate(parents))).static_order())


@functools.lru_cache(maxsize=64)
def _elimination_order(parents: _Parents) -> tuple[int, ...]:
    """Fewest neighbours first. Any subset of the nodes is no harder to sum out in this order."""
    neighbours: list[set[int]] = [set() for _ in parents]
    for node, given in enumerate(parents):
        for member in (*given, node):
            neighbours[member].update({*given, node} - {member})
    heap = sorted((len(adjacent), node) for node, adjacent in enumerate(neighbours))
    order: dict[int, None] = {}
    while heap:
        degree, node = heapq.heappop(heap)
        if node not in order and degree == len(neighbours[node]):
            order[node] = None
            for other in neighbours[node]:
                if degree <= _HOPELESS_DEGREE:
                    neighbours[other] |= neighbours[node]
                neighbours[other] -= {node, other}
                heapq.heappush(heap, (len(neighbours[other]), other))
    return tuple(order)


def logs_of(chances: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(chances)


@inlined
def _edge(links: Links, position: int) -> tuple[int, int]:
    """A relative, and how far one state of the edge's parent moves in its child's table."""
    relatives = links.relatives
    return relatives[np.uint64(position)], relatives[np.uint64(position + (len(relatives) >> 1))]


@inlined
def find_row(links: Links, row: Codes, node: int, along: int) -> tuple[int, int]:
    """Where the family's cell is among the chances, with `along` at its first state.

    Also gives the step between the states of `along`. A blank among the others gives -1.
    Codes may carry `SET` here, but not in the functions below.
    """
    nodes = links.nodes
    step = 1 if node == along else 0
    is_blank = node != along and row[node] < 0
    at = nodes[node, FIRST_CHANCE] + (0 if node == along else row[node] & STATE_BITS)
    stride = nodes[node, SIZE]
    for position in range(nodes[node, FIRST_CHILD] - 1, nodes[node, FIRST_PARENT] - 1, -1):
        parent = links.relatives[position]
        if parent == along:
            step = stride
        else:
            is_blank |= row[parent] < 0
            at += (row[parent] & STATE_BITS) * stride
        stride *= nodes[parent, SIZE]
    return -1 if is_blank else at, step


@inlined
def table_row(links: Links, row: Codes, node: int) -> int:
    """Where the node's distribution given its parents starts, or -1 if one of them is blank."""
    cell: int = links.nodes[node, FIRST_CHANCE]
    for edge in range(links.nodes[node, FIRST_PARENT], links.nodes[node, FIRST_CHILD]):
        parent, stride = _edge(links, edge)
        code = row[np.uint64(parent)]
        if code < 0:
            return -1
        cell += code * stride
    return cell


@inlined
def add_blank_ancestors(links: Links, row: Codes, needed: Flags) -> None:
    """Mark the blank nodes that the marked ones depend on. The other blanks are barren."""
    for position in range(len(row) - 1, -1, -1):
        node = links.nodes[position, DOWNWARD]
        if needed[node]:
            for edge in range(links.nodes[node, FIRST_PARENT], links.nodes[node, FIRST_CHILD]):
                parent = links.relatives[edge]
                needed[parent] |= row[parent] < 0


@inlined
def given_blanket(
    links: Links, logs: Floats, row: Codes, needed: Flags, node: int, out: Floats
) -> bool:
    """Write the node's distribution given its parents, its needed children and their parents.

    False if one of those is blank, or no state is possible. The node's own code is overwritten.
    """
    row[node] = 0
    states, first = links.nodes[node, SIZE], table_row(links, row, node)
    if first < 0:
        return False
    for state in range(states):
        out[state] = logs[first + state]
    for edge in range(links.nodes[node, FIRST_CHILD], links.nodes[node, LAST_CHILD]):
        child, stride = _edge(links, edge)
        if needed[child]:
            first = table_row(links, row, child)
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
