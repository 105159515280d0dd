"""What a sink implements."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class AlertEvent:
    """One thing that happened to an alert. `dataclasses.asdict` makes it ready for JSON."""

    key: str
    """The same at every attempt to deliver this event, and different for every other."""
    model: str
    sequence: int
    type: str
    """One of opened, revised, escalated, settled, merged and acknowledged."""
    created: str
    """When it was stored, in ISO 8601."""
    alert: Mapping[str, Any]
    """The alert just after the event, with the fields of the client's `Alert`."""


class Sink(ABC):
    """Takes alert events out of the server. Check the options in `__post_init__`.

    The options `name`, `min_severity` and `events` are taken. An error from `__post_init__` stops
    the server's start if it comes within 5 seconds, and else fails each delivery. Errors are logged
    and shown to clients, less any option value of six or more characters.
    """

    @abstractmethod
    def deliver(self, event: AlertEvent) -> None:
        """Return once the event is safe, or raise to be given it again later.

        Calls may block. They come one at a time, but not all from one thread.
        """
