"""A model's tables, and the monitors of its forecasts."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from prequent_client.calls.arguments import Bound, set_bounds, set_fields
from prequent_client.calls.operations import Operation, all_pages, resource
from prequent_client.calls.results import Floats, edges_of, time_of
from prequent_client.v1 import monitors_pb2


@dataclass(frozen=True)
class Monitor:
    rows: int
    score: float
    expected: float
    variance: float
    z: float
    evidence: float

    @classmethod
    def of(cls, m: monitors_pb2.Monitor) -> "Monitor":
        return cls(m.rows, m.score, m.expected, m.variance, m.z, m.evidence)


@dataclass(frozen=True, eq=False)
class HistoryPoint(Monitor):
    """It equals any `Monitor` with the same sums."""

    time: datetime | None = None
    """The event time of its last row, if it is known."""

    @property
    def monitor(self) -> Monitor:
        return Monitor(self.rows, self.score, self.expected, self.variance, self.z, self.evidence)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, HistoryPoint):
            return (self.monitor, self.time) == (other.monitor, other.time)
        return self.monitor == other

    def __hash__(self) -> int:
        return hash(self.monitor)


@dataclass(frozen=True)
class CalibrationBand:
    """The rows whose likeliest class had a probability from `lower` to `upper`."""

    lower: float
    upper: float
    rows: int
    confidence: float
    accuracy: float


@dataclass(frozen=True)
class TargetMonitor:
    column: str
    predictor: str
    rows: int
    log_loss: float
    brier: float
    accuracy: float
    calibration: list[CalibrationBand]

    @classmethod
    def of(cls, m: monitors_pb2.TargetMonitor) -> "TargetMonitor":
        bands = [
            CalibrationBand(b.lower, b.upper, b.rows, b.confidence, b.accuracy)
            for b in m.calibration
        ]
        return cls(m.column, m.predictor, m.rows, m.log_loss, m.brier, m.accuracy, bands)


@dataclass(frozen=True)
class MemberMonitor:
    score: float
    weight: float
    """Its share of the next forecast."""
    edges: list[tuple[str, str]]


@dataclass(frozen=True)
class EnsembleMonitor:
    combine: str
    rows: int
    score: float
    members: dict[str, MemberMonitor]

    @classmethod
    def of(cls, m: monitors_pb2.EnsembleMonitor) -> "EnsembleMonitor":
        members = {
            o.name: MemberMonitor(o.score, o.weight, edges_of(o.graph.edges)) for o in m.members
        }
        return cls(m.combine, m.rows, m.score, members)


@dataclass(frozen=True)
class Monitors:
    rows: int
    """Every row that the model has taken. `total.rows` leaves out the warm-up's."""
    total: Monitor
    mechanism: dict[str, Monitor]
    marginal: dict[str, Monitor]
    conditional: dict[str, Monitor]
    marginal_unavailable: str
    """Why `marginal` is empty, if it is."""
    target: TargetMonitor | None
    ensemble: EnsembleMonitor | None
    alert_evidence: float
    """The `evidence` at which a mechanism raises an alert."""
    level: dict[str, Monitor]
    """Of each number's density, given its own past."""
    regression: dict[str, Monitor]
    """The same, given the row's other numbers too."""

    @classmethod
    def of(cls, m: monitors_pb2.Monitors) -> "Monitors":
        mechanism, marginal, conditional, level, regression = (
            {node: Monitor.of(by_node[node]) for node in sorted(by_node)}
            for by_node in (m.mechanism, m.marginal, m.conditional, m.level, m.regression)
        )
        total = Monitor.of(m.total)
        target = TargetMonitor.of(m.target) if m.HasField("target") else None
        ensemble = EnsembleMonitor.of(m.ensemble) if m.HasField("ensemble") else None
        return cls(
            m.rows,
            total,
            mechanism,
            marginal,
            conditional,
            m.marginal_unavailable,
            target,
            ensemble,
            m.alert_evidence,
            level,
            regression,
        )


@dataclass(frozen=True, eq=False)
class Table:
    """Arrays have a row for each of `configurations`, and a column for each of `states`."""

    node: str
    states: list[str]
    parents: list[str]
    configurations: list[tuple[str, ...]]
    counts: Floats
    probabilities: Floats
    lower: Floats
    upper: Floats
    experience: Floats

    @classmethod
    def of(cls, pages: Sequence[monitors_pb2.Table]) -> "Table":
        rows = [row for page in pages for row in page.configurations]
        counts, probabilities, lower, upper = (
            np.array([list(getattr(row, field)) for row in rows])
            for field in ("counts", "probabilities", "lower", "upper")
        )
        return cls(
            pages[0].node,
            list(pages[0].states),
            list(pages[0].parents),
            [tuple(row.parent_states) for row in rows],
            counts,
            probabilities,
            lower,
            upper,
            np.array([row.experience for row in rows]),
        )


def monitors(model: str, /) -> Operation[Monitors]:
    """The total's monitor, and each node's `mechanism`, `marginal` and `conditional` ones."""
    request = monitors_pb2.GetMonitorsRequest(model=resource(model))
    return Monitors.of((yield "GetMonitors", request))


def history(
    model: str,
    /,
    node: str | None = None,
    *,
    first_row: Bound | None = None,
    end_row: Bound | None = None,
) -> Operation[dict[int, HistoryPoint]]:
    """The node's mechanism monitor, or the total, after earlier numbers of rows.

    `first_row` and `end_row`, which may be event times, choose the points by their last rows.
    """
    request = set_fields(monitors_pb2.GetMonitorHistoryRequest(model=resource(model)), node=node)
    found = yield "GetMonitorHistory", set_bounds(request, first_row=first_row, end_row=end_row)
    return {
        point.rows: HistoryPoint(**vars(Monitor.of(point.monitor)), time=time_of(point, "time"))
        for point in found.points
    }


def table(model: str, /, node: str, level: float = 0.95) -> Operation[Table]:
    """The node's counts and forecasts, with credible intervals that hold `level`."""
    return Table.of((yield from _table_pages(model, node, level)))


def configurations(model: str, /, node: str) -> Operation[dict[tuple[str, ...], Monitor]]:
    """The node's monitor under each tuple of parent states."""
    pages = yield from _table_pages(model, node, None)
    rows = (row for page in pages for row in page.configurations)
    return {tuple(row.parent_states): Monitor.of(row.monitor) for row in rows}


def _table_pages(model: str, node: str, level: float | None) -> Operation[list[monitors_pb2.Table]]:
    request = monitors_pb2.GetTableRequest(model=resource(model))
    return all_pages("GetTable", set_fields(request, node=node, level=level))
