"""What the calls share.

An operation is a generator: it yields a method's name and request, and is sent the reply,
or a list of them if the method streams.
"""

from collections.abc import Callable, Generator
from dataclasses import dataclass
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
    method: str, request: Any, chunks: Chunks, bookmark: Bookmark | None
) -> Operation[list[Any]]:
    """Send a read's rows a batch at a time, each going on from the one before."""
    replies, place, first = [], bookmark or Bookmark(), request.first_index
    for chunk, (start, _) in enumerate(chunks.bounds):
        request.ClearField("rows")
        request.first_index, request.bookmark = first + start, place.name
        request.wants_bookmark = bookmark is not None or chunk + 1 < len(chunks.bounds)
        chunks.fill(chunk, request.rows)
        replies.append(reply := (yield method, request))
        place.name = (reply[0] if isinstance(reply, list) else reply).bookmark
    return replies
