"""A replica is killed or paused, and another takes over its models."""

import signal
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import grpc
import pytest

from prequent.api.running import in_thread
from prequent.store import schema
from prequent_client import Client
from prequent_client.v1 import alerts_pb2, models_pb2
from tests.faults.ledger import PATIENCE, Ledger
from tests.faults.support import epoch_of, locked, models_of, running, seconds_to_take_over
from tests.service.support import (
    DRY,
    LAWN,
    cells,
    lawn_rows,
    on_postgresql,
    raw_stub,
    request,
    sql,
    wait_until,
)

pytestmark = on_postgresql
LEASE = 2
# PostgreSQL itself notes who wrote each log entry, and who owned the model then.
AUDIT = """
    CREATE TABLE audit (writer text, owner int);
    CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        INSERT INTO audit SELECT current_setting('application_name'), owner
        FROM models WHERE id = NEW.model_id;
        RETURN NEW;
    END $$;
    CREATE TRIGGER note AFTER INSERT ON log FOR EACH ROW EXECUTE FUNCTION note()
"""


@pytest.fixture
def victim(db):
    with running(db, lease_seconds=LEASE) as server:
        yield server


@pytest.fixture
def heir(db, victim, steady_lease, monkeypatch):
    """The address of a second replica."""
    monkeypatch.setattr("prequent.service.housekeeping.ROUND_SECONDS", 0.2)
    monkeypatch.setattr("prequent.service.housekeeping._LONGEST_REST_SECONDS", 0.2)
    with in_thread(db, lease_seconds=steady_lease) as endpoints:
        yield endpoints.grpc


def owned_model(db, owner, client):
    """A new model of the given replica's, which has no reason to pass it on."""

    def is_even():
        shares = [len(models_of(db, address)) for address in (owner.address, client.address)]
        return max(shares) - min(shares) <= 1

    for _ in range(100):
        wait_until(is_even)
        model = client.create_model(uuid.uuid4().hex, **LAWN)
        if is_even() and model.name in models_of(db, owner.address):
            return model
    raise AssertionError("the replica is given no model")


@contextmanager
def paused(db, server, is_in_transaction):
    try:
        if is_in_transaction:
            with locked(db, "log") as wait_for:
                wait_for(server.address)
                server.child.send_signal(signal.SIGSTOP)
        else:
            server.child.send_signal(signal.SIGSTOP)
        yield
    finally:
        server.child.send_signal(signal.SIGCONT)


def test_the_owner_is_killed_under_forwarded_streams(db, victim, heir, client):
    with Ledger(client, heir) as ledger, Client(heir) as other, raw_stub(heir) as stub:
        while True:  # on a busy machine, a lease can run out early
            model = owned_model(db, victim, other)
            (first,) = model.observe(lawn_rows(2000)).alerts
            watch = alerts_pb2.WatchAlertsRequest(parent=f"models/{model.name}")
            plain = stub.WatchAlerts(watch, timeout=PATIENCE)
            assert next(plain).row == first.row
            if model.name in models_of(db, victim.address):
                break
        with closing(model.watch_alerts()) as watcher:
            assert next(watcher).row == first.row
            ledger.wait_for_replies()
            victim.kill()
            with pytest.raises(grpc.RpcError) as caught:
                next(plain)
            assert caught.value.code() == grpc.StatusCode.UNAVAILABLE
            later = model.observe(lawn_rows(4000)).alerts
            assert [next(watcher).row for _ in later] == [alert.row for alert in later] != []
        ledger.wait_for_replies()


def test_a_paused_owner_commits_nothing_and_serves_no_stale_read(db, victim, heir, client):
    sql(db, AUDIT)
    with (
        Ledger(client, heir, victim.address) as ledger,
        Client(heir) as other,
        raw_stub(victim.address) as stale,
    ):
        for is_in_transaction in (True, False):
            model = owned_model(db, victim, other)
            read = models_pb2.GetModelRequest(name=f"models/{model.name}")
            ledger.wait_for_replies()
            with Client(victim.address) as direct:
                direct.model(model.name)  # which leaves a view of no rows in its memory
            epoch = epoch_of(db, victim.address)
            written = ("SELECT count(*) FROM audit WHERE writer LIKE ?", f"prequent:%:{epoch}")
            with paused(db, victim, is_in_transaction):
                assert model.observe(DRY).first_row == 0
                wait_until(lambda: epoch_of(db, victim.address) is None)
                before = sql(db, *written)
                reads = [stale.GetModel.future(read, timeout=PATIENCE) for _ in range(20)]
                write = stale.Observe.future(request(model.name, cells(DRY)), timeout=PATIENCE)
            for reply in (*reads, write):
                assert reply.code() in (grpc.StatusCode.OK, grpc.StatusCode.UNAVAILABLE)
            assert all(reply.exception() or reply.result().rows >= 1 for reply in reads)
            assert write.exception() or write.result().first_row == 1
            wait_until(lambda: len(models_of(db, victim.address)) >= 2)
            ledger.wait_for_replies()
            assert sql(db, *written) == before != [(0,)]
    epoch_of_writer = "split_part(writer, ':', 3)::int"
    assert not sql(db, f"SELECT * FROM audit WHERE {epoch_of_writer} IS DISTINCT FROM owner")


def test_a_model_that_is_half_made_when_its_replica_dies(db, victim, heir):
    creation = models_pb2.CreateModelRequest(model_id="lawn", request_id="once")
    with raw_stub(victim.address) as stub, locked(db, "snapshots") as wait_for:
        reply = stub.CreateModel.future(creation)
        wait_for(victim.address)
        victim.kill()
        assert reply.code() == grpc.StatusCode.UNAVAILABLE
    with raw_stub(heir) as stub, Client(heir) as client:
        assert client.list_models() == []
        wait_until(lambda: stub.CreateModel.future(creation).code() == grpc.StatusCode.OK)
        assert client.model("lawn").observe(DRY).first_row == 0
        wait_until(lambda: sql(db, "SELECT name FROM models") == [("lawn",)])


def test_a_model_that_is_half_deleted_when_its_replica_dies(db, victim, heir):
    with Client(heir) as client, ThreadPoolExecutor() as pool:
        model = owned_model(db, victim, client)
        model.observe(lawn_rows(2000))
        [(model_id,)] = sql(db, "SELECT id FROM models WHERE name = ?", model.name)
        with locked(db, "log") as wait_for:
            deletion = pool.submit(client.delete_model, model.name)
            wait_for(victim.address)
            victim.kill()
        deletion.result()
        assert client.create_model(model.name, **LAWN).observe(DRY).first_row == 0
        wait_until(lambda: not sql(db, "SELECT 1 FROM models WHERE id = ?", model_id))
    for table in schema.tables_of_models():
        assert not sql(db, f"SELECT 1 FROM {table} WHERE model_id = ?", model_id)


def test_the_timed_takeover(db):
    assert seconds_to_take_over(db, signal.SIGSTOP, lease_seconds=LEASE) > 0
