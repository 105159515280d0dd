"""A database in memory, in which rows from elsewhere go through the same migrations."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa

from prequent.store.database import migrate

_MODEL = {"id": 1, "name": "scratch", "request_id": "", "created_at": 0.0, "log_bytes": 0}


class Scratch:
    """It holds one model, whose rows come and go without their `model_id`."""

    def __init__(self, connection: sa.Connection) -> None:
        self._connection, self._metadata = connection, sa.MetaData()

    def migrate(self, revision: str) -> None:
        migrate(self._connection, revision)
        self._metadata = sa.MetaData()

    def has(self, name: str) -> bool:
        return sa.inspect(self._connection).has_table(name)

    def table(self, name: str) -> sa.Table:
        """As the migrations so far have left it."""
        return sa.Table(name, self._metadata, autoload_with=self._connection)

    def insert(self, name: str, rows: Sequence[Mapping[str, Any]]) -> None:
        if rows:
            self._connection.execute(self.table(name).insert().values(model_id=_MODEL["id"]), rows)

    def rows(self, name: str) -> list[dict[str, Any]]:
        table = self.table(name)
        query = sa.select(*(column for column in table.c if column.name != "model_id"))
        found = self._connection.execute(query.order_by(*table.primary_key))
        return [row._asdict() for row in found]


@contextmanager
def scratch_at(revision: str) -> Iterator[Scratch]:
    engine = sa.create_engine("sqlite://", poolclass=sa.NullPool)
    with engine.begin() as connection:
        scratch = Scratch(connection)
        scratch.migrate("0001")  # whose columns of a model are the ones known here
        connection.execute(scratch.table("models").insert(), _MODEL)
        scratch.migrate(revision)
        yield scratch
