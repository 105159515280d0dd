"""Newer code has other parts and other constants. Neither may cost what an older one stored."""

import numpy as np
import pytest

import prequent
from prequent.mechanisms.dirichlet import evidence, fading
from prequent.monitors.base import Monitor
from prequent.monitors.finding import STUCK, Finding
from prequent.monitors.missing import MissingMonitor
from prequent.monitors.registry import MONITORS
from prequent.state.fields import Array, Follows, Seen
from tests.upgrades.support import (
    ALERTS,
    EVIDENCE,
    NOT_EXPORTED,
    check_later,
    check_next_scores,
    check_stored,
    lawn_rows,
    recorded,
    releases,
    unpack,
)

LAWN = {
    "variables": {name: ["yes", "no"] for name in ("rain", "wet", "slip", "timer", "lamp")},
    "edges": [("rain", "wet"), ("wet", "slip"), ("timer", "lamp")],
}


class RowCounter(Monitor):
    """Reports the first column when that has had `LIMIT` rows."""

    LIMIT = 50_000

    def __init__(self, design, options, threshold):
        super().__init__(design, options, threshold)
        self.seen = np.zeros(len(design.coders))

    def fields(self):
        return {"seen": Array(self.seen, follows=Follows.NAME, high=Seen.ROWS)}

    def test_values(self, block, first_row):
        row = first_row + self.LIMIT - 1 - int(self.seen[0])
        self.seen += len(block)
        is_due = first_row <= row < first_row + len(block)
        return [Finding(row, 0, STUCK, row, 1.0)] if is_due else []


@pytest.fixture
def more_state(monkeypatch):
    """A new component, and a new field in an old one."""
    declared, extra = MissingMonitor.fields, np.zeros(3)
    monkeypatch.setitem(MONITORS, "counter", RowCounter)
    monkeypatch.setattr(MissingMonitor, "fields", lambda self: declared(self) | {"x": Array(extra)})


def set_factor(monkeypatch, factor):
    monkeypatch.setattr(evidence, "crossing_level", lambda threshold: factor * threshold)


@pytest.mark.parametrize("release", releases())
def test_a_release_opens_whole_beside_new_state(release, more_state, tmp_path):
    with prequent.local(unpack(release, "killed.db", tmp_path)) as client:
        check_stored(client, release)
        check_next_scores(client, release)
    with prequent.local(tmp_path / "imports.db") as client:
        for name in recorded(release, "stored"):
            client.import_model(name, unpack(release, f"{name}.prequent", tmp_path))
        check_stored(client, release, leave_out=NOT_EXPORTED)


def test_a_new_monitor_is_stored_exported_and_kept_through_a_rollback(
    more_state, monkeypatch, frequent_snapshots, db, tmp_path
):
    monkeypatch.setattr(RowCounter, "LIMIT", 1_000)
    with prequent.local(db) as client:
        model = client.create_model("lawn", **LAWN)
        for seed in range(4):
            model.observe(lawn_rows(200, seed))
        model.rollback(500)
    with prequent.local(db) as client:
        client.model("lawn").export(tmp_path / "lawn.prequent")
        imported = client.import_model("imported", tmp_path / "lawn.prequent")
        [alert] = imported.observe(lawn_rows(400, 9)).alerts
        assert (alert.kind, alert.evidence, alert.row) == (STUCK, 1.0, 999)


@pytest.mark.parametrize("release", releases())
@pytest.mark.parametrize("factor", [1e-3, 1e200])
def test_a_release_opens_whole_under_another_threshold(release, factor, monkeypatch, tmp_path):
    set_factor(monkeypatch, factor)
    db = unpack(release, "killed.db", tmp_path)
    with prequent.local(db) as client:
        check_stored(client, release, leave_out=EVIDENCE)
        check_next_scores(client, release)
    with prequent.local(db) as client:
        check_later(client, release, "learned", leave_out=EVIDENCE + ALERTS)


@pytest.mark.parametrize("release", releases())
def test_a_release_opens_whole_under_another_period_of_fading(release, monkeypatch, tmp_path):
    monkeypatch.setattr(fading, "_LONGEST_PERIOD", 1024)
    monkeypatch.setattr(fading, "gains", fading.gains.__wrapped__)
    with prequent.local(unpack(release, "killed.db", tmp_path)) as client:
        check_stored(client, release)
        check_next_scores(client, release)


@pytest.mark.parametrize("factor", [1e3, 1e200])
def test_a_replay_neither_renumbers_nor_rewrites_an_alert(factor, monkeypatch, db):
    monkeypatch.setattr("prequent.service.ingest.upkeep.Upkeep.is_due", lambda *_: False)
    with prequent.local(db) as client:
        model = client.create_model("lawn", **LAWN)
        model.observe(lawn_rows(2_000, 1) + lawn_rows(100, 2, faulty=["lamp"]))
        model.acknowledge(1, note="seen")
        [told] = model.alerts()
    with monkeypatch.context() as newer, prequent.local(db) as client:
        set_factor(newer, factor)
        model = client.model("lawn")
        assert model.alerts() == [told]
        model.observe(lawn_rows(3_000, 3, faulty=["lamp"]))
        model.observe(lawn_rows(1_500, 4, faulty=["wet"]))
        first, *later = model.alerts()
    kept = ("id", "node", "row", "changed_at", "evidence", "incident", "acknowledged", "note")
    assert [getattr(first, name) for name in kept] == [getattr(told, name) for name in kept]
    assert (first.state, first.outcome) == ("settled", "recovered")
    assert [alert.id for alert in later] == list(range(2, 2 + len(later)))
    assert "wet" in [alert.node for alert in later]


def test_a_change_that_only_the_replay_finds_is_told_once(monkeypatch, db):
    monkeypatch.setattr("prequent.service.ingest.upkeep.Upkeep.is_due", lambda *_: False)
    with monkeypatch.context() as older, prequent.local(db) as client:
        set_factor(older, 1e200)
        model = client.create_model("lawn", **LAWN)
        assert not model.observe(lawn_rows(2_000, 1) + lawn_rows(100, 2, faulty=["lamp"])).alerts
    told = []
    for seed in range(3):
        with prequent.local(db) as client:
            told += client.model("lawn").observe(lawn_rows(5, seed, faulty=["lamp"])).alerts
    assert [(alert.id, alert.node) for alert in told] == [(1, "lamp")]
