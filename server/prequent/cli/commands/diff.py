"""`prequent diff`: why two tables, or two windows of a model, differ."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from typer import Argument, BadParameter, Exit, Option

from prequent.assignments import assignments
from prequent.cli import options as opt
from prequent.cli.connection import connect
from prequent.cli.failing import FINDING, FailOn, reaches, telling_trouble_apart
from prequent.cli.output.html_report import report_file
from prequent.cli.output.terminal import progress, say, say_json
from prequent.cli.output.wording import STYLES
from prequent.cli.registry import Topic, command
from prequent.errors import InvalidInput, quoted

if TYPE_CHECKING:
    from prequent_client import Difference
    from prequent_client.calls.diffing import DiffOptions, Window


@dataclass(frozen=True)
class QuestionFlags:
    metric: Annotated[
        str | None,
        Option(
            metavar="COLUMN[=VALUE]",
            help="Split the change in a number's mean, or a value's rate, by cause.",
        ),
    ] = None
    dimensions: Annotated[
        list[str] | None,
        Option(
            "--dimension",
            metavar="COLUMN",
            help="A column to slice and explain by. A change in its own mix is low. Repeatable.",
        ),
    ] = None
    ignore: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Leave a column out. Repeatable.")
    ] = None
    time: Annotated[
        str | None, Option(metavar="COLUMN", help="The column of event times. Inferred by default.")
    ] = None
    columns: Annotated[
        list[str] | None,
        Option(
            "--column",
            metavar="NAME=KIND",
            help="Treat a column as category or number. Repeatable.",
        ),
    ] = None
    edges: opt.Edges = None
    no_edges: opt.NoEdges = False

    def options(self) -> "DiffOptions":
        return {
            "metric": self.metric,
            "dimensions": self.dimensions,
            "ignore": self.ignore,
            "time": self.time,
            "columns": assignments("--column", self.columns, "zip=category"),
            "edges": opt.given_edges(self.edges, self.no_edges),
        }


@command(Topic.FILES)
def diff(
    before: Annotated[
        str, Argument(metavar="BEFORE", help="A file, folder or database; - for stdin.")
    ],
    after: Annotated[
        str | None,
        Argument(metavar="AFTER", help="The same. Omit it for two tables of one database."),
    ] = None,
    *,
    question_flags: QuestionFlags,
    fail_on: FailOn = "medium",
    report: opt.Report = None,
    as_json: opt.AsJson = False,
    file_flags: opt.FileFlags,
    model: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="Compare two windows of this live model, such as 2026-03-02..2026-03-09.",
        ),
    ] = None,
    server: opt.Server = opt.DEFAULT_SERVER,
) -> None:
    """Say why two tables differ. Needs no server.

    It exits with 1 if a cause or a field's change is medium or high, with 0 if none is, and with 2
    for an error. --fail-on sets another severity.

    With --model, BEFORE and AFTER are windows, written FIRST..END in rows or times. A window leaves
    out its end, and either may be omitted.

    The JSON has severity, the highest; metric (name, is_rate, before, after, remainder, summary);
    causes (node, where, summary, severity, size, evidence, contribution, interval, shares);
    ranking; downstream; fields (name, event, summary, severity); rows_before and rows_after;
    ignored, with reasons; and notes.
    """
    with telling_trouble_apart():
        options = question_flags.options()
        with report_file(report) as write_report:
            if model is None:
                from prequent.cli.diffing import diff_sources

                found, names = diff_sources(before, after, file_flags.layout(), options)
            else:
                found = _diff_windows(server, model, before, after, file_flags, options)
                names = [f"{model} {before}", str(after)]
            if report:
                from prequent.web.diff_report import render

                write_report(lambda: render(found, *names))
        if as_json:
            say_json(found)
        else:
            for text, emphasis in found.lines():
                say(text, STYLES.get(emphasis, "bold") if emphasis else None)
        if reaches(found.severity, fail_on):
            raise Exit(FINDING)


def _diff_windows(
    server: str,
    model: str,
    before: str,
    after: str | None,
    file_flags: opt.FileFlags,
    options: "DiffOptions",
) -> "Difference":
    if after is None:
        raise InvalidInput("--model takes two windows, as in 0..5000 5000..")
    if any(vars(file_flags).values()):
        raise InvalidInput("--model reads no file, so it takes none of the flags about files")
    windows = _window(before), _window(after)
    with connect(server) as client, progress("Comparing"):
        return client.model(model).diff(*windows, **options)


def _window(text: str) -> "Window":
    first, dots, end = (part.strip() for part in text.partition(".."))
    if not dots:
        raise BadParameter(
            f"a window is written like 2026-03-02..2026-03-09 or 0..5000, not {quoted(text)}"
        )
    return opt.row_or_time(first) if first else None, opt.row_or_time(end) if end else None
