"""A model's predictor. It takes accepted raw batches, and shares no state with the network.

The stack learns what a blank cell implies, and the other methods sum it out. A set cell counts as
blank. A new class is scored once as `other`, up to 500 classes. Weights scale learning, but not the
results. A refit of kinds or bins restarts the predictor from the rows that it read.
"""

import copy
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from prequent.encoding.batch import Batch
from prequent.encoding.design import Design
from prequent.errors import InvalidInput
from prequent.model.target import record
from prequent.model.target.checks import check_features, check_target
from prequent.model.target.features import Features, Rows
from prequent.model.target.method import Method, next_review
from prequent.model.target.naive import Averaged, NaiveBayes
from prequent.model.target.stack import Stack
from prequent.model.target.tan import Tan
from prequent.network.compiled import Floats, Integers
from prequent.network.graph import Edge
from prequent.options import Options
from prequent.state.component import Component
from prequent.state.fields import (
    MOST_COUNT,
    Array,
    Count,
    Field,
    Value,
    require,
)

_CHUNK_CELLS = 1 << 17
_CLASSICAL = {"naive_bayes": NaiveBayes, "tan": Tan, "averaged": Averaged}


class Predictor(Component):
    """`keys` holds a hash for each row. Rows with one key share a history; None means all do."""

    def __init__(self, options: Options, features: Features, edges: Sequence[Edge] = ()) -> None:
        self.options, self.rows, self.record = options, 0, record.new_record()
        self._start(features, edges)

    def _start(self, features: Features, edges: Sequence[Edge]) -> None:
        name, self.features = self.options.predictor, features
        self.method: Method = (
            Stack(features, edges) if name == "stack" else _CLASSICAL[name](features)
        )

    def fields(self) -> dict[str, Field]:
        return {
            "features": Value(self, "_stored_features", Features),
            "rows": Value(self, "rows", Count),
            "record": Array(self.record, high=MOST_COUNT),
        }

    @property
    def _stored_features(self) -> Features:
        return self.features

    @_stored_features.setter
    def _stored_features(self, features: Features) -> None:
        """They give the shapes of the method's arrays."""
        check_features(features, self.options)
        self._start(features, ())

    def parts(self) -> Mapping[str, Component]:
        return {"method": self.method}

    def validate(self, rows: int) -> None:
        forecast = self.predict(Batch(1, {}))
        require(np.isfinite(forecast).all(), "its predictor's forecast is not finite")

    @classmethod
    def create(
        cls,
        options: Options,
        design: Design,
        warmup: Batch | None = None,
        keys: Integers | None = None,
    ) -> "Predictor | None":
        """A predictor that has learned the warm-up's rows, or None if there is no target."""
        if not options.target:
            return None
        check_target(design, options)
        if warmup is None and options.forgetting == "frozen":
            raise InvalidInput(
                "a frozen model with no warm-up would never learn to predict its target; "
                "leave `target` out, and `predict` will use the network's tables"
            )
        warmup = warmup or Batch(0, {})
        predictor = cls(options, Features.choose(design, options.target, warmup), design.edges)
        predictor._advance(warmup, keys, True, record.new_record(), is_warmup=True)
        return predictor

    @property
    def states(self) -> tuple[str, ...]:
        return self.features.target.states

    def learn(self, batch: Batch, keys: Integers | None = None) -> Floats:
        """Each row's -ln p(target), forecast before the row is learned."""
        return self._advance(batch, keys, self.options.forgetting != "frozen", self.record)

    def score(self, batch: Batch, keys: Integers | None = None) -> Floats:
        """Each row's -ln p(target), as if the rows came next and taught nothing."""
        return self.read(batch, keys)[0] if batch.size > 1 else self._scores(batch, keys, False)

    def predict(self, batch: Batch, keys: Integers | None = None) -> Floats:
        """Each row's probabilities of `states`, as if that row came next."""
        probabilities = np.empty((batch.size, len(self.states)))
        for span, _, forecasts in self._forecasts(batch, keys, advances=False):
            probabilities[span] = forecasts
        return probabilities

    def read(self, batch: Batch, keys: Integers | None) -> tuple[Floats, "Predictor"]:
        """The scores, and a twin whose previous rows are these. It has learned nothing."""
        twin = copy.copy(self)
        twin.method = self.method.after(self.method)
        return twin._scores(batch, keys, advances=True), twin

    def restored(self, earlier: "Predictor") -> "Predictor":
        """What the earlier one had learned, with this one's record and previous rows."""
        twin = earlier.copy()
        twin.record, twin.method = self.record, twin.method.after(self.method)
        return twin

    def summary(self) -> record.Summary:
        return record.summarise(self.record)

    @property
    def _chunk_rows(self) -> int:
        return max(_CHUNK_CELLS // (len(self.features.columns) + len(self.states)), 1)

    def _scores(self, batch: Batch, keys: Integers | None, advances: bool) -> Floats:
        log_score = np.empty(batch.size)
        for span, rows, forecasts in self._forecasts(batch, keys, advances):
            record.enter(forecasts, rows.outcomes, record.new_record(), log_score[span])
        return log_score

    def _forecasts(
        self, batch: Batch, keys: Integers | None, advances: bool
    ) -> Iterator[tuple[slice, Rows, Floats]]:
        rows, _ = self.features.read(batch, keys, grows=False)
        for start in range(0, batch.size, self._chunk_rows):
            span = slice(start, start + self._chunk_rows)
            yield span, rows[span], self.method.forecast(rows[span], advances, learns=False)

    def _advance(
        self,
        batch: Batch,
        keys: Integers | None,
        learns: bool,
        sums: Floats,
        is_warmup: bool = False,
    ) -> Floats:
        classes = len(self.states)
        rows, self.features = self.features.read(batch, keys, grows=learns)
        rows = replace(rows, weights=self.method.weights_for(rows, is_warmup))
        # A class is added after the row that first shows "other", and a review comes after it.
        new_classes = range(classes - 1, len(self.states) - 1)
        growth = {int(np.argmax(rows.labels == state)) + 1 for state in new_classes}
        log_score, start = np.empty(batch.size), 0
        while start < batch.size:
            review = start + next_review(self.rows) - self.rows
            stop = min(batch.size, start + self._chunk_rows, review, *growth)
            part = rows[start:stop]
            forecasts = self.method.forecast(part, advances=True, learns=learns)
            record.enter(forecasts, part.outcomes, sums, log_score[start:stop])
            self.rows, start = self.rows + len(part), stop
            if stop in growth:
                growth.remove(stop)
                self.method.add_class()
            if stop == review and learns:
                self.method.review()
        return log_score
