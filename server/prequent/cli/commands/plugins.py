"""`prequent plugins`, and the flags that choose a plugin and set its options."""

import json
from collections.abc import Sequence
from typing import Annotated

from typer import Option

from prequent.assignments import assignments
from prequent.cli import options as opt
from prequent.cli.connection import connect
from prequent.cli.output.terminal import say_json, say_table
from prequent.cli.registry import Topic, command
from prequent.errors import InvalidInput, quoted

Method = Annotated[
    str | None, Option(metavar="NAME", help="The plugin to use; `prequent plugins` lists them.")
]
PluginOptions = Annotated[
    list[str] | None,
    Option(
        "--option",
        metavar="NAME=VALUE",
        help="One of the plugin's options; a list, an object or null as JSON. Repeatable.",
    ),
]


@command(Topic.SERVER)
def plugins(server: opt.Server = opt.DEFAULT_SERVER, as_json: opt.AsJson = False) -> None:
    """List the server's plugins, with their options."""
    with connect(server) as client:
        found = client.plugins()
    if as_json:
        say_json(found)
        return
    rows = []
    for plugin in found:
        options = ", ".join(f"{option.name}={option.default}" for option in plugin.options)
        rows.append([plugin.kind, plugin.name, plugin.package, options, plugin.summary])
    say_table(["kind", "name", "package", "options", "summary"], rows)


def plugin_options(texts: Sequence[str] | None) -> dict[str, object]:
    given = assignments("--option", texts, "neighbours=10")
    return {name: _value(text) for name, text in given.items()}


def _value(text: str) -> object:
    """A list, an object or null is JSON. The server reads any other text by the option's type."""
    try:
        return json.loads(text) if text.startswith(("[", "{")) or text == "null" else text
    except ValueError as error:
        raise InvalidInput(f"--option: {quoted(text)} is not JSON: {error}") from None
