"""The commands that move a model between a running server and a file."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from prequent.cli import options as opt
from prequent.cli.connection import connect
from prequent.cli.output.terminal import progress, say, say_json
from prequent.cli.output.wording import headline
from prequent.cli.output.writing import writing
from prequent.cli.registry import Topic, command
from prequent.errors import counted

_FORMATS = "prequent for the whole model, or bif, xmlbif, net, xdsl or dot; add .gz to compress."


@command(Topic.MODELS)
def export(
    name: opt.ModelName,
    file: Annotated[Path, Argument(metavar="FILE", help=f"Its suffix is {_FORMATS}")],
    server: opt.Server = opt.DEFAULT_SERVER,
    as_json: opt.AsJson = False,
) -> None:
    """Save a model, or its network, as a file."""
    with connect(server) as client, progress("Exporting"), writing(file):
        client.model(name).export(file)
    size = file.stat().st_size
    if as_json:
        say_json({"exported": name, "file": str(file), "bytes": size})
    else:
        say(f"Exported {name} to {file}, {counted(size, 'byte')}.")


@command(Topic.MODELS)
def import_(
    name: opt.ModelName,
    file: Annotated[Path, Argument(metavar="FILE", help="A .prequent export, gzipped or not.")],
    server: opt.Server = opt.DEFAULT_SERVER,
    as_json: opt.AsJson = False,
) -> None:
    """Create a model that goes on from an export."""
    with connect(server) as client, progress("Importing"):
        info = client.import_model(name, file).info()
    if as_json:
        say_json(info)
    else:
        say(f"Imported {headline(info)}")
