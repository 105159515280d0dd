"""Watch a model's rows while it warms up, under columns that are inferred from the first few.

It has no graph unless one was given, and nothing of it is stored: a replay of the log rebuilds it.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from prequent.alerts.alert import Alert
from prequent.alerts.reconciling import take_over
from prequent.alerts.tracker import Tracker
from prequent.encoding import encoder
from prequent.encoding.batch import Batch
from prequent.encoding.columns import Category
from prequent.encoding.design import Design
from prequent.encoding.lags import Context
from prequent.encoding.window import Window
from prequent.errors import InvalidInput
from prequent.model import versions, warmup
from prequent.model.learner import Learner
from prequent.model.spec import Spec, declared_design
from prequent.network.cells import STATE_BITS
from prequent.options import Options
from prequent.state.component import Component

FIRST_ROWS = 32
_GROWTH = 4
"""It infers the columns again each time that the rows have grown this much."""
_MANY_LONE_VALUES, _COMMON = 5, 4


class Scout(Component):
    def __init__(self, spec: Spec) -> None:
        budget = spec.options.rows_per_false_alert
        options = Options(
            warmup=spec.options.warmup,
            rows_per_false_alert=budget,
            node_monitors="off",
            metrics=spec.options.metrics,
            dimensions=spec.options.dimensions,
        )
        self._spec = replace(spec, options=options, ensemble=None)
        self._learner: Learner | None = None
        self._context = Context(declared_design(spec))
        self._early_tracker = Tracker(declared_design(spec), budget)
        self._rows, self._next_design = 0, FIRST_ROWS

    @property
    def tracker(self) -> Tracker:
        return self._learner.tracker if self._learner else self._early_tracker

    def follow(self, held: Window, batch: Batch) -> Sequence[Alert]:
        """`batch` has the latest of the rows that are `held`."""
        alerts, first_row = list[Alert](), self._rows
        while self._rows < held.rows:
            stop = min(held.rows, self._next_design)
            if self._learner:
                part, design = (
                    batch.slice(self._rows - first_row, stop - first_row),
                    self._learner.design,
                )
                codes = encoder.settled_codes(design, part)
                block, _ = versions.to_block(design, self._context, part, codes, self._rows)
                alerts += self._learner.learn(block).alerts
            self._rows = stop
            if stop == self._next_design:
                self._next_design *= _GROWTH
                alerts += self._begin_anew(held.batch.slice(0, stop))
        return alerts

    def _begin_anew(self, rows: Batch) -> Sequence[Alert]:
        if 2 * rows.size > self._spec.options.warmup and self._learner:
            return ()  # the model's own design is near
        try:
            design = warmup.first_design(self._spec, rows, None)
        except InvalidInput:  # the rows may yet bring what it lacks
            return ()
        scout, earlier = self.tracker, self._learner
        design = _without_long_tails(replace(design, is_learned=False), rows)
        self._learner, self._context, _, found = versions.rebuild(
            design, self._spec.options, rows, rows.size, earlier
        )
        return () if earlier else take_over(self._learner.tracker, scout, found, rows.size - 1)


def _without_long_tails(design: Design, rows: Batch) -> Design:
    """A scout adds no states. Rare values go to "other", lest its filling pass for a change."""
    coders, codes = list(design.coders), encoder.settled_codes(design, rows)
    for node, coder in enumerate(design.coders):
        if isinstance(coder, Category) and coder.is_open:
            own, named = codes[node], len(coder.values)
            counts = np.bincount(own[own >= 0] & STATE_BITS, minlength=named)[:named]
            if np.count_nonzero(counts == 1) >= _MANY_LONE_VALUES:
                kept = np.flatnonzero(counts >= min(_COMMON, counts.max()))
                values = tuple(coder.values[at] for at in kept)
                coders[node] = replace(coder, values=values, fitted=len(values))
    return replace(design, coders=tuple(coders))
