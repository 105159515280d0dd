from dataclasses import dataclass
from operator import itemgetter
from typing import Annotated

import numpy as np
from pydantic import Field

from prequent.plugin import Dag, Family, Problem, Search, Walk, graphs
from prequent_builtin.options import Count, NotNegative
from prequent_builtin.searches.hill_climbing import better, climb
from prequent_builtin.searches.parents import Chooser

Individual = tuple[float, list[Family], list[int]]
"""A score, its graph and the order that gave it."""


@dataclass(frozen=True)
class Genetic(Search):
    """Breeds orders of the nodes, each judged by its greedy graph (Larrañaga, 1996)."""

    population: Annotated[int, Field(ge=2, le=10_000)] = 30
    generations: Count = 100
    mutations: Annotated[NotNegative, Field(le=1_000)] = 2.0
    """The mean number of nodes that jump to a random place in a child's order."""

    def search(self, problem: Problem) -> Dag:
        chooser, random = Chooser(problem), problem.random

        def born(wanted: list[int]) -> Individual:
            order = graphs.topological(problem.rules.required, np.argsort(wanted).tolist())
            return *chooser.graph(order), order

        def rival() -> list[int]:
            return living[int(random.integers(len(living), size=2).min())][2]

        living = [born(graphs.topological(problem.start))]
        while len(living) < self.population and problem.go_on():
            living.append(born(random.permutation(problem.nodes).tolist()))
        for generation in range(self.generations):
            living.sort(key=itemgetter(0), reverse=True)
            young = [
                born(self._mutated(_crossed(rival(), rival(), random), random))
                for _ in living
                if problem.go_on(generation / self.generations)
            ]
            if not young:
                break
            # One survivor for each score keeps the population varied.
            distinct = {round(each[0], 6): each for each in (*living, *young)}
            living = [distinct[score] for score in sorted(distinct)[-self.population :]]
        fittest = better(problem, problem.start, max(living, key=itemgetter(0))[1])
        return climb(Walk(problem, fittest))

    def _mutated(self, order: list[int], random: np.random.Generator) -> list[int]:
        for old, new in random.integers(len(order), size=(random.poisson(self.mutations), 2)):
            order.insert(new, order.pop(old))
        return order


def _crossed(mother: list[int], father: list[int], random: np.random.Generator) -> list[int]:
    """A stretch of the mother's order, with its nodes rearranged as in the father's."""
    start, stop = sorted(random.integers(len(mother) + 1, size=2))
    stretch = set(mother[start:stop])
    return [*mother[:start], *(node for node in father if node in stretch), *mother[stop:]]
