"""The pace of each model's rows, and the sums of periods of event time."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def _model_id() -> sa.Column[int]:
    return sa.Column("model_id", sa.Integer, sa.ForeignKey("models.id"), primary_key=True)


def upgrade() -> None:
    op.create_table(
        "paces",
        _model_id(),
        *(sa.Column(n, sa.Double, nullable=False) for n in ("heard_at", "lag", "gap", "excused")),
        sa.Column("trust", sa.Integer, nullable=False),
        sa.Column("deliveries", sa.JSON, nullable=False),
        sa.Column("due_at", sa.Double),
    )
    name = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
    op.create_table(
        "series",
        _model_id(),
        sa.Column("seconds", sa.Integer, primary_key=True),
        sa.Column("time", sa.BigInteger, primary_key=True),
        *(sa.Column(n, name, primary_key=True) for n in ("measure", "slice_column", "slice_value")),
        *(sa.Column(n, sa.Double, nullable=False) for n in ("count", "sum")),
        sqlite_with_rowid=False,
    )
    op.create_table("series_plans", _model_id(), sa.Column("plan", sa.JSON, nullable=False))
