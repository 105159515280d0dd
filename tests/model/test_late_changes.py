"""Refits, rollbacks and reads, on models that also have context or a target."""

import numpy as np
import pandas as pd
import pytest

from bench.support import draw_codes, load_network, to_frame
from tests.model.support import chain, disturbed

ROWS = np.arange(9000)


def spells():
    return pd.DataFrame({"level": np.where(ROWS // 50 % 2, "high", "low"), "odd": ROWS % 2})


@pytest.mark.parametrize("at_first", [0, np.nan])
def test_the_predictor_follows_a_target_that_comes_alive(create, at_first):
    shop = np.random.default_rng(0).integers(0, 3, len(ROWS))
    frame = pd.DataFrame({"shop": shop, "y": np.where(ROWS < 2500, at_first, shop * 1.5)})
    model, twin = create(target="y"), create(target="y")
    whole = model.observe(frame).target_log_score
    parts = [twin.observe(frame[at : at + 700]).target_log_score for at in ROWS[::700]]
    np.testing.assert_array_equal(whole, np.concatenate(parts))
    found = model.predict({"shop": [0, 1, 2]}, "y")
    assert len(set(found.states)) == 3
    assert list(found.classes) == list(model.table("y").states)
    assert model.monitors().target.rows == frame.y[2000:].count()


@pytest.mark.parametrize("options", [{}, {"target": "level"}])
def test_after_a_rollback_the_previous_row_is_still_the_latest(create, options):
    model, frame = create(**options), spells()
    model.observe(frame[:5075])
    model.rollback(5025)
    result = model.observe(frame[5075:5076])
    assert result.log_score[0] < 0.2
    assert not options or result.target_log_score[0] < 0.2


def test_a_rollback_past_new_bins_reads_the_previous_row_in_the_old_ones(create):
    size = np.where(ROWS // 50 % 2, 8.0, 2.0) + np.random.default_rng(1).random(len(ROWS))
    model = create(edges=[("size[t-1]", "size")], forgetting="never")
    model.observe({"size": size[:3025]})
    model.observe({"size": np.append(size[:3000] + 100, 8.5)})
    assert model.info().version > 1
    model.rollback(3025)
    high, low = (model.score({"size": [value]}).log_score[0] for value in (8.5, 2.5))
    assert high + 2 < low


def test_score_follows_the_batch_for_the_target_too(create):
    model, frame = create(target="level", forgetting="frozen"), spells()
    model.observe(frame[:3000])
    scored = model.score(frame[3000:]).target_log_score
    np.testing.assert_array_equal(scored, model.observe(frame[3000:]).target_log_score)


def test_predict_sums_out_a_previous_value_that_it_does_not_read(create):
    frame = chain(5000, np.random.default_rng(2))
    model = create(edges=[("A", "B"), ("B[t-1]", "B")], forgetting="never")
    model.observe(frame)
    found = model.predict(frame[:2], "B")
    expected = model.query(["B"], evidence={"A": frame.A[1]})["B"]
    assert found[1] == pytest.approx(expected)
    assert max(expected.values()) > 0.6


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        ([f"id{row}" for row in ROWS], "an identifier"),
        (pd.date_range("2024", periods=len(ROWS), freq="min"), "a timestamp"),
    ],
)
def test_a_column_that_wakes_as_an_identifier_or_a_time_is_left_out(
    create, tmp_path, values, reason
):
    frame = chain(len(ROWS), np.random.default_rng(3))
    model = create(target="B")
    model.observe(frame.assign(late=pd.Series(values).where(ROWS > 2500)))
    assert model.info().ignored["late"].startswith(reason)
    assert [(alert.kind, alert.state) for alert in model.alerts()] == [("schema", "settled")]
    model.export(tmp_path / "late.prequent")
    assert create(network=tmp_path / "late.prequent").info().ignored == model.info().ignored


def test_a_flood_of_new_values_is_not_one_stuck_value(create):
    shops = np.random.default_rng(4).choice(["a", "b"], len(ROWS))
    model = create()
    model.observe({"shop": np.where(ROWS < 2100, shops, [f"s{row}" for row in ROWS])[:2990]})
    kinds = {alert.kind for alert in model.alerts()}
    assert "new_value" in kinds
    assert "stuck" not in kinds


def test_a_time_or_a_key_in_the_evidence_gives_its_context(create):
    times = pd.date_range("2024", periods=3000, freq="h")
    frame = pd.DataFrame({"ts": times, "pump": ["p", "q"] * 1500, "day": times.hour > 11})
    edges = [("ts[hour]", "day"), ("flow[t-1]", "flow")]
    model = create(edges=edges, key="pump", time="ts")
    model.observe(frame.assign(flow=["low", "high"] * 1500))
    found = model.query(["day", "flow"], evidence={"ts": "2025-01-01 15:00", "pump": "q"})
    assert found == model.query(["day", "flow"], evidence={"ts[hour]": 15, "flow[t-1]": "high"})
    assert found["flow"]["high"] > 0.99


def test_a_model_rolled_back_past_new_values_can_be_moved(create, tmp_path):
    model, frame = create(target="level"), spells()
    model.observe(frame[:3000])
    model.observe(frame[:200].assign(level=np.repeat(["new", "newer", "newest", "last"], 50)))
    model.rollback(3000)
    model.export(tmp_path / "back.prequent")
    twin = create(network=tmp_path / "back.prequent")
    ours, theirs = model.observe(frame), twin.observe(frame)
    np.testing.assert_array_equal(ours.log_score, theirs.log_score)
    np.testing.assert_array_equal(ours.target_log_score, theirs.target_log_score)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.usefixtures("data")
def test_one_change_under_a_learned_graph_is_one_alert(create, seed):
    network, random = load_network("alarm"), np.random.default_rng(seed)
    model = create()
    model.observe(to_frame(network, draw_codes(network, 20_000, random)))
    changed = disturbed(network, "LVEDVOLUME")
    model.observe(to_frame(network, draw_codes(changed, 6_000, random)))
    near = {"LVEDVOLUME", "CVP", "PCWP", "HYPOVOLEMIA", "LVFAILURE", "STROKEVOLUME"}
    assert [alert.node for alert in model.alerts() if alert.node in near] == ["LVEDVOLUME"]


@pytest.mark.parametrize("seed", range(6))
def test_a_learned_arrow_stands_when_only_its_own_table_moves(create, data, seed):
    source, random = create(network=data / "networks/alarm.bif"), np.random.default_rng(seed)
    names = ["PVSAT", "FIO2", "VENTALV", "VENTLUNG", "INTUBATION", "ARTCO2"]
    frame = source.sample(22_000, seed=seed).to_pandas()[names]
    is_loose = (frame.index >= 20_000) & (random.random(len(frame)) < 0.3)
    frame["PVSAT"] = frame["PVSAT"].mask(is_loose, random.permutation(frame["PVSAT"]))
    (model := create()).observe(frame)
    assert [alert.node for alert in model.alerts()] == ["PVSAT"]
