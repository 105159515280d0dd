"""The page fields of list requests."""

from collections.abc import Callable
from typing import Any, TypeVar

from prequent.errors import InvalidInput, quoted
from prequent.service.service import MAX_PAGE

T = TypeVar("T")

DEFAULT_PAGE = 100


def page_size(request: Any, most: int = MAX_PAGE) -> int:
    if request.page_size < 0:
        raise InvalidInput(f"page_size is {request.page_size}, but cannot be negative")
    return int(min(request.page_size, most))


def page_number(request: Any) -> int:
    token = request.page_token or "0"
    if not (token.isascii() and token.isdigit() and len(token) < 19):
        raise InvalidInput(f"{quoted(token)} is not a page_token that this call gave")
    return int(token)


def to_page(found: list[T], size: int, key: Callable[[T], object]) -> tuple[list[T], str]:
    """A page and the next one's token, from a query for `size + 1` items."""
    return found[:size], str(key(found[size - 1])) if len(found) > size else ""
