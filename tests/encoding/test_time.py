import datetime
import math

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from prequent.encoding.batch import Batch, concatenate
from prequent.encoding.times import read_times
from prequent_client import InvalidArgumentError

ON_OFF = {"variables": {"light": ["off", "on"]}}
LAGGED = ON_OFF | {"edges": [("light[t-1]", "light")], "forgetting": "never"}
MONDAY = datetime.datetime(2024, 1, 1)


def sticky(rows, random, stays=0.9):
    return np.where(np.cumsum(random.random(rows) > stays) % 2, "on", "off")


def test_a_declared_lag_counts_transitions(create):
    model = create(**LAGGED)
    model.observe({"light": ["on", "on", "off"]})
    model.observe({"light": [None, "on", "off"]})
    table = model.table("light")
    assert table.configurations == [("unknown",), ("off",), ("on",)]
    assert table.counts.tolist() == [[0, 2], [0, 0], [2, 1]]
    assert list(model.monitors().mechanism) == ["light"]
    assert model.score({"light": ["on", "off"]}).log_score == pytest.approx(-np.log([0.5, 2.5 / 4]))
    assert model.query(["light"], evidence={"light[t-1]": "on"})["light"]["off"] == pytest.approx(
        2.5 / 4
    )
    assert list(model.sample(3, seed=0).to_pandas()) == ["light"]


def test_the_search_takes_a_lag_only_where_rows_depend_on_the_last(create):
    random = np.random.default_rng(0)
    model = create()
    scores = model.observe(
        {"slow": sticky(6000, random), "coin": sticky(6000, random, 0.5)}
    ).log_score
    assert model.edges == [("slow[t-1]", "slow")]
    assert scores[2000:].mean() == pytest.approx(
        math.log(2) - 0.9 * math.log(0.9) - 0.1 * math.log(0.1), abs=0.03
    )


def test_each_key_has_its_own_previous_row(create):
    random = np.random.default_rng(1)
    frame = pd.DataFrame({"lamp": random.integers(300, size=9000)})
    frame["light"] = frame.groupby("lamp").lamp.transform(lambda own: sticky(len(own), random))
    model = create(**LAGGED, key="lamp")
    for start in range(0, 9000, 2500):
        model.observe(frame[start : start + 2500])
    previous = frame.groupby("lamp").light.shift().fillna("first")
    assert (
        model.table("light").counts.tolist()
        == pd.crosstab(previous, frame.light).to_numpy().tolist()
    )

    inferred = create(key="lamp")
    inferred.observe(frame)
    assert (inferred.edges, inferred.info().ignored) == (
        [("light[t-1]", "light")],
        {"lamp": "the key"},
    )


def test_keys_take_bounded_memory_and_busy_ones_stay(create):
    lamps = np.where(np.arange(600_000) % 3, np.arange(600_000), -1)
    model = create(**LAGGED, key="lamp")
    model.observe({"lamp": np.append(lamps, [1, 2]), "light": pd.Categorical(["on"] * 600_002)})
    assert model.table("light").counts[:, 1].tolist() == [400_003, 0, 199_999]


@pytest.mark.parametrize(
    "written",
    [
        lambda times: times,
        lambda times: times.strftime("%Y-%m-%d %H:%M"),
        lambda times: times.strftime("%Y-%m-%dT%H:%M+09:00"),
        lambda times: times.tz_localize("Asia/Tokyo"),
    ],
)
def test_the_hour_and_weekday_become_parents_when_they_help(create, written):
    random = np.random.default_rng(2)
    times = pd.Timestamp(MONDAY) + pd.to_timedelta(
        np.cumsum(random.integers(100, 2000, 3000)), "min"
    )
    model = create(warmup=3000, forgetting="never")
    model.observe(
        pd.DataFrame(
            {"at": written(times), "open": times.hour >= 9, "rest": times.day_of_week >= 5}
        )
    )
    assert model.edges == [("at[hour]", "open"), ("at[weekday]", "rest")]
    rest = model.table("rest")
    assert (
        dict(zip(rest.configurations, rest.counts[:, 1], strict=True))["Sat",]
        == (times.day_of_week == 5).sum()
    )
    assert model.table("open").counts[1:, 0].nonzero()[0].tolist() == list(range(9))


