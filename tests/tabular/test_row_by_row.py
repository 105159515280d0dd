"""What a feed makes of its cells, however they are batched."""

import json
from itertools import pairwise

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from prequent.tabular import Batch, Layout
from prequent.tabular.cleaning import clean_row_by_row
from tests.cli.support import column

SPELLINGS = [
    *("1", "2.5", "2,5", "1,234", "1.234", "(5)", "5-", "$3.50", "5 kg", "3 g", "007", "-", "NA"),
    *("A1", "oops", "31.01.2024", "31.02.2024", "01/02/2024", "3 Jan 2024", "10.11.12", None),
]


def clean_table(table, cuts=(), states=None, numeric=(), habits=None, notes=None, **layout):
    layout, habits = Layout(**{"delimiter": ";"} | layout), habits or {}
    found, notes = {name: [] for name in table}, [] if notes is None else notes
    for start, stop in pairwise(sorted({0, *cuts, len(table["x"])})):
        part = {name: pa.array(cells[start:stop], pa.string()) for name, cells in table.items()}
        if stop - start == 1:  # as a JSON object, which need not have every key
            part = {
                name: cells for name, cells in part.items() if name == "x" or not cells.null_count
            }
        batch = Batch(part, range(start, stop))
        cleaned = clean_row_by_row(batch, layout, states or {}, numeric, habits, notes.append)
        for name in table:
            found[name] += cleaned[name].to_pylist() if name in cleaned else [None]
        habits = json.loads(json.dumps(habits))
    return found


def clean(values, **options):
    return clean_table({"x": values}, **options)["x"]


KINDS = [
    SPELLINGS,
    ["01/02/2024", "13/02/2024", "02/13/2024", "24-01-31", "2024-01-05", "45292", "45293,5", None],
    ["1,234", "1.234", "1,5", "2.5", "7", "5 kg", "3 g", "(2)", "-", None],
]
COLUMNS = st.sampled_from(KINDS).flatmap(
    lambda kind: st.lists(st.sampled_from(kind), min_size=6, max_size=6)
)


@settings(max_examples=150)
@given(
    st.fixed_dictionaries({"x": COLUMNS, "date": COLUMNS}),
    st.sampled_from(
        [
            *({}, {"numeric": ["x"]}, {"delimiter": None}, {"dates": "day-first"}),
            {"states": {"x": ["7", "5 kg", "other"]}},
        ]
    ),
)
def test_batching_changes_nothing(table, options):
    whole = clean_table(table, **options)
    assert whole == clean_table(table, range(6), **options) == clean_table(table, [2], **options)


def test_a_dash_is_a_blank_from_the_thirteenth_different_number():
    written = [cell for number in range(15) for cell in (str(number), "0", "-")]
    for cuts in ((), range(len(written)), (20, 37)):
        assert clean(written, cuts=cuts)[2::3] == ["-"] * 12 + [None] * 3


@pytest.mark.parametrize(
    "written",
    [
        ["31/01/2024", "01/02/2024", "2/2/24 1:05 PM"],
        ["01/01/2024", "01/31/2024", "02/01/2024"],
        ["10.11.12", "11.11.12"],
        ["3", "(1)", "2-"],
        ["1,5", "1.234", "(5)", "-"],
    ],
)
def test_a_feed_reads_as_a_file_does(written):
    assert clean(written) == column(written).values != written


def test_an_unclear_date_is_text_until_a_row_or_another_column_shows_the_order():
    written, notes = ["01/02/2024", "02/03/2024", "13/03/2024", "01/04/2024"], []
    assert clean(written, notes=notes) == [*written[:2], "2024-03-13", "2024-04-01"]
    [note] = notes
    assert "'01/02/2024' in column 'x'" in note and "dates=day-first or dates=month-first" in note
    assert clean_table({"x": written[:1], "y": ["02/13/2024"]})["x"] == ["2024-01-02"]


def test_habits_in_their_first_stored_form_still_count():
    habits = {"x": ["kg", [40, 0, 40, 40, 0, 40]]}
    assert clean(["1,234 kg", "3 g", "-", "(2)"], habits=habits) == ["1.234", "3 g", None, "-2"]


@pytest.mark.parametrize(
    "values",
    [
        ["A1", "B2", "5-", "(1)", "10 g", "1,5", "1 234", "10 A", "007", "31.01.2024", "-"],
        ["5+", "5", "5-", "4", "4-"],
        ["(1)", "(2)"],
        ["1,234", "12"],
    ],
)
def test_what_may_be_meant_literally_stays(values):
    assert clean(values) == values


@pytest.mark.parametrize(
    ("options", "written", "meant"),
    [
        ({}, ["1,5", "1,234", "1.234", "(5)", "-"], ["1.5", "1.234", "1234", "-5", None]),
        ({}, ["oops", "1.5", "1,234", "5 kg", "3 g"], ["oops", "1.5", "1234", "5", "3 g"]),
        ({"delimiter": ","}, ["1,234"], ["1234"]),
        ({"decimal": "comma"}, ["1.234", "1.5"], ["1234", "1.5"]),
        ({"numeric": ["x"]}, ["a", "b", "5-", "-"], ["a", "b", "-5", None]),
        ({"states": {"x": ["A", "B", "other"]}}, ["1,5", "NA"], ["1,5", None]),
        ({"delimiter": None}, ["1,5", "3 Jan 2024"], ["1,5", "2024-01-03"]),
        ({"dates": "month-first"}, ["01/02/2024", "31/01/2024"], ["2024-01-02", "31/01/2024"]),
    ],
)
def test_a_row_goes_by_the_rows_before_it(options, written, meant):
    assert clean(written, **options) == meant
