"""The plugins that a server has loaded."""

from collections.abc import Iterable
from dataclasses import dataclass

from prequent_client.calls.operations import Operation
from prequent_client.v1 import plugins_pb2


@dataclass(frozen=True)
class PluginOption:
    name: str
    type: str
    default: str


@dataclass(frozen=True)
class Plugin:
    kind: str
    """A package that did not load, or a failing sink, is "failed", with why as its summary."""
    name: str
    package: str
    summary: str
    options: list[PluginOption]

    @classmethod
    def all_of(cls, m: plugins_pb2.ListPluginsResponse) -> list["Plugin"]:
        def options(plugin: plugins_pb2.Plugin) -> Iterable[PluginOption]:
            return (PluginOption(o.name, o.type, o.default) for o in plugin.options)

        loaded = [cls(p.kind, p.name, p.package, p.summary, [*options(p)]) for p in m.plugins]
        return loaded + [cls("failed", f.package, f.package, f.reason, []) for f in m.failures]


def list_plugins() -> Operation[list[Plugin]]:
    return Plugin.all_of((yield "ListPlugins", plugins_pb2.ListPluginsRequest()))
