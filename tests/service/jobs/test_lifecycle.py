"""Jobs of any kind: order, cancellation, retries, restarts and failed commits."""

import asyncio
import shutil

import pytest

import prequent
from prequent.service.jobs import runner
from prequent.store.store import Store
from prequent_client import (
    Client,
    DeadlineExceededError,
    InvalidArgumentError,
    JobCancelledError,
    JobInterruptedError,
    LimitExceededError,
    NotFoundError,
    PrequentError,
)
from prequent_client.v1 import jobs_pb2
from tests.service.jobs.support import EXACT, everything, holed_rows
from tests.service.support import (
    LONG_LEASE,
    inside,
    on_both_databases,
    raw_stub,
    refusal,
    sql,
    until,
    wait_until,
)
from tests.support import GROWING_LIMITS

FRAME = holed_rows(300)


@pytest.fixture
def lawn(create):
    model = create(**EXACT)
    model.observe(FRAME)
    return model


async def fed(server):
    model = await server.client.create_model("lawn", **EXACT)
    await model.observe(FRAME)
    return model


def test_cancelled_jobs_change_nothing_whether_running_or_queued(lawn, gate):
    before, (running, queued) = everything(lawn), (lawn.fit_em(), lawn.fit_em())
    gate.wait_for()
    assert [(j.id, j.state) for j in lawn.jobs()] == [(1, "running"), (2, "queued")]
    wait_until(lambda: running.status().progress > 0)
    seen = []
    with pytest.raises(DeadlineExceededError, match="still running"):
        running.result(timeout=0.01, on_progress=seen.append)
    assert seen[0].activity == "the first pass"
    for job in (queued, running, running):
        assert job.cancel().state == "cancelled"
        with pytest.raises(JobCancelledError, match="changed nothing"):
            job.result()
    wait_until(lambda: gate.left)
    assert len(gate.entered) == 1 and everything(lawn) == before
    gate.opened.set()
    (last := lawn.fit_em()).result()
    assert last.cancel().state == "succeeded"


def test_a_wait_may_outlast_the_clients_timeout(client, lawn, gate):
    job = lawn.fit_em()
    with Client(client.address) as own:
        waiting = own.model(lawn.name).job(job.id)
        for seconds in GROWING_LIMITS:
            own._timeout = seconds
            with pytest.raises(DeadlineExceededError) as caught:
                waiting.result(timeout=1.2 * seconds)
            if "and goes on" in str(caught.value):
                break
        caught.match("and goes on")


def test_only_so_many_run_or_queue(create, gate, monkeypatch):
    monkeypatch.setattr(runner, "MOST_UNFINISHED", 1)
    models = [create(**EXACT) for _ in range(runner.MOST_RUNNING + 1)]
    started = [model.observe(FRAME) and model.fit_em() for model in models]
    gate.wait_for(runner.MOST_RUNNING)
    assert started[-1].status().state == "queued"
    with pytest.raises(LimitExceededError, match="unfinished jobs"):
        models[0].fit_em()
    gate.opened.set()
    assert {job.result().stopped for job in started} == {"converged"}


def test_a_repeated_request_gives_the_same_job(client, lawn):
    request = jobs_pb2.FitEmRequest(model=f"models/{lawn.name}", request_id="once")
    with raw_stub(client.address) as stub:
        name = stub.FitEm(request).name
        assert stub.FitEm(request).name == name
        done = stub.WaitJob(jobs_pb2.WaitJobRequest(name=name))
        assert done.done and stub.FitEm(request) == done
        request.seed = 3
        assert "other options" in str(refusal(stub.FitEm, request))
        assert isinstance(
            refusal(stub.GetJob, jobs_pb2.GetJobRequest(name="jobs/1")), InvalidArgumentError
        )
    assert len(lawn.jobs()) == 1


def test_old_jobs_are_pruned_and_listed_in_pages(client, lawn, monkeypatch):
    monkeypatch.setattr("prequent.store.jobs.JOBS_KEPT", 3)
    monkeypatch.setattr("prequent.api.handlers.jobs.DEFAULT_PAGE", 2)
    for _ in range(5):
        lawn.fit_em().result()
    assert [job.id for job in lawn.jobs()] == [3, 4, 5]
    for job_id in (0, 2, 6):
        with pytest.raises(NotFoundError, match=f"no job {job_id}"):
            lawn.job(job_id)


def test_a_bug_fails_only_its_job(lawn, monkeypatch):
    before = everything(lawn)
    monkeypatch.setattr("prequent.inference.em.fit", lambda *_, **__: 1 / 0)
    with pytest.raises(PrequentError, match="internal error"):
        lawn.fit_em().result()
    assert lawn.jobs()[0].state == "failed" and everything(lawn) == before


@on_both_databases
async def test_jobs_go_with_their_model(db, gate):
    async with inside(db) as server:
        model = await fed(server)
        job = await model.fit_em()
        waiting = asyncio.create_task(job.result())
        await until(lambda: gate.entered)
        await server.client.delete_model("lawn")
        with pytest.raises((JobInterruptedError, NotFoundError)):
            await waiting
        await until(lambda: gate.left)
        assert sql(db, "SELECT * FROM jobs") == []
        assert await (await fed(server)).jobs() == []


def test_neither_a_stop_nor_a_crash_leaves_a_job_hanging(db, gate, tmp_path):
    with prequent.local(db) as client:
        model = client.create_model("lawn", **EXACT)
        model.observe(FRAME)
        before, _, _ = everything(model), model.fit_em(), model.fit_em()
        wait_until(lambda: sql(db, "SELECT state FROM jobs") == [("running",), ("queued",)])
        sql(db, "VACUUM INTO ?", str(crashed := tmp_path / "crashed.db"))
    shutil.copy(db, stopped := tmp_path / "stopped.db")
    assert sql(stopped, "SELECT state FROM jobs") == [("interrupted",)] * 2
    for path, cause in ((stopped, "server is stopping"), (crashed, "crash")):
        with prequent.local(path) as client:
            assert sql(path, "SELECT state FROM jobs") == [("interrupted",)] * 2
            with pytest.raises(JobInterruptedError, match=cause):
                client.model("lawn").job(1).result()
            assert everything(client.model("lawn")) == before


@pytest.mark.parametrize("takes_effect", [False, True])
@pytest.mark.parametrize("failing", [[1], [2], [3], [3, 4]])
@on_both_databases
async def test_success_and_the_change_commit_together(db, monkeypatch, failing, takes_effect):
    transact, commits = Store._transact, []
    monkeypatch.setattr("prequent.service.jobs.runner._SAVE_SECONDS", 3600)

    def flaky(store, *given):
        if store._database is not server.store._database:  # the shared server's housekeeping
            transact(store, *given)
            return
        commits.append(True)
        if takes_effect or len(commits) not in failing:
            transact(store, *given)
        if len(commits) in failing:
            raise OSError("the disk is full")

    async with inside(db, lease_seconds=LONG_LEASE) as server:
        model = await fed(server)
        before = (await model.table("wet")).counts
        monkeypatch.setattr(Store, "_transact", flaky)
        job = await model.fit_em()
        await asyncio.gather(job.result(), return_exceptions=True)
        (status,) = await model.jobs()
        is_applied = takes_effect or failing[0] < 3
        assert status.state == ("succeeded" if is_applied else "interrupted")
        assert ((await model.table("wet")).counts != before).any() == is_applied
        assert sql(db, "SELECT count(*) FROM log WHERE kind = 'counts'") == [(is_applied,)]
        assert (await job.cancel()).state == (await (await model.job(1)).status()).state
