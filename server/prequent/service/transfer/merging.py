"""Make a model from the sum of several, whichever replicas own them."""

import asyncio
import math
from collections import Counter
from collections.abc import Sequence

from prequent.encoding.batch import Batch
from prequent.errors import InvalidInput, LimitExceeded, PrequentError, quoted
from prequent.model.lineage import Source
from prequent.model.model import Model
from prequent.model.shards import Merger
from prequent.service.ingest.host import Host
from prequent.service.rows.retained import Retained, read_retained
from prequent.service.service import Service

MOST_SHARDS = 256
_SAMPLED_CELLS = 4_000_000
"""Of all the shards' rows, for a target's predictor."""


async def merge(service: Service, name: str, request_id: str, shards: Sequence[str]) -> Host:
    _check(shards)
    merger, failure = Merger(), None
    try:
        share = await _sampled_share(service, shards)
        for shard in shards:  # one at a time, so that only a few are ever in memory
            host = await service.visit(shard)
            source = Source(host.record.name, host.record.created_at)
            wanted = math.ceil(share * (await host.view()).model.rows)
            await asyncio.to_thread(_add, merger, source, await read_retained(host, wanted))
    except PrequentError as error:
        failure = error

    def build() -> Model:
        """A retry never gets here, so it succeeds whatever has become of the shards."""
        if failure:
            raise failure
        return merger.merged()

    return await service.create_model(name, request_id, build)


async def _sampled_share(service: Service, shards: Sequence[str]) -> float:
    """The same of each, so that the sample has the shards in their true proportions."""
    cells = 0
    for shard in shards:
        model = (await (await service.visit(shard)).view()).model
        if not (cells or model.spec.options.target):
            return 0.0
        cells += max(model.rows * len(model.design.coders), 1)
    return min(_SAMPLED_CELLS / cells, 1.0)


def _add(merger: Merger, source: Source, retained: Retained) -> None:
    sample = retained.kept_batch() if retained.size else Batch(0, {})
    merger.add(source, retained.model, sample.without(retained.model.design.unwatched_columns))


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
