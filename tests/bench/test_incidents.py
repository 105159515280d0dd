import numpy as np
import pandas as pd
import pytest

from bench.incident_peers import PEERS
from bench.incident_scoring import Case, Event, Opening, Score, score
from bench.incidents import prequent_openings

EVENT = Event(1_000, 1_010, ["disk", "cpu"])


def scored(*rows, events=(EVENT,)):
    return score([Opening(row, "cpu") for row in rows], events, train=500)


@pytest.mark.parametrize(
    ("row", "delays", "false"),
    [
        (499, (), 0),
        (500, (), 1),
        (999, (), 1),
        (1_000, (0,), 0),
        (1_039, (39,), 0),
        (1_040, (), 0),
        (1_139, (), 0),
        (1_140, (), 1),
    ],
)
def test_an_alert_is_timely_excused_or_false_by_its_row(row, delays, false):
    found = scored(row)
    assert (found.delays, found.false) == (delays, false)


def test_false_alerts_within_30_rows_of_the_last_count_once():
    assert scored(600, 600, 630, 660).false == 1
    assert scored(631, 600).false == 2
    assert scored(490, 510).false == 1


def test_only_the_first_alert_names_the_cause_and_a_missed_event_is_wrong():
    events = [
        EVENT,
        Event(2_000, 2_010, ["cpu"]),
        Event(3_000, 3_010, ["cpu"]),
        Event(4_000, 4_010),
    ]
    blamed = {1_005: "cpu", 1_002: "net", 2_004: "cpu", 2_005: "net", 4_009: "cpu"}
    found = score([Opening(*pair) for pair in blamed.items()], events, train=500)
    assert found == Score(events=4, delays=(2, 4, 9), false=0, labelled=3, right_causes=1)
    assert (found.found, found.median_delay, found.cause_share) == (3, 4, 1 / 3)
    assert found + scored(600, 1_001) == Score(5, (2, 4, 9, 1), 1, 4, 2)


def test_a_set_with_no_labels_or_finds_has_no_share_or_delay():
    found = scored(events=[Event(1_000, 1_010)])
    assert (found.cause_share, found.median_delay) == (None, None)


@pytest.mark.parametrize("name", PEERS)
def test_each_peer_finds_a_gross_fault(name):
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(1_200, 3)), columns=["a", "b", "cpu"])
    rows.loc[EVENT.start : EVENT.end - 1, "cpu"] += 50
    found = score(PEERS[name].openings(rows, 950), [EVENT], 950)
    assert found == Score(events=1, delays=(0,), false=0, labelled=1, right_causes=1)


def test_prequent_is_scored_on_the_files_of_a_case_joined(client, tmp_path):
    random, files = np.random.default_rng(0), [tmp_path / "normal.csv", tmp_path / "fault.csv"]
    for path, size, busy in zip(files, (3_000, 500), (0.1, 0.9), strict=True):
        columns = {"disk": random.random(size) < 0.5, "cpu": random.random(size) < busy}
        pd.DataFrame(columns).to_csv(path, index=False)
    case = Case(files, 2_000, [Event(3_000, 3_500, ["cpu"])])
    found = score(prequent_openings(client, None, case), case.events, case.train)
    assert (found.found, found.false, found.right_causes) == (1, 0, 1)
