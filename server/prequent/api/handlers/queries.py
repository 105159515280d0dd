"""The calls of queries.proto, and Score."""

from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import aclosing
from typing import Any, TypeVar

from prequent.api.handlers import answers, bulk_answers
from prequent.api.handlers.base import BaseHandlers
from prequent.encoding.encoder import MAX_REASONS
from prequent.model.model import Model
from prequent_client.v1 import queries_pb2, rows_pb2

T = TypeVar("T")
_Read = Callable[[Model, Any], tuple[T, Model | None]]


class QueryHandlers(BaseHandlers):
    async def Score(self, request: rows_pb2.ScoreRequest) -> rows_pb2.Scores:
        reply, bookmark = await self._read_rows(bulk_answers.scores, request)
        reply.bookmark = bookmark
        return reply

    async def Query(self, request: queries_pb2.QueryRequest) -> queries_pb2.QueryResponse:
        return await self._answer(answers.query, request)

    async def MostProbable(
        self, request: queries_pb2.MostProbableRequest
    ) -> queries_pb2.MostProbableResponse:
        return await self._answer(answers.most_probable, request)

    async def EvidenceProbability(
        self, request: queries_pb2.EvidenceProbabilityRequest
    ) -> queries_pb2.EvidenceProbabilityResponse:
        return await self._answer(answers.evidence_probability, request)

    async def Explain(self, request: queries_pb2.ExplainRequest) -> queries_pb2.ExplainResponse:
        return await self._answer(answers.explanation, request)

    def Posteriors(
        self, request: queries_pb2.PosteriorsRequest
    ) -> AsyncIterator[queries_pb2.PosteriorsResponse]:
        return self._answer_rows(bulk_answers.posteriors, request)

    def Predict(
        self, request: queries_pb2.PredictRequest
    ) -> AsyncIterator[queries_pb2.PredictResponse]:
        return self._answer_rows(bulk_answers.predictions, request)

    async def Sample(
        self, request: queries_pb2.SampleRequest
    ) -> AsyncIterator[queries_pb2.SampleResponse]:
        async with aclosing(self._pages(await self._answer(bulk_answers.sample, request))) as pages:
            async for reply in pages:
                yield reply

    async def _answer(self, answer: Callable[[Model, Any], T], request: Any) -> T:
        host = await self._host(request.model)
        model = (await host.view()).model
        return await self._service.query_threads.run(lambda: answer(model, request))

    async def _answer_rows(
        self, prepare: _Read[bulk_answers.Paged], request: Any
    ) -> AsyncGenerator[Any, None]:
        paged, bookmark = await self._read_rows(prepare, request)
        reasons_left = MAX_REASONS
        async with aclosing(self._pages(paged)) as pages:
            async for reply in pages:
                del reply.bad_rows[reasons_left:]
                reasons_left -= len(reply.bad_rows)
                reply.bookmark, bookmark = bookmark, ""
                yield reply

    async def _read_rows(self, answer: _Read[T], request: Any) -> tuple[T, str]:
        """The answer for a batch that may go on from another, and the bookmark for the next."""
        host = await self._host(request.model)
        marks = self._service.bookmarks
        model = await marks.model_for(host, request)
        found, later = await self._service.query_threads.run(lambda: answer(model, request))
        return found, marks.keep(host, request, later)

    def _pages(self, paged: bulk_answers.Paged) -> AsyncGenerator[Any, None]:
        return self._service.query_threads.pages(paged.reply, paged.rows, paged.page_rows)
