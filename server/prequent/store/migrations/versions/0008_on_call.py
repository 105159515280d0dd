"""Mutes, and what people decided. Earlier alerts are not muted."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    for table in ("alerts", "alert_events"):
        muted = sa.Column("muted", sa.Boolean, nullable=False, server_default=sa.false())
        op.add_column(table, muted)
    op.create_table(
        "mutes",
        sa.Column("model_id", sa.Integer, sa.ForeignKey("models.id"), primary_key=True),
        sa.Column("rules", sa.JSON, nullable=False),
        sa.Column("expires_at", sa.Double),
    )
    texts = ("action", "subject", "note", "made_by", "token")
    op.create_table(
        "decisions",
        sa.Column("model_id", sa.Integer, sa.ForeignKey("models.id"), primary_key=True),
        sa.Column("id", sa.BigInteger, primary_key=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in texts),
        sa.Column("alert", sa.BigInteger, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
    )
