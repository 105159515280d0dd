"""The same events give the same model, however they come and however they are cut."""

import asyncio
import json
import uuid
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from prequent.api.running import in_thread
from prequent.service.ingest import entries
from prequent_client import Client, InvalidArgumentError
from prequent_client.rows.chunks import Chunks
from prequent_client.v1 import rows_pb2
from tests.service.feeds.support import install, reached, replaying
from tests.service.fields.support import (
    dropping,
    on,
    orders,
    renaming,
    story,
    with_coupon,
    with_currency,
    with_id_key,
)
from tests.service.support import DRY, LAWN, inside, raw_stub, request, sql
from tests.support import http_client

ROWS, OPTIONS = 2_600, {"warmup": 500}


def with_tags(event, random):
    event["tags"] = [{"name": "gift", "rank": 1}] if random.random() < 0.5 else []


EVENTS = orders(
    ROWS,
    (0, ROWS, with_tags),
    (600, ROWS, with_coupon),
    (800, 1_300, on("ios", with_currency)),
    (1_500, ROWS, renaming("status", "result")),
    (1_750, 1_800, with_id_key),
    (2_100, 2_300, dropping("items")),
)
STORY = [
    ("schema", "coupon", {}, "accepted"),
    ("schema", "price", {"platform": ["ios"]}, "recovered"),
    ("schema", "status", {}, "open"),
    ("schema", "cart.*", {}, "accepted"),
    ("schema", "items", {}, "recovered"),
]


def state_of(model):
    info = model.info()
    tables = [model.table(name).counts.tolist() for name in info.variables if "[" not in name]
    return model.alerts(), info.variables, info.edges, info.ignored, tables, model.monitors()


@pytest.fixture(scope="module")
def served():
    with in_thread(http="127.0.0.1:0") as running, Client(running.grpc) as client:
        yield running, client


@pytest.fixture(scope="module")
def wanted(served):
    model = served[1].create_model("whole", **OPTIONS)
    model.observe(EVENTS)
    assert story(model.alerts()) == STORY
    return state_of(model)


def by_writer(model, *_):
    with model.writer() as writer:
        for event in json.loads(json.dumps(EVENTS)):
            writer.write(event)
            event["user"].clear()  # the writer has its own copy


def by_records(model, running, *_):
    with raw_stub(running.grpc) as stub:
        for start in range(0, ROWS, 650):
            stub.Observe(request(model.name, rows_pb2.Rows(records=EVENTS[start : start + 650])))


def by_http(model, running, *_):
    with http_client(running.http) as web:
        body = {"model": f"models/{model.name}", "rows": {"records": EVENTS}}
        web.post("/prequent.v1.Prequent/Observe", json=body).raise_for_status()


def by_upload(model, running, *_):
    with http_client(running.http) as web:
        lines = "\n".join(map(json.dumps, EVENTS))
        web.post(f"/v1/models/{model.name}/rows", content=lines).raise_for_status()


def by_file(model, running, cli, write):
    path = write(json.dumps(EVENTS), "events.json")
    assert cli("observe", model.name, path, "--server", running.grpc).code == 0


def by_frame(model, *_):
    model.observe(pd.DataFrame(EVENTS))


@pytest.mark.parametrize("send", [by_writer, by_records, by_http, by_upload, by_file, by_frame])
def test_every_way_in_gives_the_same_model(served, wanted, cli, write, send):
    running, client = served
    send(model := client.create_model(uuid.uuid4().hex, **OPTIONS), running, cli, write)
    assert state_of(model) == wanted


def state_at(address):
    with Client(address) as client:
        return state_of(client.model("shop"))


async def test_a_feed_does_too(db, monkeypatch, wanted):
    install(monkeypatch, shop=replaying([json.dumps(event).encode() for event in EVENTS]))
    async with inside(db, feed="shop model=shop size=700") as server:
        await server.client.create_model("shop", **OPTIONS)
        feed = await reached(server, ROWS, "shop")
        assert await asyncio.to_thread(state_at, server.client.address) == wanted
    assert feed.set_aside == 0
    assert len(feed.unknown_columns) == 50 - 32


@pytest.mark.parametrize("size", [203, 1_000])
async def test_messages_that_a_feed_cannot_read_count_as_set_aside(db, monkeypatch, size):
    messages = [json.dumps(DRY).encode()] * 1_500
    messages[600:900:3] = [b"{broken"] * 100
    install(monkeypatch, lawn=replaying(messages))
    async with inside(db, feed=f"lawn model=lawn size={size}") as server:
        model = await server.client.create_model("lawn", **LAWN)
        await reached(server, 1_400)
        [alert] = await model.alerts()
    assert story([alert]) == [("schema", "", {}, "recovered")]
    assert (alert.changed_at, alert.row, alert.ended_at) == (600, 621, 798)


