"""Small cases that other tools get wrong, through the client and a real server."""

import asyncio
import gc
import math
import multiprocessing
import re
import tracemalloc
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd
import pytest

from prequent_client import InvalidArgumentError, LimitExceededError
from prequent_client.v1 import alerts_pb2
from tests.service.support import DRY, LAWN, cells, inside, lawn_rows, request, until


@pytest.mark.parametrize("forgetting", ["auto", "never", 50])
def test_a_hundred_rows_at_once_and_as_ten_batches(create, forgetting):
    whole, parts = (create(**LAWN, forgetting=forgetting) for _ in range(2))
    rows = lawn_rows(100)
    whole.observe(rows)
    for start in range(0, 100, 10):
        parts.observe(rows[start : start + 10])
    for node in DRY:
        assert whole.table(node).probabilities.tolist() == parts.table(node).probabilities.tolist()


def test_a_declared_state_that_is_never_sent(create):
    model = create(variables={"x": ["a", "b", "c"]}, prior="k2", forgetting="never")
    model.observe({"x": ["a"] * 5 + ["b"] * 2})
    assert model.table("x").probabilities[0] == pytest.approx([0.6, 0.3, 0.1])


def test_a_column_that_a_batch_lacks_is_blank(create):
    lacking, blank = create(**LAWN), create(**LAWN)
    scores = lacking.observe({"rain": ["no", "yes"]}).log_score
    assert scores[0] == pytest.approx(math.log(2))
    assert (scores == blank.observe({"rain": ["no", "yes"], "wet": [None] * 2}).log_score).all()
    assert lacking.table("wet").counts.sum() == 0


def test_positions_are_not_states(create):
    model = create(variables={"level": ["low", "high"]})
    with pytest.raises(InvalidArgumentError, match=r"holds '0'.*states: 'low', 'high'"):
        model.observe({"level": np.array([0, 1])})
    assert model.info().rows == 0


def test_a_family_that_is_too_large_is_refused_with_the_way_out(create):
    parents = [f"p{n}" for n in range(45)]
    variables = dict.fromkeys([*parents, "child"], (0, 1))
    with pytest.raises(LimitExceededError, match=r"'child'.*45 parents.*remove some"):
        create(variables=variables, edges=[(parent, "child") for parent in parents])


@pytest.mark.parametrize("rows", ["(a) 0.9, 0.1; (b) 0.3, 0.7;", "(b) 0.3, 0.7; (a) 0.9, 0.1;"])
def test_the_order_of_a_bif_tables_rows(create, tmp_path, rows):
    (path := tmp_path / "pair.bif").write_text(
        "variable Z { type discrete [2] { a, b }; } variable X { type discrete [2] { a, b }; }"
        f"probability (Z) {{ table 0.5, 0.5; }} probability (X | Z) {{ {rows} }}"
    )
    table = create(network=path).table("X").probabilities
    np.testing.assert_allclose(table, [[0.9, 0.1], [0.3, 0.7]])


@pytest.mark.parametrize("suffix", ["bif", "xmlbif", "net", "xdsl", "prequent"])
def test_odd_states_load_back_into_a_model(create, tmp_path, suffix):
    variables = {"heat": ["(0, 10]", "hőség"], "wet": ["no", "yes"]}
    create(variables=variables, edges=[("heat", "wet")]).export(path := tmp_path / f"m.{suffix}")
    assert create(network=path).info().variables == variables


@pytest.mark.parametrize(("file", "nodes"), [("water.bif", 32), ("diabetes.bif.gz", 413)])
def test_rounded_and_large_networks_make_models(create, client, data, file, nodes):
    model = create(network=data / "networks" / file)
    assert len(model.info().variables) == nodes
    client.delete_model(model.name)


def test_any_alert_on_half_a_point_over_a_million_rows_gives_the_true_counts(create):
    is_heads = np.random.default_rng(0).random(2_000_000) < np.repeat([0.5, 0.505], 1_000_000)
    # Under the default budget, this stream raises no alert to check.
    model = create(variables={"heads": [False, True]}, rows_per_false_alert=50_000)
    alerts = model.observe({"heads": is_heads}).alerts
    assert alerts
    for alert in alerts:
        since = is_heads[alert.changed_at : alert.row + 1]
        hits = (since == ("was true" in alert.summary)).sum()
        assert re.search(rf"{hits:,} of {len(since):,} rows since .*against [\d.]+%", alert.summary)


def test_constant_columns_give_no_nan(create):
    model = create(warmup=100)
    rows = pd.DataFrame({"text": "same", "number": 7.5, "other": np.arange(600) % 3})
    assert np.isfinite(model.observe(rows).log_score[100:]).all()
    found = model.monitors()
    for kind in (found.mechanism, found.marginal, found.conditional):
        assert kind.keys() == set(rows)
        assert np.isfinite([(own.score, own.z) for own in kind.values()]).all()


async def memory_after_cancelled_streams(db):
    async def open_and_cancel(number):
        if number % 2:
            call = server.stub.WatchAlerts(alerts_pb2.WatchAlertsRequest(parent="models/lawn"))
        else:
            await (call := server.stub.ObserveStream()).write(request("lawn", cells(DRY)))
        await call.initial_metadata()
        call.cancel()

    async def held_after(streams):
        for _ in range(streams // 50):
            await asyncio.gather(*map(open_and_cancel, range(50)))
        await until(lambda: len(asyncio.all_tasks(loop)) <= tasks)
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    async with inside(db) as server:
        await (await server.client.create_model("lawn", **LAWN)).observe(lawn_rows(2000))
        loop, tasks = asyncio.get_running_loop(), len(asyncio.all_tasks())
        tracemalloc.start()
        return [await held_after(500) for _ in range(3)]


def measure_memory(db):
    return asyncio.run(memory_after_cancelled_streams(db))


def test_cancelled_streams_leave_memory_flat(tmp_path):
    # In a process of its own, since tracing also counts what earlier tests left running.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        held = process.submit(measure_memory, tmp_path / "streams.db").result()
    # A stream that was kept would hold kilobytes, in every span. A late import is in only one.
    assert np.diff(held).min() < 500 * 250
