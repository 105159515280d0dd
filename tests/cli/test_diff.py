"""`prequent diff`: its exit codes, its sources, and how it cleans two files alike."""

import json
import sqlite3
from contextlib import closing

import pyarrow.csv
import pyarrow.parquet
import pytest

from tests.service.diff.support import FAULT, METRIC, orders

BEFORE, SAME, AFTER = orders(1_500, 0), orders(1_500, 1), orders(1_500, 2, **FAULT)


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, table in {"before": BEFORE, "same": SAME, "after": AFTER}.items():
        pyarrow.csv.write_csv(table, f"{name}.csv")


def answer(result):
    assert result.code < 2, result.err
    return json.loads(result.out, parse_constant=pytest.fail)


def test_it_says_what_the_server_says_and_exits_with_1(cli, client, files):
    result = cli("diff", "before.csv", "after.csv", "--metric", METRIC)
    assert (result.code, result.out) == (1, f"{client.diff(BEFORE, AFTER, metric=METRIC)}\n")
    result = cli("diff", "before.csv", "same.csv")
    assert result.code == 0
    assert "No mechanism changed." in result.out


def test_fields_fail_by_their_severity(cli, write):
    narrow, wide = write("a\n" + "x\ny\n" * 20), write("a,b\n" + "x,1\ny,2\n" * 20, "wide.csv")
    result = cli("diff", narrow, wide, "--json")
    assert (result.code, answer(result)["severity"]) == (0, "low")
    assert [(each["name"], each["event"]) for each in answer(result)["fields"]] == [("b", "came")]
    assert cli("diff", narrow, wide, "--fail-on", "low").code == 1
    assert cli("diff", wide, narrow, "--fail-on", "high").code == 1
    assert cli("diff", wide, narrow, "--ignore", "b").code == 0


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["absent.csv"], "cannot read absent.csv"),
        (["empty.csv"], "empty.csv has no rows"),
        (["other.csv"], "unrelated"),
        ([], "give BEFORE and AFTER"),
        (["after.csv", "--metric", "amout"], "did you mean 'amount'"),
        (["after.csv", "--fail-on", "grave"], "low, medium or high"),
        (["after.csv", "--rename", "contry=land"], "neither side has a column 'contry'"),
        (["after.csv", "--report", "after.csv"], "ends in .html"),
        (["after.csv", "--model", "orders"], "a window is written like"),
    ],
)
def test_any_trouble_exits_with_2(cli, files, write, arguments, words):
    write("country,gateway\n", "empty.csv")
    write("x,y\n1,2\n", "other.csv")
    result = cli("diff", "before.csv", *arguments)
    assert result.code == 2
    assert words in result.error


def test_folders_partitions_and_tables_give_the_answer_of_files(cli, files, tmp_path):
    (tmp_path / "early").mkdir()
    for part in range(3):
        pyarrow.csv.write_csv(BEFORE.slice(500 * part, 500), f"early/{part}.csv")
    pyarrow.parquet.write_to_dataset(AFTER, "late", partition_cols=["gateway"])
    with closing(sqlite3.connect("shop.db")) as db, db:
        for name, table in {"old": BEFORE, "new": AFTER}.items():
            db.execute(f"CREATE TABLE {name} (country, gateway, status, amount)")
            rows = zip(*table.to_pydict().values(), strict=True)
            db.executemany(f"INSERT INTO {name} VALUES (?, ?, ?, ?)", rows)
    expected = answer(cli("diff", "before.csv", "after.csv", "--json"))
    assert expected["causes"]
    for sides in (
        ["early", "late"],
        ["shop.db", "--table", "old", "--table", "new"],
        ["before.csv", "sqlite:///shop.db", "--query", "SELECT * FROM new"],
    ):
        assert answer(cli("diff", *sides, "--json")) == expected, sides


def test_each_file_keeps_its_own_spelling(cli, write):
    amounts = [f"{10 + n % 37}.{n % 4}5" for n in range(200)]
    before = write("amount,kind\n" + "".join(f"{each},a\n" for each in amounts))
    lines = "".join(f"a;{each.replace('.', ',')}\n" for each in amounts)
    after = write(f"sort;Amount\n{lines}a;1;2\n", "after.csv")
    found = answer(
        cli("diff", before, after, "--rename", "sort=kind", "--metric", "amount", "--json")
    )
    assert (found["severity"], found["metric"]["after"]) == ("", found["metric"]["before"])
    assert "1 row of" in found["notes"][0] and "line 202" in found["notes"][0]


def test_either_file_settles_what_the_other_leaves_in_doubt(cli, write):
    def week(first_day, amount):
        rows = (f'{first_day + n % 7:02}/03/2026,"{amount(n)}"\n' for n in range(70))
        return write("day,amount\n" + "".join(rows), f"{first_day}.csv")

    unclear, clear = week(1, lambda n: f"1,{3 * n:03}"), week(8, lambda n: f"1,{3 * n:03}.0")
    for sides in ((unclear, clear), (clear, unclear)):
        found = answer(cli("diff", *sides, "--metric", "amount", "--json"))
        assert found["metric"]["before"] == found["metric"]["after"] == 1103.5
    result = cli("diff", unclear, unclear, "--decimal", "point")
    assert (result.code, "no clear order of day and month" in result.error) == (2, True)
    assert cli("diff", unclear, unclear, "--decimal", "point", "--ignore", "day").code == 0


def test_two_windows_of_a_live_model(cli, create):
    model = create(metrics=[METRIC], warmup=10_000)
    model.observe(BEFORE)
    model.observe(AFTER)
    result = cli("diff", "..1500", "1500..", "--model", model.name)
    assert (result.code, result.out) == (1, f"{model.diff((0, 1500), (1500, None))}\n")
    result = cli("diff", "..1500", "9000..", "--model", model.name)
    assert (result.code, "`after` has no rows" in result.error) == (2, True)
