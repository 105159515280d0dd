"""A batch whose rows are each a query, answered a page at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from prequent.encoding.design import lag_name
from prequent.encoding.lags import hash_keys
from prequent.errors import InvalidInput
from prequent.inference.batch import OnRefusal
from prequent.inference.context import by_context
from prequent.inference.interventions import by_intervention, cut_off
from prequent.model.sequences import following
from prequent.model.target.predictor import Predictor
from prequent.network.cells import BLANK, SET
from prequent.network.compiled import Codes, Floats
from prequent.network.priors import Network
from prequent.service.queries.lookahead import Reading

Infer = Callable[[Network, Codes, OnRefusal], Floats]
"""Gives a row of numbers for each row of codes."""


@dataclass(frozen=True)
class Page:
    answers: Floats
    """NaN in a row that was set aside."""
    reasons: list[tuple[int, str]]


class AskedRows:
    def __init__(self, reading: Reading, unread: str = "") -> None:
        """Where the reading left the column `unread` blank, its previous value is summed out."""
        model, design, evidence = reading.model, reading.model.design, reading.evidence()
        self._reading, self._answers = reading, model.answers
        is_hidden_state = design.chain and unread == design.graph.names[design.chain.state]
        if unread in design.lags and not is_hidden_state:
            previous = evidence[design.graph.node(lag_name(unread))]
            rows = (reading.encoded.batch, model.rows, model.rows + model.rows_read)
            previous[(previous == SET) & model.context.follows_read_rows(design, *rows)] = BLANK
        self.codes: Codes = reading.with_gaps(evidence.T, BLANK).T
        self._previous_states: Floats | None = None
        if following.carries_beliefs(design, evidence):
            arguments = (
                design,
                model.answers.network,
                model.context,
                evidence,
                reading.encoded.slots,
            )
            self._previous_states = reading.with_gaps(following.previous_states(*arguments), 0.0)

    def answer(self, page: slice, width: int, infer: Infer) -> Page:
        screening = self._reading.screening
        answers, reasons = _unanswered(self._reading, page, width)

        def refuse(rows: NDArray[np.intp], row: int, error: InvalidInput) -> None:
            index = screening.first_index + page.start + int(rows[row])
            if not screening.skip_bad_rows:
                raise type(error)(f"row {index}: {error}") from None
            reasons.append((index, str(error)))

        answers[self._reading.is_accepted[page]] = 0.0
        for codes, asked, shares in self._cases(page):
            for network, rows, group in self._groups(codes, asked):
                answers[rows] += shares[rows, None] * infer(network, group, partial(refuse, rows))
        return Page(answers, sorted(dict(reasons).items()))

    def _groups(
        self, codes: Codes, asked: NDArray[np.intp]
    ) -> Iterator[tuple[Network, NDArray[np.intp], Codes]]:
        """The rows that one network answers, with their plain states."""
        context, codes = self._answers.context_nodes, codes.copy()
        codes[context.start :][codes[context.start :] >= SET] -= SET  # context is seen, not set
        for is_lacking, alike in by_context(codes, asked, context):
            network = self._answers.network_for() if is_lacking else self._answers.network
            for rows, set_nodes in by_intervention(codes, alike):
                group = codes[:, rows]
                group[set_nodes] -= SET
                yield cut_off(network, set_nodes), rows, group

    def _cases(self, page: slice) -> Iterator[tuple[Codes, NDArray[np.intp], Floats]]:
        """Codes, the rows to ask about under them, and their shares in those rows' answers.

        A row whose previous state is a belief is asked once for each state that it may have been.
        """
        codes, is_good = self.codes[:, page], self._reading.is_accepted[page]
        if self._previous_states is None:
            yield codes, np.flatnonzero(is_good), np.ones(len(is_good))
            return
        chain = self._reading.model.design.chain
        assert chain
        lag = chain.lag
        yield codes, np.flatnonzero(is_good & (codes[lag] >= 0)), np.ones(len(is_good))
        for state, shares in enumerate(self._previous_states[page].T):
            supposed = codes.copy()
            supposed[lag] = SET + 1 + state
            yield supposed, np.flatnonzero(shares), shares


def forecast(reading: Reading, predictor: Predictor, page: slice) -> Page:
    answers, reasons = _unanswered(reading, page, len(predictor.states))
    start, stop = (int(reading.is_accepted[:row].sum()) for row in (page.start, page.stop))
    batch = reading.encoded.batch.slice(start, stop)
    keys = hash_keys(reading.model.design, batch)
    answers[reading.is_accepted[page]] = predictor.predict(batch, keys)
    return Page(answers, reasons)


def _unanswered(reading: Reading, page: slice, width: int) -> tuple[Floats, list[tuple[int, str]]]:
    first = reading.screening.first_index + page.start
    answers = np.full((page.stop - page.start, width), np.nan)
    return answers, [
        reason for reason in reading.encoded.reasons if 0 <= reason[0] - first < len(answers)
    ]
