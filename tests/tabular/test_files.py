import gzip
import io

import pyarrow as pa
import pytest
from pyarrow import parquet

from prequent.cli.reading import open_source
from prequent.errors import InvalidInput
from prequent.tabular import Cleaner, Layout, source

PLAIN = "zip,price,town\n01234,1.5,Köln\n90210,1200.25,\n00501,0.75,Le Mans\n"
SEMICOLONS = PLAIN.replace(",", ";").replace(".", ",")
ROWS = [
    {"zip": "01234", "price": "1.5", "town": "Köln"},
    {"zip": "90210", "price": "1200.25", "town": None},
    {"zip": "00501", "price": "0.75", "town": "Le Mans"},
]
JSON_LINES = (
    '{"zip": "01234", "price": 1.5, "town": "Köln"}\n{"price": 1200.25, "zip": 90210}\n\n'
    '{"zip": "00501", "price": 0.75, "town": "Le Mans"}'
)


def as_parquet(rows):
    parquet.write_table(pa.Table.from_pylist(rows), buffer := io.BytesIO())
    return buffer.getvalue()


def read(path, states=None, **layout):
    with open_source(str(path), Layout(**layout)) as opened:
        cleaner = Cleaner(opened)
        batches = [cleaner.clean(batch, states or {}) for batch in opened.batches()]
    return (
        [row for batch in batches for row in pa.table(batch.columns).to_pylist()],
        [line for batch in batches for line in batch.lines],
        [problem for batch in batches for problem in batch.malformed],
    )


SAVED = {
    "plain": PLAIN,
    "semicolons": SEMICOLONS,
    "grouped with dots": SEMICOLONS.replace("1200", "1.200"),
    "grouped with commas": PLAIN.replace("1200.25", '"1,200.25"'),
    "tabs": PLAIN.replace(",", "\t"),
    "bom": "\ufeff" + PLAIN,
    "loose accents": PLAIN.replace("ö", "o\u0308"),
    "crlf": PLAIN.replace("\n", "\r\n"),
    "title": "Sales\n\n" + PLAIN,
    "padded title": "Sales;;\n;;\n" + SEMICOLONS,
    "title with a comma": "Sales, May\n\n" + SEMICOLONS,
    "empty rows": PLAIN.replace("Köln\n", "Köln\n\n,,\n  \n"),
    "padded": PLAIN.replace(",", " , "),
    "trailing delimiter": PLAIN.replace("\n", ",\n"),
    "repeated header": PLAIN.replace("Köln\n", "Köln\nzip,price,town\n"),
    "question mark": PLAIN.replace("25,", "25,?"),
    "NA": PLAIN.replace("25,", "25, NA"),
    "gzip": gzip.compress(PLAIN.encode()),
    "json lines": JSON_LINES,
    "parquet": as_parquet(ROWS),
    "packed parquet": gzip.compress(as_parquet(ROWS)),
}


@pytest.mark.parametrize("way", SAVED)
def test_every_way_to_save_a_table_reads_alike(write, way):
    rows, _, malformed = read(write(SAVED[way]))
    assert (rows, malformed) == (ROWS, [])


@pytest.mark.parametrize("name", ["*.csv", "[r]ows.csv", 'it\'s "so".csv', "s3:rows.csv.gz"])
def test_a_name_is_only_ever_that_local_file(write, name):
    write("other,columns\nx,y\n", "rows.csv")
    assert read(write(PLAIN, name))[0] == ROWS


@pytest.mark.parametrize("block_bytes", [25, 31, 1 << 20])
def test_lines_are_the_files_own_across_blocks(write, monkeypatch, block_bytes):
    monkeypatch.setattr(source, "_BLOCK_BYTES", block_bytes)
    text = 'a,b\né,1\né,2\né,3\n\n"two\nlines",4\nshort\nx,5,6\ny,7\n"open,8\nz,9'
    rows, lines, malformed = read(write(text.replace("\n", "\r\n")))
    assert [row["a"] for row in rows] == ["é", "é", "é", "two\nlines", "y"]
    assert lines == [2, 3, 4, 6, 10]
    assert [(problem.line, problem.rows) for problem in malformed] == [(8, 1), (9, 1), (11, 2)]
    assert malformed[0].reason == "1 cell, where the header has 2"


def test_json_is_flattened_and_its_bad_lines_are_set_aside(write):
    text = '{"a": {"b": true}, "c": NaN}\n{"a":\n[1]\n{"c": "\\ud800"}\n'
    rows, _, malformed = read(write(text))
    assert rows == [{"a.b": "true", "c": None}]
    assert [problem.line for problem in malformed] == [2, 3, 4]


def test_a_declared_state_is_not_a_blank(write):
    rows, _, _ = read(write("region,other\nNA,NA\n?,x\n"), {"region": ["EU", "NA"]})
    assert rows == [{"region": "NA", "other": None}, {"region": None, "other": "x"}]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "it is empty"),
        ("a;b\nx;12\ny;1,234\n", "line 3, the comma of '1,234' in column 'b'.*--decimal"),
        ("a,b,a\n1,2,3\n", "2 columns named 'a'"),
        ("1,2,x\n3,4,y\n", "line 1 looks like a row"),
        ("a,b\nr1,x,y\nr2,x,z\n", "line 1 has 2 cells and the rows have 3"),
        (PLAIN.encode("cp1252"), "line 2 is not utf-8.*--encoding"),
        (gzip.compress(PLAIN.encode())[:-12], "ended before"),
        (as_parquet(ROWS)[:-12], "Parquet"),
        ('[{"a": 1}, {"a": 2}]', "not JSON Lines"),
        (b"PK\x03\x04....", "workbook"),
    ],
    ids=range(10),
)
def test_a_doubtful_file_is_refused_with_the_cause(write, content, message):
    with pytest.raises(InvalidInput, match=message):
        read(write(content))


def test_options_settle_doubts(write):
    path = write("a;b\né;1,234\n".encode("cp1252"))
    assert read(path, decimal="comma", encoding="cp1252")[0] == [{"a": "é", "b": "1.234"}]
    assert read(path, decimal="point", encoding="cp1252")[0] == [{"a": "é", "b": "1234"}]
    assert read(write("x:y\n1:2\n3:4\n"), delimiter=":", header_line=2)[0] == [{"1": "3", "2": "4"}]


def test_a_typeset_minus_is_a_minus_in_numbers_only(write):
    rows, _, _ = read(write("heat;note\n\u22121,5;\u2212ve\n2,25;+ve\n"))
    assert rows == [{"heat": "-1.5", "note": "\u2212ve"}, {"heat": "2.25", "note": "+ve"}]
