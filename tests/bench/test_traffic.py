from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from bench.traffic import DAY, START, TRADES, Planted, Revision, best_delay, score, simulate
from bench.traffic.faults import Failures
from bench.traffic.task import watch


def frame_of(traffic):
    frame = pa.concat_tables(traffic).to_pandas()
    since = frame[traffic.trade.time] - pd.Timestamp(0, tz="UTC")
    return frame.assign(at=since.dt.total_seconds())


@pytest.fixture(scope="module", params=TRADES)
def traffic(request):
    return simulate(request.param, 0.5, seed=1)


@pytest.fixture(scope="module")
def rows(traffic):
    return frame_of(traffic)


@pytest.fixture(scope="module")
def sound(traffic):
    return frame_of(replace(traffic, incidents=[]))


def hit(frame, incident):
    mask = frame["at"].between(incident.start, incident.end, inclusive="left")
    for name, values in incident.where.items():
        mask &= frame[name].isin(values)
    return mask


def test_usual_rows_have_the_stated_rate_order_and_shares(traffic, sound):
    trade = traffic.trade
    assert len(sound) / (24 * DAY) == pytest.approx(0.5, rel=0.03)
    assert sound[trade.id].is_unique
    assert 2 < (sound["at"].cummax() - sound["at"]).max() <= 10
    assert sound[trade.account].nunique() > 2_500
    assert 0.4 < sound[trade.categories[-1].name].isna().mean() < 0.8
    assert all(sound[number.name].skew() > 0.5 for number in trade.numbers)
    shares = sound[trade.region].value_counts(normalize=True)
    for name, region in trade.regions.items():
        assert shares[name] == pytest.approx(region.share, rel=0.06)
        local = (sound["at"][sound[trade.region] == name] / 3_600 + region.utc_offset) % 24
        assert local.between(17, 20).sum() > 2 * local.between(2, 5).sum()


def test_levels_wander_by_the_day_and_half_as_much_by_the_hour(traffic):
    wander = np.array([traffic.usual.wander("any", hour, 10) for hour in range(24 * 20)])
    by_day = wander.reshape(20, 24, 10)
    assert by_day.mean(axis=1).std() == pytest.approx(0.05, rel=0.15)
    assert by_day.std(axis=1).mean() == pytest.approx(0.025, rel=0.15)


def test_a_release_a_week_is_taken_up_over_three_days(traffic, sound):
    assert np.diff(traffic.releases[:3]) == pytest.approx(7 * DAY)
    name, released = list(traffic.usual.releases(START + 14 * DAY).items())[-1]
    is_new, days = sound[traffic.trade.release] == name, (sound["at"] - released) / DAY
    assert not is_new[days < -0.001].any()
    assert 0.35 < is_new[days.between(1.4, 1.6)].mean() < 0.55
    assert is_new[days.between(3, 4)].mean() > 0.88


def test_rows_outside_the_incidents_are_untouched(traffic, rows, sound):
    def outside(frame):
        is_hit = np.any([hit(frame, each) for each in traffic.incidents], axis=0)
        return frame[~is_hit].reset_index(drop=True)

    assert outside(rows).equals(outside(sound))


def test_each_fault_does_what_its_name_says(traffic, rows, sound):
    trade, planted = traffic.trade, {each.name: each for each in traffic.incidents}
    now = {name: rows[hit(rows, each)] for name, each in planted.items()}
    usual = {name: sound[hit(sound, each)] for name, each in planted.items()}

    def failed(frame):
        return (frame[trade.outcome.name] == trade.outcome.values[1]).mean()

    for name, depth in [("failures in two columns", 2), ("failures in three columns", 3)]:
        assert len(planted[name].where) == depth
        assert failed(now[name]) > failed(usual[name]) + 0.1
    assert failed(now["the new release fails"]) > failed(usual["the new release fails"]) + 0.1
    assert failed(now["one account fails"]) == 1
    [account] = planted["one account fails"].where[trade.account]
    assert (sound[trade.account] == account).mean() == pytest.approx(0.003, rel=0.15)
    for size, factor in [("10%", 1.1), ("40%", 1.4), ("100-fold", 100)]:
        node = planted[name := f"a number grows {size}"].node
        assert now[name][node].sum() / usual[name][node].sum() == pytest.approx(factor, rel=0.01)
    assert now["a column goes blank"][trade.goes_blank].isna().mean() == 1
    for name in ("a slice stops", "the feed stops"):
        assert len(now[name]) == 0 < len(usual[name])
    repeats = now["rows come twice"].duplicated().sum()
    assert repeats / len(usual["rows come twice"]) == pytest.approx(0.3, abs=0.05)


