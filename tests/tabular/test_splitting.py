"""Cells are split as Python's reader splits them, with no Python work for each."""

import cProfile
import csv
import io
import pstats
import tracemalloc
from unittest.mock import patch

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from prequent.cli.reading import open_source
from prequent.tabular import Cleaner, Layout, source
from tests.cli.support import read_text

PIECES = ["x", "é", "|", "|", "|", "\n", "\n", '"', '"y"', '""', "\\", "a|b\n", "1|2\n", "1|2|\n"]


def plain_reading(text, delimiter):
    lines, rows, bad, end = io.StringIO(text).readlines(), {}, [], 0
    while (line := end + 1) <= len(lines):
        reader = csv.reader(lines[end:], delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            cells = next(reader)
        except csv.Error:
            cells = None
        taken = lines[end : (end := end + reader.line_num)]
        judged = taken[:1] if cells is None else taken if len(taken) > 1 else []
        if judged and delimiter == "\t" and all(own.count("\t") == 1 for own in judged):
            cells, end = taken[0].split("\t"), line  # a dump's quotes are text
        if cells is None:
            bad.append(line)
            continue
        cells = [cell.strip() for cell in cells]
        if any(cells) and (len(cells) < 2 or any(cells[2:])):
            bad.append(line)
        elif any(cells) and (cells[0].strip('" \t'), cells[1]) != ("a", "b"):
            rows[line] = {"a": cells[0], "b": cells[1]}
    return rows, bad


@settings(max_examples=400)
@given(
    st.lists(st.sampled_from(PIECES), max_size=30),
    st.sampled_from(",\t|¦ "),
    st.sampled_from([9, 16, 1 << 20]),
)
def test_any_text_is_split_as_pythons_reader_does(pieces, delimiter, block_bytes):
    text = "".join(["a|b\n0|0\n", *pieces]).replace("|", delimiter)
    with patch.object(source, "_BLOCK_BYTES", block_bytes):
        found = read_text(text, is_cleaned=False, delimiter=delimiter, header_line=1)
    rows, bad = plain_reading(text, delimiter)
    assert dict(zip(found.lines, found.rows, strict=True)) == rows
    assert [problem.line for problem in found.malformed] == bad


def test_quoted_cells_may_be_padded():
    found = read_text('a,b\n "x, y" , "say ""a"" , b" \n"",  z\n')
    assert found.rows == [{"a": "x, y", "b": 'say "a" , b'}, {"a": None, "b": "z"}]


def test_joined_files_may_each_have_a_byte_order_mark():
    assert read_text('\ufeff"a","b"\nx,y\n' * 2).rows == [{"a": "x", "b": "y"}] * 2


ROWS = {
    "plain": "{n},{n}.5,2024-01-31 10:00:00.{n},Köln {n},\n",
    "quoted": '"{n}", "{n}.5" ,"x, y","say ""{n}""",""\r\n\r\n',
    "dressed": "({n});{n},5 €;31/01/2024 1:00:00.{n} PM;'=A{n};NA;;\n",
}


def calls(run):
    with cProfile.Profile() as profile:
        run()
    return pstats.Stats(profile).total_calls


def drain(path):
    with open_source(str(path), Layout()) as opened:
        cleaner = Cleaner(opened)
        for batch in opened.batches():
            cleaner.clean(batch, {})
            yield len(batch.lines)


@pytest.mark.parametrize("kind", ROWS)
def test_more_rows_take_no_more_python_calls(write, kind):
    header = ";".join("abcde") if kind == "dressed" else ",".join("abcde")
    counts = {}
    for rows in (1000, 1000, 11_000):
        path = write(f"{header}\n" + "".join(ROWS[kind].format(n=n) for n in range(rows)))
        read = []
        counts[rows] = calls(lambda: read.extend(drain(path)))  # noqa: B023
        assert sum(read) == rows
    assert counts[11_000] - counts[1000] < 1000


@pytest.mark.parametrize("columns", [4, 1000])
def test_memory_does_not_grow_with_the_file(write, monkeypatch, columns):
    monkeypatch.setattr(source, "_BLOCK_BYTES", 1 << 17)
    header = ",".join(f"c{n}" for n in range(columns)) + "\n"
    rows = 400_000 // columns
    path = write(header + "".join(f"{n:07}.5," * columns + "\n" for n in range(rows)))
    batches = drain(path)
    read, held = next(batches), []
    tracemalloc.start()
    try:
        for size in batches:
            read += size
            held.append(tracemalloc.get_traced_memory()[0] + pa.total_allocated_bytes())
    finally:
        tracemalloc.stop()
    assert (read, len(held) > 25) == (rows, True)
    # A leak shows in every batch. What other threads allocate shows in few.
    assert np.median(np.diff(held)) * len(held) < path.stat().st_size / 10
