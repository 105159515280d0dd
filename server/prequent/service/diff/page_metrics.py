"""What a page says of its model's metrics, which is added as the page is sent."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from functools import partial

import sqlalchemy as sa

from prequent.alerts.alert import MERGED
from prequent.errors import PrequentError
from prequent.service.diff.incidents import IncidentMetrics, Move, blamed_by, sentences
from prequent.service.ingest.host import Host
from prequent.state import stored
from prequent.store.alerts import Columns, row_with_id
from prequent.store.incidents import members_of
from prequent.store.schema import incident_metrics
from prequent.store.store import Store

WAIT_SECONDS = 5.0
"""The longest that a page waits for its metrics to be worked out."""
_logger = logging.getLogger(__name__)


class PageMetrics:
    def __init__(
        self, store: Store, metrics: IncidentMetrics, find: Callable[[str], Awaitable[Host]]
    ) -> None:
        self._store, self._metrics, self._find = store, metrics, find

    async def sentences(self, page: Columns, is_news: bool) -> str:
        """Only news has them worked out afresh. No failure here may keep a page from going out."""
        if page["model"] is None:
            return ""
        try:
            told = await self._store.read(partial(_stored, page))
            if told is not None and is_news:
                await self._work_out(page)
                told = await self._store.read(partial(_stored, page))
        except Exception as error:
            trace = None if isinstance(error, PrequentError) else error
            _logger.warning("a page goes without its metrics: %s", error, exc_info=trace)
            return ""
        return told or ""

    async def _work_out(self, page: Columns) -> None:
        try:
            async with asyncio.timeout(WAIT_SECONDS):
                host = await self._find(page["model_name"])
                model = (await host.view()).model
                await self._metrics.catch_up(host, model, only={page["incident"]})
        except TimeoutError:
            _logger.info("a page waits no longer for its metrics, and has any from before")


def _stored(page: Columns, connection: sa.Connection) -> str | None:
    """None if the model has no metrics. A muted alert is to blame for none."""
    if not (record := row_with_id(incident_metrics, page["model"], page["incident"], connection)):
        return None
    members = members_of(page["model"], [page["incident"]], connection)
    told = (alert for alert in members if alert["state"] != MERGED and not alert["muted"])
    blamed = blamed_by((alert["node"], alert["slice"]) for alert in told)
    return sentences(stored.from_json(list[Move], record["moves"]), blamed)
