"""The database runs out of space, or goes away, and then comes back."""

import resource
from pathlib import Path

import pytest

from prequent.api.running import in_thread
from prequent_client import Client, UnavailableError
from tests.faults.ledger import FRAME, Ledger
from tests.postgres import Cluster
from tests.service.support import DRY, LAWN, sql, wait_until


def is_refused(call):
    try:
        call()
    except UnavailableError:
        return True
    return False


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="only Linux limits another process")
def test_a_full_disk_refuses_rows_and_loses_none(process, client, db):
    """The kernel cuts a write short at the limit on a file's size, as it does on a full disk."""

    def limit_files_to(size):
        resource.prlimit(process.child.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    with Ledger(client, process.address) as ledger, Client(process.address, retry_for=0) as hasty:
        model = hasty.create_model("lawn", **LAWN)
        # First the space ends in the middle of some transaction, and then there is none at all.
        for size in (Path(f"{db}-wal").stat().st_size + 300_001, 1):
            ledger.wait_for_replies()
            limit_files_to(size)
            wait_until(lambda: is_refused(lambda: model.observe(FRAME[:60_000])))
            limit_files_to(resource.RLIM_INFINITY)
        ledger.wait_for_replies()
        assert model.table("rain").counts.sum() == model.info().rows
        assert model.info().rows % 60_000 == 0
    assert sql(db, "PRAGMA integrity_check") == [("ok",)]


@pytest.mark.usefixtures("postgres")  # which says so if there is no PostgreSQL
def test_postgresql_crashes_and_restarts_in_mid_stream(client):
    with Cluster(syncs=False) as cluster:
        db = cluster.new_database()
        with (
            in_thread(db, lease_seconds=1.5) as first,
            in_thread(db, lease_seconds=1.5) as second,
            Ledger(client, first.grpc, second.grpc) as ledger,
            Client(first.grpc, retry_for=0) as hasty,
        ):
            for outlasts_the_lease in (False, True):
                ledger.wait_for_replies()
                cluster.stop()
                try:
                    assert is_refused(hasty.list_models)
                    if outlasts_the_lease:
                        wait_until(lambda: "lease" in refusal_by(hasty))
                finally:
                    cluster.start()
            ledger.wait_for_replies()
            with Client(second.grpc) as patient:
                assert patient.create_model("later", **LAWN).observe(DRY).first_row == 0


def refusal_by(client):
    with pytest.raises(UnavailableError) as caught:
        client.model("any")
    return str(caught.value)
