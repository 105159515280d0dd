"""What the challengers find, and what they leave alone."""

import numpy as np
import pandas as pd
import pytest

from bench.support import draw_codes, load_network, to_frame
from tests.model.support import COIN, disturbed, tosses

PLACES = [f"place {number}" for number in range(40)]


def decoupled(random, share, rows=20_000):
    """A wide table whose node, halfway, starts to ignore its parent in a share of the rows."""
    parent = random.integers(0, 40, 2 * rows)
    child = random.random(2 * rows) < np.where(parent % 2, 0.3, 0.02)
    ignores = (random.random(2 * rows) < share) & (np.arange(2 * rows) >= rows)
    child = np.where(ignores, random.permutation(child), child)
    return pd.DataFrame({"parent": np.take(PLACES, parent), "child": child})


@pytest.mark.parametrize("is_declared", [True, False])
@pytest.mark.parametrize("seed", range(3))
def test_a_node_that_partly_ignores_its_parent_is_found(create, seed, is_declared):
    variables = {"parent": PLACES, "child": (False, True)}
    model = create(edges=[("parent", "child")], **({"variables": variables} if is_declared else {}))
    (alert,) = model.observe(decoupled(np.random.default_rng(seed), 0.2)).alerts
    # With only two columns, noise in the parent would look the same.
    assert "child" in (alert.node, *alert.effects)
    assert 20_000 < alert.row < 25_000
    assert alert.changed_at == pytest.approx(20_000, abs=1_000)


@pytest.mark.parametrize("budget", [10, 10_000])
def test_rows_that_never_vary_never_cross(create, budget):
    model = create(variables=COIN | {"one": ["only"]}, rows_per_false_alert=budget)
    alerts = model.observe(tosses((1, 300_000)) | {"one": ["only"] * 300_000}).alerts
    assert "mechanism" not in [alert.kind for alert in alerts]


@pytest.mark.parametrize("name", ["SeniorTrain", "Theft"])
def test_a_child_is_not_blamed_for_parent_values_that_it_had_never_met(create, data, name):
    network, random = load_network("insurance"), np.random.default_rng(1)
    codes = [
        draw_codes(network, 20_000, random),
        draw_codes(disturbed(network, name), 2000, random),
    ]
    model = create(network=data / "networks/insurance.bif", prior="per_row")
    model.observe(to_frame(network, np.hstack(codes)))
    assert [alert.node for alert in model.alerts()] == [name]


def drifting(random, rows=12_000):
    """A column whose labels' shares wander, and two children that follow it loosely."""
    wander = np.repeat(random.dirichlet([2, 2, 2], rows // 200), 200, axis=0)
    kind = (random.random(rows)[:, None] > wander.cumsum(axis=1)[:, :2]).sum(axis=1)
    frame = pd.DataFrame({"kind": np.take(list("abc"), kind)})
    for name in ("first", "second"):
        loyalty = np.repeat(random.uniform(0.4, 0.8, rows // 200), 200)
        habit = np.repeat(random.integers(0, 3, rows // 100), 100)
        child = np.where(random.random(rows) < loyalty, kind, random.integers(0, 3, rows))
        frame[name] = np.take(list("xyz"), np.where(random.random(rows) < 0.4, habit, child))
    return frame


@pytest.mark.parametrize("seed", range(3))
def test_swapped_labels_are_named_where_every_table_drifts(create, seed):
    frame = drifting(np.random.default_rng(seed))
    frame.loc[11_000:, "kind"] = frame.kind[11_000:].replace({"a": "b", "b": "a"})
    whole, pieces = (create(edges=[("kind", "first"), ("kind", "second")]) for _ in range(2))
    whole.observe(frame)
    for start in range(0, len(frame), 777):
        pieces.observe(frame[start : start + 777])
    (alert,) = [alert for alert in whole.alerts() if alert.row >= 11_000]
    assert (alert.node, alert.kind) == ("kind", "recording")
    assert alert.changed_at == pytest.approx(11_000, abs=100)
    assert whole.alerts() == pieces.alerts()


def test_a_table_ceases_to_wander_at_the_same_row_in_any_batching(create):
    flaps = [(0.9, 150), (0.1, 150)] * 10
    rows = pd.DataFrame(tosses((0.1, 2000), *flaps, (0.1, 30_000), (0.16, 8000)))
    whole, pieces = create(variables=COIN), create(variables=COIN)
    whole.observe(rows)
    for start in range(0, len(rows), 3001):
        pieces.observe(rows[start : start + 3001])
    assert whole.alerts() == pieces.alerts()
    assert whole.alerts()[-1].changed_at == pytest.approx(35_000, abs=1000)
