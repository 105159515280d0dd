"""CRC-32s of log entries, snapshots and receipts. Neither database notices a changed byte in those.

Each covers what places its row as well as the payload. It is NULL, and so unchecked, only in a row
from a replica that had not been upgraded yet. What is covered is part of the stored format.
"""

import zlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import sqlalchemy as sa

from prequent.errors import StoreError, quoted
from prequent.store.schema import log, receipts, snapshot_parts

Row = Mapping[Any, Any]


def of_entry(entry: Row) -> int:
    place = f"{entry['position']} {entry['kind']} {entry['rows_after']}"
    return _crc(place, [entry["payload"]])


def of_receipt(receipt: Row) -> int:
    place = f"{receipt['producer_id']} {receipt['sequence']}"
    return _crc(place, [receipt["digest"], receipt["payload"]])


def of_snapshot(position: int, rows_after: int, parts: Iterable[bytes]) -> int:
    return _crc(f"{position} {rows_after}", parts)


def sealed(table: sa.Table, row: Row) -> dict[str, Any]:
    """The row with its checksum, if its table is the log or the receipts."""
    checksum = _OF_ROW.get(table.name)
    return {**row, "checksum": checksum(row)} if checksum else dict(row)


def check(table: sa.Table, row: Row) -> None:
    checksum = _OF_ROW.get(table.name)
    if checksum and row.get("checksum") is not None and row["checksum"] != checksum(row):
        if table.name == log.name:
            raise StoreError(f"the model's log is damaged at entry {row['position']}")
        raise StoreError(
            f"batch {row['sequence']} of producer {quoted(row['producer_id'])} was learned, "
            "but its stored reply is damaged"
        )


def check_snapshot(snapshot: Row, parts: Iterable[bytes]) -> None:
    position = snapshot["position"]
    if snapshot["checksum"] not in (None, of_snapshot(position, snapshot["rows_after"], parts)):
        raise StoreError(f"the model's snapshot at entry {position} is damaged")


def parts_of(snapshot: Row, connection: sa.Connection) -> Iterator[bytes]:
    query = sa.select(snapshot_parts.c.payload).order_by(snapshot_parts.c.part)
    query = query.filter_by(model_id=snapshot["model_id"], position=snapshot["position"])
    with connection.execute(query.execution_options(yield_per=1)) as parts:
        yield from parts.scalars()


def _crc(place: str, parts: Iterable[bytes]) -> int:
    crc = zlib.crc32(place.encode())
    for part in parts:
        crc = zlib.crc32(part, crc)
    return crc


_OF_ROW = {log.name: of_entry, receipts.name: of_receipt}
