"""Two tables through a real server, over gRPC and HTTP."""

import json
import queue
import sqlite3
from contextlib import closing

import grpc
import pytest

from prequent.api.running import in_thread
from prequent.service.diff import tables
from prequent_client import (
    AsyncClient,
    Client,
    InvalidArgumentError,
    PermissionDeniedError,
    UnauthenticatedError,
    UnavailableError,
)
from prequent_client.v1.diff_pb2 import DiffTablesRequest
from tests.api.auth.support import ADMIN, PATH, bearer
from tests.manual import Reader, program
from tests.service.diff.support import FAULT, METRIC, assert_explains_the_fault, orders
from tests.service.support import LAWN, refusal
from tests.support import http_client

BEFORE, AFTER = orders(3_000, 0), orders(3_000, 1, **FAULT)
DRY, WET = [{"rain": "no"}] * 30, [{"rain": "yes"}] * 30


@pytest.fixture(scope="module")
def found(client):
    return client.diff(BEFORE, AFTER, metric=METRIC)


@pytest.fixture(scope="module")
def guarded():
    with in_thread(http="127.0.0.1:0", admin_token=ADMIN) as endpoints:
        yield endpoints


def test_the_causes_and_their_parts(found):
    assert_explains_the_fault(found, BEFORE, AFTER)
    [cause] = (cause for cause in found.causes if cause.node == "status")
    at_b = [row["status"] for row in AFTER.to_pylist() if row["gateway"] == "b"]
    assert cause.shares.after == [at_b.count(label) for label in cause.shares.labels]
    assert found.severity == found.causes[0].severity != "low"
    for words in (found.metric.summary, cause.summary, "status where gateway is b", " points ("):
        assert words in str(found)


async def test_every_form_of_rows_and_any_batching_give_one_answer(client, found, monkeypatch):
    monkeypatch.setattr("prequent_client.rows.chunks.MAX_ROWS", 700)
    async with AsyncClient(client.address) as waiting:
        assert found == await waiting.diff(BEFORE.to_reader(), AFTER.to_pylist(), metric=METRIC)
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("CREATE TABLE orders (country, gateway, status, amount)")
        rows = zip(*AFTER.to_pydict().values(), strict=True)
        db.executemany("INSERT INTO orders VALUES (?, ?, ?, ?)", rows)
        cursor = db.execute("SELECT * FROM orders")
        assert found == client.diff(BEFORE.to_pydict(), cursor, metric=METRIC)


def test_a_few_rows_travel_as_text_and_are_still_numbers(client):
    found = client.diff(BEFORE, orders(20, 2))
    assert (found.severity, found.fields, found.metric, len(found.ranking)) == ("", [], None, 4)


def test_fields_count_toward_the_severity_and_print_safely(client):
    name = "\x1b[2Jcolour"
    found = client.diff([{"rain": "no", name: "red"}] * 30, DRY)
    assert [(field.name, field.event) for field in found.fields] == [(name, "went")]
    assert found.severity == found.fields[0].severity
    assert r"\x1b[2Jcolour" in str(found)


@pytest.mark.parametrize(
    ("before", "after", "options", "words"),
    [
        ([], WET, {}, "before has no rows"),
        (DRY, [{"price": 3}], {}, "unrelated"),
        (DRY, WET, {"metric": "rian=yes"}, "did you mean 'rain'"),
        (DRY, "after.csv", {}, "`after`: rows are a pandas"),
        (DRY, WET, {"edges": ["rain"]}, "`edges` is of the wrong kind"),
        (DRY, WET, {"metrics": ["rain"]}, "diff has no option 'metrics'"),
    ],
)
def test_a_wrong_question_names_its_cause(client, before, after, options, words):
    with pytest.raises(InvalidArgumentError, match=words):
        client.diff(before, after, **options)


@pytest.mark.parametrize(
    ("second", "words"),
    [
        ({"options": {"metric": "rain"}}, "only the first message"),
        (
            {"after": {"columns": ["rain"], "cells": ["no"], "weights": [2]}},
            "`after`: a diff takes",
        ),
        ({"before": {"arrow": b"no"}}, "`before`: the rows are not a valid Arrow"),
    ],
)
def test_a_wrong_message_is_refused(stub, second, words):
    requests = iter([DiffTablesRequest(), DiffTablesRequest(**second)])
    assert words in str(refusal(stub.DiffTablesStream, requests))


