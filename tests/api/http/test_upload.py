"""Posting a file of rows."""

import errno
import gzip
import json
import os
import resource
import socket

import pytest

from prequent.api.calls import Calls
from prequent.errors import Unavailable
from prequent_client import Client
from tests.service.support import LAWN, lawn_rows, state_of
from tests.support import http_client
from tests.tabular.workbooks import workbook, zipped

ROWS = lawn_rows(4000)


@pytest.mark.parametrize(
    "body",
    [
        ROWS.to_csv(index=False).encode(),
        gzip.compress(("\ufeffMy lawn\r\n\r\n" + ROWS.to_csv(index=False, sep=";")).encode()),
        ROWS.to_json(orient="records", lines=True).encode(),
        ROWS.to_parquet(),
        zipped({"rows.json": ROWS.to_json(orient="records").encode("utf-16")}),
        workbook(lawn=[list(ROWS), *ROWS.to_numpy().tolist()]),
    ],
    ids=["csv", "saved", "lines", "parquet", "zipped array", "workbook"],
)
def test_a_file_is_learned_as_its_frame_is(web, grpc_client, lawn, body):
    reference = grpc_client.create_model(f"{lawn.name}-reference", **LAWN)
    scores = reference.observe(ROWS)
    reply = web.post(f"/v1/models/{lawn.name}/rows", content=body).json()
    assert (reply["accepted"], reply["set_aside"]) == (4000, 0)
    assert reply["mean_log_score"] == pytest.approx(scores.log_score.mean())
    assert [(alert["changed_at"], alert["summary"]) for alert in reply["alerts"]] == [
        (alert.changed_at, alert.summary) for alert in reference.alerts()
    ]
    assert state_of(lawn) == state_of(reference)


def test_an_alert_has_its_line_in_the_file(web, lawn):
    lawn.observe(ROWS[:100])
    body = ROWS[100:].to_csv(index=False).replace("\n", "\n" + "hail,no\n" * 500, 1)
    reply = web.post(f"/v1/models/{lawn.name}/rows", content=body).json()
    (of_bad_rows, alert), (_, place) = reply["alerts"], reply["alerts_in_file"]
    assert (of_bad_rows["kind"], of_bad_rows["node"]) == ("schema", "rain")
    assert place["changed_line"] == alert["changed_at"] - 100 + 500 + 2


def test_bad_rows_and_unknown_columns_are_reported(web, lawn):
    body = "rain,wet,wett,n\nno,no,1,2\nhail,no,1,1\nno\n"
    reply = web.post(f"/v1/models/{lawn.name}/rows?weights=n", content=body).json()
    assert [bad["line"] for bad in reply["bad_rows"]] == [3, 4]
    assert "did you mean 'wet'" in reply["notes"][0]
    assert lawn.table("rain").counts.tolist() == [[2, 0]]


@pytest.mark.parametrize(
    ("path", "more", "words"),
    [
        ("nowhere/rows", {"content": "a\n1"}, "no model is named 'nowhere'"),
        ("{}/rows?delimeter=;", {"content": "a\n1"}, "'delimeter'"),
        ("{}/rows?encoding=morse", {"content": "a\n1"}, "morse"),
        ("{}/rows?encoding=%00", {"content": "a\n1"}, "is not known"),
        ("{}/rows?encoding=undefined", {"content": "a\n1"}, "is not known"),
        ("{}/rows?encoding=utf-7", {"content": "rain,+2AA-\nno,1"}, "is not utf-7 text"),
        ("{}/rows?header_line=0", {"content": "a\n1"}, "'header_line'"),
        ("{}/rows?rename=a", {"content": "a\n1"}, "rename=A=asia"),
        ("{}/rows", {"content": gzip.compress(b"\n" * 2**21) * 5}, "no row begins"),
        ("{}/rows", {"content": ""}, "it is empty"),
        ("{}/rows", {"files": {"file": b"rain\nno"}}, "--data-binary"),
    ],
)
def test_a_refusal_names_its_cause(web, lawn, path, more, words):
    response = web.post(f"/v1/models/{path.format(lawn.name)}", **more)
    assert words in response.json()["message"]
    assert (response.is_client_error, lawn.info().rows) == (True, 0)


