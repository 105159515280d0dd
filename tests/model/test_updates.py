"""A live model takes other options, columns and edges, and keeps what still applies."""

import numpy as np
import pandas as pd
import pytest

from prequent_client import InvalidArgumentError
from tests.alerts.test_slices import FAULT, orders, struck
from tests.model.support import everything

BOTH = {"rain": ["no", "yes"], "wet": ["no", "yes"]}
EDGES = [("rain", "wet")]


def weather(seed, rows):
    random = np.random.default_rng(seed)
    rain = random.random(rows) < 0.3
    wet = rain ^ (random.random(rows) < 0.1)
    return pd.DataFrame({"rain": np.where(rain, "yes", "no"), "wet": np.where(wet, "yes", "no")})


def test_a_new_half_life_fades_the_old_counts_from_here_on(create):
    model, frame = create(variables=BOTH, edges=EDGES, forgetting="never"), weather(0, 1_300)
    model.observe(frame[:1_000])
    info = model.update(forgetting=100)
    assert (info.version, info.options["forgetting"]) == (2, 100)
    model.observe(frame[1_000:])
    weights = 0.5 ** (np.minimum(np.arange(1_300)[::-1], 300) / 100)
    expected = pd.crosstab(frame.rain, frame.wet, weights, aggfunc="sum").to_numpy()
    np.testing.assert_allclose(model.table("wet").counts, expected, rtol=0.01)
    assert model.versions()[-1].reason == "an update of forgetting"


def test_a_new_prior_scores_as_if_it_had_been_there_from_the_start(create):
    model, frame = create(variables=BOTH, edges=EDGES), weather(1, 300)
    fresh = create(variables=BOTH, edges=EDGES, prior="bdeu", ess=40, forgetting="never")
    for each in (model, fresh):
        each.observe(frame[:200])
    model.update(prior="bdeu", ess=40, forgetting="never")
    np.testing.assert_allclose(*(each.observe(frame[200:]).log_score for each in (model, fresh)))


def test_new_edges_learn_from_the_retained_rows(create):
    model, frame = create(variables=BOTH, edges=[], forgetting="never"), weather(2, 500)
    model.observe(frame)
    assert model.update(edges=EDGES).edges == EDGES
    np.testing.assert_allclose(model.table("wet").counts, pd.crosstab(frame.rain, frame.wet))


def test_the_same_values_again_and_a_dry_run_change_nothing(create):
    model = create(variables=BOTH, edges=EDGES, retain_rows=500)
    before = model.info()
    assert model.update(retain_rows=500, edges=EDGES, ignore=None) == before
    assert model.update(forgetting="never", edges=[], dry_run=True) == before
    assert model.decisions() == []
    assert model.update(retain_rows=None).options["retain_rows"] == 200_000


@pytest.fixture(scope="module")
def live(create):
    model = create()
    model.observe(orders(0, 2_500))
    return model


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"key": "merchant"}, "'key' cannot change"),
        ({"time": "latency"}, "'time' cannot change"),
        ({"ignore": ["at"]}, "gives the event time"),
        ({"dimensions": ["at"]}, "is the `time`"),
        ({"metrics": ["latncy"]}, "did you mean 'latency'"),
        ({"edges": [("os", "status"), ("status", "os")]}, "cycle"),
        ({"prior": "network"}, "comes from a file"),
        ({"variables": BOTH}, "cannot change in a live model"),
        ({"ignore": ["os"], "dimensions": ["os"]}, "cannot be both"),
        ({"forgeting": 5}, "has no option"),
    ],
)
def test_what_cannot_change_is_refused_by_name(live, changes, cause):
    before = live.info()
    with pytest.raises(InvalidArgumentError, match=cause):
        live.update(**changes)
    assert live.info() == before


def test_ignoring_a_column_ends_no_other_alert_and_raises_none(create):
    frame, where, model = orders(0), {"os": ["android"]}, create()
    frame["amount"] = np.random.default_rng(5).lognormal(3, 1, len(frame))
    frame.loc[struck(frame, where), "latency"] *= 2.5
    model.observe(frame[:33_000])
    info = model.update(ignore=["country", "amount"], metrics=["latency"])
    assert {"country", "amount"} <= info.ignored.keys()
    model.observe(frame[33_000:])
    (alert,) = model.alerts()
    assert (alert.node, alert.where, alert.outcome) == ("latency", where, "recovered")
    assert alert.ended_at == pytest.approx(FAULT.stop, abs=800)


