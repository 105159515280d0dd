"""Check a file's feeds and sinks against a server's list of plugins, with no secret."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from prequent.plugin.registry import Option, Plugin, Registry
from prequent.service.alerts import sink_settings
from prequent.service.config import Config
from prequent.service.feeds import settings as feed_settings
from prequent.service.plugin_settings import Misconfigured
from prequent_client.calls.plugins import Plugin as ListedPlugin


@dataclass(frozen=True)
class _StandIn(Plugin):
    """It has a plugin's options, and takes any value for them."""

    listed_options: tuple[Option, ...]

    @property
    def options(self) -> list[Option]:
        return list(self.listed_options)

    def values(self, options: Mapping[str, object]) -> dict[str, Any]:
        return {}


def plugin_faults(config: Config, listed: Iterable[ListedPlugin]) -> Iterator[str]:
    """The unknown plugins and options, which would stop the server's next start."""
    registry = Registry()
    for each in listed:
        options = tuple(Option(**vars(option)) for option in each.options)
        stand_in = _StandIn(each.kind, each.name, each.package, object, options)
        registry.plugins[each.kind, each.name] = stand_in
    for kind, tables in config.plugins.items():
        configure = sink_settings.configure if kind == "sink" else feed_settings.configure
        for table in tables:
            try:
                configure(table.setting(lambda _: "secret"), registry)
            except Misconfigured as error:
                if error.is_in_names:  # only the plugin itself can judge the values
                    yield f"{table.key}{error.fault}"
