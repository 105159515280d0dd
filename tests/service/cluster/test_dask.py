"""Jobs on a real Dask cluster, against the same jobs on the local pool."""

import asyncio
import pickle
import socket
import sys
from contextlib import AsyncExitStack

import psutil
import pytest
import trustme
from dask import config
from distributed import Scheduler, Worker
from numpy.testing import assert_array_equal

from prequent.service.jobs.cluster import _pack
from prequent.service.jobs.cluster_task import PROGRESS_TOPIC
from prequent.service.jobs.shares import Shares
from prequent_client import InvalidArgumentError, JobInterruptedError, PrequentError
from tests.model.sequences.support import draw, hidden, options, random_peer
from tests.service.cluster.conftest import NO_DASHBOARD, local_cluster, server_for
from tests.service.support import LAWN, inside, lawn_rows, wait_until
from tests.structure.support import fed, frame_of, maker, random_codes
from tests.support import free_port

FRAME = frame_of(random_codes(6, 200, 1))
ENDLESS = {"method": "annealing", "moves": 10**9, "bootstrap": 1}


@pytest.fixture(scope="module")
def model(remote):
    return fed(maker(remote), FRAME)


def tasks(dask):
    return list(dask.cluster.scheduler.tasks.values())


def worker_processes(dask):
    return [psutil.Process(nanny.pid) for nanny in dask.cluster.workers.values()]


def under_way(job):
    wait_until(lambda: job.status().progress > 0 or job.status().done)
    assert job.status().state == "running"
    return job


@pytest.mark.parametrize(
    "given",
    [
        {"bootstrap": 6, "block_rows": 5},
        {"method": "mcmc", "draws": 40, "chains": 3},
        {"method": "hill_climbing", "restarts": 5, "bootstrap": 2},
    ],
)
def test_a_search_gives_what_one_local_process_does(create, model, monkeypatch, given):
    monkeypatch.setattr("prequent.service.jobs.shares.CORES", 1)
    here, there = (own.search(**given, seed=5).result() for own in (fed(create, FRAME), model))
    assert here == there != model.search(**given, seed=6).result()


def test_baum_welchs_starts_give_what_they_do_in_turn(create, remote):
    rows = hidden(draw(random_peer(3, 4, seed=1, stays=0), 4, 100, seed=2))
    here, there = (make(**options(key="key")) for make in (create, maker(remote)))
    fits = []
    for own in (here, there):
        own.observe(rows)
        fits.append(own.fit_em(starts=5, max_passes=20, seed=3).result())
    assert fits[0] == fits[1]
    for node in ("state", "symbol"):
        assert_array_equal(here.table(node).counts, there.table(node).counts)


def test_plain_em_with_blanks_and_set_cells_is_the_same(create, remote):
    rows, fits = FRAME.assign(b=FRAME.b.where(FRAME.c != "0")), []
    for make in (create, maker(remote)):
        own = fed(make, rows, edges=[("a", "b"), ("b", "d")])
        own.observe(rows[:50], do="a")
        fits.append((own.fit_em(max_passes=5).result(), own.table("d").counts.tolist()))
    assert fits[0] == fits[1]


@pytest.mark.parametrize(("parts", "most"), [(1, 4), (7, 3), (4, 4), (101, 16)])
def test_shares_keep_the_parts_in_order_and_are_even(parts, most):
    shares = Shares(parts, most, print).parts
    assert [part for share in shares for part in share] == list(range(parts))
    assert len(shares) == min(parts, most)
    assert max(map(len, shares)) - min(map(len, shares)) <= 1


def test_a_time_limit_holds(model):
    assert model.search(**ENDLESS, time_limit=0.3).result().stopped == "time_limit"


def test_the_rows_go_once_and_cancelling_ends_the_work(dask, model):
    wait_until(lambda: not tasks(dask))
    job = under_way(model.search(**ENDLESS))
    wait_until(lambda: len({task.processing_on for task in tasks(dask)} - {None}) == 2)
    data, *shares = sorted(tasks(dask), key=lambda task: task.key)
    assert [share.dependencies for share in shares] == [{data}] * 2
    assert max(len(pickle.dumps(share.run_spec)) for share in shares) < 2 * FRAME.size < data.nbytes
    assert job.cancel().state == "cancelled"
    wait_until(lambda: not tasks(dask) and not any(p.children() for p in worker_processes(dask)))
    wait_until(lambda: not dask.cluster.scheduler._broker._topics[PROGRESS_TOPIC].subscribers)


def test_a_worker_that_dies_costs_nothing(create, dask, model):
    given = {"method": "annealing", "moves": 300, "bootstrap": 15}
    job = under_way(model.search(**given))
    [data] = [task for task in tasks(dask) if "data" in task.key]
    holder = next(iter(data.who_has))
    [victim] = [n for n in dask.cluster.workers.values() if n.worker_address == holder.address]
    psutil.Process(victim.pid).kill()
    assert job.result() == fed(create, FRAME).search(**given).result()
    dask.wait_for_workers(2)


