"""Checksums, the numbers that a restore skips, and a table for trial writes."""

import zlib
from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"
_PAGE_ROWS = 10_000


def upgrade() -> None:
    op.add_column("models", sa.Column("numbered_after", sa.BigInteger))
    op.create_table("probes", sa.Column("payload", sa.LargeBinary, nullable=False))
    by_position, by_sequence = ["position"], ["producer_id", "sequence"]
    _add_checksums("log", by_position, ["position", "kind", "rows_after"], "payload FROM log")
    _add_checksums("receipts", by_sequence, by_sequence, "digest, payload FROM receipts")
    parts = "payload FROM snapshot_parts"
    _add_checksums("snapshots", by_position, ["position", "rows_after"], parts, "ORDER BY part")


def _add_checksums(
    table: str, key: list[str], place: list[str], content: str, order: str = ""
) -> None:
    """The CRC-32 of each row's `place`, joined by spaces, and then of its `content`."""
    op.add_column(table, sa.Column("checksum", sa.BigInteger))
    connection, key = op.get_bind(), ["model_id", *key]
    where = "WHERE " + " AND ".join(f"{name} = :{name}" for name in key)
    select = sa.text(f"SELECT {content} {where} {order}")
    update = sa.text(f"UPDATE {table} SET checksum = :checksum {where}")
    for page in _pages(table, key, place):
        for row in page:
            row["checksum"] = zlib.crc32(" ".join(str(row[name]) for name in place).encode())
            for values in connection.execute(select, row):
                for value in values:
                    row["checksum"] = zlib.crc32(value, row["checksum"])
        connection.execute(update, page)


def _pages(table: str, key: list[str], place: list[str]) -> Iterator[list[dict[str, Any]]]:
    ordered: list[sa.ColumnClause[Any]] = [sa.column(name) for name in key]
    others: list[sa.ColumnClause[Any]] = [sa.column(name) for name in place if name not in key]
    query = sa.select(*ordered, *others).select_from(sa.table(table))
    query = later = query.order_by(*ordered).limit(_PAGE_ROWS)
    while page := [row._asdict() for row in op.get_bind().execute(later)]:
        yield page
        later = query.where(sa.tuple_(*ordered) > sa.tuple_(*(page[-1][name] for name in key)))
