"""Two windows of a live model: by their rows, and by their sums once the rows are gone."""

import pyarrow as pa
import pytest

from prequent_client import AsyncClient, InvalidArgumentError, NotFoundError
from tests.service.diff.support import (
    EDGES,
    FAULT,
    METRIC,
    assert_explains_the_fault,
    orders,
    rate,
    timed,
)

A_DAY = 6_000


@pytest.fixture(scope="module")
def days():
    return [timed(orders(A_DAY, day, **FAULT if day >= 4 else {}), day, 1) for day in range(8)]


@pytest.fixture(scope="module")
def old(create, days):
    """It retains only its last day and a half."""
    model = create(metrics=[METRIC], retain_rows=A_DAY * 3 // 2, graph_updates="never")
    for day in days:
        model.observe(day)
    return model


@pytest.fixture(scope="module")
def recent(create, days):
    model = create(metrics=[METRIC], edges=[*EDGES, ("country", "amount")])
    model.observe(days[3])
    model.observe(days[4])
    return model


async def test_times_and_rows_give_the_answer_of_the_tables_themselves(client, recent, days):
    found = recent.diff(before=("2026-03-05", "2026-03-06"), after=("2026-03-06", None))
    assert_explains_the_fault(found, days[3], days[4])
    assert found == recent.diff(range(A_DAY), (A_DAY, 10**9))
    edges = [*EDGES, ("country", "amount")]
    assert found == client.diff(days[3], days[4], metric=METRIC, edges=edges, time="at")
    async with AsyncClient(client.address) as waiting:
        model = await waiting.model(recent.name)
        assert found == await model.diff((None, A_DAY), (A_DAY, None))


def test_the_models_own_question_can_be_changed(recent):
    windows = (0, A_DAY), (A_DAY, None)
    assert recent.diff(*windows, metric="amount").metric.name == "amount"
    found = recent.diff(*windows, metric="", ignore="amount", dimensions="country")
    assert (found.metric, "amount" in found.ranking) == (None, False)
    assert {cause.node: cause.severity for cause in found.causes}["country"] == "low"


def test_a_hidden_node_and_a_warm_up_are_no_obstacle(create):
    before, after = orders(400, 0).select(["status"]), orders(400, 1, 0.8, 0.7).select(["status"])
    states = {"mood": ["calm", "busy"], "status": ["ok", "failed"]}
    for model in (create(variables=states, edges=[("mood", "status")]), create()):
        model.observe(before)
        model.observe(after)
        assert [cause.node for cause in model.diff((0, 400), (400, 800)).causes] == ["status"]


def test_older_windows_are_compared_by_their_sums(old, days):
    found = old.diff(("2026-03-03", "2026-03-06"), ("2026-03-06", "2026-03-09"))
    assert_explains_the_fault(found, pa.concat_tables(days[1:4]), pa.concat_tables(days[4:7]))
    assert "3 daily sums with 3" in found.notes[0]
    assert found == old.diff((A_DAY, 4 * A_DAY), (4 * A_DAY, 7 * A_DAY))

    found = old.diff(("2026-03-05", "2026-03-06"), ("2026-03-06", "2026-03-07"))
    assert "24 hourly sums" in found.notes[0]
    assert (found.ranking[0], found.metric.after) == ("status", pytest.approx(rate(days[4])))
    assert not old.diff(("2026-03-03", "2026-03-04"), ("2026-03-04", "2026-03-05")).causes


def test_a_window_that_is_mostly_retained_says_what_it_lacks(old):
    found = old.diff(("2026-03-08T06:00", "2026-03-09"), ("2026-03-09", None))
    assert (found.rows_before, found.rows_after, found.causes) == (A_DAY // 2, A_DAY, [])
    assert "rows before, only the last 3,000 are retained" in found.notes[0]


@pytest.mark.parametrize(
    ("before", "after", "words"),
    [
        (("2025-01-01", "2025-02-01"), (0, None), "`before` has no rows.*retains rows 39,000 to"),
        ((0, 9), ("2027-01-01", None), "`after` has no rows.*daily sums run from 2026-03-02"),
        ((9_000, 9_010), (9_010, 9_020), "`before` are no longer retained.*fewer than 5"),
        ((0, 20), (10, 30), "overlap, in rows 10 to 19"),
        ((5, 2), (7, 9), "the end of `before` is 2, but must be at least 5"),
        ((0, 5), ("2026-03-09", "2026-03-08"), "`after`: `end_time` must not come before"),
        ("2026-03-03", (0, 5), "`before` is a pair of rows or times"),
        (("last week", None), (0, 5), "cannot be 'last week'"),
    ],
)
def test_a_window_that_cannot_be_had_says_why(old, before, after, words):
    with pytest.raises(InvalidArgumentError, match=words):
        old.diff(before, after)


def test_a_model_without_times_has_only_its_rows(client, create):
    model = create(variables={"status": ["ok", "failed"]}, edges=[], retain_rows=100)
    model.observe(orders(400, 0).select(["status"]))
    with pytest.raises(InvalidArgumentError, match="keeps no sums, as it has no time column"):
        model.diff((0, 100), (300, 400))
    with pytest.raises(InvalidArgumentError, match="no time column; give a row"):
        model.diff(("2026-03-02", None), (300, 400))
    client.delete_model(model.name)
    with pytest.raises(NotFoundError):
        model.diff((0, 100), (300, 400))
