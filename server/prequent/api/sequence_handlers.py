"""The calls of sequences.proto and allocation.proto."""

from collections.abc import AsyncIterator
from contextlib import aclosing

import numpy as np

from prequent.api import convert
from prequent.api.bulk_answers import Paged
from prequent.inference.local import APPROXIMATE, IMPOSSIBLE
from prequent.network.cells import BLANK
from prequent.service import allocating, decoding
from prequent.service.service import Service
from prequent_client.v1 import allocation_pb2, sequences_pb2
from prequent_client.wire import STATE_CODE, set_doubles

_DOUBLE = 8


class SequenceHandlers:
    _service: Service

    async def Decode(
        self, request: sequences_pb2.DecodeRequest
    ) -> AsyncIterator[sequences_pb2.DecodeResponse]:
        reasoner = self._service.reasoner
        host = await self._service.host(convert.model_id(request.model))
        paged = _paged(await decoding.decode(reasoner, host, request))
        async with aclosing(reasoner.pages(paged.reply, paged.rows, paged.page_rows)) as pages:
            async for reply in pages:
                yield reply

    async def Allocate(self, request: allocation_pb2.AllocateRequest) -> allocation_pb2.Allocation:
        host = await self._service.host(convert.model_id(request.model))
        return await allocating.plan(self._service.reasoner, host, request)


def _paged(found: decoding.Decoded) -> Paged:
    is_good, states = found.asked.is_good, found.states
    if states is None:
        return Paged(0, 1, lambda _: _summary(found))
    places = None if len(states) == len(is_good) else np.cumsum(is_good) - 1

    def of_page(answers: np.ndarray, page: slice, unanswered: float) -> np.ndarray:
        if places is None:
            return answers[page]
        own = np.full((page.stop - page.start, *answers.shape[1:]), unanswered)
        own[is_good[page]] = answers[places[page][is_good[page]]]
        return own

    def reply(page: slice) -> sequences_pb2.DecodeResponse:
        message = _summary(found) if page.start == 0 else sequences_pb2.DecodeResponse()
        message.codes = of_page(states, page, BLANK).astype(STATE_CODE).tobytes()
        for field, own in (("probabilities", found.probabilities), ("log_score", found.scores)):
            if own is not None:
                set_doubles(message, field, of_page(own, page, np.nan).ravel())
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
