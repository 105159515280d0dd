"""The command that compares two models."""

from typing import Annotated, Literal

from typer import Argument, Option

from prequent.cli import options as opt
from prequent.cli.connection import connect
from prequent.cli.output.terminal import progress, say, say_json, say_table
from prequent.cli.registry import Topic, command
from prequent.errors import counted


@command(Topic.MONITORS)
def compare(
    name: opt.ModelName,
    other: Annotated[str, Argument(metavar="OTHER", help="A model that was fed the same rows.")],
    first_row: opt.FirstRow = 0,
    leave_out: Annotated[
        list[str] | None, Option(metavar="NAME", help="Leave a column out. Repeatable.")
    ] = None,
    level: Annotated[float | None, Option(help="The confidence of the intervals.")] = None,
    bootstrap: Annotated[
        Literal["moving_block", "autoregressive"] | None,
        Option(help="How to resample: in blocks, or from a fitted autoregression."),
    ] = None,
    block_rows: Annotated[
        int | None, Option(metavar="ROWS", help="The length of a resampled block.")
    ] = None,
    resamples: Annotated[int | None, Option(metavar="N", help="How many to draw.")] = None,
    seed: opt.Seed = 0,
    server: opt.Server = opt.DEFAULT_SERVER,
    as_json: opt.AsJson = False,
) -> None:
    """Say which of two models forecast a stream better."""
    with connect(server) as client, progress("Replaying both models"):
        found = client.compare(
            name,
            other,
            first_row=first_row,
            leave_out=leave_out,
            level=level,
            bootstrap=bootstrap,
            block_rows=block_rows,
            resamples=resamples,
            seed=seed,
        )
    if as_json:
        say_json(found)
        return
    how = f"in blocks of {found.block_rows:,}" if found.block_rows else "as an autoregression"
    say(
        f"{counted(found.rows, 'row')} from row {found.first_row:,}, {how}. "
        f"Above 0, {name} forecast better than {other}."
    )
    share = f"{100 * found.level:g}%"
    say_table(
        ["mechanism", "ln Bayes factor", f"{share} percentile", f"{share} bootstrap-t", "p"],
        (
            [
                node,
                factor.log_bayes_factor,
                _ends(factor.percentile),
                _ends(factor.bootstrap_t),
                factor.p_value,
            ]
            for node, factor in [("(total)", found.total), *found.nodes.items()]
        ),
    )
    for column, reason in found.left_out.items():
        say(f"Left out {column}: {reason}.")


def _ends(interval: tuple[float, float]) -> str:
    return f"{interval[0]:z,.1f} to {interval[1]:z,.1f}"
