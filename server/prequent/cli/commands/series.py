"""The command that reads a model's long memory."""

from typing import Annotated

from typer import Argument, Option

from prequent.assignments import assignments
from prequent.cli import options as opt
from prequent.cli.connection import connect
from prequent.cli.output.terminal import say, say_json, say_table
from prequent.cli.output.wording import note_unknown_values
from prequent.cli.registry import Topic, command


@command(Topic.MONITORS)
def series(
    name: opt.ModelName,
    measure: Annotated[
        str | None,
        Argument(metavar="[MEASURE]", help="A number's column, or COLUMN=VALUE. By default, rows."),
    ] = None,
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="For each of this column's larger slices.")
    ] = None,
    where: Annotated[str | None, Option(metavar="COLUMN=VALUE", help="For one slice.")] = None,
    start: Annotated[
        str | None, Option(metavar="TIME", help="From this time, such as 2026-03-02T09:30.")
    ] = None,
    end: Annotated[str | None, Option(metavar="TIME", help="Until this time.")] = None,
    step: Annotated[
        str | None,
        Option(metavar="5m|1h|1d", help="By default, the shortest that reaches back far enough."),
    ] = None,
    server: opt.Server = opt.DEFAULT_SERVER,
    as_json: opt.AsJson = False,
) -> None:
    """Show rows, a mean or a share over event time."""
    chosen = assignments("--where", [where] if where else None, "country=DE")
    with connect(server) as client:
        model = client.model(name)
        points = model.series(measure, by=by, where=chosen, start=start, end=end, step=step)
        if chosen and not points:
            note_unknown_values(model.info(), {name: [value] for name, value in chosen.items()})
    if as_json:
        say_json(points)
    elif not points:
        say("No sums are kept for that. They begin when five minutes of event time have closed.")
        if chosen:
            say("Of a column's slices, only the larger ones have any.")
    else:
        of_slice, of_measure = [by] if by else [], [measure] if measure else []
        say_table(
            ["from (UTC)", *of_slice, "rows", *of_measure],
            (
                [
                    f"{point.time:%Y-%m-%d %H:%M}",
                    *(point.slice for _ in of_slice),
                    round(point.count),
                    *(point.mean for _ in of_measure),
                ]
                for point in points
            ),
        )
