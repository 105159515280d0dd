"""Merges, against counts made by hand and against one model that was fed every row."""

import itertools
import uuid

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import prequent
from prequent_client import AlreadyExistsError, InvalidArgumentError, NotFoundError
from prequent_client.v1.shards_pb2 import MergeModelsRequest
from tests.service.jobs.support import EXACT
from tests.service.replicas.test_sharing import db, join, pair, shares  # noqa: F401
from tests.service.support import LAWN, lawn_rows, raw_stub, until

ROWS = lawn_rows(300, phases=1)
STATES = {"a": "xy", "b": "pqr", "c": "klmn", "d": "uv"}
EDGES = [("a", "c"), ("b", "c"), ("c", "d"), ("a", "d")]


@pytest.fixture(scope="session")
def merge(client):
    return lambda *shards: client.merge(uuid.uuid4().hex, [shard.name for shard in shards])


@pytest.fixture(scope="session")
def shard(create):
    def make(rows=ROWS, **options):
        model = create(**EXACT | options)
        model.observe(rows)
        return model

    return make


def assert_same_tables(one, other):
    for node in one.monitors().mechanism:
        assert_array_equal(one.table(node).counts, other.table(node).counts)
        assert_allclose(one.table(node).probabilities, other.table(node).probabilities, rtol=1e-12)


@settings(max_examples=15)
@given(
    sizes=st.lists(st.integers(0, 60), min_size=1, max_size=4),
    prior=st.sampled_from(["per_row", "bdeu", "k2", "jeffreys"]),
    seed=st.integers(0, 1000),
)
def test_counts_add_up_in_any_order_and_the_prior_counts_once(create, merge, sizes, prior, seed):
    random, shards, parts = np.random.default_rng(seed), [], []
    for size in sizes:
        variables = {n: random.permutation([*STATES[n]]) for n in random.permutation([*STATES])}
        edges = random.permutation(EDGES).tolist()
        rows = pd.DataFrame({name: random.choice([*own], size) for name, own in STATES.items()})
        weights, is_set = random.integers(0, 9, size) / 4, random.random(size) < 0.3
        shards.append(
            create(variables=variables, edges=edges, prior=prior, ess=3, forgetting="never")
        )
        if size:
            shards[-1].observe(rows, weights=weights, do={"c": is_set})
        parts.append(rows.assign(weight=weights, is_set=is_set))
    merged, rows = merge(*shards), pd.concat(parts)
    assert merged.info().rows == sum(sizes)
    for node in STATES:
        table, counted = merged.table(node), rows[~rows.is_set] if node == "c" else rows
        family, states = [*table.parents, node], merged.info().variables
        sums = counted.groupby(family).weight.sum().to_dict()
        cells = itertools.product(*(states[name] for name in family))
        counts = np.reshape(
            [sums.get(cell if table.parents else cell[0], 0) for cell in cells], table.counts.shape
        )
        assert_array_equal(table.counts, counts)
        each = {"per_row": 3 / counts.shape[1], "bdeu": 3 / counts.size, "k2": 1, "jeffreys": 0.5}
        posterior = counts + each[prior]
        assert_allclose(table.probabilities, posterior / posterior.sum(axis=1, keepdims=True))


def test_a_merge_goes_on_as_one_model_would_through_a_restart_and_an_export(data, create, tmp_path):
    options = {"network": data / "networks/alarm.bif", "forgetting": "never"}
    rows = pd.DataFrame(create(**options).sample(30_000, seed=1))
    whole = create(**options)
    whole.observe(rows[:9000])
    with prequent.local(tmp_path / "own.db") as client:
        shards = [client.create_model(name, **options) for name in "abc"]
        for turn, own in enumerate(shards):
            own.observe(rows[turn:9000:3])
        before = shards[0].monitors()
        merged = client.merge("sum", ["a", "b", "c"])
        assert_same_tables(merged, whole)
        assert shards[0].monitors() == before
        assert (merged.monitors().rows, merged.monitors().total.rows) == (9000, 0)
        assert [own.reason for own in merged.versions()] == ["merged from 'a', 'b', 'c'"]
        assert {own.name: own.rows for own in client.list_models()}["sum"] == 9000
        first = merged.observe(rows[9000:10_000])
    with prequent.local(tmp_path / "own.db") as client:
        client.model("sum").export(tmp_path / "sum.prequent")
        copy = client.import_model("copy", tmp_path / "sum.prequent")
        rest = copy.observe(rows[10_000:])
        scores = np.concatenate([first.log_score, rest.log_score])
        assert_allclose(scores, whole.observe(rows[9000:]).log_score, rtol=1e-12)
        assert_same_tables(copy, whole)
        assert not copy.alerts()


