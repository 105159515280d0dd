"""Roles and prefixes, for every call and on both transports."""

import re
from contextlib import closing

import grpc
import pytest
from google.protobuf import json_format
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection_pb2, reflection_pb2_grpc

from prequent.api.auth import rules
from prequent.api.handlers.all import Handlers
from prequent.api.methods import METHODS
from prequent_client import Client, NotFoundError, PermissionDeniedError
from prequent_client.v1 import models_pb2
from tests.api.auth.support import ADMIN, PATH, bearer, begin_post, status_of
from tests.manual import ROOT
from tests.service.support import DRY, LAWN, cells, refusal, request

REFUSALS = {"UNAUTHENTICATED": 401, "PERMISSION_DENIED": 403}


@pytest.fixture
def ask(guarded, web):
    """The refusal of a call, or None, after checking that both transports agree."""

    def call(method, secret, /, **fields):
        message, code = method.request_type(**fields), "OK"
        try:
            send = channel.unary_stream(method.path)
            list(send(message.SerializeToString(), 60, tuple(bearer(secret).items())))
        except grpc.RpcError as failure:
            code = failure.code().name
        body = json_format.MessageToDict(message)
        status = web.post(PATH + method.name, json=body, headers=bearer(secret)).status_code
        assert REFUSALS.get(code) == (status if status in REFUSALS.values() else None), method.name
        return REFUSALS.get(code)

    with grpc.insecure_channel(guarded.grpc) as channel:
        yield call


def test_every_call_has_a_rule_and_the_docs_give_it():
    assert rules.ROLE_OF.keys() == {*METHODS, rules.UPLOAD, rules.METRICS, rules.REFLECTION}
    page = (ROOT / "docs" / "api.md").read_text()
    listed = dict(re.findall(r"^- `(\w+)` \((read|write|admin)\b", page, re.MULTILINE))
    assert listed == {name: rules.ROLE_OF[name] for name in METHODS}


def test_the_calls_that_change_something_keep_their_roles():
    needs = {
        "admin": "DeleteModel CreateToken ListTokens RevokeToken",
        "write": """CreateModel ImportModel MergeModels FinishWarmup RollbackModel Observe
            ObserveStream upload AttachDetector DetachDetector AcknowledgeAlert Search SetGraph
            FitEm CancelJob""",
    }
    for role, names in needs.items():
        assert {rules.ROLE_OF[name] for name in names.split()} == {role}


def test_every_call_has_one_handler():
    topics = Handlers.__bases__
    assert all(sum(name in vars(topic) for topic in topics) == 1 for name in METHODS)


def test_every_call_needs_a_token_with_its_role(ask, mint):
    reader, writer = mint("read").secret, mint("write").secret
    for name, method in METHODS.items():
        role = rules.ROLE_OF[name]
        assert (ask(method, ""), ask(method, ADMIN[:-1])) == (401, 401), name
        assert ask(method, reader) == (None if role == "read" else 403), name
        if role != "read":
            assert ask(method, writer) == (None if role == "write" else 403), name


def test_a_call_without_a_rule_is_closed(ask, mint, monkeypatch):
    monkeypatch.delitem(rules.ROLE_OF, "ListPlugins")
    assert ask(METHODS["ListPlugins"], mint("write").secret) == 403


def test_a_prefix_binds_every_field_that_names_a_model(ask, mint):
    secret = mint("admin", "shop.").secret
    for method in METHODS.values():
        if not (field := method.model_field):
            continue
        form = "{}" if field == "model_id" else "models/{}"
        for name in ("bank", "absent", "SHOP.upper", "bank/shop.a"):
            assert ask(method, secret, **{field: form.format(name)}) == 403, (method.name, name)
        for other in set(method.text_fields) - {field}:
            is_text = isinstance(getattr(method.request_type(), other), str)
            value = "models/bank" if is_text else ["models/shop.a", "models/bank"]
            assert ask(method, secret, **{field: form.format("shop.a"), other: value}) == 403


def test_a_prefix_binds_each_message_of_a_stream(guarded, mint):
    with Client(guarded.grpc, token=mint("write", "shop.").secret) as client:
        batches = [request(name, cells(DRY)) for name in ("shop.b", "bank")]
        error = refusal(lambda given: list(client._stub.ObserveStream(iter(given))), batches)
        assert isinstance(error, PermissionDeniedError)
        assert client.model("shop.b").info().rows == 1


