"""Put a block's findings to the tracker, in the order of their rows."""

import heapq
from collections.abc import Sequence

from prequent.alerts.alert import Alert
from prequent.alerts.tracker import Tracker
from prequent.encoding.recent import Recent
from prequent.monitors.drift import DriftMonitor
from prequent.monitors.finding import MECHANISM, Finding


def to_alerts(
    findings: Sequence[Finding],
    recent: Recent,
    tracker: Tracker,
    drift: DriftMonitor,
    scored_from: int,
) -> list[Alert]:
    """The alerts' revisions, in order. Rows before `scored_from` teach the tests, silently."""
    design, queue = drift.design, [_in_order(finding, recent) for finding in findings]
    heapq.heapify(queue)
    alerts = tracker.take_untold()
    while queue:
        finding = heapq.heappop(queue)[-1]
        alerts += tracker.catch_up(design, recent, finding.row, drift.is_drifting)
        is_scored = finding.row >= scored_from
        if finding.kind == MECHANISM and finding.reference is not None:
            incidents = tracker.recent_incidents(finding.row) if is_scored else None
            for later in drift.note_crossing(finding, incidents, recent):
                heapq.heappush(queue, _in_order(later, recent))
            if drift.explains(finding):
                continue
        if is_scored:
            alerts += tracker.take(finding, design, recent, scored_from, drift.is_drifting)
    if tracker.spells:
        alerts += tracker.catch_up(design, recent, recent.stop, drift.is_drifting)
    drift.end_if_calm(recent.stop)
    return alerts


def _in_order(finding: Finding, recent: Recent) -> tuple[int, bool, float, str, str, int, Finding]:
    """By row. Within one, a finding that names its cause goes first, and then the strongest."""
    name, is_guess = recent.graph.names[finding.node], not finding.summary
    return finding.row, is_guess, -finding.evidence, name, finding.kind, id(finding), finding
