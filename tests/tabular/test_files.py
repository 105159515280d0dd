import bz2
import datetime
import gzip
import io
import json
import lzma

import pyarrow as pa
import pytest
from pyarrow import parquet

from prequent.cli.reading import open_source
from prequent.errors import InvalidInput
from prequent.tabular import Cleaner, FileSource, Layout, source
from tests.cli.support import read_text
from tests.network.support import LAWN
from tests.tabular.workbooks import workbook, zipped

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


SHEET = [
    ["zip", "price", "town"],
    ["01234", 1.5, "Köln"],
    [90210, 1200.25],
    ["00501", 0.75, "Le Mans"],
]
R_TABLE = '"zip" "price" "town"\n"1" "01234" 1.5 "Köln"\n"2" "90210" 1200.25 NA\n'
R_TABLE += '"3" "00501" 0.75 "Le Mans"\n'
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
    "bzip2": bz2.compress(PLAIN.encode()),
    "xz": lzma.compress(PLAIN.encode()),
    "zip": zipped({"data/": "", "data/rows.csv": PLAIN, "__MACOSX/data/._rows.csv": "x"}),
    **{name: PLAIN.encode(name) for name in ("cp1252", "utf-16", "utf-32")},
    "big-endian utf-16": ("\ufeff" + PLAIN).encode("utf-16-be"),
    "workbook": workbook(cover=[["Sales"], ["in May"]], empty=[], sales=SHEET),
    "workbook of text": workbook(sales=[line.split(";") for line in SEMICOLONS.splitlines()]),
    "zipped workbook": zipped({"rows.xlsx": workbook(sales=SHEET)}),
    "R": R_TABLE,
    "R with commas": R_TABLE.replace(" ", ",").replace("Le,", "Le "),
    "R without quotes": R_TABLE.replace('"', "").replace(" ", "\t").replace("Le\t", "Le "),
    "fenced": f"Here it is:\n```csv\n{PLAIN}```\n",
    "markdown": "".join(
        f"| {line.replace(',', ' | ')} |\n"
        for line in PLAIN.replace("town\n", "town\n:---,---:,---\n").splitlines()
    ),
    "json array": json.dumps(ROWS),
    "fenced json array": f"```json\n{json.dumps(ROWS, indent=2)}\n```\n",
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
        ("1.3e+05,2E-3,x\n3,4,y\n", "line 1 looks like a row"),
        ("2024-01-01,$5,x\n2024-01-02,$6,y\n", "line 1 looks like a row"),
        ("39,clerk,male,Oslo\n41,cook,male,Rome\n25,clerk,female,Oslo\n", "looks like a row"),
        ("a,b,c\na,x,c\ny,b,z\n", "line 1 looks like a row"),
        ("a,b\nr1,x,y\nr1,x,z\n", "line 1 has 2 cells and the rows have 3"),
        ("Sales, May\n" + PLAIN, "line 1 has 2 cells and the rows have 3"),
        (PLAIN.encode() + b"1,2,K\xc3ln\n", "line 5 is not utf-8.*--encoding"),
        (("город,n\n" + "Москва,1\n" * 50).encode("cp1251"), "line 1 is not utf-8.*--encoding"),
        (gzip.compress(PLAIN.encode())[:-12], "ended before"),
        (as_parquet(ROWS)[:-12], "Parquet"),
        ('[{"a": 1}, {"a": 2', "JSON is broken or cut off after 1 elements"),
        ('// May\n[{"a": "x", "b": 1},\n{"a": "y", "b": 2}]', "JSON array with a comment"),
        ('# May\n\n// June\n[\n  {\n    "a": 1\n  }\n]\n', "JSON array with a comment"),
        ('/* May,\n   June */ [\n{"a": 1},\n{"a": 2}\n]', "JSON array with a comment"),
        ('[ // May\n{"a": 1},\n{"a": 2}\n]', "JSON array with a comment"),
        ('{\n"rows": []}', "one JSON object"),
        (b"PK\x03\x04....", "not a zip file"),
        (zipped({"a.csv": PLAIN, "b.csv": PLAIN}), "2 files .'a.csv', 'b.csv'"),
        (zipped({"xl/workbook.xml": "<"}), "no workbook that can be opened"),
        ("% iris\n@RELATION iris\n@attribute a {x,y}\n@data\nx,y\nx,y\n", "an ARFF file"),
        ("<?xml version='1.0'?>\n<rows>\n</rows>\n", "an XML document"),
        ("<!DOCTYPE html>\n<p>Sign in, please</p>\n", "an HTML page"),
        (b"SQLite format 3\0", "a SQLite database"),
        *((text, f"a network in the {name.upper()} format") for name, text in LAWN.items()),
    ],
    ids=lambda value: value[-30:] if isinstance(value, str) else "bytes",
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


