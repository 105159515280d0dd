"""Detectors that follow a model's stream."""

import asyncio
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import prequent
from prequent.plugin.calibration import Verdicts
from prequent.service.detect import strange_rows
from prequent_client import (
    AlreadyExistsError,
    InvalidArgumentError,
    LimitExceededError,
    NotFoundError,
)
from tests.service.detect.support import fed, mismatched, orders
from tests.service.support import inside, on_both_databases, sql, until

STREAM = mismatched(orders(2_000, 1), 700, 1_650).assign(id=[f"order-{n}" for n in range(2_000)])
SETTINGS = {"refit_rows": 400, "recent_rows": 1_500}


async def held_up(server):
    """No attached detector scores a row until this is released."""
    admission = server.service.attached._admission
    while not admission.locked():
        await admission.acquire()
    return admission


def test_rows_are_judged_by_the_model_as_it_was_before_them(create):
    model = fed(create(), STREAM[:600])
    model.set_edges([("country", "currency")])
    before = model.detect(STREAM[600:1_000])
    assert model.attach_detector(**SETTINGS).first_row == 600
    model.observe(STREAM[600:1_000])
    found = model.strangest(100)
    assert [own.score for own in found] == sorted(before.score, reverse=True)[:100]
    assert (found[0].row, found[0].tail) == (700, before.tail[100])
    assert found[0].blamed == before.blame(100)
    assert found[0].cells["id"] == "order-700"
    assert (found.detector.rows_scored, found.detector.rows_behind) == (400, 0)


def test_batches_and_a_restart_change_nothing(create, db):
    def start(model):
        for method in ("auto", "window"):
            model.attach_detector(method, **SETTINGS)
        return model

    def outcome(model):
        lists = [model.strangest(100, detector=name) for name in ("auto", "window")]
        return lists, model.detectors()

    (whole := start(create(warmup=500))).observe(STREAM)
    backwards = STREAM[STREAM.columns[::-1]]
    with prequent.local(db) as other:
        model = start(other.create_model("m", warmup=500))
        for first, stop in ((0, 300), (300, 701), (701, 702), (702, 1_310)):
            model.strangest(detector="window")
            model.observe(backwards[first:stop])
    with prequent.local(db) as other:
        (model := other.model("m")).observe(backwards[1_310:])
        assert outcome(model) == outcome(whole)
    assert {own.row for own in whole.strangest(2, detector="auto")} == {700, 1_650}
    assert [(own.first_row, own.rows_scored) for own in whole.detectors()] == [(500, 1_500)] * 2


async def test_a_server_stops_while_a_detector_replays_the_model(db, monkeypatch):
    replaying = asyncio.Event()

    async def long_replay(*_):
        replaying.set()
        await asyncio.Event().wait()

    monkeypatch.setattr("prequent.service.ingest.rollback._replayed_to", long_replay)
    async with inside(db) as server:
        model = await server.client.create_model("shop", warmup=100)
        await model.observe(STREAM[:200])
        await model.attach_detector()
        await model.observe(STREAM[200:210])
        await replaying.wait()
        _, hung = await asyncio.wait([asyncio.create_task(server.service.close())], timeout=60)
        assert not hung


