"""`detect` and the search for a rare class, through a server."""

import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score

from bench.outliers import swap_cells
from prequent.network.cells import SET
from prequent.network.graph import Graph, Variable
from prequent.plugin.beliefs import Beliefs
from prequent_client import (
    AsyncClient,
    InvalidArgumentError,
    LimitExceededError,
    WarmingUpError,
)
from tests.inference import cases
from tests.service.detect.support import DETECTORS, fed, mismatched, orders

ROWS = mismatched(orders(200, 1), 17)


@pytest.fixture(scope="module")
def alarm(create, data):
    return create(network=data / "networks" / "alarm.bif")


def test_the_default_finds_and_blames_a_broken_pair_and_a_wild_number(shop):
    rows = ROWS.copy()
    rows.loc[90, "price"] *= 1_000
    before, found = shop.monitors(), shop.detect(rows)
    assert set(found.strangest(2)) == {17, 90}
    assert found.tail[[17, 90]].max() < 0.003
    assert set(found.blamed[17, :2]) == {"country", "currency"}
    assert found.blame(90)["price"] > 0.8
    assert shop.monitors() == before


@pytest.mark.parametrize(("size", "expected"), [(40, [9]), (900, [9, 5])])
def test_a_short_table_shows_the_outliers_that_it_holds(create, size, expected):
    """A pair that comes once is only remarkable among many rows."""
    frame = mismatched(orders(size), 5)
    frame.loc[9, "weight"] = 5_000
    (model := create()).observe(frame)
    with pytest.raises(WarmingUpError, match="warming up"):
        model.detect(frame)
    model.finish_warmup()
    assert model.detect(frame).strangest(len(expected)).tolist() == expected


@pytest.mark.parametrize("name", sorted(DETECTORS.keys() - {"autoencoder", "loci", "mve"}))
def test_tail_probabilities_are_calibrated(shop, name):
    short_runs = {"window": {"window": 3}, "set_kernel": {"size": 3}}
    found = shop.detect(orders(1_500, 2), name, **short_runs.get(name, {}))
    # Where scores tie, a tail probability errs on the high side.
    least = 0.02 if name in ("conditional", "conflict", "nndb") else 0.06
    assert least < (found.tail <= 0.1).mean() < 0.14
    assert (np.diff(found.tail[np.argsort(found.score)]) <= 0).all()


def test_on_alarm_the_default_is_calibrated_and_sees_swaps_that_a_forest_misses(alarm, create):
    steady = alarm.sample(30_000, seed=1).to_pandas()
    model = fed(create(), steady[:8_000])
    for own in (alarm, model):
        assert 0.007 < (own.detect(steady[8_000:]).tail < 0.01).mean() < 0.013
    rows, swapped = swap_cells(steady[-3_000:].reset_index(drop=True), 0.1, seed=0)
    found, is_swapped, one_hot = model.detect(rows), swapped.astype(bool), pd.get_dummies(rows)
    forest = -IsolationForest(random_state=0).fit(one_hot).score_samples(one_hot)
    assert roc_auc_score(is_swapped, found.score) > roc_auc_score(is_swapped, forest) + 0.15
    assert (found.blamed[:, 0] == swapped)[is_swapped & (found.tail < 0.01)].mean() > 0.7


def test_tables_do_not_flatter_the_rows_that_calibrate(create):
    """A table with more cells than rows fits those rows far better than new ones."""
    states = {name: list(range(8)) for name in "abc"}
    frame = pd.DataFrame(np.random.default_rng(0).integers(8, size=(3_300, 3)), columns=[*states])
    model = fed(create(variables=states, edges=[("a", "c"), ("b", "c")]), frame[:300])
    assert (model.detect(frame[300:], "surprise").tail < 0.1).mean() < 0.14


def test_a_rows_weight_counts_in_the_tail_probability(create):
    model = create(variables={"a": ["x", "y"]})
    model.observe({"a": ["x", "y"] * 200}, weights=[19, 1] * 200)
    assert model.detect({"a": ["x", "y"]}).tail == pytest.approx([1, 0.05], abs=0.005)


def test_the_networks_detectors_agree_with_score_and_explain(alarm):
    rows, random = alarm.sample(12, seed=2)[:], np.random.default_rng(0)
    rows = [{k: v for k, v in row.items() if random.random() > 0.2} for row in rows]
    explained = list(map(alarm.explain, rows))
    worst = [max(own.items(), key=lambda pair: pair[1].surprise) for own in explained]
    conditional = alarm.detect(rows, "conditional")
    assert conditional.score == pytest.approx([cell.surprise for _, cell in worst])
    assert conditional.blamed[:, 0].tolist() == [name for name, _ in worst]
    assert alarm.detect(rows, "conflict").score == pytest.approx([e.conflict for e in explained])
    assert alarm.detect(rows, "surprise").score == pytest.approx(alarm.score(rows).log_score)


def test_a_cell_that_was_set_is_not_strange(shop):
    rows = ROWS[17:18]
    assert shop.detect(rows).tail[0] < 0.003
    found = shop.detect(rows, do={"country": True, "currency": True})
    assert found.tail[0] > 0.05
    assert {"country", "currency"}.isdisjoint(found.blame(0))


