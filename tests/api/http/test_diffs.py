import io

import pytest
from pyarrow import csv, parquet

from prequent.api.running import in_thread
from prequent_client import Client
from tests.api.auth.support import ADMIN
from tests.service.diff.support import FAULT, METRIC, orders, rate
from tests.support import http_client

BEFORE, AFTER = orders(2_000, 0), orders(2_000, 1, **FAULT)


def saved(write, table):
    write(table, file := io.BytesIO())
    return file.getvalue()


@pytest.fixture(scope="module")
def web():
    with (
        in_thread(http="127.0.0.1:0", admin_token=ADMIN) as server,
        Client(server.grpc, token=ADMIN) as admin,
        http_client(server.http) as connected,
    ):
        for name in ("shop.eu", "bank"):
            model = admin.create_model(name, warmup=200)
            model.observe(BEFORE)
            model.observe(AFTER)
        reader = admin.create_token("reader", "read", prefix="shop.")
        connected.headers["authorization"] = f"Bearer {reader.secret}"
        yield connected


def of_files(web, before, after, /, **more):
    return web.post(
        "/v1/diff", params={"before_bytes": len(before), **more}, content=before + after
    )


def test_two_files_and_two_windows_give_the_same_answer(web):
    files = saved(csv.write_csv, BEFORE) + b"a,b,c,d,e\n", saved(parquet.write_table, AFTER)
    asked = {"before": "0..2000", "after": "2000..", "metric": METRIC}
    replies = of_files(web, *files, **asked), web.post("/v1/models/shop.eu/diff", params=asked)
    for reply in replies:
        found = reply.json()["difference"]
        assert [found["metric"]["before"], found["metric"]["after"]] == [rate(BEFORE), rate(AFTER)]
        assert {cause["node"] for cause in found["causes"]} == {"status", "country"}
        assert found["metric"]["summary"] in reply.json()["report"]
    assert "on line 2002" in replies[0].json()["difference"]["notes"][0].replace(",", "")


def test_bad_input_is_refused_with_its_cause(web, monkeypatch):
    good = saved(csv.write_csv, BEFORE)

    def windows(model, before, **headers):
        asked = {"before": before, "after": "9.."}
        return web.post(f"/v1/models/{model}/diff", params=asked, headers=headers)

    for reply, status, words in [
        (of_files(web, good, b"a,b\n", after="new.csv"), 400, "new.csv has no rows"),
        (of_files(web, good, b"PAR1 cut", after="new.parquet"), 400, "new.parquet"),
        (of_files(web, good, good, metric="statos=failed"), 400, "statos"),
        (of_files(web, good, good, colour="red"), 400, "'colour' is wrong"),
        (of_files(web, b"a", b"", before_bytes=5), 400, "only 1 came"),
        (windows("shop.eu", "monday..9"), 400, "a window is written like"),
        (windows("shop.eu", "0.." + "9" * 30), 400, "a window is written like"),
        (windows("shop.eu", "0..20"), 400, "overlap"),
        (windows("bank", "0..9"), 403, "shop."),
        (windows("shop.eu", "0..9", authorization=""), 401, "token"),
        (web.post("/v1/diff", headers={"authorization": ""}), 401, "token"),
    ]:
        assert (reply.status_code, words in reply.json()["message"]) == (status, True), reply.text
    monkeypatch.setattr("prequent.api.http.diffs.MOST_BYTES", 100)
    assert "gzip them" in of_files(web, good, good).json()["message"]