@settings(max_examples=30)
@given(cuts=st.sets(st.integers(1, 3_999), max_size=6), recent_rows=st.integers(1, 5_000))
def test_the_kept_rows_are_bounded_and_hold_the_strangest_recent_ones(cuts, recent_rows):
    scores = np.random.default_rng(0).integers(500, size=4_000).astype(float)
    kept, bounds = set(), [0, *sorted(cuts), 4_000]
    for first, stop in pairwise(bounds):
        verdicts = Verdicts(scores[first:stop], 1 / (1 + scores[first:stop]), None, None)
        ranks = [(row, scores[row], 1 / (1 + scores[row])) for row in kept]
        added, dropped = strange_rows.choose(ranks, first, verdicts, recent_rows)
        kept = (kept | set(added.tolist())) - set(dropped)
    span = -(-recent_rows // 10)
    recent = range(max(4_000 - recent_rows, 0) // span * span, 4_000)
    assert len(kept) <= 1_100
    assert set(sorted(recent, key=lambda row: (scores[row], row))[-100:]) <= kept <= set(recent)


@on_both_databases
async def test_a_trim_spares_the_rows_that_a_detector_has_yet_to_score(db, untimed_snapshots):
    async with inside(db) as server:
        model = await server.client.create_model("m", warmup=500, retain_rows=300)
        await model.observe(STREAM[:600])
        await model.attach_detector()
        admission = await held_up(server)
        for first in range(600, 2_000, 200):
            await model.observe(STREAM[first : first + 200])
            await server.tidy("m")
        assert (await model.strangest(wait=0)).detector.rows_behind == 1_400
        admission.release()
        found = await model.strangest(2)
        assert ({own.row for own in found}, found.detector.rows_skipped) == ({700, 1_650}, 0)
        await model.detach_detector()
        await server.tidy("m")
        assert sql(db, "SELECT min(rows_after) FROM log") == [(1_800,)]
        assert sql(db, "SELECT * FROM strange_rows") == await model.detectors() == []


async def test_rows_that_the_byte_cap_takes_are_counted_and_a_deletion_leaves_nothing(db):
    async with inside(db, retain_model_mb=1) as server:
        model = await server.client.create_model("m", warmup=500, graph_updates="never")
        await model.observe(orders(600))
        await model.attach_detector()
        admission = await held_up(server)
        await model.observe(orders(60_000, 1))
        await server.tidy("m")
        await model.observe(mismatched(orders(100, 2), 50))
        admission.release()
        found = await model.strangest(100)
        assert found.detector.rows_skipped > 50_000
        assert found.detector.rows_skipped + found.detector.rows_scored == 60_100
        assert 60_650 in [own.row for own in found[:3]]
        await model.observe(orders(100, 3))
        usual = len((await model.rows(most_rows=1)).retained)
        wild = await model.detect(orders(1).assign(price=1e9))
        assert wild.tail == pytest.approx([1 / (1 + usual)])  # all that are left calibrate
        await server.client.delete_model("m")
        await until(lambda: not server.service.attached._followers)
        for table in ("models", "detectors", "strange_rows"):
            assert sql(db, f"SELECT * FROM {table}") == []


def test_names_and_limits(create):
    model = create(variables={"a": [0, 1]})
    with pytest.raises(NotFoundError, match="no detector attached"):
        model.strangest()
    assert model.attach_detector("lof", neighbours=3) == model.attach_detector("lof", neighbours=3)
    with pytest.raises(AlreadyExistsError, match="other settings"):
        model.attach_detector("lof")
    for options, words in (({"name": "a b"}, "cannot name"), ({"refit_rows": 9}, "`refit_rows`")):
        with pytest.raises(InvalidArgumentError, match=words):
            model.attach_detector(**options)
    for number in range(7):
        model.attach_detector(name=f"d{number}")
    with pytest.raises(LimitExceededError, match="at most 8"):
        model.attach_detector()
    with pytest.raises(InvalidArgumentError, match="several detectors"):
        model.detach_detector()
    with pytest.raises(NotFoundError, match="did you mean 'lof'"):
        model.strangest(detector="loff")
    with pytest.raises(InvalidArgumentError, match="`count` is 101"):
        model.strangest(101, detector="lof")


def test_the_commands(create, cli):
    model = fed(create(), STREAM[:600])
    assert "from row 600" in cli("attach", model.name, "--name", "odd", "--refit-rows", 400).out
    model.observe(STREAM[600:800])
    first = cli("strangest", model.name, "--count", 1).out.splitlines()[1]
    assert first.split()[0] == "700"
    assert "currency=USD" in first
    assert cli("strangest", model.name, "odd", "--json").json["rows"][0]["row"] == 700
    assert cli("detectors", model.name, "--json").json[0]["rows_scored"] == 200
    assert "odd" in cli("detectors", model.name).out
    assert cli("detach", model.name).code == 0
    assert "no detector attached" in cli("strangest", model.name).error


def test_rows_before_anything_was_learned_are_not_the_strangest(create):
    model = create(variables={"gift": ["no", "yes"]}, columns={"price": [25, 30, 35]}, edges=[])
    model.attach_detector()
    prices = np.random.default_rng(0).lognormal(3.4, 1, 1_000)
    prices[900] = 1e5
    model.observe({"price": prices, "gift": ["no"] * 1_000})
    assert model.strangest(1)[0].row == 900
