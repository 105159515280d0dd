"""An upload that is cut off and posted again is learned once, and slow ones hold up no other."""

import asyncio
import gzip
import json
from contextlib import AsyncExitStack, closing

import pytest

from prequent.api.calls import Calls
from prequent.errors import Unavailable
from prequent.tabular import FileSource
from prequent_client import AsyncClient
from tests.api.auth.support import begin_post, status_of, web_client
from tests.service.support import LAWN, inside, lawn_rows, on_both_databases, sql, until

PATH = "/v1/models/lawn/rows"
ROWS = lawn_rows(400_000)
FILE = ROWS.to_csv(index=False).encode()
GZIPPED = gzip.compress(FILE, compresslevel=1)
SMALL = b"rain,wet\nno,no\nyes,no\n"
EXACT = LAWN | {"forgetting": "never"}


@pytest.fixture
async def server(db):
    async with inside(db, http="127.0.0.1:0") as running:
        running.model = await running.client.create_model("lawn", **EXACT)
        yield running


@pytest.fixture
async def web(server):
    async with web_client(server.url) as connected:
        yield connected


@pytest.fixture
def interrupt(monkeypatch):
    """Run `action` once an upload's batch of that number is stored, in place of its reply."""
    reply, plan, batches = Calls.reply, {}, []

    async def interrupted(calls, method, request, caller):
        answer = await reply(calls, method, request, caller)
        if method.name == "Observe" and request.sequence:
            batches.append(request)
            if action := plan.pop(len(batches), None):
                await action()
        return answer

    monkeypatch.setattr(Calls, "reply", interrupted)
    return plan.__setitem__


@pytest.fixture(scope="module")
def learned_once(create):
    reference = create(**EXACT)
    reference.observe(ROWS)
    return reference.table("wet").counts.tolist(), reference.monitors()


async def learned_by(model):
    return (await model.table("wet")).counts.tolist(), await model.monitors()


async def hang_up_after(batch, server, interrupt, body):
    """Returns once the server has seen the connection close. The upload goes on."""
    has_closed = asyncio.Event()

    async def hang_up():
        writer.write_eof()
        await reader.read()
        writer.close()
        has_closed.set()

    interrupt(batch, hang_up)
    reader, writer = await begin_post(server.url, PATH, body)
    await has_closed.wait()


@on_both_databases
async def test_a_caller_that_gave_up_posts_again(server, web, interrupt, learned_once):
    await hang_up_after(2, server, interrupt, FILE)
    reply = (await web.post(PATH, content=FILE)).json()
    assert (reply["rows"], reply["repeated"], reply["accepted"]) == (400_000, 400_000, 0)
    assert "400,000 rows" in reply["notes"][0]
    assert await learned_by(server.model) == learned_once


async def test_a_file_goes_on_where_a_killed_server_left_it(db, spawn, learned_once):
    async def start():
        flags = ("--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", "--json")
        process = spawn("serve", "--db", db, *flags)
        return process, json.loads(await asyncio.to_thread(process.stdout.readline))

    process, where = await start()
    async with AsyncClient(where["address"]) as client:
        await client.create_model("lawn", **EXACT)
    # The database takes only the first batches, so the kill falls within the file.
    refuse = "WHEN NEW.rows_after > 150000 BEGIN SELECT RAISE(FAIL, 'full'); END"
    sql(db, f"CREATE TRIGGER full BEFORE INSERT ON log {refuse}")
    _, writer = await begin_post(where["http"], PATH, FILE)
    with closing(writer):
        await until(lambda: sql(db, "SELECT * FROM receipts"))
        process.kill()
        process.wait()
    sql(db, "DROP TRIGGER full")
    [(stored,)] = sql(db, "SELECT max(rows_after) FROM log")
    _, where = await start()
    async with AsyncClient(where["address"]) as client, web_client(where["http"]) as web:
        reply = (await web.post(PATH, content=FILE)).json()
        assert (reply["repeated"], reply["accepted"]) == (stored, 400_000 - stored)
        assert await learned_by(await client.model("lawn")) == learned_once


async def test_a_failed_database_and_then_other_batches(
    server, web, interrupt, learned_once, monkeypatch
):
    async def fail():
        raise Unavailable("the database failed")

    monkeypatch.setattr("prequent.api.http.upload_target.PATIENCE_SECONDS", 0)
    interrupt(2, fail)
    failed = await web.post(PATH, content=FILE)
    assert (failed.status_code, failed.json()["accepted"]) == (503, 65_536)
    monkeypatch.setattr("prequent_client.rows.chunks.MAX_ROWS", 9_000)  # as an upgrade might
    reply = (await web.post(PATH, content=FILE)).json()
    assert (reply["repeated"], reply["accepted"]) == (131_072, 400_000 - 131_072)
    assert await learned_by(server.model) == learned_once


async def test_another_replica_takes_the_second_post(postgres, interrupt, learned_once):
    db = postgres.new_database()
    async with AsyncExitStack() as stack:
        starts = (inside(db, http="127.0.0.1:0") for _ in range(2))
        first, second = [await stack.enter_async_context(start) for start in starts]
        model = await first.client.create_model("lawn", **EXACT)
        await hang_up_after(1, first, interrupt, FILE)
        async with web_client(second.url) as web:
            reply = (await web.post(PATH, content=FILE)).json()
        assert reply["repeated"] + reply["accepted"] == 400_000
        assert await learned_by(model) == learned_once


