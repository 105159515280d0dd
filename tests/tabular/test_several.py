"""Several files and folders give what the same rows give in one clean file."""

import csv
import gzip
import io
import json
import random
from datetime import datetime, timedelta

import pyarrow as pa
import pytest
from pyarrow import dataset, parquet

from prequent.cli.reading import open_source
from prequent.errors import InvalidInput
from prequent.tabular import Cleaner, Layout, interleaving
from prequent.tabular.sequencing import TimeOrder
from prequent_client.rows.values import label

START = datetime(2024, 3, 1)


def orders(count, step=timedelta(hours=1)):
    draw = random.Random(1)
    return [
        {
            "at": (START + row * step).isoformat(),
            "country": draw.choice(["DE", "FR", "US"]),
            "amount": f"{draw.randrange(100, 9000)}.{draw.randrange(1, 10)}",
        }
        for row in range(count)
    ]


def as_csv(rows, names=None, delimiter=","):
    writer = csv.DictWriter(text := io.StringIO(), names or list(rows[0]), delimiter=delimiter)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def read(*named, time=None, **layout):
    """The cleaned rows as text, in the order in which a model would learn them."""
    with open_source(list(map(str, named)), Layout(**layout)) as source:
        cleaner = Cleaner(source)
        order = TimeOrder(source, time, lambda batch: batch, lambda batch: cleaner.clean(batch, {}))
        batches = [cleaner.clean(batch, {}) for batch in order.of(source.batches())]
    rows = (row for batch in batches for row in pa.table(batch.columns).to_pylist())
    return [{name: label(cell) for name, cell in row.items() if cell is not None} for row in rows]


def test_files_of_any_form_and_column_order_are_one_table(write, tmp_path, capsys):
    rows = orders(100)
    german = [row | {"amount": row["amount"].replace(".", ",")} for row in rows[60:80]]
    shouted = [{name.upper(): cell for name, cell in row.items()} for row in rows[80:]]
    write(as_csv(rows[:20]), "part-1.csv")
    write(gzip.compress(as_csv(rows[20:40], ["amount", "at", "country"]).encode()), "part-2.csv.gz")
    write("", "part-3.csv")
    write("at,country,amount\n", "part-4.csv")
    parquet.write_table(pa.Table.from_pylist(rows[40:60]), tmp_path / "part-5.parquet")
    write(as_csv(german, delimiter=";"), "part-10.csv")
    write("\n".join(map(json.dumps, shouted)), "part-11.jsonl")
    for name in ("_SUCCESS", ".part-1.csv.crc", "part-1.crc", "~$part.xlsx", "README.md"):
        write("not,rows\n1,2\n", name)
    (tmp_path / "loop").symlink_to(tmp_path)
    assert read(tmp_path) == rows
    notes = capsys.readouterr().err
    assert "'README.md'" in notes and notes.count("It has no rows") == 2


def test_partitions_become_columns_in_natural_order(tmp_path):
    rows = [
        {"month": month, "town": town, "n": month * 10 + at}
        for month in (1, 2, 10)
        for at, town in enumerate([None, "Köln/Bonn"])
    ]
    root = tmp_path / "run=7"
    keys = {"partitioning": ["month", "town"], "partitioning_flavor": "hive"}
    dataset.write_dataset(pa.Table.from_pylist(rows), root, format="parquet", **keys)
    expected = [{name: str(cell) for name, cell in row.items() if cell} for row in rows]
    assert read(root) == expected
    assert read(root / "month=2", root / "month=10") == expected[2:]
    assert read(root / "month=1") == [{"n": "10"}, {"n": "11", "town": "Köln/Bonn"}]
    assert read(root, renames={"month": "m"})[0] == {"m": "1", "n": "10"}


