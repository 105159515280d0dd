"""A model's members. They read its state codes, so they all forecast the same outcomes."""

import copy
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace

import numpy as np

from prequent.encoding.batch import Batch
from prequent.encoding.design import Design
from prequent.encoding.encoder import NewState
from prequent.encoding.lags import Context
from prequent.mechanisms.dirichlet.tables import Tables
from prequent.model import versions
from prequent.model.ensemble import members, weighting
from prequent.model.ensemble.plan import Plan
from prequent.model.learner import Learner
from prequent.model.sequences import following
from prequent.model.spec import Spec
from prequent.network.compiled import Codes, Floats
from prequent.network.priors import Network


@dataclass
class Forecaster:
    learner: Learner
    context: Context

    def learn(self, batch: Batch, codes: Codes, boosts: Floats, pool: Executor | None) -> Floats:
        learner, codes = self.learner, np.ascontiguousarray(codes)
        run, _ = versions.to_run(learner.design, self.context, batch, codes, learner.tables.rows)
        return learner.learn(replace(run, weights=run.weights * boosts), pool).log_score


class Ensemble:
    def __init__(self, plan: Plan, forecasters: Sequence[Forecaster]) -> None:
        self.plan, self.forecasters = plan, forecasters
        self._mixture = weighting.MIXTURES[plan.combine]
        self.ledger = weighting.new_ledger(self._mixture, len(forecasters))
        self.scored_rows, self.total = 0, 0.0

    @classmethod
    def create(cls, spec: Spec, design: Design, given: Network | None = None) -> "Ensemble | None":
        """With no rows learned, or None if the model has no members."""
        if not (plan := spec.ensemble):
            return None
        forecasters = []
        for member in plan.members:
            own = members.design_of(member, design, len(plan.members))
            options = members.options_of(member, spec.options)
            tables = Tables(own.graph, options, given if options.prior == "network" else None)
            forecasters.append(Forecaster(Learner(own, tables), Context(own)))
        return cls(plan, forecasters)

    def copy(self) -> "Ensemble":
        twin = copy.copy(self)
        twin.forecasters = [
            Forecaster(f.learner.copy(), f.context.copy()) for f in self.forecasters
        ]
        twin.ledger = self.ledger.copy()
        return twin

    def adopt(self, design: Design, window: Batch, rows: int) -> None:
        """Follow the model to its first design, or to a later one. The ledger goes on."""
        for index, (member, own) in enumerate(
            zip(self.plan.members, self.forecasters, strict=True)
        ):
            own.learner, own.context, _ = versions.rebuild(
                members.design_of(member, design, len(self.forecasters)),
                own.learner.tables.options,
                self._bagged(window, index, rows - window.size),
                rows,
                own.learner if own.learner.tables.rows else None,
            )

    def restore(self, earlier: "Ensemble", window: Batch) -> None:
        """Follow the model's rollback. The ledger goes on, as monitors do."""
        self.forecasters = [
            Forecaster(*versions.restore(then.learner, now.learner, now.context, window))
            for then, now in zip(earlier.forecasters, self.forecasters, strict=True)
        ]

    def learn(
        self, batch: Batch, codes: Codes, new_states: Sequence[NewState], pool: Executor | None
    ) -> Floats:
        """Each row's -ln p under the mixture, forecast before the row is learned."""
        scores, boosts = np.empty((len(self.forecasters), batch.size)), np.ones(batch.size)
        for index, own in enumerate(self.forecasters):
            bagged, start = self._bagged(batch, index, own.learner.tables.rows), 0
            for state in [*new_states, None]:
                stop = state.row + 1 if state else batch.size
                if start < stop:
                    part, span = bagged.slice(start, stop), slice(start, stop)
                    scores[index, span] = own.learn(part, codes[:, span], boosts[span], pool)
                start = stop
                if state:
                    self._add_state(own, state)
            if self.plan.combine == "boosting":
                weighting.boost(self.ledger, index, scores[index], self.scored_rows, boosts)
        combined = self._mix(self.ledger, scores, learns=True)
        self.scored_rows += batch.size
        self.total = float(np.cumsum(np.append(self.total, combined))[-1])  # in row order
        return combined

    def score(self, batch: Batch, codes: Codes, first_row: int) -> Floats:
        """Each row's -ln p under the mixture, as if that row came next."""
        scores = []
        for own in self.forecasters:
            design, tables = own.learner.design, own.learner.tables
            columns = codes[: len(design.coders)]
            ahead = own.context.lookahead().follow(design, batch, columns, first_row)
            scores.append(following.score(design, tables, own.context, ahead.codes, ahead.slots)[0])
        return self._mix(self.ledger.copy(), np.array(scores), learns=False)

    def after_reading(self, batch: Batch, codes: Codes, first_row: int) -> "Ensemble":
        twin = copy.copy(self)
        twin.forecasters = list(map(copy.copy, self.forecasters))
        for own in twin.forecasters:
            own.context = following.moved_on(own.learner, own.context, batch, codes, first_row)
        return twin

    def _mix(self, ledger: Floats, scores: Floats, learns: bool) -> Floats:
        combined = np.empty(scores.shape[1])
        weighting.mix(self._mixture, ledger, scores, self.scored_rows, learns, combined)
        return combined

    def _bagged(self, batch: Batch, member: int, first_row: int) -> Batch:
        if self.plan.combine != "bagging":
            return batch
        draws = weighting.poisson_draws(self.plan.seed, member, first_row, batch.size)
        return replace(batch, weights=draws if batch.weights is None else draws * batch.weights)

    def _add_state(self, own: Forecaster, state: NewState) -> None:
        """The model grants a state by its own tables, so a member may have to give up edges."""
        earlier = own.learner
        wider = earlier.design.with_state(state.node, state.name)
        edges = members.affordable(wider, len(self.forecasters))
        if edges != wider.edges:
            design = earlier.design.with_edges(edges)
            tables = Tables(design.graph, earlier.tables.options, rows=earlier.tables.rows)
            own.learner = Learner(design, tables)
            if (design.lags, design.chain) != (earlier.design.lags, earlier.design.chain):
                own.context = Context(design)
            own.learner.latest_time = earlier.latest_time
            versions.keep_tables(own.learner, earlier)
        own.learner.widen(wider.with_edges(edges))
