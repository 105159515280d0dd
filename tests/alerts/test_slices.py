"""Faults in slices, in volume and in identifiers, on feeds with and without a clock."""

import numpy as np
import pandas as pd
import pytest

from tests.alerts.support import alerts_on
from tests.model.support import everything

START = pd.Timestamp("2026-03-02", tz="UTC")
FAULT = slice(30_000, 36_000)


def orders(seed, rows=44_000, is_timed=True, per_second=1.0):
    random = np.random.default_rng(seed)
    merchants = 1 / np.arange(1, 3001)
    frame = pd.DataFrame(
        {
            "os": random.choice(["android", "ios", "web"], rows, p=[0.4, 0.35, 0.25]),
            "version": random.choice(["v1", "v2", "v3"], rows),
            "country": random.choice(["DE", "FR", "GB", "NO", "US"], rows),
            "merchant": [f"m{n}" for n in random.choice(3000, rows, p=merchants / merchants.sum())],
            "latency": random.lognormal(4.8, 0.4, rows),
            "status": np.where(random.random(rows) < 0.03, "failed", "ok"),
        }
    )
    if is_timed:
        seconds = np.cumsum(random.exponential(1 / per_second, rows)) - random.uniform(0, 4, rows)
        frame["at"] = START + pd.to_timedelta(seconds, "s").round("ms")
    return frame


def struck(frame, where):
    is_hit = frame.index.isin(range(FAULT.start, FAULT.stop))
    for name, values in where.items():
        is_hit &= frame[name].isin(values)
    return is_hit


SLICES = [
    {"country": ["DE"], "os": ["android"], "version": ["v2"]},
    {"merchant": ["m20"]},
    {"country": ["FR", "NO"]},
]


@pytest.mark.parametrize("is_timed", [True, False])
@pytest.mark.parametrize("where", SLICES, ids=str)
def test_a_slice_that_fails_every_time_is_named_as_severe_and_recovers(create, where, is_timed):
    frame = orders(0, is_timed=is_timed)
    frame.loc[struck(frame, where), "status"] = "failed"
    (alert,) = alerts_on(create(), frame)
    assert (alert.node, alert.where, alert.severity) == ("status", where, "high")
    assert alert.outcome == "recovered"
    assert [alert.changed_at, alert.ended_at] == pytest.approx([FAULT.start, FAULT.stop], abs=800)


def test_a_number_that_grows_in_a_slice_is_told_in_its_own_units(create):
    frame, where = orders(1), {"os": ["android"]}
    frame.loc[struck(frame, where), "latency"] *= 2.5
    (alert,) = alerts_on(create(), frame)
    assert (alert.node, alert.where, alert.outcome) == ("latency", where, "recovered")
    then, now = alert.summary.split("went from ")[1].split(",")[0].split(" to ")
    assert [float(then), float(now)] == pytest.approx([121.5, 304], rel=0.06)
    assert "where os is android" in alert.summary


def test_a_fault_in_all_the_rows_has_no_slice(create):
    frame = orders(2)
    frame.loc[struck(frame, {}) & (frame.index % 4 == 0), "status"] = "failed"
    (alert,) = alerts_on(create(), frame)
    assert (alert.node, alert.where) == ("status", {})


def test_an_open_slice_hides_no_other_of_the_same_column(create):
    frame = orders(3)
    frame.loc[(frame.index >= 20_000) & (frame.country == "DE"), "status"] = "failed"
    frame.loc[struck(frame, {"merchant": ["m9"]}), "status"] = "failed"
    found = [(alert.where, alert.state) for alert in alerts_on(create(), frame)]
    assert found == [({"country": ["DE"]}, "open"), ({"merchant": ["m9"]}, "settled")]


@pytest.mark.parametrize(("start", "is_timed"), [(20_000, False), (27_000, True)])
def test_a_worse_fault_neither_takes_an_open_alerts_place_nor_ends_it(create, start, is_timed):
    frame, where = orders(0, is_timed=is_timed), {"country": ["DE"]}
    frame.loc[(frame.index >= start) & (frame.os == "android"), "latency"] *= 1.4
    frame.loc[struck(frame, where), "latency"] *= 100
    lasting, worse = alerts_on(create(), frame)
    assert (lasting.state, worse.where, worse.outcome) == ("open", where, "recovered")
    assert [lasting.changed_at, worse.changed_at] == pytest.approx([start, FAULT.start], abs=400)


def test_an_open_slice_hides_no_fault_of_its_column_in_the_other_rows(create):
    frame = orders(3, 24_000, is_timed=False)
    frame.loc[(frame.index >= 15_000) & (frame.merchant == "m2"), "status"] = "failed"
    frame.loc[23_800:, "status"] = None
    found = [(alert.kind, alert.where) for alert in alerts_on(create(), frame)]
    assert found == [("mechanism", {"merchant": ["m2"]}), ("schema", {})]


