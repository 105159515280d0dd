"""Report the numbers whose evidence of change crossed. The regressions gather it."""

from prequent.monitors.base import Learned, Monitor
from prequent.monitors.finding import MECHANISM, Finding


class NumbersMonitor(Monitor):
    def test_forecasts(self, learned: Learned) -> list[Finding]:
        return [
            Finding(each.row, each.node, MECHANISM, each.onset, each.evidence, is_dated=True)
            for each in learned.of_numbers.crossings
        ]
