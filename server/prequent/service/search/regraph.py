"""Give a model another graph, with tables rebuilt from its retained rows.

A family that is unchanged keeps its table. Under a `network` prior, a new family's prior is the
distribution that the old prior implies for it.
"""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from prequent.errors import InvalidInput
from prequent.model.events import Rollback
from prequent.model.model import Model
from prequent.model.shards import check_relearnable
from prequent.network.graph import Edge
from prequent.options import Options
from prequent.service.ingest import entries
from prequent.service.ingest.host import Host
from prequent.service.ingest.working_state import WorkingState
from prequent.service.rows.retained import Retained, read_retained
from prequent.store import queries
from prequent.store.store import Inserts


def check(model: Model, options: Options | None = None) -> None:
    """`options` are those that it is about to take."""
    if (options or model.learner.tables.options).forgetting == "frozen":
        raise InvalidInput("the model is frozen, so its graph cannot change")
    check_relearnable(model)


@dataclass(frozen=True)
class Rebuilt:
    """A copy of the model under the new graph, which was made away from its writer."""

    clone: Model
    position: int

    async def catch_up(self, state: WorkingState) -> Rollback[Model]:
        """In the writer's turn, learn the rows that have come since. Gives the event to log."""
        store, position = state.context.store, self.position
        await store.write(lambda _: None)  # waits for the writer's commits
        while position < state.position:
            page = await store.read(partial(queries.log_after, state.model_id, position))
            await state.context.threads.run(self._learn, page)
            position = page[-1].position
        return Rollback(self.clone)

    def _learn(self, page: Sequence[Any]) -> None:
        changed = InvalidInput("the model changed while its tables were rebuilt; try again")
        if not page:
            raise changed
        for entry in page:
            if entry.kind in (entries.TRIAL, entries.SET_ASIDE):
                continue
            if entry.kind in (entries.TICK, entries.RULING, entries.SET_ASIDE):
                self.clone.replay(entries.to_event(entry.kind, entry.payload))
                continue
            if entry.kind != entries.ROWS:
                raise changed
            # Compaction may have merged this entry with some that the copy has seen.
            batch = entries.to_rows(entry.payload)
            if (seen := self.clone.rows - entry.rows_after + batch.size) < 0:
                raise changed
            self.clone.replay(batch.slice(seen, batch.size))


async def rebuild(host: Host, edges: Sequence[Edge], reason: str, is_learned: bool) -> Rebuilt:
    def build(retained: Retained) -> Model:
        check(clone := retained.model.copy())
        if clone.rows and not retained.size and set(edges) != set(clone.design.edges):
            raise InvalidInput("the model retains no rows, so its new tables would be empty")
        clone.regraph(edges, reason, is_learned, retained.kept_batch())
        return clone

    retained = await read_retained(host)
    return Rebuilt(await asyncio.to_thread(build, retained), retained.view.position)


async def set_graph(host: Host, edges: Sequence[Edge]) -> None:
    model = (await host.view()).model
    if set(edges) == set(model.learner.design.edges) and model.design.is_pinned:
        return  # as for a retry

    async def apply(state: WorkingState) -> tuple[None, Inserts]:
        return None, await state.apply(await rebuilt.catch_up(state))

    with host.upkeep.keeping_rows():
        rebuilt = await rebuild(host, edges, "a graph was given", is_learned=False)
        await host.submit(apply)
