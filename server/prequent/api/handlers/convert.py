"""Between a model's messages and the objects that the service takes and gives."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from google.protobuf.message import Message

from prequent.api.handlers import prior_tables
from prequent.declarations import declared
from prequent.encoding.columns import Bins
from prequent.errors import InvalidInput, quoted
from prequent.model.ensemble_plan import Member, Plan
from prequent.model.model import Model
from prequent.model.spec import Spec, declared_design
from prequent.model.warnings import warnings_of
from prequent.network.files import read_network
from prequent.network.graph import Edge, check_names
from prequent.options import NETWORK_ESS, ColumnRoles, Options
from prequent.service.alerts.messages import SEVERITIES, set_time
from prequent.store.activity import Activity
from prequent.store.queries import ModelRecord
from prequent_client.calls.definitions import as_declared
from prequent_client.calls.options import options_given, options_message
from prequent_client.v1 import models_pb2


def model_id(resource: str) -> str:
    if not resource.startswith("models/"):
        raise InvalidInput(f"a model's name has the form 'models/{{id}}', not {quoted(resource)}")
    return resource.removeprefix("models/")


def fields_set(message: Message, *names: str) -> dict[str, Any]:
    """Those of the optional fields that are present, so that the rest keep their defaults."""
    return {name: getattr(message, name) for name in names if message.HasField(name)}


def given_options(message: models_pb2.Options) -> dict[str, Any]:
    """Those that are set, with `columns` as a spec holds them."""
    for name, column in message.columns.items():
        if column.kind and column.edges:
            raise InvalidInput(f"column {quoted(name)} has both a kind and bin edges; give one")
    given = options_given(message)
    if choices := given.get("columns"):
        given["columns"] = {n: c if isinstance(c, str) else tuple(c) for n, c in choices.items()}
    return given


def build_model(message: models_pb2.Model) -> Model:
    message = as_declared(message)
    check_names([variable.name for variable in message.variables], "the variables")
    variables = {variable.name: tuple(variable.states) for variable in message.variables}
    has_graph = message.HasField("graph")
    edges = to_edges(message.graph) if has_graph else None
    given, network = given_options(message.options), None
    columns = given.pop("columns", {})
    roles = ColumnRoles(**{name: given.pop(name) for name in given.keys() & declared(ColumnRoles)})
    if message.HasField("network"):
        if variables or has_graph or columns or message.prior_tables:
            raise InvalidInput("a network file sets the variables, columns and edges; give only it")
        network = read_network(message.network.content, message.network.format)
        variables = {variable.name: variable.states for variable in network.graph.variables}
        edges = network.graph.edges

    spec = Spec(
        _to_options(given, has_network=bool(network or message.prior_tables)),
        variables,
        edges,
        columns,
        tuple(roles.ignore),
        roles.time or None,
        roles.key or None,
        _to_plan(message.ensemble) if message.HasField("ensemble") else None,
    )
    if message.prior_tables:
        if not (variables and has_graph) or columns:
            raise InvalidInput("`prior_tables` needs `variables` and `edges`, and no `columns`")
        design = declared_design(spec).with_edges(edges or ())
        network = prior_tables.to_network(message.prior_tables, design.graph)
    return Model.create(spec, network)


def _to_options(given: dict[str, Any], has_network: bool) -> Options:
    prior = given.get("prior", "network" if has_network else Options.prior)
    defaults = Options(prior, NETWORK_ESS if prior == "network" else Options.ess)
    if given.get("predictor", Options.predictor) != Options.predictor and "target" not in given:
        raise InvalidInput("`predictor` needs a `target` to predict")
    return defaults.updated(given)


def _summary(record: ModelRecord, rows: int) -> models_pb2.Model:
    message = models_pb2.Model(name=f"models/{record.name}", rows=rows)
    set_time(message.create_time, record.created_at)
    return message


def listed(activity: Activity) -> models_pb2.Model:
    message, alerts = _summary(activity.record, activity.rows), activity.open_alerts
    message.activity.CopyFrom(
        models_pb2.Activity(
            log_score_trend=activity.trend,
            open_alerts=len(alerts),
            open_incidents=len({alert.incident for alert in alerts}),
            unacknowledged_incidents=activity.unacknowledged_incidents,
            severity=max((alert.severity for alert in alerts), key=SEVERITIES.index, default=""),
        )
    )
    return message


def description(
    record: ModelRecord | None, model: Model, with_prior_tables: bool | None = False
) -> models_pb2.Model:
    """A model that is not stored has no record. None gives the prior's tables if they are small."""
    message, spec = _summary(record, model.rows) if record else models_pb2.Model(), model.spec
    message.warming_up = model.warmup is not None
    message.ignored.update(model.design.ignored)
    for coder in model.design.coders:
        kind = "number" if isinstance(coder, Bins) else "category" if coder.is_open else "declared"
        message.variables.add(name=coder.name, states=coder.states, kind=kind)
    for variable in model.design.variables[len(model.design.coders) :]:
        message.variables.add(name=variable.name, states=variable.states, kind="context")
    message.version = model.design.version
    for first_row, end_row in model.undone:
        message.unlearned.add(first_row=first_row, end_row=end_row)
    message.warnings.extend(warnings_of(model))
    if (edges := spec.edges if model.warmup else model.design.graph.edges) is not None:
        message.graph.SetInParent()
        message.graph.MergeFrom(to_graph(edges))
    if challenger := model.challenger:
        message.challenger.CopyFrom(
            models_pb2.Challenger(
                graph=to_graph(challenger.edges),
                proposed_at=challenger.proposed_at,
                rows=challenger.rows,
                log_bayes_factor=challenger.log_bayes_factor,
            )
        )
    if spec.ensemble:
        message.ensemble.CopyFrom(_ensemble(spec.ensemble))
    roles = ColumnRoles(model.design.time or "", spec.key or "", tuple(spec.ignore))
    settings = asdict(spec.options) | asdict(roles) | {"columns": spec.columns}
    message.options.CopyFrom(options_message(settings))
    message.origins.CopyFrom(_origins(model, message.graph))
    if spec.options.prior == "network" and with_prior_tables is not False:
        tables = prior_tables.to_messages(model.learner.tables, is_asked=bool(with_prior_tables))
        message.prior_tables.extend(tables)
    return message