async def test_a_file_that_only_begins_like_a_cut_off_one_loses_nothing(server, web, interrupt):
    await hang_up_after(1, server, interrupt, FILE)
    reply = (await web.post(PATH, content=FILE + b"no,no\n")).json()
    assert (reply["accepted"], reply["repeated"], reply["notes"]) == (400_001, 0, [])


async def test_the_same_bytes_are_new_rows_once_they_have_been_answered(server, web, db):
    replies = await asyncio.gather(*(web.post(PATH, content=SMALL) for _ in range(5)))
    assert [reply.json()["accepted"] for reply in replies] == [2] * 5
    assert (await server.model.info()).rows == 10
    await until(lambda: not sql(db, "SELECT * FROM receipts"))


async def test_a_key_holds_even_after_an_answer(server, web):
    for key, accepted in (("monday", 2), ("monday", 0), ("tuesday", 2), ("monday", 0)):
        reply = (await web.post(PATH, content=SMALL, headers={"idempotency-key": key})).json()
        assert (reply["accepted"], reply["repeated"]) == (accepted, 2 - accepted)
    assert (await server.model.info()).rows == 4


@on_both_databases
@pytest.mark.parametrize("mended", [GZIPPED, FILE.replace(b"\n", b"\r\n")], ids=len)
async def test_a_file_that_is_damaged_far_in_is_learned_once_when_mended(
    server, web, learned_once, db, mended
):
    for _ in range(2):
        failed = await web.post(PATH, content=GZIPPED[:-100])
        assert failed.status_code == 400
        stored = failed.json()["accepted"] + failed.json()["repeated"]
        assert 0 < stored == (await server.model.info()).rows < 400_000
    reply = (await web.post(PATH, content=mended)).json()
    assert (reply["repeated"], reply["accepted"]) == (stored, 400_000 - stored)
    assert await learned_by(server.model) == learned_once
    await until(lambda: not sql(db, "SELECT * FROM receipts WHERE producer_id LIKE 'broken%'"))
    assert (await web.post(PATH, content=mended)).json()["accepted"] == 400_000


async def test_a_file_that_broke_off_after_the_warm_up_is_mended_by_a_parameter(server, web):
    model = await server.client.create_model("sales")
    lines = [f"{n % 97}.5,{'x' * 40},{n % 3}," for n in range(60_000)]
    file = "\n".join(["price,note,shop,day", *lines, "1.5,x,1,01/02/2024"]).encode()
    failed = await web.post("/v1/models/sales/rows", content=file)
    assert (failed.status_code, failed.json()["accepted"] > 2_000) == (400, True)
    assert (await web.post("/v1/models/sales/rows?dates=day-first", content=file)).is_success
    assert (await model.info()).rows == 60_001


async def test_a_file_that_only_begins_like_a_damaged_one_loses_nothing(web):
    await web.post(PATH, content=GZIPPED[:-100])
    other = FILE[:500_000] + FILE[500_000:].replace(b"yes", b"no", 1)
    for body, rows in ((other, 400_000), (SMALL, 2), (FILE[: FILE.index(b"\n", 9000)], None)):
        reply = (await web.post(PATH, content=body)).json()
        assert (reply["repeated"], reply["accepted"]) == (0, rows or body.count(b"\n"))


async def test_a_sound_file_is_read_once(web, monkeypatch):
    batches, readings = FileSource.batches, []
    monkeypatch.setattr(FileSource, "batches", lambda source: readings.append(1) or batches(source))
    assert (await web.post(PATH, content=FILE)).json()["accepted"] == 400_000
    assert len(readings) == 1


async def test_a_file_of_bad_rows_is_refused_each_time(web):
    for _ in range(2):
        assert "no row" in (await web.post(PATH, content="rain\nhail\n")).json()["message"]


async def test_slow_senders_hold_up_no_other(server, web):
    slow = [await begin_post(server.url, PATH, SMALL[:9], len(SMALL)) for _ in range(20)]
    await until(lambda: server.calls.streams.counts["streams"] == len(slow))
    assert (await web.post(PATH, content=SMALL)).json()["accepted"] == 2
    for reader, writer in slow:
        with closing(writer):
            writer.write(SMALL[9:])
            assert await status_of(reader) == 200
    assert (await server.model.info()).rows == 42


async def test_uploads_to_a_slow_model_hold_up_no_other_model(server, web, interrupt):
    await server.client.create_model("other", **LAWN)
    held, go_on = [], asyncio.Event()

    async def hold():
        held.append(True)
        await go_on.wait()

    for batch in range(1, 5):
        interrupt(batch, hold)
    slow = asyncio.gather(*(web.post(PATH, content=SMALL + b"no,no\n" * n) for n in range(20)))
    try:
        await until(lambda: len(held) == 4)
        assert (await web.post("/v1/models/other/rows", content=SMALL)).is_success
    finally:
        go_on.set()
    assert all(reply.is_success for reply in await slow)
