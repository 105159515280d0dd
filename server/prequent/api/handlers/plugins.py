"""The call that lists the plugins, and the sinks that are made from them."""

from collections.abc import Sequence

from prequent.api.handlers.base import BaseHandlers
from prequent.plugin.registry import Registry
from prequent.service.alerts.messages import set_time
from prequent.service.alerts.sinks import SinkStatus
from prequent.service.tokens import caller_prefix
from prequent_client.v1 import plugins_pb2


class PluginHandlers(BaseHandlers):
    async def ListPlugins(
        self, _: plugins_pb2.ListPluginsRequest
    ) -> plugins_pb2.ListPluginsResponse:
        # A sink's route, error and refusals may be about any model.
        sinks = [] if caller_prefix.get() else await self._service.sinks.statuses()
        return _plugins(self._service.registry, sinks)


def _plugins(registry: Registry, sinks: Sequence[SinkStatus]) -> plugins_pb2.ListPluginsResponse:
    message = plugins_pb2.ListPluginsResponse(failures=[vars(each) for each in registry.failures])
    for sink in sinks:
        if sink.error:
            message.failures.add(package=f"sink {sink.outlet.name}", reason=sink.error)
    for _, plugin in sorted(registry.plugins.items()):
        message.plugins.add(
            kind=plugin.kind,
            name=plugin.name,
            package=plugin.package,
            summary=plugin.summary,
            options=[vars(option) for option in plugin.options],
            sinks=[_sink(sink) for sink in sinks if sink.outlet.plugin == plugin],
        )
    return message


def _sink(status: SinkStatus) -> plugins_pb2.SinkStatus:
    outlet = status.outlet
    message = plugins_pb2.SinkStatus(
        name=outlet.name,
        min_severity=outlet.severities[0],
        models=outlet.models,
        columns=outlet.columns,
        error=status.error,
        open_pages=status.open_pages if outlet.is_pager else None,
    )
    for refusal in status.refusals:
        added = message.refusals.add(
            model=refusal["model_name"], subject=refusal["subject"], reason=refusal["reason"]
        )
        set_time(added.create_time, refusal["created_at"])
    return message
