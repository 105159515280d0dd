"""List, describe, roll back and delete models."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from prequent_client.calls.arguments import Bound, set_bounds
from prequent_client.calls.definitions import ensemble_keywords
from prequent_client.calls.monitors import monitors
from prequent_client.calls.operations import LONGEST_PAGE, Operation, all_pages, resource
from prequent_client.calls.options import all_options
from prequent_client.calls.results import Edge, edges_of
from prequent_client.errors import InvalidArgumentError
from prequent_client.v1 import models_pb2, versions_pb2


@dataclass(frozen=True)
class ModelSummary:
    name: str
    rows: int
    created: datetime

    @classmethod
    def of(cls, m: models_pb2.Model) -> "ModelSummary":
        return cls(m.name.removeprefix("models/"), m.rows, m.create_time.ToDatetime(UTC))


@dataclass(frozen=True)
class ListedModel(ModelSummary):
    open_alerts: int
    open_incidents: int
    log_score_trend: list[float]
    """The mean log-score in up to 32 spans of the latest rows, oldest first."""

    @classmethod
    def of(cls, m: models_pb2.Model) -> "ListedModel":
        summary, activity = vars(ModelSummary.of(m)), m.activity
        return cls(
            **summary,
            open_alerts=activity.open_alerts,
            open_incidents=activity.open_incidents,
            log_score_trend=activity.log_score_trend[:],
        )


@dataclass(frozen=True)
class Challenger:
    """A graph that is being scored beside the model's own."""

    edges: list[Edge]
    proposed_at: int
    rows: int
    log_bayes_factor: float

    @classmethod
    def of(cls, m: models_pb2.Challenger) -> "Challenger":
        return cls(edges_of(m.graph.edges), m.proposed_at, m.rows, m.log_bayes_factor)


@dataclass(frozen=True)
class ModelInfo(ModelSummary):
    warming_up: bool
    variables: dict[str, list[str]]
    kinds: dict[str, str]
    edges: list[tuple[str, str]]
    ignored: dict[str, str]
    options: dict[str, Any]
    version: int
    warnings: list[str]
    challenger: Challenger | None

    @classmethod
    def of(cls, m: models_pb2.Model) -> "ModelInfo":
        summary, options = ModelSummary.of(m), all_options(m.options)
        if not options["target"]:
            options["predictor"] = None
        return cls(
            summary.name,
            summary.rows,
            summary.created,
            m.warming_up,
            {variable.name: list(variable.states) for variable in m.variables},
            {variable.name: variable.kind for variable in m.variables},
            edges_of(m.graph.edges),
            dict(sorted(m.ignored.items())),
            options | ensemble_keywords(m.ensemble),
            m.version,
            list(m.warnings),
            Challenger.of(m.challenger) if m.HasField("challenger") else None,
        )


@dataclass(frozen=True)
class Version:
    version: int
    starts_at: int
    """The first row that it scored."""
    reason: str
    edges: list[tuple[str, str]]
    created: datetime

    @classmethod
    def of(cls, m: versions_pb2.Version) -> "Version":
        edges = edges_of(m.edges)
        return cls(m.version, m.starts_at, m.reason, edges, m.create_time.ToDatetime(UTC))


def list_models() -> Operation[list[ListedModel]]:
    pages = yield from all_pages("ListModels", models_pb2.ListModelsRequest(page_size=LONGEST_PAGE))
    return [ListedModel.of(model) for page in pages for model in page.models]


def delete_model(name: str) -> Operation[None]:
    yield "DeleteModel", models_pb2.DeleteModelRequest(name=resource(name))


def info(model: str, /) -> Operation[ModelInfo]:
    """The variables, kinds, edges, ignored columns, options and number of rows."""
    request = models_pb2.GetModelRequest(name=resource(model), with_prior_tables=False)
    return ModelInfo.of((yield "GetModel", request))


def edges(model: str) -> Operation[list[Edge]]:
    found = yield from info(model)
    if found.warming_up:
        yield from monitors(model)  # raises the server's account of the warm-up
        found = yield from info(model)
    return found.edges


def versions(model: str, /) -> Operation[list[Version]]:
    """Each version of the model's columns and graph, oldest first."""
    request = versions_pb2.ListVersionsRequest(parent=resource(model))
    pages = yield from all_pages("ListVersions", request)
    return [Version.of(version) for page in pages for version in page.versions]


def finish_warmup(model: str, /) -> Operation[ModelInfo]:
    """Infer what is left to infer from the rows so far."""
    request = models_pb2.FinishWarmupRequest(name=resource(model))
    return ModelInfo.of((yield "FinishWarmup", request))


def rollback(model: str, /, to_row: Bound) -> Operation[ModelInfo]:
    """Unlearn every row from `to_row` on, which may be an event time.

    Row numbers, monitors and alerts go on.
    """
    if to_row is None:  # protobuf would take it for row 0, and unlearn everything
        raise InvalidArgumentError("`to_row` cannot be None")
    request = set_bounds(models_pb2.RollbackModelRequest(name=resource(model)), to_row=to_row)
    return ModelInfo.of((yield "RollbackModel", request))
