"""One of several servers on a PostgreSQL database: which models it owns, and who has the rest.

A new model goes to the replica with the fewest. Models then move until the numbers differ by at
most one. Calls wait for a move, and open streams end with UNAVAILABLE. Replicas need the same
database role, since one that takes over ends the transactions of another that is paused.
"""

import asyncio
import logging
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Protocol

from prequent.errors import PrequentError, StoreError, Unavailable, quoted
from prequent.store import owners
from prequent.store.leases import Lease, unexpired
from prequent.store.queries import ModelRecord
from prequent.store.store import Store

_MOST_MOVES = 50
"""In one round, so that calls on other models are never held up for long."""
_LOOK_SECONDS = 0.1
_logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Peer:
    address: str
    gone: asyncio.Event = field(default_factory=asyncio.Event)
    """Set once its lease has ended, or this replica is stopping."""


class OwnedElsewhere(Unavailable):
    def __init__(self, record: ModelRecord, peer: Peer) -> None:
        super().__init__(f"the model {quoted(record.name)} is moving between replicas")
        self.record, self.peer = record, peer


class Tenant(Protocol):
    """What a replica's service does as models come and go."""

    async def take_up(self) -> None: ...

    def easiest_to_move(self, names: Sequence[str]) -> list[str]: ...

    async def hand_over(self, name: str, to: int) -> None: ...


class Replicas:
    def __init__(self, store: Store, tenant: Tenant) -> None:
        self._store, self._tenant = store, tenant
        self.lost = asyncio.Event()
        """Once this is set, nothing in memory can be trusted, and the service must start afresh."""
        self._renewed = asyncio.Event()
        self._peers: dict[int, Peer] = {}
        self.lately_seen: dict[str, Peer] = {}
        """The owners of other replicas' models, as found in this round."""
        self._counts: Counter[int] = Counter()
        self._holding = (0, 0)
        self._task: asyncio.Task[None] | None = None

    @property
    def lease(self) -> Lease:
        assert self._store.lease
        return self._store.lease

    @property
    def count(self) -> int:
        return len(self.lease.roster)

    async def join(self, address: str, seconds: float) -> None:
        wake = partial(asyncio.get_running_loop().call_soon_threadsafe, self._renewed.set)
        await self._store.take_lease(address, seconds, wake)

    async def start(self) -> None:
        """Take a share of the models now, and again after each renewal of the lease."""
        await self.run_round()
        self._task = asyncio.create_task(self._repeat())

    def stop(self) -> None:
        if self._task:
            self._task.cancel()
        for peer in self._peers.values():
            peer.gone.set()

    def check_lease(self) -> None:
        if not self.lease.is_held:
            raise Unavailable("this replica cannot renew its lease on the database")

    async def claim(self, record: ModelRecord) -> None:
        """Raise OwnedElsewhere unless the model is this replica's, or was nobody's."""
        owner = await self._store.read(partial(owners.owner_of, record.id))
        if owner is None or owner[0] == self.lease.epoch:
            # A write also settles a deletion whose commit was in doubt.
            owner = await self._store.write(partial(owners.claim, record.id, self.lease.epoch))
        epoch, address = owner
        if epoch != self.lease.epoch:
            peer = self.lately_seen[record.name] = self._peers.setdefault(epoch, Peer(address))
            raise OwnedElsewhere(record, peer)

    def place(self) -> int:
        """The replica that should have a new model. This one wins a tie."""
        epoch = min(self.lease.roster, key=lambda n: (self._counts[n], n != self.lease.epoch))
        self._counts[epoch] += 1
        return epoch

    async def release(self, model_id: int, to: int) -> None:
        try:
            await self._store.write(partial(owners.move, model_id, self.lease.epoch, to))
        except PrequentError:
            # The move may yet commit, after this replica has taken the model up again.
            self.lease.is_lost = True
            raise

    async def run_round(self) -> None:
        """Adopt a fair share of the models that have no owner, and pass on any surplus."""
        epoch, roster = self.lease.epoch, self.lease.roster
        self.lately_seen.clear()
        if unlisted := self._peers.keys() - roster.keys():  # gone, or only just joined
            for gone in unlisted.difference(await self._store.read(owners.epochs)):
                self._peers.pop(gone).gone.set()
        found = await self._store.read(owners.holdings)
        counts = self._counts = Counter({n: found[n][0] for n in roster if n in found})
        share = -(-sum(count for count, _ in found.values()) // len(roster))
        if is_adopting := None in found and counts[epoch] < share:
            await self._store.write(partial(owners.adopt, epoch, share - counts[epoch]))
        holding = found.get(epoch, (0, 0))
        if is_adopting or holding != self._holding:
            await self._tenant.take_up()
            self._holding = holding
        if None not in found:
            await self._pass_on_surplus(epoch, min(roster, key=lambda n: counts[n]), share)

    async def _pass_on_surplus(self, epoch: int, to: int, share: int) -> None:
        held, other = self._counts[epoch], self._counts[to]
        if (surplus := min((held - other) // 2, max(held - share, 1), _MOST_MOVES)) > 0:
            names = await self._store.read(partial(owners.names_owned_by, epoch))
            for name in self._tenant.easiest_to_move(names)[:surplus]:
                await asyncio.shield(self._tenant.hand_over(name, to))

    async def _repeat(self) -> None:
        while not self.lease.is_lost:
            await self._renewed.wait()
            self._renewed.clear()
            try:
                with suppress(PrequentError):  # the store has logged it
                    await self.run_round()
            except Exception:
                _logger.exception("sharing out the models failed")
        self.lost.set()


async def check_alone(store: Store) -> None:
    """Keep an embedded server off a database that replicas are serving.

    It would be given a share of their models, though they cannot reach it and it runs no feed or
    sink. A lease that is renewed has a server behind it. One that a crash left is waited out.
    """
    first = leases = await store.read(unexpired)
    while leases:
        for address, _ in leases - first:
            raise StoreError(
                f"another server is using the database, at {address}; connect to it with a Client"
            )
        await asyncio.sleep(_LOOK_SECONDS)
        leases = await store.read(unexpired)