@pytest.mark.parametrize(
    "changes",
    [
        {"forgetting": "1h", "node_monitors": "all", "rows_per_false_alert": 1e4},
        {"ignore": ["os", "merchant"], "target": "status"},
        {"edges": [("os", "status")], "columns": {"latency": [100, 200]}},
        {"forgetting": "frozen"},
        {"dimensions": ["merchant"], "graph_updates": "never", "warmup": 3_000},
    ],
    ids=str,
)
@pytest.mark.parametrize("rows", [500, 3_500])
def test_restarts_and_exports_change_nothing(client, create, tmp_path, changes, rows):
    frame, model = orders(1, 5_000), create()
    model.observe(frame[:rows])
    model.update(**changes)
    model.export(tmp_path / "updated.prequent")
    copy = create(network=tmp_path / "updated.prequent")
    assert model.observe(frame[rows:]).alerts == copy.observe(frame[rows:]).alerts == []
    np.testing.assert_equal(everything(copy), everything(model))
    assert copy.decisions() == model.decisions()


def test_a_rollback_undoes_no_update(create):
    frame, model = orders(2, 4_000), create(forgetting="never", edges=[("os", "status")])
    model.observe(frame[:3_000])
    model.update(ignore=["country"], ess=5)
    model.observe(frame[3_000:])
    info = model.rollback(2_500)
    assert (info.options["ess"], "country" in info.ignored) == (5, True)
    kept = frame[:2_500]
    np.testing.assert_allclose(model.table("os").counts.sum(), len(kept))


def test_an_alert_of_the_warm_up_is_not_raised_again(create):
    level = np.random.default_rng(0).normal(size=(2, 2_500))
    level[0, 600:] += 9
    frame, model = pd.DataFrame({"x": level[0], "y": level[1]}), create()
    (opened,) = model.observe(frame[:900]).alerts
    model.update(ignore=["y"])
    model.observe(frame[900:])
    assert [(alert.id, alert.state) for alert in model.alerts()] == [(opened.id, "open")]
    assert "y" in model.info().ignored


def events(rows, first=0):
    random = np.random.default_rng(first)
    return [
        {
            "at": 1.7e9 + first + row,
            "plan": (plan := str(random.choice(["free", "paid"]))),
            "items": [{"sku": str(random.choice(["p", "q"])), "code": "secret"}],
            "user": {"id": f"secret{random.integers(10**12)}", "group": f"secret {plan}"},
        }
        for row in range(rows)
    ]


def test_an_ignored_object_takes_its_members_out_of_every_read(create):
    model = create(warmup=500, edges=[("user.group", "plan")])
    model.observe(events(600))
    model.attach_detector()
    model.observe(events(1_400, 600))
    assert "secret" in repr(model.strangest(wait=60))
    info = model.update(ignore=["user", "items.code"], edges=[])
    assert list(info.variables) == ["plan"]
    for read in (
        vars(model.rows()),
        model.strangest(wait=60),
        model.change("plan", 1_000, 1_500),
        model.diff((0, 1_000), (1_000, 2_000)),
        model.rollback(1_500),
    ):
        assert "secret" not in repr(read)
    for refused in (
        lambda: model.rows("user.id"),
        lambda: model.change("user.group", 1_000, 1_500),
        lambda: model.series(by="user.group"),
    ):
        with pytest.raises(InvalidArgumentError, match="named in `ignore`"):
            refused()
    with pytest.raises(InvalidArgumentError, match="lies within"):
        model.update(dimensions=["user.group"])
    model.observe(events(1_000, 2_000))
    assert {alert.node for alert in model.alerts()} <= {"items"}


@pytest.mark.parametrize("rows", [100, 600])
@pytest.mark.parametrize("choice", ["number", [1, 2]], ids=str)
def test_a_column_of_text_cannot_be_declared_numbers(create, rows, choice):
    model = create(warmup=500)
    model.observe(weather(0, rows))
    with pytest.raises(InvalidArgumentError, match="'rain' cannot be a column of numbers"):
        model.update(columns={"rain": choice})


def test_an_object_that_is_ignored_in_the_warm_up_leaves_no_member(create):
    events = [{"user": {"group": wet}, "rain": rain} for rain, wet in weather(3, 2_500).to_numpy()]
    model = create()
    model.observe(events[:200])
    model.update(ignore=["user"])
    model.observe(events[200:])
    assert (list(model.info().variables), model.alerts()) == (["rain"], [])
