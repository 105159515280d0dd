"""What we write as CSV runs as no formula, and reads back."""

import csv
import io
import re
from contextlib import redirect_stdout

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import parquet

from prequent.cli.output.csv_output import CsvOutput
from tests.cli.support import read_text

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\uff1d1+1", "'=quoted"]
TEXT = st.text("'=+-@ \t\n\"\\,;a1.", min_size=1, max_size=6).map(str.strip).filter(bool)


def written(*columns):
    with redirect_stdout(io.StringIO()) as out:
        CsvOutput().write(columns)
    return out.getvalue()


def cells_of(text):
    return [cell for row in csv.reader(io.StringIO(text)) for cell in row]


def runs(cell):
    is_number = re.fullmatch(r"[-+][\d.,]+(e[-+]?\d+)?", cell)
    return not is_number and re.match(r"\s*[-=+@\uff1d]|[\t\r]", cell)


@pytest.mark.parametrize(
    "kind",
    [pa.string(), pa.large_string(), pa.string_view(), pa.dictionary(pa.int8(), pa.string())],
)
def test_every_kind_of_text_is_guarded_and_numbers_are_not(kind):
    formulas, harmless = [*FORMULAS, " =1", "\tx", "\u00a0=1"], ["-5", "-1.5e-3", "-1,5", "a=b"]
    text = written(("=name", pa.array(formulas + harmless, kind)))
    assert cells_of(text) == ["'=name", *(f"'{own}" for own in formulas), *harmless]
    assert written(("n", [-5.5, -2])) == '"n"\n-5.5\n-2\n'


def test_output_is_utf8_in_any_locale():
    with redirect_stdout(io.TextIOWrapper(io.BytesIO(), "ascii", write_through=True)) as out:
        CsvOutput().write([("hőség", ["雨"])])
    assert out.buffer.getvalue().decode() == '"hőség"\n"雨"\n'


def test_no_rows_still_have_a_header():
    assert written(("a", pa.array([], pa.string())), ("b", [])) == '"a","b"\n'


@settings(max_examples=200)
@given(st.lists(TEXT, min_size=1, max_size=4), st.sampled_from(FORMULAS))
def test_any_text_reads_back(values, name):
    text = written(("n", list(range(len(values)))), (name, values))
    assert not any(map(runs, cells_of(text)))
    assert [row[name] for row in read_text(text, is_cleaned=False).rows] == values


def test_every_command_guards_its_csv(cli, create, write, tmp_path):
    variables = {"=a": FORMULAS, "@b": ["-1", "-x"]}
    model = create(variables=variables, edges=[("=a", "@b")], forgetting="never")
    model.observe({"=a": FORMULAS * 50, "@b": ["-1", "-x"] * 150})
    hidden = create(variables=variables, edges=[("=a[t-1]", "=a"), ("=a", "@b")])
    rows = {
        "=a": [None, "=1+1"],
        "@b": ["-x", None],
        "+note": pa.array(["=A1"] * 2, "large_string"),
    }
    parquet.write_table(pa.table(rows), path := tmp_path / "rows.parquet")
    for command in (
        ("sample", model.name, 50, "--seed", 1),
        ("impute", model.name, path, "--probabilities"),
        ("posteriors", model.name, path),
        ("predict", model.name, "=a", path),
        ("detect", model.name, path),
        ("decode", hidden.name, path),
    ):
        result = cli(*command)
        cells = cells_of(result.out)
        assert any(cell.startswith("'") for cell in cells), (command, result)
        assert not any(map(runs, cells)), command

    drawn = model.sample(50, seed=1)
    saved = write(cli("sample", model.name, 50, "--seed", 1).out)
    scores = cli("score", model.name, saved, "--json").json["log_score"]
    assert scores == model.score(drawn).log_score.tolist()
    filled = cli("impute", model.name, path).out
    assert cli("impute", model.name, write(filled)).out == filled
