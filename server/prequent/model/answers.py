"""The network that a model's reads answer from.

It differs in two ways from the tables that score rows. Context has no table to learn, so it gets
its distribution in the recent rows, each of which counts once. And where columns or edges were
inferred, nobody chose the flat prior, so it gives way to one that backs off to fewer parents.
"""

from collections.abc import Collection
from functools import cached_property

import numpy as np

from prequent.encoding.lags import Context
from prequent.inference.context import Family, with_families
from prequent.inference.evidence import NOTHING, Given
from prequent.inference.junction import split
from prequent.inference.links import downward_order
from prequent.model.learner import Learner
from prequent.model.spec import Spec, declared_design
from prequent.network.backoff import backed_off, least_chance, prior_counts
from prequent.network.cells import STATE_BITS
from prequent.network.compiled import Codes, Floats
from prequent.network.priors import Network
from prequent.structure.context import context_families

_CONTEXT_PRIOR = 0.01
"""Rows for each state, so that evidence may name context that has not come lately."""


class Answers:
    """Made with a reader's copy, which no longer learns. Each part is worked out on first use."""

    def __init__(self, spec: Spec, learner: Learner, context: Context) -> None:
        self._spec, self._learner, self._context = spec, learner, context
        self._design, self._tables = learner.design, learner.tables
        self.context_nodes = range(len(self._design.coders), len(self._design.graph.names))

    @cached_property
    def network(self) -> Network:
        """The model's own graph. Ask it only where no context is to be summed out."""
        graph, nodes = self._design.graph, range(len(self._design.graph.names))
        tables = [self.table(node) for node in nodes]
        experience = {node: self._tables.experience(node) for node in nodes}
        for node, counts in self.context_counts.items():
            experience[node] = counts.sum(keepdims=True) + 1
        return Network(graph, tuple(tables), experience)

    def network_for(self, given: Given = NOTHING) -> Network:
        """With edges among the context too. These are not causal, so a set node has none."""
        if not self.recent_rows_behind(given):
            return self.network
        if given.do.keys().isdisjoint(self.context_nodes):
            return with_families(self.network, self.context_families)
        return with_families(self.network, self._context_families(given.do))

    def recent_rows_behind(self, given: Given) -> int:
        """How many rows say what the context is. None are needed if all of it is given."""
        is_known = all(node in given.evidence or node in given.do for node in self.context_nodes)
        return 0 if is_known else min(self._tables.rows, self._learner.recent.size)

    def table(self, node: int) -> Floats:
        if node in self.context_nodes:
            masses = self.context_counts[node][None] + _CONTEXT_PRIOR
            return np.asarray(masses / masses.sum())
        forecast = self._forecasts[node]
        if not self._backs_off(node):
            return forecast
        share, prior = self._tables.prior_share(node)[:, None], self._tables.prior(node)
        learned = forecast - share * prior / prior.sum(axis=1, keepdims=True)
        counts = self._counts(node)
        masses = learned.clip(min=0) + share * backed_off(counts) + least_chance(counts)
        return np.asarray(masses / masses.sum(axis=1, keepdims=True))

    def prior(self, node: int) -> Floats:
        """The Dirichlet counts for whoever fits a table of their own."""
        prior = self._tables.prior(node)
        if node not in self.context_nodes and self._backs_off(node):
            return prior_counts(self._counts(node), prior.sum(axis=1, keepdims=True))
        return prior.copy()

    @cached_property
    def context_counts(self) -> dict[int, Floats]:
        """How often each state came in the recent rows."""
        recent, chain, found = self._learner.recent, self._design.chain, {}
        for node in self.context_nodes:
            counts = found[node] = recent.counts(node)
            if not (unseen := min(self._tables.rows, recent.size) - counts.sum()):
                continue
            if chain and node == chain.lag and len(self._beliefs):
                counts[1:] += unseen * self._beliefs.mean(axis=0)
            else:
                counts += unseen * self._long_run_shares(node)
        return found

    @cached_property
    def context_families(self) -> dict[int, Family]:
        return self._context_families(())

    def _context_families(self, apart: Collection[int]) -> dict[int, Family]:
        """A hidden Markov model's previous state stays apart too, wherever it is only believed."""
        design = self._design
        if design.chain and len(self._beliefs):
            apart = {*apart, design.chain.lag}
        codes = self._learner.recent.latest()
        codes = codes[:, (codes[self.context_nodes.start :] >= 0).any(axis=0)]
        order = [n for n in self._causal_order() if n not in apart and (codes[n] >= 0).all()]
        if len(order) < 2 or not codes.size:
            return {}
        states: Codes = codes[order] & STATE_BITS
        return context_families(design.graph, order, states)

    def _causal_order(self) -> list[int]:
        """The calendar, and then previous values in the order of their columns in the graph."""
        design, graph = self._design, self._design.graph
        depths = [0] * len(graph.names)
        for node in downward_order(graph.parents):
            depths[node] = max((depths[parent] + 1 for parent in graph.parents[node]), default=0)
        lags = dict(zip(self.context_nodes, design.lagged_nodes.tolist(), strict=False))
        return sorted(
            self.context_nodes,
            key=lambda node: (depths[lags[node]] if node in lags else -1, graph.names[node]),
        )

    def _long_run_shares(self, node: int) -> Floats:
        """From a child's counts, which is all that a merged model has of its shards' rows."""
        graph = self._design.graph
        child = next(child for child, parents in enumerate(graph.parents) if node in parents)
        by_state = np.moveaxis(self._counts(child), graph.parents[child].index(node), 0)
        masses = by_state.reshape(len(by_state), -1).sum(axis=1) + _CONTEXT_PRIOR
        return np.asarray(masses / masses.sum())

    def _counts(self, node: int) -> Floats:
        return self._tables.counts(node).reshape(self._design.graph.shape(node))

    def _backs_off(self, node: int) -> bool:
        """A table whose states and parents were all declared keeps the prior that came with it."""
        design = self._design
        family = {design.coders[column].name for column in (node, *design.causes_of(node))}
        is_inferred = design.is_learned or not family <= self._declared_columns
        return is_inferred and self._spec.options.prior != "network"

    @cached_property
    def _declared_columns(self) -> set[str]:
        return {coder.name for coder in declared_design(self._spec).coders}

    @cached_property
    def _forecasts(self) -> tuple[Floats, ...]:
        return split(self._design.graph, self._tables.chances)

    @cached_property
    def _beliefs(self) -> Floats:
        """Those of the keys whose last state was blank."""
        return np.asarray(self._context.beliefs[self._context.believing(self._design)])
