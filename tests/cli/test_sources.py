"""The commands on several files, and `watch` in a pipeline."""

import csv
import io
import json
import random
from contextlib import redirect_stdout

import pytest

from prequent.cli.app import run


@pytest.fixture(scope="module")
def lines():
    """`wet` stops following `rain` for a while, and then recovers."""
    draw, made = random.Random(3), []
    for row in range(6_000):
        rain = draw.random() < 0.5
        wet = draw.random() < (0.9 if rain != (2_000 <= row < 3_000) else 0.1)
        made.append(f"{'yes' if rain else 'no'},{'yes' if wet else 'no'}\n")
    return made


def test_watch_on_parts_finds_what_it_finds_on_the_whole(cli, write, lines, tmp_path):
    whole = cli("watch", write("rain,wet\n" + "".join(lines)), "--json").json
    (folder := tmp_path / "parts").mkdir()
    for part in range(12):
        text = "".join(lines[500 * part : 500 * (part + 1)]) + "a,b,c\n" * (part == 10)
        write("rain,wet\n" + text, f"parts/part-{part}.csv")
    found = cli("watch", folder, "--json", "--report", folder / "report.html").json
    for field in ("accepted", "mean_log_score", "edges", "alerts", "incidents"):
        assert found[field] == whole[field]
    [bad] = found["bad_rows"]
    assert (bad["file"], bad["line"]) == (str(folder / "part-10.csv"), 502)
    part, line = divmod(whole["alerts"][0]["row"], 500)
    place = found["alerts_in_file"][0]
    assert (place["file"], place["line"]) == (str(folder / f"part-{part}.csv"), line + 2)
    assert (folder / "report.html").exists()


def test_fail_on_tells_findings_from_trouble(cli, write, lines):
    changed, steady = (
        write("rain,wet\n" + "".join(lines)),
        write("rain,wet\n" + "".join(lines[:900]), "s.csv"),
    )
    failed = cli("watch", changed, "--fail-on", "high", "--json")
    assert (failed.code, json.loads(failed.out)["alerts"][0]["outcome"]) == (1, "recovered")
    assert "--fail-on high: alert #1" in failed.err
    assert cli("watch", steady, "--fail-on", "low").code == 0
    assert cli("watch", "absent.csv").code == 1
    for trouble in (["absent.csv"], [steady, "--dates", "x"], [steady, "--report", "x.txt"]):
        assert cli("watch", *trouble, "--fail-on", "low").code == 2
    assert "low, medium or high" in cli("watch", steady, "--fail-on", "bad").error


def test_a_change_under_the_severity_passes(cli, write):
    draw = random.Random(4)
    rows = (f"{'ab'[draw.random() < (0.5 if row < 4_000 else 0.62)]}\n" for row in range(8_000))
    path = write("x\n" + "".join(rows))
    assert [cli("watch", path, "--fail-on", least).code for least in ("low", "high")] == [1, 0]


def test_answers_name_their_file(cli, write, lawn):
    first, second = (
        write("rain,wet\nyes,\n", "1.csv"),
        write("wet,rain,id\nno,x,6\n,no,7\n", "2.csv"),
    )
    for command in (["predict", lawn.name, "wet"], ["detect", lawn.name]):
        result = cli(*command, first, second)
        places = [(row["file"], row["line"]) for row in csv.DictReader(io.StringIO(result.out))]
        assert places == [(str(first), "2"), (str(second), "3")]
        assert f"line 2 of {second}: " in result.err
    [_, last] = cli("posteriors", lawn.name, first, second, "--json").json["posteriors"]
    assert (last["file"], last["line"]) == (str(second), 3)
    filled = csv.DictReader(io.StringIO(cli("impute", lawn.name, first, second).out))
    assert [row["id"] for row in filled] == ["", "6", "7"]


def test_observe_learns_each_file_once_or_none(cli, write, lawn, tmp_path):
    good, before = write("rain,wet\nyes,yes\n", "1.csv"), lawn.info().rows
    assert "absent.csv" in cli("observe", lawn.name, good, "absent.csv").error
    assert "2.csv: it is a PDF" in cli("observe", lawn.name, good, write("%PDF-", "2.csv")).error
    assert lawn.info().rows == before
    write("wet,rain\nno,no\n", "2.csv")
    assert "1.csv is named twice" in cli("observe", lawn.name, good, tmp_path).err
    assert lawn.info().rows == before + 2


def test_a_command_does_not_read_its_own_output(client, write, lawn, tmp_path):
    write("rain,wet\n" + "yes,\n" * 3_000, "1.csv")
    with (tmp_path / "out.csv").open("w") as out, redirect_stdout(out):
        assert run(["impute", lawn.name, str(tmp_path), "--server", client.address]) == 0
    assert len((tmp_path / "out.csv").read_text().splitlines()) == 3_001
