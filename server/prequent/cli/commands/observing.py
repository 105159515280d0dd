"""The commands that send a file's rows to a running server."""

from typing import Annotated

from typer import Option

from prequent.cli import options as opt
from prequent.cli.connection import connect
from prequent.cli.output.terminal import progress, say, say_json
from prequent.cli.output.wording import note_set_aside, say_alerts, say_tally
from prequent.cli.registry import Topic, command
from prequent.errors import counted


@command(Topic.ROWS)
def observe(
    name: opt.ModelName,
    sources: opt.SourcesOrStdin = None,
    weights: Annotated[
        str | None, Option(metavar="COLUMN", help="The column that holds each row's weight.")
    ] = None,
    *,
    file_flags: opt.FileFlags,
    server: opt.Server = opt.DEFAULT_SERVER,
    as_json: opt.AsJson = False,
) -> None:
    """Score each row of a file or pipe, and then learn it."""
    from prequent.cli.reading import open_source
    from prequent.tabular.feeding import Feeder

    with (
        open_source(sources, file_flags.layout(), is_live=True) as source,
        connect(server, through_restarts=True) as client,
        progress("Observing") as advance,
    ):
        model = client.model(name)
        feeder = Feeder(model, source, weights=weights)
        tally = feeder.tally
        try:
            for _ in feeder.feed(source.batches()):
                advance(tally.rows, source.share)
        except Exception as error:
            if tally.accepted:
                stored = f"at least {counted(tally.accepted, 'row')} had been stored"
                if source.origins.files:
                    stored += f", up to {source.origins.place(tally.last_line)}"
                error.add_note(stored)
            raise
        info = model.info()
    if as_json:
        say_json(tally.as_json() | {"alerts": tally.alerts, "warming_up": info.warming_up})
        note_set_aside(tally, "and not learned")
        return
    say_tally(tally)
    if info.warming_up:
        say(f"The model is warming up, {info.rows:,} of {info.options['warmup']:,} rows.")
    else:
        say_alerts(tally.alerts, tally)


@command(Topic.ROWS)
def score(
    name: opt.ModelName,
    sources: opt.SourcesOrStdin = None,
    *,
    file_flags: opt.FileFlags,
    server: opt.Server = opt.DEFAULT_SERVER,
    as_json: opt.AsJson = False,
) -> None:
    """Score each row of a file, and learn nothing.

    The JSON has each accepted row's log_score, with a target its target_log_score, and with members
    its combined_log_score.
    """
    from prequent.cli.reading import open_source
    from prequent.tabular.feeding import Feeder

    series: dict[str, list[float]] = {"log_score": []}
    with (
        open_source(sources, file_flags.layout()) as source,
        connect(server) as client,
        progress("Scoring") as advance,
    ):
        feeder = Feeder(client.model(name), source, learn=False)
        for scores in feeder.feed(source.batches()):
            advance(feeder.tally.rows, source.share)
            if as_json:
                for field in ("log_score", "target_log_score", "combined_log_score"):
                    if (values := getattr(scores, field)) is not None:
                        series.setdefault(field, []).extend(values.tolist())
    if not as_json:
        say_tally(feeder.tally)
        return
    if feeder.tally.is_reversed:
        series = {field: values[::-1] for field, values in series.items()}
    say_json(feeder.tally.as_json() | series)
    note_set_aside(feeder.tally, "and log_score has the accepted rows only")
