"""Pagers' pages, and what sinks' receivers refused."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    texts = ("model_name", "summary", "severity", "node", "kind", "outcome")
    op.create_table(
        "pages",
        sa.Column("sink", sa.Text, primary_key=True),
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("model", sa.Integer, sa.ForeignKey("models.id", ondelete="SET NULL")),
        *(sa.Column(name, sa.Text, nullable=False) for name in texts),
        *(sa.Column(n, sa.BigInteger, nullable=False) for n in ("incident", "cause", "revision")),
        *(sa.Column(name, sa.JSON, nullable=False) for name in ("alerts", "slice")),
        *(sa.Column(name, sa.Boolean, nullable=False) for name in ("acknowledged", "muted")),
        sa.Column("opened_at", sa.Double, nullable=False),
        sa.Column("ended_at", sa.Double),
        sa.Column("sent", sa.JSON),
    )
    op.create_table(
        "sink_refusals",
        sa.Column("sink", sa.Text, primary_key=True),
        sa.Column("key", sa.Text, primary_key=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("model_name", "subject", "reason")),
        sa.Column("created_at", sa.Double, nullable=False),
    )
