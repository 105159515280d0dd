"""What a server counts and times as it runs. docs/http.md lists the metrics."""

from prometheus_client import CollectorRegistry, Counter, Histogram, disable_created_metrics

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)


class Meters:
    """In a registry of its own, since one process may run several servers."""

    def __init__(self) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = CollectorRegistry()
        self.rows = self._counter("rows", "Rows that were learned and committed.")
        self.batch_seconds = self._timer("batch", "From a batch's arrival to its commit.")
        self.commit_seconds = self._timer("commit", "The length of a write transaction.")
        self.commit_failures = self._counter("commit_failures", "Write transactions that failed.")
        self.calls = self._counter("calls", "Calls that ended, by status.", "method", "code")
        self.call_seconds = self._timer("call", "The length of a call with one reply.", "method")
        self.forwarded = self._counter("forwarded_calls", "Calls passed to another replica.")
        self.leases_lost = self._counter("leases_lost", "Times this replica lost its lease.")
        self.feed_messages = self._counter("feed_messages", "Messages stored.", "model", "feed")
        self.feed_set_aside = self._counter("feed_set_aside", "Bad rows in them.", "model", "feed")

    def _counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(f"prequent_{name}", meaning, labels, registry=self.registry)

    def _timer(self, name: str, meaning: str, *labels: str) -> Histogram:
        return Histogram(
            f"prequent_{name}_seconds", meaning, labels, registry=self.registry, buckets=_SECONDS
        )
