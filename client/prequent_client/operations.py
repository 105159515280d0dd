"""Each call's requests and decoding, written once for both clients.

An operation is a generator: it yields a method's name and request, and is sent the reply,
or a list of them if the method streams.
"""

import os
import uuid
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any, TypedDict, TypeVar, cast

from prequent_client import files
from prequent_client.arguments import check_keywords
from prequent_client.chunks import Chunks
from prequent_client.ensembles import MemberOptions
from prequent_client.errors import InvalidArgumentError, LimitExceededError
from prequent_client.interventions import Do
from prequent_client.results import (
    ListedModel,
    ModelInfo,
    Monitor,
    Monitors,
    Plugin,
    Scores,
    Table,
)
from prequent_client.v1 import models_pb2, monitors_pb2, plugins_pb2, rows_pb2
from prequent_client.values import label
from prequent_client.wire import MAX_MESSAGE_BYTES

T = TypeVar("T")
Operation = Generator[tuple[str, Any], Any, T]

_LONGEST_PAGE = 1_000


class ModelOptions(TypedDict, total=False):
    """The keywords of `create_model`, which docs/client.md describes."""

    variables: Mapping[str, Iterable[object]] | None
    edges: Iterable[Sequence[str]] | None
    network: str | os.PathLike[str] | None
    prior: str | None
    ess: float | None
    forgetting: str | float | timedelta | None
    node_monitors: str | None
    rows_per_false_alert: float | None
    warmup: int | None
    retain_rows: int | None
    target: str | None
    predictor: str | None
    graph_updates: str | None
    time: str | None
    key: str | None
    ignore: Iterable[str] | None
    columns: Mapping[str, str | Iterable[float]] | None
    members: Iterable[MemberOptions] | None
    combine: str | None
    seed: int | None


class Bookmark:
    """Reads that are given the same one go on from each other, as if their rows were one table."""

    name = ""
    rows = 0
    seed: int | None = None
    """`impute` goes on counting `rows` under one seed, since those two fix a row's draws."""


def resource(name: str) -> str:
    return f"models/{name}"


def to_edges(edges: Iterable[Sequence[str]]) -> Iterator[models_pb2.Edge]:
    for edge in edges:
        if isinstance(edge, str) or len(edge) != 2:
            raise ValueError(f"an edge is a (parent, child) pair, not {edge!r}")
        yield models_pb2.Edge(parent=edge[0], child=edge[1])


def _describe(given: ModelOptions) -> models_pb2.Model:
    model = models_pb2.Model()
    for name, states in (given.get("variables") or {}).items():
        if isinstance(states, str):
            raise ValueError(f"the states of {name!r} must be a list, not the text {states!r}")
        model.variables.add(name=name, states=[label(state) or "" for state in states])
    if (edges := given.get("edges")) is not None:
        model.graph.SetInParent()
        model.graph.edges.extend(to_edges(edges))
    if (network := given.get("network")) is not None:
        model.network.CopyFrom(_read_network(Path(network)))
    for option in (
        "prior",
        "ess",
        "forgetting",
        "node_monitors",
        "rows_per_false_alert",
        "warmup",
        "retain_rows",
        "target",
        "predictor",
        "graph_updates",
        "time",
        "key",
    ):
        if (value := given.get(option)) is not None:
            value = f"{value.total_seconds():f}s" if isinstance(value, timedelta) else value
            is_half_life = option == "forgetting" and not isinstance(value, str)
            try:
                setattr(model.options, "half_life" if is_half_life else option, value)
            except (TypeError, ValueError):
                raise ValueError(f"{option} cannot be {value!r}") from None
    ignore = given.get("ignore") or ()
    model.options.ignore.extend([ignore] if isinstance(ignore, str) else ignore)
    for name, choice in (given.get("columns") or {}).items():
        column = {"kind": choice} if isinstance(choice, str) else {"edges": list(choice)}
        model.options.columns[name].CopyFrom(models_pb2.Column(**column))
    if (members := given.get("members")) is not None or given.get("combine") or given.get("seed"):
        model.ensemble.CopyFrom(
            models_pb2.Ensemble(
                members=map(_describe_member, members or ()),
                combine=given.get("combine"),
                seed=given.get("seed"),
            )
        )
    return model


def _describe_member(given: MemberOptions) -> models_pb2.Member:
    known = MemberOptions.__annotations__
    if not isinstance(given, Mapping) or given.keys() - known.keys():
        raise ValueError(f"a member is a dict with any of {', '.join(known)}, not {given!r}")
    model = _describe(cast(ModelOptions, given))
    chosen = {field.name: value for field, value in model.options.ListFields()}
    graph = model.graph if model.HasField("graph") else None
    return models_pb2.Member(name=given.get("name"), graph=graph, **chosen)