def test_only_later_rows_are_retained(client, shard, merge):
    merged, twin = (merge(shard(), shard()) for _ in range(2))
    for own in (merged, twin):
        own.observe(ROWS)
    assert client.compare(merged.name, twin.name).rows == merged.search().result().rows == 300
    assert merged.history()
    with pytest.raises(InvalidArgumentError, match="only from 600 to 900"):
        merged.rollback(599)
    merged.rollback(600)
    assert_same_tables(merge(merged), shard(pd.concat([ROWS, ROWS])))


@pytest.mark.parametrize(
    "change",
    [
        lambda own: own.set_edges([]),
        lambda own: own.search(apply=True).result(),
    ],
)
def test_no_change_drops_the_shards_counts_unasked(client, shard, merge, tmp_path, change):
    merged = merge(shard(retain_rows=301), shard())
    merged.observe(ROWS)
    merged.export(path := tmp_path / "sum.prequent")
    for own in (merged, client.import_model(uuid.uuid4().hex, path)):
        with pytest.raises(InvalidArgumentError, match=r"none of the 600 rows .* would drop"):
            change(own)
        assert own.table("wet").counts.sum() == 900
    merged.observe(ROWS[:1])  # now it retains all that any model would
    change(merged)


def test_em_keeps_the_shards_counts(client, shard, merge, tmp_path):
    merged = merge(shard(), shard())
    merged.observe(ROWS)
    merged.export(path := tmp_path / "sum.prequent")
    counts = merged.table("wet").counts
    for model in (merged, client.import_model(uuid.uuid4().hex, path)):
        assert model.fit_em().result().rows == 300
        assert model.table("wet").counts == pytest.approx(counts)


def test_a_change_just_after_the_merge_is_found(shard, merge):
    rows = lawn_rows(8000)
    merged = merge(shard(rows[:2000]), shard(rows[2000:4000]))
    [alert] = merged.observe(rows[4000:4200]).alerts
    assert (alert.node, alert.kind) == ("wet", "mechanism")
    assert 4000 <= alert.changed_at <= alert.row < 4050


def test_a_wandering_stream_stays_known_as_one(shard, merge):
    rows = lawn_rows(60_000, phases=200)
    backwards = {"variables": {"wet": ["yes", "no"], "rain": ["no", "yes"]}}
    calm, wandering = shard(rows[:10]), shard(rows[:30_000], **backwards)
    assert wandering.alerts()
    assert not merge(calm, wandering).observe(rows[30_000:]).alerts


def test_inferred_states_bins_and_the_hour_merge_and_no_refit_undoes_it(shard, merge):
    random = np.random.default_rng(1)
    rows = pd.DataFrame({"kind": random.choice([*"abc"], 9000), "size": random.normal(size=9000)})
    rows["at"] = pd.date_range("2020-01-01", periods=9000, freq="min")
    options = {"variables": None, "columns": {"size": [-1, 1]}, "time": "at", "warmup": 100}
    options["edges"] = [("kind", "size"), ("at[hour]", "kind")]
    merged = merge(shard(rows[:500], **options), shard(rows[500:1000], **options))
    assert_same_tables(merged, shard(rows[:1000], **options))
    assert not merged.observe(rows[1000:]).alerts
    merged.observe(rows[-1:].assign(kind="new"))
    assert merged.table("size").counts.sum() == 9001
    assert "new" in merged.info().variables["kind"]


