"""The commands that change a live model, mute its alerts or settle them."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from prequent.cli import options as opt
from prequent.cli.connection import connect
from prequent.cli.output.terminal import say, say_json, say_table
from prequent.cli.output.wording import (
    mute_end,
    note_unknown_values,
    say_alert,
    say_warnings,
    utc_minute,
)
from prequent.cli.registry import Topic, command
from prequent.errors import InvalidInput, counted, quoted

if TYPE_CHECKING:
    from prequent_client import Alert

_Column = Annotated[
    str, Argument(metavar="[COLUMN]", help="The column that the alerts blame. By default any.")
]
_Where = Annotated[
    list[str] | None,
    Option(metavar="COLUMN=VALUE", help="Only alerts within this slice. Repeatable."),
]
_AlertId = Annotated[int, Argument(metavar="ALERT", help="The alert's id.")]
_Note = Annotated[str, Option(metavar="TEXT", help="Why. It is kept with the decision.")]
_WholeIncident = Annotated[bool, Option("--incident", help="And every alert of its incident.")]


@command(Topic.MODELS)
def update(
    name: opt.ModelName,
    *,
    model_flags: opt.ModelFlags,
    resets: Annotated[
        list[str] | None,
        Option("--reset", metavar="OPTION", help="Give an option its default. Repeatable."),
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Check it, and change nothing.")] = False,
    server: opt.Server = opt.DEFAULT_SERVER,
    as_json: opt.AsJson = False,
) -> None:
    """Change a live model's options, ignored columns or edges.

    It keeps what it has learned wherever that still applies. A list, such as that of --ignore,
    takes the place of the earlier one.
    """
    changes: dict[str, Any] = {option.replace("-", "_"): None for option in resets or ()}
    given = model_flags.options().items()
    changes |= {option: value for option, value in given if value not in (None, {})}
    if not changes:
        raise InvalidInput("give an option to change, such as --forgetting 7d")
    with connect(server) as client:
        model = client.model(name)
        before = model.info()
        after = model.update(dry_run=dry_run, **changes)
    if as_json:
        say_json(after)
    elif dry_run:
        say(f"{name} would take that.")
    elif (after.version, after.options, after.edges) == (
        before.version,
        before.options,
        before.edges,
    ):
        say(f"{name} has those already.")
    else:
        say(f"Updated {name}" + ("." if after.warming_up else f" to version {after.version}."))
    if not as_json:
        say_warnings([warning for warning in after.warnings if warning not in before.warnings])


@command(Topic.ALERTS)
def mute(
    name: opt.ModelName,
    column: _Column = "",
    where: _Where = None,
    until: Annotated[
        str | None,
        Option(metavar="WHEN", help="A length such as 2h, or a time. By default for good."),
    ] = None,
    note: _Note = "",
    server: opt.Server = opt.DEFAULT_SERVER,
    as_json: opt.AsJson = False,
) -> None:
    """Keep the alerts of a column or a slice from every sink."""
    if not (column or where or until):
        raise InvalidInput("name a column or give --where; to mute every alert, give --until")
    with connect(server) as client:
        model, wanted = client.model(name), _slice(where)
        made = model.mute(column, wanted, until, note)
        note_unknown_values(model.info(), wanted)
    if as_json:
        say_json(made)
    else:
        say(f"Muted {made.subject} {mute_end(made.until)}.")


@command(Topic.ALERTS)
def unmute(
    name: opt.ModelName,
    column: _Column = "",
    where: _Where = None,
    server: opt.Server = opt.DEFAULT_SERVER,
    as_json: opt.AsJson = False,
) -> None:
    """End a mute. Its alerts that are still open are then sent."""
    with connect(server) as client:
        client.model(name).unmute(column, _slice(where))
    if as_json:
        say_json({"column": column, "where": _slice(where)})
    else:
        say("Unmuted.")


@command(Topic.ALERTS)
def mutes(
    name: opt.ModelName, server: opt.Server = opt.DEFAULT_SERVER, as_json: opt.AsJson = False
) -> None:
    """List the mutes that are in force."""
    with connect(server) as client:
        found = client.model(name).mutes()
    if as_json:
        say_json(found)
    elif found:
        rows = ([m.subject, mute_end(m.until), m.by, utc_minute(m.created), m.note] for m in found)
        say_table(["muted", "how long", "by", "since", "note"], rows)
    else:
        say("Nothing is muted.")


@command(Topic.ALERTS)
def accept(
    name: opt.ModelName,
    alert: _AlertId,
    note: _Note = "",
    incident: _WholeIncident = False,
    server: opt.Server = opt.DEFAULT_SERVER,
    as_json: opt.AsJson = False,
) -> None:
    """Settle an open alert: its change is the new normal."""
    with connect(server) as client:
        _say_settled("Accepted", client.model(name).accept(alert, note, incident=incident), as_json)


@command(Topic.ALERTS)
def dismiss(
    name: opt.ModelName,
    alert: _AlertId,
    note: _Note = "",
    incident: _WholeIncident = False,
    server: opt.Server = opt.DEFAULT_SERVER,
    as_json: opt.AsJson = False,
) -> None:
    """Mark an alert as false, and raise the bar for its like."""
    with connect(server) as client:
        found = client.model(name).dismiss(alert, note, incident=incident)
    _say_settled("Dismissed", found, as_json)


@command(Topic.MONITORS)
def decisions(
    name: opt.ModelName, server: opt.Server = opt.DEFAULT_SERVER, as_json: opt.AsJson = False
) -> None:
    """List who updated, muted, acknowledged, accepted or dismissed what, and when."""
    with connect(server) as client:
        found = client.model(name).decisions()
    if as_json:
        say_json(found)
    elif found:
        rows = (
            [
                utc_minute(each.created),
                f"{each.by} ({each.token})" if each.token not in ("", each.by) else each.by,
                each.action,
                f"#{each.alert} {each.subject}" if each.alert else each.subject,
                each.note,
            ]
            for each in found
        )
        say_table(["when", "who", "did", "what", "note"], rows)
    else:
        say("No decisions yet.")


def _say_settled(verb: str, found: list["Alert"], as_json: bool) -> None:
    if as_json:
        say_json(found)
        return
    say(f"{verb} {counted(len(found), 'alert')}.", "bold")
    for each in found:
        say_alert(each)


def _slice(conditions: list[str] | None) -> dict[str, list[str]]:
    where: dict[str, list[str]] = {}
    for text in conditions or ():
        column, sign, value = text.partition("=")
        if not (column and sign):
            raise InvalidInput(f"--where is written like country=DE, not {quoted(text)}")
        where.setdefault(column, []).append(value)
    return where
