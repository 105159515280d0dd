"""The calls of imputation.proto."""

from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing
from dataclasses import asdict

from prequent.api.handlers.base import BaseHandlers
from prequent.api.handlers.convert import fields_set
from prequent.api.handlers.structure import plugin_options
from prequent.encoding.columns import Category
from prequent.encoding.encoder import MAX_REASONS
from prequent.errors import InvalidInput, quoted
from prequent.imputation.runner import Copy
from prequent.service.impute import imputing
from prequent.service.impute.impute_rows import NamedRule
from prequent_client import InvalidArgumentError, pool
from prequent_client.transport.wire import set_doubles
from prequent_client.v1 import imputation_pb2

_PAGE_CELLS = 50_000


class ImputeHandlers(BaseHandlers):
    async def Impute(
        self, request: imputation_pb2.ImputeRequest
    ) -> AsyncGenerator[imputation_pb2.ImputeResponse, None]:
        service = self._service
        choice = imputing.Choice(
            request.method,
            plugin_options(request.options),
            list(map(_rule, request.rule_out)),
            request.columns[:],
            request.copies or 1,
            request.seed,
            **fields_set(request, "reference_rows", "time_limit"),
        )
        host = await self._host(request.model)
        imputation, number = await imputing.prepare(service, host, choice, request), 0
        bookmark = service.bookmarks.keep(host, request, imputation.later)
        async with aclosing(imputation.copies(service)) as copies:
            async for copy in copies:
                replies = _replies(imputation, copy, number, bookmark)
                async for reply in service.query_threads.each(replies):
                    yield reply
                number += 1
        service.bookmarks.keep(host, request, imputation.later, bookmark)

    async def PoolEstimates(
        self, request: imputation_pb2.PoolEstimatesRequest
    ) -> imputation_pb2.PooledEstimate:
        settings = fields_set(request, "degrees", "level")
        try:
            pooled = await self._service.query_threads.run(
                lambda: pool(request.estimates[:], request.variances[:], **settings)
            )
        except InvalidArgumentError as error:
            raise InvalidInput(str(error)) from None
        return imputation_pb2.PooledEstimate(**asdict(pooled))

    async def ReportMissingness(
        self, request: imputation_pb2.ReportMissingnessRequest
    ) -> imputation_pb2.MissingnessReport:
        host = await self._host(request.model)
        return await imputing.report_missingness(self._service, host, request)


def _rule(message: imputation_pb2.RuledOut) -> NamedRule:
    rule = {}
    for ruled_out in message.columns:
        if ruled_out.column in rule:
            raise InvalidInput(f"a rule in `rule_out` names {quoted(ruled_out.column)} twice")
        rule[ruled_out.column] = ruled_out.values[:]
    return rule


def _replies(
    imputation: imputing.Imputation, copy: Copy, number: int, bookmark: str
) -> Iterator[imputation_pb2.ImputeResponse]:
    reply = imputation_pb2.ImputeResponse(copy=number, set_aside=sorted(copy.refusals))
    for row in reply.set_aside[:MAX_REASONS]:
        reply.bad_rows.add(index=row, reason=copy.refusals[row])
    if not number:
        reply.method, reply.bookmark = imputation.plugin.name, bookmark
    held = len(copy.refusals)
    for node in sorted(copy.columns, key=imputation.nodes.order.__getitem__):
        coder, column = imputation.nodes.coders[node], copy.columns[node]
        for start in range(0, len(column.rows), _PAGE_CELLS):
            if held >= _PAGE_CELLS:
                yield reply
                reply, held = imputation_pb2.ImputeResponse(copy=number), 0
            rows, codes, chances, numbers = (part[start : start + _PAGE_CELLS] for part in column)
            cells = reply.cells.add(column=coder.name, rows=rows.tolist())
            set_doubles(cells, "probabilities", chances)  # type: ignore[arg-type]
            if isinstance(coder, Category):
                cells.states.extend(coder.values)
                cells.codes.extend(codes.tolist())
            else:
                set_doubles(cells, "numbers", numbers)  # type: ignore[arg-type]
            held += len(rows) + len(cells.states)
    yield reply
