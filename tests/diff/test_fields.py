"""Fields that differ, columns that are left out, and questions that cannot be answered."""

import numpy as np
import pandas as pd
import pytest

from prequent.errors import InvalidInput
from tests.diff.tables import diff, named, shop

BEFORE, AFTER = shop(1, 600), shop(2, 600)


def test_the_respelled_incomes_are_all_that_differs_in_adult(data):
    train, test = (pd.read_csv(data / f"streams/adult_{part}.csv.gz") for part in ("train", "test"))
    found = diff(train, test)
    assert named(found) == [("income", {})]
    assert '"<=50K" is now "<=50K." and ">50K" is now ">50K."' in found.causes[0].summary
    assert (found.fields, found.downstream) == ((), ())


def test_a_change_is_found_behind_a_renaming():
    after = shop(2, 3_000, failing=lambda table, usual: np.where(table.os == "web", 0.4, usual))
    found = diff(shop(1, 3_000), after.assign(os=after.os + "_v2"))
    assert named(found) == [("os", {}), ("status", {"os": ("web_v2",)})]
    assert '"web" is now "web_v2"' in found.causes[0].summary


def test_fields_that_came_went_or_changed_type_are_listed_apart():
    after = AFTER.assign(amount=AFTER.amount.astype(str) + " USD", coupon="x", gateway=None)
    found = diff(BEFORE, after.drop(columns="os"))
    assert [(each.name, each.event, each.severity) for each in found.fields] == [
        ("amount", "retyped", "high"),
        ("coupon", "came", "low"),
        ("gateway", "went", "high"),
        ("os", "went", "high"),
    ]
    assert found.causes == ()
    assert set(found.ranking) == {"country", "version", "merchant", "status"}


def test_a_rare_field_may_be_absent_from_a_few_rows():
    before = BEFORE.assign(note=np.where(BEFORE.index % 20, None, "gift"))
    assert diff(before, AFTER[:5]).fields == ()


def test_identifiers_and_times_are_left_out_in_any_order():
    def labelled(table, start):
        seconds = 1_780_000_000 + 7 * np.arange(start, start + len(table))
        keys = [f"key-{row}" for row in range(len(table))]
        return table.assign(key=keys, stamp=seconds, at=pd.to_datetime(seconds, unit="s"))

    sides = [labelled(BEFORE, 0), labelled(AFTER, 1_000)]
    found = diff(*(side.sample(frac=1, random_state=1) for side in sides), ignore=frozenset(["os"]))
    assert dict(found.ignored).keys() == {"order", "key", "stamp", "at", "os"}
    assert found.causes == ()


def test_the_calendar_is_no_news_but_a_rate_by_the_week_is():
    found = diff(
        BEFORE.assign(month=3, hours_per_week=40), AFTER.assign(month=4, hours_per_week=20)
    )
    assert named(found) == [("hours_per_week", {})]
    assert "month" in dict(found.ignored)


@pytest.mark.parametrize(
    ("name", "then", "now"),
    [("hr", 70, 110), ("HR", "NORMAL", "HIGH"), ("orders_last_month", 2, 9), ("wait_day", 0.5, 3)],
)
def test_a_measure_that_is_named_like_the_calendar_is_compared(name, then, now):
    assert named(diff({name: [then] * 90 + [now] * 10}, {name: [now] * 100})) == [(name, {})]


@pytest.mark.parametrize("infinity", [np.inf, -np.inf])
def test_infinities_among_numbers_are_named(infinity):
    after = AFTER.assign(amount=AFTER.amount.mask(np.arange(600) % 5 == 0, infinity))
    [cause] = diff(BEFORE, after).causes
    assert cause.summary.startswith("amount changed: it was infinite in 120 of 600 rows")


def test_a_time_column_that_went_is_named():
    before = BEFORE.assign(at=pd.date_range("2026-03-02", periods=600, freq="min"))
    [field] = diff(before, AFTER, time="at").fields
    assert (field.name, field.event) == ("at", "went")


def test_too_few_rows_are_said_to_be_so():
    found = diff({"x": [1.5, 2.5, 3.5]}, {"x": [70.5, 80.5]})
    assert found.causes == ()
    assert "none can be found" in found.notes[0]


@pytest.mark.parametrize(
    ("after", "asked", "words"),
    [
        (AFTER[:0], {}, "after has no rows"),
        ({"x": [1], "y": [2]}, {}, "unrelated, since they share no column"),
        ({"os": ["web"], "x": [1], "y": [2]}, {}, "share only 'os'"),
        (AFTER, {"metric": "amont"}, "no column 'amont'; did you mean 'amount'"),
        (AFTER, {"metric": "status=faild"}, "'faild' in column 'status'; did you mean 'failed'"),
        (AFTER, {"metric": "status"}, "has no mean.*'status=paid'"),
        (AFTER, {"metric": "amount", "ignore": frozenset(["amount"])}, "cannot be in `ignore`"),
        (AFTER.drop(columns="amount"), {"metric": "amount"}, "amount is gone"),
        (AFTER, {"edges": (("os", "state"),)}, "no column 'state'"),
        (AFTER, {"edges": (("os", "status"), ("status", "os"))}, "cycle"),
        (AFTER, {"dimensions": frozenset(["city"])}, "no column 'city'"),
        (AFTER, {"time": "os"}, "holds no times"),
        (AFTER, {"ignore": frozenset(AFTER) - {"order"}}, "no column to compare"),
        ({f"c{n}": [1] for n in range(2_001)}, {}, "at most 2,000"),
    ],
)
def test_what_cannot_be_answered_is_refused_with_the_cause(after, asked, words):
    with pytest.raises(InvalidInput, match=words):
        diff(BEFORE, after, **asked)


def test_awkward_cells_give_an_answer_with_only_finite_figures():
    random = np.random.default_rng(3)
    makers = [
        lambda rows: random.choice([1e308, -1e308, np.inf, np.nan, 0, 1e-320], rows),
        lambda rows: np.zeros(rows),
        lambda rows: random.normal(50, 1e-9, rows),
        lambda rows: np.where(random.random(rows) < 0.9, 0, random.lognormal(0, 9, rows)),
        lambda rows: random.choice(["a", " a", "", "TRUE", "1", "x" * 999], rows),
    ]
    for _ in range(40):
        sizes = random.choice([1, 5, 200], 2)
        found = diff(*({name: random.choice(makers)(rows) for name in "abc"} for rows in sizes))
        assert "nan" not in repr(found)
        assert all(np.isfinite(cause.evidence) and 0 <= cause.size <= 1 for cause in found.causes)