@pytest.mark.parametrize("forgetting", ["90min", datetime.timedelta(hours=1.5)])
def test_a_half_life_in_event_time(create, forgetting):
    random = np.random.default_rng(3)
    gaps = random.choice([0, 1, 60, 5400], 6000, p=[0.2, 0.3, 0.3, 0.2])
    lights, passed = random.integers(2, size=6000), gaps.copy()
    for row in range(100, 6000, 50):
        # A long gap counts once a further row has borne out each doubling of the half-life.
        gap = random.choice([40_000, 10**7])
        wait = math.ceil(math.log2(gap / 5400))
        gaps[row : row + wait + 1] = [gap] + [0] * wait
        passed[row : row + wait + 1] = [0] * wait + [gap]
    rows = pd.DataFrame({"at": np.cumsum(gaps), "light": np.take(["off", "on"], lights)})
    counts, expected = np.zeros(2), []
    for gap, light in zip(passed, lights, strict=True):
        expected.append(-math.log((counts[light] + 0.5) / (counts.sum() + 1)))
        counts = counts * 0.5 ** (gap / 5400) + np.eye(2)[light]
    whole, pieces = (create(**ON_OFF, time="at", forgetting=forgetting) for _ in range(2))
    scores = whole.observe(rows).log_score
    assert scores == pytest.approx(expected, rel=1e-9)
    assert whole.table("light").counts[0] == pytest.approx(counts)
    parts = [pieces.observe(rows[start : start + 700]).log_score for start in range(0, 6000, 700)]
    np.testing.assert_array_equal(np.concatenate(parts), scores)


def test_time_that_runs_backwards_counts_as_none_and_is_reported(create):
    rows = {"at": [100, 20, None, 110], "lamp": [1, 2, 2, 1], "light": ["on"] * 4}
    model, keyed = (
        create(**ON_OFF, time="at", forgetting="10s", ignore=["lamp"]),
        create(**ON_OFF, time="at", key="lamp"),
    )
    model.observe(rows)
    keyed.observe(rows)
    assert model.table("light").counts[0, 1] == pytest.approx(3 / 2 + 1)
    (warning,) = model.info().warnings
    assert "backwards at 1 rows" in warning
    assert "sort the rows, or set `key`" in warning
    assert keyed.info().warnings == []


def test_alerts_carry_event_times(create):
    times = pd.date_range(MONDAY, periods=4000, freq="min", tz="UTC")
    lights = np.where(
        np.random.default_rng(4).random(4000) < np.repeat([0.1, 0.8], 2000), "on", "off"
    )
    model = create(**ON_OFF, time="at")
    (alert,) = model.observe(pd.DataFrame({"at": times, "light": lights})).alerts
    assert (alert.time, alert.changed_time) == (times[alert.row], times[alert.changed_at])
    assert model.alerts()[0].changed_time == alert.changed_time


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (ON_OFF | {"forgetting": "7d"}, "needs a column of times"),
        (ON_OFF | {"time": "light"}, "no other role"),
        (ON_OFF | {"edges": [("light", "light[t-1]")]}, "only be a parent"),
        (ON_OFF | {"edges": [("dark[t-1]", "light")]}, "unknown variable"),
    ],
)
def test_impossible_requests_are_refused(create, options, message):
    with pytest.raises(InvalidArgumentError, match=message):
        create(**options)


def test_context_cannot_be_a_child_in_an_inferred_model_either(create):
    with pytest.raises(InvalidArgumentError, match="only be a parent"):
        create(edges=[("light[t-1]", "light"), ("switch", "light[t-1]")])


@pytest.mark.parametrize("options", [{"time": "at"}, {"key": "at"}, {}])
def test_a_time_past_the_year_9999_stops_no_later_row(create, tmp_path, options):
    model, lights = create(warmup=50, **options), sticky(4000, np.random.default_rng(5))
    times = pa.array([10**9 + row for row in range(1999)], pa.timestamp("s"))
    far = pa.array([10**12], pa.timestamp("s"))
    model.observe(pa.table({"at": pa.concat_arrays([far, times[:20]]), "light": lights[:21]}))
    model.observe(pa.table({"at": pa.concat_arrays([times, far]), "light": lights[:2000]}))
    model.observe({"at": ["2024-01-01"] * 2000, "light": lights[2000:]})
    model.export(tmp_path / "far.prequent")
    assert create(network=tmp_path / "far.prequent").info().rows == 4021


@pytest.mark.parametrize("seconds", [-(10**11), 10**12])
def test_a_time_outside_the_calendar_is_no_time_in_any_form(seconds):
    typed = pa.array([seconds], pa.timestamp("s"))
    mixed = concatenate([Batch(1, {"at": typed}), Batch(1, {"at": ["soon"]})]).columns["at"]
    number = seconds * 10**9  # which no unit brings within the calendar
    for column in (typed, mixed, [number], pa.array([str(number)])):
        assert np.isnan(read_times("at", column)).all()


def test_an_unknown_time_zone_is_refused_before_any_row_is_held(create):
    model = create()
    with pytest.raises(InvalidArgumentError, match="unknown time zone 'Mars/Olympus'"):
        model.observe(pa.table({"at": pa.array([0], pa.timestamp("s", "Mars/Olympus"))}))
    assert model.info().rows == 0
