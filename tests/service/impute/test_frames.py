"""Rows come back as the kind, and with the types, that went in."""

import copy
import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal

GIVEN = {
    "id": [2**60 + 1, 2, 3],
    "age": [20, None, 50],
    "job": [None, "student", "clerk"],
    "pay": [10.25, 9.5, None],
    "kids": [1, None, 0],
    "owner": [False, True, None],
}


@pytest.fixture(scope="module")
def expected(staff):
    found = staff.impute(GIVEN).rows
    assert 18 <= found["age"][1] < 30 and found["pay"][2] == pytest.approx(40, abs=1)
    assert [found[n] for n in ("job", "kids", "owner")] == [
        ["student", "student", "clerk"],
        [1, 2, 0],
        [False, True, True],
    ]
    assert [type(own[1]) for own in found.values()] == [int, int, str, float, int, bool]
    return found


def records(columns):
    return pa.table(columns).to_pylist()


KINDS = {
    "records": records,
    "table": pa.table,
    "batch": pa.record_batch,
    "views": lambda own: pa.table(own | {"job": pa.array(own["job"], pa.string_view())}),
    "arrays": lambda own: {name: pa.array(values) for name, values in own.items()},
}


@pytest.mark.parametrize("kind", KINDS)
def test_lists_and_arrow(staff, expected, kind):
    given = KINDS[kind](GIVEN)
    before = copy.deepcopy(given)
    assert staff.impute(given).rows == KINDS[kind](expected)
    assert given == before


def test_rows_that_can_be_read_only_once(staff, expected):
    assert staff.impute(iter(records(GIVEN))).rows == records(expected)
    assert staff.impute(pa.table(GIVEN).to_reader()).rows == pa.table(expected)


@pytest.mark.parametrize(
    "convert",
    [
        lambda frame: frame.astype({"age": float, "kids": "float32", "owner": object}),
        lambda frame: frame.convert_dtypes(),
        lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
        lambda frame: frame.astype({"job": "category"}).convert_dtypes(),
    ],
)
def test_pandas_keeps_its_types_and_index(staff, expected, convert):
    given, wanted = (convert(pd.DataFrame(own, index=[7, 7, 1])) for own in (GIVEN, expected))
    assert_frame_equal(staff.impute(given).rows, wanted)
    assert given.isna().sum().sum() == 5


@pytest.mark.parametrize("job", [pl.String, pl.Categorical, pl.Enum(["student", "clerk"])])
def test_polars_keeps_its_types(staff, expected, job):
    types = {"job": job, "kids": pl.UInt8}
    given, wanted = (pl.DataFrame(own, schema_overrides=types) for own in (GIVEN, expected))
    found = staff.impute(given).rows
    assert found.equals(wanted) and found.schema == wanted.schema


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table, dict])
def test_absent_and_empty_columns_take_the_types_of_their_values(staff, make):
    found = staff.impute(make({"age": [20, 21], "job": [None, None]})).rows
    [row, _] = pa.table(found).to_pylist()
    assert row == {"age": 20, "job": "student", "kids": 2, "owner": True, "pay": row["pay"]}
    assert list(map(type, row.values())) == [int, str, int, bool, float]


def test_a_column_widens_only_for_values_that_it_cannot_hold(staff, people):
    mean = pytest.approx(people.age.mean())
    for make in (pa.table, pl.DataFrame, lambda own: pd.DataFrame(own, dtype="Int64")):
        found = staff.impute(make({"age": [20, None]}), "mode_or_mean").rows
        assert pa.table(found)["age"].to_pylist() == [20, mean]
    given = {"age": [60, 20], "job": pd.Categorical(["clerk", None], ordered=True)}
    jobs = staff.impute(pd.DataFrame(given)).rows.job
    assert (
        jobs.tolist() == jobs.cat.categories.tolist() == ["clerk", "student"] and jobs.cat.ordered
    )
    jobs = staff.impute(pa.table(pd.DataFrame(given))).rows["job"]
    assert jobs.to_pylist() == ["clerk", "student"] and jobs.type.ordered


def test_values_are_spelled_as_the_column_spells_them(create):
    day = datetime.date(2020, 1, 2)
    model = create(
        variables={"zip": ["007", "8"], "0": [1, 2], "day": [day], "price": [1.5]}, edges=[]
    )
    given = [{"zip": "8", 0: "2", "day": day, "price": Decimal("1.50")}, {0: ""}]
    assert model.impute(given).rows[1] == {
        "zip": "007",
        0: "1",
        "day": day,
        "price": Decimal("1.5"),
    }
    assert model.impute({}).rows == {"zip": "007", "0": 1, "day": "2020-01-02", "price": 1.5}
    arrays = model.impute({"0": np.array([2, np.nan]), "zip": np.array(["8", ""])}).rows
    assert (arrays["0"].tolist(), arrays["zip"].tolist()) == ([2.0, 1.0], ["8", "007"])


def test_no_rows_and_no_blanks(staff, people):
    assert staff.impute([]).rows == []
    for frame in (people[:0], people):
        assert_frame_equal(staff.impute(frame).rows, frame)


def test_decimals_stay_decimals(staff):
    given = pa.table({"pay": pa.array([Decimal("9.5"), None], pa.decimal128(5, 2))})
    pay = staff.impute(given).rows["pay"]
    assert pay.type == given["pay"].type
    assert float(pay[1].as_py()) == round(staff.impute({}).rows["pay"], 2)


def test_a_filled_version_is_not_taken_for_a_category_that_spells_the_same_number(create):
    model = create(variables={"version": ["3.1", "3.10"]})
    model.observe({"version": ["3.10"] * 9})
    rows = pd.DataFrame({"version": pd.Categorical(["3.1", None])})
    assert model.impute(rows).rows["version"].tolist() == ["3.1", "3.10"]
