"""MCMC over graphs together with their tables."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from prequent.plugin import Dag, DirichletScore, Family, Floats, Problem, Sampler, Walk
from prequent_builtin.options import AtLeastOne
from prequent_builtin.searches.auto import Auto
from prequent_builtin.searches.mcmc import RESTING_SHARE, offers


@dataclass(frozen=True)
class ReversibleJump(Sampler):
    """Draws graphs together with their tables, by jumps between dimensions (Green, 1995)."""

    default_score = "bdeu"
    needs_prior = True

    thinning: AtLeastOne = 5
    """Jumps for each draw."""

    def sample(self, problem: Problem, draws: int) -> Iterator[Dag]:
        yield (first := Auto().search(problem))
        chain = _Chain(Walk(problem, first))
        for draw in range(1, draws):
            for _ in range(self.thinning):
                if not problem.go_on(draw / draws):
                    return
                chain.step()
            yield chain.walk.graph


class _Table:
    """One node's probabilities under one set of parents, first as a jump proposes them.

    The proposal is a Dirichlet a little wider than the posterior, so that the weights are bounded.
    Configurations that no row has are left out: proposed from their prior, they would cancel.
    """

    def __init__(self, problem: Problem, node: int, parents: Family) -> None:
        assert isinstance(problem.scorer, DirichletScore)
        family = np.array([sorted(parents)], np.int64)
        counts = problem.data.count_many(node, family)
        prior = problem.scorer.prior(problem.data, node, family, counts)
        is_seen = counts.table.any(axis=1)
        self._counts = counts.table[is_seen]
        self._prior = np.broadcast_to(prior, counts.table.shape)[is_seen]
        # Less for a larger table, so that the log weight varies alike at every size.
        self._withheld = self._counts / (2 * math.sqrt(max(self._counts.size, 1)))
        proposal = self._prior + self._counts - self._withheld
        graph_prior = float(np.sum(problem.rules.log_priors(node, family)))
        self._constant = graph_prior + _log_beta(proposal) - _log_beta(self._prior)
        self._log_probabilities = _log_dirichlet(proposal, problem.random)

    @property
    def log_weight(self) -> float:
        """Of prior times likelihood over proposal, whose powers cancel but for the withheld."""
        return self._constant + float((self._withheld * self._log_probabilities).sum())

    def redraw(self, random: np.random.Generator) -> None:
        """A Gibbs step, within the graph."""
        self._log_probabilities = _log_dirichlet(self._prior + self._counts, random)


class _Chain:
    """A jump changes an edge, and proposes new tables for the nodes whose parents change.

    The old tables are what the jump back would have to propose, so the Jacobian is 1. Scores only
    choose which jump to offer, and the ratio corrects for that choice.
    """

    def __init__(self, walk: Walk) -> None:
        self.walk, self._problem = walk, walk.problem
        self._tables = [_Table(walk.problem, *family) for family in enumerate(walk.graph)]
        self._gains = walk.gains()
        self._weights, self._log_total = offers(self._gains)

    def step(self) -> None:
        random = self._problem.random
        if self._log_total == -math.inf or random.random() < RESTING_SHARE:
            self._tables[random.integers(len(self._tables))].redraw(random)
            return
        move = self.walk.draw(self._weights)
        back = self.walk.make(move)
        graph, gains = self.walk.graph, self.walk.gains()
        weights, log_total = offers(gains)
        proposed = {}
        for node in sorted({move[0], back[0]}):
            self._tables[node].redraw(random)
            proposed[node] = _Table(self._problem, node, graph[node])
        log_ratio = sum(new.log_weight - self._tables[n].log_weight for n, new in proposed.items())
        log_ratio += min(float(gains[back]), 0) - log_total
        log_ratio -= min(float(self._gains[move]), 0) - self._log_total
        # Past the time limit there may be no way back, and the ratio is then NaN.
        if random.random() < math.exp(min(log_ratio, 0)):
            self._gains, self._weights, self._log_total = gains, weights, log_total
            for node, table in proposed.items():
                self._tables[node] = table
        else:
            self.walk.make(back)


def _log_beta(alphas: Floats) -> float:
    """The log normaliser of a Dirichlet for each row."""
    from scipy.special import gammaln

    return float(gammaln(alphas).sum() - gammaln(alphas.sum(axis=1)).sum())


def _log_dirichlet(alphas: Floats, random: np.random.Generator) -> Floats:
    """As Gamma(a + 1) U^(1/a) and in logs, since a draw for a small `a` would underflow."""
    logs = np.log(random.standard_gamma(alphas + 1))
    logs -= random.standard_exponential(alphas.shape) / alphas
    return np.asarray(logs - np.logaddexp.reduce(logs, axis=1, keepdims=True))
