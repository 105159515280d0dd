"""Every call over HTTP, against the same call over gRPC."""

import base64
import gzip
import json
import math

import grpc
import pytest
from google.protobuf import json_format
from google.rpc import error_details_pb2
from hypothesis import given
from hypothesis import strategies as st

from prequent.api.calls import Calls
from prequent.api.http import codecs
from prequent.api.methods import METHODS
from prequent.api.status import Relayed
from prequent_client.errors import from_rpc_error
from prequent_client.v1 import rows_pb2
from tests.api.auth.support import PATH
from tests.service.support import DRY, SOAKED, cells, lawn_rows, raw_stub, request, wait_until


def envelope(data, flags=0):
    return bytes([flags]) + len(data).to_bytes(4) + data


def opened(body):
    while body:
        size = int.from_bytes(body[1:5])
        yield body[0], body[5 : 5 + size]
        body = body[5 + size :]


def lines(response):
    return [json.loads(line) for line in response.text.splitlines()]


def test_json_rows_are_scored_as_the_closed_form_says(web, lawn):
    body = {"model": f"models/{lawn.name}", "rows": {"records": [DRY, DRY]}}
    # curl's -d names a form's type.
    form = {"content-type": "application/x-www-form-urlencoded"}
    reply = web.post(PATH + "Observe", content=json.dumps(body), headers=form).json()
    assert reply["logScore"] == pytest.approx([math.log(4), -2 * math.log(0.75)], 1e-4)
    assert (reply["firstRow"], reply["alerts"], lawn.info().rows) == ("0", [], 2)


@pytest.mark.parametrize("name", sorted(METHODS.keys() - {"WatchAlerts", "WatchAlertEvents"}))
def test_each_call_has_the_outcome_that_it_has_over_grpc(web, endpoints, lawn, name):
    method = METHODS[name]
    lawn.observe([DRY, SOAKED])
    message = method.request_type()
    if method.model_field:
        is_unknown = name in ("DeleteModel", "FitEm", "Search", "Observe", "ObserveStream")
        setattr(message, method.model_field, f"models/{'nowhere' if is_unknown else lawn.name}")
    with raw_stub(endpoints.grpc) as stub:
        try:
            found = getattr(stub, name)(iter([message]) if method.takes_stream else message)
            expected = list(found) if method.gives_stream else [found]
        except grpc.RpcError as failure:
            expected = from_rpc_error(failure)
    response = web.post(PATH + name, json=json_format.MessageToDict(message))
    if isinstance(expected, list):
        got = [json_format.ParseDict(line, method.reply_type()) for line in lines(response)]
        assert (response.status_code, len(got)) == (200, len(expected))
        assert got == expected or name in ("ExportModel", "ListModels", "RollbackModel")
    else:
        error, info = response.json(), error_details_pb2.ErrorInfo()
        info.ParseFromString(base64.b64decode(error["details"][0]["value"] + "=="))
        assert response.status_code in (400, 404)
        assert (error["code"], error["message"]) == (expected.code.name.lower(), str(expected))
        assert info.reason == expected.reason


@pytest.mark.parametrize(
    ("path", "body", "status", "words"),
    [
        ("Observ", b"{}", 501, "did you mean 'Observe'"),
        ("Observe", b'{"modle": 1}', 400, 'no field named "modle"'),
        ("Observe", b"rain,wet\nno,no", 400, "not a valid ObserveRequest"),
        ("Observe", b"\xff\xfe", 400, "not a valid ObserveRequest"),
        ("Observe", b"[1]", 400, "not a valid ObserveRequest"),
        ("Observe", b'{"rows": [{"rain": "no"}]}', 400, '"rows": {"records"'),
        ("Observe", b'{"rows": {"\\ud800": 1}}', 400, "surrogates not allowed"),
        ("Decode", b'{"method": "\\ud800"}', 400, "surrogates not allowed"),
        ("Observe", b"[" * 100_000, 400, "not a valid ObserveRequest"),
        ("Observe", b" " * (65 << 20), 400, "over the limit of 64 MiB"),
    ],
    ids=range(10),
)
def test_a_bad_request_is_refused_with_its_cause(web, path, body, status, words):
    response = web.post(PATH + path, content=body)
    assert (response.status_code, words in response.json()["message"]) == (status, True)


def test_a_stream_of_lines_ends_at_its_first_refusal(web, lawn):
    batches = [[DRY], [DRY, SOAKED], [{"rain": "hail"}], [DRY]]
    sent = ({"model": f"models/{lawn.name}", "rows": {"records": rows}} for rows in batches)
    *replies, last = lines(
        web.post(PATH + "ObserveStream", content="\n".join(map(json.dumps, sent)))
    )
    assert [reply["firstRow"] for reply in replies] == ["0", "1"]
    assert "'hail'" in last["error"]["message"]
    assert lawn.info().rows == 3


