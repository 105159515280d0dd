from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import prequent
from prequent_client import InvalidArgumentError, WarmingUpError
from tests.model.support import CHAIN, chain, everything, stream


def test_a_steady_stream_keeps_its_version_and_all_of_its_counts(create):
    random = np.random.default_rng(0)
    model = create(forgetting="never")
    model.observe(chain(70_000, random).assign(size=random.normal(size=70_000)))
    assert (model.info().version, model.alerts()) == (1, [])
    assert model.table("size").counts.sum() == 70_000


def test_a_weak_edge_is_found_as_rows_gather_and_raises_no_alert(create):
    random = np.random.default_rng(1)
    frame = chain(40_000, random)
    frame["D"] = random.random(40_000) < np.where(frame.C, 0.54, 0.46)
    model = create(forgetting="never", warmup=300)
    first = model.observe(frame[:3000])
    assert not any("D" in edge for edge in model.edges)
    scores = np.append(first.log_score, model.observe(frame[3000:]).log_score)
    assert any("D" in edge for edge in model.edges)
    assert model.info().version > 1
    assert model.alerts() == []
    assert model.monitors().total.score == pytest.approx(np.nansum(scores))
    assert list(model.history().values())[3].score < model.monitors().total.score


def test_bins_follow_a_column_that_has_moved(create):
    random = np.random.default_rng(2)
    sizes = random.normal(np.repeat([0, 50], [9000, 30_000]))
    model = create(forgetting="never", edges=[])
    model.observe({"size": sizes, "coin": random.random(39_000) < 0.5})
    assert [
        (alert.node, alert.kind, alert.changed_at, alert.state) for alert in model.alerts()
    ] == [("size", "range", 9000, "open")]
    assert np.sort(model.table("size").probabilities[0])[-4:] == pytest.approx(0.22, abs=0.1)
    assert model.table("coin").counts.sum() == 39_000


@pytest.mark.parametrize("asleep", [None, 0.0])
def test_an_empty_or_constant_column_is_taken_in_when_it_comes_alive(create, asleep):
    random = np.random.default_rng(3)
    driver = random.normal(size=12_000)
    late = [asleep] * 5500 + (driver + random.normal(0, 0.3, 12_000))[5500:].tolist()
    model = create()
    model.observe({"driver": driver, "late": late})
    assert model.info().kinds["late"] == "number"
    assert {"driver", "late"} in map(set, model.edges)
    first = model.alerts()[0]
    assert (first.node, first.changed_at, first.kind) == (
        "late",
        5500,
        "range" if asleep == 0 else "schema",
    )
    # It took text before, as a category would, so it must not begin to refuse it.
    if asleep is None:
        assert np.isfinite(model.observe([{"driver": 0, "late": "broken"}]).log_score).all()


def test_a_sorted_start_that_looked_like_a_counter_is_taken_in(create):
    values = np.random.default_rng(4).normal(size=5000)
    values[:2000].sort()
    model = create()
    model.observe({"value": values[:2000], "coin": values[:2000] * 1e6 % 2 < 1})
    assert "counter" in model.info().ignored["value"]
    model.observe({"value": values[2000:], "coin": values[2000:] * 1e6 % 2 < 1})
    assert (model.info().kinds["value"], model.info().ignored) == ("number", {})


@pytest.mark.parametrize(
    ("name", "rows", "step"),
    [("elec2_raw", 23_000, 2311), ("bike_sharing_hour", 9500, 997), ("bank", 25_000, 4000)],
)
def test_batching_and_restarts_change_no_refit_and_no_alert(
    create, data, tmp_path, frequent_snapshots, name, rows, step
):
    frame = stream(data, name, rows)
    whole = create()
    expected, results = whole.observe(frame), []
    with prequent.local(tmp_path / "pieces.db") as client:
        client.create_model("pieces")
    for start in range(0, rows, step):
        with prequent.local(tmp_path / "pieces.db") as client:
            model, part = client.model("pieces"), frame[start : start + step]
            results += [
                model.observe(own[own.columns[::-1]]) for own in (part[:1], part[1:40], part[40:])
            ]
            if start + step >= rows:
                np.testing.assert_equal(everything(model), everything(whole))
    np.testing.assert_array_equal(
        np.concatenate([r.log_score for r in results]), expected.log_score
    )
    assert [alert for r in results for alert in r.alerts] == expected.alerts != []
    assert [alert for r in results for alert in r.revisions] == expected.revisions
    assert whole.info().version > 1