@pytest.mark.parametrize("cells", [1_000_000, 4_000])
def test_the_predictor_learns_from_every_shard(shard, merge, monkeypatch, cells):
    """The lawn follows the rain on one shard, and does the opposite on a larger one."""
    monkeypatch.setattr("prequent.service.transfer.merging._SAMPLED_CELLS", cells)
    rain = np.random.default_rng(0).choice(["no", "yes"], 4000)
    follows = pd.DataFrame({"rain": rain, "wet": rain})[:1000]
    opposes = pd.DataFrame({"rain": rain, "wet": np.where(rain == "no", "yes", "no")})[1000:]
    found = merge(shard(follows, target="wet"), shard(opposes)).predict([{"rain": "yes"}], "wet")
    assert found.probabilities[0, found.classes.index("yes")] == pytest.approx(0.25, abs=0.15)


@pytest.mark.parametrize("retain_rows", [0, 1000])
def test_a_counting_predictor_is_that_of_all_the_rows(shard, merge, retain_rows):
    options, more = {"target": "wet", "predictor": "naive_bayes"}, lawn_rows(500, seed=5, phases=2)
    merged = merge(shard(**options, retain_rows=retain_rows), shard(more))
    whole = shard(pd.concat([ROWS, more]), **options)
    found, expected = (model.predict(ROWS[:9], "wet").probabilities for model in (merged, whole))
    assert found == pytest.approx(expected)


def test_a_merged_predictor_has_a_record_of_its_own(client, shard, merge, tmp_path):
    first = shard(target="wet")
    merged = merge(first, shard(ROWS[:50]))
    merged.observe(ROWS[:7])
    assert (merged.monitors().target.rows, first.monitors().target.rows) == (7, 300)
    merged.export(path := tmp_path / "sum.prequent")
    assert client.import_model(uuid.uuid4().hex, path).monitors() == merged.monitors()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"forgetting": "auto"}, "forgetting is 'auto'"),
        ({"forgetting": "frozen"}, "forgetting is 'frozen'"),
        ({"forgetting": 500}, "forgetting is 500"),
        ({"edges": None}, "warming up"),
        ({"edges": [("wet", "rain")]}, "only one has the edge 'rain' -> 'wet'"),
        ({"edges": [("rain[t-1]", "wet")]}, r"previous values: 'rain\[t-1\]'"),
        ({"ess": 2}, "differ in their prior for 'rain'"),
        ({"prior": "bdeu"}, "differ in their prior for 'wet'"),
        ({"members": [{"forgetting": 100}, {"forgetting": 9}]}, "it has members"),
        ({"variables": None, "warmup": 10}, "only one declares its states"),
        ({"variables": LAWN["variables"] | {"wet": ["no", "yes", "damp"]}}, "states 'damp'"),
        ({"variables": LAWN["variables"] | {"sun": [0, 1]}}, "row 0 had a blank in 'sun'"),
        ({"variables": {"rain": ["no", "yes"]}, "edges": [], "ignore": ["wet"]}, "has 'wet'"),
    ],
)
def test_a_shard_that_does_not_fit_is_named_with_the_cause(client, shard, options, words):
    good, bad, name = shard(), shard(**options), uuid.uuid4().hex
    with pytest.raises(InvalidArgumentError, match=f"shard '{bad.name}' cannot be .*{words}"):
        client.merge(name, [good.name, bad.name])
    with pytest.raises(NotFoundError):
        client.model(name)


def test_inferred_bins_that_differ_are_refused(shard, merge):
    numbers = pd.DataFrame({"x": np.random.default_rng(1).normal(size=400)})
    options = {"variables": None, "edges": [], "warmup": 200}
    with pytest.raises(InvalidArgumentError, match="'x': the bins differ"):
        merge(shard(numbers[:200], **options), shard(numbers[200:], **options))


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda own: own.observe({"rain": "no"}), "its row 350 had a blank in 'wet'"),
        (lambda own: own.fit_em().result(), "EM replaced its counts at row 350"),
        (lambda own: own.set_edges([]), "at row 350 .* 'wet' rebuilt from only some"),
    ],
)
def test_a_flaw_is_remembered_until_a_rollback_undoes_it(tmp_path, shard, spoil, words):
    with prequent.local(tmp_path / "own.db") as client:
        own = client.create_model("a", **EXACT, retain_rows=100)
        own.observe(pd.concat([ROWS, ROWS[:50]]))
        spoil(own)
        own.observe(ROWS[:10])
        own.export(tmp_path / "a.prequent")
        client.import_model("copy", tmp_path / "a.prequent")
    with prequent.local(tmp_path / "own.db") as client:
        for name in ("a", "copy"):
            with pytest.raises(InvalidArgumentError, match=words):
                client.merge("sum", [name])
        client.model("a").rollback(300)
        assert_same_tables(client.merge("sum", ["a"]), shard())


