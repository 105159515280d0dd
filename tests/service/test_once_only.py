"""A batch with a producer id and a sequence number is learned once."""

from functools import partial

import grpc
import pytest

import prequent
from prequent_client import Client, NotFoundError, SequenceError
from tests.service.support import (
    DRY,
    LAWN,
    SOAKED,
    cells,
    inside,
    lawn_rows,
    on_both_databases,
    outcome,
    raw_stub,
    refusal,
    request,
    sql,
)

DAY = 24 * 3600


def batch(sequence, row=DRY, name="lawn", producer_id="p", **fields):
    return request(name, cells(row), producer_id=producer_id, sequence=sequence, **fields)


@on_both_databases
def test_the_rules_hold_before_and_after_a_restart(db):
    def check(stub):
        assert [stub.Observe(batch(n)) for n in (7, 70)] == [replies[6], replies[69]]
        assert list(stub.ObserveStream(map(batch, (69, 70)))) == replies[68:]
        for message, reason, words in [
            (batch(6), "SEQUENCE_EXPIRED", "last 64"),
            (batch(72), "SEQUENCE_GAP", "its next is 71"),
            (batch(70, SOAKED), "SEQUENCE_REUSED", "other content"),
            (batch(2, producer_id="new"), "UNKNOWN_PRODUCER", "start at 1"),
        ]:
            error = refusal(stub.Observe, message)
            assert (type(error), error.reason) == (SequenceError, reason)
            assert words in str(error)
        assert client.model("lawn").monitors().rows == 70

    with prequent.local(db) as client, raw_stub(client.address) as stub:
        client.create_model("lawn", **LAWN)
        replies = list(stub.ObserveStream(map(batch, range(1, 71))))
        check(stub)
    with prequent.local(db) as client, raw_stub(client.address) as stub:
        check(stub)
        assert stub.Observe(batch(71)).first_row == 70


def test_a_refused_batch_does_not_use_its_number(create, stub):
    own = partial(batch, name=create(**LAWN).name)
    assert refusal(stub.Observe, own(1, DRY | {"wet": "?"})).reason == "INVALID_INPUT"
    assert stub.Observe(own(1)).first_row == 0


@pytest.mark.parametrize(
    ("message", "words"),
    [
        (partial(batch, 0), "count from 1"),
        (partial(batch, 1, producer_id=""), "needs a producer_id"),
        (partial(batch, 1, producer_id="p" * 129), "128"),
        (partial(batch, 1, acknowledged_sequence=1), "acknowledged_sequence"),
    ],
)
def test_malformed_stamps(create, stub, message, words):
    assert words in str(refusal(stub.Observe, message(name=create(**LAWN).name)))


@on_both_databases
async def test_receipts_are_pruned_when_acknowledged_or_old(db):
    async with inside(db) as server:
        await server.client.create_model("lawn", **LAWN)
        for n in range(1, 71):
            await server.stub.Observe(batch(n, producer_id="quiet"))
            await server.stub.Observe(batch(n, acknowledged_sequence=n - 1))
        await server.tidy("lawn")
        kept = sql(db, "SELECT producer_id, min(sequence), count(*) FROM receipts GROUP BY 1")
        assert sorted(kept) == [("p", 70, 1), ("quiet", 7, 64)]
        assert await outcome(server.stub.Observe(batch(69))) == "SEQUENCE_EXPIRED"
        assert (await server.stub.Observe(batch(70))).first_row == 139


@on_both_databases
async def test_idle_producers_expire_after_seven_days(db):
    now = 1e9
    async with inside(db, clock=lambda: now) as server:
        model = await server.client.create_model("lawn", **LAWN)
        await model.observe(DRY)
        for producer_id in ("p", "busy"):
            await server.stub.Observe(batch(1, producer_id=producer_id))
        now += 6.9 * DAY
        await server.run_housekeeping()
        assert (await server.stub.Observe(batch(1))).first_row == 1
        await server.stub.Observe(batch(2, producer_id="busy"))
        now += 0.2 * DAY
        await server.run_housekeeping()
        assert sql(db, "SELECT producer_id FROM receipts") == [("busy",)] * 2
        assert await outcome(server.stub.Observe(batch(2))) == "UNKNOWN_PRODUCER"
        assert (await model.observe(DRY)).first_row == 4


async def test_acknowledged_receipts_go_though_no_snapshot_comes(db):
    async with inside(db) as server:
        model = await server.client.create_model("warming")
        for _ in range(3):
            await model.observe(DRY)
        await server.run_housekeeping()
        assert sql(db, "SELECT sequence FROM receipts") == [(3,)]
        await model.observe(DRY)
    assert sql(db, "SELECT sequence FROM receipts") == [(4,)]


@on_both_databases
async def test_a_model_with_too_many_receipts_refuses_only_new_producers(db, monkeypatch):
    monkeypatch.setattr("prequent.store.receipts._ROW_BYTES", 300_000)
    monkeypatch.setattr("prequent.store.receipts._PRODUCERS_PER_PAGE", 3)
    now = 1e9
    async with inside(db, clock=lambda: now, max_receipts_mb=1) as server:
        for name in ("lawn", "other"):
            await server.client.create_model(name, **LAWN)
        replies = [await server.stub.Observe(batch(1, producer_id=own)) for own in "abcde"]
        await server.run_housekeeping()
        now += DAY
        assert await outcome(server.stub.Observe(batch(1))) == "LIMIT_EXCEEDED"
        assert await server.stub.Observe(batch(1, producer_id="a")) == replies[0]
        assert (await server.stub.Observe(batch(2, producer_id="b"))).first_row == 5
        now -= DAY
        assert (await server.stub.Observe(batch(1, name="other"))).first_row == 0
        now += 7.5 * DAY
        await server.run_housekeeping()
        assert sql(db, "SELECT producer_id FROM receipts") == [("b",)] * 2
        assert (await server.stub.Observe(batch(1))).first_row == 6


@pytest.mark.parametrize("size", [1, 140_000])
def test_a_client_follows_a_model_that_was_made_anew(client, create, size, monkeypatch):
    monkeypatch.setattr("prequent_client.transport.stream._BUSY_SECONDS", 1e9)
    model, rows = create(**LAWN), lawn_rows(size)
    first, *_ = [model.observe(rows) for _ in range(3)]
    with Client(client.address) as other:
        other.delete_model(model.name)
        other.create_model(model.name, **LAWN)
        assert model.observe(rows).log_score.tolist() == first.log_score.tolist()
        other.delete_model(model.name)
    with pytest.raises(NotFoundError):
        model.observe(rows)


def test_a_long_call_survives_losing_every_reply_of_a_stream(client, create, monkeypatch):
    monkeypatch.setattr("prequent_client.rows.chunks.MAX_ROWS", 40)
    model, rows, stream = create(**LAWN), lawn_rows(4000), client._stub.ObserveStream

    def lose_replies(requests, **_):
        monkeypatch.setattr(client._stub, "ObserveStream", stream)
        list(stream(requests))
        (broken := stream(iter([batch(1)]), timeout=0)).cancel()
        broken.code = lambda: grpc.StatusCode.UNAVAILABLE
        raise broken

    monkeypatch.setattr(client._stub, "ObserveStream", lose_replies)
    scores = model.observe(rows).log_score
    assert scores.tolist() == create(**LAWN).observe(rows).log_score.tolist()
    assert model.monitors().rows == 4000
