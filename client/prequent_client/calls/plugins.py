"""The plugins that a server has loaded, and its sinks."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

from prequent_client.calls.operations import Operation
from prequent_client.v1 import plugins_pb2


@dataclass(frozen=True)
class PluginOption:
    name: str
    type: str
    default: str


@dataclass(frozen=True)
class SinkRefusal:
    model: str
    subject: str
    reason: str
    created: datetime


@dataclass(frozen=True)
class SinkStatus:
    """The fields are described in plugins.proto."""

    name: str
    plugin: str
    min_severity: str
    models: list[str]
    columns: list[str]
    error: str
    open_pages: int | None
    refusals: list[SinkRefusal]

    @classmethod
    def of(cls, m: plugins_pb2.SinkStatus, plugin: str) -> "SinkStatus":
        refusals = [
            SinkRefusal(r.model, r.subject, r.reason, r.create_time.ToDatetime(UTC))
            for r in m.refusals
        ]
        route = (m.min_severity, list(m.models), list(m.columns))
        open_pages = m.open_pages if m.HasField("open_pages") else None
        return cls(m.name, plugin, *route, m.error, open_pages, refusals)


@dataclass(frozen=True)
class Plugin:
    kind: str
    """A package that did not load, or a failing sink, is "failed", with why as its summary."""
    name: str
    package: str
    summary: str
    options: list[PluginOption]
    sinks: list[SinkStatus] = field(default_factory=list)
    """The server's sinks that are made from it."""

    @classmethod
    def of(cls, m: plugins_pb2.Plugin) -> "Plugin":
        options = [PluginOption(o.name, o.type, o.default) for o in m.options]
        sinks = [SinkStatus.of(sink, m.name) for sink in m.sinks]
        return cls(m.kind, m.name, m.package, m.summary, options, sinks)

    @classmethod
    def all_of(cls, m: plugins_pb2.ListPluginsResponse) -> list["Plugin"]:
        loaded = list(map(cls.of, m.plugins))
        return loaded + [cls("failed", f.package, f.package, f.reason, []) for f in m.failures]


def list_plugins() -> Operation[list[Plugin]]:
    return Plugin.all_of((yield "ListPlugins", plugins_pb2.ListPluginsRequest()))
