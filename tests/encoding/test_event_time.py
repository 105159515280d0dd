"""Times as streams bring them: misdated, as numbers, in two columns, and a little out of order."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

from prequent.encoding import clock
from prequent.encoding.columns import Category
from prequent.encoding.design import Design
from prequent.encoding.recent import RecentRows, Rows

START = pd.Timestamp("2024-03-01", tz="UTC")
FAR = pd.Timestamp("2099-01-01", tz="UTC").timestamp()
HOURLY = {"variables": {"light": ["off", "on"]}, "time": "at", "forgetting": "1h"}
TIMES = pd.date_range(START, periods=4000, freq="h")
SECONDS = np.array([time.timestamp() for time in TIMES], np.int64)
SERIALS = (TIMES - pd.Timestamp("1899-12-30", tz="UTC")) / timedelta(days=1)


def lights(rows, change=3000):
    chances = np.where(np.arange(rows) < change, 0.1, 0.8)
    return np.where(np.random.default_rng(4).random(rows) < chances, "on", "off")


def minutes(rows):
    return START.timestamp() + 60.0 * np.arange(rows)


def faded(seconds):
    return (0.5 ** ((seconds[-1] - seconds) / 3600)).sum()


def total(model):
    return model.table("light").counts.sum()


@pytest.mark.parametrize("is_declared", [True, False])
@pytest.mark.parametrize("misdated", [[0], [1], [250], [390], [380, 381, 382], range(5, 400, 9)])
@pytest.mark.parametrize("wrong", [FAR, START.timestamp() + 86_400, 0.0])
def test_misdated_rows_do_no_harm(create, is_declared, misdated, wrong):
    options = HOURLY if is_declared else {"forgetting": "1h", "warmup": 300, "edges": []}
    model, seconds = create(**options), minutes(400)
    sent = seconds.copy()
    sent[list(misdated)] = wrong
    model.observe({"at": pd.to_datetime(sent, unit="s"), "light": lights(400)})
    assert total(model) == pytest.approx(faded(seconds), rel=0.005)
    model.fit_em().result()
    assert total(model) == pytest.approx(faded(seconds), rel=0.005)


def test_a_gap_of_days_counts_in_any_batching(create):
    seconds = minutes(900)
    seconds[300:] += 3 * 86_400
    seconds[100] = FAR
    rows = pd.DataFrame({"at": seconds, "light": lights(900)})
    whole, pieces = create(**HOURLY), create(**HOURLY)
    scores = [pieces.observe(rows[start : start + 4]).log_score for start in range(0, 320, 4)]
    assert 12 <= total(pieces) <= faded(seconds[300:320])
    scores.append(pieces.observe(rows[320:]).log_score)
    np.testing.assert_array_equal(np.concatenate(scores), whole.observe(rows).log_score)


def test_forgetting_resumes_after_a_run_of_misdated_rows():
    seconds = minutes(600)
    seconds[200:250] = FAR
    steps = clock.advance(clock.new_clock(), seconds, 3600)
    assert (steps[302:] == 60).all()


def test_two_sources_that_take_turns_do_not_keep_erasing_the_counts():
    lagging = np.arange(40_000) % 300 >= 100
    steps = clock.advance(clock.new_clock(), np.arange(40_000.0) - 86_400 * lagging, 3600)
    assert np.count_nonzero(steps > 3600) <= 1


FORMS = {
    "seconds": {"ts": SECONDS},
    "milliseconds": {"created": SECONDS * 10**3},
    "microseconds as text": {"eventTime": (SECONDS * 10**6).astype(str)},
    "nanoseconds": {"t": SECONDS * 10**9},
    "serial": {"date": SERIALS},
    "date and time": {"Date": TIMES.strftime("%Y-%m-%d"), "Time": TIMES.strftime("%H.%M.%S")},
    "typed date and time": {"day": TIMES.date, "at": TIMES.time},
    "date and half-days": {"day": TIMES.date, "when": TIMES.strftime("%I:%M %p")},
    "date and hour": {"dteday": TIMES.strftime("%Y-%m-%d"), "hr": TIMES.hour},
    "digits and hour": {"date": TIMES.strftime("%Y%m%d").astype(int), "hour": TIMES.hour},
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("way", ["inferred", "named", "records", "file"])
def test_each_form_gives_the_event_time(create, cli, tmp_path, form, way):
    rows = pd.DataFrame(FORMS[form] | {"light": lights(4000)})
    if way == "file":
        rows.to_csv(tmp_path / "rows.csv", index=False)
        found = cli("watch", tmp_path / "rows.csv", "--json").json
        (alert,) = found["alerts"]
        assert pd.Timestamp(alert["time"]) == TIMES[alert["row"]]
        return
    model = create(time=rows.columns[0] if way == "named" else None)
    if way == "records":
        for start in range(0, 4000, 100):
            model.observe(rows[start : start + 100].to_dict("records"))
    else:
        model.observe(rows)
    (alert,) = model.alerts()
    assert (alert.time, alert.changed_time) == (TIMES[alert.row], TIMES[alert.changed_at])
    assert model.info().warnings == []


def test_time_may_name_the_clock_beside_a_date(create):
    model = create(time="Time")
    (alert,) = model.observe(pd.DataFrame(FORMS["date and time"] | {"light": lights(4000)})).alerts
    assert alert.time == TIMES[alert.row]


@pytest.mark.parametrize("unit", [10**3, 10**6, 10**9])
def test_a_declared_model_reads_each_unit(create, unit):
    model, seconds = create(**HOURLY), minutes(200)
    model.observe({"at": seconds.astype(np.int64) * unit, "light": lights(200)})
    assert total(model) == pytest.approx(faded(seconds))


def test_numbers_that_only_look_like_times_are_not_taken_for_them(create):
    random, model = np.random.default_rng(1), create(warmup=500, edges=[])
    rows = {
        "order_id": SECONDS[:500],
        "total_bytes": SECONDS[:500] * 1000,
        "response_time": random.integers(13 * 10**8, 20 * 10**8, 500),
        "sales_per_day": random.integers(40_000, 45_000, 500),
    }
    model.observe(rows)
    assert not model.info().options["time"]
    assert set(model.info().variables) == {"response_time", "sales_per_day"}


def test_a_duration_is_no_time_of_day(create):
    took = [f"00:{minute:02}:00" for minute in np.random.default_rng(1).integers(60, size=4000)]
    model = create(edges=[])
    model.observe(pd.DataFrame({"day": TIMES.date, "took": took, "light": lights(4000)}))
    (alert,) = model.alerts()
    assert alert.time == TIMES[alert.row].normalize()


@pytest.mark.parametrize("options", [HOURLY, {"time": "at", "warmup": 5}])
def test_a_time_that_cannot_be_read_is_reported(create, options):
    unreadable, absent = create(**options), create(**options)
    unreadable.observe({"at": ["2024-01-01", None, "soon", "later"] * 2, "light": lights(8)})
    absent.observe({"light": lights(8)})
    (warning,) = unreadable.info().warnings
    assert "the time of 4 rows could not be read, such as 'soon'" in warning
    assert absent.info().warnings[0].startswith("no row has had a time in 'at'")


def test_rows_a_few_seconds_out_of_order_give_no_warning_but_reversed_ones_do(create):
    seconds = START.timestamp() + np.arange(3000.0)
    jittered, newest_first = create(**HOURLY), create(**HOURLY)
    jitter = np.random.default_rng(1).uniform(-8, 8, 3000)
    jittered.observe({"at": seconds + jitter, "light": lights(3000)})
    newest_first.observe({"at": seconds[::-1], "light": lights(3000)})
    assert jittered.info().warnings == []
    assert "sort the rows" in newest_first.info().warnings[0]


def test_a_slow_change_is_dated_though_it_began_long_ago(create):
    chances = np.where(np.arange(120_000) < 30_000, 0.5, 0.52)
    times = pd.date_range(START, periods=len(chances), freq="min")
    lit = np.where(np.random.default_rng(2).random(len(chances)) < chances, "on", "off")
    model = create(variables=HOURLY["variables"], time="at", forgetting="never")
    alert, *_ = model.observe(pd.DataFrame({"at": times, "light": lit})).alerts
    assert alert.row - alert.changed_at > 5_000
    assert alert.changed_time == times[alert.changed_at]


def test_any_rows_time_is_known_alike_in_any_batching():
    size, design = 200_000, Design((Category("x", ("a",)),), (), {})
    true = START.timestamp() + np.cumsum(np.random.default_rng(3).exponential(1.0, size))
    times, offsets = true.copy(), np.full(size, 9 * 3600.0)
    times[[0, 65_536]] = FAR
    asked, seen_from, answers = range(0, 199_000, 997), 199_500, []
    for step in (size, 4_099, 301):
        held = RecentRows(design, 0)
        for start in range(0, seen_from + 1, step):
            span = slice(start, start + step)
            keys = np.zeros(len(times[span]), np.int64)
            rows = Rows(keys[None].astype(np.int16), np.zeros((0, len(keys))), keys)
            recent = held.and_then(rows, times[span], offsets[span])
            if start + step <= seen_from:
                held.remember(recent)
        answers.append([recent.time(row, seen_from) for row in asked])
        assert recent.local_time(1_000, seen_from).utcoffset() == timedelta(hours=9)
        assert len(held.timeline.rows) < 1_500
    assert answers[0] == answers[1] == answers[2]
    assert (np.abs(answers[0] - true[asked]) < 0.01 * (seen_from - np.array(asked))).all()
