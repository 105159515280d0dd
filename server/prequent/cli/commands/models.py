"""The commands that create, show, roll back and delete a running server's models."""

import json
import sys
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from prequent.cli import options as opt
from prequent.cli.connection import connect
from prequent.cli.output.terminal import progress, say, say_json, say_table
from prequent.cli.output.wording import columns_of, headline, say_graph, say_ignored, say_warnings
from prequent.cli.registry import Topic, command
from prequent.errors import InvalidInput, counted, quoted

if TYPE_CHECKING:
    from prequent_client import Client, ModelInfo

_STATES_SHOWN = 8
_MEMBER = '{"forgetting": 500}'


@command(Topic.MODELS)
def create(
    name: opt.ModelName,
    *,
    model_flags: opt.ModelFlags,
    members: Annotated[
        list[str] | None,
        Option("--member", metavar="JSON", help=f"A learner to combine, as {_MEMBER}. Repeatable."),
    ] = None,
    combine: Annotated[
        str | None, Option(metavar="NAME", help="stacking, averaging, best, bagging or boosting.")
    ] = None,
    seed: Annotated[
        int | None, Option(metavar="N", help="Seeds the row weights of bagging.")
    ] = None,
    server: opt.Server = opt.DEFAULT_SERVER,
    as_json: opt.AsJson = False,
) -> None:
    """Create a model: from a file, declarations or nothing."""
    options = model_flags.options()
    options |= {
        "members": list(map(_member, members)) if members else None,
        "combine": combine,
        "seed": seed,
    }
    with connect(server) as client:
        info = client.create_model(name, **options).info()
    if as_json:
        say_json(info)
    else:
        say(f"Created {headline(info)}")


@command(Topic.MODELS)
def merge(
    name: opt.ModelName,
    shards: Annotated[
        list[str], Argument(metavar="SHARD...", help="Models that each learned part of a stream.")
    ],
    server: opt.Server = opt.DEFAULT_SERVER,
    as_json: opt.AsJson = False,
) -> None:
    """Create a model by adding up the counts of shards."""
    with connect(server) as client, progress("Merging"):
        info = client.merge(name, shards).info()
    if as_json:
        say_json(info)
    else:
        say(f"Merged {counted(len(shards), 'shard')} into {headline(info)}")


@command(Topic.MODELS)
def models(server: opt.Server = opt.DEFAULT_SERVER, as_json: opt.AsJson = False) -> None:
    """List the models."""
    with connect(server) as client:
        found = client.list_models()
    if as_json:
        say_json(found)
    elif found:
        rows = ([m.name, m.rows, m.open_incidents, f"{m.created:%Y-%m-%d %H:%M}"] for m in found)
        say_table(["model", "rows", "open incidents", "created (UTC)"], rows)
    else:
        say("No models. `prequent create` makes one.")


@command(Topic.MODELS)
def show(
    name: opt.ModelName,
    as_toml: Annotated[
        bool, Option("--toml", help="Print the text from which `prequent apply` makes its like.")
    ] = False,
    server: opt.Server = opt.DEFAULT_SERVER,
    as_json: opt.AsJson = False,
) -> None:
    """Show a model's options, columns and graph."""
    if as_toml and as_json:
        raise InvalidInput("--toml and --json contradict each other")
    with connect(server) as client:
        if as_toml:
            _say_toml(client, name)
        else:
            (say_json if as_json else say_model)(client.model(name).info())


def _say_toml(client: "Client", name: str) -> None:
    from prequent.service.config.writing import model_text

    model = client.model(name)
    text = model_text(name, model.definition().keywords, map(vars, model.mutes()))
    if reconfigure := getattr(sys.stdout, "reconfigure", None):
        reconfigure(encoding="utf-8")  # as TOML is, whatever the locale
    print(text, end="")


@command(Topic.MODELS)
def finish_warmup(
    name: opt.ModelName, server: opt.Server = opt.DEFAULT_SERVER, as_json: opt.AsJson = False
) -> None:
    """End the warm-up now, with the rows so far."""
    with connect(server) as client, progress("Learning the graph"):
        info = client.model(name).finish_warmup()
    (say_json if as_json else say_model)(info)


@command(Topic.MODELS)
def rollback(
    name: opt.ModelName,
    to_row: Annotated[
        Any, Argument(parser=opt.row_or_time, metavar="ROW|TIME", help="The first row to unlearn.")
    ],
    server: opt.Server = opt.DEFAULT_SERVER,
    as_json: opt.AsJson = False,
) -> None:
    """Take the tables and graph back to before a row, or an event time."""
    with connect(server) as client, progress("Replaying the rows"):
        info = client.model(name).rollback(to_row)
    if not as_json:
        start = f"{to_row:,}" if isinstance(to_row, int) else to_row
        say(f"Unlearned the rows from {start} on. Row numbers, monitors and alerts go on.")
    (say_json if as_json else say_model)(info)


@command(Topic.MODELS)
def delete(
    name: opt.ModelName, server: opt.Server = opt.DEFAULT_SERVER, as_json: opt.AsJson = False
) -> None:
    """Delete a model with its rows and alerts."""
    with connect(server) as client:
        client.delete_model(name)
    if as_json:
        say_json({"deleted": name})
    else:
        say(f"Deleted {name}.")


def _option_words(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(value)
    return f"{value:,.12g}" if isinstance(value, int | float) else str(value)


def say_model(info: "ModelInfo") -> None:
    say(headline(info), "bold")
    for option, value in info.options.items():
        if value or value == 0:
            say(f"  {option}: {_option_words(value)}")
    if info.variables:
        say()
        rows = ([name, info.kinds[name], _some(states)] for name, states in info.variables.items())
        say_table(["column", "kind", "states"], rows)
    say_ignored(info.ignored)
    if not info.warming_up:
        say_warnings(info.warnings)
        say_graph(columns_of(info), info.edges)
    if trial := info.challenger:
        say(
            f"A graph with {counted(len(trial.edges), 'edge')} is on trial since row "
            f"{trial.proposed_at:,}; its log Bayes factor is {trial.log_bayes_factor:,.1f}."
        )


def _member(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        raise InvalidInput(f"--member is written like {_MEMBER}, not {quoted(text)}") from None


def _some(states: list[str]) -> str:
    more = len(states) - _STATES_SHOWN
    return " | ".join(states[:_STATES_SHOWN]) + (f" and {more:,} more" if more > 0 else "")