def test_a_prefix_hides_the_other_models(guarded, web, mint):
    secret = mint("admin", "shop.").secret
    with Client(guarded.grpc, token=secret) as client:
        assert [model.name for model in client.list_models()] == ["shop.a", "shop.b"]
        for start, rest in (("A", ["a", "b"]), ("shop.a", ["b"]), ("shop.b", [])):
            page = client._stub.ListModels(models_pb2.ListModelsRequest(page_token=start))
            assert [model.name for model in page.models] == [f"models/shop.{n}" for n in rest]
        page = client._stub.ListModels(models_pb2.ListModelsRequest(page_size=2))
        assert not page.next_page_token
        with pytest.raises(NotFoundError) as caught:
            client.model("shop.secret")
        client.create_model("shop.new", **LAWN).observe(DRY)
        client.delete_model("shop.new")
    near = {"parent": "models/shop.secret"}
    answers = [
        web.post(PATH + "WatchAlerts", json=near, headers=bearer(secret)),
        web.post(PATH + "ObserveStream", json={"model": near["parent"]}, headers=bearer(secret)),
        web.post("/v1/models/shop.secret/rows", content="rain\nno\n", headers=bearer(secret)),
    ]
    for text in (str(caught.value), *(answer.text for answer in answers)):
        assert "no model is named" in text
        assert not re.search("shoq|bank|upper", text)
    assert "shoq.secret" in web.post(PATH + "ListAlerts", json=near, headers=bearer(ADMIN)).text
    assert web.get("/metrics", headers=bearer(secret)).status_code == 403


def test_an_admin_cannot_go_beyond_its_prefix(guarded, mint):
    wider, team_admin = mint("read"), mint("admin", "team.")
    with Client(guarded.grpc, token=team_admin.secret) as client:
        for prefix in ("", "team", "bank"):
            with pytest.raises(PermissionDeniedError):
                client.create_token("wider", "read", prefix=prefix)
        client.create_token("zz", "write", prefix="team.x")
        assert [token.name for token in client.tokens()] == [team_admin.name, "zz"]
        with pytest.raises(NotFoundError):
            client.revoke_token(wider.name)


def test_paths_beside_the_calls(guarded, web, mint):
    reader, writer = mint("read").secret, mint("write", "shop.").secret
    assert {web.get(path).status_code for path in ("/", "/healthz", "/readyz")} == {200}
    assert [web.get("/metrics", headers=bearer(s)).status_code for s in ("", reader)] == [401, 200]
    assert web.post(PATH + "Nothing").headers["www-authenticate"] == "Bearer"
    for name, secret, status in (
        ("shop.a", "", 401),
        ("shop.a", reader, 403),
        ("bank", writer, 403),
        ("shop.a", writer, 200),
    ):
        answer = web.post(f"/v1/models/{name}/rows", content="rain\nno\n", headers=bearer(secret))
        assert answer.status_code == status
    with grpc.insecure_channel(guarded.grpc) as channel:
        assert health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest()).status
        reflect = reflection_pb2_grpc.ServerReflectionStub(channel).ServerReflectionInfo
        question = [reflection_pb2.ServerReflectionRequest(list_services="")]
        assert refusal(lambda q: list(reflect(iter(q))), question).reason == "UNAUTHENTICATED"
        assert list(reflect(iter(question), metadata=tuple(bearer(reader).items())))


async def test_a_stranger_is_refused_before_its_body_comes(guarded):
    for path in (PATH + "Observe", "/v1/models/bank/rows"):
        reader, writer = await begin_post(guarded.http, path, length=1000)
        with closing(writer):
            assert await status_of(reader) == 401
    async with grpc.aio.insecure_channel(guarded.grpc) as channel:
        call = channel.stream_unary(PATH + "Observe")(timeout=60)  # and no message is ever sent
        assert await call.code() == grpc.StatusCode.UNAUTHENTICATED


def test_a_caller_can_learn_its_own_token_but_not_its_secret(guarded, mint):
    token = mint("write", "shop.")
    with Client(guarded.grpc, token=token.secret) as client:
        told = client.caller()
    assert (told.name, told.role, told.prefix) == (token.name, "write", "shop.")
    assert not told.secret
