"""A batch whose rows are each a query, answered a page at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from prequent.errors import InvalidInput
from prequent.inference.batch import OnRefusal
from prequent.inference.interventions import by_intervention, cut_off
from prequent.learning.context import hash_keys
from prequent.learning.design import lag_name
from prequent.learning.encoder import Screening
from prequent.learning.model import Model
from prequent.learning.sequences import following
from prequent.learning.target.predictor import Predictor
from prequent.network.cells import BLANK, SET
from prequent.network.compiled import Codes, Floats
from prequent.network.priors import Network
from prequent.service import entries
from prequent_client.v1 import rows_pb2

Infer = Callable[[Network, Codes, OnRefusal], Floats]
"""Gives a row of numbers for each row of codes."""


@dataclass(frozen=True)
class Page:
    answers: Floats
    """NaN in a row that was set aside."""
    reasons: list[tuple[int, str]]


class AskedRows:
    def __init__(
        self, model: Model, rows: rows_pb2.Rows, screening: Screening, unread: str = ""
    ) -> None:
        """The column `unread` counts as blank, whatever it holds."""
        batch = entries.to_batch_for(model, rows, screening).without(frozenset([unread]))
        encoded = model.encode(batch, screening)
        self.size, self.codes = batch.size, encoded.codes
        self._network, self._screening = model.learner.tables.network, screening
        self._batch, self._design, self._reasons = batch, model.design, encoded.reasons
        chain = model.design.chain
        self._is_good = np.full(batch.size, not encoded.set_aside)
        if encoded.set_aside:
            self._is_good[list(encoded.positions)] = True
            self.codes = np.full((len(encoded.codes), batch.size), BLANK, np.int16)
            self.codes[:, self._is_good] = encoded.codes
        if unread in model.design.lags and not (
            chain and unread == model.design.graph.names[chain.state]
        ):
            # The state "unknown" may never have been learned, so sum the previous value out.
            previous = self.codes[model.design.graph.node(lag_name(unread))]
            previous[previous == SET] = BLANK
        for node, recent in model.learner.tables.context_counts.items():
            if not recent[0] and not (chain and node == chain.lag):  # likewise for any context
                self.codes[node, self.codes[node] == SET] = BLANK
        self._previous_states: Floats | None = None
        if following.carries_beliefs(model.design, encoded.codes):
            own = (model.design, model.learner.tables, model.context)
            found = following.previous_states(*own, self.codes[:, self._is_good], encoded.slots)
            self._previous_states = np.zeros((batch.size, found.shape[1]))
            self._previous_states[self._is_good] = found

    def answer(self, page: slice, width: int, infer: Infer) -> Page:
        first = self._screening.first_index + page.start
        answers, reasons = self._unanswered(page, width)

        def refuse(rows: NDArray[np.intp], row: int, error: InvalidInput) -> None:
            index = first + int(rows[row])
            if not self._screening.skip_bad_rows:
                raise type(error)(f"row {index}: {error}") from None
            reasons.append((index, str(error)))

        answers[self._is_good[page]] = 0.0
        for codes, asked, shares in self._cases(page):
            for rows, set_nodes in by_intervention(codes, asked):
                own = codes[:, rows]
                own[set_nodes] -= SET
                found = infer(cut_off(self._network, set_nodes), own, partial(refuse, rows))
                answers[rows] += shares[rows, None] * found
        return Page(answers, sorted(dict(reasons).items()))

    def _cases(self, page: slice) -> Iterator[tuple[Codes, NDArray[np.intp], Floats]]:
        """Codes, the rows to ask about under them, and their shares in those rows' answers.

        A row whose previous state is a belief is asked once for each state that it may have been.
        """
        codes, is_good = self.codes[:, page], self._is_good[page]
        if self._previous_states is None:
            yield codes, np.flatnonzero(is_good), np.ones(len(is_good))
            return
        assert self._design.chain
        lag = self._design.chain.lag
        yield codes, np.flatnonzero(is_good & (codes[lag] >= 0)), np.ones(len(is_good))
        for state, shares in enumerate(self._previous_states[page].T):
            supposed = codes.copy()
            supposed[lag] = SET + 1 + state
            yield supposed, np.flatnonzero(shares), shares

    def forecast(self, page: slice, predictor: Predictor) -> Page:
        answers, reasons = self._unanswered(page, len(predictor.states))
        rows = np.flatnonzero(self._is_good[page])
        batch = self._batch.take(page.start + rows)
        answers[rows] = predictor.predict(batch, hash_keys(self._design, batch))
        return Page(answers, reasons)

    def _unanswered(self, page: slice, width: int) -> tuple[Floats, list[tuple[int, str]]]:
        first = self._screening.first_index + page.start
        answers = np.full((page.stop - page.start, width), np.nan)
        return answers, [each for each in self._reasons if 0 <= each[0] - first < len(answers)]
