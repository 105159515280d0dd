"""The options that say what matters, and what to slice by."""

from datetime import timedelta

import pytest

from prequent.options import Metric, Options
from prequent_client import InvalidArgumentError

STATUS = {"status": ["ok", "failed"], "os": ["ios", "android"]}


def test_a_metric_names_a_column_or_one_of_its_values():
    assert Metric.of("amount") == ("amount", None)
    assert Metric.of("url=a=b") == ("url", "a=b")
    assert Metric.of("x=1=yes", ["x=1"]) == ("x=1", "yes")
    assert Options().seconds_per_false_alert == 30 * 86_400


def test_they_are_kept(create):
    model = create(
        variables=STATUS,
        metrics=["status=failed"],
        dimensions="os",
        time_per_false_alert=timedelta(hours=2),
    )
    options = (model.info()).options
    assert (options["metrics"], options["dimensions"]) == (["status=failed"], ["os"])
    assert (
        Options(time_per_false_alert=options["time_per_false_alert"]).seconds_per_false_alert
        == 7200
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time_per_false_alert": "soon"}, "a duration such as"),
        ({"time_per_false_alert": "0d"}, "a duration such as"),
        ({"time_per_false_alert": 30}, "time_per_false_alert"),
        ({"metrics": ["status="]}, "a column and a value"),
        ({"dimensions": ["os", "os"]}, "twice"),
        ({"metrics": ["a=1"], "ignore": ["a"]}, "both in `metrics` and in `ignore`"),
        ({"dimensions": ["at"], "time": "at"}, "is the `time`"),
        ({"dimensions": ["oss"], "variables": STATUS}, "did you mean 'os'"),
        ({"metrics": ["status=faild"], "variables": STATUS}, "did you mean 'failed'"),
        ({"metrics": ["status"], "variables": STATUS}, "as in 'status=ok'"),
        ({"metrics": ["a=1"], "columns": {"a": "number"}}, "a column of numbers"),
    ],
)
def test_bad_values_are_refused(create, options, message):
    with pytest.raises(InvalidArgumentError, match=message):
        create(**options)


def test_a_dimension_is_a_category_and_a_misspelling_gets_a_warning(create):
    model = create(warmup=200, dimensions=["build", "shop"], metrics=["amont", "status=faild"])
    model.observe(
        [
            {"build": i * 7 % 40, "shop": f"s{i}", "amount": i * 37 % 101 / 3, "status": status}
            for i, status in enumerate(["ok", "failed"] * 100)
        ]
    )
    info = model.info()
    assert "39" in info.variables["build"]
    assert "shop" in info.variables
    assert len(info.warnings) == 2
    assert "did you mean 'amount'" in info.warnings[0]
    assert "did you mean 'failed'" in info.warnings[1]


@pytest.mark.parametrize("rows_before", [50, 200], ids=["in the warm-up", "after it"])
def test_an_update_takes_a_metric_on_a_name_with_an_equals_sign(create, rows_before):
    rows = [{"a=b": n % 97 / 2, "c=d": "xy"[n % 3 > 0]} for n in range(400)]
    model = create(warmup=100)
    model.observe(rows[:rows_before])
    model.update(metrics=["a=b", "c=d=x"])
    model.observe(rows[rows_before:])
    assert (model.info().kinds.keys() & {"a", "c"}, model.info().warnings) == (set(), [])
    found = model.diff(before=(0, 100), after=(100, 400)).metric
    assert found.before == pytest.approx(sum(row["a=b"] for row in rows[:100]) / 100)
