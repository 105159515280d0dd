"""A function in any module of `commands/` becomes a command by saying what its topic is."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from typing import TypeVar

from prequent.cli.groups import with_groups

_Function = TypeVar("_Function", bound=Callable[..., None])


class Topic(Enum):
    """In the order of `--help` and the manual."""

    FILES = "On files, with no server"
    SERVER = "Servers and databases"
    MODELS = "Models"
    ROWS = "Rows"
    ALERTS = "Alerts and monitors"
    QUESTIONS = "Questions"
    CELLS = "Blank cells and strange rows"
    GRAPHS = "Graphs and jobs"


@dataclass(frozen=True)
class Command:
    name: str
    topic: Topic
    run: Callable[..., None]


_registered: list[Command] = []


def command(topic: Topic) -> Callable[[_Function], _Function]:
    """The function's name is the command's, and a dataclass parameter is a group of flags."""

    def register(function: _Function) -> _Function:
        name = function.__name__.strip("_").replace("_", "-")
        _registered.append(Command(name, topic, with_groups(function)))
        return function

    return register


def registered() -> list[Command]:
    return sorted(
        _registered, key=lambda each: (list(Topic).index(each.topic), each.run.__module__)
    )
