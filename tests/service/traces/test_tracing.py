"""Traces through a real server, against the rows themselves."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

from prequent_client import InvalidArgumentError, NotFoundError
from tests.service.traces.support import FAULT, ZONE, checkouts

ROWS = checkouts()
OPTIONS = {"metrics": ["status=failed"], "dimensions": ["country"]}


@pytest.fixture(scope="module")
def shop(create):
    model = create(**OPTIONS)
    model.observe(ROWS)
    return model


@pytest.fixture(scope="module")
def forgetful(create):
    model = create(**OPTIONS, retain_rows=1_000)
    model.observe(ROWS)
    return model


def within(rows, point, step):
    return rows[(rows["at"] >= point.start) & (rows["at"] < point.start + timedelta(seconds=step))]


def test_an_alert_is_followed_in_its_slice_against_its_usual_range(shop):
    [alert] = shop.alerts()
    trace, norway = shop.trace(alert=alert.id), ROWS[ROWS["country"] == "NO"]
    assert (trace.subject, trace.among, trace.source) == (
        "status is failed",
        "country is NO",
        "rows",
    )
    assert trace.points[0].start.utcoffset() == ZONE.utcoffset(None)
    for point in trace.points:
        failed = within(norway, point, trace.step)["status"] == "failed"
        assert (point.count, point.value) == (len(failed), pytest.approx(failed.mean()))
        if point.start >= FAULT[1] or point.start + timedelta(seconds=trace.step) <= FAULT[0]:
            assert point.low <= point.value <= point.high
        elif point.start >= FAULT[0]:
            assert point.value > point.high
    during = norway[norway["at"].between(alert.changed_time, alert.ended_time, "left")]
    assert trace.during == pytest.approx((during["status"] == "failed").mean())
    assert trace.usual == pytest.approx(0.05, abs=0.015)
    counts = dict(zip(trace.shares.labels, trace.shares.after, strict=True))
    assert counts == during["status"].value_counts().to_dict()


def test_sums_stand_in_for_rows_that_are_gone(forgetful):
    trace, norway = forgetful.trace(alert=1), ROWS[ROWS["country"] == "NO"]
    assert (trace.among, trace.source, trace.step) == ("country is NO", "sums", 3_600)
    assert (trace.during, trace.shares.labels) == (None, [])
    for point in trace.points[1:-1]:
        failed = within(norway, point, trace.step)["status"] == "failed"
        assert point.value == pytest.approx(failed.mean())
    assert max(trace.points, key=lambda point: point.value or 0).value > 0.4


def test_any_measure_over_any_range(shop, forgetful):
    for model in (shop, forgetful):
        for measure in (None, "amount"):
            trace = model.trace(measure, start=FAULT[0] - timedelta(hours=3), end=FAULT[1])
            assert len(trace.points) >= 5
            for point in trace.points:
                rows = within(ROWS, point, trace.step)
                assert point.value == pytest.approx(rows["amount"].mean() if measure else len(rows))
    assert shop.trace(start="2001-01-01", end="2001-01-02").points == []


def test_a_number_without_time_is_in_its_own_units_by_row(create):
    random, model = np.random.default_rng(3), create(warmup=500)
    rows = pd.DataFrame({"ms": random.lognormal(3, 0.3, 3_000) * np.repeat([1, 1, 100], 1_000)})
    model.observe(rows)
    [alert] = model.alerts()
    trace = model.trace(alert=alert.id)
    assert (trace.statistic, trace.during) == ("median", rows["ms"][alert.changed_at :].median())
    for point in trace.points:
        assert point.value == pytest.approx(rows["ms"][point.start :][: int(trace.step)].median())
    assert sum(trace.shares.after) == 3_000 - alert.changed_at
    assert np.argmax(trace.shares.before) < 10 < 20 < np.argmax(trace.shares.after)
    with pytest.raises(InvalidArgumentError, match="no order of time"):
        model.trace(start="2026-01-01")


def test_bad_questions_are_refused_by_name(shop, create):
    for asked, error, words in [
        ({"alert": 99}, NotFoundError, "no alert 99"),
        ({"measure": "amont"}, NotFoundError, "amount"),
        ({"measure": "status=faild"}, NotFoundError, "'faild' in 'status'.*failed"),
        ({"measure": "amount=high"}, InvalidArgumentError, "column of numbers"),
        ({"measure": "status"}, InvalidArgumentError, "status=VALUE"),
        ({"measure": "amount", "alert": 1}, InvalidArgumentError, "not both"),
        ({"start": FAULT[1], "end": FAULT[0]}, InvalidArgumentError, "must come after"),
    ]:
        with pytest.raises(error, match=words):
            shop.trace(**asked)
    model = create(warmup=100)
    model.observe(ROWS[:300])
    model.update(ignore=["amount"])
    with pytest.raises((InvalidArgumentError, NotFoundError), match="amount"):
        model.trace("amount=3")


def test_a_metric_or_a_known_value_that_no_row_has_is_traced_as_zeros(create):
    model = create(warmup=100, metrics=["status=lost"])
    model.observe(ROWS[:300].assign(country=["SE", *ROWS["country"][1:300]]))
    for measure in ("status=lost", "country=SE", "amount=-1", "amount="):
        trace = model.trace(measure, start=ROWS["at"][200])
        assert {point.value for point in trace.points} - {None} == {0}


def test_a_stray_date_or_a_blank_time_moves_no_axis(create):
    rows, model = ROWS[:3_000].copy(), create()
    rows.loc[2_999, "at"] += timedelta(days=9_000)
    rows.loc[2_500, "at"] = pd.NaT
    model.observe(rows)
    trace = model.trace()
    assert trace.points[-1].start < rows["at"][2_998]
    assert sum(point.count for point in trace.points) == 2_999


def test_rows_that_were_not_read_do_not_pass_for_a_silence(shop, monkeypatch):
    monkeypatch.setattr("prequent.service.traces.tracing._ROWS_AROUND", 1_000)
    trace = shop.trace(alert=1)
    assert min(point.count for point in trace.points) > 0
    assert FAULT[1] < trace.points[-1].start < FAULT[1] + timedelta(hours=1)


def test_the_latest_rows_say_that_it_goes_on_though_its_onset_is_gone(create):
    model = create(**OPTIONS, retain_rows=1_000)
    model.observe(ROWS[ROWS["at"] < FAULT[1]].drop(columns="at"))
    trace = model.trace(alert=1)
    assert (trace.among, len(trace.notes)) == ("country is NO", 1)
    assert (trace.during, trace.usual) == pytest.approx((0.6, 0.05), abs=0.08)
    assert all(point.value > point.high for point in trace.points if point.count > 20)
