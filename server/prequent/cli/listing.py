"""The commands by task, for `prequent --help` and the manual."""

import re
from collections.abc import Iterable
from typing import Any

from typer.core import TyperGroup

from prequent.cli.registry import Topic, registered

MAIN = ("demo", "watch", "diff", "serve", "apply", "observe", "alerts", "show")
"""In the order in which a new user meets them."""


def by_topic(names: Iterable[str]) -> dict[Topic, list[str]]:
    """Each name once. One that has no topic comes last."""
    named = dict.fromkeys(MAIN, Topic.MAIN)
    for command in registered():
        named.setdefault(command.name, command.topic)
    named["token"] = Topic.SERVER
    present = dict.fromkeys(names, Topic.OTHER)
    topics = {name: topic for name, topic in named.items() if name in present}
    topics |= {name: Topic.OTHER for name in present if name not in topics}
    groups = {topic: [name for name in topics if topics[name] is topic] for topic in Topic}
    return {topic: group for topic, group in groups.items() if group}


def first_sentence(text: str) -> str:
    return re.split(r"(?<=\.) ", " ".join(text.split()))[0]


class GroupedCommands(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        """A summary that is too long wraps, where Typer would cut it short."""
        width = max(map(len, self.commands))
        for topic, names in by_topic(self.commands).items():
            with formatter.section(topic.value):
                formatter.write_dl(
                    [(n.ljust(width), first_sentence(self.commands[n].help or "")) for n in names]
                )
