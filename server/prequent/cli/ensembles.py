"""The flags that give a model members, and the members' part of its monitors."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from typer import Option

from prequent.cli.terminal import heading, say_table
from prequent.errors import InvalidInput, quoted

if TYPE_CHECKING:
    from prequent_client import EnsembleMonitor
    from prequent_client.calls.creating import ModelOptions

_EXAMPLE = '{"forgetting": 500}'

Members = Annotated[
    list[str] | None,
    Option("--member", metavar="JSON", help=f"A learner to combine, as {_EXAMPLE}. Repeatable."),
]
Combine = Annotated[
    str | None, Option(metavar="NAME", help="stacking, averaging, best, bagging or boosting.")
]
Seed = Annotated[int | None, Option(metavar="N", help="Seeds the row weights of bagging.")]


def options(texts: Sequence[str] | None, combine: str | None, seed: int | None) -> "ModelOptions":
    members = []
    for text in texts or ():
        try:
            members.append(json.loads(text))
        except ValueError:
            raise InvalidInput(f"--member is written like {_EXAMPLE}, not {quoted(text)}") from None
    return {"members": members or None, "combine": combine, "seed": seed}


def say_members(found: "EnsembleMonitor") -> None:
    heading(f"Combined by {found.combine}")
    series = [(name, own.score, own.weight) for name, own in found.members.items()]
    say_table(
        ["member", "mean score", "weight"],
        (
            [name, score / max(found.rows, 1), weight]
            for name, score, weight in [("(combined)", found.score, 1.0), *series]
        ),
    )