def _origins(model: Model, graph: models_pb2.Graph) -> models_pb2.Origins:
    spec, design = model.spec, model.design
    return models_pb2.Origins(
        inferred_graph=None if model.warmup or design.is_pinned else graph,
        inferred_time=None if design.time == spec.time else design.time,
        declared_graph=None if spec.edges is None else to_graph(spec.edges),
        declared_time=spec.time,
    )


def _to_plan(message: models_pb2.Ensemble) -> Plan:
    members = (
        Member(
            member.name or str(index),
            to_edges(member.graph) if member.HasField("graph") else None,
            member.prior or None,
            member.ess if member.HasField("ess") else None,
            getattr(member, memory) if (memory := member.WhichOneof("memory")) else None,
        )
        for index, member in enumerate(message.members)
    )
    return Plan(tuple(members), message.combine or Plan.combine, message.seed)


def _ensemble(plan: Plan) -> models_pb2.Ensemble:
    message = models_pb2.Ensemble(combine=plan.combine, seed=plan.seed)
    for member in plan.members:
        memory: dict[str, Any] = {
            "forgetting" if isinstance(member.forgetting, str) else "half_life": member.forgetting
        }
        graph = None if member.edges is None else to_graph(member.edges)
        message.members.add(
            name=member.name, graph=graph, prior=member.prior, ess=member.ess, **memory
        )
    return message


def to_graph(edges: Iterable[Edge]) -> models_pb2.Graph:
    return models_pb2.Graph(edges=[{"parent": parent, "child": child} for parent, child in edges])


def to_edges(graph: models_pb2.Graph) -> tuple[Edge, ...]:
    return tuple((edge.parent, edge.child) for edge in graph.edges)