def test_protobuf_bodies_whole_and_in_envelopes(web, lawn):
    data = request(lawn.name, cells(DRY)).SerializeToString()
    whole = web.post(PATH + "Observe", content=data, headers={"content-type": "application/proto"})
    assert rows_pb2.Scores.FromString(whole.content).log_score == [pytest.approx(math.log(4))]
    headers = {"content-type": "application/connect+proto"}
    response = web.post(PATH + "ObserveStream", content=envelope(data) * 2, headers=headers)
    *replies, end = opened(response.content)
    assert [rows_pb2.Scores.FromString(reply).first_row for _, reply in replies] == [1, 2]
    assert end == (2, b"{}")
    response = web.post(PATH + "ObserveStream", content=envelope(data)[:-1], headers=headers)
    [(flags, end)] = opened(response.content)
    assert (flags, json.loads(end)["error"]["code"]) == (2, "invalid_argument")


def test_an_export_comes_back_in_through_an_import(web, grpc_client, lawn):
    lawn.observe(lawn_rows(500))
    asked = {"name": f"models/{lawn.name}", "format": "prequent"}
    pieces = lines(web.post(PATH + "ExportModel", json=asked))
    sent = (json.dumps(piece | {"modelId": f"{lawn.name}-copy"}) for piece in pieces)
    assert web.post(PATH + "ImportModel", content="\n".join(sent)).json()["rows"] == "500"
    assert grpc_client.model(f"{lawn.name}-copy").monitors() == lawn.monitors()


def test_a_watcher_gets_alerts_as_they_come_and_its_call_ends_when_it_hangs_up(web, lawn):
    ended = 'prequent_calls_total{code="CANCELLED",method="WatchAlerts"}'
    with web.stream("POST", PATH + "WatchAlerts", json={"parent": f"models/{lawn.name}"}) as feed:
        [alert] = lawn.observe(lawn_rows(4000)).alerts
        assert json.loads(next(feed.iter_lines()))["summary"] == alert.summary
    wait_until(lambda: ended in web.get("/metrics").text)


@given(st.lists(st.binary(min_size=1).map(bytes.hex).map(str.encode)), st.integers(1, 9))
async def test_messages_are_found_wherever_a_body_is_cut(messages, step):
    enveloped, _ = codecs.choose(METHODS["ObserveStream"], "application/connect+json")
    for codec, body in (
        (codecs.LINES, b"\r\n\n".join(messages)),
        (enveloped, b"".join(map(envelope, messages))),
    ):

        async def pieces(body=body):
            for start in range(0, len(body), step):
                yield body[start : start + step]

        assert [found.strip() async for found in codec.split(pieces())] == messages


@pytest.mark.parametrize("size", [1, 500])
def test_json_records_mean_what_they_do_over_grpc(web, grpc_client, endpoints, size):
    odd = [{"n": 1, "b": True}, {"n": 1.0, "b": None}, {"n": "2", "b": "FALSE"}, {}, {"n": 2.5}]
    rows = {"records": (odd * 100)[:size], "weights": [0.5] * size}
    variables = {"n": [1, 2, 2.5], "b": [True, False]}
    first, second = (
        grpc_client.create_model(f"{name}-{size}", variables=variables, edges=[("n", "b")])
        for name in ("json", "struct")
    )
    reply = web.post(PATH + "Observe", json={"model": f"models/{first.name}", "rows": rows}).json()
    with raw_stub(endpoints.grpc) as stub:
        sent = request(second.name, json_format.ParseDict(rows, rows_pb2.Rows()))
        assert reply["logScore"] == stub.Observe(sent).log_score[:]
    assert first.table("b").counts.tolist() == second.table("b").counts.tolist()


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ('{"records": [{"rain": "no"}, {"rain": [1]}]}', "row 8: column 'rain'"),
        ('{"records": [{"rain": "no", "rain": "yes"}]}', "'rain' twice"),
        ('{"records": [{"rain": "\\ud800"}]}', "column 'rain'"),
        ('{"records": [{"rain": "no"}, 3]}', "not a valid ObserveRequest"),
        ('{"records": [{"rain": "no"}], "columns": ["wet"]}', "only one of"),
        (json.dumps({"records": [{f"c{n}": 1} for n in range(9000)]}), "limit"),
    ],
    ids=range(6),
)
def test_bad_records_are_refused_with_their_cause(web, lawn, rows, words):
    body = f'{{"model": "models/{lawn.name}", "first_index": 7, "rows": {rows}}}'
    response = web.post(PATH + "Observe", content=body)
    assert (response.status_code, words in response.text) == (400, True), response.text