@pytest.mark.parametrize(
    "options", [{"forgetting": "never"}, {"forgetting": 300.0}, {"forgetting": "auto"}]
)
def test_a_rollback_unlearns_a_bad_spell(create, tmp_path, options):
    random = np.random.default_rng(5)
    good, bad, later = chain(5000, random), chain(3000, random, b=(0.9, 0.1)), chain(3000, random)
    spared = create(**CHAIN, **options)
    spared.observe(good)
    with prequent.local(tmp_path / "rolled.db") as client:
        model = client.create_model("rolled", **CHAIN, **options)
        model.observe(pd.concat([good, bad]))
        before = model.monitors()
        assert (model.rollback(5000).version, model.info().rows) == (2, 8000)
        assert model.monitors().total.score == before.total.score
    with prequent.local(tmp_path / "rolled.db") as client:
        model = client.model("rolled")
        assert model.table("B").counts == pytest.approx(spared.table("B").counts)
        result = model.observe(later)
        assert result.log_score == pytest.approx(spared.observe(later).log_score, rel=1e-9)
        assert (result.first_row, result.alerts, len(model.alerts())) == (8000, [], 1)


@pytest.mark.parametrize("second", [1001, 1500, 2000])
@pytest.mark.parametrize("between", [0, 300])
def test_a_rollback_into_an_undone_spell_learns_none_of_it_again(create, second, between):
    random, options = np.random.default_rng(9), {"forgetting": "never", "target": "B"}
    good, bad, later = chain(1000, random), chain(1000, random, b=(0.9, 0.1)), chain(500, random)
    model, spared = create(**CHAIN, **options), create(**CHAIN, **options)
    spared.observe(good)
    model.observe(pd.concat([good, bad[:900], good[-100:]]))  # so the previous rows agree
    model.rollback(1000)
    if between:
        model.observe(good[-between:])
    model.set_edges([])
    model.rollback(second)
    assert model.table("B").counts.tolist() == spared.table("B").counts.tolist()
    assert model.versions()[-1].reason == "rolled back to row 1,000"
    expected = spared.observe(later).target_log_score
    assert model.observe(later).target_log_score == pytest.approx(expected)
    model.fit_em().result()
    assert model.table("B").counts == pytest.approx(spared.table("B").counts)


def test_rollbacks_at_the_same_time_learn_nothing_again(create):
    model = create(**CHAIN, forgetting="never")
    model.observe(chain(20_000, np.random.default_rng(10)))
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(model.rollback, [100, 19_000, 18_000, 17_000]))
    assert model.table("B").counts.sum() == 100


def test_a_rollback_brings_back_bins_and_states_and_survives_an_export(create, tmp_path):
    random = np.random.default_rng(6)

    def rows(count, centre, cities):
        return {"size": random.normal(centre, 1, count), "city": random.choice(cities, count)}

    model = create(forgetting="never")
    model.observe(rows(5000, 0, ["Oslo", "Bern"]))
    before, table = model.info().variables, model.table("size")
    model.observe(rows(4000, 100, ["Oslo", "Riga"]))
    assert model.info().variables != before
    assert model.rollback(5000).variables == before
    assert model.table("size").counts.tolist() == table.counts.tolist()
    model.export(tmp_path / "rolled.prequent")
    twin, later = create(network=tmp_path / "rolled.prequent"), rows(9000, 0, ["Oslo", "Bern"])
    np.testing.assert_array_equal(model.observe(later).log_score, twin.observe(later).log_score)
    assert model.info().variables["city"] == before["city"]


@pytest.mark.parametrize("forgetting", ["never", 2000])
def test_neither_em_nor_the_predictor_keeps_a_spell_that_was_rolled_back(tmp_path, forgetting):
    random, options = np.random.default_rng(8), {"target": "B", "forgetting": forgetting}
    good, bad, later = chain(3000, random), chain(2000, random, b=(0.9, 0.1)), chain(500, random)
    with prequent.local(tmp_path / "rolled.db") as client:
        client.create_model("spared", **CHAIN, **options).observe(good)
        model = client.create_model("rolled", **CHAIN, **options)
        model.observe(pd.concat([good, bad[:1900], good[-100:]]))  # so the previous rows agree
        model.rollback(4000)
        model.rollback(3000)
    with prequent.local(tmp_path / "rolled.db") as client:
        model, spared = client.model("rolled"), client.model("spared")
        expected = spared.observe(later).target_log_score
        assert model.observe(later).target_log_score == pytest.approx(expected)
        assert model.monitors().target.rows == 5500
        for own in (model, spared):
            own.fit_em().result()
        assert model.table("B").counts == pytest.approx(spared.table("B").counts)


def test_a_rollback_outside_the_retained_rows_is_refused(create):
    model = create(warmup=100, retain_rows=10_000)
    with pytest.raises(WarmingUpError):
        model.rollback(0)
    frame = chain(20_000, np.random.default_rng(7))
    model.observe(frame[:200])
    for row in (99, 201):
        with pytest.raises(InvalidArgumentError, match="only from 100 to 200"):
            model.rollback(row)
    assert model.rollback(100).rows == 200
    for _ in range(4):
        model.observe(frame)
    with pytest.raises(InvalidArgumentError, match="reach only from"):
        model.rollback(150)
    assert model.rollback(70_200).rows == 80_200
