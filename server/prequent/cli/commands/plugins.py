"""`prequent plugins`, and the flags that choose a plugin and set its options."""

import json
import os
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from typing import TYPE_CHECKING, Annotated

from typer import Option

from prequent.assignments import assignments
from prequent.cli import options as opt
from prequent.cli.connection import NoServer, connect
from prequent.cli.output.terminal import note, say_json, say_table
from prequent.cli.registry import Topic, command
from prequent.errors import InvalidInput, quoted

if TYPE_CHECKING:
    from prequent_client.calls.plugins import Plugin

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
def plugins(
    server: Annotated[
        str | None,
        Option(metavar="HOST:PORT", help="Ask this server, and fail if it does not answer."),
    ] = None,
    local: Annotated[
        bool, Option("--local", help="List what is installed here, and ask no server.")
    ] = False,
    as_json: opt.AsJson = False,
) -> None:
    """List the server's plugins, or else those installed here.

    It asks the server at PREQUENT_SERVER, or 127.0.0.1:50051. If none answers, it says so on stderr
    and lists what is installed here. A package that does not load is listed as `failed`.
    """
    if local and server:
        raise InvalidInput("--local and --server contradict each other")
    found = _installed() if local else _served(server)
    if as_json:
        say_json(found)
        return
    rows = []
    for plugin in found:
        options = ", ".join(f"{option.name}={option.default}" for option in plugin.options)
        rows.append([plugin.kind, plugin.name, plugin.package, options, plugin.summary])
    say_table(["kind", "name", "package", "options", "summary"], rows)


def _served(server: str | None) -> list["Plugin"]:
    address = server or os.environ.get("PREQUENT_SERVER") or opt.DEFAULT_SERVER
    try:
        with connect(address) as client:
            return client.plugins()
    except NoServer:
        if server:
            raise
    note(f"No server answers at {address}, so these are the plugins installed here.")
    return _installed()


def _installed() -> list["Plugin"]:
    from prequent.plugin.registry import Registry
    from prequent_client.calls.plugins import Plugin, PluginOption

    with redirect_stdout(sys.stderr):  # a package may print as it is imported
        registry = Registry.load()
    found = []
    for _, each in sorted(registry.plugins.items()):
        options = [PluginOption(**vars(option)) for option in each.options]
        found.append(Plugin(each.kind, each.name, each.package, each.summary, options))
    return found + [Plugin("failed", f.package, f.package, f.reason, []) for f in registry.failures]


def plugin_options(texts: Sequence[str] | None) -> dict[str, object]:
    given = assignments("--option", texts, "neighbours=10")
    return {name: _value(text) for name, text in given.items()}


def _value(text: str) -> object:
    """A list, an object or null is JSON. The server reads any other text by the option's type."""
    try:
        return json.loads(text) if text.startswith(("[", "{")) or text == "null" else text
    except ValueError as error:
        raise InvalidInput(f"--option: {quoted(text)} is not JSON: {error}") from None
