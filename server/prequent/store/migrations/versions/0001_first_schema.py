"""The first schema."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def _create_for_model(name: str, key: dict[str, Any], optional: Any = None, **others: Any) -> None:
    op.create_table(
        name,
        sa.Column("model_id", sa.Integer, sa.ForeignKey("models.id"), primary_key=True),
        *(sa.Column(column, kind, primary_key=True) for column, kind in key.items()),
        *(sa.Column(column, kind, nullable=False) for column, kind in others.items()),
        *(sa.Column(column, kind) for column, kind in (optional or {}).items()),
    )


def upgrade() -> None:
    big, text, real, blob = sa.BigInteger, sa.Text, sa.Double, sa.LargeBinary
    op.create_table(
        "replicas",
        sa.Column("epoch", sa.Integer, primary_key=True),
        sa.Column("address", text, nullable=False),
        sa.Column("expires_at", real, nullable=False),
    )
    op.create_table(
        "tokens",
        sa.Column("name", text, primary_key=True),
        sa.Column("role", text, nullable=False),
        sa.Column("prefix", text, nullable=False),
        sa.Column("created_at", real, nullable=False),
        sa.Column("digest", blob, nullable=False),
        sa.Column("revoked", sa.Boolean, nullable=False),
    )
    op.create_table(
        "models",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("name", text().with_variant(text(collation="C"), "postgresql"), unique=True),
        sa.Column("request_id", text, nullable=False),
        sa.Column("created_at", real, nullable=False),
        sa.Column("log_bytes", big, nullable=False),
        sa.Column("owner", sa.Integer, sa.ForeignKey("replicas.epoch", ondelete="SET NULL")),
        sa.Column("trend", sa.JSON),
        sqlite_autoincrement=True,
    )
    _create_for_model("log", {"position": big}, kind=text, rows_after=big, payload=blob)
    _create_for_model("snapshots", {"position": big}, rows_after=big)
    _create_for_model("snapshot_parts", {"position": big, "part": sa.Integer}, payload=blob)
    _create_for_model(
        "receipts",
        {"producer_id": text, "sequence": big},
        created_at=real,
        digest=blob,
        payload=blob,
    )
    alert: dict[str, Any] = {
        "optional": {"time": real, "changed_time": real},
        **dict.fromkeys(("node", "kind", "state", "severity", "peak_severity"), text),
        **dict.fromkeys(("summary", "note"), text),
        **dict.fromkeys(("raised_at", "changed_at", "revised_at", "revision", "incident"), big),
        **dict.fromkeys(("evidence", "size", "support", "updated_at"), real),
        "effects": sa.JSON,
        "acknowledged": sa.Boolean,
    }
    _create_for_model("alerts", {"id": big}, **alert)
    _create_for_model("alert_events", {"sequence": big}, type=text, id=big, **alert)
    _create_for_model("sink_cursors", {"sink": text}, sequence=big)
    _create_for_model(
        "feeds",
        {"feed": text},
        **dict.fromkeys(("messages", "rows_learned", "set_aside"), big),
        **dict.fromkeys(("unknown_columns", "habits", "gaps"), sa.JSON),
        updated_at=real,
    )
    _create_for_model(
        "feed_positions", {"feed": text, "part": text}, at_offset=big, generation=text, mark=text
    )
    _create_for_model(
        "feed_set_aside",
        {"feed": text, "slot": sa.Integer},
        **dict.fromkeys(("number", "at_offset", "piece"), big),
        **dict.fromkeys(("part", "reason", "excerpt"), text),
        created_at=real,
    )
    _create_for_model(
        "versions", {"version": big}, starts_at=big, reason=text, edges=sa.JSON, created_at=real
    )
    _create_for_model(
        "jobs",
        {"id": big},
        **dict.fromkeys(("kind", "request_id", "state", "activity", "error_kind", "error"), text),
        progress=real,
        created_at=real,
        optional={"ended_at": real},
        request=blob,
        payload=blob,
    )
    _create_for_model(
        "detectors",
        {"name": text},
        settings=sa.JSON,
        **dict.fromkeys(("first_row", "fitted_at", "next_row", "rows_scored"), big),
        error=text,
    )
    _create_for_model(
        "strange_rows",
        {"detector": text, "row_number": big},
        score=real,
        tail=real,
        blamed=sa.JSON,
        cells=sa.JSON,
    )
    _create_for_model(
        "monitor_history",
        {"rows_after": big, "node": text},
        rows_scored=big,
        **dict.fromkeys(("score", "expected", "variance", "evidence"), real),
    )
    if op.get_bind().dialect.name == "postgresql":
        # These are packed already, and PostgreSQL's attempt to pack them again is slow.
        for table in ("log", "snapshot_parts", "receipts"):
            op.execute(f"ALTER TABLE {table} ALTER payload SET STORAGE EXTERNAL")
