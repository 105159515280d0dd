"""The arguments and flags that several commands take, and what their texts mean."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from prequent.errors import InvalidInput, quoted

if TYPE_CHECKING:
    from prequent_client.operations import ModelOptions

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
Delimiter = Annotated[
    str | None, Option(metavar="CHAR|tab", help="What separates cells. Detected by default.")
]
Decimal = Annotated[
    str | None, Option(metavar="point|comma", help="The decimal mark. Detected by default.")
]
HeaderLine = Annotated[
    int | None, Option(min=1, metavar="N", help="The line of column names. Detected by default.")
]
Encoding = Annotated[str, Option(metavar="NAME", help="The text's encoding, such as cp1252.")]

Network = Annotated[
    Path | None, Option(metavar="FILE", help="A network file with variables, edges and tables.")
]
Variables = Annotated[
    list[str] | None,
    Option("--variable", metavar="NAME=STATE,STATE", help="Declare a variable. Repeatable."),
]
Edges = Annotated[
    list[str] | None, Option("--edge", metavar="PARENT->CHILD", help="Declare an edge. Repeatable.")
]
NoEdges = Annotated[bool, Option("--no-edges", help="Declare a graph with no edges.")]
Prior = Annotated[str | None, Option(metavar="NAME", help="per_row, network, bdeu, k2, jeffreys.")]
Ess = Annotated[float | None, Option(metavar="ROWS", help="The prior's equivalent sample size.")]
Forgetting = Annotated[
    str | None,
    Option(metavar="MODE", help="auto (default), never, frozen, or a half-life: 500, 7d."),
]
NodeMonitors = Annotated[
    str | None,
    Option(metavar="ROWS", help="For marginal and conditional monitors: sampled, all or off."),
]
RowsPerFalseAlert = Annotated[
    float | None,
    Option(metavar="ROWS", help="The least mean gap between false alerts (1,000,000)."),
]
Warmup = Annotated[
    int | None, Option(min=1, metavar="ROWS", help="Rows to infer columns and graph from (2,000).")
]
RetainRows = Annotated[
    int | None, Option(min=0, metavar="ROWS", help="Recent rows that the log keeps (200,000).")
]
Target = Annotated[str | None, Option(metavar="NAME", help="A column to predict from the others.")]
Predictor = Annotated[
    str | None,
    Option(metavar="NAME", help="For the target: stack (default), naive_bayes, tan or averaged."),
]
GraphUpdates = Annotated[
    str | None,
    Option(metavar="WHEN", help="Take better graphs unasked: auto (if inferred), always or never."),
]
Time = Annotated[str | None, Option(metavar="NAME", help="The column of event times.")]
Key = Annotated[
    str | None, Option(metavar="NAME", help="A column whose values each have a history.")
]
Ignore = Annotated[list[str] | None, Option(metavar="NAME", help="Leave a column out. Repeatable.")]
Columns = Annotated[
    list[str] | None,
    Option(
        "--column",
        metavar="NAME=KIND",
        help="Treat a column as category or number, or bin it at edges such as 0,10,50. "
        "Repeatable.",
    ),
]


def model_options(
    *,
    network: Path | None,
    variables: Sequence[str] | None,
    edges: Sequence[str] | None,
    no_edges: bool,
    prior: str | None,
    ess: float | None,
    forgetting: str | None,
    node_monitors: str | None,
    rows_per_false_alert: float | None,
    warmup: int | None,
    retain_rows: int | None,
    target: str | None,
    predictor: str | None,
    graph_updates: str | None,
    time: str | None,
    key: str | None,
    ignore: Sequence[str] | None,
    columns: Sequence[str] | None,
) -> "ModelOptions":
    """The flags as keywords of `create_model`. The server checks their values."""
    if edges and no_edges:
        raise InvalidInput("--edge and --no-edges contradict each other")
    states = assignments("--variable", variables, "rain=no,yes")
    kinds = assignments("--column", columns, "zip=category")
    return {
        "network": network,
        "variables": {name: [s.strip() for s in text.split(",")] for name, text in states.items()},
        "edges": [] if no_edges else list(map(edge, edges)) if edges else None,
        "prior": prior,
        "ess": ess,
        "forgetting": None if forgetting is None else _number_or_word(forgetting),
        "node_monitors": node_monitors,
        "rows_per_false_alert": rows_per_false_alert,
        "warmup": warmup,
        "retain_rows": retain_rows,
        "target": target,
        "predictor": predictor,
        "graph_updates": graph_updates,
        "time": time,
        "key": key,
        "ignore": list(ignore or ()),
        "columns": {name: _kind_or_edges(name, text) for name, text in kinds.items()},
    }


def assignments(flag: str, texts: Sequence[str] | None, example: str) -> dict[str, str]:
    assigned: dict[str, str] = {}
    for text in texts or ():
        name, _, value = (part.strip() for part in text.partition("="))
        if not (name and value):
            raise InvalidInput(f"{flag} is written like {example}, not {quoted(text)}")
        if name in assigned:
            raise InvalidInput(f"{flag} names {quoted(name)} twice")
        assigned[name] = value
    return assigned


def plugin_options(texts: Sequence[str] | None) -> dict[str, object]:
    settings: dict[str, object] = {}
    for key, text in assignments("--option", texts, "neighbours=10").items():
        settings[key] = text
        with suppress(ValueError):
            settings[key] = json.loads(text)
    return settings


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
