import io

import pandas as pd
import pytest

from prequent.tabular import source
from prequent_client import pool
from tests.service.impute.support import blanked

ROWS = "id,age,job,pay,note\n007,20,?,10.50,hi\n008,NA,student,,\n009,old,clerk,,x\n"


def read(result):
    assert result.code == 0, result.err
    return pd.read_csv(io.StringIO(result.out), dtype=str, keep_default_na=False)


def test_impute_prints_every_row_and_column(cli, write, staff):
    result = cli("impute", staff.name, write(ROWS), "--probabilities", "--rule-out", "kids=2")
    rows = read(result)
    assert rows.iloc[0, :5].tolist() == ["007", "20", "student", "10.50", "hi"]
    assert 18 <= int(rows.age[1]) < 30 and float(rows.pay[1]) == pytest.approx(10, abs=1)
    assert rows.kids[0] in ("0", "1") and float(rows["p(job)"][0]) > 0.9 and not rows["p(job)"][1]
    assert rows.iloc[2, :7].tolist() == ["009", "old", "clerk", "", "x", "", ""]
    assert "'note' is passed through" in result.err
    assert "line 4: column 'age' holds 'old'" in result.err


def test_impute_as_json_and_with_options(cli, write, staff):
    flags = "--method", "nearest_neighbours", "--column", "job", "--json"
    found = cli("impute", staff.name, write(ROWS), *flags, "--option", "neighbours=3").json
    assert (found["accepted"], found["set_aside"]) == (2, 1)
    row = {"id": "007", "age": "20", "job": "student", "pay": "10.50", "note": "hi"}
    assert found["imputed"][0] == {"line": 2, "row": row, "probabilities": {"job": 1}}
    refused = cli("impute", staff.name, write("age\n20\n"), *flags, "--option", "k=3")
    assert "has no option 'k'" in refused.error


def test_copies_do_not_depend_on_the_files_blocks(cli, write, staff, people, monkeypatch):
    path = write(blanked(people[:60]).to_csv(index=False))
    whole = read(cli("impute", staff.name, path, "--copies", 2))
    monkeypatch.setattr(source, "_BLOCK_BYTES", 700)
    parts = read(cli("impute", staff.name, path, "--copies", 2))
    assert parts.sort_values("imputation", kind="stable", ignore_index=True).equals(whole)
    assert whole.pay[:60].tolist() != whole.pay[60:].tolist()


def test_pool(cli, write):
    path = write("term,estimate,variance\na,1,1\nb,5,1\na,2,3\nb,5,1\n")
    assert cli("pool", path, "--json").json["a"] == vars(pool([1, 2], [1, 3]))
    assert cli("pool", path).out.splitlines()[2].split()[:3] == ["b", "5", "1"]
    assert "line 2 needs numbers" in cli("pool", write("estimate,se\n1,1\n")).error


def test_missingness(cli, write, staff, people):
    path = write(people.assign(kids=people.kids.mask(people.job == "boss")).to_csv(index=False))
    assert "job (100% blank at boss, else 0%)" in cli("missingness", staff.name, path).out
    found = cli("missingness", staff.name, path, "--json").json
    assert found["columns"]["kids"]["predictors"][0]["explained"] == pytest.approx(1)
    assert "has no rows" in cli("missingness", staff.name, write("age,job\n")).error
    assert cli("missingness", staff.name).out == "600 of 600 rows have no blank.\n"
