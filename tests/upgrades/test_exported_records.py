"""An export's records go through the migrations that came after it."""

import io
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from prequent.errors import InvalidInput
from prequent.service.transfer import archive, archive_records
from prequent.store import database, schema
from tests.upgrades.support import releases, unpack

TRIAL = """
import sqlalchemy as sa
from alembic import op

revision, down_revision = "trial", "{latest}"


def upgrade():
    op.add_column("alerts", sa.Column("delay", sa.BigInteger))
    op.execute("UPDATE alerts SET delay = raised_at - changed_at")
    with op.batch_alter_table("alerts") as alerts:
        alerts.alter_column("delay", nullable=False)
"""


@pytest.fixture
def released(tmp_path):
    with unpack(releases()[0], "lawn.prequent", tmp_path).open("rb") as file:
        return archive.read(file)


def test_a_later_migration_adds_and_fills_a_column(released, tmp_path, monkeypatch):
    written = b"".join(archive.write(archive_records.upgraded(released)))
    present = archive.read(io.BytesIO(written))
    assert (released.revision, present.revision) == ("0001", schema.REVISION)

    scripts = shutil.copytree(Path(database.__file__).with_name("migrations"), tmp_path / "scripts")
    (scripts / "versions" / "trial.py").write_text(TRIAL.format(latest=schema.REVISION))
    monkeypatch.setattr(database, "_SCRIPTS", str(scripts))
    monkeypatch.setattr(schema, "REVISION", "trial")
    assert released.alerts
    for found in (released, present):
        later = archive_records.upgraded(found)
        for before, after in zip(released.alerts, later.alerts, strict=True):
            assert after.items() >= before.items()
            assert after["delay"] == before["raised_at"] - before["changed_at"]
        assert (later.versions, later.detectors) == (released.versions, released.detectors)


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        ({"id": 2**63}, "alert 1 is wrong at 'id'"),
        ({"node": None}, "alert 1 is wrong at 'node'"),
        ({"size": "large"}, "alert 1 is wrong at 'size'"),
        ({"size": float("nan")}, "cannot be upgraded"),
        ({"colour": "red"}, "alert 1 is wrong at 'colour'"),
    ],
)
def test_old_records_that_their_own_schema_would_not_hold(released, edit, words):
    with pytest.raises(InvalidInput, match=words):
        archive_records.upgraded(replace(released, alerts=[released.alerts[0] | edit]))


def test_records_of_a_newer_schema_are_refused(released):
    with pytest.raises(InvalidInput, match="schema '9999', from a newer Prequent"):
        archive_records.upgraded(replace(released, revision="9999"))
