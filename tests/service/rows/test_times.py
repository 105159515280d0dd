"""Event times in place of rows' numbers."""

from datetime import date, timedelta

import numpy as np
import pytest

from prequent_client import InvalidArgumentError
from prequent_client.v1 import retained_pb2
from tests.service.alerts.traffic import OPTIONS, at, orders
from tests.service.support import LAWN, lawn_rows, refusal


@pytest.fixture(scope="module")
def shop(create):
    model = create(**OPTIONS, retain_rows=6_000)
    model.observe(orders(0, 12_000))
    return model


@pytest.mark.parametrize("row", [6_000, 6_001, 7_777, 11_968, 11_999])
def test_a_time_is_the_first_row_at_or_after_it(shop, row):
    text = (at(row) + timedelta(hours=2)).strftime("%Y-%m-%d %H:%M:%S+02:00")
    naive = at(row - 0.5).replace(tzinfo=None)
    for time in (at(row), text, naive, np.datetime64(naive)):
        assert shop.rows(first_row=time).row_numbers[0] == row
        assert shop.change("status", time) == shop.change("status", row)


def test_a_range_is_cut_to_what_there_is(shop):
    assert len(shop.rows(first_row=date(2020, 1, 1), end_row=at(6_010))) == 10
    assert len(shop.rows(first_row=at(11_990), end_row="2030-01-01")) == 10
    assert len(shop.rows(first_row="2030-01-01")) == len(shop.history(first_row="2030-01-01")) == 0
    assert shop.change("status", at(7_000), at(7_100)).after == range(7_000, 7_100)


def test_history_has_times_and_takes_them(shop):
    whole = shop.history()
    assert all(point.time == at(rows - 1) for rows, point in whole.items())
    assert whole[12_000] == shop.monitors().total
    wanted = {rows: point for rows, point in whole.items() if 2_000 < rows <= 9_000}
    assert shop.history(first_row=at(2_000), end_row=at(9_000)) == wanted != {}
    assert shop.history(first_row=2_000, end_row=9_000) == wanted


def test_a_search_a_comparison_and_a_rollback_take_times(client, create, cli):
    model, other = create(**OPTIONS), create(**OPTIONS)
    for each in (model, other):
        each.observe(orders())
    assert client.compare(model.name, other.name, first_row=at(1_234)).first_row == 1_234
    assert model.test_independence("os", "status", first_row=at(2_500)).rows == 500
    found = cli(
        "rows", model.name, "--first-row", "2026-03-02T00:49:50", "--end-row", 2_992, "--json"
    )
    assert found.json["row_numbers"] == [2_990, 2_991]
    assert "2026-03-02 00:49:59 UTC" in cli("history", model.name, "--first-row", "2026-03-02").out
    assert "neither a row's number nor a time" in cli("rollback", model.name, "soon").err
    assert cli("rollback", model.name, at(2_222).isoformat()).code == 0
    other.rollback(2_222)
    assert model.table("status").counts.tolist() == other.table("status").counts.tolist()


def test_late_rows_do_not_move_the_bound(create):
    model, rows = create(**OPTIONS), orders()
    rows.loc[::32, "at"] = rows["at"][::32].where(rows.index[::32] != 2_016, at(5))
    rows.loc[1_990, "at"] = at(2_900)
    model.observe(rows)
    assert model.rows(first_row=at(2_005)).row_numbers[0] == 2_005


def test_a_time_out_of_reach_is_refused(shop, create, stub):
    for time in ("2020-01-01", at(5_000), at(12_000)):
        for call in (shop.rollback, lambda time: shop.change("status", time)):
            with pytest.raises(InvalidArgumentError, match="from about 2026-03-02 01:40:00 UTC to"):
                call(time)
    with pytest.raises(InvalidArgumentError, match="or a time such as"):
        shop.rollback("yesterday")
    with pytest.raises(InvalidArgumentError, match="must not come before"):
        shop.rows(first_row=at(9_000), end_row=at(8_000))
    request = retained_pb2.ReadRowsRequest(model=f"models/{shop.name}", first_row=1)
    for words in ("not both", "years 1 to 9999"):
        request.first_time.seconds = 2**60
        assert words in str(refusal(lambda asked: list(stub.ReadRows(asked)), request))
        request.first_row = 0
    timeless = create(**LAWN)
    timeless.observe(lawn_rows(100))
    with pytest.raises(InvalidArgumentError, match="has no time column"):
        timeless.rollback("2026-03-02")
    assert [point.time for point in timeless.history().values()] == [None]
