import csv
import io

import pytest

ROWS = "xray,lung,either\nyes,,\nmaybe,,\nno,yes,no\nno,no,no\n"


def records(result):
    assert result.code == 0, result.err
    return list(csv.DictReader(io.StringIO(result.out)))


def test_query(cli, asia):
    known = ("-e", "dysp=yes", "--do", "bronc=no", "--soft", "xray=0.9,0.3")
    options = {"evidence": {"dysp": "yes"}, "do": {"bronc": "no"}}
    options["soft_evidence"] = {"xray": [0.9, 0.3]}

    def ask(*arguments):
        assert cli("query", asia.name, *known, *arguments).code == 0
        return cli("query", asia.name, *known, *arguments, "--json").json

    assert ask("tub") == asia.query("tub", **options)
    assert ask("tub", "--level", 0.9)["lower"] == asia.query("tub", level=0.9, **options).lower
    assert ask("tub", "lung", "--joint")[1]["states"] == {"tub": "yes", "lung": "no"}
    assert ask("--most-probable")["states"] == asia.most_probable(**options)
    assert ask("--probability")["probability"] == float(asia.evidence_probability(**options))
    assert "'yes', 'no'" in cli("query", asia.name, "-e", "dysp=1").error
    assert "stand alone" in cli("query", asia.name, "tub", "--probability").error


def test_explain(cli, asia):
    found = cli("explain", asia.name, "smoke=no", "lung=yes", "--json").json
    assert found["cells"]["lung"]["expected"] == "no" and found["conflict"] > 0
    assert "Conflict" in cli("explain", asia.name, "smoke=no", "lung=yes").out


def test_files_are_answered_by_line_and_bad_rows_set_aside(cli, asia, write):
    file, lung = write(ROWS), asia.query("lung", {"xray": "yes"})["lung"]
    found = cli("posteriors", asia.name, file, "--json").json
    assert [bad["line"] for bad in found["bad_rows"]] == [3, 4]
    assert [row["line"] for row in found["posteriors"]] == [2, 5]
    assert found["posteriors"][0]["posteriors"]["lung"] == pytest.approx(lung)
    lines = records(cli("posteriors", asia.name, file, "--node", "lung"))
    assert {line["state"]: float(line["probability"]) for line in lines} == pytest.approx(lung)

    first, *_ = lines = records(cli("predict", asia.name, "lung", file, "--cost", "yes->no=9"))
    assert [line["line"] for line in lines] == ["2", "4", "5"]
    assert (first["state"], float(first["p(yes)"])) == ("yes", pytest.approx(lung["yes"]))
    [first, *_] = cli("predict", asia.name, "lung", file, "--json").json["predictions"]
    assert first == {"line": 2, "state": "no", "probabilities": pytest.approx(lung)}
    assert "no row" in cli("predict", asia.name, "lung", write("xray\nmaybe\n")).error


def test_samples_are_seeded_and_hold_no_formula(cli, mixed, asia, write):
    drawn = mixed.sample(50, seed=1)
    assert cli("sample", mixed.name, 50, "--seed", 1, "--json").json["rows"] == list(drawn)
    lines = records(cli("sample", mixed.name, 50, "--seed", 1))
    assert {line["city"] for line in lines} - {"other"} == {"'=1+1", "Oslo"}
    assert [float(line["size"]) for line in lines] == drawn["size"].tolist()
    weighted = cli("sample", asia.name, 9, "-e", "xray=yes", "--method", "likelihood_weighting")
    assert sum(float(line["weight"]) for line in records(weighted)) == pytest.approx(9)
    assert (
        cli("score", asia.name, write(cli("sample", asia.name, 9).out), "--json").json["scored"]
        == 9
    )
