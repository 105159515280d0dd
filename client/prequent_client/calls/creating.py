"""Create a model: from options and a network file, or from shards."""

import inspect
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any, TypedDict, TypeVar, cast

from prequent_client.calls.arguments import (
    building,
    checking,
    take_plain,
    to_edges,
    without_none,
)
from prequent_client.calls.declared_options import DeclaredOptions
from prequent_client.calls.operations import Operation, resource
from prequent_client.calls.options import options_message
from prequent_client.errors import InvalidArgumentError, LimitExceededError
from prequent_client.rows.values import label
from prequent_client.transport import files
from prequent_client.transport.files import FilePath
from prequent_client.transport.wire import MAX_MESSAGE_BYTES
from prequent_client.v1 import models_pb2, shards_pb2

_Method = TypeVar("_Method", bound=Callable[..., Any])


class MemberOptions(TypedDict, total=False):
    """Whatever a member leaves out is as in its model."""

    name: str | None
    edges: Iterable[Sequence[str]] | None
    prior: str | None
    ess: float | None
    forgetting: str | float | timedelta | None


class ModelOptions(DeclaredOptions, total=False):
    """
    variables: Each column's states. Any other value is refused. Default: inferred.
    edges: (parent, child) pairs; [] means none. Default: learned.
    network: A network file, which may be gzipped, and which the client reads. It gives the
        variables, edges and prior. A .prequent export is imported, and takes no other option.
    prior_tables: A network prior without a file, as `prequent show --toml` writes it: for each
        variable, a dict of its probabilities, row after row, and any experience.
    columns: For a column, "category", "number" or a list of bin edges. Default: inferred.
    members: Further learners on the same rows, each a dict with any of name, edges, prior,
        ess and forgetting.
    combine: How the members' forecasts are combined. Default: stacking.
    seed: Seeds the row weights of bagging.
    """

    variables: Mapping[str, Iterable[object]] | None
    edges: Iterable[Sequence[str]] | None
    network: FilePath | None
    prior_tables: Mapping[str, Mapping[str, Iterable[float]]] | None
    columns: Mapping[str, str | Iterable[float]] | None
    members: Iterable[MemberOptions] | None
    combine: str | None
    seed: int | None


def with_options_help(method: _Method) -> _Method:
    """Let `help` list the keywords."""
    parts = (method.__doc__, ModelOptions.__doc__, DeclaredOptions.__doc__)
    method.__doc__ = "\n\n".join(inspect.cleandoc(part) for part in parts if part)
    return method


def create_model(name: str, options: ModelOptions) -> Operation[None]:
    with building("create_model", options, ModelOptions):
        request = models_pb2.CreateModelRequest(
            model_id=name, model=describe(options), request_id=uuid.uuid4().hex
        )
    yield "CreateModel", request


def merge(name: str, shards: Iterable[str]) -> Operation[None]:
    names = list(shards) if isinstance(shards, Iterable) else [shards]
    if isinstance(shards, str) or not all(isinstance(shard, str) for shard in names):
        raise InvalidArgumentError(f"shards must be a list of models' names, not {shards!r}")
    request = shards_pb2.MergeModelsRequest(
        model_id=name, request_id=uuid.uuid4().hex, shards=map(resource, names)
    )
    yield "MergeModels", request


def describe(given: ModelOptions) -> models_pb2.Model:
    """The message that asks for such a model."""
    model, options = models_pb2.Model(), without_none(given)
    with checking("variables"):
        for name, states in options.get("variables", {}).items():
            if isinstance(states, str):
                raise ValueError(f"the states of {name!r} must be a list, not the text {states!r}")
            model.variables.add(name=name, states=[label(state) or "" for state in states])
    if "edges" in options:
        with checking("edges"):
            model.graph.CopyFrom(models_pb2.Graph(edges=to_edges(options["edges"])))
    if "network" in options:
        with checking("network"):
            model.network.CopyFrom(_read_network(Path(options["network"])))
    with checking("prior_tables"):
        for name, table in options.get("prior_tables", {}).items():
            model.prior_tables.add(variable=name, **table)
    model.options.MergeFrom(options_message(options))
    if "members" in options or options.get("combine") or options.get("seed"):
        model.ensemble.SetInParent()
        take_plain(model.ensemble, options, "combine", "seed")
        with checking("members"):
            model.ensemble.members.extend(map(_describe_member, options.get("members", ())))
    return model


def _describe_member(given: MemberOptions) -> models_pb2.Member:
    known = MemberOptions.__annotations__
    if not isinstance(given, Mapping) or given.keys() - known.keys():
        raise ValueError(f"a member is a dict with any of {', '.join(known)}, not {given!r}")
    model = describe(cast(ModelOptions, given))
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
