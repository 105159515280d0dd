import json
import math
import random

import pytest


def weather(rows, changed_at=math.inf):
    draw, lines = random.Random(1).random, ["id,rain,wet"]
    for row in range(rows):
        rain = draw() < 0.4
        wet = draw() < (0.9 if rain else 0.1 if row < changed_at else 0.7)
        lines.append(f"{row},{rain},{wet}")
    return "\n".join(lines) + "\n"


def test_watch_finds_a_change_and_repeats_its_answer_from_a_pipe(cli, write, spawn):
    text, flags = weather(6000, changed_at=4000), ("--edge", "rain->wet", "--json")
    found = cli("watch", write(text), *flags).json
    assert (found["rows"], found["scored"], found["edges"]) == (6000, 4000, [["rain", "wet"]])
    assert "counter" in found["ignored"]["id"]
    [alert] = found["alerts"]
    assert (alert["node"], alert["kind"]) == ("wet", "mechanism")
    assert alert["changed_at"] == pytest.approx(4000, abs=50)
    assert json.loads(spawn("watch", "-", *flags).communicate(text, timeout=120)[0]) == found
    assert alert["summary"] in cli("watch", write(text), *flags[:2]).out


def test_a_short_file_warms_up_on_half(cli, write):
    assert "51 scored, 50 in the warm-up" in cli("watch", write(weather(101))).out
    found = cli("watch", write("a,b\nx,y\n"), "--json").json
    assert (found["rows"], found["scored"], found["mean_log_score"]) == (1, 0, None)
    assert "has no rows" in cli("watch", write("a,b\n")).error


def test_a_step_in_a_file_of_38_rows_is_found_and_a_shorter_file_is_not_judged(cli, write):
    draw = random.Random(2).gauss
    lines = ["orders", *(f"{draw(400 if row < 28 else 900, 20):.0f}" for row in range(38))]
    [alert] = cli("watch", write("\n".join(lines)), "--json").json["alerts"]
    assert (alert["node"], alert["changed_at"]) == ("orders", 28)
    out = cli("watch", write("\n".join(lines[:20]))).out
    assert "too short to judge" in out
    assert "No change" not in out


def test_bad_rows_are_counted_and_explained_by_line(cli, write):
    path = write("rain\n\nyes\nmaybe\nyes,no\nyes\n")
    flags = ("--variable", "rain=no,yes", "--prior", "k2", "--forgetting", "never")
    found = cli("watch", path, *flags, "--json").json
    assert (found["rows"], found["scored"], found["set_aside"]) == (4, 2, 2)
    assert found["mean_log_score"] == pytest.approx(-math.log(1 / 2 * 2 / 3) / 2)
    assert [bad["line"] for bad in found["bad_rows"]] == [4, 5]
    assert "line 4: column 'rain' holds 'maybe'" in cli("watch", path, *flags).out


def test_a_blank_is_scored_and_a_typo_is_noted(cli, write):
    result = cli("watch", write(weather(100) + "100,?,True\n"), "--ignore", "wett")
    assert "101 rows: 51 scored, 50 in the warm-up." in result.out
    assert "did you mean 'wet'?" in result.err


def test_users_text_stays_text(cli, write):
    out = cli("watch", write("[red]a[/b],b\x1b[2J\n" + "x,y\nz,w\n" * 9)).out
    assert "[red]a[/b]" in out
    assert "b\\x1b[2J" in out
    assert "\x1b" not in out


def test_elec2_shows_when_victoria_joined(cli, data):
    found = cli("watch", data / "streams" / "elec2.csv.gz", "--json").json
    assert found["rows"] == 45_312
    onsets = [alert["changed_at"] for alert in found["alerts"] if alert["node"] == "vicprice"]
    assert pytest.approx(17_424, abs=10) in onsets


def test_the_demo_finds_its_fault_and_leaves_no_files(spawn, cli):
    found = json.loads(spawn("demo", "--json").communicate(timeout=120)[0])
    [alert] = found["alerts"]
    assert found["found"]
    assert alert["node"] == found["planted"]["node"] == "payment"
    planted, page = found["planted"], found["page"]
    assert alert["where"] == page["where"] == planted["where"]
    assert (page["id"], page["severity"], page["state"]) == (alert["id"], "high", "open")
    assert alert["outcome"] == "recovered"
    truth = [planted["row"], planted["end_row"]]
    assert [alert["changed_at"], alert["ended_at"]] == pytest.approx(truth, abs=400)
    assert list(spawn.folder.iterdir()) == []
    text = cli("demo").out
    assert "[high] shop: payment where country is DE and device is android" in text
    assert "[recovered] shop: payment where" in text
    assert "Other alerts in 3 days: none." in text


def test_the_mean_score_does_not_depend_on_where_batches_end(cli, write):
    for rows in range(400, 412):
        text = weather(rows)
        assert cli("watch", write(text.rstrip()), "--json").json == (
            cli("watch", write(text), "--json").json
        )


def test_watch_says_what_each_incident_did_to_a_metric(cli, write, monkeypatch):
    monkeypatch.setattr("prequent.service.diff.incidents.MOST_IN_A_LISTING", 1)
    header, *lines = weather(4000, changed_at=3000).splitlines()
    path = write("\n".join([header, *lines, *lines]))
    incidents = cli("watch", path, "--metric", "wet=True", "--json").json["incidents"]
    [wetter], [repeated_ids] = (incident["metrics"] for incident in incidents)
    assert wetter["parts"][0]["contribution"] == pytest.approx(0.6 * 0.6, abs=0.06)
    assert incidents[0]["summary"].endswith(wetter["change"]["summary"])
    assert repeated_ids["parts"] == []


def test_a_metric_on_a_name_with_an_equals_sign(cli, write):
    rows = write("k=v,other\n" + "".join(f"{'xy'[n % 3 > 0]},{n % 2}\n" for n in range(200)))
    found = cli("watch", rows, "--metric", "k=v=x", "--json").json
    assert ("k" in found["variables"], found["warnings"]) == (False, [])
