"""The call on feeds."""

from functools import partial

from prequent.api.handlers import convert
from prequent.api.handlers.base import BaseHandlers
from prequent.errors import NotFound
from prequent.service.alerts.messages import set_time
from prequent.service.feeds.running import STOPPED, WAITING
from prequent.service.ingest.host import Host
from prequent.store import feeds
from prequent_client.v1 import feeds_pb2


class FeedHandlers(BaseHandlers):
    async def ListFeeds(self, request: feeds_pb2.ListFeedsRequest) -> feeds_pb2.ListFeedsResponse:
        model = convert.model_id(request.parent)
        found = {
            runner.config.name: feeds_pb2.Feed(
                id=runner.config.name,
                plugin=runner.config.plugin.name,
                state=runner.state,
                error=runner.error,
            )
            for runner in self._service.feeds.of_model(model)
        }
        try:
            host = await self._service.host(model)
        except NotFound as error:
            if not found:
                raise
            for feed in found.values():
                feed.state, feed.error = WAITING, str(error).partition(";")[0]
        else:
            for name in await host.store.read(partial(feeds.names, host.record.id)):
                await _fill(found.setdefault(name, feeds_pb2.Feed(id=name, state=STOPPED)), host)
        return feeds_pb2.ListFeedsResponse(feeds=[found[name] for name in sorted(found)])


async def _fill(feed: feeds_pb2.Feed, host: Host) -> None:
    key = (host.record.id, feed.id)
    progress, positions = await host.store.read(partial(feeds.standing, *key))
    feed.messages, feed.rows = progress.messages, progress.rows_learned
    feed.set_aside = progress.set_aside
    feed.positions.update({part: position.offset for part, position in positions.items()})
    feed.unknown_columns.update(progress.unknown_columns)
    set_time(feed.update_time, progress.updated_at)
    for seconds, reason in progress.gaps:
        set_time(feed.gaps.add(reason=reason).create_time, seconds)
    latest = await host.store.read(partial(feeds.latest_set_aside, *key))
    # An excerpt that was stored before an upgrade may hold ignored columns.
    has_excerpts = any(record.excerpt for record in latest)
    is_shown = has_excerpts and not (await host.view()).model.spec.ignore
    for record in latest:
        message = feed.latest_set_aside.add(
            partition=record.part,
            offset=record.at_offset,
            piece=record.piece,
            reason=record.reason,
            text=record.excerpt if is_shown else "",
        )
        set_time(message.create_time, record.created_at)
