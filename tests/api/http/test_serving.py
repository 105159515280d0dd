"""Where HTTP listens, whom it answers, and what it tells probes and Prometheus."""

import re
import socket

import pytest
from prometheus_client.parser import text_string_to_metric_families

from prequent.api.http import metrics
from prequent.api.running import in_thread
from prequent.errors import InvalidInput
from prequent_client import Client
from tests.manual import ROOT
from tests.service.support import LAWN, inside, lawn_rows, wait_until
from tests.support import http_client

DELETE = "/prequent.v1.Prequent/DeleteModel"


def samples(text):
    found = text_string_to_metric_families(text)
    return {(s.name, *s.labels.values()): s.value for family in found for s in family.samples}


@pytest.mark.parametrize(
    "headers",
    [
        {"host": "rebound.example:8051"},
        {"host": "localhost.rebound.example"},
        {"host": "rebound.example", "origin": "http://rebound.example"},
        {"origin": "https://other.example"},
        {"origin": "http://127.0.0.1:1"},
        {"origin": "null"},
    ],
)
def test_another_site_cannot_drive_the_server(web, lawn, headers):
    for path in (DELETE, f"/v1/models/{lawn.name}/rows"):
        response = web.post(path, json={"name": f"models/{lawn.name}"}, headers=headers)
        assert (response.status_code, response.json()["code"]) == (403, "permission_denied")
    assert web.get("/metrics", headers=headers).status_code == 403
    assert lawn.info().rows == 0


@pytest.mark.parametrize("host", ["localhost:9", "[::1]:8051", "10.0.0.7", "Watch.Example"])
def test_its_own_page_can_under_any_of_its_names(web, lawn, host):
    headers = {"host": host, "origin": f"https://{host}"}
    assert web.post(DELETE, json={"name": f"models/{lawn.name}"}, headers=headers).json() == {}


@pytest.mark.parametrize("path", ["/", "/nothing", "/metrics", DELETE])
def test_every_answer_has_the_policy(web, path):
    headers = web.get(path).headers
    assert "default-src 'none'" in headers["content-security-policy"]
    assert headers["x-content-type-options"] == "nosniff"


def test_probes_answer_under_any_name(web):
    for path in ("/healthz", "/readyz"):
        assert web.get(path, headers={"host": "pod-7"}).text == "ok\n"


def test_readiness_follows_the_database(postgres):
    with (
        in_thread(postgres.new_database(), http="127.0.0.1:0") as endpoints,
        http_client(endpoints.http) as web,
    ):
        postgres.stop()
        try:
            assert [web.get(p).status_code for p in ("/healthz", "/readyz")] == [200, 503]
            assert samples(web.get("/metrics").text)["prequent_ready",] == 0
        finally:
            postgres.start()
        wait_until(lambda: web.get("/readyz").status_code == 200)  # its lease may need renewing


def test_a_taken_port_is_an_error_only_if_it_was_asked_for(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as other:
        taken = f"127.0.0.1:{other.getsockname()[1]}"
        with pytest.raises(InvalidInput, match="in use"), in_thread(http=taken):
            pass
        monkeypatch.setattr("prequent.api.http.shell.DEFAULT_HTTP_ADDRESS", taken)
        with in_thread(http="") as endpoints, http_client(endpoints.http) as web:
            assert taken not in endpoints.http
            assert web.get("/healthz").is_success


async def test_metrics_agree_with_the_api_and_have_bounded_labels(tmp_path, monkeypatch):
    monkeypatch.setattr(metrics, "MOST_MODELS", 2)
    async with inside(tmp_path / "test.db") as server:
        for name in "abcd":
            model = await server.client.create_model(name, **LAWN)
        scores = await model.observe(lawn_rows(2048)[:1280])
        await server.run_housekeeping()
        found = samples((await metrics.render(server.calls)).decode())
        [alert] = await model.alerts(state="open")
        [*_, listed] = await server.client.list_models()
    assert found["prequent_rows_total",] == found["prequent_model_rows_total", "d"] == 1280
    assert found["prequent_model_log_score", "d"] == pytest.approx(scores.log_score[-128:].mean())
    assert found["prequent_open_alerts", alert.severity] == listed.open_alerts == 1
    assert found["prequent_calls_total", "OK", "CreateModel"] == found["prequent_models",] == 4
    assert found["prequent_batch_seconds_count",] == 1
    assert found["prequent_commit_seconds_sum",] > 0
    assert [key[1] for key in found if key[0] == "prequent_model_rows_total"] == ["d", "a"]


def test_the_docs_name_every_metric(web, endpoints):
    with Client(endpoints.grpc) as client:
        client.list_models()
    page = (ROOT / "docs" / "http.md").read_text()
    served = re.findall(r"# TYPE (prequent_\w+)", web.get("/metrics").text)
    assert {name for name in served if f"`{name}`" not in page} == set()