@pytest.mark.parametrize(
    ("text", "last"),
    [
        ("a,b,c\n" + "1,x|y,2\n" * 9 + "1,x|y\n1,x|y,2\n", {"a": "1", "b": "x|y", "c": "2"}),
        ('Sales, May\nTown, all\n\n"a";"b"\n' + "x;1,5\n" * 9, {"a": "x", "b": "1.5"}),
        ('a,b\n"say \\"hi\\", twice",1\n', {"a": 'say "hi", twice', "b": "1"}),
        ('a,b\n"C:\\",1\n', {"a": "C:\\", "b": "1"}),
        ("a  b\nx  1.5\n", {"a": "x", "b": "1.5"}),
        ("full name\nAda King\nAlan Kay\n", {"full name": "Alan Kay"}),
        ("rain,wet\nrain,dry\nsun,wet\n", {"rain": "sun", "wet": "wet"}),
        ("network,variable\nlte,x\n", {"network": "lte", "variable": "x"}),
        ('a,b\n"```\ncode\n```\nend",1\n', {"a": "```\ncode\n```\nend", "b": "1"}),
    ],
)
def test_what_is_only_like_another_layout(text, last):
    assert read_text(text).rows[-1] == last


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("block_bytes", [*range(40, 48), 1 << 20])
def test_the_first_accent_may_come_late(write, monkeypatch, encoding, block_bytes):
    monkeypatch.setattr(source, "_BLOCK_BYTES", block_bytes)
    rows, _, _ = read(write(("a,b\n" + "x,y\n" * 20 + "Besançon,Évry\n").encode(encoding)))
    assert rows[-1] == {"a": "Besançon", "b": "Évry"}


@pytest.mark.parametrize("block_bytes", [1, 7, 1 << 20])
def test_a_json_array_is_read_in_pieces(write, monkeypatch, block_bytes):
    monkeypatch.setattr(source, "_BLOCK_BYTES", block_bytes)
    rows, lines, malformed = read(write(' [{"a": "],[{"},\n 1234, {"a": 1.10}]\n'))
    assert (rows, lines) == ([{"a": "],[{"}, {"a": "1.10"}], [1, 3])
    assert [problem.line for problem in malformed] == [2]


@pytest.mark.parametrize("decimal", [None, "comma"])
def test_a_sheet_keeps_its_row_numbers_times_and_numbers(write, decimal):
    table = [
        ["when", "note", "size"],
        [datetime.datetime(2024, 1, 31, 6), 'two\n"lines"', 1.234],
        [],
        [datetime.datetime(2024, 2, 1, 6), "a, b", 2],
        ["Total", None, 3.234],
    ]
    path = write(workbook(first=SHEET, second=[[], [None, "Report"], *([None, *r] for r in table)]))
    rows, lines, _ = read(path, sheet="second", decimal=decimal)
    assert [list(row.values()) for row in rows] == [
        ["2024-01-31T06:00:00", 'two\n"lines"', "1.2340"],
        ["2024-02-01T06:00:00", "a, b", "2"],
    ]
    assert lines == [4, 6]
    with pytest.raises(InvalidInput, match="did you mean 'second'"):
        read(path, sheet="secnd")


def test_a_workbook_keeps_to_the_limit_on_what_is_unpacked(write):
    with write(workbook(sales=SHEET * 50)).open("rb") as file:
        opened = FileSource("it", file, Layout(), print, False, most_bytes=10_000)
        with pytest.raises(InvalidInput, match="unpacks to over 10,000 bytes"):
            next(opened.batches())