@pytest.mark.parametrize("trade", TRADES)
@pytest.mark.parametrize("seed", range(3))
def test_incidents_are_apart_and_an_oracle_finds_them_in_minutes(trade, seed):
    traffic = simulate(trade, 2, seed)
    planted = traffic.incidents
    assert planted == simulate(trade, 20, seed).incidents
    assert len(planted) == 11
    assert START + 15 * DAY <= planted[0].start < planted[-1].end < traffic.end
    assert all(1_800 <= each.end - each.start <= 18_000 for each in planted)
    assert all(earlier.end + 3_600 < later.start for earlier, later in pairwise(planted))
    delays = [best_delay(traffic, each) for each in planted]
    assert np.median(delays) < 300
    assert sorted(delays)[-2] < 900


def test_the_oracle_misses_what_has_too_few_rows():
    traffic = simulate("shop", 0.001, seed=1)
    [account] = [each for each in traffic.incidents if each.name == "one account fails"]
    assert best_delay(traffic, account) is None


ONSET, WHERE = START + 16 * DAY, {"os": ["android"], "country": ["DE"]}
PLANTED = Planted("fault", ONSET, ONSET + 3_600, "status", ("mechanism",), WHERE, Failures(0.5))


def said(minutes, **changes):
    right = Revision(ONSET + 60 * minutes, "status", "mechanism", WHERE, "high", 1)
    return right._replace(**changes)


def scored(*alerts, left_out=()):
    releases = [START + 3 * DAY, START + 10 * DAY]
    return score(alerts, [PLANTED], "version", releases, START + 22 * DAY, left_out)


@pytest.mark.parametrize(
    ("alert", "at_once", "found", "at_last", "false"),
    [
        ([said(-1)], 0, 0, 0, 1),
        ([said(0)], 1, 1, 1, 0),
        ([said(70)], 1, 1, 1, 0),
        ([said(71)], 0, 0, 0, 1),
        ([said(5, node="basket")], 0, 0, 0, 1),
        ([said(5, kind="missing")], 0, 1, 0, 0),
        ([said(5, where={"os": ["android"]})], 0, 1, 0, 0),
        ([said(5, where={}), said(15)], 1, 1, 1, 0),
        ([said(5, where={}), said(16)], 0, 1, 1, 0),
        ([said(5), said(30, where={})], 1, 1, 0, 0),
    ],
)
def test_an_alert_is_judged_by_its_time_column_kind_and_slice(
    alert, at_once, found, at_last, false
):
    result = scored(alert)
    assert (result.named_at_once, result.found, result.exact_at_last) == (at_once, found, at_last)
    assert result.false_a_week == false / 2


def test_delay_recovery_and_a_second_incident():
    first = [said(5), said(65, state="settled", outcome="recovered")]
    result = scored(first, [said(6, node="basket")])
    assert (result.median_delay, result.recovered, result.split) == (300, 1, 0)
    result = scored([said(62, incident=2)], first)
    assert (result.median_delay, result.recovered, result.split, result.false) == (300, 0, 1, [])


def test_early_incidents_and_low_notices_are_counted_apart_from_false_ones():
    def on(day, incident, **changes):
        return [said(0, time=START + day * DAY, incident=incident, **changes)]

    low = {"node": "version", "severity": "low"}
    notices = on(4, 2, **low), on(11, 4, **low), on(12, 5, **low)
    result = scored(on(1, 1), *notices, on(9, 3), on(9.1, 3), on(13, 6, node="version"))
    assert (result.early, result.notices) == (2, [1, 2])
    assert [each.incident for each in result.false] == [3, 6]


def test_an_incident_that_is_left_out_is_neither_due_nor_false():
    result = scored([said(5)], left_out=[PLANTED])
    assert (result.findings, result.left_out, result.false) == ([], 1, [])


def test_a_served_alert_has_its_history_in_event_time(client):
    seconds = np.arange(12_000)
    is_faulty = (seconds >= 6_000) & (seconds < 7_000)
    failed = np.random.default_rng(0).random(len(seconds)) < np.where(is_faulty, 0.9, 0.05)
    times = pa.array(int(ONSET) - 6_000 + seconds, pa.timestamp("s", "UTC"))
    systems = np.random.default_rng(1).choice(["android", "ios"], len(seconds))
    table = pa.table({"time": times, "os": systems, "status": failed})
    alerts, _ = watch(client, [table.slice(at, 3_000) for at in range(0, 12_000, 3_000)], "time")
    assert scored(*alerts).found == 1
    assert any(alert[-1].time > alert[0].time for alert in alerts)
