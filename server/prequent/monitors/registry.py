"""Every model's monitors, by the names under which their state is stored."""

from prequent.monitors.base import Monitor
from prequent.monitors.habits import HabitsMonitor
from prequent.monitors.links import LinksMonitor
from prequent.monitors.misfit import MisfitMonitor
from prequent.monitors.missing import MissingMonitor
from prequent.monitors.numbers import NumbersMonitor
from prequent.monitors.repeats import RepeatsMonitor
from prequent.monitors.tables import TablesMonitor
from prequent.monitors.values import ValuesMonitor

MONITORS: dict[str, type[Monitor]] = {
    "crossings": TablesMonitor,
    "numbers": NumbersMonitor,
    "habits": HabitsMonitor,
    "links": LinksMonitor,
    "misfit": MisfitMonitor,
    "missing": MissingMonitor,
    "repeats": RepeatsMonitor,
    "values": ValuesMonitor,
}
