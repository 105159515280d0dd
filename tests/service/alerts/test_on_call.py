"""Muting, accepting and dismissing."""

import getpass
import time
from datetime import UTC, datetime, timedelta
from itertools import islice

import numpy as np
import pandas as pd
import pytest

from prequent.api.running import in_thread
from prequent.service import ticking
from prequent_client import Client, InvalidArgumentError, NotFoundError
from tests.alerts.test_slices import orders, paced, struck
from tests.service.support import on_both_databases


def levels(rows, *bumps, seed=0):
    """Each bump is a column, its first row, its end and its size."""
    frame = pd.DataFrame(np.random.default_rng(seed).normal(size=(rows, 2)), columns=["x", "y"])
    for name, start, stop, size in bumps:
        frame.loc[start : stop - 1, name] += size
    return frame


def events(model, count):
    marked = ((event.type, event.alert.muted) for event in model.watch_events())
    return list(islice((each for each in marked if each[0] not in ("revised", "escalated")), count))


def test_a_muted_columns_alerts_are_kept_and_marked(create):
    model, frame = create(), levels(5_000, ("x", 3_000, 5_000, 8), ("y", 4_000, 5_000, 8))
    model.mute("x", note="being recalibrated")
    replied = model.observe(frame).alerts
    for alerts in (replied, model.alerts(), [each.cause for each in model.incidents()]):
        assert [(alert.node, alert.muted) for alert in alerts] == [("x", True), ("y", False)]
    model.unmute("x")
    model.mute("y")
    expected = [("opened", True), ("opened", False), ("unmuted", False), ("muted", True)]
    assert events(model, 4) == expected


def test_a_muted_slice_covers_only_alerts_within_it(create):
    frame, model = orders(0, 33_000), create()
    frame.loc[struck(frame, {"os": ["android"], "country": ["DE"]}), "status"] = "failed"
    model.observe(frame)
    for column, where, is_covered in [
        ("", {"country": ["DE", "FR"]}, True),
        ("status", {"os": "android", "country": "DE"}, True),
        ("status", {"country": "FR"}, False),
        ("status", {"country": "DE", "version": "v1"}, False),
        ("latency", {"country": "DE"}, False),
    ]:
        model.mute(column, where)
        assert [alert.muted for alert in model.alerts()] == [is_covered]
        model.unmute(column, where)


def test_a_mute_ends_by_itself_though_no_rows_come(tmp_path, monkeypatch):
    monkeypatch.setattr(ticking, "ROUND_SECONDS", 0.05)
    with in_thread(tmp_path / "test.db") as endpoints, Client(endpoints.grpc, tls=False) as client:
        model = client.create_model("levels")
        model.observe(levels(700, ("x", 600, 700, 9)))
        made = model.mute("x", until=timedelta(seconds=0.2))
        assert events(model, 3) == [("opened", False), ("muted", True), ("unmuted", False)]
        assert time.time() >= made.until.timestamp()
        assert model.mutes() == []


def test_bad_requests_name_their_cause(create):
    model = create()
    model.observe(levels(3_500, ("x", 2_500, 2_600, 9)))
    for call, error, cause in [
        (lambda: model.mute("xx"), NotFoundError, "no column 'xx'"),
        (lambda: model.mute("x", {"z": 1}), NotFoundError, "no column 'z'"),
        (lambda: model.mute("x", until="soon"), InvalidArgumentError, "such as 2h"),
        (lambda: model.mute("x", until="2020-01-01"), InvalidArgumentError, "in the future"),
        (lambda: model.mute("x", {"y": []}), InvalidArgumentError, "needs a column and a value"),
        (lambda: model.unmute("x"), NotFoundError, "no mute of x"),
        (lambda: model.accept(7), NotFoundError, "no alert 7"),
        (lambda: model.accept(1), InvalidArgumentError, "it is recovered already"),
    ]:
        with pytest.raises(error, match=cause):
            call()
    assert model.decisions() == []


@pytest.mark.parametrize("after", [30, 1_500])
@pytest.mark.parametrize("is_number", [True, False])
def test_an_accepted_change_is_the_new_normal(create, is_number, after):
    frame, model = levels(12_000, ("x", 3_000, 12_000, 3), ("x", 10_000, 12_000, -6)), create()
    frame = frame if is_number else frame.assign(x=np.where(frame.x > 1.5, "failed", "ok"))
    model.observe(frame[: 3_000 + after])
    (alert,) = model.accept(1)
    assert (alert.state, alert.outcome) == ("settled", "accepted")
    model.observe(frame[3_000 + after :])
    assert model.alerts()[0] == alert == model.accept(1)[0]
    assert [each.changed_at for each in model.alerts()[1:]] == pytest.approx([10_000], abs=20)


@pytest.mark.parametrize("fault", ["share", "number", "volume"])
def test_an_accepted_slice_is_the_new_normal(create, fault):
    frame, model = orders(1, 50_000), create()
    is_hit = (frame.index >= 20_000) & (frame.country == "DE") & (frame.os != "ios")
    if fault == "share":
        frame.loc[is_hit, "status"] = "failed"
    frame.loc[is_hit, "latency"] *= 3 if fault == "number" else 1
    frame = frame[(frame.index < 20_000) | (frame.country != "DE") | (fault != "volume")]
    model.observe(frame[:22_000])
    (alert,) = model.accept(model.alerts()[0].id)
    assert alert.where
    model.observe(frame[22_000:])
    assert model.alerts() == [alert]


