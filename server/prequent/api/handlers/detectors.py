"""The calls of detectors.proto."""

from collections.abc import AsyncIterator, Iterator
from dataclasses import asdict

import numpy as np
from google.protobuf import empty_pb2

from prequent.api.handlers.base import BaseHandlers
from prequent.api.handlers.bulk_answers import PAGE_BYTES
from prequent.api.handlers.convert import fields_set
from prequent.api.handlers.structure import plugin_options
from prequent.encoding.ignored import Ignored
from prequent.service.detect.attached import DetectorStatus
from prequent.service.detect.detecting import DEFAULT_DETECTOR, DEFAULT_SEEKER, Choice, Detection
from prequent.service.detect.follower import Settings
from prequent.service.detect.strange_rows import shown
from prequent_client.transport.wire import STATE_CODE, set_doubles
from prequent_client.v1 import detectors_pb2

_LISTED_ROWS, _WAIT_SECONDS = 10, 30.0
_ROW_BYTES, _BLAMED_CELL_BYTES = 16, 10


class DetectorHandlers(BaseHandlers):
    async def Detect(
        self, request: detectors_pb2.DetectRequest
    ) -> AsyncIterator[detectors_pb2.DetectResponse]:
        host = await self._host(request.model)
        choice = _choice(request.detector, DEFAULT_DETECTOR)
        found = await self._service.detecting.detect(host, choice, request)
        async for reply in self._service.query_threads.each(_replies(found)):
            yield reply

    async def SuggestLabels(
        self, request: detectors_pb2.SuggestLabelsRequest
    ) -> detectors_pb2.SuggestLabelsResponse:
        host = await self._host(request.model)
        choice = _choice(request.detector, DEFAULT_SEEKER)
        rows = await self._service.detecting.suggest(
            host, choice, request.rows, request.labelled, request.count or 1
        )
        return detectors_pb2.SuggestLabelsResponse(rows=rows)

    async def AttachDetector(
        self, request: detectors_pb2.AttachDetectorRequest
    ) -> detectors_pb2.AttachedDetector:
        host, given = await self._host(request.model), request.attached
        choice = _choice(given.detector, DEFAULT_DETECTOR)
        settings = Settings(choice, **fields_set(given, "refit_rows", "recent_rows"))
        name = given.id or choice.method
        return _attached(await self._service.attached.attach(host, name, settings))

    async def DetachDetector(self, request: detectors_pb2.DetachDetectorRequest) -> empty_pb2.Empty:
        host = await self._host(request.model)
        await self._service.attached.detach(host, request.id)
        return empty_pb2.Empty()

    async def ListDetectors(
        self, request: detectors_pb2.ListDetectorsRequest
    ) -> detectors_pb2.ListDetectorsResponse:
        host = await self._host(request.model)
        statuses = await self._service.attached.statuses(host)
        return detectors_pb2.ListDetectorsResponse(detectors=map(_attached, statuses))

    async def ListStrangeRows(
        self, request: detectors_pb2.ListStrangeRowsRequest
    ) -> detectors_pb2.ListStrangeRowsResponse:
        host = await self._host(request.model)
        seconds = request.wait_seconds if request.HasField("wait_seconds") else _WAIT_SECONDS
        status, rows = await self._service.attached.strangest(
            host, request.id, request.count or _LISTED_ROWS, seconds
        )
        reply = detectors_pb2.ListStrangeRowsResponse(attached=_attached(status))
        ignored = Ignored((await host.view()).model.spec.ignore)
        for r in rows:
            cells = shown(r.cells, ignored)
            reply.rows.add(
                row=r.row_number, score=r.score, tail=r.tail, blamed=r.blamed, cells=cells
            )
        return reply


def _choice(given: detectors_pb2.DetectorChoice, by_default: str) -> Choice:
    options = plugin_options(given.options)
    limits = fields_set(given, "reference_rows", "time_limit", "blamed_cells")
    return Choice(given.method or by_default, options, given.seed, **limits)


def _replies(found: Detection) -> Iterator[detectors_pb2.DetectResponse]:
    reading, verdicts = found.reading, found.verdicts
    score, tail = (reading.with_gaps(values, np.nan) for values in (verdicts.score, verdicts.tail))
    blamed, shares = reading.with_gaps(verdicts.blamed, -1), reading.with_gaps(verdicts.shares, 0)
    step = PAGE_BYTES // (_ROW_BYTES + _BLAMED_CELL_BYTES * blamed.shape[1])
    for start in range(0, reading.size or 1, step):
        page = slice(start, start + step)
        reply = detectors_pb2.DetectResponse(
            blamed=blamed[page].astype(STATE_CODE).tobytes(), history=found.history
        )
        for field, values in (("score", score), ("tail", tail), ("shares", shares)):
            set_doubles(reply, field, values[page].ravel())
        if not start:
            reply.columns.extend(reading.model.design.columns)
            for index, reason in reading.encoded.reasons:
                reply.bad_rows.add(index=index, reason=reason)
        yield reply


def _attached(status: DetectorStatus) -> detectors_pb2.AttachedDetector:
    progress = status.progress
    settings = Settings.from_json(progress.settings)
    return detectors_pb2.AttachedDetector(
        id=progress.name,
        detector=detectors_pb2.DetectorChoice(**asdict(settings.choice)),
        refit_rows=settings.refit_rows,
        recent_rows=settings.recent_rows,
        first_row=progress.first_row,
        rows_scored=progress.rows_scored,
        rows_skipped=status.rows_skipped,
        rows_behind=status.rows_behind,
        error=progress.error,
    )
