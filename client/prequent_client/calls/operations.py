"""What the calls share.

An operation is a generator: it yields a method's name and request, and is sent the reply,
or a list of them if the method streams. For a stream of requests it yields a function that gives
them, so that a retry can begin again.
"""

from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any, Generic, ParamSpec, TypeVar

from prequent_client.rows.chunks import Chunks
from prequent_client.v1 import jobs_pb2

P = ParamSpec("P")
T = TypeVar("T")
Operation = Generator[tuple[str, Any], Any, T]

LONGEST_PAGE = 1_000


@dataclass(frozen=True)
class Watch(Generic[T]):
    """A stream that can be opened again where it broke off."""

    method: str
    request: Any
    take: Callable[[Any], list[T]]
    """Moves the request past a message, and gives what the caller wants of it."""


class Bookmark:
    """Reads that are given the same one go on from each other, as if their rows were one table."""

    name = ""
    rows = 0
    seed: int | None = None
    """`impute` goes on counting `rows` under one seed, since those two fix a row's draws."""


def resource(name: str) -> str:
    return f"models/{name}"


def id_of(job: jobs_pb2.Job) -> int:
    return int(job.name.rpartition("/")[2])


def all_pages(method: str, request: Any) -> Operation[list[Any]]:
    pages = [(yield method, request)]
    while pages[-1].next_page_token:
        request.page_token = pages[-1].next_page_token
        pages.append((yield method, request))
    return pages


def each_batch(
    method: str, request: Any, parts: Iterable[Chunks], bookmark: Bookmark | None
) -> Operation[list[Any]]:
    """Send a read's rows a batch at a time, each going on from the one before."""
    replies, place, first = [], bookmark or Bookmark(), request.first_index
    batches = ((chunks, *bounds) for chunks in parts for bounds in chunks.bounds)
    for (chunks, start, stop), following in pairwise(chain(batches, [None])):  # type: ignore[misc]
        request.ClearField("rows")
        request.first_index, request.bookmark = first, place.name
        request.wants_bookmark = bookmark is not None or following is not None
        chunks.fill_between(start, stop, request.rows)
        replies.append(reply := (yield method, request))
        place.name = (reply[0] if isinstance(reply, list) else reply).bookmark
        first += stop - start
    return replies
