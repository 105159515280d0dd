"""Single queries through a server, against enumeration."""

import math

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from prequent_client import (
    AsyncClient,
    InvalidArgumentError,
    LimitExceededError,
    NotFoundError,
    WarmingUpError,
)

SEEN, SET, SOFT = {"dysp": "yes"}, {"bronc": "no"}, {"xray": [0.9, 0.3]}


def test_marginals_and_joints(asia, joint):
    known = {"do": SET, "soft_evidence": {"xray": {"no": 0.3, "yes": 0.9}}}
    answer = asia.query(evidence=SEEN, **known)
    assert answer.exact and answer.lower is None and len(answer) == 6
    for node, chances in answer.items():
        assert_allclose(list(chances.values()), joint.posterior([node], SEEN, SET, SOFT))
    both = asia.query(["tub", "smoke"], SEEN, joint=True, do=SET, soft_evidence=SOFT)
    assert both["yes", "no"] == pytest.approx(
        joint.posterior(["tub", "smoke"], SEEN, SET, SOFT)[0, 1]
    )
    assert asia.query("smoke", do={}) == {"smoke": {"yes": 0.5, "no": 0.5}}


def test_most_probable_and_probability_of_evidence(asia, joint):
    table, best = joint(SEEN, SET), asia.most_probable(SEEN, do=SET)
    assert joint(best, SET).sum() == pytest.approx(table.max())
    assert best.probability == pytest.approx(table.max() / table.sum())
    assert float(asia.evidence_probability(SEEN, do=SET)) == pytest.approx(table.sum())


def test_explanations(asia, joint):
    row = {"smoke": "no", "lung": "yes", "xray": "no"}
    found = asia.explain(row)
    assert next(iter(found)) == "lung" and found["lung"].expected == "no"
    chance = joint.posterior(["lung"], {"smoke": "no", "xray": "no"})[0]
    assert found["lung"].surprise == pytest.approx(-math.log(chance))
    apart = math.prod(joint(dict([cell])).sum() for cell in row.items())
    assert found.conflict == pytest.approx(math.log(apart / joint(row).sum()))
    frame = pd.DataFrame([row | {"tub": None}])
    assert asia.explain(frame) == asia.explain(frame.iloc[0]) == found
    assert asia.explain({"lung": "yes", "either": "no"}).impossible


def test_intervals_are_the_dirichlets(create):
    coin = create(variables={"coin": ["heads", "tails"]}, prior="k2", forgetting="never")
    coin.observe({"coin": ["heads"] * 7 + ["tails"] * 3})
    answer = coin.query("coin", level=0.8, draws=5000)
    bounds = answer.lower["coin"]["heads"], answer.upper["coin"]["heads"]
    assert_allclose(bounds, stats.beta(8, 4).interval(0.8), atol=0.015)


def test_evidence_means_what_it_means_in_rows(mixed):
    def level(**evidence):
        return mixed.query("level", evidence)["level"]

    assert level(flag=True) == level(flag="TRUE") != level(flag=False)
    assert level(size=4) == level(size="0") == level(size="[0, 10)") != level(size=10)
    assert level(city="Lima") == level(city="other") != level(city="Oslo")
    assert level(size=None, flag=np.nan, id=7) == level()
    assert mixed.query("flag", {"level": 1}) == mixed.query("flag", {"level": "1.0"})
    row = {"flag": True, "size": 4.5, "city": "Lima"}
    assert level(**row) == pytest.approx(mixed.predict([row], "level")[0])


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"nodes": ["smok"]}, NotFoundError, "did you mean 'smoke'"),
        ({"nodes": ["tub", "tub"]}, InvalidArgumentError, "twice"),
        ({"evidence": {"smoke": 1}}, InvalidArgumentError, "'smoke' cannot be '1'.*'yes', 'no'"),
        ({"evidence": {"smoke": ["yes"]}}, InvalidArgumentError, "column 'smoke'"),
        ({"evidence": "smoke"}, InvalidArgumentError, "a dict"),
        ({"evidence": {"lung": "yes", "either": "no"}}, InvalidArgumentError, "impossible"),
        ({"do": {"smoke": None}}, InvalidArgumentError, "cannot be blank"),
        ({"soft_evidence": {"xray": {"yes": 1}}}, InvalidArgumentError, "each of its states"),
        ({"soft_evidence": {"xray": [1, -1]}}, InvalidArgumentError, "not negative"),
        ({"soft_evidence": {"xray": 0.5}}, InvalidArgumentError, "wrong form"),
        ({"level": 0}, InvalidArgumentError, "between 0 and 1"),
        ({"jiont": True}, InvalidArgumentError, "no option 'jiont'"),
    ],
)
def test_refusals(asia, arguments, error, message):
    with pytest.raises(error, match=message):
        asia.query(**arguments)


def test_a_warming_model_says_so(create):
    model = create()
    for ask in (model.query, lambda: model.sample(1), lambda: model.predict([{"a": 1}], "a")):
        with pytest.raises(WarmingUpError):
            ask()


def test_past_the_limit_a_query_is_refused_or_sampled(dense):
    evidence = {f"v{node}": 0 for node in range(290, 299)}
    with pytest.raises(LimitExceededError, match=r"cells.*allow sampling"):
        dense.query("v299", evidence)
    with pytest.raises(LimitExceededError, match="marginals instead"):
        dense.most_probable()
    answer = dense.query("v299", evidence, allow_sampling=True, draws=2500)
    error = answer.standard_errors["v299"]["0"]
    assert not answer.exact and error == pytest.approx(0.01, rel=0.05)
    assert answer["v299"]["0"] == pytest.approx(0.5, abs=4 * error)
    found = dense.evidence_probability(evidence, allow_sampling=True, draws=100)
    assert found.probability == pytest.approx(0.5**9) and found.standard_error is not None


async def test_the_async_client_agrees(client, asia):
    rows = [SEEN, {"smoke": "no"}]
    async with AsyncClient(client.address) as other:
        twin = await other.model(asia.name)
        for call in ("most_probable", "evidence_probability", "explain"):
            assert await getattr(twin, call)(SEEN) == getattr(asia, call)(SEEN)
        assert await twin.query(["tub"], SEEN, do=SET) == asia.query(["tub"], SEEN, do=SET)
        assert list(await twin.posteriors(rows)) == list(asia.posteriors(rows))
        assert list(await twin.predict(rows, "tub")) == list(asia.predict(rows, "tub"))
        assert await twin.sample(500, seed=1) == asia.sample(500, seed=1)
        with pytest.raises(InvalidArgumentError, match=r"row 2: .* impossible"):
            await twin.posteriors([*rows, {"lung": "yes", "either": "no"}])
