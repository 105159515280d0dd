import asyncio
import json

import pyarrow as pa
import pytest

import prequent
from prequent.cli.app import run
from prequent_client import AsyncClient, InvalidArgumentError, NotFoundError, WarmingUpError
from tests.model.ensemble.support import EXACT, LINKED, VARIABLES, lawn, log_likelihood, orders

ROWS = lawn(601)


@pytest.fixture(scope="module")
def fed(create):
    def feed(rows, **options):
        model = create(**options)
        model.observe(rows)
        return model.name

    return feed


@pytest.fixture(scope="module")
def pair(fed):
    return fed(ROWS, edges=LINKED, **EXACT), fed(ROWS, edges=[], **EXACT)


def gain(rows):
    return log_likelihood(rows, "wet", ["rain"]) - log_likelihood(rows, "wet")


def test_the_factor_is_the_ratio_of_marginal_likelihoods(client, pair):
    found = client.compare(*pair)
    assert (found.first_row, found.rows, found.left_out) == (0, len(ROWS), {})
    for own in (found.total, found.nodes["wet"]):
        assert own.log_bayes_factor == pytest.approx(gain(ROWS))
        for lower, upper in (own.percentile, own.bootstrap_t):
            assert 0 < lower < own.log_bayes_factor < upper
        assert own.p_value < 0.01
    assert found.nodes["coin"].log_bayes_factor == pytest.approx(0, abs=1e-9)
    assert found.nodes["coin"].p_value == 1
    later = client.compare(*reversed(pair), first_row=500)
    assert later.total.log_bayes_factor == pytest.approx(gain(ROWS[:500]) - gain(ROWS))


def test_only_rows_that_both_scored_and_retain_count(client, fed, pair):
    shorter = fed(ROWS[:300], edges=[], retain_rows=100, **EXACT)
    found = client.compare(pair[0], shorter)
    assert (found.first_row, found.rows) == (200, 100)
    assert found.total.log_bayes_factor == pytest.approx(gain(ROWS[:300]) - gain(ROWS[:200]))


def test_a_trimmed_log_still_covers_the_retained_rows(client, create):
    models = [create(edges=edges, retain_rows=3_000, **EXACT) for edges in (LINKED, [])]
    rows = pa.Table.from_pylist(lawn(7_000))
    first, second = ([model.observe(rows) for _ in range(5)][-1].log_score for model in models)
    found = client.compare(*(model.name for model in models))
    assert (found.first_row, found.rows) == (32_000, 3_000)
    assert found.total.log_bayes_factor == pytest.approx((second - first)[-3_000:].sum())


def test_warm_ups_refits_and_new_states_are_replayed(client, create):
    rows = orders(4_300)
    models = [create(warmup=500, forgetting=memory) for memory in ("never", 50)]
    first, second = (model.observe(rows).log_score[500:].sum() for model in models)
    assert models[0].info().version > 1
    found = client.compare(*(model.name for model in models))
    assert (found.first_row, found.rows) == (500, 3_800)
    assert found.total.log_bayes_factor == pytest.approx(second - first)


def test_a_rollback_is_replayed(client, create):
    models = [create(edges=LINKED, **EXACT) for _ in range(2)]
    for model in models:
        model.observe(ROWS[:50])
    models[1].rollback(10)
    first, second = (model.observe(ROWS[50:100]).log_score.sum() for model in models)
    found = client.compare(*(model.name for model in models))
    assert found.total.log_bayes_factor == pytest.approx(second - first)


def test_batching_the_form_of_rows_and_a_restart_change_nothing(client, pair, tmp_path):
    with prequent.local(tmp_path / "own.db") as own:
        own.create_model("a", edges=LINKED, **EXACT).observe(pa.Table.from_pylist(ROWS))
        model = own.create_model("b", edges=[], **EXACT)
        for start in range(0, len(ROWS), 37):
            model.observe(ROWS[start : start + 37])
    with prequent.local(tmp_path / "own.db") as own:
        assert own.compare("a", "b", seed=3) == client.compare(*pair, seed=3)
        assert own.compare("a", "b", seed=4) != client.compare(*pair, seed=3)


