"""Every predictor on awkward rows, under any batching, and what users see of it."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import prequent
from prequent.options import PREDICTORS
from prequent_client import InvalidArgumentError

LAWN = {"variables": {"rain": ["no", "yes"], "wet": ["no", "yes"]}, "edges": [("rain", "wet")]}


def awkward_rows(count):
    """Blanks, outliers, and new values that keep coming in a column and in the target."""
    random, rows = np.random.default_rng(0), []
    for at in range(count):
        shop = int(random.integers(3 + at // 20))
        heat = random.choice([random.normal(), 1e300, -np.inf], p=[0.98, 0.01, 0.01])
        row = {"shop": f"s{shop}", "heat": float(heat), "y": f"k{shop // 2 + (heat > 0)}"}
        rows.append({name: cell for name, cell in row.items() if random.random() > 0.1})
    return rows


@pytest.mark.parametrize("predictor", PREDICTORS)
def test_batching_restarts_and_column_order_change_nothing(
    create, tmp_path, frequent_snapshots, predictor
):
    rows, random = awkward_rows(1200), np.random.default_rng(1)
    weights, is_set = random.choice([0, 0.5, 1, 4], 1200), random.random(1200) < 0.05
    do = [[*row][-1:] * int(own) for row, own in zip(rows, is_set, strict=True)]
    options = {"target": "y", "predictor": predictor, "warmup": 100}
    whole = create(**options)
    expected = whole.observe(rows, weights, do=do).target_log_score
    assert np.isnan(expected[:100]).all()
    assert np.isfinite(expected[100:]).all()

    scores = []
    with prequent.local(tmp_path / "pieces.db") as client:
        client.create_model("pieces", retain_rows=0, **options)
    for cuts in ([0, 1, 99, 101, 128, 129, 400], [400, 401, 403, 777, 1023], [1023, 1025, 1200]):
        with prequent.local(tmp_path / "pieces.db") as client:
            model = client.model("pieces")
            for span in (slice(*ends) for ends in pairwise(cuts)):
                backwards = [dict(reversed(row.items())) for row in rows[span]]
                scores += [*model.observe(backwards, weights[span], do=do[span]).target_log_score]
    np.testing.assert_array_equal(scores, expected)
    with prequent.local(tmp_path / "pieces.db") as client:
        assert client.model("pieces").monitors().target == whole.monitors().target
        ours, theirs = (own.predict(rows[:50], "y") for own in (client.model("pieces"), whole))
    assert ours.classes == whole.info().variables["y"]
    np.testing.assert_array_equal(ours.probabilities, theirs.probabilities)


@pytest.mark.parametrize("predictor", PREDICTORS)
def test_reads_give_the_next_rows_forecast_and_learn_nothing(create, predictor):
    rows = awkward_rows(300)
    model = create(target="y", predictor=predictor, warmup=100)
    model.observe(rows)
    for row in ({"shop": "s1", "heat": 0.3, "y": "k1"}, {"shop": "unseen", "y": "unseen"}):
        scores = model.score([row, rows[0]]).target_log_score
        chances = model.predict([row], "y")[0]
        assert scores[0] == pytest.approx(-np.log(chances.get(row["y"], chances["other"])))
        assert model.observe([row]).target_log_score[0] == scores[0]


@pytest.mark.parametrize("predictor", PREDICTORS)
def test_classes_stop_growing_at_the_cap(create, predictor):
    model = create(target="y", predictor=predictor, warmup=10, edges=[], columns={"y": "category"})
    rows = {"x": [f"x{at % 40}" for at in range(520)], "y": [f"k{at}" for at in range(520)]}
    weights = np.where(np.arange(520) % 7, 1e-300, 1e12)
    assert np.isfinite(model.observe(rows, weights).target_log_score[10:]).all()
    assert len(model.predict([{"x": "x1"}], "y").classes) == 500


def test_a_set_target_is_neither_scored_nor_learned(create):
    model = create(**LAWN, target="wet")
    assert model.observe([{"rain": "no", "wet": "yes"}] * 9, do="wet").target_log_score.sum() == 0
    assert model.monitors().target.rows == 0
    assert model.predict([{"rain": "no"}], "wet")[0] == pytest.approx({"no": 0.5, "yes": 0.5})


def test_a_numeric_target_is_predicted_by_its_bin(create):
    x = np.random.default_rng(0).uniform(0, 30, 2000)
    model = create(target="y", warmup=300, columns={"y": [10, 20]})
    model.observe({"x": x, "y": x})
    found = model.predict([{"x": 3}, {"x": "?"}, {"x": 15}, {"x": 28}], "y", skip_bad_rows=True)
    assert found.states.tolist() == ["< 10", None, "[10, 20)", ">= 20"]


def test_a_frozen_model_keeps_the_warmups_predictor(create):
    model = create(target="y", predictor="naive_bayes", forgetting="frozen", warmup=100)
    model.observe((rows := awkward_rows(300))[:100])
    before = model.score(rows[100:]).target_log_score
    np.testing.assert_array_equal(model.observe(rows[100:]).target_log_score, before)


def test_without_a_target_there_are_no_forecasts(create):
    model = create(**LAWN)
    assert model.observe([{"rain": "no"}]).target_log_score is None
    assert model.monitors().target is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (LAWN | {"target": "wett"}, "is no column.*'wet'"),
        (LAWN | {"target": "wet", "forgetting": "frozen"}, "would never learn"),
        ({"target": "y", "ignore": ["y"]}, "`ignore`"),
        ({"target": "y", "predictor": "forest"}, "must be one of"),
        ({"predictor": "tan"}, "needs a `target`"),
    ],
)
def test_wrong_options_are_refused(create, options, message):
    with pytest.raises(InvalidArgumentError, match=message):
        create(**options)


def test_the_command_line_shows_the_forecasts(cli, tmp_path):
    pd.DataFrame(awkward_rows(400)).to_csv(path := tmp_path / "rows.csv", index=False)
    found = cli("watch", path, "--target", "y", "--predictor", "tan", "--json").json["target"]
    line = f"Log-loss {found['log_loss']:.4f}"
    assert line in cli("watch", path, "--target", "y", "--predictor", "tan").out
    cli("create", "forecasts", "--target", "y", "--predictor", "tan", "--warmup", 200)
    cli("observe", "forecasts", path)
    assert cli("monitors", "forecasts", "--json").json["target"] == found
    assert line in cli("monitors", "forecasts").out
    assert len(cli("score", "forecasts", path, "--json").json["target_log_score"]) == 400
    cli("delete", "forecasts")
