import logging
from dataclasses import dataclass

from prequent.plugin import AlertEvent, Sink

_logger = logging.getLogger("prequent.alerts")


@dataclass(frozen=True)
class Log(Sink):
    """Writes one line for each event to the server's log."""

    def deliver(self, event: AlertEvent) -> None:
        alert = event.alert
        # Users' text is quoted, so that it cannot forge a line.
        _logger.log(
            logging.WARNING if event.type in ("opened", "escalated") else logging.INFO,
            "model %s, alert %d %s (%s, %r on %r%s): %r",
            *(event.model, alert["id"], event.type),
            *(alert[name] for name in ("severity", "kind", "node")),
            f" where {where!r}" if (where := alert.get("where")) else "",
            alert["summary"],
        )
