"""The default predictor: which Dirichlet forecasters it stacks, and the state of the stack.

It counts classes against each cell, its previous value and its trend, and the earlier targets. Each
such table has three memories: everything, and half-lives of 1,024 and 64 rows. At least every 1,024
rows, it chooses the tables that have lately forecast best, the pairs among the very best, and the
target's families in the graph. AdaGrad learns their weights. Its counts take at most 32 MiB.
"""

import copy
from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np

from prequent.encoding.weights import tempered
from prequent.model.target import mixing
from prequent.model.target.contexts import MEMORIES, NO_VIEW, Contexts
from prequent.model.target.features import Features, Rows
from prequent.model.target.method import Method, with_new_class
from prequent.model.target.views import Views
from prequent.network.compiled import Floats, Integers
from prequent.network.graph import Edge
from prequent.state.component import Component
from prequent.state.fields import (
    LARGEST,
    MOST_COUNT,
    MOST_ROWS,
    Array,
    Field,
    Growing,
    require,
)

MOST_SINGLES = 48
MOST_PAIRED = 12
MOST_FAMILIES = 24
LARGEST_FAMILY = 6


class Stack(Method):
    def __init__(self, features: Features, edges: Sequence[Edge]) -> None:
        classes, mixers = len(features.target.states), len(mixing.RATES)
        self.views, self.contexts = Views(features), Contexts(classes)
        self.families = _padded(_families(features, edges))
        self.totals = np.zeros(mixing.TOTALS)
        self.overall = np.zeros((mixing.PACES, classes))
        self.merits = np.zeros((self.views.size, MEMORIES))
        """How much better each view's own table has lately forecast than the overall counts."""
        self.losses = np.zeros(mixers)
        self.members = _padded([])
        """The views of each stacked table. The tables of one view come first."""
        # The second axis holds each coefficient, and the sum of its squared gradients.
        self.pace_weights = np.zeros((mixers, 2, mixing.PACES))
        self.weights = np.zeros((mixers, 2, 0, MEMORIES))
        self.slopes = np.zeros((mixers, 2, 1, classes))
        """For each class: the intercept, and then a slope on the value of each single view."""
        self.review()

    def fields(self) -> dict[str, Field]:
        def views(attribute: str, length: str) -> Field:
            shape = (length, LARGEST_FAMILY)
            return Growing(self, attribute, shape, low=NO_VIEW, high=self.views.size - 1)

        weights = (*self.weights.shape[:2], "tables", MEMORIES)
        return {
            "families": views("families", "families"),
            "members": views("members", "tables"),
            "totals": Array(self.totals, high=MOST_COUNT),
            "overall": Array(self.overall, high=MOST_COUNT),
            "merits": Array(self.merits, low=-LARGEST),
            "losses": Array(self.losses, low=-LARGEST),
            "pace_weights": Array(self.pace_weights, low=-LARGEST),
            "weights": Growing(self, "weights", weights, low=-LARGEST),
            "slopes": Array(self.slopes, low=-LARGEST),
        }

    def parts(self) -> Mapping[str, Component]:
        return {"views": self.views, "contexts": self.contexts}

    def validate(self, rows: int) -> None:
        most_tables = MOST_SINGLES + MOST_PAIRED**2 + MOST_FAMILIES
        require(
            self.slopes.shape[2] - 1 <= len(self.members) <= most_tables
            and len(self.families) <= MOST_FAMILIES
            and (self.members[:, 0] >= 0).all()
            and (self.contexts.stamps <= min(self.totals[0], MOST_ROWS)).all(),
            "its predictor's tables are out of place",
        )
        for pair in (self.pace_weights, self.weights, self.slopes):
            require(
                ((pair[:, 1] >= 0) & (pair[:, 1] < MOST_COUNT)).all(),
                "its predictor's gradients are negative or huge",
            )

    def forecast(self, rows: Rows, advances: bool, learns: bool) -> Floats:
        codes, values = self.views.of(rows, advances)
        probabilities = np.empty((len(rows), self.overall.shape[1]))
        mixing.run(
            codes,
            values,
            rows.outcomes,
            rows.weights,
            learns,
            self.members,
            self.contexts.tags,
            self.contexts.stamps,
            self.contexts.counts,
            self.totals,
            self.overall,
            self.merits,
            self.losses,
            self.pace_weights,
            self.weights.reshape(*self.weights.shape[:2], -1),
            self.slopes,
            probabilities,
        )
        return probabilities

    def weights_for(self, rows: Rows, is_warmup: bool) -> Floats:
        """A warm-up's rows are judged against each other, and later ones against those before."""
        if is_warmup:
            return tempered(rows.weights)
        return mixing.tempered_in_turn(rows.weights, rows.outcomes, self.totals)

    def after(self, other: Method) -> Method:
        twin = copy.copy(self)
        if isinstance(other, Stack):
            twin.views = self.views.after(other.views)
        return twin

    def add_class(self) -> None:
        self.contexts.add_class()
        self.overall, self.slopes = with_new_class(self.overall), with_new_class(self.slopes)

    def review(self) -> None:
        """Stack the best views, and the pairs of the very best. Tables that stay keep their say."""
        ranked = np.argsort(-self.merits.max(axis=1), kind="stable").tolist()
        singles = sorted(ranked[:MOST_SINGLES])
        coarse = [view for view in ranked if view not in self.views.fine]
        pairs = _padded(list(combinations(sorted(coarse[:MOST_PAIRED]), 2)))
        joint = np.unique(np.vstack([pairs, self.families]), axis=0)
        members = np.vstack([_padded([(view,) for view in singles]), joint])

        before = {tuple(views): at for at, views in enumerate(self.members.tolist())}
        mixers, classes = len(self.losses), self.overall.shape[1]
        weights = np.zeros((mixers, 2, len(members), MEMORIES))
        slopes = np.zeros((mixers, 2, 1 + len(singles), classes))
        slopes[:, :, 0] = self.slopes[:, :, 0]
        for at, views in enumerate(members.tolist()):
            if (old := before.get(tuple(views))) is not None:
                weights[:, :, at] = self.weights[:, :, old]
                if at < len(singles):
                    slopes[:, :, 1 + at] = self.slopes[:, :, 1 + old]
        self.members, self.weights, self.slopes = members, weights, slopes


def _families(features: Features, edges: Sequence[Edge]) -> list[tuple[int, ...]]:
    """The sets of columns whose tables add up to the target's exact log-odds, if the graph holds.

    Those are its parents, and each child's other parents both with and without the child.
    """
    target = features.target.name
    views = {coder.name: view for view, coder in enumerate(features.columns)}
    families = []
    for node in (target, *sorted(child for parent, child in edges if parent == target)):
        parents = {parent for parent, child in edges if child == node}
        for names in (parents, parents | {node}):
            families.append(tuple(sorted(views[name] for name in names if name in views)))
    wanted = (views for views in dict.fromkeys(families) if 1 < len(views) <= LARGEST_FAMILY)
    return list(wanted)[:MOST_FAMILIES]


def _padded(sets: Sequence[tuple[int, ...]]) -> Integers:
    rows = [(*views, *[NO_VIEW] * (LARGEST_FAMILY - len(views))) for views in sets]
    return np.array(rows, np.int64).reshape(len(sets), LARGEST_FAMILY)
