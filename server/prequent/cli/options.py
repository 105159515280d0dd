"""The arguments and flags that several commands take, and what their texts mean."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

from typer import Argument, Option

from prequent.assignments import assignments
from prequent.errors import InvalidInput, quoted

if TYPE_CHECKING:
    from prequent.tabular import Layout
    from prequent_client.calls.creating import ModelOptions

DEFAULT_SERVER = "127.0.0.1:50051"

AsJson = Annotated[bool, Option("--json", help="Print JSON instead of text.")]
Server = Annotated[
    str, Option(envvar="PREQUENT_SERVER", metavar="HOST:PORT", help="The running server.")
]
ModelName = Annotated[str, Argument(metavar="MODEL", help="The model's name.")]

File = Annotated[
    str,
    Argument(metavar="FILE", help="CSV, TSV, JSON Lines or Parquet, gzipped or not; - for stdin."),
]
FirstRow = Annotated[int, Option(min=0, metavar="ROW", help="Leave out the rows before this.")]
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
        str, Option(metavar="NAME", help="The text's encoding, such as cp1252.")
    ] = "utf-8"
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
        return Layout(**vars(self) | given)


@dataclass(frozen=True)
class ModelFlags:
    network: Annotated[
        Path | None, Option(metavar="FILE", help="A network file with variables, edges and tables.")
    ] = None
    variables: Annotated[
        list[str] | None,
        Option("--variable", metavar="NAME=STATE,STATE", help="Declare a variable. Repeatable."),
    ] = None
    edges: Edges = None
    no_edges: NoEdges = False
    prior: Annotated[
        str | None, Option(metavar="NAME", help="per_row, network, bdeu, k2, jeffreys.")
    ] = None
    ess: Annotated[
        float | None, Option(metavar="ROWS", help="The prior's equivalent sample size.")
    ] = None
    forgetting: Annotated[
        str | None,
        Option(metavar="MODE", help="auto (default), never, frozen, or a half-life: 500, 7d."),
    ] = None
    node_monitors: Annotated[
        str | None,
        Option(metavar="ROWS", help="For marginal and conditional monitors: sampled, all or off."),
    ] = None
    rows_per_false_alert: Annotated[
        float | None,
        Option(metavar="ROWS", help="The least mean gap between false alerts (1,000,000)."),
    ] = None
    warmup: Annotated[
        int | None,
        Option(min=1, metavar="ROWS", help="Rows to infer columns and graph from (2,000)."),
    ] = None
    retain_rows: Annotated[
        int | None, Option(min=0, metavar="ROWS", help="Recent rows that the log keeps (200,000).")
    ] = None
    target: Annotated[
        str | None, Option(metavar="NAME", help="A column to predict from the others.")
    ] = None
    predictor: Annotated[
        str | None,
        Option(
            metavar="NAME", help="For the target: stack (default), naive_bayes, tan or averaged."
        ),
    ] = None
    graph_updates: Annotated[
        str | None,
        Option(
            metavar="WHEN", help="Take better graphs unasked: auto (if inferred), always or never."
        ),
    ] = None
    time: Annotated[str | None, Option(metavar="NAME", help="The column of event times.")] = None
    key: Annotated[
        str | None, Option(metavar="NAME", help="A column whose values each have a history.")
    ] = None
    ignore: Annotated[
        list[str] | None, Option(metavar="NAME", help="Leave a column out. Repeatable.")
    ] = None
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
        if self.edges and self.no_edges:
            raise InvalidInput("--edge and --no-edges contradict each other")
        states = assignments("--variable", self.variables, "rain=no,yes")
        kinds = assignments("--column", self.columns, "zip=category")
        options = vars(self) | {
            "variables": {
                name: [s.strip() for s in text.split(",")] for name, text in states.items()
            },
            "edges": [] if self.no_edges else list(map(edge, self.edges)) if self.edges else None,
            "forgetting": None if self.forgetting is None else _number_or_word(self.forgetting),
            "ignore": list(self.ignore or ()),
            "columns": {name: _kind_or_edges(name, text) for name, text in kinds.items()},
        }
        del options["no_edges"]
        return cast("ModelOptions", options)


def edge(text: str, flag: str = "--edge") -> tuple[str, str]:
    ends = [end.strip() for end in text.split("->")]
    if len(ends) != 2 or not all(ends):
        raise InvalidInput(f"{flag} is written like 'rain->wet', in quotes, not {quoted(text)}")
    return ends[0], ends[1]


def _number_or_word(text: str) -> str | float:
    try:
        return float(text)
    except ValueError:
        return text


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
