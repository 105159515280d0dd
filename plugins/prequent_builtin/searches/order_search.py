import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from prequent.plugin import LEAST_GAIN, Dag, Problem, Search, Walk, graphs
from prequent_builtin.options import AtLeastOne, NotNegative
from prequent_builtin.searches.ges import climb_equivalents
from prequent_builtin.searches.hill_climbing import better, climb
from prequent_builtin.searches.parents import Choice, Chooser, best_changes

_LARGEST_SHAKE = (10, 32)
"""In nodes, for the smallest problems and for the largest."""
_FEWEST_SHAKES = 50
_MOST_SHAKES_PER_PATIENCE = 5
_RUNNERS_UP = 3
_MOST_INWARD = 2
"""Without a bound, a dense graph would have exponentially many equivalent families to score."""


@dataclass(frozen=True)
class OrderSearch(Search):
    """Moves each node to its best place in an order (Andrews, 2023), and shakes regions of it."""

    patience: NotNegative = 1.0
    """It ends after so many shakes for each node have gained nothing, or five times that in all."""
    candidates: AtLeastOne = 12
    """How many of a node's best single parents it may take, beside its Markov blanket."""

    def search(self, problem: Problem) -> Dag:
        climbed = climb(Walk(problem))
        if not problem.go_on():
            return climbed
        narrowed = problem.restricted(allowed=self._likely(problem, climbed), start=climbed)
        order = _Order(narrowed)
        order.settle(range(problem.nodes))
        patience = round(self.patience * max(problem.nodes, _FEWEST_SHAKES))
        most, last_gain = _MOST_SHAKES_PER_PATIENCE * patience, 0
        for shake in range(most):
            if shake - last_gain > patience or not problem.go_on(shake / most):
                break
            if order.try_shaking(shake % problem.nodes) > 1:
                last_gain = shake
        # An edge may be needless only in an equivalent graph whose order is many moves away.
        found = climb_equivalents(narrowed, order.graph, _MOST_INWARD)
        return better(problem, climbed, climb(Walk(problem, found)))

    def _likely(self, problem: Problem, graph: Dag) -> NDArray[np.bool_]:
        likely = np.zeros((problem.nodes, problem.nodes), np.bool_)
        for node, blanket in enumerate(graphs.blankets(graph)):
            best = partial(best_changes, problem, node)
            singles = best(required := problem.rules.required[node], self.candidates)
            likely[node, [*blanket, *singles, *best(graph[node], _RUNNERS_UP)]] = True
            # Some parents matter only beside another.
            for first in singles[:_RUNNERS_UP]:
                likely[node, best(required | {first}, _RUNNERS_UP)] = True
        return likely


