"""What a sink implements."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

PageAction = Literal["open", "update", "escalate", "acknowledge", "repeat", "resolve", "cancel"]


@dataclass(frozen=True)
class AlertEvent:
    """One thing that happened to an alert. `dataclasses.asdict` makes it ready for JSON."""

    key: str
    """The same at every attempt to deliver this event, and different for every other."""
    model: str
    sequence: int
    type: str
    """Such as opened, revised, escalated, acknowledged, settled, merged or dismissed."""
    created: str
    """When it was stored, in ISO 8601."""
    alert: Mapping[str, Any]
    """The alert just after the event, with the fields of the client's `Alert`."""


@dataclass(frozen=True)
class Page:
    """One incident as it now stands, and what a pager should do about it."""

    key: str
    """The same for all of an incident's life, through restarts, and different for every other."""
    action: PageAction
    """`open` comes first, and `resolve` last. In between, `escalate` is a new highest severity,
    `update` any other change, and `repeat` none. `cancel` ends a page that is no longer wanted
    and whose `open` never succeeded, in case it arrived all the same.
    """
    model: str
    incident: int
    summary: str
    """The incident's sentence, without its muted alerts. It quotes users' text, at any length."""
    severity: str
    column: str
    """The column to blame. Like `kind`, `where` and `severity`, it may be revised."""
    kind: str
    where: Mapping[str, Sequence[str]]
    link: str
    """To the incident in the dashboard. Empty unless the sink has the option `dashboard`."""
    opened: str
    """When the page was raised, by the server's clock, in ISO 8601."""
    ended: str = ""
    """The same for its end. Empty unless the action is `resolve` or `cancel`."""
    outcome: str = ""
    """With `ended`: recovered, accepted, dismissed, merged, deleted (its model was) or settled."""


class Refused(ConnectionError):
    """The receiver will never take this event or page, so it is recorded and passed over.

    A wrong token or address is no refusal: once that is put right, the same request succeeds.
    """


class RetryLater(ConnectionError):
    """The receiver is busy. The sink gets no call, for any model, for at least `seconds`."""

    def __init__(self, reason: str, seconds: float = 0.0) -> None:
        super().__init__(reason)
        self.seconds = seconds


class Sink(ABC):
    """Takes alert events out of the server. Check the options in `__post_init__`.

    The options `name`, `min_severity` and `events` are taken. An error from `__post_init__` stops
    the server's start if it comes within 5 seconds, and else fails each delivery. Errors are logged
    and shown to clients, less any option value of six or more characters.
    """

    calls_at_once: ClassVar[int] = 1
    """Raise this if calls for different models may overlap, so that a slow one delays no other."""

    @abstractmethod
    def deliver(self, event: AlertEvent) -> None:
        """Return once the event is safe, or raise to be given it again later. See `Refused`.

        Calls may block, and do not all come from one thread.
        """


class Pager(ABC):
    """A sink that is given incidents, and not alert events. The server remembers what is open.

    Its options and errors are treated as a `Sink`'s are, and `dashboard` is taken too.
    """

    calls_at_once: ClassVar[int] = 1
    """Raise this if calls for different pages may overlap."""
    repeat_seconds: float = 0.0
    """For a receiver that forgets: how often to repeat each open page, and each recent end."""

    @abstractmethod
    def send(self, page: Page) -> None:
        """As `Sink.deliver`. Return at once from an action that means nothing to the receiver."""
