"""Which patterns of batches count as a live feed."""

import numpy as np
import pytest

from prequent.service.ingest.pace import Pace

START, HOUR, DAY = 1.8e9, 3600, 86_400


def paces(batches):
    """After each batch: a time on the server's clock, and the event time that it reached."""
    pace = reached = None
    for now, event_time in batches:
        if pace is None:
            pace = Pace(now)
        elif not pace.includes(now):
            pace = pace.after_delivery(now, reached)
        reached = event_time
        yield pace


def live(every, seconds, lag=5.0, start=START):
    return [(now, now - lag) for now in np.arange(start, start + seconds, every).tolist()]


def last(batches):
    return list(paces(batches))[-1]


@pytest.mark.parametrize("lag", [0, 5, 9 * HOUR, -9 * HOUR, 400 * DAY])
@pytest.mark.parametrize("every", [1, 45, 900, HOUR, DAY])
def test_a_steady_feed_is_live_and_never_overdue(every, lag):
    batches = live(every, max(2400, 20 * every), lag)
    found = list(paces(batches))
    for pace, (now, _) in zip(found, batches[1:], strict=False):
        assert pace.due_at is None or now < pace.due_at
        assert pace.due_at is None or now - START > 1800
    end, reached = batches[-1]
    assert found[-1].due_at <= end + 1.5 * max(every, 30) + 60
    silence = found[-1].event_time(end + 10 * DAY, reached) - reached
    assert silence == pytest.approx(10 * DAY - every, abs=31)


@pytest.mark.parametrize("speed", [0, 0.5, 1.5, 60, 10_000, -1])
@pytest.mark.parametrize("every", [1, 900])
def test_event_time_at_another_speed_is_never_live(speed, every):
    batches = [(now, START + speed * (now - START)) for now, _ in live(every, 6 * HOUR)]
    assert not any(pace.due_at for pace in paces(batches))


def test_short_trials_on_several_days_are_not_live():
    batches = [each for day in (0, 1) for each in live(20, 600, start=START + day * DAY)]
    assert not any(pace.due_at for pace in paces(batches))


def test_files_from_any_time_are_not_live():
    random = np.random.default_rng(1)
    batches = [(now, START - random.uniform(0, 30 * DAY)) for now, _ in live(60, DAY)]
    assert not any(pace.due_at for pace in paces(batches))


def test_a_feed_that_follows_its_backfill_becomes_live():
    backfill = [(now, START - 100 * (START - now)) for now, _ in live(5, HOUR, start=START - HOUR)]
    assert last([*backfill, *live(5, HOUR)]).lag == pytest.approx(5, abs=30)


def test_the_pause_between_bursts_is_the_usual_gap():
    batches = [each for hour in range(6) for each in live(5, 600, start=START + hour * HOUR)]
    assert last(batches).due_at > batches[-1][0] + HOUR


def test_an_outage_or_a_stray_time_teaches_nothing():
    before, after = live(10, HOUR), live(10, 600, start=START + 4 * HOUR)
    after[20] = (after[20][0], 4e9)
    assert last([*before, *after]).gap == last(before).gap
    assert last([*before, *after]).lag == last(before).lag


def test_a_feed_that_falls_behind_stays_live_and_is_not_charged_with_its_backlog():
    stuck = [(now, START + HOUR + (now - START - HOUR) / 4) for now, _ in live(10, 6000)[360:]]
    pace, (end, reached) = last([*live(10, HOUR), *stuck]), stuck[-1]
    assert pace.due_at
    assert pace.event_time(end + 600, reached) == pytest.approx(reached + 600, abs=31)


def test_a_backfill_into_a_model_whose_feed_was_retired_is_not_live():
    later = [
        (now, START + 50 * (now - START - 9 * DAY)) for now, _ in live(10, 600, 0, START + 9 * DAY)
    ]
    assert last([*live(10, HOUR), *later]).due_at is None


def test_a_clock_that_is_set_back_starts_afresh():
    assert last([*live(10, HOUR), (START - DAY, START)]) == Pace(START - DAY)


def test_a_year_of_silence_takes_a_few_hundred_ticks():
    pace, times = last(live(10, HOUR)), []
    while pace.due_at < START + 365 * DAY:
        times.append(pace.due_at)
        pace = pace.after_tick(pace.due_at, START)
    assert np.diff(times[:25]).tolist() == [60] * 24
    assert len(times) < 350
