"""Making a model of a posted file."""

import gzip
import json
import uuid

import pytest

from prequent.api.running import in_thread
from prequent_client import Client
from tests.api.auth.support import ADMIN, PATH
from tests.service.support import lawn_rows, state_of
from tests.support import http_client

ROWS = lawn_rows(600)
CSV = ROWS.to_csv(index=False).encode()
BIF = b"""network lawn {}
variable rain { type discrete [2] { no, yes }; }
probability (rain) { table 0.8, 0.2; }
"""


@pytest.fixture
def name():
    return uuid.uuid4().hex


def post(web, name, body, model=None, **parameters):
    parameters |= {"model": json.dumps(model)} if model else {}
    return web.post(f"/v1/models/{name}", content=body, params=parameters)


def test_rows_make_the_model_that_a_client_would_and_only_once(web, grpc_client, name):
    asked = {
        "options": {"metrics": ["wet=yes"], "dimensions": ["rain"]},
        "graph": {"edges": [{"parent": "wet", "child": "rain"}]},
    }
    reply = post(web, name, gzip.compress(CSV, mtime=0), asked).json()
    assert (reply["format"], reply["accepted"], reply["warming_up"]) == ("rows", 600, False)
    reference = grpc_client.create_model(
        f"{name}-2", metrics=["wet=yes"], dimensions=["rain"], edges=[("wet", "rain")], warmup=300
    )
    reference.observe(ROWS)
    model = grpc_client.model(name)
    assert model.info().options == reference.info().options
    assert state_of(model) == state_of(reference)

    again = post(web, name, gzip.compress(CSV, mtime=0), asked).json()
    assert (again["accepted"], again["repeated"], model.info().rows) == (0, 600, 600)
    assert post(web, name, CSV[:-7], asked).json()["code"] == "already_exists"


@pytest.mark.parametrize(
    ("body", "asked", "message"),
    [
        (b"", None, "it is empty"),
        (b"a,b\n", None, "has no rows"),
        (gzip.compress(CSV * 700)[:-40], None, "cannot read the file"),
        (b"id\n" + b"".join(b"u%dx\n" % n for n in range(99)), None, "no column to model"),
        (CSV, {"options": {"metrics": ["wat=yes"]}}, "no column 'wat'; did you mean 'wet'"),
        (CSV, {"graph": {"edges": [{"parent": "wet", "child": "wet"}]}}, "wet"),
        (CSV, {"variables": [{"name": "rain", "states": ["a"]}]}, "first rows can be used"),
        (CSV, {"colour": 1}, "'model' is no Model in JSON"),
        (BIF[:-12], None, "line 3"),
        (b"PREQUENT\2\0\0\0", None, "cannot be imported"),
    ],
    ids=range(10),
)
def test_a_file_that_fails_creates_nothing(web, grpc_client, name, body, asked, message):
    reply = post(web, name, body, asked)
    assert reply.status_code == 400 and message in reply.json()["message"]
    assert name not in [model.name for model in grpc_client.list_models()]


def test_a_metric_may_be_of_a_column_with_an_equals_sign(web, grpc_client, name):
    body = ROWS.rename(columns={"wet": "w=1"}).to_csv(index=False).encode()
    assert post(web, name, body, {"options": {"metrics": ["w=1=yes"]}}).json()["accepted"] == 600
    assert grpc_client.model(name).table("w=1").counts.sum() == pytest.approx(600, rel=0.1)


def test_a_network_and_an_export_are_told_by_their_content(web, grpc_client, lawn, name, tmp_path):
    assert post(web, name, gzip.compress(BIF), file_name="a.csv").json() == {"format": "bif"}
    assert grpc_client.model(name).query("rain")["rain"]["yes"] == pytest.approx(0.2)
    broken = post(web, f"{name}-2", b"netwrk a {}\nrain\nrain\n", file_name="a.bif").json()
    assert "line 1" in broken["message"]

    lawn.observe(ROWS)
    lawn.export(file := tmp_path / "lawn.prequent")
    assert post(web, f"{name}-3", file.read_bytes()).json() == {"format": "prequent"}
    assert state_of(grpc_client.model(f"{name}-3")) == state_of(lawn)


def test_a_preview_reads_the_start_of_a_file(web):
    lines = [f"2026-03-01 10:00:00,{n * 7919 % 101}.5,{'ab'[n % 2]}\n" for n in range(300)]
    whole = gzip.compress(("at,size,kind\n" + "".join(lines) * 1_000).encode())
    found = web.post("/v1/preview", content=whole[:-100]).json()
    assert {each["name"]: each["kind"] for each in found["variables"]} == {
        "kind": "category",
        "size": "number",
    }
    assert (found["format"], list(found["ignored"])) == ("rows", ["at"])
    [rain] = web.post("/v1/preview", content=BIF).json()["variables"]
    assert rain == {"name": "rain", "kind": "declared", "states": ["no", "yes"]}


def test_the_latest_files_with_bad_rows_are_listed(web, lawn):
    def listed():
        return web.post(PATH + "ListUploads", json={"parent": f"models/{lawn.name}"}).json()

    path = f"/v1/models/{lawn.name}/rows"
    web.post(path, content="rain,wet\nno,no\n")
    assert listed() == {"uploads": []}
    for number in range(22):
        body = "rain,wet\n" + "no,no\n" * (number + 1) + "hail,no\nno,no,no\n"
        web.post(path, content=body, params={"file_name": f"{number}.csv"})
    uploads = listed()["uploads"]
    assert [each["fileName"] for each in uploads] == [f"{n}.csv" for n in range(21, 1, -1)]
    assert (uploads[0]["rows"], uploads[0]["setAside"]) == ("24", "2")
    assert [bad["line"] for bad in uploads[0]["badRows"]] == ["24", "25"]
    assert "'hail'" in uploads[0]["badRows"][0]["reason"]


def test_it_takes_a_write_token_within_its_prefix():
    with (
        in_thread(http="127.0.0.1:0", admin_token=ADMIN) as guarded,
        Client(guarded.grpc, token=ADMIN) as admin,
        http_client(guarded.http) as web,
    ):

        def status(path, token):
            headers = {"authorization": f"Bearer {token.secret}"}
            return web.post(path, content=CSV, headers=headers).status_code

        reader = admin.create_token("reader", "read")
        writer = admin.create_token("writer", "write", prefix="shop.")
        assert [status(path, reader) for path in ("/v1/models/a", "/v1/preview")] == [403, 403]
        paths = ("/v1/models/a", "/v1/models/shop.a", "/v1/preview")
        assert [status(path, writer) for path in paths] == [403, 200, 200]
        assert [model.name for model in admin.list_models()] == ["shop.a"]


def test_replicas_share_the_model_and_its_bad_rows(postgres):
    db, body = postgres.new_database(), CSV + b"no,no,n\xc3\xb6\n"
    with (
        in_thread(db=db, http="127.0.0.1:0") as one,
        in_thread(db=db, http="127.0.0.1:0") as other,
        http_client(one.http) as first,
        http_client(other.http) as second,
    ):
        replies = [post(web, "lawn", body, file_name="a\0.csv").json() for web in (first, second)]
        assert [(each["accepted"], each["repeated"]) for each in replies] == [(600, 0), (0, 600)]
        [upload] = second.post(PATH + "ListUploads", json={"parent": "models/lawn"}).json()[
            "uploads"
        ]
        assert (upload["fileName"], upload["badRows"][0]["line"]) == ("a\ufffd.csv", "602")
