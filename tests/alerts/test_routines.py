"""A number that moves at the same time each day."""

import numpy as np
import pandas as pd
import pytest

from prequent.alerts.routines import Move, was_kept
from tests.alerts.support import alerts_on

DAY = 720


def loads(seed, jobs):
    """A row every two minutes. Each job is a day, an hour, its rows and its height."""
    at = pd.date_range("2026-03-02", periods=9 * DAY, freq="2min", tz="UTC")
    load = np.random.default_rng(seed).normal(20, 1, len(at))
    for day, hour, rows, height in jobs:
        load[day * DAY + hour * 30 :][:rows] += height
    return pd.DataFrame({"at": at, "load": load})


def days_of(alerts):
    return sorted({alert.row // DAY for alert in alerts})


NIGHTLY = [(day, 3, 8, 60) for day in range(1, 9)]


@pytest.mark.parametrize("seed", range(2))
def test_a_nightly_job_is_told_twice_and_is_then_routine(create, seed):
    assert days_of(alerts_on(create(), loads(seed, NIGHTLY))) == [1, 2]


def test_the_same_fault_at_other_hours_is_told_each_time(create):
    jobs = [(day, 3 * day - 2, 8, 60) for day in range(1, 9)]
    assert days_of(alerts_on(create(), loads(2, jobs))) == [*range(1, 9)]


@pytest.mark.parametrize(
    "more",
    [(7, 3, 8, 120), (7, 3, 8, -90), (7, 15, 8, 60), (7, 3, 90, 20)],
    ids=["higher", "the other way", "at another hour", "longer"],
)
def test_a_break_with_the_routine_is_news(create, more):
    assert days_of(alerts_on(create(), loads(3, [*NIGHTLY, more]))) == [1, 2, 7]


def test_a_routine_outlasts_an_export(create, tmp_path):
    frame, model = loads(4, NIGHTLY), create()
    model.observe(frame[: 4 * DAY])
    model.export(tmp_path / "model.prequent")
    copy = create(network=tmp_path / "model.prequent")
    assert days_of(alerts_on(copy, frame[4 * DAY :])) == [1, 2]


def test_one_fault_at_the_jobs_hour_does_not_excuse_the_next(create):
    alerts = alerts_on(create(), loads(3, [*NIGHTLY, (5, 3, 8, 120), (7, 3, 8, 120)]))
    assert days_of(alerts) == [1, 2, 5, 7]
    assert max(alert.row - alert.changed_at for alert in alerts) < 15  # before the hour is over


def test_rows_with_only_a_date_have_no_routine(create):
    frame = loads(2, [(day, 3 * day - 2, 8, 60) for day in (1, 3, 5, 7)])
    frame["at"] = frame["at"].dt.floor("D")
    assert days_of(alerts_on(create(), frame)) == [1, 3, 5, 7]


def test_a_routine_excuses_only_the_periods_around_it():
    """Event time may have gone back since."""
    day = 86_400
    moves = tuple(Move("load", n * day, n * day + 600, 18, 20, 80) for n in (5, 6, 7))
    spans = {n: was_kept(moves, "load", n * day - 120, n * day + 3_600) for n in (1, 6, 7, 7.5)}
    assert spans == {1: False, 6: False, 7: True, 7.5: False}
