"""Each alert's slice, and the counts behind it. Earlier alerts are of all rows."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    for table in ("alerts", "alert_events"):
        op.add_column(table, sa.Column("slice", sa.JSON, nullable=False, server_default="{}"))
    op.create_table(
        "alert_changes",
        sa.Column("model_id", sa.Integer, sa.ForeignKey("models.id"), primary_key=True),
        sa.Column("id", sa.BigInteger, primary_key=True),
        sa.Column("revision", sa.BigInteger, nullable=False),
        sa.Column("question", sa.Text, nullable=False),
        sa.Column("counts", sa.JSON(none_as_null=True)),
    )
