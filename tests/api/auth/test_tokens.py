"""The life of a token, and where its secret must not turn up."""

import asyncio
import json
import logging
import sys
import threading
import traceback
from contextlib import AsyncExitStack, suppress

import pytest

import prequent
from prequent.api.running import in_thread
from prequent.cli.output.logs import Formatter
from prequent.errors import StoreError
from prequent.service.settings import Settings
from prequent.store.store import Store
from prequent.store.tokens import new_secret
from prequent_client import (
    AlreadyExistsError,
    AsyncClient,
    Client,
    InvalidArgumentError,
    LimitExceededError,
    PermissionDeniedError,
    Tls,
    UnauthenticatedError,
)
from tests.api.auth.support import ADMIN, PATH, bearer, web_client
from tests.service.support import DRY, LAWN, inside, sql, until, wait_until


def test_tokens_from_the_command_line(cli, db, monkeypatch):
    made = cli("token", "create", "root", "--role", "admin", "--db", db)
    [secret] = made.out.split()
    assert [token["name"] for token in cli("token", "list", "--db", db, "--json").json] == ["root"]
    with in_thread(db) as endpoints:
        monkeypatch.setenv("PREQUENT_SERVER", endpoints.grpc)
        assert "needs a token; set PREQUENT_TOKEN" in cli("models").error
        monkeypatch.setenv("PREQUENT_TOKEN", secret[:-1])
        assert "wrong, or was revoked" in (line := cli("models").error)
        assert secret[:-1] not in line
        monkeypatch.setenv("PREQUENT_TOKEN", secret)
        other = cli("token", "create", "ci", "--role", "write", "--prefix", "ci-", "--json").json
        assert "ci-*" in cli("token", "list").out
        assert secret not in cli("token", "revoke", secret).error
        assert cli("token", "revoke", "root").code == 0
        monkeypatch.setenv("PREQUENT_TOKEN", other["secret"])
        assert "needs the role admin" in cli("token", "list").error
    assert cli("token", "revoke", "ci", "--db", db, "--json").json == {"revoked": "ci"}
    stored = b"".join(path.read_bytes() for path in db.parent.glob("test.db*"))
    assert secret[-64:].encode() not in stored
    assert bytes.fromhex(secret[-64:]) not in stored
    # Every token is revoked, and the server stays shut.
    with in_thread(db) as endpoints:
        for token in ("", secret, other["secret"]):
            with Client(endpoints.grpc, token=token) as client, pytest.raises(UnauthenticatedError):
                client.list_models()
    with prequent.local(db) as client:
        assert client.tokens() == []


def test_a_mistyped_database_is_not_taken_for_an_empty_one(cli, db):
    for command in (["list"], ["revoke", "root"]):
        assert "there is no database at" in cli("token", *command, "--db", db).error
    assert not db.exists()
    assert "is a new database" in cli("token", "create", "a", "--role", "admin", "--db", db).err
    assert "is a new database" not in cli("token", "create", "b", "--role", "read", "--db", db).err


def test_beside_a_replica_tokens_can_be_made_but_no_local_server_joins(postgres, cli, steady_lease):
    with in_thread(db := postgres.new_database(), lease_seconds=steady_lease) as endpoints:
        with pytest.raises(StoreError, match=endpoints.grpc), prequent.local(db):
            pass
        secret = cli("token", "create", "root", "--role", "admin", "--db", db, "--json").json
        with Client(endpoints.grpc, token=secret["secret"]) as client:
            wait_until(lambda: is_refused(endpoints.grpc))
            client.create_model("lawn", **LAWN)
    crashed = "SELECT 'crashed:1', extract(epoch FROM now()) + 1.5"
    sql(db, f"INSERT INTO replicas (address, expires_at) {crashed}")
    with prequent.local(db) as client:
        assert client.model("lawn").info().rows == 0


def is_refused(address):
    with Client(address) as client, suppress(UnauthenticatedError):
        client.list_models()
        return False
    return True