@pytest.mark.parametrize(
    ("bump", "is_told"),
    [
        (("x", 6_000, 6_040, 4), False),
        (("y", 6_000, 6_040, 4), True),
        (("x", 6_000, 6_200, 60), True),
        (("x", 6_000, 8_000, 1.5), True),
    ],
    ids=["alike", "another column", "stronger", "longer"],
)
def test_a_dismissal_raises_the_bar_for_its_like_only(create, tmp_path, bump, is_told):
    frame, model = levels(8_000, ("x", 3_000, 3_040, 4), bump), create()
    model.observe(frame[:4_000])
    (alert,) = model.dismiss(1, "a drill")
    assert (alert.outcome, model.incidents()[0].outcome) == ("dismissed", "dismissed")
    model.export(tmp_path / "0.prequent")
    pieces, revisions = create(network=tmp_path / "0.prequent"), []
    for rows in np.split(np.arange(4_000, 8_000), [2_010, 2_050, 2_500]):
        revisions += (result := pieces.observe(frame.iloc[rows])).alerts + result.revisions
        pieces.export(tmp_path / f"{rows[-1]}.prequent")
        pieces = create(network=tmp_path / f"{rows[-1]}.prequent")
    whole = model.observe(frame[4_000:])
    assert [(each.id, each.node) for each in whole.alerts] == [(2, bump[0])] * is_told
    assert revisions == whole.alerts + whole.revisions


@pytest.mark.parametrize("is_number", [True, False])
@pytest.mark.parametrize(("start", "stop"), [(3_000, 3_100), (3_000, 5_500)])
def test_the_end_of_a_dismissed_change_is_no_alert(create, tmp_path, is_number, start, stop):
    frame, model = levels(9_000, ("x", start, stop, 3), ("y", 8_000, 9_000, 3)), create()
    frame = frame if is_number else frame.assign(x=np.where(frame.x > 1.5, "failed", "ok"))
    model.observe(frame[: start + 60])
    (dismissed,) = model.dismiss(1)
    model.export(tmp_path / "0.prequent")
    for each in (create(network=tmp_path / "0.prequent"), model):
        each.observe(frame[start + 60 :])
        first, later = each.alerts()
        assert (first, later.id, later.node) == (dismissed, 2, "y")


def test_the_end_of_a_dismissed_change_in_a_slice_is_no_alert(create):
    frame, model = orders(0), create()
    frame.loc[struck(frame, {"os": ["android"]}), "latency"] *= 2.5
    model.observe(frame[:32_000])
    dismissed = model.dismiss(1)
    model.observe(frame[32_000:])
    assert model.alerts() == dismissed


def test_a_new_field_can_be_muted_as_soon_as_it_is_told(create):
    frame, model = levels(3_100), create()
    model.observe(frame.assign(z=np.where(frame.index >= 3_000, "a", None)))
    model.mute("z")
    assert [(alert.node, alert.muted) for alert in model.alerts()] == [("z", True)]


def test_a_dismissed_pause_hides_no_longer_one(create):
    frame, model = paced((3, 1), (0.25, 0), (2, 1), (0.2, 0), (2, 1), (3, 0), (1, 1)), create()
    model.observe(frame[:14_000])
    model.dismiss(1)
    (alert,) = model.observe(frame[14_000:]).alerts
    assert timedelta(minutes=25) < model.alerts()[-1].ended_time - alert.changed_time


@on_both_databases
def test_all_is_stored_with_who_and_when_through_a_kill(process):
    started, frame = (
        datetime.now(UTC),
        levels(6_000, ("x", 2_500, 6_000, 8), ("y", 3_000, 3_040, 4)),
    )
    frame.loc[5_000:5_039, "y"] += 4
    with Client(process.address) as client:
        model = client.create_model("levels")
        model.observe(frame[:4_000])
        model.accept(1, "new sensor", by="night shift")
        model.dismiss(2)
        model.mute("x", until="2h")
        model.update(forgetting=500)
        before = model.alerts(), model.mutes(), model.decisions(), model.info()
        process.kill()
        process.start()
    with Client(process.address) as client:
        model = client.model("levels")
        assert (model.alerts(), model.mutes(), model.decisions(), model.info()) == before
        assert model.observe(frame[4_000:]).alerts == []
    me = getpass.getuser()
    assert [(each.action, each.subject, each.by, each.note) for each in before[2]] == [
        ("accept", "x", "night shift", "new sensor"),
        ("dismiss", "y", me, ""),
        ("mute", "x", me, ""),
        ("update", "forgetting", me, ""),
    ]
    assert all(started <= each.created <= datetime.now(UTC) for each in before[2])


def test_the_commands(cli, create):
    model = create()
    model.observe(levels(3_000, ("x", 2_500, 3_000, 8), ("y", 2_800, 3_000, 8)))
    assert cli("mute", model.name, "x", "--note", "[b]noisy").out == "Muted x for good.\n"
    assert "[b]noisy" in cli("mutes", model.name).out
    assert "open, muted)" in cli("alerts", model.name).out
    assert cli("unmute", model.name, "x").out == "Unmuted.\n"
    assert "give --until" in cli("mute", model.name).error
    assert cli("accept", model.name, 1, "--json").json[0]["outcome"] == "accepted"
    assert "Dismissed 1 alert." in cli("dismiss", model.name, 2).out
    assert "to version" in cli("update", model.name, "--forgetting", "500").out
    assert "already" in cli("update", model.name, "--forgetting", "500").out
    assert (
        cli("update", model.name, "--reset", "forgetting", "--json").json["options"]["forgetting"]
        == "auto"
    )
    actions = [each["action"] for each in cli("decisions", model.name, "--json").json]
    assert actions == ["mute", "unmute", "accept", "dismiss", "update", "update"]