def test_a_file_goes_by_its_own_spelling_and_then_by_the_others(write):
    def days(*files):
        paths = [write(f"day,x\n{text}", f"{at}.csv") for at, text in enumerate(files)]
        return [row["day"] for row in read(*paths)]

    assert days("01/03/2024,a\n", "02/03/2024,a\n", "13/03/2024,a\n", "01/04/2024,a\n") == [
        *("2024-03-01", "2024-03-02", "2024-03-13", "2024-04-01")
    ]
    assert days("2024-03-01,a\n" * 50, "45353,a\n", "03/13/2024,a\n")[-2:] == [
        "2024-03-02",
        "2024-03-13",
    ]
    british, american = "13/03/2024,a\n" * 5, "03/14/2024,a\n04/01/2024,a\n"
    assert days(british, american)[-2:] == ["2024-03-14", "2024-04-01"]
    with pytest.raises(InvalidInput, match=r"line 2 of .*2\.csv, the date '04/05/2024'.*--dates"):
        days(british, american, "04/05/2024,a\n")

    points, commas = write("n\tx\n" + "1.5\ta\n" * 9, "a.tsv"), write("n\tx\n2,5\ta\n1,234\ta\n")
    assert [row["n"] for row in read(points, commas)[-2:]] == ["2.5", "1.234"]
    assert read(points, write("n\tx\n1,234\ta\n"))[-1]["n"] == "1234"
    with pytest.raises(InvalidInput, match="--decimal"):
        read(points, write("n;x\n1,234;a\n"))


@pytest.mark.parametrize("turned", [(), (0, 1, 2), (1,)])
def test_files_are_read_in_the_order_of_their_times(write, turned):
    rows = orders(90)
    months = [rows[start : start + 30] for start in (0, 30, 60)]
    paths = [
        write(as_csv(part[::-1] if at in turned else part), f"{name}.csv")
        for at, (name, part) in enumerate(zip(("jan", "feb", "mar"), months, strict=True))
    ]
    assert read(paths[0].parent) == read(*paths) == read(*paths[::-1]) == rows


@pytest.mark.parametrize("has_clock", [False, True])
def test_files_of_the_same_times_are_interleaved(write, tmp_path, monkeypatch, has_clock):
    monkeypatch.setattr(interleaving, "_PAGE_CELLS", 1)
    monkeypatch.setattr(interleaving, "_BATCH_CELLS", 700)
    rows = orders(1500)
    if has_clock:
        rows = [row | {"at": row["at"][:10], "time": row["at"][11:16]} for row in rows]
    for country, delimiter in zip(("DE", "FR", "US"), ";\t,", strict=True):
        own = [row for row in rows if row["country"] == country]
        if country == "DE":
            own = [row | {"amount": row["amount"].replace(".", ",")} for row in own[::-1]]
        write(as_csv(own, delimiter=delimiter), f"{country}.csv")
    assert read(tmp_path) == rows


def test_other_dates_do_not_reorder_the_files(write, tmp_path):
    draw = random.Random(2)
    joined = [(START - timedelta(days=400 - 9 * at)).date().isoformat() for at in range(40)]
    copies = [[{"day": f"2024-03-0{day}", "joined": each} for each in joined] for day in (1, 2, 3)]
    paths = [write(as_csv(rows), f"{at}.csv") for at, rows in enumerate(copies)]
    assert read(*paths[::-1]) == [row for rows in copies for row in rows]

    people = [[{"born": each, "x": "a"} for each in draw.sample(joined, n)] for n in (20, 2, 20)]
    paths = [write(as_csv(rows), f"{at}.csv") for at, rows in enumerate(people)]
    assert read(*paths) == [row for rows in people for row in rows]


def test_a_column_more_or_less_and_a_rename_in_one_file(write):
    paths = write("a,b\n1,x\n", "1.csv"), write("a,old,c\n2,y,z\n", "2.csv"), write("a\n3\n")
    assert read(*paths, renames={"old": "b"}) == [
        *({"a": "1", "b": "x"}, {"a": "2", "b": "y", "c": "z"}, {"a": "3"})
    ]
    with pytest.raises(InvalidInput, match="no column 'odl'; did you mean 'old'"):
        read(*paths, renames={"odl": "b"})


def test_what_is_not_one_table_is_refused(write, tmp_path):
    with pytest.raises(InvalidInput, match="has no files of rows"):
        read(tmp_path)
    with pytest.raises(InvalidInput, match=r"2\.csv: its columns .* none of those of .*1\.csv"):
        read(write("a,b\n1,x\n", "1.csv"), write("c,d\n1,x\n", "2.csv"))
    (tmp_path / "_delta_log").mkdir()
    with pytest.raises(InvalidInput, match="Delta Lake"):
        read(tmp_path)
