"""How and when an alert ended. Those that have already settled keep an empty outcome."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    for table in ("alerts", "alert_events"):
        op.add_column(table, sa.Column("outcome", sa.Text, nullable=False, server_default=""))
        op.add_column(table, sa.Column("ended_at", sa.BigInteger))
        op.add_column(table, sa.Column("ended_time", sa.Double))
        offset = sa.Column(
            "ended_utc_offset_seconds", sa.Integer, nullable=False, server_default="0"
        )
        op.add_column(table, offset)
