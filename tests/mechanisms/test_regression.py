"""The forecasts of numbers, against the distributions that drew them."""

import numpy as np
import pytest
from scipy import stats
from scipy.signal import lfilter

ROWS = 20_000


def later_scores(model, rows, **options):
    """Each view's mean score of each number, over the second half of the rows."""
    sums = []
    for half in (slice(ROWS // 2), slice(ROWS // 2, None)):
        model.observe({name: values[half] for name, values in rows.items()}, **options)
        monitors = model.monitors()
        views = {"level": monitors.level, "regression": monitors.regression}
        sums.append({(view, name): m for view in views for name, m in views[view].items()})
    first, both = sums
    return {at: (m.score - first[at].score) / (m.rows - first[at].rows) for at, m in both.items()}


def true_score(distribution, values):
    return pytest.approx(-np.nanmean(distribution.logpdf(values)[ROWS // 2 :]), abs=0.01)


def test_a_number_is_forecast_from_its_parents_as_well_as_by_the_truth(create):
    random = np.random.default_rng(0)
    x, is_far = random.normal(10, 2, ROWS), random.random(ROWS) < 0.3
    mean = 3 * x + 5 * is_far
    y = random.normal(mean, 0.5)
    model = create(edges=[("x", "y"), ("far", "y")])
    scores = later_scores(model, {"x": x, "y": y, "far": is_far})
    assert scores["regression", "y"] == true_score(stats.norm(mean, 0.5), y)
    assert scores["level", "y"] == true_score(stats.norm(30 + 5 * is_far, np.hypot(6, 0.5)), y)
    assert scores["regression", "x"] == true_score(stats.norm(10, 2), x)
    assert abs(model.monitors().regression["y"].z) < 3


def test_a_number_follows_the_past_of_its_own_key(create):
    random = np.random.default_rng(1)
    key, shocks, heat = random.integers(0, 5, ROWS), random.normal(size=ROWS), np.empty(ROWS)
    for each in range(5):
        heat[key == each] = lfilter([1], [1, -0.9], shocks[key == each])
    scores = later_scores(create(key="oven"), {"oven": key, "heat": heat})
    assert scores["level", "heat"] == true_score(stats.norm(), shocks)


def test_a_skewed_number_is_scored_as_it_came(create):
    amount = np.random.default_rng(2).lognormal(4, 1, ROWS)
    score = later_scores(create(), {"amount": amount})["level", "amount"]
    truth = -stats.lognorm(1, scale=np.exp(4)).logpdf(amount[ROWS // 2 :]).mean()
    assert truth - 0.01 < score < truth + 0.08


def test_blanks_and_set_cells_are_not_scored_and_one_wild_value_does_no_harm(create):
    random = np.random.default_rng(3)
    heat, is_blank = random.normal(size=ROWS), random.random(ROWS) < 0.2
    heat[is_blank], heat[9_990] = np.nan, 1e12
    model = create()
    assert later_scores(model, {"heat": heat})["level", "heat"] == true_score(stats.norm(), heat)
    before = model.monitors().level["heat"]
    model.observe({"heat": [50.0] * 100}, do="heat")
    model.observe({"heat": [None] * 3})
    assert model.monitors().level["heat"] == before