@pytest.mark.parametrize(
    ("kept", "where", "verb"),
    [
        (lambda frame: frame.index % 10 == 0, {}, "fell"),
        (lambda frame: frame.index < 0, {}, "stopped"),
        (lambda frame: frame.country != "NO", {"country": ["NO"]}, "stopped"),
    ],
)
def test_fewer_rows_are_a_change_in_volume(create, kept, where, verb):
    frame = orders(4)
    (alert,) = alerts_on(create(), frame[~struck(frame, {}) | kept(frame)])
    assert (alert.kind, alert.node, alert.where) == ("volume", "", where)
    assert (alert.severity, alert.outcome) == ("high", "recovered")
    assert f" {verb} near " in alert.summary
    for found, row in ((alert.changed_time, FAULT.start), (alert.ended_time, FAULT.stop)):
        assert abs(found - frame["at"][row]) < pd.Timedelta(minutes=4)


@pytest.mark.parametrize("is_timed", [True, False])
@pytest.mark.parametrize("is_serial", [True, False])
def test_rows_that_come_twice_are_one_alert_on_their_id(create, is_timed, is_serial):
    frame = orders(5, is_timed=is_timed)
    frame["id"] = (
        frame.index if is_serial else [f"{n * 2654435761 % 2**32:x}z" for n in frame.index]
    )
    twice = struck(frame, {}) & (np.random.default_rng(0).random(len(frame)) < 0.3)
    (alert,) = alerts_on(create(), frame.loc[frame.index.repeat(1 + twice)])
    assert (alert.kind, alert.node, alert.outcome) == ("repeats", "id", "recovered")
    assert alert.changed_at == pytest.approx(FAULT.start, abs=20)


def test_a_nightly_pause_and_a_nightly_job_are_learned_in_a_day(create):
    frame = orders(6, 110_000, per_second=0.25)
    hour = frame["at"].dt.hour
    frame.loc[(hour == 12) & (frame.os == "web"), "latency"] *= 2
    alerts = alerts_on(create(), frame[(hour < 20) | (hour >= 23)])
    assert alerts
    assert max(alert.time for alert in alerts) < START + pd.Timedelta(days=1)


@pytest.mark.parametrize("is_timed", [True, False])
def test_the_mix_of_a_dimension_never_alerts_and_a_harmless_one_is_low(create, is_timed):
    frame = orders(7, is_timed=is_timed)
    frame.loc[struck(frame, {"os": ["ios"]}) & (frame.index % 4 > 0), "os"] = "web"
    assert alerts_on(create(dimensions=["os"]), frame) == []
    (alert,) = alerts_on(create(metrics=["status=failed", "latency"]), frame)
    assert (alert.node, alert.severity) == ("os", "low")


def test_a_mix_that_moves_a_metric_is_as_severe_as_that_move(create):
    frame = orders(8, is_timed=False)
    frame.loc[struck(frame, {}), "os"] = "web"
    frame.loc[frame.os == "web", "latency"] *= 3
    first, *_ = alerts_on(create(metrics=["latency"]), frame)
    assert (first.node, first.severity) == ("os", "high")


@pytest.mark.parametrize("is_timed", [True, False])
def test_batching_and_exports_change_nothing(create, tmp_path, is_timed):
    frame, random = orders(9, is_timed=is_timed), np.random.default_rng(9)
    frame.loc[struck(frame, {"merchant": ["m5"]}), "status"] = "failed"
    frame = frame.drop(range(20_000, 21_000)).reset_index(drop=True)
    whole, pieces, revisions = create(), create(), []
    expected = whole.observe(frame)
    assert {"merchant": ["m5"]} in [alert.where for alert in whole.alerts()]
    cuts = {*random.integers(2_100, len(frame), 8).tolist(), 20_000, 20_003, 29_400, 29_401}
    for rows in np.split(np.arange(len(frame)), sorted(cuts)):
        revisions += pieces.observe(frame.iloc[rows]).revisions
        pieces.export(tmp_path / f"{rows[-1]}.prequent")
        pieces = create(network=tmp_path / f"{rows[-1]}.prequent")
    assert revisions == expected.revisions
    np.testing.assert_equal(everything(pieces), everything(whole))


@pytest.mark.parametrize("seed", [10, 11])
def test_late_rows_and_a_wrong_date_raise_nothing(create, seed):
    frame = orders(seed)
    arrival = frame["at"] + pd.to_timedelta((frame.country == "US") * 600.0, "s")
    frame = frame.iloc[arrival.argsort()].reset_index(drop=True)[1_000:-1_000]
    frame.loc[25_000, "at"] = pd.Timestamp("2099-01-01", tz="UTC")
    assert alerts_on(create(), frame) == []