def test_large_diffs_are_counted_and_keep_nothing_else_out(client, create, stub, monkeypatch):
    monkeypatch.setattr(tables, "MOST_LARGE", 1)
    monkeypatch.setattr(tables, "SMALL_CELLS", 100)
    added, requests = queue.Queue(), queue.Queue()
    monkeypatch.setattr(
        tables.Side, "add", lambda *given, real=tables.Side.add: added.put(real(*given))
    )
    requests.put(DiffTablesRequest(before={"columns": ["rain"], "cells": ["no"] * 200}))
    waiting = stub.DiffTablesStream.future(iter(requests.get, None))
    added.get(timeout=60)
    with Client(client.address, retry_for=0) as hasty:
        with pytest.raises(UnavailableError, match="1 large diffs") as refused:
            hasty.diff(DRY * 9, WET)
        assert refused.value.reason == "BUSY"
        assert hasty.diff(DRY, WET).severity == "high"
        assert len(create(**LAWN).observe(DRY).log_score) == len(DRY)
    waiting.cancel()
    requests.put(None)
    assert client.diff(DRY * 9, WET).severity == "high"  # it is sent again until there is room


def test_a_caller_that_falls_silent_is_cut_off(stub, monkeypatch):
    monkeypatch.setattr("prequent.api.streams.STALL_SECONDS", 0.01)
    requests = queue.Queue()
    call = stub.DiffTablesStream.future(iter(requests.get, None))
    assert call.exception(60).code() == grpc.StatusCode.UNAVAILABLE
    requests.put(None)


def test_any_reader_may_diff_tables_but_only_its_own_models(guarded):
    with Client(guarded.grpc, token=ADMIN) as admin:
        for name in ("shop.lawn", "bank"):
            admin.create_model(name, **LAWN).observe(DRY + WET)
        secret = admin.create_token("reader", "read", prefix="shop.").secret
    with Client(guarded.grpc, token=secret) as reader, Client(guarded.grpc) as stranger:
        assert reader.diff(DRY, WET).ranking == ["rain"]
        model = reader.model("shop.lawn")
        assert model.diff((0, 30), (30, 60)).causes[0].node == "rain"
        model.name = "bank"
        with pytest.raises(PermissionDeniedError):
            model.diff((0, 30), (30, 60))
        with pytest.raises(UnauthenticatedError):
            stranger.diff(DRY, WET)


def test_plain_json_whole_or_a_line_at_a_time(guarded, found):
    options = {"options": {"metric": METRIC}}
    before, after = ({"records": table.to_pylist()} for table in (BEFORE, AFTER))
    lines = "\n".join(map(json.dumps, [options, {"after": after}, {"before": before}]))
    with http_client(guarded.http) as web:
        web.headers.update(bearer(ADMIN))
        whole = web.post(PATH + "DiffTables", json=options | {"before": before, "after": after})
        assert whole.json() == web.post(PATH + "DiffTablesStream", content=lines).json()
        wrong = web.post(PATH + "DiffTables", json={"before": DRY, "after": WET})
    assert whole.json()["metric"]["summary"] == found.metric.summary
    parts = [cause["contribution"]["value"] for cause in whole.json()["causes"]]
    assert parts == [cause.contribution for cause in found.causes]
    assert wrong.status_code == 400
    assert '"before": {"records"' in wrong.json()["message"]


def test_the_curl_call_in_the_docs(guarded, tmp_path):
    program("curl")
    (tmp_path / ".curlrc").write_text(f'header = "Authorization: Bearer {ADMIN}"\n')
    reader = Reader(tmp_path)
    reader.variables["CURL_HOME"] = str(tmp_path)
    output = reader.follow(
        "diff.md", addresses={"http://127.0.0.1:8051": guarded.http}, only="curl"
    )
    assert [cause["node"] for cause in json.loads(output)["causes"]] == ["status"]
