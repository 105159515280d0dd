"""A plan: what to do, what is left as it is, and what stands in the way."""

import getpass
from collections.abc import Callable
from dataclasses import dataclass, field

AUTHOR = "prequent apply"
"""How `by` begins in whatever a plan does. That tells its mutes from those made by hand."""


@dataclass(frozen=True)
class Step:
    action: str
    """One of create, update, mute and unmute."""
    model: str
    details: list[str]
    take: Callable[[], object]


@dataclass
class Plan:
    steps: list[Step] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    """With any, no step may be taken."""


def author() -> str:
    try:
        return f"{AUTHOR} ({getpass.getuser()[:64]})"
    except (KeyError, OSError):  # a container's user may have no name
        return AUTHOR
