"""Between protobuf messages and the objects that the service takes and gives."""

import math
from dataclasses import asdict
from typing import Any

from prequent.api import ensembles
from prequent.errors import InvalidInput, quoted
from prequent.learning import node_monitors
from prequent.learning.columns import Bins
from prequent.learning.evidence import crossing_level
from prequent.learning.layout import SUMS
from prequent.learning.model import Model
from prequent.learning.monitors import Monitor
from prequent.learning.spec import Options, Spec
from prequent.learning.target.predictor import Predictor
from prequent.network.compiled import Floats
from prequent.network.files import read_network
from prequent.network.graph import check_names
from prequent.plugin.registry import Registry
from prequent.service.alerts import SEVERITIES
from prequent.store.activity import Activity
from prequent.store.queries import ModelRecord
from prequent_client.v1 import models_pb2, monitors_pb2, plugins_pb2

NETWORK_ESS = 100.0
_PAGE_CELLS = 50_000


def model_id(resource: str) -> str:
    if not resource.startswith("models/"):
        raise InvalidInput(f"a model's name has the form 'models/{{id}}', not {quoted(resource)}")
    return resource.removeprefix("models/")


def build_model(message: models_pb2.Model) -> Model:
    check_names([variable.name for variable in message.variables], "the variables")
    variables = {variable.name: tuple(variable.states) for variable in message.variables}
    has_graph = message.HasField("graph")
    edges = tuple((edge.parent, edge.child) for edge in message.graph.edges) if has_graph else None
    given, columns, network = message.options, {}, None
    for name, column in given.columns.items():
        if column.kind and column.edges:
            raise InvalidInput(f"column {quoted(name)} has both a kind and bin edges; give one")
        columns[name] = column.kind or tuple(column.edges)
    if message.HasField("network"):
        if variables or has_graph or columns:
            raise InvalidInput("a network file sets the variables, columns and edges; give only it")
        network = read_network(message.network.content, message.network.format)
        variables = {variable.name: variable.states for variable in network.graph.variables}
        edges = network.graph.edges

    options: dict[str, Any] = {"prior": given.prior or ("network" if network else Options.prior)}
    if options["prior"] == "network":
        options["ess"] = NETWORK_ESS
    for option in ("ess", "rows_per_false_alert", "warmup", "retain_rows"):
        if given.HasField(option):
            options[option] = getattr(given, option)
    options["node_monitors"] = given.node_monitors or Options.node_monitors
    options["graph_updates"] = given.graph_updates or Options.graph_updates
    options |= {"target": given.target, "predictor": given.predictor or Options.predictor}
    if given.predictor not in ("", Options.predictor) and not given.target:
        raise InvalidInput("`predictor` needs a `target` to predict")
    if memory := given.WhichOneof("memory"):
        options["forgetting"] = getattr(given, memory)
    spec = Spec(
        Options(**options),
        variables,
        edges,
        columns,
        tuple(given.ignore),
        given.time or None,
        given.key or None,
        ensembles.to_plan(message.ensemble) if message.HasField("ensemble") else None,
    )
    return Model.create(spec, network)


def summary(record: ModelRecord, rows: int) -> models_pb2.Model:
    message = models_pb2.Model(name=f"models/{record.name}", rows=rows)
    message.create_time.FromMicroseconds(round(record.created_at * 1e6))
    return message


def listed(own: Activity) -> models_pb2.Model:
    message, alerts = summary(own.record, own.rows), own.open_alerts
    message.activity.CopyFrom(
        models_pb2.Activity(
            log_score_trend=own.trend,
            open_alerts=len(alerts),
            open_incidents=len({alert.incident for alert in alerts}),
            unacknowledged_incidents=own.unacknowledged_incidents,
            severity=max((alert.severity for alert in alerts), key=SEVERITIES.index, default=""),
        )
    )
    return message


def description(record: ModelRecord, model: Model) -> models_pb2.Model:
    message, spec = summary(record, model.rows), model.spec
    message.warming_up = model.warmup is not None
    message.ignored.update(model.design.ignored)
    for coder in model.design.coders:
        kind = "number" if isinstance(coder, Bins) else "category" if coder.is_open else "declared"
        message.variables.add(name=coder.name, states=coder.states, kind=kind)
    for variable in model.design.variables[len(model.design.coders) :]:
        message.variables.add(name=variable.name, states=variable.states, kind="context")
    message.version = model.design.version
    if model.backward_rows:
        message.warnings.append(
            f"{quoted(model.design.time)} ran backwards at {model.backward_rows:,} rows, which "
            "counted as no time passing; "
            "sort the rows, or set `key` if several sources take turns"
        )
    if (edges := spec.edges if model.warmup else model.design.graph.edges) is not None:
        message.graph.SetInParent()
        for parent, child in edges:
            message.graph.edges.add(parent=parent, child=child)
    if own := model.challenger:
        graph = {"edges": [{"parent": parent, "child": child} for parent, child in own.edges]}
        message.challenger.CopyFrom(
            models_pb2.Challenger(
                graph=graph,
                proposed_at=own.proposed_at,
                rows=own.rows,
                log_bayes_factor=own.log_bayes_factor,
            )
        )
    if spec.ensemble:
        message.ensemble.CopyFrom(ensembles.describe(spec.ensemble))
    options = dict(vars(spec.options))
    if spec.options.half_life:
        options["half_life"] = options.pop("forgetting")
    for name, choice in spec.columns.items():
        options.setdefault("columns", {})[name] = {
            "kind" if isinstance(choice, str) else "edges": choice
        }
    message.options.CopyFrom(
        models_pb2.Options(ignore=spec.ignore, time=model.design.time, key=spec.key, **options)
    )
    return message


