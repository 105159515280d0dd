"""Make sinks from the server's configuration, each with the alerts that are routed to it."""

import re
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

from prequent.errors import InvalidInput, one_of
from prequent.plugin import AlertEvent, Page, Pager
from prequent.plugin.registry import Plugin, Registry
from prequent.service.alerts.events import EVENT_TYPES
from prequent.service.alerts.messages import SEVERITIES, at_least
from prequent.service.plugin_settings import create_in_background, read_setting
from prequent.store.alerts import Columns

_COMMON = ("min_severity", "events", "models", "columns", "dashboard")
# Only what a URL may hold unescaped, so that no service's markup can be in a link.
_DASHBOARD = re.compile(r"https?://[\w.:\[\]-]{1,260}(/[\w.~%/-]{0,500})?", re.ASCII)


@dataclass(frozen=True)
class Outlet:
    """A sink as it was configured."""

    name: str
    plugin: Plugin
    sink: Future[Any] = field(repr=False)
    """Deliveries wait for a plugin that was slow to make itself."""
    severities: Sequence[str]
    event_types: Collection[str]
    models: Sequence[str]
    columns: Sequence[str]
    """Like `models`, names in which `*` is any text. With none, all are taken."""
    dashboard: str
    options: Mapping[str, str] = field(repr=False)

    @property
    def is_pager(self) -> bool:
        return issubclass(self.plugin.factory, Pager)

    def serves(self, model: str) -> bool:
        return not self.models or _matches(self.models, [model])

    def wants(self, alert: Columns) -> bool:
        # By the peak, so that whoever heard of an alert also hears how it ended.
        if alert["muted"] or alert["peak_severity"] not in self.severities:
            return False
        # A slice's volume blames no column, but is about those that make the slice.
        blamed = [alert["node"]] if alert["node"] else alert["slice"]
        return not self.columns or _matches(self.columns, blamed)

    def hand_over(self, item: AlertEvent | Page) -> None:
        """This is the plugin's own code, which may block or raise anything."""
        if isinstance(item, Page):
            self.sink.result().send(item)
        else:
            self.sink.result().deliver(item)


def configure(setting: str, registry: Registry) -> list[Outlet]:
    return read_setting("sink", setting, registry, _COMMON, _outlet, lambda own: own.name)


def _outlet(plugin: Plugin, name: str, options: dict[str, str]) -> Outlet:
    severities = at_least(options.pop("min_severity", SEVERITIES[0]))
    is_pager = issubclass(plugin.factory, Pager)
    if is_pager and "events" in options:
        raise InvalidInput("it follows whole incidents, so it takes no `events`")
    wanted = options.pop("events", ",".join(EVENT_TYPES)).split(",")
    event_types = [one_of(EVENT_TYPES, "event", each) for each in wanted]
    # A plugin that has an option of one of these names keeps it.
    own = {option.name for option in plugin.options}
    models, columns = (() if key in own else _names(options, key) for key in ("models", "columns"))
    if not is_pager and "dashboard" in options.keys() - own:
        raise InvalidInput("it sends events and not pages, so it takes no `dashboard`")
    dashboard = options.pop("dashboard", "").rstrip("/") if is_pager else ""
    if dashboard and not _DASHBOARD.fullmatch(dashboard):
        raise InvalidInput(
            "dashboard must be like https://prequent.example.com, with no user, query or fragment"
        )
    sink = create_in_background(plugin, options)
    return Outlet(name, plugin, sink, severities, event_types, models, columns, dashboard, options)


def _names(options: dict[str, str], key: str) -> Sequence[str]:
    if key not in options:
        return ()
    names = [name.strip() for name in options.pop(key).split(",")]
    if not all(names):
        raise InvalidInput(f"`{key}` has an empty name; leave the option out to take all {key}")
    return names


def _matches(patterns: Sequence[str], names: Collection[str]) -> bool:
    # Brackets and question marks are ordinary in a column's name.
    literal = [re.sub(r"[\[?]", r"[\g<0>]", pattern) for pattern in patterns]
    return any(fnmatchcase(name, pattern) for name in names for pattern in literal)
