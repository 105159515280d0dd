"""What uploads set aside, and the options of jobs."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.create_table(
        "uploads",
        sa.Column("model_id", sa.Integer, sa.ForeignKey("models.id"), primary_key=True),
        sa.Column("fingerprint", sa.Text, primary_key=True),
        sa.Column("file_name", sa.Text, nullable=False),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("rows_read", "set_aside")),
        sa.Column("bad_rows", sa.JSON, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
    )
    op.add_column("jobs", sa.Column("options", sa.LargeBinary))
    # A search kept only a digest of its request.
    op.execute("UPDATE jobs SET options = request WHERE kind = 'fit_em'")