def test_a_blank_in_the_warm_up_is_refused(shard, merge):
    rows = ROWS.assign(wet=ROWS.wet.mask(ROWS.index == 7))
    with pytest.raises(InvalidArgumentError, match="row 7 had a blank in 'wet'"):
        merge(shard(rows, variables=None, warmup=50))


def test_a_graph_that_was_rebuilt_from_every_row_merges(shard, merge):
    late = shard(ROWS[:200], edges=[])
    late.rollback(100)
    late.set_edges(LAWN["edges"])
    assert_same_tables(merge(late, shard(ROWS[100:])), shard())


def test_merges_merge_but_no_row_counts_twice(client, create, shard, merge, tmp_path):
    def copy_of(model):
        model.export(path := tmp_path / "own.prequent")
        return client.import_model(uuid.uuid4().hex, path)

    template = create(**EXACT)
    a, b, c = (copy_of(template) for _ in range(3))
    for turn, own in enumerate((a, b, c)):
        own.observe(ROWS[turn::3])
    both = merge(a, b)
    assert_same_tables(merge(both, c), shard())
    for shards in ((both, a), (both, merge(c, a)), (a, copy_of(a)), (copy_of(both), copy_of(a))):
        with pytest.raises(InvalidArgumentError, match=f"both hold rows of '{a.name}'"):
            merge(*shards)
    client.delete_model(a.name)
    successor = client.create_model(a.name, **EXACT)
    successor.observe(ROWS[2::3])
    assert_same_tables(merge(both, successor), shard())


def test_a_bad_request_is_named(client, shard):
    name = shard().name
    for shards, words in (
        ([], "at least one"),
        ([name, name], "named 2 times"),
        (name, "a list of models' names"),
        (None, "a list of models' names"),
        (map(str, range(257)), "the limit is 256"),
    ):
        with pytest.raises(InvalidArgumentError, match=words):
            client.merge("sum", shards)
    with pytest.raises(NotFoundError, match="'absent'"):
        client.merge("sum", [name, "absent"])
    with pytest.raises(AlreadyExistsError):
        client.merge(name, [name])


def test_a_retry_gets_the_first_model_even_if_the_shards_have_gone(client, shard):
    own, name = shard(), uuid.uuid4().hex
    request = MergeModelsRequest(model_id=name, request_id="1", shards=[f"models/{own.name}"])
    with raw_stub(client.address) as stub:
        first = stub.MergeModels(request)
        client.delete_model(own.name)
        assert stub.MergeModels(request) == first


def test_the_command(cli, shard):
    names = [shard().name, shard().name]
    assert cli("merge", uuid.uuid4().hex, *names, "--json").json["rows"] == 600
    assert "Merged 2 shards into both: 2 columns, 1 edge, 600" in cli("merge", "both", *names).out
    assert "named 2 times" in cli("merge", "twice", names[0], names[0]).error


async def test_shards_of_two_replicas_merge_at_either(pair, db, shard):  # noqa: F811
    for turn, name in enumerate("abcd"):
        model = await pair[turn % 2].client.create_model(name, **EXACT)
        await model.observe(ROWS[turn::4])
    await until(lambda: len(shares(db)) == 2)
    for number, server in enumerate(pair):
        merged = await server.client.merge(f"sum{number}", list("abcd"))
        await merged.observe(ROWS)
        assert_array_equal((await merged.table("wet")).counts, 2 * shard().table("wet").counts)