class _Order:
    def __init__(self, problem: Problem) -> None:
        self._problem, self._choose = problem, Chooser(problem).choose
        self._required_by = graphs.children_of(problem.rules.required)
        self._choices = [Choice(0.0, frozenset(), [], [])] * problem.nodes
        self._watchers: list[set[int]] = [set() for _ in self._choices]
        """For each node, those whose choice could change if it passed them."""
        self._nodes: list[int]
        self._places: list[float]
        self._arrange(graphs.topological(problem.start))

    @property
    def graph(self) -> list[frozenset[int]]:
        return [choice.parents for choice in self._choices]

    def settle(self, nodes: Iterable[int]) -> None:
        """Move each node to a best place, and again whenever a gain has changed its edges."""
        random, queued = self._problem.random, set(nodes)
        waiting = deque(random.permutation(sorted(queued)).tolist())
        while waiting and self._problem.go_on():
            queued.remove(node := waiting.popleft())
            spans = [*self._spans(node, 1), *self._spans(node, -1)]
            most = max(spans)[0]
            ties = [span for span in spans if span[0] >= most - LEAST_GAIN]
            _, first, last = ties[int(random.random() * len(ties))]
            touched = self._move(node, first + (last - first) * random.random())
            if most > LEAST_GAIN:
                waiting += sorted(touched - queued)
                queued |= touched

    def try_shaking(self, node: int) -> float:
        """Reorder a region around the node and settle, or go back if that loses. Gives the gain."""
        nodes, choices = self._nodes[:], self._choices[:]
        region = self._region(node)
        self.settle(self._arrange(self._shuffled(region)) | set(region))
        gain = sum(new.score - old.score for new, old in zip(self._choices, choices, strict=True))
        if gain < -LEAST_GAIN:
            self._nodes, self._places = nodes, np.argsort(nodes).tolist()
            for member, choice in enumerate(choices):
                self._set(member, choice)
        return gain

    def _neighbours(self, node: int) -> list[int]:
        children = (n for n in self._watchers[node] if node in self._choices[n].parents)
        return [*self._choices[node].parents, *children]

    def _region(self, node: int) -> list[int]:
        """A node with more links to it is likelier to join, since wrong arrows make triangles."""
        random, region, border = self._problem.random, [node], sorted(self._neighbours(node))
        # To shake most of the nodes would be to start again.
        size = random.integers(2, np.clip(len(self._nodes) // 2, *_LARGEST_SHAKE) + 1)
        while border and len(region) < size:
            region.append(joined := border[int(random.random() * len(border))])
            border = [n for n in border if n != joined]
            border += sorted(n for n in self._neighbours(joined) if n not in region)
        return region

    def _shuffled(self, region: list[int]) -> list[int]:
        """An order that keeps every edge with an end outside the region, and is random within."""
        graph, ranks, required = self.graph, self._places[:], self._problem.rules.required
        shuffled = self._problem.random.permutation(region).tolist()
        for node, place in zip(shuffled, sorted(ranks[n] for n in region), strict=True):
            graph[node], ranks[node] = graph[node].difference(region) | required[node], place
        for earlier, later in pairwise(shuffled):
            if later not in graphs.ancestors(graph, [earlier]):
                graph[later] |= {earlier}
        return graphs.topological(graph, ranks)

    def _spans(self, node: int, way: int) -> Iterator[tuple[float, float, float]]:
        """The gain, and the first and last place, of each stretch in which no choice changes."""
        places, choose, choices = self._places, self._choose, self._choices
        here, nearest = places[node], min if way > 0 else max
        bounds = self._required_by[node] if way > 0 else self._problem.rules.required[node]
        end = nearest(map(places.__getitem__, bounds), default=len(places) if way > 0 else -1)
        ahead = {places[n]: n for n in self._watchers[node] if (places[n] - here) * way > 0}
        stops = sorted([*ahead, way * math.inf], reverse=way > 0)
        farthest = max(((places[n] - here) * way for n in self._neighbours(node)), default=0)
        current, gain, first = choices[node], 0.0, here
        places[node] = way * math.inf
        while True:
            changing = map(places.__getitem__, current.wanted if way > 0 else current.taken)
            change = nearest(changing, default=end)
            stop = nearest(change, stops[-1], end)
            yield gain, first, stop - way / 2
            # Past its last neighbour a node seldom gains, and such families are costly to count.
            if stop == end or (stop - here) * way > farthest:
                break
            first = stop + way / 2
            if stop == change:
                before, current = current, choose(node, places, first)
                gain += current.score - before.score
            if stop == stops[-1]:
                other = ahead[stops.pop()]
                gain += choose(other, places, stop).score - choices[other].score
        places[node] = here

    def _move(self, node: int, place: float) -> set[int]:
        places, nodes, old = self._places, self._nodes, int(self._places[node])
        new = math.floor(place) if place > old else math.ceil(place)
        nodes.insert(new, nodes.pop(old))
        low, high = min(old, new), max(old, new)
        for at in range(low, high + 1):
            places[nodes[at]] = at
        return self._choose_again(
            [node, *(n for n in self._watchers[node] if low <= places[n] <= high)]
        )

    def _arrange(self, nodes: list[int]) -> set[int]:
        self._nodes = nodes
        self._places = np.argsort(nodes).tolist()
        return self._choose_again(nodes)

    def _choose_again(self, nodes: Iterable[int]) -> set[int]:
        """Returns the nodes of the families that changed."""
        touched: set[int] = set()
        for node in nodes:
            before = self._choices[node]
            after = self._choose(node, self._places, self._places[node])
            self._set(node, after)
            if before.parents != after.parents:
                touched |= {node, *before.parents, *after.parents}
        return touched

    def _set(self, node: int, choice: Choice) -> None:
        if choice != (old := self._choices[node]):
            self._choices[node] = choice
            for other in old.taken + old.wanted:
                self._watchers[other].discard(node)
            for other in choice.taken + choice.wanted:
                self._watchers[other].add(node)
