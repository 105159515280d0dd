"""How each incident moved its model's metrics."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "incident_metrics",
        sa.Column("model_id", sa.Integer, sa.ForeignKey("models.id"), primary_key=True),
        sa.Column("id", sa.BigInteger, primary_key=True),
        sa.Column("question", sa.Text, nullable=False),
        sa.Column("moves", sa.JSON, nullable=False),
    )
