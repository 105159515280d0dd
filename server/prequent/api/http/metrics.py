"""The gauges that are read when Prometheus asks. The counters are in `prequent.meters`.

A scrape loads no model. The `process_*` metrics exist only on Linux.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from prometheus_client import CollectorRegistry, Metric, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

from prequent.api.calls import Calls
from prequent.errors import Unavailable
from prequent.service.alerts.messages import SEVERITIES
from prequent.service.service import Service
from prequent.store import activity
from prequent.store.activity import Activity

MOST_MODELS = 100
"""Only so many have series of their own: those with open alerts, and then the oldest."""


@dataclass
class _Collected:
    metrics: list[Metric]

    def collect(self) -> Iterable[Metric]:
        return self.metrics


async def render(calls: Calls) -> bytes:
    service = calls.service
    metrics = [*ProcessCollector(registry=CollectorRegistry()).collect(), *_of_server(service)]
    metrics += _of_load(calls)
    is_ready = False
    # The rest matters most when the database is down.
    with suppress(Unavailable):
        await service.check_ready()
        metrics += _of_models(
            await service.store.read(partial(activity.of_owner, service.store.owner))
        )
        is_ready = True
    metrics.append(GaugeMetricFamily("prequent_ready", "1 if calls can be served.", is_ready))
    return generate_latest(_Collected([*calls.meters.registry.collect(), *metrics]))


def _of_server(service: Service) -> Iterator[Metric]:
    hosts = service.hosts.values()
    queues = {"models": sum(host.queued for host in hosts), "commits": service.store.queued}
    yield _gauge("queue_depth", "Batches and writes that are waiting.", "queue", queues)
    for name, meaning, value in (
        ("loaded_models", "Models in memory.", sum(host.is_loaded for host in hosts)),
        ("unfinished_jobs", "Jobs that are queued or running.", len(service.jobs.unfinished)),
        ("failing_sinks", "Sinks whose last delivery failed.", len(service.sinks.failures)),
        ("failing_feeds", "Feeds that fail, or lack their model.", service.feeds.failing),
        ("replicas", "Servers on the database.", service.replicas.count if service.replicas else 1),
    ):
        yield GaugeMetricFamily(f"prequent_{name}", meaning, value)


def _of_load(calls: Calls) -> Iterator[Metric]:
    held = {"batches": calls.service.admission.large.used, "others": calls.admission.large.used}
    yield _gauge("held_bytes", "The size of the large requests that are held.", "kind", held)
    yield _gauge("open_streams", "Open streams and uploads.", "kind", calls.streams.counts)


def _of_models(owned: Sequence[Activity]) -> Iterator[Metric]:
    yield GaugeMetricFamily("prequent_models", "Models that this server owns.", len(owned))
    found = Counter(alert.severity for model in owned for alert in model.open_alerts)
    by_severity = {severity: found[severity] for severity in SEVERITIES}
    yield _gauge("open_alerts", "Open alerts of all those models.", "severity", by_severity)
    chosen = sorted(owned, key=lambda model: (not model.open_alerts, model.record.id))[:MOST_MODELS]
    rows = CounterMetricFamily("prequent_model_rows", "A model's rows.", labels=["model"])
    for model in chosen:
        rows.add_metric([model.record.name], model.rows)
    yield rows
    scores = {model.record.name: model.trend[-1] for model in chosen if model.trend}
    yield _gauge("model_log_score", "The mean -ln p of a model's latest rows.", "model", scores)
    alerts = {model.record.name: len(model.open_alerts) for model in chosen}
    yield _gauge("model_open_alerts", "A model's open alerts.", "model", alerts)


def _gauge(name: str, meaning: str, label: str, values: Mapping[str, float]) -> Metric:
    gauge = GaugeMetricFamily(f"prequent_{name}", meaning, labels=[label])
    for key, value in values.items():
        gauge.add_metric([key], value)
    return gauge
