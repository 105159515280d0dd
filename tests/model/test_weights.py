"""One row of huge weight leaves the others their say."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from prequent.encoding.weights import tempered

ROWS = 12_000


@pytest.fixture(scope="module")
def frame():
    random = np.random.default_rng(0)
    a = random.random(ROWS) < 0.5
    b = random.random(ROWS) < np.where(a, 0.8, 0.2)
    c = random.random(ROWS) < np.where(b, 0.8, 0.2)
    return pd.DataFrame({"a": a, "b": b, "c": c, "size": random.normal(c)})


def one_huge_weight(row):
    return np.where(np.arange(ROWS) == row, 1e12, 1.0)


@pytest.mark.parametrize("row", [0, 500, 5000])
def test_the_target_and_the_graph_are_as_without_it(create, frame, row):
    plain, weighted = create(target="b"), create(target="b")
    expected = plain.observe(frame).target_log_score[6000:].mean()
    found = weighted.observe(frame, one_huge_weight(row)).target_log_score[6000:].mean()
    assert found == approx(expected, abs=0.02)
    assert set(map(frozenset, weighted.edges)) >= set(map(frozenset, plain.edges))
    assert weighted.alerts() == []


@pytest.mark.parametrize("row", [0, 1, 500])
def test_a_target_with_no_warm_up(create, frame, row):
    options = {"variables": {name: [False, True] for name in "abc"}, "edges": [], "target": "b"}
    rows = frame[list("abc")]
    expected = create(**options).observe(rows).target_log_score[6000:].mean()
    found = create(**options).observe(rows, one_huge_weight(row)).target_log_score[6000:].mean()
    assert found == approx(expected, abs=0.02)


def test_weights_that_undo_sampling_count_in_full(create):
    """One in ten rows stands for 1,000, so 111 in 112 of the real rows are of its class."""
    random = np.random.default_rng(1)
    is_heavy = random.random(ROWS) < 0.1
    model = create(target="kind")
    rows = {"kind": np.where(is_heavy, "usual", "rare"), "coin": random.random(ROWS) < 0.5}
    model.observe(rows, np.where(is_heavy, 1000.0, 1.0))
    predicted = model.predict([{"coin": True}], "kind")
    assert predicted.probabilities[0, predicted.classes.index("rare")] == approx(0.009, abs=0.005)


def test_a_detector_flags_the_same_rows_as_without_it(create, frame):
    plain, weighted = create(), create()
    plain.observe(frame[:10_000])
    weighted.observe(frame[:10_000], one_huge_weight(500)[:10_000])
    expected, found = (model.detect(frame[10_000:]).tail < 0.05 for model in (plain, weighted))
    assert found.mean() == approx(0.05, abs=0.02)
    assert found[expected].mean() > 0.8


@pytest.mark.parametrize("size", [1, 100, 101, 200, 201, 5000])
@pytest.mark.parametrize("spread", [0, 1, 8])
def test_tempering_is_where_repeated_capping_ends(size, spread):
    weights = np.exp(np.random.default_rng(size).normal(0, spread, size))
    expected = weights
    for _ in range(5000):
        expected = np.minimum(expected, 100 * expected.mean())
    assert tempered(np.append(weights, 0)) == approx(np.append(expected, 0), rel=1e-6)
