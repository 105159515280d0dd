"""Ask why two tables, or two windows of a model's stream, differ."""

import reprlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from typing import Any, TypedDict, Unpack

from prequent_client.calls.arguments import (
    Bound,
    Nodes,
    check_keywords,
    checking,
    node_names,
    set_bounds,
    set_fields,
    to_edges,
)
from prequent_client.calls.differences import Difference
from prequent_client.calls.operations import Operation, resource
from prequent_client.errors import InvalidArgumentError
from prequent_client.rows import streams
from prequent_client.rows.chunks import Chunks
from prequent_client.transport.spool import Spool
from prequent_client.v1 import diff_pb2

Window = tuple[Bound | None, Bound | None] | range
"""Its first row or time, and the one that it stops before. None is the stream's own end."""


class DiffOptions(TypedDict, total=False):
    """`diff_tables` describes these keywords."""

    metric: str | None
    edges: Iterable[Sequence[str]] | None
    ignore: Nodes
    dimensions: Nodes
    time: str | None
    columns: Mapping[str, str] | None


def diff_tables(before: Any, after: Any, **options: Unpack[DiffOptions]) -> Operation[Difference]:
    """Why two tables differ. Each is whatever `observe` takes, and nothing is stored.

        found = client.diff(last_week, this_week, metric="status=failed")
        print(found.causes[0].summary, found.causes[0].contribution)

    metric: What to split by cause: a column of numbers, or "column=value" for a rate.
    edges: (parent, child) pairs; [] means none. Default: found from the rows.
    ignore: Columns to leave out.
    dimensions: Columns that slice and explain. A change in their own mix is "low".
    time: The column of event times. Default: inferred.
    columns: For a column, "category" or "number". Default: inferred.
    """
    first = diff_pb2.DiffTablesRequest(options=options_message(options))
    sides = [_side("before", before), _side("after", after)]
    reply = yield "DiffTablesStream", lambda: chain([first], *(requests() for requests in sides))
    return Difference.of(reply)


def diff_windows(
    model: str, /, before: Window, after: Window, **options: Unpack[DiffOptions]
) -> Operation[Difference]:
    """Why two windows of the stream differ. Each is a pair of row numbers or event times.

        found = model.diff(before=("2026-03-02", "2026-03-09"), after=("2026-03-09", None))

    A window leaves out its end. The keywords are those of `Client.diff`, and by default the
    model's own; `metric=""` asks for none. Windows that are older than the retained rows are
    compared by their sums, which say less.
    """
    request = diff_pb2.DiffWindowsRequest(
        model=resource(model),
        before=_window("before", before),
        after=_window("after", after),
        options=options_message(options),
    )
    return Difference.of((yield "DiffWindows", request))


def options_message(options: DiffOptions) -> diff_pb2.DiffOptions:
    check_keywords("diff", options, DiffOptions)
    message = diff_pb2.DiffOptions()
    set_fields(message, metric=options.get("metric"), time=options.get("time"))
    with checking("ignore"):
        message.ignore.extend(node_names(options.get("ignore")))
    with checking("dimensions"):
        message.dimensions.extend(node_names(options.get("dimensions")))
    with checking("columns"):
        message.kinds.update(options.get("columns") or {})
    if (edges := options.get("edges")) is not None:
        with checking("edges"):
            message.graph.SetInParent()
            message.graph.edges.extend(to_edges(edges))
    return message


def _side(side: str, rows: Any) -> Callable[[], Iterable[diff_pb2.DiffTablesRequest]]:
    """What gives its requests, for each attempt. All its errors come before anything is sent."""
    try:
        if not streams.is_stream(rows):
            return partial(_requests, side, [Chunks(rows)])
        return Spool(_requests(side, Chunks.each(rows))).__iter__
    except InvalidArgumentError as error:
        raise type(error)(f"`{side}`: {error}") from None


def _requests(side: str, parts: Iterable[Chunks]) -> Iterator[diff_pb2.DiffTablesRequest]:
    for chunks in parts:
        for chunk in range(len(chunks.bounds)):
            request = diff_pb2.DiffTablesRequest()
            chunks.fill(chunk, getattr(request, side))
            yield request


def _window(side: str, given: Window) -> diff_pb2.Window:
    if isinstance(given, range) and given.step == 1:
        given = (given.start, given.stop)
    if not isinstance(given, tuple | list) or len(given) != 2:
        raise InvalidArgumentError(
            f"`{side}` is a pair of rows or times, such as ('2026-03-02', '2026-03-09'), "
            f"not {reprlib.repr(given)}"
        )
    return set_bounds(diff_pb2.Window(), first_row=given[0], end_row=given[1])
