"""What a model was asked to be, apart from what it has inferred. The server uses this too."""

from dataclasses import dataclass
from typing import Any

from prequent_client.calls.operations import Operation, resource
from prequent_client.calls.options import options_given
from prequent_client.calls.results import edges_of
from prequent_client.v1 import models_pb2

_INFERRED_KINDS = ("category", "number", "context")


def as_declared(described: models_pb2.Model) -> models_pb2.Model:
    """Without what the model inferred. A field that has been edited since counts as declared."""
    model, origins = models_pb2.Model(), described.origins
    model.CopyFrom(described)
    del model.variables[:]
    model.variables.extend(v for v in described.variables if v.kind not in _INFERRED_KINDS)
    if origins.HasField("inferred_graph") and model.graph == origins.inferred_graph:
        model.ClearField("graph")
    if origins.inferred_time and model.options.time == origins.inferred_time:
        model.options.time = origins.declared_time
    return model


def keywords_of(described: models_pb2.Model) -> dict[str, Any]:
    """Those of `create_model` that make the same model."""
    model = as_declared(described)
    keywords = options_given(model.options)
    if model.HasField("graph"):
        keywords["edges"] = edges_of(model.graph.edges)
    if model.variables:
        keywords["variables"] = {each.name: list(each.states) for each in model.variables}
    if model.prior_tables:
        keywords["prior_tables"] = {each.variable: _table(each) for each in model.prior_tables}
    return keywords | ensemble_keywords(model.ensemble)


def _table(m: models_pb2.PriorTable) -> dict[str, list[float]]:
    table = {"probabilities": list(m.probabilities)}
    return table | {"experience": list(m.experience)} if m.experience else table


def ensemble_keywords(m: models_pb2.Ensemble) -> dict[str, Any]:
    """A model without members has none."""
    members = [options_given(member) for member in m.members]
    for member in members:
        if "graph" in member:
            member["edges"] = edges_of(member.pop("graph").edges)
    return {"members": members, "combine": m.combine, "seed": m.seed} if members else {}


@dataclass(frozen=True)
class Definition:
    keywords: dict[str, Any]
    """Those of `create_model` that make the same model afresh."""
    message: models_pb2.Model
    """The API's own description, which also has what the model inferred."""


def definition(model: str, /) -> Operation[Definition]:
    """What the model was asked to be: `create_model(name, **found.keywords)` makes its like."""
    request = models_pb2.GetModelRequest(name=resource(model), with_prior_tables=True)
    described: models_pb2.Model = yield "GetModel", request
    return Definition(keywords_of(described), described)
