"""Every model's monitors, by the names under which their state is stored."""

from prequent.monitors.base import Monitor
from prequent.monitors.drift import DriftMonitor
from prequent.monitors.evidence import EvidenceMonitor
from prequent.monitors.misfit import MisfitMonitor
from prequent.monitors.missing import MissingMonitor
from prequent.monitors.values import ValuesMonitor

MONITORS: dict[str, type[Monitor]] = {
    "evidence": EvidenceMonitor,
    "misfit": MisfitMonitor,
    "missing": MissingMonitor,
    "values": ValuesMonitor,
    "drift": DriftMonitor,
}