def test_a_plugin_that_crashes_or_hangs_costs_no_worker(dask, model, monkeypatch):
    monkeypatch.setattr("prequent.service.search.search_job._GRACE_SECONDS", 0.1)
    before = worker_processes(dask)
    with pytest.raises(PrequentError, match=r"'crashing'.* crashed"):
        model.search("crashing").result()
    with pytest.raises(PrequentError, match=r"'hanging'.* gave no answer in 0\.25 seconds"):
        model.search("hanging", time_limit=0.1).result()
    assert worker_processes(dask) == before


@pytest.mark.parametrize(
    ("method", "versions", "words"),
    [
        ("auto", {"prequent": "99"}, r"worker at tcp://127.* has version .* 'prequent'.* 99"),
        ("short", {"wayward": "2"}, "has version 1 of the package 'wayward'"),
        ("auto", {"elsewhere": "1"}, "lacks the package 'elsewhere'"),
    ],
)
def test_a_worker_with_other_packages_is_named(model, monkeypatch, method, versions, words):
    def pack(work):
        assert ("wayward" in work.packages) == (method == "short")
        packed, own = _pack(work)
        return packed, own | versions

    monkeypatch.setattr("prequent.service.jobs.cluster._pack", pack)
    with pytest.raises(InvalidArgumentError, match=words):
        model.search(method).result()


def test_a_worker_without_prequent_is_reported(dask, model):
    name = "prequent.service.jobs.cluster_task"
    dask.run(exec, f"import sys; sys.modules[{name!r}] = None", {})
    try:
        with pytest.raises(InvalidArgumentError, match=r"cannot import Prequent.* every worker"):
            model.search().result()
    finally:
        dask.run(exec, f"import sys; del sys.modules[{name!r}]", {})


def test_a_missing_extra_fails_only_the_job(model, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InvalidArgumentError, match=r"\[dask\] extra"):
        model.search().result()
    assert model.score_graph().rows == len(FRAME)


async def test_an_outage_fails_only_the_jobs_and_the_server_reconnects(tmp_path, monkeypatch):
    async def failure_with(limit, seconds):
        with monkeypatch.context() as patch, pytest.raises(JobInterruptedError) as caught:
            patch.setattr(f"prequent.service.jobs.cluster.{limit}", seconds)
            await (await model.search()).result()
        return str(caught.value)

    async with AsyncExitStack() as stack:
        host, port = "127.0.0.1", free_port()
        server = await stack.enter_async_context(inside(tmp_path / "db", dask=f"{host}:{port}"))
        model = await server.client.create_model("lawn", **LAWN)
        await model.observe(lawn_rows(100))
        assert f"{port}' cannot be reached" in await failure_with("CONNECT_SECONDS", 0.2)
        with socket.create_server((host, port)):
            assert "it did not answer" in await failure_with("CONNECT_SECONDS", 0.2)
        scheduler = await stack.enter_async_context(Scheduler(host=host, port=port, **NO_DASHBOARD))
        assert "had no worker for 1 seconds" in await failure_with("PATIENCE_SECONDS", 1)
        await stack.enter_async_context(Worker(scheduler.address, host=host, **NO_DASHBOARD))
        job = await model.search(**ENDLESS)
        while not (status := await job.status()).progress:
            assert not status.done
            await asyncio.sleep(0.02)
        await scheduler.close()
        with pytest.raises(JobInterruptedError, match="was lost"):
            await job.result()
        assert (await model.observe(lawn_rows(1))).first_row == 100


def test_dasks_own_settings_turn_on_tls(create, tmp_path):
    authority, ca, pem = trustme.CA(), str(tmp_path / "ca.pem"), str(tmp_path / "own.pem")
    authority.cert_pem.write_to_path(ca)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    tls = {"ca-file": ca} | {f"{role}.cert": pem for role in ("scheduler", "worker", "client")}
    settings = {f"distributed.comm.tls.{name}": value for name, value in tls.items()}
    with (
        config.set(settings | {"distributed.comm.require-encryption": True}),
        local_cluster(1, processes=False, protocol="tls") as cluster,
        server_for(cluster.scheduler_address) as client,
    ):
        assert cluster.scheduler_address.startswith("tls://")
        model = fed(maker(client), FRAME)
        assert model.search().result() == fed(create, FRAME).search().result()
        with (
            config.set({"distributed.comm.tls.client.cert": str(tmp_path / "absent.pem")}),
            pytest.raises(JobInterruptedError, match="cannot be reached"),
        ):
            model.search().result()
