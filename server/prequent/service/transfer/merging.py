"""Make a model from the sum of several, whichever replicas own them."""

import asyncio
from collections import Counter
from collections.abc import Sequence

from prequent.errors import InvalidInput, LimitExceeded, PrequentError, quoted
from prequent.model.lineage import Source
from prequent.model.model import Model
from prequent.model.shards import Merger
from prequent.service.ingest.host import Host
from prequent.service.service import Service

MOST_SHARDS = 256


async def merge(service: Service, name: str, request_id: str, shards: Sequence[str]) -> Host:
    _check(shards)
    merger, failure = Merger(), None
    try:
        for shard in shards:  # one at a time, so that only a few are ever in memory
            host = await service.visit(shard)
            source = Source(host.record.name, host.record.created_at)
            await asyncio.to_thread(merger.add, source, (await host.view()).model)
    except PrequentError as error:
        failure = error

    def build() -> Model:
        """A retry never gets here, so it succeeds whatever has become of the shards."""
        if failure:
            raise failure
        return merger.merged()

    return await service.create_model(name, request_id, build)


def _check(shards: Sequence[str]) -> None:
    if not shards:
        raise InvalidInput("a merge needs at least one shard")
    if len(shards) > MOST_SHARDS:
        raise LimitExceeded(
            f"{len(shards):,} shards; the limit is {MOST_SHARDS}, so merge in steps"
        )
    [(shard, times)] = Counter(shards).most_common(1)
    if times > 1:
        raise InvalidInput(
            f"the shard {quoted(shard)} is named {times} times, and its rows would count as often"
        )
