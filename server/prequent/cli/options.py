"""The arguments and flags that several commands take, and what their texts mean."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

from typer import Argument, BadParameter, Option

from prequent.assignments import assignments
from prequent.cli.flags import flag_group
from prequent.errors import InvalidInput, quoted
from prequent.options import MODEL_OPTIONS
from prequent.service.settings import Settings

if TYPE_CHECKING:
    from prequent.tabular import Layout
    from prequent_client.calls.creating import ModelOptions

DEFAULT_SERVER = Settings.listen

AsJson = Annotated[bool, Option("--json", help="Print JSON instead of text.")]
Server = Annotated[
    str, Option(envvar="PREQUENT_SERVER", metavar="HOST:PORT", help="The running server.")
]
ModelName = Annotated[str, Argument(metavar="MODEL", help="The model's name.")]

SOURCES_HELP = (
    "Files or folders of CSV, JSON, Parquet or workbooks, packed or not; - for stdin; "
    "or a database's URL, with --table or --query."
)
Sources = Annotated[list[str], Argument(metavar="SOURCE...", help=SOURCES_HELP)]
SourcesOrStdin = Annotated[
    list[str] | None, Argument(metavar="[SOURCE]...", help=f"{SOURCES_HELP} By default stdin.")
]


def row_or_time(text: str | int) -> Any:
    """A row's number, or else ISO 8601 text."""
    if str(text).isdecimal():
        return int(text)
    try:
        datetime.fromisoformat(str(text))
    except ValueError:
        raise BadParameter(
            f"{quoted(text)} is neither a row's number nor a time such as 2026-03-02T09:30"
        ) from None
    return text


FirstRow = Annotated[
    Any, Option(parser=row_or_time, metavar="ROW|TIME", help="Leave out the rows before this.")
]
EndRow = Annotated[
    Any, Option(parser=row_or_time, metavar="ROW|TIME", help="Leave out the rows from this on.")
]
Report = Annotated[
    Path | None,
    Option(metavar="FILE", dir_okay=False, help="Also write the findings as one HTML file."),
]
Seed = Annotated[int, Option(metavar="N", help="The same seed gives the same answer.")]
Edges = Annotated[
    list[str] | None, Option("--edge", metavar="PARENT->CHILD", help="Declare an edge. Repeatable.")
]
NoEdges = Annotated[bool, Option("--no-edges", help="Declare a graph with no edges.")]


@dataclass(frozen=True)
class FileFlags:
    delimiter: Annotated[
        str | None, Option(metavar="CHAR|tab", help="What separates cells. Detected by default.")
    ] = None
    decimal: Annotated[
        str | None, Option(metavar="point|comma", help="The decimal mark. Detected by default.")
    ] = None
    header_line: Annotated[
        int | None,
        Option(min=1, metavar="N", help="The line of column names. Detected by default."),
    ] = None
    encoding: Annotated[
        str | None,
        Option(metavar="NAME", help="Such as cp1251. UTF-8, UTF-16 and cp1252 are detected."),
    ] = None
    sheet: Annotated[
        str | None, Option(metavar="NAME", help="A workbook's sheet. By default the largest.")
    ] = None
    tables: Annotated[
        list[str] | None,
        Option("--table", metavar="NAME", help="A database's table or view. Repeatable."),
    ] = None
    queries: Annotated[
        list[str] | None,
        Option("--query", metavar="SQL", help="A SELECT on a database. Repeatable."),
    ] = None
    dates: Annotated[
        str | None,
        Option(metavar="ORDER", help="day-first, month-first or year-first. Detected by default."),
    ] = None
    renames: Annotated[
        list[str] | None,
        Option("--rename", metavar="OLD=NEW", help="Give a column another name. Repeatable."),
    ] = None

    def layout(self) -> "Layout":
        from prequent.tabular import Layout

        given: dict[str, Any] = {"renames": assignments("--rename", self.renames, "A=asia")}
        given |= {"tables": tuple(self.tables or ()), "queries": tuple(self.queries or ())}
        return Layout(**vars(self) | given)

    def refuse_selection(self) -> None:
        """For a command that was given no source, and so reads a model's retained rows."""
        if self.tables or self.queries:
            raise InvalidInput("--table and --query need a database to read")


_DeclaredFlags: Any = flag_group(MODEL_OPTIONS.values(), checks_least=True)


@dataclass(frozen=True)
class ModelFlags(_DeclaredFlags):  # type: ignore[misc]
    network: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="A network file with variables, edges and tables, or a .prequent export.",
        ),
    ] = None
    variables: Annotated[
        list[str] | None,
        Option(
            "--variable",
            metavar="NAME=STATE,STATE",
            help="Declare a variable. The model then has only these and each --column. Repeatable.",
        ),
    ] = None
    edges: Edges = None
    no_edges: NoEdges = False
    columns: Annotated[
        list[str] | None,
        Option(
            "--column",
            metavar="NAME=KIND",
            help="Treat a column as category or number, or bin it at edges such as 0,10,50. "
            "Repeatable.",
        ),
    ] = None

    def options(self) -> "ModelOptions":
        """The flags as keywords of `create_model`. The server checks their values."""
        states = assignments("--variable", self.variables, "rain=no,yes")
        kinds = assignments("--column", self.columns, "zip=category")
        options = self.given() | {
            "network": self.network,
            "variables": {
                name: [s.strip() for s in text.split(",")] for name, text in states.items()
            },
            "edges": given_edges(self.edges, self.no_edges),
            "columns": {name: _kind_or_edges(name, text) for name, text in kinds.items()},
        }
        return cast("ModelOptions", options)


def given_edges(edges: list[str] | None, no_edges: bool) -> list[tuple[str, str]] | None:
    if edges and no_edges:
        raise InvalidInput("--edge and --no-edges contradict each other")
    return [] if no_edges else list(map(edge, edges)) if edges else None


def edge(text: str, flag: str = "--edge") -> tuple[str, str]:
    ends = [end.strip() for end in text.split("->")]
    if len(ends) != 2 or not all(ends):
        raise InvalidInput(f"{flag} is written like 'rain->wet', in quotes, not {quoted(text)}")
    return ends[0], ends[1]


def _kind_or_edges(name: str, text: str) -> str | list[float]:
    if text.isalpha():
        return text
    try:
        return [float(bound) for bound in text.split(",")]
    except ValueError:
        raise InvalidInput(
            f"--column {name} takes category, number or bin edges such as 0,10,50, "
            f"not {quoted(text)}"
        ) from None
