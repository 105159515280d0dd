"""Keep an embedded server off a database that replicas are serving.

It would be given a share of their models, though they cannot reach it and it runs no feed or sink.
"""

import asyncio

import sqlalchemy as sa

from prequent.errors import StoreError
from prequent.store.leases import HAS_EXPIRED
from prequent.store.schema import replicas
from prequent.store.store import Store

_LOOK_SECONDS = 0.1
_LEASES = sa.select(replicas.c.address, replicas.c.expires_at).where(~HAS_EXPIRED)


async def check_alone(store: Store) -> None:
    """A lease that is renewed has a server behind it. One that a crash left is waited out."""
    first = leases = await store.read(_leases)
    while leases:
        for address, _ in leases - first:
            raise StoreError(
                f"another server is using the database, at {address}; connect to it with a Client"
            )
        await asyncio.sleep(_LOOK_SECONDS)
        leases = await store.read(_leases)


def _leases(connection: sa.Connection) -> set[tuple[str, float]]:
    return {(address, expiry) for address, expiry in connection.execute(_LEASES)}
