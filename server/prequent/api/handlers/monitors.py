"""The calls that read a model's monitors and tables."""

from dataclasses import asdict
from functools import partial

import numpy as np

from prequent.api.handlers import convert
from prequent.api.handlers.base import BaseHandlers
from prequent.api.handlers.bounds import span_of
from prequent.api.handlers.paging import page_number, page_size
from prequent.errors import InvalidInput, check_range
from prequent.mechanisms.dirichlet import node_monitors
from prequent.mechanisms.dirichlet.history import MonitorSums
from prequent.mechanisms.dirichlet.layout import SUMS
from prequent.mechanisms.regression.fit import LEVEL, RELATION
from prequent.mechanisms.regression.mechanism import Regressions
from prequent.model.ensemble import weighting
from prequent.model.ensemble.ensemble import Ensemble
from prequent.model.model import Model
from prequent.model.target.predictor import Predictor
from prequent.network.compiled import Floats
from prequent.service.alerts.messages import set_time
from prequent_client.v1 import monitors_pb2

_PAGE_CELLS = 50_000
_LAST_ROW = 2**62


class MonitorHandlers(BaseHandlers):
    async def GetTable(self, request: monitors_pb2.GetTableRequest) -> monitors_pb2.Table:
        level = request.level if request.HasField("level") else 0.95
        page = (page_number(request), page_size(request, most=2**31))
        host = await self._host(request.model)
        return await self._service.read(
            host, lambda model: _table(model, request.node, level, *page)
        )

    async def GetMonitors(self, request: monitors_pb2.GetMonitorsRequest) -> monitors_pb2.Monitors:
        return await self._service.read(await self._host(request.model), monitors)

    async def GetMonitorHistory(
        self, request: monitors_pb2.GetMonitorHistoryRequest
    ) -> monitors_pb2.MonitorHistory:
        host = await self._host(request.model)
        first_row, end_row = await span_of(host, request)
        check_range("first_row", first_row, 0, _LAST_ROW)
        span = range(first_row, _LAST_ROW if end_row is None else end_row)
        check_range("end_row", span.stop, first_row, _LAST_ROW)
        return await self._service.read(host, partial(_history, name=request.node, span=span))


def _monitor(monitor: MonitorSums) -> monitors_pb2.Monitor:
    return monitors_pb2.Monitor(z=monitor.z, **vars(monitor))


def monitors(model: Model) -> monitors_pb2.Monitors:
    learner, graph = model.learner, model.design.graph

    def by_node(sums: Floats) -> dict[str, monitors_pb2.Monitor]:
        return {
            n: _monitor(MonitorSums.of(node_sums))
            for n, node_sums in zip(model.design.columns, sums.tolist(), strict=False)
        }

    sums, marginal, conditional = learner.monitor_sums(), {}, {}
    unavailable = 'node_monitors is "off"'
    if learner.account.schedule.stride:
        conditional = by_node(learner.account.node_sums[node_monitors.CONDITIONAL])
        unavailable = node_monitors.TOO_DENSE
        if node_monitors.tree_for(graph):
            marginal, unavailable = by_node(learner.account.node_sums[node_monitors.MARGINAL]), ""
    return monitors_pb2.Monitors(
        rows=model.rows,
        total=_monitor(MonitorSums.total(model.rows - learner.unscored_rows, sums)),
        mechanism=by_node(sums),
        marginal=marginal,
        conditional=conditional,
        marginal_unavailable=unavailable,
        level=_of_numbers(learner.regressions, LEVEL),
        regression=_of_numbers(learner.regressions, RELATION),
        alert_evidence=learner.dirichlet.alert_evidence,
        target=_target_monitor(model.predictor) if model.predictor else None,
        ensemble=_ensemble_monitor(model.ensemble) if model.ensemble else None,
    )


def _of_numbers(regressions: Regressions, view: int) -> dict[str, monitors_pb2.Monitor]:
    sums, evidence = regressions.sums[:, view].tolist(), regressions.evidence[:, view].tolist()
    return {
        name: _monitor(MonitorSums.of([*each, strength]))
        for name, each, strength in zip(regressions.names, sums, evidence, strict=True)
    }


def _target_monitor(predictor: Predictor) -> monitors_pb2.TargetMonitor:
    options, summary = predictor.options, asdict(predictor.summary())
    return monitors_pb2.TargetMonitor(column=options.target, predictor=options.predictor, **summary)


def _ensemble_monitor(ensemble: Ensemble) -> monitors_pb2.EnsembleMonitor:
    plan = ensemble.plan
    message = monitors_pb2.EnsembleMonitor(
        combine=plan.combine, rows=ensemble.scored_rows, score=ensemble.total
    )
    for member, running, sums in zip(
        plan.members, ensemble.forecasters, ensemble.ledger.T.tolist(), strict=True
    ):
        message.members.add(
            name=member.name,
            score=sums[weighting.TOTAL],
            weight=sums[weighting.WEIGHT],
            graph=convert.to_graph(running.learner.design.edges),
        )
    return message


def _history(model: Model, name: str, span: range) -> monitors_pb2.MonitorHistory:
    points = {**model.learner.account.history, model.rows: model.learner.monitor_sums()}
    node = model.design.graph.node(name) if name else None
    message = monitors_pb2.MonitorHistory()
    points = {rows: sums for rows, sums in points.items() if max(rows - 1, 0) in span}
    times = model.learner.recent.times_at(np.array(list(points), np.int64) - 1)
    for (rows, sums), time, offset in zip(points.items(), *times, strict=True):
        scored = rows - model.learner.unscored_rows
        monitor = (
            MonitorSums.total(scored, sums) if node is None else MonitorSums.of(sums[node].tolist())
        )
        point = message.points.add(
            rows=rows, monitor=_monitor(monitor), utc_offset_seconds=int(offset)
        )
        set_time(point.time, float(time))
    return message


def _table(model: Model, name: str, level: float, start: int, most: int) -> monitors_pb2.Table:
    tables = model.learner.tables
    graph, node = tables.graph, tables.graph.node(name)
    if not 0 < level < 1:
        raise InvalidInput(f"the level is {level}, but must lie between 0 and 1")
    fits = max(_PAGE_CELLS // graph.sizes[node], 1)
    stop = min(start + min(most or fits, fits), graph.configurations(node))
    rows = tables.table(node, model.answers.table(node), slice(start, stop), level)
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
            monitor=_monitor(MonitorSums.of(sums[row])),
            **{field: values[row] for field, values in columns.items()},
        )
    return message
