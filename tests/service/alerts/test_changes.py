from collections import Counter

import numpy as np
import pytest
from scipy.stats import chi2_contingency

from prequent_client import AsyncClient, InvalidArgumentError, NotFoundError

VARIABLES = {"a": ["0", "1"], "b": ["0", "1", "2"], "c": ["x", "y", "z"]}
EDGES = [("a", "c"), ("b", "c")]
CHANGED_AT = 1_500


@pytest.fixture(scope="module")
def rows():
    random = np.random.default_rng(3)
    drawn = []
    for number in range(3_000):
        row = {name: str(random.choice(states)) for name, states in VARIABLES.items()}
        if number >= CHANGED_AT and (row["a"], row["b"]) == ("1", "2"):
            row["c"] = "z"
        drawn.append({name: own if random.random() > 0.05 else None for name, own in row.items()})
    return drawn


def fed(create, rows, **options):
    model = create(variables=VARIABLES, edges=EDGES, **options)
    for start in range(0, len(rows), 700):
        model.observe(rows[start : start + 700])
    return model


def tally(rows, given=None):
    found = Counter(row["c"] for row in rows if given in (None, (row["a"], row["b"])))
    return {state: found[state] for state in VARIABLES["c"]}


def test_the_counts_are_those_of_the_rows_and_the_planted_change_comes_first(create, rows):
    change = fed(create, rows).change("c", CHANGED_AT, 2_500)
    before, after = rows[:CHANGED_AT], rows[CHANGED_AT:2_500]
    assert (change.before, change.after) == (range(CHANGED_AT), range(CHANGED_AT, 2_500))
    assert (change.overall.before, change.overall.after) == (tally(before), tally(after))
    assert change.blank_before == sum(row["c"] is None for row in before)
    assert change.blank_after == sum(row["c"] is None for row in after)
    assert (change.parents, len(change.configurations)) == (["a", "b"], 6)
    assert next(iter(change.configurations)) == ("1", "2")
    for given, own in change.configurations.items():
        assert (own.before, own.after) == (tally(before, given), tally(after, given))
        table = [list(own.before.values()), list(own.after.values())]
        assert own.deviance == pytest.approx(chi2_contingency(table, False, 0).statistic)


def test_it_uses_the_graph_of_that_time(create, rows):
    model = fed(create, rows[:2_600])
    then = model.change("c", CHANGED_AT, 2_500)
    model.set_edges([("a", "c")])
    model.observe(rows[2_600:])
    assert model.change("c", CHANGED_AT, 2_500) == then
    assert model.change("c", CHANGED_AT).parents == ["a"]


def test_it_reaches_only_the_retained_rows(create, rows):
    model = fed(create, rows, retain_rows=2_000)
    assert model.change("c", CHANGED_AT).overall.before == tally(rows[1_000:CHANGED_AT])
    assert model.change("c", 1_000).configurations == {}
    for row, end_row, words in [(999, None, "older"), (3_000, None, "only"), (2_000, 0, "after")]:
        with pytest.raises(InvalidArgumentError, match=words):
            model.change("c", row, end_row)
    with pytest.raises(NotFoundError, match="no node"):
        model.change("d", CHANGED_AT)


async def test_the_async_client_agrees(client, create, rows):
    model = fed(create, rows)
    async with AsyncClient(client.address) as other:
        twin = await other.model(model.name)
        assert await twin.change("c", 900) == model.change("c", 900)


def test_the_monitors_give_the_level_of_an_alert(create, rows):
    model = fed(create, rows, rows_per_false_alert=1e5)
    assert model.monitors().alert_evidence == pytest.approx(np.log(1.5 * 1e5 * 3))