def test_refused_tokens(admin, mint, monkeypatch):
    for name, role, prefix in (("a b", "read", ""), ("a", "root", ""), ("a", "read", "x/")):
        with pytest.raises(InvalidArgumentError):
            admin.create_token(name, role, prefix=prefix)
    with pytest.raises(AlreadyExistsError):
        admin.create_token((old := mint("read")).name, "read")
    admin.revoke_token(old.name)
    assert admin.create_token(old.name, "write").secret != old.secret
    monkeypatch.setattr("prequent.store.tokens.MOST_TOKENS", 1)
    with pytest.raises(LimitExceededError, match="revoke one"):
        mint("read")


async def test_a_first_token_cannot_lock_the_operator_out(db):
    async with inside(db) as server:
        for role, prefix in (("read", ""), ("write", ""), ("admin", "shop.")):
            with pytest.raises(InvalidArgumentError, match="first token must have the role admin"):
                await server.client.create_token("first", role, prefix=prefix)
        assert await server.client.tokens() == []
        root = await server.client.create_token("root", "admin")
        async with AsyncClient(server.client.address, token=root.secret) as admin:
            assert (await admin.create_token("viewer", "read")).role == "read"


async def test_the_first_token_and_a_revocation_end_open_streams(db):
    async with inside(db, http="127.0.0.1:0") as server, web_client(server.url) as web:
        model, counts = (
            await server.client.create_model("lawn", **LAWN),
            server.calls.streams.counts,
        )
        watching = asyncio.ensure_future(anext(model.watch_alerts()))
        await until(lambda: counts["subscribers"] == 1)
        secret = (await server.client.create_token("root", "admin")).secret
        with pytest.raises(UnauthenticatedError):
            await watching
        body = {"parent": "models/lawn"}
        watch = web.post(PATH + "WatchAlerts", json=body, headers=bearer(secret))
        watching = asyncio.ensure_future(watch)
        await until(lambda: counts["subscribers"] == 1)
        async with AsyncClient(server.client.address, token=secret) as client:
            await client.revoke_token("root")
        assert "was revoked" in (await watching).text


async def test_checking_a_token_reads_nothing_from_the_store(db, monkeypatch):
    """Background tasks read when they like, so only a read beneath a call counts."""
    reads, thread = [], threading.get_ident()

    async def noted(store, query):
        modules = (frame.f_globals["__name__"] for frame, _ in traceback.walk_stack(None))
        is_ours = threading.get_ident() == thread  # other tests' servers share the process
        if is_ours and any(module.startswith("prequent.api.") for module in modules):
            reads.append(query)
        return await read(store, query)

    read = Store.read
    async with inside(db, admin_token=ADMIN) as server:
        secret = (await server.client.create_token("viewer", "read")).secret
        monkeypatch.setattr(Store, "read", noted)
        async with AsyncClient(server.client.address, token=secret) as client:
            assert await client.plugins()
            assert not reads
            await client.list_models()
            assert reads


async def test_replicas_share_tokens_and_forward_over_mutual_tls(postgres, pem, monkeypatch):
    monkeypatch.setattr("prequent.service.tokens.REFRESH_SECONDS", 0.05)
    db, tls = postgres.new_database(), Tls(pem.ca, pem.cert, pem.key)
    settings = pem.server | {"tls_client_ca": pem.ca, "tls_ca": pem.ca, "admin_token": ADMIN}
    async with AsyncExitStack() as stack:
        pair = [await stack.enter_async_context(inside(db, tls=tls, **settings)) for _ in range(2)]
        await pair[0].client.create_model("lawn", **LAWN)
        [(epoch,)] = sql(db, "SELECT owner FROM models")
        stranger, owner = sorted(pair, key=lambda server: server.store.owner == epoch)
        secret = (await owner.client.create_token("feed", "write", prefix="la")).secret
        await until(lambda: stranger.service.tokens.by_digest)
        client = AsyncClient(stranger.client.address, token=secret, tls=tls)
        model = await (await stack.enter_async_context(client)).model("lawn")
        assert len((await model.observe([DRY] * 3)).log_score) == 3
        with pytest.MonkeyPatch.context() as patch:  # the owner does not take the other's word
            patch.setattr("prequent.api.caller.Caller.passed_on", lambda _: [])
            with pytest.raises(UnauthenticatedError):
                await model.info()
        with pytest.raises(PermissionDeniedError):
            await client.delete_model("lawn")
        watching = asyncio.ensure_future(anext(model.watch_alerts()))
        await until(lambda: owner.calls.streams.counts["subscribers"])
        await owner.client.revoke_token("feed")
        with pytest.raises(UnauthenticatedError):
            await watching
        await until(lambda: not stranger.service.tokens.by_digest)


