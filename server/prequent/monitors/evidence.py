"""Report the mechanisms whose evidence of change crossed. The tables' kernel gathers it."""

from prequent.monitors.base import Learned, Monitor
from prequent.monitors.finding import MECHANISM, MISFIT, Finding


class EvidenceMonitor(Monitor):
    def test_forecasts(self, learned: Learned) -> list[Finding]:
        return [
            Finding(
                crossing.row,
                crossing.node,
                MISFIT if crossing.is_fixed else MECHANISM,
                crossing.onset,
                crossing.evidence,
                reference=crossing.reference,
                gap=crossing.gap,
            )
            for crossing in learned.forecasts.crossings
        ]
