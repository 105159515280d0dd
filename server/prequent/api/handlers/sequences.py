"""The calls of sequences.proto and allocation.proto."""

from collections.abc import AsyncIterator
from functools import partial

import numpy as np

from prequent.api.handlers.base import BaseHandlers
from prequent.api.handlers.bulk_answers import Paged
from prequent.inference.local import APPROXIMATE, IMPOSSIBLE
from prequent.network.cells import BLANK
from prequent.network.compiled import Codes
from prequent.service.queries import allocating, decoding
from prequent_client.transport.wire import STATE_CODE, set_doubles
from prequent_client.v1 import allocation_pb2, sequences_pb2

_DOUBLE = 8


class SequenceHandlers(BaseHandlers):
    async def Decode(
        self, request: sequences_pb2.DecodeRequest
    ) -> AsyncIterator[sequences_pb2.DecodeResponse]:
        threads = self._service.query_threads
        host = await self._host(request.model)
        found = await decoding.decode(threads, host, request)
        if found.states is None:
            yield _summary(found)
            return
        # The answers are all there, so pages need not start small and grow, as a query's do.
        paged = _paged(found, found.states)
        for start in range(0, max(paged.rows, 1), paged.page_rows):
            page = slice(start, min(start + paged.page_rows, paged.rows))
            yield await threads.run(partial(paged.reply, page))

    async def Allocate(self, request: allocation_pb2.AllocateRequest) -> allocation_pb2.Allocation:
        host = await self._host(request.model)
        return await allocating.plan(self._service.query_threads, host, request)


def _paged(found: decoding.Decoded, states: Codes) -> Paged:
    is_good = found.asked.is_good
    places = None if len(states) == len(is_good) else np.cumsum(is_good) - 1

    def of_page(answers: np.ndarray, page: slice, unanswered: float) -> np.ndarray:
        if places is None:
            return answers[page]
        padded = np.full((page.stop - page.start, *answers.shape[1:]), unanswered)
        padded[is_good[page]] = answers[places[page][is_good[page]]]
        return padded

    def reply(page: slice) -> sequences_pb2.DecodeResponse:
        message = _summary(found) if page.start == 0 else sequences_pb2.DecodeResponse()
        message.codes = of_page(states, page, BLANK).astype(STATE_CODE).tobytes()
        for field, values in (("probabilities", found.probabilities), ("log_score", found.scores)):
            if values is not None:
                set_doubles(message, field, of_page(values, page, np.nan).ravel())
        return message

    doubles = 0 if found.probabilities is None else found.probabilities.shape[1] + 1
    return Paged(len(is_good), STATE_CODE.itemsize + _DOUBLE * doubles, reply)


def _summary(found: decoding.Decoded) -> sequences_pb2.DecodeResponse:
    return sequences_pb2.DecodeResponse(
        state={"name": found.variable.name, "states": found.variable.states},
        log_probability=found.log_probability,
        first_row=found.asked.first_row,
        bad_rows=[{"index": index, "reason": reason} for index, reason in found.asked.reasons],
        impossible_rows=int(np.count_nonzero(found.flags & IMPOSSIBLE)),
        approximate_rows=int(np.count_nonzero(found.flags & APPROXIMATE)),
    )
