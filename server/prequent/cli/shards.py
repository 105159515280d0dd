"""`prequent merge`."""

from typing import Annotated

from typer import Argument

from prequent.cli import options as opt
from prequent.cli.connection import connect
from prequent.cli.models import headline
from prequent.cli.terminal import progress, say, say_json
from prequent.errors import counted


def merge(
    name: opt.ModelName,
    shards: Annotated[
        list[str], Argument(metavar="SHARD...", help="Models that each learned part of a stream.")
    ],
    server: opt.Server = opt.DEFAULT_SERVER,
    as_json: opt.AsJson = False,
) -> None:
    """Create a model by adding up the counts of shards."""
    with connect(server) as client, progress("Merging") as advance:
        advance(name, None)
        info = client.merge(name, shards).info()
    if as_json:
        say_json(info)
    else:
        say(f"Merged {counted(len(shards), 'shard')} into {headline(info)}")
