"""The command that writes a model's retained rows."""

from typing import Annotated

from typer import Argument, Option

from prequent.cli import options as opt
from prequent.cli.connection import connect
from prequent.cli.output.terminal import note, progress, say_json
from prequent.cli.registry import Topic, command
from prequent.errors import counted


@command(Topic.ROWS)
def rows(
    name: opt.ModelName,
    columns: Annotated[
        list[str] | None, Argument(metavar="[COLUMN]...", help="By default, all.")
    ] = None,
    first_row: opt.FirstRow = 0,
    end_row: opt.EndRow = None,
    most_rows: Annotated[
        int | None, Option(min=1, metavar="ROWS", help="An even, repeatable sample of this size.")
    ] = None,
    numbered: Annotated[
        bool, Option("--numbered", help="Begin with a column of row numbers.")
    ] = False,
    server: opt.Server = opt.DEFAULT_SERVER,
    as_json: opt.AsJson = False,
) -> None:
    """Write the rows that a model retains, as CSV."""
    from prequent.cli.output.csv_output import CsvOutput, unused_heading

    with connect(server) as client, progress("Reading the retained rows"):
        found = client.model(name).rows(
            columns, first_row=first_row, end_row=end_row, most_rows=most_rows
        )
    if as_json:
        say_json({"rows": found[:], "row_numbers": found.row_numbers, "weights": found.weights})
        return
    kept = found.retained
    held = f"rows {kept.start:,} to {kept.stop - 1:,}" if kept else "no rows"
    note(f"{len(found):,} of {counted(found.rows_in_range, 'row')}; the model retains {held}.")
    written = list(found.columns.items())
    if numbered:
        written.insert(0, (unused_heading("row", found.columns), found.row_numbers))
    if (found.weights != 1).any():
        written.append((unused_heading("weight", found.columns), found.weights))
    CsvOutput().write(written)