def test_a_graph_too_dense_for_a_junction_tree_has_its_marginals_drawn(create):
    graph = cases.dense_network().graph
    variables = {variable.name: variable.states for variable in graph.variables}
    model = create(variables=variables, edges=graph.edges, node_monitors="off")
    model.observe(rows := model.sample(20, seed=0), weights=1e-9)
    assert model.detect(rows, "conflict").score == pytest.approx(0, abs=1e-4)


def test_the_window_is_a_z_score_and_sees_a_run_of_rows_that_are_each_plain(shop):
    rows = orders(200, 3)
    rows.loc[120:159, "gift"] = "yes"
    surprise, found = shop.detect(rows, "surprise"), shop.detect(rows, "window", window=40)
    sums = np.convolve(surprise.score, np.ones(40), "valid")
    assert np.corrcoef(found.score[39:], sums)[0, 1] == pytest.approx(1)
    assert found.tail[159] < 0.002 < 0.1 < np.median(surprise.tail[120:160])
    assert found.blamed[159, 0] == "gift"


@settings(max_examples=12)
@given(
    name=st.sampled_from(["auto", "window", "lof", "pca"]),
    chunk_rows=st.integers(7, 120),
    order=st.permutations(list(ROWS)),
)
def test_chunks_and_column_order_change_nothing(shop, name, chunk_rows, order):
    whole = shop.detect(ROWS, name)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("prequent_client.rows.chunks.MAX_ROWS", chunk_rows)
        cut = shop.detect(ROWS[50:][order], name, preceding=ROWS[:50])
    assert cut.score == pytest.approx(whole.score[50:], rel=1e-9)
    assert cut.tail.tolist() == whole.tail[50:].tolist()
    assert cut.blamed.tolist() == whole.blamed[50:].tolist()


def test_a_window_reaches_back_past_chunks_of_bad_rows(shop, monkeypatch):
    rows = ROWS.astype({"price": str})
    rows.loc[55:145, "price"] = "unknown"
    whole = shop.detect(rows, "window", skip_bad_rows=True).score
    monkeypatch.setattr("prequent_client.rows.chunks.MAX_ROWS", 50)
    np.testing.assert_allclose(shop.detect(rows, "window", skip_bad_rows=True).score, whole)


def test_blank_new_infinite_and_bad_cells(shop):
    rows = [{}, {"country": "fr"}, {"price": np.inf}, {"price": "cheap"}, {"gift": "no"}]
    with pytest.raises(InvalidArgumentError, match="row 3: column 'price' holds 'cheap'"):
        shop.detect(rows)
    found = shop.detect(rows, skip_bad_rows=True)
    assert np.isfinite(found.score).tolist() == [True, True, True, False, True]
    assert [list(found.blame(row)) for row in range(4)] == [[], ["country"], ["price"], []]
    assert [bad.index for bad in found.bad_rows] == [3]
    assert len(shop.detect(ROWS[:0])) == 0
    assert shop.detect(ROWS, blamed_cells=20).shares.sum(axis=1) == pytest.approx(1)


def test_reference_rows_and_a_rollback_decide_what_is_usual(create):
    model, dear = fed(create(), orders(500)), orders(500, 1).assign(price=lambda f: f.price + 50)
    model.observe(dear)
    cheap = orders(50, 2)
    assert np.median(model.detect(cheap, "mahalanobis").tail) > 0.2
    assert model.detect(cheap, "mahalanobis", reference_rows=500).tail.max() < 0.01
    model.rollback(500)
    assert model.detect(dear, "mahalanobis").tail.max() < 0.01


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"method": "loff"}, "did you mean 'lof'"),
        ({"method": "lof", "neighbors": 5}, "did you mean 'neighbours'"),
        ({"method": "lof", "neighbours": 0}, "cannot take that `neighbours`"),
        ({"method": "pca", "components": np.nan}, "NaN"),
        ({"time_limit": np.nan}, "`time_limit` is nan"),
        ({"blamed_cells": 21}, "from 0 to 20"),
        ({"reference_rows": -1}, "`reference_rows` is -1"),
        ({"seed": "one"}, "seed cannot be 'one'"),
    ],
)
def test_bad_options_are_named(shop, options, words):
    with pytest.raises(InvalidArgumentError, match=words):
        shop.detect(ROWS, **options)


def with_rare_class():
    """Rows 600 to 611 are a tight group, well inside the others."""
    random = np.random.default_rng(0)
    points = np.vstack([random.normal(size=(600, 2)), random.normal([1, 0.5], 0.02, (12, 2))])
    return pd.DataFrame(points, columns=["x", "y"])


