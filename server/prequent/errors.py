"""The errors that callers can act on. The API maps each class to a status code."""

import difflib
import importlib.util
import math
from collections.abc import Collection, Iterable
from itertools import islice

INTERNAL_ERROR = "an internal error; the server's log has the details"
STOPPING = "the server is stopping"


class PrequentError(Exception):
    """An error whose message names its cause and is safe to send to the caller."""


class InvalidInput(PrequentError):
    """The request is wrong, whatever the server's state."""


class LimitExceeded(InvalidInput):
    """The request is past a stated limit."""


class NotFound(PrequentError):
    """No model, node or job has that name."""


class AlreadyExists(PrequentError):
    """A model already has that name."""


class WarmingUp(PrequentError):
    """The model has no tables yet."""


class SequenceError(PrequentError):
    """A batch's sequence number does not fit its producer's earlier batches."""


class SequenceGap(SequenceError):
    """An earlier batch of the producer is missing."""


class SequenceReused(SequenceError):
    """The number already belongs to a batch with other content."""


class SequenceExpired(SequenceError):
    """The batch was learned, but its reply is no longer kept."""


class UnknownProducer(SequenceError):
    """The producer is new or has expired, and did not start at 1."""


class Unauthenticated(PrequentError):
    """The call has no token, or one that is not known."""


class PermissionDenied(PrequentError):
    """The caller may not do this."""


class Unavailable(PrequentError):
    """The store failed, or the server is busy or stopping. The request may be sent again."""


class Busy(Unavailable):
    """There is no room for the request just now, and none of it was taken."""


class StoreError(PrequentError):
    """Stored data cannot be opened."""


class JobCancelled(PrequentError):
    """A caller cancelled the job."""


class JobInterrupted(PrequentError):
    """A stop, a crash or a failure of the database ended the job. It may be started again."""


class PluginError(PrequentError):
    """A plugin failed."""


def check_range(name: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        given, least, most = (
            f"{n:,}" if isinstance(n, int) else f"{n:g}" for n in (value, low, high)
        )
        allowed = f"at least {least}" if high == math.inf else f"from {least} to {most}"
        raise InvalidInput(f"{name} is {given}, but must be {allowed}")


def require_extra(module: str, extra: str, purpose: str) -> None:
    if importlib.util.find_spec(module) is None:
        raise InvalidInput(f"{purpose} needs {module}; install Prequent with its [{extra}] extra")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def quoted(value: object, width: int = 60) -> str:
    """A user's value, cut to a length that suits a message."""
    text = repr(value)
    return text if len(text) <= width else f"{text[:width]}..."


def listed(names: Collection[str], most: int = 12) -> str:
    shown = ", ".join(map(quoted, islice(names, most)))
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def one_of(choices: Collection[str], noun: str, value: str) -> str:
    if value not in choices:
        raise InvalidInput(f"there is no {noun} {quoted(value)}{suggestion(value, choices)}")
    return value


def suggestion(name: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest known one, or else the choices."""
    choices = {choice.casefold(): choice for choice in known}
    if nearest := difflib.get_close_matches(name[:256].casefold(), choices, n=1):
        return f"; did you mean {quoted(choices[nearest[0]])}?"
    return f"; the choices are {listed(choices.values())}" if choices else ""