def test_a_token_never_leaves_loopback_in_clear_text(monkeypatch):
    # The check alone: nothing is opened even if it fails.
    opened = []
    monkeypatch.setattr(
        "prequent_client.transport.channels.open_channel", lambda *given: opened.pop()
    )
    monkeypatch.setenv("PREQUENT_TOKEN", ADMIN)
    for kind in (Client, AsyncClient):
        for address in ("prequent.example:1", "127.0.0.1.example:1", "127.0.0.999:1"):
            with pytest.raises(InvalidArgumentError, match="clear text"):
                kind(address)
        for allowed in ({"tls": True}, {"allow_clear_token": True}, {"token": ""}):
            with pytest.raises(IndexError):
                kind("prequent.example:1", **allowed)


def test_no_repr_or_error_shows_a_secret(admin, mint, cli, db, monkeypatch):
    token = mint("read")
    assert token.secret not in repr(token)
    assert ADMIN not in repr([vars(admin), vars(admin._stub)])
    with pytest.raises(InvalidArgumentError) as caught:
        Client(admin.address, token="hunter2\nhunter2")
    url = "postgresql://me:hunter2@127.0.0.1:x/db"
    settings = Settings(db=url, admin_token="hunter2", sink="webhook token=hunter2")
    monkeypatch.setattr("prequent.cli.output.logs.start", Formatter)
    serve = ("serve", "--listen", "127.0.0.1:0", "--http", "off", "--db")
    said = [str(caught.value), repr(settings), cli(*serve, url).error]
    said.append(cli("token", "list", "--db", url).error)
    said.append(cli(*serve, db, "--dask", "tcp://me:hunter2@127.0.0.1:0").error)
    assert "takes no user or password" in said[-1]
    monkeypatch.setenv("PREQUENT_ADMIN_TOKEN", "hunter2")
    said.append(cli(*serve, db).error)
    assert "PREQUENT_ADMIN_TOKEN must be 32" in said[-1]
    assert "hunter2" not in str(said)


@pytest.mark.parametrize("form", ["text", "json"])
def test_a_log_line_holds_no_secret_and_cannot_be_forged(form):
    settings = Settings(
        db="postgresql://me:hunter2@127.0.0.1/db",
        admin_token=ADMIN,
        log_format=form,
        sink="webhook url=http://127.0.0.1/hook token=hunter3",
        feed="nats url=nats://me:hunter%404@127.0.0.1 token='a hunter5'",
    )
    secret, more = new_secret(), "hunter%404 hunter@4 a hunter5"
    text = f"x\n2030-01-01 INFO forged\r\x1b[2J\u2028 hunter2 hunter3 {ADMIN} {secret} {more}"
    try:
        raise ValueError(text)
    except ValueError:
        record = logging.makeLogRecord({"msg": text, "model": text, "exc_info": sys.exc_info()})
    written = Formatter(settings).format(record)
    assert not any(hidden in written for hidden in ("hunter", ADMIN, secret, "\x1b"))
    assert all(line.startswith("    | ") for line in written.splitlines()[1:])
    if form == "json":
        assert json.loads(written)["model"].startswith("x\n2030")
