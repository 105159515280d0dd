"""What a model's log holds, and what comes of a batch."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from prequent.alerts.ruling import Ruling
from prequent.encoding.batch import Batch
from prequent.encoding.design import Design
from prequent.model.learner import Scored
from prequent.model.reviews.challenger import Trial
from prequent.model.set_aside import SetAside
from prequent.network.compiled import Flags, Floats

_Model = TypeVar("_Model")
"""The model imports its events, so they cannot name it."""


@dataclass(frozen=True)
class Counts:
    """New counts for every table, end to end."""

    cells: Floats
    keeps_older: bool = False
    """They were fitted on top of the counts of older rows, and so go on from those."""


@dataclass(frozen=True)
class Rollback(Generic[_Model]):
    """A copy whose tables and graph are to take the model's place: its past, or a rebuilt one."""

    earlier: _Model


@dataclass(frozen=True)
class Amendment(Generic[_Model]):
    """A copy under another spec, which takes the model's place. It has none of a warm-up's rows."""

    later: _Model


@dataclass(frozen=True)
class Tick:
    """Event time has come this far, and no row with it."""

    time: float
    """Seconds since 1970."""


Event = Batch | Design | Trial | Counts | Rollback[Any] | Amendment[Any] | Ruling | Tick | SetAside
"""What the log holds. A design, a trial or rows set aside come no later than their batch."""


@dataclass(frozen=True)
class Outcome:
    first_row: int
    scored: Scored
    set_aside: int = 0
    reasons: Sequence[tuple[int, str]] = ()
    events: Sequence[Event] = ()
    target_log_score: Floats | None = None
    """None without a target. It leaves out any warm-up rows, which come first."""
    acceptance: Sequence[Flags] = ()
    """Whether each row that came was accepted, in one or more parts."""
