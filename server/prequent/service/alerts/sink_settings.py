"""Make sinks from the server's configuration."""

from collections.abc import Collection, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field

from prequent.errors import one_of
from prequent.plugin import Sink
from prequent.plugin.registry import Plugin, Registry
from prequent.service.alerts.events import EVENT_TYPES
from prequent.service.alerts.messages import SEVERITIES, at_least
from prequent.service.plugin_settings import create_in_background, read_setting
from prequent.store.alerts import Columns


@dataclass(frozen=True)
class Outlet:
    """A sink as it was configured."""

    name: str
    sink: Future[Sink] = field(repr=False)
    """Deliveries wait for a plugin that was slow to make itself."""
    severities: Collection[str]
    event_types: Collection[str]
    options: Mapping[str, str] = field(repr=False)

    def wants(self, event: Columns) -> bool:
        # By the peak, so that whoever heard of an alert also hears how it ended.
        return event["peak_severity"] in self.severities and event["type"] in self.event_types


def configure(setting: str, registry: Registry) -> list[Outlet]:
    common = ("min_severity", "events")
    return read_setting("sink", setting, registry, common, _outlet, lambda own: own.name)


def _outlet(plugin: Plugin, name: str, options: dict[str, str]) -> Outlet:
    severities = at_least(options.pop("min_severity", SEVERITIES[0]))
    wanted = options.pop("events", ",".join(EVENT_TYPES)).split(",")
    event_types = [one_of(EVENT_TYPES, "event", each) for each in wanted]
    return Outlet(name, create_in_background(plugin, options), severities, event_types, options)
