"""Turn a caller's mistakes into errors that name the argument."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager

from prequent_client import frames
from prequent_client.errors import InvalidArgumentError

Nodes = str | Iterable[str] | None


def check_keywords(call: str, given: Iterable[str], allowed: type) -> None:
    """`allowed` is a TypedDict."""
    if unknown := set(given) - allowed.__annotations__.keys():
        known = ", ".join(allowed.__annotations__)
        raise InvalidArgumentError(f"{call} has no option {min(unknown)!r}; it has {known}")


@contextmanager
def _blaming(opening: str) -> Iterator[None]:
    try:
        yield
    except InvalidArgumentError:
        raise
    except (TypeError, ValueError, AttributeError, OverflowError) as error:
        raise InvalidArgumentError(f"{opening}: {error}") from None


def checking(option: str) -> AbstractContextManager[None]:
    return _blaming(f"`{option}` is of the wrong kind")


def building(
    call: str, given: Iterable[str] = (), allowed: type = dict
) -> AbstractContextManager[None]:
    """As `checking`, for all of a call's arguments at once. Unknown keywords are refused."""
    if given:
        check_keywords(call, given, allowed)
    return _blaming(f"an argument of {call} has the wrong form")


def node_names(nodes: Nodes) -> list[str]:
    if nodes is None:
        return []
    return [frames.column_name(node) for node in ([nodes] if isinstance(nodes, str) else nodes)]
