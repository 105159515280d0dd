"""A function in any module of `commands/` becomes a command by saying what its topic is."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from typing import TypeVar

from prequent.cli.groups import with_groups

_Function = TypeVar("_Function", bound=Callable[..., None])


class Topic(Enum):
    """In the order of `--help` and the manual."""

    MAIN = "Start here"
    FILES = "Work on files, with no server"
    MODELS = "Manage models"
    ROWS = "Send and read rows"
    ALERTS = "Handle alerts"
    MONITORS = "See how a model is doing"
    QUESTIONS = "Questions"
    CELLS = "Fill blanks and find strange rows"
    GRAPHS = "Learn and change graphs"
    SERVER = "Look after servers and databases"
    OTHER = "Other commands"


@dataclass(frozen=True)
class Command:
    name: str
    topic: Topic
    run: Callable[..., None]


_registered: list[Command] = []


def command(topic: Topic = Topic.OTHER) -> Callable[[_Function], _Function]:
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
