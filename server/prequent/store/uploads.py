"""The rows that posted files had set aside. Each function takes the connection last."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any

import sqlalchemy as sa

from prequent.store import queries
from prequent.store.schema import uploads

UPLOADS_KEPT = 20


@dataclass(frozen=True)
class Upload:
    fingerprint: str
    file_name: str
    rows_read: int
    set_aside: int
    bad_rows: Sequence[Mapping[str, Any]]
    """Each has a `reason`, and a `line` or a `row`."""
    created_at: float


def add(model: str, upload: Upload, replaces: bool, connection: sa.Connection) -> None:
    """`replaces` says whether it takes the place of a record of the same file."""
    if (record := queries.find_model(model, connection)) is None:
        return
    others = [each.fingerprint for each in latest(record.id, connection)]
    if upload.fingerprint in others:
        if not replaces:
            return
        others.remove(upload.fingerprint)
    is_kept = uploads.c.fingerprint.in_(others[: UPLOADS_KEPT - 1])
    connection.execute(uploads.delete().where(uploads.c.model_id == record.id, ~is_kept))
    connection.execute(uploads.insert(), {"model_id": record.id, **asdict(upload)})


def latest(model_id: int, connection: sa.Connection) -> list[Upload]:
    """The newest first."""
    query = sa.select(*(uploads.c[each.name] for each in fields(Upload)))
    query = query.filter_by(model_id=model_id).order_by(uploads.c.created_at.desc())
    return [Upload(*row) for row in connection.execute(query)]
