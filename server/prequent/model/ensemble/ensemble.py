"""A model's members. They read its state codes, so they all forecast the same outcomes."""

import copy
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from prequent.encoding.batch import Batch
from prequent.encoding.design import Design
from prequent.encoding.encoder import NewState
from prequent.encoding.lags import Context
from prequent.mechanisms.dirichlet.tables import Tables
from prequent.model import versions
from prequent.model.ensemble import members, weighting
from prequent.model.ensemble_plan import Plan
from prequent.model.learner import Care, Learner
from prequent.model.sequences import following
from prequent.model.spec import Spec
from prequent.network.compiled import Codes, Floats
from prequent.network.priors import Network
from prequent.options import Options
from prequent.state.component import Component
from prequent.state.fields import (
    Array,
    Count,
    Field,
    Number,
    Value,
    require,
)

_LARGEST_SCORE = 1e100


@dataclass
class Forecaster(Component):
    learner: Learner
    context: Context

    @classmethod
    def create(cls, design: Design, options: Options, given: Network | None, rows: int) -> Self:
        return cls(Learner(design, Tables(design.graph, options, given, rows)), Context(design))

    def parts(self) -> Mapping[str, Component]:
        return {"learner": self.learner, "context": self.context}

    def learn(self, batch: Batch, codes: Codes, boosts: Floats, pool: Executor | None) -> Floats:
        learner, codes = self.learner, np.ascontiguousarray(codes)
        block, _ = versions.to_block(
            learner.design, self.context, batch, codes, learner.tables.rows
        )
        return learner.learn(
            replace(block, weights=block.weights * boosts), pool, Care.FORECASTS
        ).log_score


