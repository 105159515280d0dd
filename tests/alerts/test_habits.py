"""Series that come a row an hour, against their usual day and week."""

import numpy as np
import pandas as pd
import pytest

from tests.alerts.support import alerts_on

WEEK = 168


def hourly(seed, weeks=8):
    at = pd.date_range("2026-03-02", periods=weeks * WEEK, freq="h", tz="UTC")
    usual = 100 + 60 * np.sin(at.hour * np.pi / 12) * np.where(at.day_of_week < 5, 1, 0.3)
    visits = usual + np.random.default_rng(seed).normal(0, 3, len(at))
    return pd.DataFrame({"at": at, "hour": at.hour, "visits": visits})


def test_a_weekday_that_looks_like_a_weekend_is_found_and_the_weekends_are_not(create):
    frame, day = hourly(0), slice(6 * WEEK + 24, 6 * WEEK + 47)
    frame.loc[day, "visits"] = frame.visits[5 * WEEK + 120 : 5 * WEEK + 144].to_numpy()
    alerts = [alert for alert in alerts_on(create(), frame) if alert.row > 2 * WEEK]
    assert [(alert.node, alert.outcome) for alert in alerts] == [("visits", "recovered")]
    assert alerts[0].changed_at == pytest.approx(day.start, abs=4)


def test_a_long_pause_is_told_once_it_is_over_and_the_hour_is_not_blamed(create):
    frame = hourly(1).drop(range(5 * WEEK, 5 * WEEK + 35))
    (alert,) = [alert for alert in alerts_on(create(), frame) if alert.node != "visits"]
    assert (alert.kind, alert.outcome) == ("volume", "recovered")
    assert alert.ended_time - alert.changed_time == pd.Timedelta(hours=36)
    assert "none came for 36 hours" in alert.summary


def test_a_lasting_step_is_never_said_to_have_recovered(create):
    frame = hourly(3)
    frame.loc[5 * WEEK :, "visits"] += 200
    outcomes = [alert.outcome for alert in alerts_on(create(), frame) if alert.row >= 5 * WEEK]
    assert outcomes
    assert "recovered" not in outcomes


def test_an_accepted_change_hides_no_later_one(create):
    frame = hourly(5, weeks=12)
    for start, hours in ((4 * WEEK + 24, 30), (10 * WEEK + 24, 24)):  # mirrored, and so smooth
        frame.loc[start : start + hours - 1, "visits"] *= -1
        frame.loc[start : start + hours - 1, "visits"] += 200
    rows = [alert.row // WEEK for alert in alerts_on(create(), frame) if alert.row > 2 * WEEK]
    assert rows == [4, 10]


def test_rows_with_no_time_are_no_pause(create):
    frame = hourly(4)
    frame.loc[5 * WEEK : 5 * WEEK + 72, "at"] = pd.NaT
    assert "volume" not in [alert.kind for alert in alerts_on(create(), frame)]


def test_a_series_that_pauses_each_weekend_is_quiet(create):
    frame = hourly(2)
    assert alerts_on(create(), frame[frame["at"].dt.day_of_week < 5]) == []


def test_bike_sharing_shows_the_stuck_sensor_and_the_storm_but_no_calendar(cli, data):
    alerts = cli("watch", data / "streams" / "bike_sharing_hour.csv.gz", "--json").json["alerts"]
    said = [alert["summary"] for alert in alerts]
    assert any(each.startswith("atemp fell near 2012-08-17") for each in said)
    assert any(each.startswith("Rows stopped near 2012-10-29") for each in said)
    assert not {"yr", "season", "mnth", "hr", "weekday"} & {alert["node"] for alert in alerts}
    assert not any("cnt changed" in each and "imply" in each for each in said)  # it is their sum


@pytest.mark.parametrize("year", ["1999", "2099"])
@pytest.mark.parametrize("wrong", [2, 5, 30])
def test_wrong_dates_hide_no_later_change(create, wrong, year):
    frame, day = hourly(0, weeks=9), slice(8 * WEEK + 24, 8 * WEEK + 47)
    frame.loc[day, "visits"] = frame.visits[5 * WEEK + 120 : 5 * WEEK + 144].to_numpy()
    frame.loc[3 * WEEK : 3 * WEEK + wrong - 1, "at"] = pd.Timestamp(year, tz="UTC")
    alerts = alerts_on(create(), frame)
    assert [alert.node for alert in alerts if alert.row >= day.start] == ["visits"]
    assert wrong > 8 or "volume" not in [alert.kind for alert in alerts]


def test_a_pause_is_told_of_rows_that_have_no_number(create):
    frame = hourly(1)[["at"]].drop(range(5 * WEEK, 5 * WEEK + 35))
    frame["door"] = np.random.default_rng(1).choice(["front", "back"], len(frame))
    (alert,) = alerts_on(create(), frame)
    assert "none came for 36 hours" in alert.summary


def test_an_hour_with_one_row_is_not_judged_as_a_full_one(create):
    random = np.random.default_rng(6)
    at = pd.date_range("2026-03-02", periods=3 * WEEK * 30, freq="2min", tz="UTC")
    frame = pd.DataFrame({"at": at, "wait": random.normal(10, 2, len(at))})
    lone = (2 * WEEK + 50) * 30
    frame.loc[lone, "wait"] = 15.0
    alerts = alerts_on(create(), frame.drop(range(lone + 1, lone + 30)))
    assert "wait" not in [alert.node for alert in alerts]
