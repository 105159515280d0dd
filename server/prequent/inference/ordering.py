"""Greedy elimination orders. The best of several heuristics is kept."""

import heapq
import math
import random
from collections.abc import Callable, Sequence

Scope = tuple[int, ...]
_Heuristic = Callable[[set[int], list[set[int]], Sequence[int]], int]

_GOOD_ENOUGH = 200  # cells for each variable, below which another order is not worth seeking
_CELLS_FOR_A_RETRY = 200  # what one more try must be able to save, for each variable
_MOST_RETRIES = 4


class TooLarge(Exception):
    """Planning stopped at `cells` cells, which is past the limit. The whole may be far larger."""

    def __init__(self, cells: int) -> None:
        super().__init__(cells)
        self.cells = cells


def elimination_order(sizes: Sequence[int], scopes: Sequence[Scope], most_cells: int) -> list[int]:
    """An order for the variables in `scopes`, each of two states or more. Raises TooLarge."""
    links: list[set[int]] = [set() for _ in sizes]
    for scope in scopes:
        for variable in scope:
            links[variable].update(scope)
    variables = [variable for variable, linked in enumerate(links) if linked]
    for variable in variables:
        links[variable].remove(variable)

    heuristics = [_fill, _weighted_fill, _weight]
    tries = [(heuristic, 0) for heuristic in heuristics]
    tries += [(heuristics[seed % 2], seed) for seed in range(1, _MOST_RETRIES + 1)]
    best: list[int] | None = None
    fewest = math.inf
    for heuristic, seed in tries:
        worth_seeking = len(variables) * (_GOOD_ENOUGH + seed * _CELLS_FOR_A_RETRY)
        if (best is None and seed) or (best is not None and fewest <= worth_seeking):
            break
        limit = most_cells if best is None else int(fewest)
        order, cells = _eliminate(variables, links, sizes, heuristic, seed, limit)
        if order is not None or best is None:
            best, fewest = order, cells if order is not None else min(cells, fewest)
    if best is None:
        raise TooLarge(int(fewest))
    return best


def _fill(around: set[int], links: list[set[int]], sizes: Sequence[int]) -> int:
    return sum(len(around - links[one]) - 1 for one in around)


def _weighted_fill(around: set[int], links: list[set[int]], sizes: Sequence[int]) -> int:
    return sum(
        sizes[one] * (sum(map(sizes.__getitem__, around - links[one])) - sizes[one])
        for one in around
    )


def _weight(around: set[int], links: list[set[int]], sizes: Sequence[int]) -> int:
    return math.prod(map(sizes.__getitem__, around))


def _eliminate(
    variables: list[int],
    moral: list[set[int]],
    sizes: Sequence[int],
    heuristic: _Heuristic,
    seed: int,
    limit: int,
) -> tuple[list[int] | None, int]:
    """One greedy order and the cells of its cliques, or None as soon as they pass the limit."""
    links = [linked.copy() for linked in moral]
    widest = limit.bit_length()
    shuffled = random.Random(seed)
    ties = {variable: shuffled.random() for variable in variables} if seed else {}

    def rank(variable: int) -> tuple[float, float, int]:
        around = links[variable]
        # Hubs are not scored: that keeps stars linear, and dense graphs quick to give up on.
        if len(around) > widest:
            return math.inf, len(around), variable
        tie = ties[variable] if seed else sizes[variable] * _weight(around, links, sizes)
        return heuristic(around, links, sizes), tie, variable

    ranks = {variable: rank(variable) for variable in variables}
    queue = sorted(ranks.values())
    order, cells = [], 0
    separators: set[frozenset[int]] = set()
    while ranks:
        entry = heapq.heappop(queue)
        if ranks.get(variable := entry[2]) != entry:
            continue
        del ranks[variable]
        order.append(variable)
        around = links[variable]
        if around | {variable} not in separators:  # or else it lies inside an earlier clique
            cells += sizes[variable] * _weight(around, links, sizes)
        if cells > limit:
            return None, cells
        separators.add(frozenset(around))
        changed, near_a_new_link = around.copy(), set[int]()
        for one in around:
            adjacent = links[one]
            adjacent.remove(variable)
            if new := around - adjacent - {one}:
                changed |= near_a_new_link & adjacent
                near_a_new_link |= adjacent
                adjacent |= new
        for one in changed:
            if (fresh := rank(one)) != ranks[one]:
                ranks[one] = fresh
                heapq.heappush(queue, fresh)
    return order, cells