def test_different_rows_are_refused(client, fed, pair):
    rows = [*ROWS[:41], ROWS[41] | {"coin": None}, *ROWS[42:]]
    with pytest.raises(InvalidArgumentError, match="row 41 differs in 'coin'"):
        client.compare(pair[0], fed(rows, edges=[], **EXACT))


def test_different_states_are_refused_unless_left_out(client, fed, pair):
    variables = VARIABLES | {"coin": ["no", "yes", "edge"], "wet": ["yes", "no"]}
    other = fed(ROWS[:100], edges=[], **EXACT | {"variables": variables})
    with pytest.raises(InvalidArgumentError, match="do not forecast 'coin' alike"):
        client.compare(pair[0], other)
    found = client.compare(pair[0], other, leave_out="coin")
    assert (list(found.nodes), list(found.left_out)) == (["rain", "wet"], ["coin"])
    assert found.total.log_bayes_factor == pytest.approx(gain(ROWS[:100]))


def test_different_bins_are_refused(client, fed):
    names = [fed(orders(60), warmup=20, columns={"amount": [edge]}) for edge in (0.0, 1.0)]
    with pytest.raises(InvalidArgumentError, match="do not forecast 'amount' alike"):
        client.compare(*names)


def test_a_node_with_a_blank_parent_is_left_out_but_the_total_is_exact(client, create):
    rows = [row | {"rain": None} if n % 9 == 0 else row for n, row in enumerate(ROWS[:100])]
    models = [create(edges=edges, **EXACT) for edges in (LINKED, [])]
    first, second = (model.observe(rows).log_score.sum() for model in models)
    found = client.compare(*(model.name for model in models))
    assert list(found.left_out) == ["wet"]
    assert found.total.log_bayes_factor == pytest.approx(second - first)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"level": 1.0}, "level"),
        ({"resamples": 5}, "resamples"),
        ({"bootstrap": "autoregresive"}, "did you mean 'autoregressive'"),
        ({"bootstrap": "autoregressive", "block_rows": 5}, "takes no block_rows"),
        ({"block_rows": 0}, "at least 1"),
        ({"block_rows": 300}, "at most 74"),
        ({"first_row": 599}, "needs 8 rows"),
        ({"leave_out": ["wett"]}, "did you mean 'wet'"),
        ({"leave_out": list(VARIABLES), "first_row": 590}, "no column is left"),
        ({"seed": -1}, "seed cannot be"),
        ({"sead": 1}, "no option 'sead'"),
    ],
)
def test_bad_options_are_refused(client, pair, options, message):
    with pytest.raises(InvalidArgumentError, match=message):
        client.compare(*pair, **options)


def test_an_absent_or_warming_model_is_named(client, create, pair):
    with pytest.raises(NotFoundError, match="nobody"):
        client.compare(pair[0], "nobody")
    with pytest.raises(WarmingUpError, match=(name := create().name)):
        client.compare(pair[0], name)


def test_the_async_client_and_the_command_agree(client, pair, capsys):
    async def compare():
        async with AsyncClient(client.address) as other:
            return await other.compare(*pair, first_row=550)

    found = client.compare(*pair, first_row=550)
    assert asyncio.run(compare()) == found
    command = ["compare", *pair, "--first-row", "550", "--server", client.address]
    assert run([*command, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["total"]["p_value"] == found.total.p_value
    assert run(command) == 0
    assert "51 rows from row 550" in capsys.readouterr().out


def test_the_autoregressive_bootstrap_agrees_with_blocks_on_independent_rows(client, pair, capsys):
    blocks, found = (client.compare(*pair, bootstrap=name) for name in (None, "autoregressive"))
    assert (blocks.bootstrap, found.bootstrap) == ("moving_block", "autoregressive")
    assert found.total.bootstrap_t == pytest.approx(blocks.total.bootstrap_t, rel=0.1)
    assert found.total.bootstrap_t != blocks.total.bootstrap_t
    assert (found.block_rows, found.nodes["coin"].p_value) == (0, 1)
    assert run(["compare", *pair, "--bootstrap", "autoregressive", "--server", client.address]) == 0
    assert "601 rows from row 0, as an autoregression" in capsys.readouterr().out