@pytest.mark.parametrize(("length", "answer"), [(2**31, b"limited to 1 GiB"), (100, b"")])
def test_an_upload_that_is_too_large_or_cut_short_changes_nothing(web, lawn, length, answer):
    head = f"POST /v1/models/{lawn.name}/rows HTTP/1.1\r\nhost: localhost\r\nconnection: close\r\n"
    with socket.create_connection((web.base_url.host, web.base_url.port)) as connection:
        connection.sendall(f"{head}content-length: {length}\r\n\r\nrain\nno\nno\n".encode())
        if not answer:
            connection.shutdown(socket.SHUT_WR)
        assert answer in connection.makefile("rb").read()
    assert lawn.info().rows == 0


def test_a_parameter_settles_the_order_of_dates(web, grpc_client):
    model = grpc_client.create_model("dated", variables={"day": ["2024-01-02", "2024-02-01"]})
    path, body = "/v1/models/dated/rows", "day\n01/02/2024\n"
    assert "no clear order" in web.post(path, content=body).json()["message"]
    assert web.post(f"{path}?dates=day-first", content=body).json()["accepted"] == 1
    assert model.table("day").counts.tolist() == [[0, 1]]


def test_columns_can_be_renamed(web, lawn):
    web.post(f"/v1/models/{lawn.name}/rows?rename=r=rain&rename=w=wet", content="r,w\nyes,no\n")
    assert lawn.table("wet").counts.tolist() == [[0, 0], [1, 0]]


def test_gzipped_parquet_is_limited_by_its_unpacked_size(web, lawn, monkeypatch):
    monkeypatch.setattr("prequent.api.http.upload_file.MOST_BYTES", 10_000)
    body = gzip.compress(ROWS.to_parquet() + bytes(20_000))
    assert "unpacks to over 10,000" in web.post(f"/v1/models/{lawn.name}/rows", content=body).text


@pytest.mark.parametrize("number", [errno.ENOSPC, errno.EMFILE, errno.EROFS, errno.EIO])
def test_a_temporary_file_that_cannot_be_made_is_named(web, lawn, monkeypatch, number):
    def full():
        raise OSError(number, os.strerror(number), "/a/secret/path")

    monkeypatch.setattr("tempfile.TemporaryFile", full)
    for path in (f"/v1/models/{lawn.name}/rows", "/prequent.v1.Prequent/ImportModel"):
        response = web.post(path, content="{}")
        assert (response.status_code, os.strerror(number) in response.text) == (503, True)
        assert "secret" not in response.text


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="only Linux limits another process")
def test_a_full_disk_is_unavailable(spawn, db):
    """The kernel cuts a write short at the limit on a file's size, as it does on a full disk."""
    process = spawn(
        "serve", "--db", db, "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", "--json"
    )
    where = json.loads(process.stdout.readline())
    with Client(where["address"]) as client, http_client(where["http"]) as web:
        model, statuses = client.create_model("lawn", **LAWN), []
        # With no space at all, Python finds no folder for temporary files.
        for size in (0, 10_000, resource.RLIM_INFINITY):
            resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))
            response = web.post("/v1/models/lawn/rows", content=ROWS.to_csv(index=False))
            statuses.append(response.status_code)
        assert (statuses, model.info().rows) == ([503, 503, 200], len(ROWS))


def test_a_batch_whose_reply_is_lost_in_a_move_is_learned_once(web, lawn, monkeypatch):
    reply, lost = Calls.reply, []

    async def moving(calls, method, request, caller):
        answer = await reply(calls, method, request, caller)
        if method.name == "Observe" and request.sequence and not lost:
            lost.append(answer)
            raise Unavailable("the model moved to a replica")
        return answer

    monkeypatch.setattr(Calls, "reply", moving)
    found = web.post(f"/v1/models/{lawn.name}/rows", content="rain,wet\nno,no\nyes,no\n").json()
    assert (found["accepted"], lawn.info().rows, len(lost)) == (2, 2, 1)
