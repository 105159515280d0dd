"""The call that lists the plugins."""

from prequent.api.handlers.base import BaseHandlers
from prequent.plugin.registry import Registry
from prequent.service.tokens import caller_prefix
from prequent_client.v1 import plugins_pb2


class PluginHandlers(BaseHandlers):
    async def ListPlugins(
        self, _: plugins_pb2.ListPluginsRequest
    ) -> plugins_pb2.ListPluginsResponse:
        # A sink's error may be about any model.
        failures = {} if caller_prefix.get() else self._service.sinks.failures
        return _plugins(self._service.registry, failures)


def _plugins(registry: Registry, failing_sinks: dict[str, str]) -> plugins_pb2.ListPluginsResponse:
    message = plugins_pb2.ListPluginsResponse(failures=[vars(each) for each in registry.failures])
    for name, reason in failing_sinks.items():
        message.failures.add(package=f"sink {name}", reason=reason)
    for _, plugin in sorted(registry.plugins.items()):
        message.plugins.add(
            kind=plugin.kind,
            name=plugin.name,
            package=plugin.package,
            summary=plugin.summary,
            options=[vars(option) for option in plugin.options],
        )
    return message
