"""The offsets from UTC of an alert's times. Earlier alerts were shown in UTC, and still are."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    for table in ("alerts", "alert_events"):
        for name in ("utc_offset_seconds", "changed_utc_offset_seconds"):
            op.add_column(table, sa.Column(name, sa.Integer, nullable=False, server_default="0"))