def _monitor(monitor: Monitor) -> monitors_pb2.Monitor:
    return monitors_pb2.Monitor(z=monitor.z, **vars(monitor))


def monitors(model: Model) -> monitors_pb2.Monitors:
    learner, graph = model.learner, model.design.graph

    def by_node(sums: Floats) -> dict[str, monitors_pb2.Monitor]:
        return {
            n: _monitor(Monitor.of(own))
            for n, own in zip(model.design.columns, sums.tolist(), strict=False)
        }

    sums, marginal, conditional, unavailable = (
        learner.monitor_sums(),
        {},
        {},
        'node_monitors is "off"',
    )
    if learner.schedule.stride:
        conditional = by_node(learner.node_sums[node_monitors.CONDITIONAL])
        unavailable = node_monitors.TOO_DENSE
        if node_monitors.tree_for(graph):
            marginal, unavailable = by_node(learner.node_sums[node_monitors.MARGINAL]), ""
    return monitors_pb2.Monitors(
        rows=model.rows,
        total=_monitor(Monitor.total(model.rows - learner.unscored_rows, sums)),
        mechanism=by_node(sums),
        marginal=marginal,
        conditional=conditional,
        marginal_unavailable=unavailable,
        alert_evidence=math.log(crossing_level(learner.watch.threshold)),
        target=_target_monitor(model.predictor) if model.predictor else None,
        ensemble=ensembles.monitor(model.ensemble) if model.ensemble else None,
    )


def _target_monitor(predictor: Predictor) -> monitors_pb2.TargetMonitor:
    options, summary = predictor.options, asdict(predictor.summary())
    return monitors_pb2.TargetMonitor(column=options.target, predictor=options.predictor, **summary)


def history(model: Model, name: str) -> monitors_pb2.MonitorHistory:
    points = {**model.learner.history, model.rows: model.learner.monitor_sums()}
    node = model.design.graph.node(name) if name else None
    message = monitors_pb2.MonitorHistory()
    for rows, sums in points.items():
        scored = rows - model.learner.unscored_rows
        monitor = Monitor.total(scored, sums) if node is None else Monitor.of(sums[node].tolist())
        message.points.add(rows=rows, monitor=_monitor(monitor))
    return message


def table(model: Model, name: str, level: float, start: int, most: int) -> monitors_pb2.Table:
    tables = model.learner.tables
    graph, node = tables.graph, tables.graph.node(name)
    if not 0 < level < 1:
        raise InvalidInput(f"the level is {level}, but must lie between 0 and 1")
    fits = max(_PAGE_CELLS // graph.sizes[node], 1)
    stop = min(start + min(most or fits, fits), graph.configurations(node))
    rows = tables.table(node, slice(start, stop), level)
    sums = tables.block(node)[start:stop, -1, :SUMS].tolist()
    message = monitors_pb2.Table(
        node=name,
        states=graph.variables[node].states,
        parents=[graph.names[parent] for parent in graph.parents[node]],
        next_page_token=str(stop) if stop < graph.configurations(node) else "",
    )
    columns = {field: values.tolist() for field, values in vars(rows).items()}
    for row in range(stop - start):
        message.configurations.add(
            parent_states=graph.parent_states(node, start + row),
            monitor=_monitor(Monitor.of(sums[row])),
            **{field: values[row] for field, values in columns.items()},
        )
    return message


def plugins(registry: Registry, failing_sinks: dict[str, str]) -> plugins_pb2.ListPluginsResponse:
    message = plugins_pb2.ListPluginsResponse(failures=[vars(each) for each in registry.failures])
    for name, reason in failing_sinks.items():
        message.failures.add(package=f"sink {name}", reason=reason)
    for _, plugin in sorted(registry.plugins.items()):
        message.plugins.add(
            kind=plugin.kind,
            name=plugin.name,
            package=plugin.package,
            summary=plugin.summary,
            options=[vars(option) for option in plugin.options],
        )
    return message
