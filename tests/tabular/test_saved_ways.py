"""The commands give one result for a table, however it was saved."""

import datetime
import gzip
import random
import re
import uuid

import pytest

from tests.tabular.workbooks import workbook, zipped

DAY = r"(\d{4})-(\d\d)-(\d\d)"


def table():
    draw, lines = random.Random(1), ["when,town,heat,paid"]
    for row in range(60):
        cells = [
            str(datetime.date(2024, 1, 1) + datetime.timedelta(row)),
            draw.choice(["Köln", "Le Mans"]),
            f"{draw.gauss(0, 8):.2f}",
            draw.choice(["yes", "no"]),
        ]
        if row % 7 == 3:
            cells[1 + row % 2] = ""
        lines.append(",".join(cells))
    return "\n".join(lines) + "\n"


PLAIN = table()
HEADER, BODY = PLAIN.split("\n", 1)
SAVED = {
    "german": re.sub(DAY, r"\3.\2.\1", PLAIN.replace(",", ";").replace(".", ",")),
    "windows": "\ufeff" + PLAIN.replace(",", "\t").replace("\n", "\r\n"),
    "report": f"Sales\n\n{HEADER}\n,,°C,\n{BODY}\n,,,\nTotal,,12.5,\n",
    "padded": PLAIN.replace(",", " , "),
    "american": re.sub(DAY, r"\2/\3/\1", re.sub(r",-([\d.]+)", r",(\1)", PLAIN)),
    "ledger": re.sub(r",-([\d.]+)", r",\1-", PLAIN).replace(",,", ",#N/A,"),
    "unicode text": PLAIN.replace(",", "\t").encode("utf-16"),
    "zipped ansi": zipped({"rows.csv": PLAIN.encode("cp1252")}),
    "workbook": workbook(sales=[line.split(",") for line in PLAIN.splitlines()]),
    "gzip": gzip.compress(PLAIN.encode()),
}


@pytest.fixture
def results(cli, write):
    def of(content, *flags):
        path, name = write(content), uuid.uuid4().hex
        cli("create", name, "--warmup", 30, "--time", "when", "--forgetting", "7d", *flags)
        return (
            cli("watch", path, "--json", *flags).json,
            cli("observe", name, path, "--json").json,
            cli("impute", name, path).out,
        )

    return of


@pytest.mark.parametrize("way", SAVED)
def test_watch_observe_and_impute(results, way):
    watched, observed, filled = expected = results(PLAIN)
    assert (watched["ignored"], watched["kinds"]["heat"]) == ({"when": "the time"}, "number")
    assert (observed["scored"], len(filled.splitlines()), ",," in filled) == (30, 61, False)
    assert results(SAVED[way]) == expected


def test_a_header_in_another_case_takes_the_models_names(results):
    flags = "--column", "heat=0,5", "--variable", "town=Köln,Le Mans", "--variable", "paid=no,yes"
    flags += "--time", "when"
    assert results(f" WHEN,Town ,HEAT,Paid\n{BODY}", *flags) == results(PLAIN, *flags)


def test_only_a_clear_likeness_renames_a_column(cli, create, write):
    model = create(variables={"x": [0, 1], "X": [0, 1], "a b": [0, 1], "cd": [0, 1]}, edges=[])
    path = write('{"X": 1, " A  b": 1, "CD": 1, "Cd": 0, "N": 3}\n')
    found = cli("observe", model.name, path, "--weights", "n", "--json").json
    assert found["unknown_columns"].keys() == {"CD", "Cd"}
    counts = [model.table(name).counts[0, 1] for name in ("x", "X", "a b", "cd")]
    assert counts == pytest.approx([0, 3, 3, 0])


def test_a_column_of_numbers_is_known_from_one_row(cli, create, write):
    model = create(columns={"x": [-1, 1]}, variables={"y": ["a"]}, edges=[], forgetting="never")
    for cell in ("(5)", "-", "$0"):
        assert cli("observe", model.name, write(f"x,y\n{cell},a\n"), "--json").json["accepted"] == 1
    assert model.table("x").counts.tolist() == [[1, 1, 0]]


def test_an_unclear_date_names_its_cure(cli, write):
    path = write("when,x\n01/02/2024,a\n01/03/2024,b\n")
    assert "pass --dates day-first or --dates month-first" in cli("watch", path).error
    assert cli("watch", path, "--dates", "day-first", "--json").json["rows"] == 2
