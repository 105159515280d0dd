"""What a feed makes of its cells, however they are batched."""

from itertools import pairwise

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from prequent.service.feeds.cleaning import cleaned
from prequent.tabular import Batch, Layout

SPELLINGS = [
    *("1", "2.5", "2,5", "1,234", "1.234", "(5)", "5-", "$3.50", "5 kg", "3 g", "007", "-", "NA"),
    *("A1", "oops", "31.01.2024", "31.02.2024", "01/02/2024", "3 Jan 2024", "10.11.12", None),
]


def clean(values, cuts=(), states=None, numeric=(), **layout):
    found, shown, layout = [], {}, Layout(**{"delimiter": ";"} | layout)
    for start, stop in pairwise(sorted({0, *cuts, len(values)})):
        batch = Batch({"x": pa.array(values[start:stop], pa.string())}, range(start, stop))
        found += cleaned(batch, layout, states or {}, numeric, shown)["x"].to_pylist()
    return found


@settings(max_examples=60)
@given(
    st.lists(st.sampled_from(SPELLINGS), min_size=2, max_size=8),
    st.sampled_from([{}, {"numeric": ["x"]}, {"delimiter": None}, {"dates": "day-first"}]),
)
def test_batching_changes_nothing(values, options):
    assert clean(values, **options) == clean(values, range(len(values)), **options)


@pytest.mark.parametrize(
    "values",
    [
        ["A1", "B2", "5-", "(1)", "10 g", "1,5", "1 234", "10 A", "007", "31.01.2024", "-"],
        ["5-", "5", "(1)", "4"],
        ["10.11.12", "10.11.13"],
        ["01/02/2024", "31/01/2024"],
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
