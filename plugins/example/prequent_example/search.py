"""A search. A `Walk` knows the rules, the score and which moves would close a cycle."""

from dataclasses import dataclass

from prequent.plugin import LEAST_GAIN, Dag, Problem, Search, Walk


@dataclass(frozen=True)
class RandomClimb(Search):
    """Takes a random one of the moves that gain at least `greed` of the best one's gain."""

    greed: float = 0.5

    def __post_init__(self) -> None:
        if not 0 < self.greed <= 1:
            raise ValueError("greed must be above 0, and at most 1")

    def search(self, problem: Problem) -> Dag:
        walk = Walk(problem)
        while problem.go_on() and (gains := walk.gains()).max() > LEAST_GAIN:
            walk.make(walk.draw(gains >= self.greed * gains.max()))
        return walk.graph
