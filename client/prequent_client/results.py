"""What calls return."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from datetime import UTC, datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from prequent_client import ensembles
from prequent_client.ensembles import EnsembleMonitor
from prequent_client.structure_results import Challenger, edges_of
from prequent_client.v1 import alerts_pb2, models_pb2, monitors_pb2, plugins_pb2, rows_pb2
from prequent_client.wire import get_doubles

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Alert:
    id: int
    node: str
    kind: str
    row: int
    changed_at: int
    evidence: float
    summary: str
    effects: list[str]
    state: str
    size: float
    severity: str
    incident: int
    support: float
    revision: int
    revised_at: int
    time: datetime | None
    changed_time: datetime | None
    acknowledged: bool
    note: str

    @classmethod
    def of(cls, m: alerts_pb2.Alert) -> "Alert":
        values = {field.name: getattr(m, field.name) for field in fields(cls)}
        for name in ("time", "changed_time"):
            values[name] = values[name].ToDatetime(UTC) if m.HasField(name) else None
        values["effects"] = list(m.effects)
        return cls(**values)


@dataclass(frozen=True)
class BadRow:
    index: int
    reason: str


@dataclass(frozen=True, eq=False)
class Scores:
    log_score: Floats
    """-ln p of each accepted row. NaN only for warm-up rows."""
    impossible: NDArray[np.bool_]
    """Whether each row hit a probability of zero, and was scored there at 1e-12."""
    approximate: NDArray[np.bool_]
    """Whether each row's blanks were too costly to sum out exactly."""
    alerts: list[Alert]
    """The alerts that these rows opened, as they opened."""
    revisions: list[Alert]
    """Each revision of an alert that these rows led to, in order."""
    first_row: int
    """The first row's number in the model's stream."""
    set_aside: int
    bad_rows: list[BadRow]
    """Up to 20 of the rows set aside from each batch."""
    target_log_score: Floats | None = None
    """-ln p(target | the other cells): 0 where it is blank or set. None if there is no target."""
    combined_log_score: Floats | None = None
    """-ln p of each row under the members' combination. None if there are no members."""

    @classmethod
    def of(cls, replies: Sequence[rows_pb2.Scores]) -> "Scores":
        parts = [get_doubles(reply, "log_score") for reply in replies]
        log_score = np.concatenate(parts)
        flags, start = np.zeros((2, len(log_score)), np.bool_), 0
        for reply, part in zip(replies, parts, strict=True):
            if reply.impossible or reply.approximate:
                flags[0, start:][reply.impossible[:]] = flags[1, start:][reply.approximate[:]] = (
                    True
                )
            start += len(part)
        target = [get_doubles(r, "target_log_score") for r in replies if r.target_log_score]
        combined = [get_doubles(r, "combined_log_score") for r in replies if r.combined_log_score]
        return cls(
            log_score,
            flags[0],
            flags[1],
            [Alert.of(alert) for reply in replies for alert in reply.alerts],
            [Alert.of(alert) for reply in replies for alert in reply.revisions],
            replies[0].first_row,
            sum(reply.set_aside for reply in replies),
            [BadRow(bad.index, bad.reason) for reply in replies for bad in reply.bad_rows],
            np.concatenate(target) if target else None,
            np.concatenate(combined) if combined else None,
        )

    def applied_to(self, earlier: list[Alert]) -> list[Alert]:
        """The latest revision of the earlier alerts and of these rows', without merged ones."""
        if not (self.alerts or self.revisions):
            return earlier
        latest = {alert.id: alert for alert in (*earlier, *self.alerts, *self.revisions)}
        return [alert for _, alert in sorted(latest.items()) if alert.state != "merged"]

    def part(self, start: int, stop: int) -> "Scores":
        """Some rows of one batch in which none was set aside."""
        first_row = self.first_row + start
        alerts, revisions = (
            [alert for alert in own if 0 <= alert.revised_at - first_row < stop - start]
            for own in (self.alerts, self.revisions)
        )
        return Scores(
            self.log_score[start:stop],
            self.impossible[start:stop],
            self.approximate[start:stop],
            alerts,
            revisions,
            first_row,
            0,
            [],
            None if self.target_log_score is None else self.target_log_score[start:stop],
            None if self.combined_log_score is None else self.combined_log_score[start:stop],
        )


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

    @classmethod
    def of(cls, m: monitors_pb2.Monitors) -> "Monitors":
        mechanism, marginal, conditional = (
            {node: Monitor.of(own[node]) for node in sorted(own)}
            for own in (m.mechanism, m.marginal, m.conditional)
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
        own, activity = vars(ModelSummary.of(m)), m.activity
        return cls(
            **own,
            open_alerts=activity.open_alerts,
            open_incidents=activity.open_incidents,
            log_score_trend=activity.log_score_trend[:],
        )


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
        summary, options = ModelSummary.of(m), m.options
        return cls(
            summary.name,
            summary.rows,
            summary.created,
            m.warming_up,
            {variable.name: list(variable.states) for variable in m.variables},
            {variable.name: variable.kind for variable in m.variables},
            edges_of(m.graph.edges),
            dict(sorted(m.ignored.items())),
            {
                "prior": options.prior,
                "ess": options.ess,
                "forgetting": options.forgetting or options.half_life,
                "node_monitors": options.node_monitors,
                "rows_per_false_alert": options.rows_per_false_alert,
                "warmup": options.warmup,
                "retain_rows": options.retain_rows,
                "target": options.target or None,
                "predictor": options.predictor if options.target else None,
                "graph_updates": options.graph_updates,
                "time": options.time or None,
                "key": options.key or None,
                "ignore": list(options.ignore),
                "columns": {n: c.kind or list(c.edges) for n, c in sorted(options.columns.items())},
                **ensembles.options_of(m.ensemble),
            },
            m.version,
            list(m.warnings),
            Challenger.of(m.challenger) if m.HasField("challenger") else None,
        )


@dataclass(frozen=True)
class PluginOption:
    name: str
    type: str
    default: str


@dataclass(frozen=True)
class Plugin:
    kind: str
    """A package that did not load, or a failing sink, is "failed", with why as its summary."""
    name: str
    package: str
    summary: str
    options: list[PluginOption]

    @classmethod
    def all_of(cls, m: plugins_pb2.ListPluginsResponse) -> list["Plugin"]:
        def options(plugin: plugins_pb2.Plugin) -> Iterable[PluginOption]:
            return (PluginOption(o.name, o.type, o.default) for o in plugin.options)

        loaded = [cls(p.kind, p.name, p.package, p.summary, [*options(p)]) for p in m.plugins]
        return loaded + [cls("failed", f.package, f.package, f.reason, []) for f in m.failures]
