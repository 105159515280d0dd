"""What each alert's sentence says, which earlier alerts lack, and indexes for the urgent ones."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    for table in ("alerts", "alert_events"):
        op.add_column(table, sa.Column("statement", sa.JSON(none_as_null=True)))
    op.create_index("alerts_by_incident", "alerts", ["model_id", "incident", "id"])
    by_state = ["model_id", "state", "updated_at", "incident"]
    op.create_index("alerts_by_state", "alerts", by_state)
    waits = sa.text("NOT acknowledged AND NOT muted AND outcome <> 'dismissed'")
    op.create_index(
        "alerts_waiting", "alerts", by_state, sqlite_where=waits, postgresql_where=waits
    )
