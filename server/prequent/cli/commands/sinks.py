"""`prequent sinks` and `prequent test-sink`."""

import sys
import time
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from prequent.cli import options as opt
from prequent.cli.connection import connect
from prequent.cli.output.terminal import heading, note, say, say_json, say_table
from prequent.cli.output.wording import utc_minute
from prequent.cli.registry import Topic, command
from prequent.errors import InvalidInput, PluginError, check_range, listed, one_of

if TYPE_CHECKING:
    from prequent.plugin import AlertEvent, Page
    from prequent.service.alerts.sink_settings import Outlet
    from prequent_client.calls.plugins import SinkStatus

_FEW = 5


@command(Topic.ALERTS)
def sinks(
    refused: Annotated[
        bool, Option("--refused", help="Show all that is kept of what was passed over.")
    ] = False,
    server: opt.Server = opt.DEFAULT_SERVER,
    as_json: opt.AsJson = False,
) -> None:
    """Show the server's sinks, and what their receivers refused."""
    with connect(server) as client:
        found = [sink for plugin in client.plugins() for sink in plugin.sinks]
    if as_json:
        say_json(found)
    elif found:
        headers = ["sink", "plugin", "state", "from", "models", "columns", "open pages"]
        say_table(headers, map(_row, found))
        for sink in found:
            _say_details(sink, refused)
    else:
        say("No sinks that you may see. `prequent serve --sink` sets one.")


def _row(sink: "SinkStatus") -> list[str]:
    routes = (",".join(names) or "*" for names in (sink.models, sink.columns))
    pages = "-" if sink.open_pages is None else f"{sink.open_pages:,}"
    state = "failing" if sink.error else "ok"
    return [sink.name, sink.plugin, state, sink.min_severity, *routes, pages]


def _say_details(sink: "SinkStatus", is_whole: bool) -> None:
    if sink.error or sink.refusals:
        heading(sink.name)
    if sink.error:
        say(f"Failing, and still trying: {sink.error}", "red")
    shown = sink.refusals[0 if is_whole else -_FEW :]
    if hidden := len(sink.refusals) - len(shown):
        say(f"--refused shows {hidden:,} more before these.")
    for refusal in shown:
        when = utc_minute(refusal.created)
        say(f"Passed over at {when}: {refusal.model}, {refusal.subject}: {refusal.reason}")


@command(Topic.ALERTS)
def test_sink(
    name: Annotated[
        str | None, Argument(metavar="NAME", help="The sink's name, if there are several.")
    ] = None,
    config: Annotated[
        Path | None,
        Option(metavar="FILE", envvar="PREQUENT_CONFIG", help="The server's TOML file."),
    ] = None,
    sink: Annotated[
        list[str] | None,
        Option(metavar="'PLUGIN OPTION=VALUE ...'", help="As for `prequent serve`. Repeatable."),
    ] = None,
    severity: Annotated[
        str, Option(metavar="low|medium|high", help="The test page's severity.")
    ] = "high",
    resolve_after: Annotated[
        float | None,
        Option(
            metavar="SECONDS",
            help="How long it stays open. By default until Enter, or not at all in a script.",
        ),
    ] = None,
    as_json: opt.AsJson = False,
) -> None:
    """Send a test page through a sink, and then resolve it.

    This needs no server. It finds the sink as `prequent serve` would: in --sink, or else in
    PREQUENT_SINK, or else in the --config file. The page is sent whatever the sink's route.
    """
    from prequent.service.alerts import sink_trials
    from prequent.service.alerts.messages import SEVERITIES

    one_of(SEVERITIES, "severity", severity)
    check_range("--resolve-after", resolve_after or 0, 0, 86_400)
    outlet = _chosen(_configured(config, sink), name)
    _send(outlet, opened := sink_trials.opening(outlet, severity), "took no test page")
    try:
        note(f"Sent a test page through {outlet.name}.")
        if outlet.is_pager and not outlet.dashboard:
            note("It has no link, since the sink has no option `dashboard`.")
        _wait(resolve_after)
    finally:
        _send(outlet, sink_trials.ending(opened), "took the test page, but did not resolve it")
    if as_json:
        say_json({"sink": outlet.name, "key": opened.key})
    else:
        say(f"Resolved the test page of {outlet.name}.")


def _configured(path: Path | None, given: list[str] | None) -> dict[str, "Outlet"]:
    from prequent.plugin.registry import Registry
    from prequent.service.alerts.sink_settings import configure
    from prequent.service.config import load
    from prequent.service.plugin_settings import Misconfigured
    from prequent.service.settings import read_settings

    flags = {"sink": "\n".join(given)} if given else {}
    if path:
        # Without the rest of the file, whose secrets need not be at hand.
        config = load(path)
        only_sinks = replace(config, server={}, plugins={"sink": config.plugins.get("sink", [])})
        settings = only_sinks.settings(flags)
    else:
        settings = read_settings(flags)
    with redirect_stdout(sys.stderr):  # a package may print as it is imported
        try:
            return {outlet.name: outlet for outlet in configure(settings.sink, Registry.load())}
        except Misconfigured as error:
            if path and "sink" not in only_sinks.overridden(flags):
                raise config.blamed(error) from None
            raise


def _chosen(outlets: dict[str, "Outlet"], name: str | None) -> "Outlet":
    if not outlets:
        raise InvalidInput("no sink is configured; give --config, --sink or PREQUENT_SINK")
    if name is None and len(outlets) > 1:
        raise InvalidInput(f"name the sink to test: {listed(outlets)}")
    return outlets[one_of(outlets, "sink", name or next(iter(outlets)))]


def _send(outlet: "Outlet", item: "AlertEvent | Page", failure: str) -> None:
    from prequent.service.alerts.sinks import attempt

    if error := attempt(outlet, item):
        raise PluginError(f"the sink {outlet.name!r} {failure}: {error}")


def _wait(seconds: float | None) -> None:
    if seconds is not None:
        time.sleep(seconds)
    elif sys.stdin and sys.stdin.isatty():
        note("Press Enter to resolve it.")
        sys.stdin.readline()