class Ensemble(Component):
    def __init__(self, plan: Plan, forecasters: Sequence[Forecaster]) -> None:
        self.plan, self.forecasters = plan, forecasters
        self._mixture = weighting.MIXTURES[plan.combine]
        self.ledger = weighting.new_ledger(self._mixture, len(forecasters))
        self.scored_rows, self.total = 0, 0.0

    @classmethod
    def create(
        cls, spec: Spec, design: Design, given: Network | None = None, rows: int = 0
    ) -> "Ensemble | None":
        """With no rows learned, or None if the model has no members."""
        if not (plan := spec.ensemble):
            return None
        forecasters = []
        for member in plan.members:
            options = members.options_of(member, spec.options)
            prior = given if options.prior == "network" else None
            member_design = members.design_of(member, design, len(plan.members))
            forecasters.append(Forecaster.create(member_design, options, prior, rows))
        return cls(plan, forecasters)

    def fields(self) -> dict[str, Field]:
        return {
            "designs": Value(self, "_designs", list[Design]),
            "ledger": Array(self.ledger, low=-_LARGEST_SCORE, high=_LARGEST_SCORE),
            "scored_rows": Value(self, "scored_rows", Count),
            "total": Value(self, "total", Number),
        }

    @property
    def _designs(self) -> list[Design]:
        return [forecaster.learner.design for forecaster in self.forecasters]

    @_designs.setter
    def _designs(self, designs: list[Design]) -> None:
        """A member may have given up edges. The kernels trust that the model's codes fit it."""
        count, forecasters = len(self.forecasters), []
        require(len(designs) == count, "it has too few or too many members")
        for member, new, design in zip(self.plan.members, self.forecasters, designs, strict=True):
            model, tables = new.learner.design, new.learner.tables
            design.check_edges()
            require(
                (design.coders, design.time, design.key) == (model.coders, model.time, model.key)
                and members.affordable(design, count) == design.edges,
                f"its member {member.name!r} belongs to another model",
            )
            forecasters.append(Forecaster.create(design, tables.options, None, tables.rows))
        self.forecasters = forecasters

    def parts(self) -> Mapping[str, Component]:
        return {str(index): forecaster for index, forecaster in enumerate(self.forecasters)}

    def validate(self, rows: int) -> None:
        weights = self.ledger[weighting.WEIGHT]
        least_weight = 0.0 if self.plan.combine in ("averaging", "best") else 1e-12
        require(
            (weights >= least_weight).all()
            and np.isclose(weights.sum(), 1.0)
            and (self.ledger[weighting.RIGHT :] >= 1).all(),
            "the weights of its members are damaged",
        )

    def copy(self) -> "Ensemble":
        clone = super().copy()
        clone.forecasters = [forecaster.copy() for forecaster in self.forecasters]
        return clone

    def adopt(self, design: Design, window: Batch, rows: int) -> None:
        """Follow the model to its first design, or to a later one. The ledger goes on."""
        for index, (member, forecaster) in enumerate(
            zip(self.plan.members, self.forecasters, strict=True)
        ):
            forecaster.learner, forecaster.context, *_ = versions.rebuild(
                members.design_of(member, design, len(self.forecasters)),
                forecaster.learner.tables.options,
                self._bagged(window, index, rows - window.size),
                rows,
                forecaster.learner if forecaster.learner.tables.rows else None,
                Care.FORECASTS,
            )

    def go_back_to(self, earlier: "Ensemble", window: Batch) -> None:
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
        for index, forecaster in enumerate(self.forecasters):
            bagged, start = self._bagged(batch, index, forecaster.learner.tables.rows), 0
            for state in [*new_states, None]:
                stop = state.row + 1 if state else batch.size
                if start < stop:
                    part, span = bagged.slice(start, stop), slice(start, stop)
                    scores[index, span] = forecaster.learn(part, codes[:, span], boosts[span], pool)
                start = stop
                if state:
                    self._add_state(forecaster, state)
            if self.plan.combine == "boosting":
                weighting.boost(self.ledger, index, scores[index], self.scored_rows, boosts)
        combined = self._mix(self.ledger, scores, learns=True)
        self.scored_rows += batch.size
        self.total = float(np.cumsum(np.append(self.total, combined))[-1])  # in row order
        return combined

    def score(self, batch: Batch, codes: Codes, first_row: int) -> Floats:
        """Each row's -ln p under the mixture, as if that row came next."""
        scores = []
        for forecaster in self.forecasters:
            design, tables = forecaster.learner.design, forecaster.learner.tables
            columns = codes[: len(design.coders)]
            ahead = forecaster.context.lookahead().follow(design, batch, columns, first_row)
            scores.append(
                following.score(design, tables, forecaster.context, ahead.codes, ahead.slots)[0]
            )
        return self._mix(self.ledger.copy(), np.array(scores), learns=False)

    def after_reading(self, batch: Batch, codes: Codes, first_row: int) -> "Ensemble":
        clone = copy.copy(self)
        clone.forecasters = list(map(copy.copy, self.forecasters))
        for forecaster in clone.forecasters:
            forecaster.context = following.moved_on(
                forecaster.learner, forecaster.context, batch, codes, first_row
            )
        return clone

    def _mix(self, ledger: Floats, scores: Floats, learns: bool) -> Floats:
        combined = np.empty(scores.shape[1])
        weighting.mix(self._mixture, ledger, scores, self.scored_rows, learns, combined)
        return combined

    def _bagged(self, batch: Batch, member: int, first_row: int) -> Batch:
        if self.plan.combine != "bagging":
            return batch
        draws = weighting.poisson_draws(self.plan.seed, member, first_row, batch.size)
        return replace(batch, weights=draws if batch.weights is None else draws * batch.weights)

    def _add_state(self, forecaster: Forecaster, state: NewState) -> None:
        """The model grants a state by its own tables, so a member may have to give up edges."""
        earlier = forecaster.learner
        wider = earlier.design.with_state(state.node, state.name)
        edges = members.affordable(wider, len(self.forecasters))
        if edges != wider.edges:
            design = earlier.design.with_edges(edges)
            tables = Tables(design.graph, earlier.tables.options, rows=earlier.tables.rows)
            forecaster.learner = Learner(design, tables)
            if (design.lags, design.chain) != (earlier.design.lags, earlier.design.chain):
                forecaster.context = Context(design)
            forecaster.learner.dirichlet.clock = earlier.dirichlet.clock.copy()
            versions.keep_learned(forecaster.learner, earlier)
        forecaster.learner.widen(wider.with_edges(edges))
