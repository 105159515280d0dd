import re

import numpy as np
import pandas as pd
import pytest

from bench.support import draw_codes, load_network, to_frame
from tests.model.support import CHAIN, COIN, chain, disturbed, stream, tosses


@pytest.mark.parametrize("forgetting", ["auto", "never", 50.0, "frozen"])
@pytest.mark.parametrize("rows", [1000, 6000])
def test_a_rate_that_leaves_and_returns_is_one_alert(create, forgetting, rows):
    model = create(variables=COIN, forgetting=forgetting)
    (up,) = model.observe(tosses((0.2, rows), (0.6, rows), (0.2, rows))).alerts
    assert (up.kind, up.node, up.id) == ("mechanism", "coin", 1)
    assert rows < up.row < rows + 120
    (last,) = model.alerts()
    assert (last.id, last.state, last.outcome) == (1, "settled", "recovered")
    assert [last.changed_at, last.ended_at] == pytest.approx([rows, 2 * rows], abs=25)


def test_the_summary_counts_the_rows_since_the_change(create):
    random = np.random.default_rng(1)
    frame = pd.concat([chain(5000, random), chain(1000, random, b=(0.1, 0.2))], ignore_index=True)
    (alert,) = create(**CHAIN).observe(frame).alerts
    since, before = (
        frame[alert.changed_at : alert.row + 1].query("A"),
        frame[: alert.changed_at].query("A"),
    )
    assert alert.summary == (
        f"B changed near row {alert.changed_at:,}: where A is true, it was false in "
        f"{(~since.B).sum()} of {len(since)} such rows since ({(~since.B).mean():.0%}), "
        f"against {(~before.B).mean():.0%} before."
    )


def test_only_the_changed_mechanisms_are_named(create):
    random = np.random.default_rng(2)
    frame = pd.concat([chain(5000, random), chain(5000, random, a=0.7, b=(0.6, 0.2))])
    model = create(**CHAIN)
    model.observe(frame)
    named = sorted((alert.node, alert.kind, alert.incident) for alert in model.alerts())
    assert named == [("A", "mechanism", 1), ("B", "mechanism", 1)]


def test_an_alert_about_a_small_change_says_how_small(create):
    (alert,) = create(variables=COIN).observe(tosses((0.5, 300_000), (0.54, 100_000))).alerts
    now, then = map(float, re.findall(r"([\d.]+)%", alert.summary))
    assert abs(now - then) == pytest.approx(4, abs=2.5)
    assert alert.changed_at == pytest.approx(300_000, abs=2500)


def test_sixty_flaps_are_soon_taken_for_wander(create):
    alerts = (
        create(variables=COIN).observe(tosses((0.1, 2000), *[(0.9, 150), (0.1, 150)] * 60)).alerts
    )
    assert [round(alert.changed_at, -2) for alert in alerts] == [2000, 2300]


def test_each_changed_alarm_table_is_named_and_dated(create, data):
    network, random = load_network("alarm"), np.random.default_rng(3)
    inner = {p for p, _ in network.graph.edges} & {child for _, child in network.graph.edges}
    delays, misdatings = [], []
    for name in sorted(inner):
        codes = [draw_codes(each, 20_000, random) for each in (network, disturbed(network, name))]
        model = create(network=data / "networks/alarm.bif")
        (alert,) = model.observe(to_frame(network, np.hstack(codes))).alerts
        assert alert.node == name
        delays.append(alert.row - 20_000)
        misdatings.append(abs(alert.changed_at - 20_000))
    assert min(delays) >= 0
    assert np.median(delays) < 100
    assert np.median(misdatings) < 15


@pytest.mark.parametrize("blank", [0, 0.1])
@pytest.mark.parametrize("name", ["asia", "insurance", "hailfinder"])
def test_steady_streams_stay_within_the_budget(create, data, name, blank):
    network, random = load_network(name), np.random.default_rng(4)
    codes = draw_codes(network, 100_000, random)
    codes[random.random(codes.shape) < blank] = -1
    model = create(
        network=data / f"networks/{name}.bif", prior="per_row", rows_per_false_alert=10_000
    )
    assert len(model.observe(to_frame(network, codes)).alerts) <= 10


def test_weights_that_follow_the_state_are_no_change(create):
    rows = tosses((0.05, 50_000))
    model = create(variables=COIN)
    assert model.observe(rows, np.where(rows["coin"] == "heads", 19, 1)).alerts == []


def test_a_frozen_network_reports_a_wrong_table_once(create, data):
    network = load_network("alarm")
    codes = draw_codes(disturbed(network, "CO"), 30_000, np.random.default_rng(5))
    model = create(network=data / "networks/alarm.bif", forgetting="frozen")
    (alert,) = model.observe(to_frame(network, codes)).alerts
    assert (alert.node, alert.kind) == ("CO", "misfit")
    assert alert.changed_at < 40
    assert model.table("CO").probabilities == pytest.approx(
        network.tables[network.graph.node("CO")]
    )


@pytest.mark.parametrize(
    ("before", "after"), [(0, 1), (0, 0.1), (0.1, 0.4), (0.3, 0), (0.1, 1), (1, 0)]
)
def test_a_change_of_blank_rate_is_one_alert(create, before, after):
    random = np.random.default_rng(6)
    frame = chain(12_000, random).astype(object)
    frame.loc[random.random(12_000) < np.repeat([before, after], 6000), "C"] = None
    (alert,) = create(**CHAIN).observe(frame).alerts
    assert (alert.kind, alert.node, alert.effects) == ("missing", "C", [])
    assert 6000 <= alert.row < 6300
    assert alert.changed_at == pytest.approx(6000, abs=80)
    assert f"{frame.C[alert.changed_at : alert.row + 1].isna().sum()} of " in alert.summary


def test_columns_that_go_blank_together_share_an_alert(create):
    frame = chain(4000, np.random.default_rng(7)).astype(object)
    frame.loc[3000:, ["A", "C"]] = None
    model = create(**CHAIN)
    (alert,) = model.observe(frame).alerts
    assert (alert.node, alert.effects, alert.changed_at) == ("A", ["C"], 3000)
    assert [stored.effects for stored in model.alerts()] == [["C"]]


def test_steady_runs_of_blanks_are_no_change(create):
    random = np.random.default_rng(8)
    frame = chain(100_000, random).astype(object)
    frame.loc[np.repeat(random.random(20_000) < 0.1, 5), "B"] = None
    assert create(**CHAIN).observe(frame).alerts == []


def test_rows_with_no_time_order_stay_quiet(create, data):
    assert create().observe(stream(data, "adult_train")).alerts == []


def test_elec2_shows_its_victorian_columns_coming_alive(create, data):
    alerts = create().observe(stream(data, "elec2")).alerts
    at_the_change = {alert.node for alert in alerts if alert.changed_at == 17_424}
    assert at_the_change == {"vicprice", "vicdemand", "transfer"}
    assert all(alert.changed_at <= alert.row for alert in alerts)