async def test_the_labelling_loop_finds_a_rare_class_in_a_few_questions(client, create):
    model = fed(create(), pool := with_rare_class())
    found = model.find_rare(pool, lambda row: row >= 600, share=0.02)
    assert found.row >= 600
    assert len(found.asked) <= 3  # at random it would take 47
    none = model.find_rare(pool, lambda row: False, budget=6, share=0.02)
    assert (none.row, len(set(none.asked))) == (None, 6)
    assert model.suggest_labels(pool, none.asked[:4], 2, share=0.02) == none.asked[4:]

    async def is_rare(row):
        return row >= 600

    async with AsyncClient(client.address) as other:
        twin = await other.model(model.name)
        assert await twin.find_rare(pool, is_rare, share=0.02) == found
        assert (await twin.detect(pool)).score.tolist() == model.detect(pool).score.tolist()


def test_what_a_method_cannot_do_is_named(shop, create):
    with pytest.raises(InvalidArgumentError, match="'lof' asks for no labels"):
        shop.suggest_labels(ROWS, method="lof")
    with pytest.raises(InvalidArgumentError, match="`labelled` is 200"):
        shop.suggest_labels(ROWS, [200])
    with pytest.raises(LimitExceededError, match="10,000"):
        shop.suggest_labels(orders(10_001))
    with pytest.raises(
        InvalidArgumentError, match="'palm' cannot run: it needs a column of numbers"
    ):
        create(variables={"a": [0, 1]}).detect({"a": [0]}, "palm")


def test_the_detect_command(shop, cli, write):
    path, found = write(ROWS.to_csv(index=False)), shop.detect(ROWS, "lof", neighbours=5)
    listed = cli("detect", shop.name, path, "--method=lof", "--option=neighbours=5", "--json").json
    assert [own["score"] for own in listed["detections"]] == pytest.approx(found.score)
    rows = list(csv.DictReader(io.StringIO(cli("detect", shop.name, path, "--below", 0.003).out)))
    [strange] = [row for row in rows if row["line"] == "19"]
    assert len(rows) < 4
    assert {strange["blamed_1"], strange["blamed_2"]} == {"country", "currency"}


def test_a_window_spans_the_batches_of_a_file(shop, cli, write, monkeypatch):
    monkeypatch.setattr("prequent.tabular.source._BLOCK_BYTES", 8_000)
    rows = orders(1_500, 4).round(3)
    out = cli("detect", shop.name, write(rows.to_csv(index=False)), "--method=window").out
    assert np.allclose(pd.read_csv(io.StringIO(out)).score, shop.detect(rows, "window").score)


def test_the_find_rare_command(create, cli, write, monkeypatch):
    model = fed(create(), pool := with_rare_class())
    command = ("find-rare", model.name, write(pool.to_csv(index=False)), "--json")
    lines = [row + 2 for row in model.suggest_labels(pool, count=2)]
    monkeypatch.setattr("sys.stdin", io.StringIO("n\nperhaps\nYes\n"))
    assert cli(*command).json == {"line": lines[1], "asked": lines}
    assert "the input ended" in cli(*command).err


@pytest.mark.parametrize("method", ["auto", "mahalanobis", "lof"])
def test_drawn_usual_rows_spread_their_numbers(create, method):
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"u": random.normal(size=4_000), "v": random.lognormal(size=4_000)})
    model = create(columns={"u": [-1, 0, 1], "v": [0.5, 1, 2]}, edges=[], retain_rows=0)
    model.observe(rows[:2_000])
    assert (model.detect(rows[2_000:], method).tail < 0.01).mean() < 0.03


def test_a_table_that_began_late_still_knows_the_early_rows(create):
    random = np.random.default_rng(1)
    early = np.arange(30_000) < 10_000
    a = np.where(early, "old", random.choice(["x", "y"], 30_000))
    b = np.where(early | (np.arange(30_000) < 25_000), random.choice(["x", "y"], 30_000), a)
    (model := create()).observe(frame := pd.DataFrame({"a": a, "b": b}))
    assert model.versions()[-1].starts_at > 26_000
    scores = model.detect(frame[:100], "surprise").score
    np.testing.assert_allclose(scores, np.log(6), atol=0.15)


@settings(max_examples=25)
@given(cases.SEEDS)
def test_conditional_surprises_are_the_same_by_the_way_that_suits_many_states(seed):
    network = cases.random_network(random := np.random.default_rng(seed))
    beliefs = Beliefs(network.graph, [own + 0.01 for own in network.tables], network.tables)
    codes = cases.random_rows(network.graph, random, 30, 0.2).T
    codes[(codes >= 0) & (random.random(codes.shape) < 0.1)] += SET
    expected = beliefs.conditional_surprise(codes)
    assert beliefs._by_blanking(codes) == pytest.approx(expected, abs=1e-9)
    assert not beliefs._by_blanking(np.full_like(codes, -1)).any()


def test_simpler_beliefs_lack_the_edges_that_do_not_pay():
    graph = Graph.from_edges(
        [Variable(name, ("x", "y")) for name in "abc"], [("a", "c"), ("b", "c")]
    )
    counts = [np.full((1, 2), 50.0)] * 2 + [np.array([[20.0, 5], [19, 6], [5, 20], [6, 19]])]
    simpler = Beliefs(graph, [np.full(own.shape, 0.5) for own in counts], counts).simplified()
    assert simpler.graph.edges == (("a", "c"),)
    np.testing.assert_allclose(simpler.network.tables[2][0], [39.5 / 51, 11.5 / 51])
