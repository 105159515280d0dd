"""Choose a node's parents greedily, given which nodes come before it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from prequent.plugin import LEAST_GAIN, Family, Floats, Problem

_MOST_STEPS = 500_000


class Choice(NamedTuple):
    score: float
    parents: Family
    taken: list[int]
    """The nodes that were parents at some step."""
    wanted: list[int]
    """The nodes that would have been, had they come earlier. Only these two lists can matter."""


class _Step:
    """A set of parents, and the better ones that differ from it by one node."""

    __slots__ = ("dropped", "next", "parents", "ranked", "score")

    def __init__(self, problem: Problem, node: int, parents: Family) -> None:
        self.parents, self.score = parents, problem.score(node, parents)
        self.ranked = _gainful(problem.gains(node, parents))
        self.dropped: dict[int, int] | None = None
        """For a ranked node that gains only in another parent's place, that parent."""
        self.next: dict[int, _Step] = {}

    def add_swaps(self, problem: Problem, node: int) -> None:
        """An early parent may be a stand-in, which leaves the table no room for a true one."""
        self.dropped, gains = {}, problem.gains(node, self.parents)
        if len(droppable := sorted(self.parents - problem.rules.required[node])) > 1:
            swaps = np.array(
                [gains[p] + problem.gains(node, self.parents - {p}) for p in droppable]
            )
            swaps[:, droppable + self.ranked] = -np.inf
            for other in _gainful(swaps.max(axis=0)):
                self.dropped[other] = droppable[swaps[:, other].argmax()]
            self.ranked += self.dropped


def best_changes(problem: Problem, node: int, parents: Family, count: int) -> list[int]:
    """The nodes that gain most, or lose least, by joining these parents or leaving them."""
    return list(np.argsort(-problem.gains(node, parents), kind="stable")[:count].tolist())


def _gainful(gains: Floats) -> list[int]:
    nodes = (gains > LEAST_GAIN).nonzero()[0]
    return list(nodes[np.argsort(-gains[nodes], kind="stable")].tolist())


class Chooser:
    """Adds or removes the parent that gains most, and remembers each step (Andrews, 2023)."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._forget()

    def choose(self, node: int, places: Sequence[float], before: float) -> Choice:
        """Among the nodes whose place is under `before`, which must include the required ones."""
        step = self._firsts[node]
        taken: list[int] = []
        wanted: list[int] = []
        while True:
            for other in step.ranked:
                if places[other] < before:
                    break
                wanted.append(other)
            else:
                if step.dropped is not None:
                    return Choice(step.score, step.parents, taken, wanted)
                step.add_swaps(self._problem, node)
                return self.choose(node, places, before)
            taken.append(other)
            step = step.next.get(other) or self._extend(node, step, other)

    def graph(self, order: Sequence[int]) -> tuple[float, list[Family]]:
        places = np.argsort(order).tolist()
        choices = [self.choose(node, places, place) for node, place in enumerate(places)]
        return math.fsum(choice.score for choice in choices), [choice.parents for choice in choices]

    def _extend(self, node: int, step: _Step, other: int) -> _Step:
        if len(self._steps) > _MOST_STEPS:
            self._forget()
        dropped = step.dropped or {}
        key = node, step.parents ^ {other, dropped.get(other, other)}
        if key not in self._steps:
            self._steps[key] = _Step(self._problem, *key)
        return step.next.setdefault(other, self._steps[key])

    def _forget(self) -> None:
        self._steps: dict[tuple[int, Family], _Step] = {}
        self._firsts = [
            _Step(self._problem, *family) for family in enumerate(self._problem.rules.required)
        ]