def test_gzipped_requests_are_read_as_connects_clients_send_them(web, lawn):
    packed = gzip.compress(data := request(lawn.name, cells(DRY)).SerializeToString())
    headers = {"content-type": "application/proto", "content-encoding": "gzip"}
    whole = web.post(PATH + "Observe", content=packed, headers=headers)
    assert rows_pb2.Scores.FromString(whole.content).log_score == [pytest.approx(math.log(4))]
    headers = {"content-type": "application/connect+proto", "connect-content-encoding": "gzip"}
    body = envelope(packed, 1) + envelope(data)
    *replies, end = opened(web.post(PATH + "ObserveStream", content=body, headers=headers).content)
    assert (len(replies), end, lawn.info().rows) == (2, (2, b"{}"), 3)


@pytest.mark.parametrize(
    ("path", "body", "coding", "words"),
    [
        ("Observe", gzip.compress(b" " * (1 << 20)) * 65, "gzip", "over the limit of 64 MiB"),
        ("Observe", gzip.compress(b"{}")[:-3], "gzip", "not valid gzip"),
        ("Observe", b"{}", "gzip", "not valid gzip"),
    ],
    ids=range(3),
)
def test_a_badly_packed_request_is_refused(web, path, body, coding, words):
    response = web.post(PATH + path, content=body, headers={"content-encoding": coding})
    assert (response.status_code, words in response.text) == (400, True), response.text


@pytest.mark.parametrize(
    ("path", "flags", "words"),
    [
        ("Observe", [0, 0], "exactly one"),
        ("Observe", [], "exactly one"),
        ("ObserveStream", [1], "connect-content-encoding"),
        ("Observ", [0], "did you mean"),
    ],
)
def test_a_refusal_of_envelopes_comes_in_one(web, lawn, path, flags, words):
    data = request(lawn.name, cells(DRY)).SerializeToString()
    body = b"".join(envelope(data, flag) for flag in flags)
    headers = {"content-type": "application/connect+proto"}
    response = web.post(PATH + path, content=body, headers=headers)
    [(kind, end)] = opened(response.content)
    assert (response.status_code, kind, lawn.info().rows) == (200, 2, 0)
    assert words in json.loads(end)["error"]["message"]


def test_a_bug_in_the_shell_is_answered_as_any_other(web, monkeypatch):
    monkeypatch.setattr(codecs, "_dumped", lambda _: 1 / 0)
    assert web.post(PATH + "ListModels").json()["code"] == "internal"


@pytest.mark.parametrize(
    ("path", "headers", "status", "words"),
    [
        ("Observ", {}, 501, "did you mean 'Observe'"),
        ("Observe", {"content-encoding": "br"}, 501, "only gzip"),
        ("ObserveStream", {"content-encoding": "gzip"}, 501, "only gzip"),
        ("ObserveStream", {"content-type": "application/proto"}, 415, "connect+proto"),
        ("ObserveStream", {"content-type": "application/connect+xml"}, 415, "connect+proto"),
    ],
)
def test_an_unknown_call_or_encoding_is_unimplemented(web, path, headers, status, words):
    response = web.post(PATH + path, content=b"{}", headers=headers)
    assert (response.status_code, response.json()["code"]) == (status, "unimplemented")
    assert words in response.json()["message"]


def test_an_unknown_encoding_of_envelopes_is_refused_in_one(web):
    headers = {"content-type": "application/connect+json", "connect-content-encoding": "br"}
    response = web.post(PATH + "ObserveStream", content=envelope(b"{}"), headers=headers)
    [(_, end)] = opened(response.content)
    assert (response.status_code, json.loads(end)["error"]["code"]) == (200, "unimplemented")


def test_an_empty_body_is_not_unpacked(web):
    assert web.post(PATH + "ListModels", headers={"content-encoding": "gzip"}).is_success


def test_every_code_has_the_name_and_the_status_that_connect_gives_it(web, monkeypatch):
    async def failing(*_):
        raise Relayed(code, "ANY", "a replica said so")

    monkeypatch.setattr(Calls, "reply", failing)
    found = []
    for code in grpc.StatusCode:
        if code is not grpc.StatusCode.OK:
            response = web.post(PATH + "ListModels")
            found += [response.json()["code"], str(response.status_code)]
    in_the_protocol = """
        canceled 499 unknown 500 invalid_argument 400 deadline_exceeded 504 not_found 404
        already_exists 409 permission_denied 403 resource_exhausted 429 failed_precondition 400
        aborted 409 out_of_range 400 unimplemented 501 internal 500 unavailable 503 data_loss 500
        unauthenticated 401
    """
    assert found == in_the_protocol.split()
