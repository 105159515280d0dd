"""The commands on a running server's alerts, incidents and versions."""

import sys
from dataclasses import dataclass
from typing import Annotated

from typer import Argument, BadParameter, Option

from prequent.cli import options as opt
from prequent.cli.connection import connect
from prequent.cli.output.terminal import say, say_json, say_table
from prequent.cli.output.wording import say_alert, say_incidents
from prequent.cli.registry import Topic, command
from prequent.errors import counted


@dataclass(frozen=True)
class FilterFlags:
    state: Annotated[
        str | None, Option(metavar="NAME", help="Only open, settled or merged alerts.")
    ] = None
    node: Annotated[
        str | None, Option(metavar="NAME", help="Only alerts that blame this column.")
    ] = None
    min_severity: Annotated[
        str | None, Option(metavar="NAME", help="The least severity: low, medium or high.")
    ] = None
    acknowledged: Annotated[
        bool | None,
        Option("--acknowledged/--unacknowledged", help="Only those that are, or are not."),
    ] = None


@command(Topic.ALERTS)
def alerts(
    name: opt.ModelName,
    wanted: FilterFlags,
    follow: Annotated[
        bool, Option("--follow", help="Print each alert as it opened, and wait for more.")
    ] = False,
    revisions: Annotated[
        bool, Option("--revisions", help="With --follow, print each revision too.")
    ] = False,
    server: opt.Server = opt.DEFAULT_SERVER,
    as_json: opt.AsJson = False,
) -> None:
    """List a model's alerts, oldest first.

    Each is as last revised. --follow takes no filters, and its JSON is one object a line.
    """
    if follow and wanted != FilterFlags():
        raise BadParameter("--follow takes no filters")
    if revisions and not follow:
        raise BadParameter("--revisions needs --follow")
    with connect(server, through_restarts=follow) as client:
        model = client.model(name)
        if follow:
            for alert in model.watch_alerts(revisions=revisions):
                (say_json if as_json else say_alert)(alert)
                sys.stdout.flush()
        found = model.alerts(**vars(wanted))
    if as_json:
        say_json(found)
        return
    say(f"{counted(len(found), 'alert')}." if found else "No alerts.", "bold")
    for alert in found:
        say_alert(alert)


@command(Topic.ALERTS)
def incidents(
    name: opt.ModelName,
    wanted: FilterFlags,
    server: opt.Server = opt.DEFAULT_SERVER,
    as_json: opt.AsJson = False,
) -> None:
    """List a model's alerts by common onset, each group's likeliest cause first."""
    with connect(server) as client:
        found = client.model(name).incidents(**vars(wanted))
    if as_json:
        say_json(found)
        return
    say(f"{counted(len(found), 'incident')}." if found else "No incidents.", "bold")
    say_incidents(found)


@command(Topic.ALERTS)
def acknowledge(
    name: opt.ModelName,
    alert: Annotated[int, Argument(metavar="ALERT", help="The alert's id.")],
    note: Annotated[str, Option(metavar="TEXT", help="Kept with the alert.")] = "",
    incident: Annotated[
        bool, Option("--incident", help="Acknowledge every alert of its incident.")
    ] = False,
    server: opt.Server = opt.DEFAULT_SERVER,
    as_json: opt.AsJson = False,
) -> None:
    """Mark an alert as seen, until its severity rises."""
    with connect(server) as client:
        found = client.model(name).acknowledge(alert, note, incident=incident)
    if as_json:
        say_json(found)
        return
    say(f"Acknowledged {counted(len(found), 'alert')}.", "bold")
    for each in found:
        say_alert(each)


@command(Topic.MONITORS)
def versions(
    name: opt.ModelName, server: opt.Server = opt.DEFAULT_SERVER, as_json: opt.AsJson = False
) -> None:
    """List the versions of a model's columns and graph."""
    with connect(server) as client:
        found = client.model(name).versions()
    if as_json:
        say_json(found)
    elif found:
        rows = ([each.version, each.starts_at, len(each.edges), each.reason] for each in found)
        say_table(["version", "from row", "edges", "reason"], rows)
    else:
        say("No versions yet: the first comes when the warm-up ends.")