def paced(*spells, start=START, seed=0):
    """Each spell is some hours, and the rows a second in them."""
    random, seconds, began = np.random.default_rng(seed), [], 0.0
    for hours, rate in spells:
        seconds.append(began + np.sort(random.uniform(0, hours * 3600, int(hours * 3600 * rate))))
        began += hours * 3600
    at = start + pd.to_timedelta(np.concatenate(seconds), "s").round("ms")
    return pd.DataFrame({"at": at, "os": random.choice(["ios", "web"], len(at))})


@pytest.mark.parametrize("year", [1938, 2026])
def test_a_stop_is_found_after_a_fall(create, year):
    frame = paced((2, 2), (1, 0.6), (2, 0), (1, 2), start=START.replace(year=year))
    *_, last = alerts_on(create(time="at"), frame)
    assert (last.kind, last.outcome) == ("volume", "recovered")


def test_a_trickle_that_lasts_a_day_is_accepted(create):
    (alert,) = alerts_on(create(), paced((2, 1), (30, 0.01)))
    assert (alert.kind, alert.outcome) == ("volume", "accepted")


def test_an_outage_hides_none_at_the_same_hour_of_a_later_day_or_week(create):
    for first, second in ((12, 4 * 24 + 12), (3 * 24 + 10, 10 * 24 + 10)):
        spells = ((first, 0.04), (6, 0), (second - first - 6, 0.04), (5, 0), (8, 0.04))
        alerts = alerts_on(create(), paced(*spells))
        hours = [(alert.changed_time - START).total_seconds() / 3600 for alert in alerts]
        assert hours == pytest.approx([first, second], abs=0.3)
        before = float(alerts[-1].summary.split("where ")[1].split()[0])
        assert before == pytest.approx(0.04 * 60, rel=0.3)


def test_each_new_date_is_no_rise_in_volume(create):
    at = pd.date_range("2026-03-02", periods=7 * 720, freq="2min", tz="UTC").floor("D")
    model = create()
    model.observe(pd.DataFrame({"at": at, "load": np.random.default_rng(0).normal(size=len(at))}))
    assert model.alerts() == []


def test_rows_that_come_in_bursts_are_soon_quiet(create):
    alerts = alerts_on(create(), paced(*[(0.01, 40), (0.24, 0)] * 24))
    assert len(alerts) <= 2
    assert all(alert.state == "settled" for alert in alerts)


@pytest.mark.parametrize("untimed", [200, 7_000])
def test_a_run_of_blank_times_is_no_change_in_volume_and_hides_none(create, untimed):
    frame, pieces = paced((6, 1), (1, 0), (1, 1)), create()
    frame.loc[8_000 : 8_000 + untimed - 1, "at"] = pd.NaT
    (alert,) = alerts_on(whole := create(), frame)
    assert abs(alert.changed_time - (START + pd.Timedelta(hours=6))) < pd.Timedelta(minutes=4)
    for rows in np.split(np.arange(len(frame)), [8_100, 8_000 + untimed, 8_003 + untimed]):
        pieces.observe(frame.iloc[rows])
    np.testing.assert_equal(everything(pieces), everything(whole))


def test_a_dimension_that_holds_the_only_times_is_warned_of(create):
    model = create(dimensions=["at"])
    alerts_on(model, paced((1, 1)))
    assert ["has no event time" in each for each in model.info().warnings] == [True]


def test_rows_dated_some_hours_ahead_leave_no_silence_open(create):
    frame = paced((6, 1), (1, 0), (1, 1))
    frame.loc[5_000:5_009, "at"] += pd.Timedelta(hours=9)
    *wrong, last = alerts_on(create(), frame)
    assert all(alert.state == "settled" for alert in wrong)
    assert abs(last.changed_time - (START + pd.Timedelta(hours=6))) < pd.Timedelta(minutes=4)


def test_an_identifier_that_breaks_for_good_is_accepted_and_costs_no_rows(create):
    frame, model = paced((48, 0.15)), create()
    frame["id"] = [f"e{row}" if row < 5_000 else "unknown" for row in frame.index]
    assert [(a.kind, a.outcome) for a in alerts_on(model, frame)] == [("repeats", "accepted")]
    assert sum(point.count for point in model.series(step="1h")) > len(frame) - 3_000


def test_a_step_that_makes_a_number_look_like_a_series_stops_no_ingest(create):
    frame = paced((5, 1))
    frame["x"] = np.random.default_rng(1).normal(size=len(frame)) + 3 * (frame.index >= 12_400)
    assert [alert.node for alert in alerts_on(create(), frame)] == ["x"]


def test_an_untimed_model_with_a_key_is_imported(create, tmp_path):
    model = create(key="merchant")
    model.observe(orders(0, 5_000, is_timed=False))
    model.export(tmp_path / "keyed.prequent")
    assert create(network=tmp_path / "keyed.prequent").monitors() == model.monitors()
