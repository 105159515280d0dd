"""A diff of two posted files, or of two windows, with its drawing and its one-file report."""

import asyncio
import tempfile
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import AsyncExitStack
from typing import IO, Any

from google.protobuf import json_format
from google.protobuf.timestamp_pb2 import Timestamp
from pydantic import NonNegativeInt
from starlette.concurrency import iterate_in_threadpool, run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from prequent.api.caller import Caller
from prequent.api.calls import Calls
from prequent.api.http.parameters import Query
from prequent.api.methods import METHODS
from prequent.api.spooling import SpoolSpace
from prequent.errors import InvalidInput, LimitExceeded, quoted
from prequent.service.diff.messages import to_question
from prequent.service.diff.sources import SourceTable
from prequent.service.diff.tables import MOST_LARGE
from prequent.service.ingest import entries
from prequent.tabular import FileSource, Layout
from prequent.web import diff_report
from prequent_client import Difference
from prequent_client.v1 import diff_pb2, rows_pb2

MOST_BYTES = 1 << 30
_OF_FILES, _OF_WINDOWS = METHODS["DiffTablesStream"], METHODS["DiffWindows"]


class _Asked(Query):
    taker = "this diff"

    before: str = "the earlier file"
    after: str = "the later file"
    metric: str | None = None
    dimension: list[str]
    ignore: list[str]

    @property
    def options(self) -> diff_pb2.DiffOptions:
        return diff_pb2.DiffOptions(
            metric=self.metric, dimensions=self.dimension, ignore=self.ignore
        )


class _AskedOfFiles(_Asked):
    before_bytes: NonNegativeInt


class _AskedOfWindows(_Asked):
    before: str
    after: str


class DrawnDiffs:
    def __init__(self, calls: Calls) -> None:
        self._calls, self._space = calls, SpoolSpace(MOST_BYTES)
        self._turns = asyncio.Semaphore(MOST_LARGE)

    async def of_windows(self, request: Request) -> Response:
        self._calls.admit(_OF_WINDOWS.name, caller := Caller.of(request.headers))
        asked, model = _AskedOfWindows.of(request), request.path_params["model"]
        message = diff_pb2.DiffWindowsRequest(
            model=f"models/{model}",
            before=_window(asked.before),
            after=_window(asked.after),
            options=asked.options,
        )
        reply = await self._calls.reply(_OF_WINDOWS, message, caller)
        return await run_in_threadpool(_drawn, reply, [], f"{model} {asked.before}", asked.after)

    async def of_files(self, request: Request) -> Response:
        self._calls.admit(_OF_FILES.name, caller := Caller.of(request.headers))
        asked, notes = _AskedOfFiles.of(request), list[str]()
        _check_size(int(request.headers.get("content-length", 0)))
        async with AsyncExitStack() as stack:
            files = [stack.enter_context(tempfile.TemporaryFile()) for _ in range(2)]  # noqa: SIM115
            async with self._calls.streams.open(_OF_FILES.name, caller) as stream:
                pieces = stack.enter_context(self._space.holding(stream.timed(request.stream())))
                await _spool(pieces, asked.before_bytes, *files)
            async with self._turns:
                messages = iterate_in_threadpool(_messages(asked, files, notes))
                reply = await self._calls.reply(_OF_FILES, messages, caller)
        return await run_in_threadpool(_drawn, reply, notes, asked.before, asked.after)


def _window(text: str) -> diff_pb2.Window:
    first, dots, end = text.partition("..")
    fields: dict[str, Any] = {}
    try:
        for side, bound in (("first", first), ("end", end)):
            if bound.isdecimal():
                fields[f"{side}_row"] = int(bound)
            elif bound:
                fields[f"{side}_time"] = Timestamp()
                fields[f"{side}_time"].FromJsonString(bound)
        if dots:
            return diff_pb2.Window(**fields)
    except ValueError:
        pass
    raise InvalidInput(
        f"a window is written like 2026-03-02T00:00:00Z..2026-03-09T00:00:00Z or 0..5000, "
        f"not {quoted(text)}"
    )


def _check_size(size: int) -> None:
    if size > MOST_BYTES:
        raise LimitExceeded(
            f"the files are over {MOST_BYTES >> 30} GiB in all; gzip them, or use `prequent diff`"
        )


async def _spool(
    body: AsyncIterator[bytes], before_bytes: int, before: IO[bytes], after: IO[bytes]
) -> None:
    def write(piece: bytes) -> None:
        room = before_bytes - before.tell()
        before.write(piece[:room])
        after.write(piece[room:])

    async for piece in body:
        _check_size(before.tell() + after.tell() + len(piece))
        await run_in_threadpool(write, piece)
    if before.tell() < before_bytes:
        raise InvalidInput(f"before_bytes is {before_bytes:,}, but only {before.tell():,} came")


def _messages(
    asked: _Asked, files: Sequence[IO[bytes]], notes: list[str]
) -> Iterator[diff_pb2.DiffTablesRequest]:
    """The files are read as `prequent diff` reads them. It blocks."""
    question, tables = to_question(asked.options), list[SourceTable]()
    for name, file in zip((asked.before, asked.after), files, strict=True):
        file.seek(0)
        source = FileSource(
            name, file, Layout(), notes.append, is_live=False, most_bytes=MOST_BYTES
        )
        known = tables[0].start.columns.keys() if tables else frozenset[str]()
        tables.append(SourceTable(source, {}, question, notes.append, known))
    yield diff_pb2.DiffTablesRequest(options=asked.options)
    for side, table, other in zip(("before", "after"), tables, tables[::-1], strict=True):
        for batch in table.cleaned(other):
            message = diff_pb2.DiffTablesRequest()
            getattr(message, side).CopyFrom(rows_pb2.Rows.FromString(entries.to_entry(batch)[1]))
            yield message
        notes.extend(table.notes())


def _drawn(reply: bytes, notes: list[str], before: str, after: str) -> Response:
    message = diff_pb2.Difference.FromString(reply)
    message.notes[:0] = notes
    found = Difference.of(message)
    return JSONResponse(
        {
            "difference": json_format.MessageToDict(
                message, always_print_fields_with_no_presence=True
            ),
            "drawing": diff_report.drawing(found),
            "report": diff_report.render(found, before, after),
        }
    )