def _read_network(path: Path) -> models_pb2.NetworkFile:
    most, content = MAX_MESSAGE_BYTES - (1 << 20), bytearray()
    for piece in files.read_pieces(path):
        content += piece
        if len(content) > most:
            raise LimitExceededError(
                f"{path} is over the limit of {most >> 20} MiB for a network file"
            )
    return models_pb2.NetworkFile(format=files.format_of(path), content=bytes(content))


def create_model(name: str, options: ModelOptions) -> Operation[None]:
    check_keywords("create_model", options, ModelOptions)
    try:
        model = _describe(options)
    except InvalidArgumentError:
        raise
    except (TypeError, ValueError) as error:
        raise InvalidArgumentError(str(error)) from None
    yield (
        "CreateModel",
        models_pb2.CreateModelRequest(model_id=name, model=model, request_id=uuid.uuid4().hex),
    )


def get_model(name: str) -> Operation[ModelInfo]:
    return ModelInfo.of((yield "GetModel", models_pb2.GetModelRequest(name=resource(name))))


def get_edges(name: str) -> Operation[list[tuple[str, str]]]:
    info = yield from get_model(name)
    if info.warming_up:
        yield from get_monitors(name)  # raises the server's account of the warm-up
        info = yield from get_model(name)
    return info.edges


def _pages(method: str, request: Any) -> Operation[list[Any]]:
    pages = [(yield method, request)]
    while pages[-1].next_page_token:
        request.page_token = pages[-1].next_page_token
        pages.append((yield method, request))
    return pages


def list_models() -> Operation[list[ListedModel]]:
    pages = yield from _pages("ListModels", models_pb2.ListModelsRequest(page_size=_LONGEST_PAGE))
    return [ListedModel.of(model) for page in pages for model in page.models]


def delete_model(name: str) -> Operation[None]:
    yield "DeleteModel", models_pb2.DeleteModelRequest(name=resource(name))


def finish_warmup(name: str) -> Operation[ModelInfo]:
    return ModelInfo.of((yield "FinishWarmup", models_pb2.FinishWarmupRequest(name=resource(name))))


def roll_back(name: str, to_row: int) -> Operation[ModelInfo]:
    request = models_pb2.RollbackModelRequest(name=resource(name), to_row=to_row)
    return ModelInfo.of((yield "RollbackModel", request))


def each_batch(
    method: str, request: Any, chunks: Chunks, bookmark: Bookmark | None
) -> Operation[list[Any]]:
    """Send a read's rows a batch at a time, each going on from the one before."""
    replies, place, first = [], bookmark or Bookmark(), request.first_index
    for chunk, (start, _) in enumerate(chunks.bounds):
        request.ClearField("rows")
        request.first_index, request.bookmark = first + start, place.name
        request.wants_bookmark = bookmark is not None or chunk + 1 < len(chunks.bounds)
        chunks.fill(chunk, request.rows)
        replies.append(reply := (yield method, request))
        place.name = (reply[0] if isinstance(reply, list) else reply).bookmark
    return replies


def score(
    name: str, rows: Any, do: Do, skip_bad_rows: bool, bookmark: Bookmark | None
) -> Operation[Scores]:
    request = rows_pb2.ScoreRequest(model=resource(name), skip_bad_rows=skip_bad_rows)
    return Scores.of((yield from each_batch("Score", request, Chunks(rows, do=do), bookmark)))


def get_table(name: str, node: str, level: float) -> Operation[Table]:
    request = monitors_pb2.GetTableRequest(model=resource(name), node=node, level=level)
    return Table.of((yield from _pages("GetTable", request)))


def get_configurations(name: str, node: str) -> Operation[dict[tuple[str, ...], Monitor]]:
    pages = yield from _pages(
        "GetTable", monitors_pb2.GetTableRequest(model=resource(name), node=node)
    )
    rows = (row for page in pages for row in page.configurations)
    return {tuple(row.parent_states): Monitor.of(row.monitor) for row in rows}


def get_monitors(name: str) -> Operation[Monitors]:
    return Monitors.of((yield "GetMonitors", monitors_pb2.GetMonitorsRequest(model=resource(name))))


def get_history(name: str, node: str | None) -> Operation[dict[int, Monitor]]:
    request = monitors_pb2.GetMonitorHistoryRequest(model=resource(name), node=node)
    history = yield "GetMonitorHistory", request
    return {point.rows: Monitor.of(point.monitor) for point in history.points}


def list_plugins() -> Operation[list[Plugin]]:
    return Plugin.all_of((yield "ListPlugins", plugins_pb2.ListPluginsRequest()))