@pytest.mark.parametrize("seed", range(2))
def test_cuts_restarts_and_exports_change_nothing(db, tmp_path, wanted, seed, request):
    if seed:
        request.getfixturevalue("frequent_snapshots")
    random = np.random.default_rng(seed)
    # Some fall within the first rows of each change, while nothing has been told yet.
    cuts = {*random.integers(1, ROWS, 40).tolist(), *range(595, 615), *range(1_498, 1_514)}
    stops = [0, 300, 605, 812, 1_505, 1_760, 2_110, ROWS]
    name = "shop"
    for turn, (first, end) in enumerate(pairwise(stops)):
        with in_thread(db) as running, Client(running.grpc) as client:
            model = client.model(name) if turn else client.create_model(name, **OPTIONS)
            if turn % 2 == seed and turn:
                model.export(path := tmp_path / "shop.prequent")
                model = client.import_model(name := f"shop{turn}", path)
            bounds = [first, *sorted(cut for cut in cuts if first < cut < end), end]
            for start, stop in pairwise(bounds):
                model.observe(EVENTS[start:stop])
            found = state_of(model) if end == ROWS else None
    assert found == wanted


def test_rows_set_aside_are_counted_alike_after_a_restart(db, create):
    is_bad = np.random.default_rng(0).random(3_000) < np.repeat([0.01, 0.4, 0.01], 1_000)
    rows = [{"rain": "hail"} if bad else DRY for bad in is_bad]
    (whole := create(**LAWN)).observe(rows, skip_bad_rows=True)
    assert story(whole.alerts()) == [("schema", "rain", {}, "recovered")]
    for first, end in ((0, 1_010), (1_010, 1_500), (1_500, 3_000)):
        with in_thread(db) as running, Client(running.grpc) as client:
            model = client.model("lawn") if first else client.create_model("lawn", **LAWN)
            for start in range(first, end, 23):
                model.observe(rows[start : min(start + 23, end)], skip_bad_rows=True)
            found = model.alerts()
    assert found == whole.alerts()


def logged(db):
    found = sql(db, "SELECT payload FROM log WHERE kind = 'rows'")
    return [entries.to_rows(payload) for (payload,) in found]


@pytest.mark.parametrize("ignore", [["user", "contacts"], ["user.email", "contacts.email"]])
def test_what_is_ignored_is_never_stored(db, ignore):
    secret = "ann@example.org"
    event = {"os": "ios", "user": {"email": secret}, "contacts": [{"email": secret, "n": 1}]}
    with in_thread(db, http="127.0.0.1:0") as running, Client(running.grpc) as client:
        model = client.create_model("shop", warmup=5, ignore=ignore)
        model.observe(event)
        model.observe([event] * 200)
        with raw_stub(running.grpc) as stub, http_client(running.http) as web:
            stub.Observe(request("shop", rows_pb2.Rows(records=[event] * 3)))
            web.post("/v1/models/shop/rows", content=json.dumps(event)).raise_for_status()
        assert len(model.score([event | {"contacts": None}]).log_score) == 1
        assert (model.info().rows, model.alerts()) == (205, [])
        with pytest.raises(InvalidArgumentError, match="lies within a name in `ignore`"):
            client.create_model("other", ignore=["user"], metrics=["user.age"])
    names = {name for batch in logged(db) for name in batch.columns}
    assert names == ({"os"} if "user" in ignore else {"os", "contacts"})
    assert not any(secret.encode() in path.read_bytes() for path in db.parent.iterdir())


def test_keys_made_from_ids_do_not_fill_the_log(db):
    def with_any_key(event, random):
        event["".join(random.choice(list("abcdefghijklmnop"), 12))] = 1

    with in_thread(db) as running, Client(running.grpc) as client:
        model = client.create_model("shop", **OPTIONS)
        model.observe(orders(3_500, (500, 3_500, with_any_key)))
        assert story(model.alerts()) == [("schema", "", {}, "accepted")]
    assert len({name for batch in logged(db) for name in batch.columns}) == 6 + 256


def test_nested_columns_of_arrow_and_parquet_are_flattened_too(create, cli, tmp_path):
    table = pa.Table.from_pylist(events := EVENTS[:500])
    pq.write_table(table, path := tmp_path / "events.parquet")
    plain, arrow, parquet = (create(**OPTIONS) for _ in range(3))
    plain.observe(events)
    arrow.observe(table)
    assert cli("observe", parquet.name, path).code == 0
    assert state_of(plain) == state_of(arrow) == state_of(parquet)
    assert '[{"name": "gift", "rank": 1}]' in plain.info().variables["tags"]


@pytest.mark.parametrize(
    ("event", "words"),
    [
        ({"a.b": 1, "a": {"b": 2}}, "row 1: it gives the column 'a.b' twice"),
        (json.loads('{"a":' * 40 + "1" + "}" * 40), "row 1: it is nested over 32 deep"),
        ({"a": {"b": object()}}, "row 1: column 'a.b'"),
    ],
)
def test_an_event_that_cannot_be_flattened_is_named(event, words):
    with pytest.raises(InvalidArgumentError, match=words):
        Chunks([{"a": 1}, event])
