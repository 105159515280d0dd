"""`prequent feeds`."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from prequent.cli import options as opt
from prequent.cli.connection import connect
from prequent.cli.output.terminal import heading, say, say_json, say_table
from prequent.cli.output.wording import utc_minute
from prequent.cli.registry import Topic, command
from prequent.errors import quoted

if TYPE_CHECKING:
    from prequent_client import FeedStatus

_FEW = 5


@command(Topic.ROWS)
def feeds(
    name: opt.ModelName,
    set_aside: Annotated[
        bool, Option("--set-aside", help="Show all that is kept of what was set aside.")
    ] = False,
    server: opt.Server = opt.DEFAULT_SERVER,
    as_json: opt.AsJson = False,
) -> None:
    """Show a model's feeds: how far each has come, and what it set aside."""
    from prequent_client import Model

    with connect(server) as client:
        found = Model(client, name).feeds()  # a feed may be waiting for its model
    if as_json:
        say_json(found)
    elif found:
        say_table(
            ["feed", "plugin", "state", "messages", "rows", "set aside"],
            ([f.name, f.plugin, f.state, f.messages, f.rows, f.set_aside] for f in found),
        )
        for feed in found:
            _say_details(feed, set_aside)
    else:
        say("No feeds. `prequent serve --feed` sets one.")


def _say_details(feed: "FeedStatus", is_whole: bool) -> None:
    heading(feed.name)
    if feed.error:
        say(f"{feed.state.capitalize()}: {feed.error}", "red")
    places = ", ".join(f"{part} at {offset:,}" for part, offset in feed.positions.items())
    say(f"Stored: {places}." if places else "Nothing is stored yet.")
    for gap in feed.gaps:
        say(f"Gap at {utc_minute(gap.created)}: {gap.reason}.", "red")
    for column, reason in feed.unknown_columns.items():
        say(f"Column {quoted(column)} is dropped: {reason}")
    if shown := feed.latest_set_aside[0 if is_whole else -_FEW :]:
        say(f"The last {len(shown):,} of {feed.set_aside:,} set aside:")
    for kept in shown:
        piece = f", piece {kept.piece:,}" if kept.piece else ""
        say(f"  {kept.partition} at {kept.offset:,}{piece}: {kept.reason}")
        say(f"    {kept.text if is_whole else kept.text[:92]}")
