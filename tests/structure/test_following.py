"""Graphs that change: on request, and as the stream does."""

import asyncio
import threading

import numpy as np
import pandas as pd
import pytest

import prequent
from prequent.service.search import automatic, regraph
from prequent_client import InvalidArgumentError
from tests.service.jobs.support import everything
from tests.structure.support import fed, frame_of, random_codes, stream

BEFORE = [("a", "c"), ("b", "c"), ("c", "d")]


def changing(after, rows=12_000, later=12_000):
    return pd.concat([stream(BEFORE, rows, 1), stream(after, later, 2)], ignore_index=True)


@pytest.mark.parametrize(
    "after",
    [
        [("a", "c"), ("b", "d"), ("c", "e"), ("d", "e")],
        BEFORE[:2],
        [("a", "c"), ("c", "d")],
        [*BEFORE, ("a", "e"), ("d", "e")],
    ],
)
def test_a_stream_whose_graph_changes_ends_with_the_new_one(create, after):
    model = create()
    model.observe((frame := changing(after))[:12_000])
    assert model.compare_graphs(BEFORE).shd == 0
    model.observe(frame[12_000:])
    assert model.compare_graphs(after).shd == 0
    assert "log Bayes factor" in model.versions()[-1].reason


def test_a_new_edge_that_moves_no_table_is_found_and_told(create):
    frame = stream(BEFORE, 110_000, 1)
    is_copied = (frame.index >= 70_000) & (np.random.default_rng(2).random(len(frame)) < 0.3)
    (model := create()).observe(frame.assign(e=frame["a"].where(is_copied, frame["e"])))
    assert model.compare_graphs([*BEFORE, ("a", "e")]).shd == 0
    [alert] = model.alerts()
    assert {alert.node, *alert.effects} == {"a", "e"}
    assert abs(alert.changed_at - 70_000) < 100


def test_a_steady_stream_and_a_changed_table_keep_their_graph(create):
    frame = stream(BEFORE, 60_000, 3)
    frame.loc[30_000:, "d"] = frame["d"][30_000:].map({"x": "y", "y": "z", "z": "x"})
    (model := create()).observe(frame)
    assert [(alert.node, alert.row // 1_000) for alert in model.alerts()] == [("d", 30)]
    assert [v for v in model.versions() if v.starts_at > 10_000] == []


def test_trials_do_not_depend_on_batches_restarts_or_column_order(create, db, tmp_path):
    frame = changing(BEFORE[:2], 4_500, 5_500)  # a simpler graph is on trial for longer
    (whole := create()).observe(frame)
    trials = []
    for start in range(0, len(frame), 2_000):
        with prequent.local(db) as client:
            model = client.model("m") if start else client.create_model("m")
            if trial := model.info().challenger:
                trials.append(trial)
                model.export(tmp_path / "m.prequent")
                client.delete_model("m")
                assert client.import_model("m", tmp_path / "m.prequent").info().challenger == trial
            for part in range(start, start + 2_000, 500):
                model.observe(frame[part : part + 500][frame.columns[::-1]])
            versions = [(v.starts_at, v.reason, v.edges) for v in model.versions()]
            ending = versions and everything(model), versions
    assert trials
    assert ending == (
        everything(whole),
        [(v.starts_at, v.reason, v.edges) for v in whole.versions()],
    )


def test_a_trial_is_replayed_from_the_log_without_a_search(db, monkeypatch):
    frame = changing([("a", "c"), ("b", "d"), ("c", "e")], 5_000, 6_000)
    with prequent.local(db) as client:
        (model := client.create_model("m")).observe(frame)
        promoted = model.versions()[-1]
        monkeypatch.setattr("prequent.service.search.automatic._find_edges", pytest.fail)
        info = model.rollback(promoted.starts_at - 1)
        assert (info.edges, info.challenger) == (model.versions()[-3].edges, None)
        assert model.compare_graphs(promoted.version).shd > 0


@pytest.mark.parametrize(
    ("options", "follows"),
    [
        ({"edges": BEFORE}, False),
        ({"edges": BEFORE, "graph_updates": "always"}, True),
        ({"graph_updates": "never"}, False),
    ],
)
def test_a_given_graph_changes_only_on_request(create, options, follows):
    after = [("a", "c"), ("b", "d")]
    model = create(variables={name: list("xyz") for name in "abcde"}, **options)
    model.observe(changing(after, 4_000, 8_000))
    assert model.compare_graphs(after if follows else BEFORE).shd == 0


def test_a_graph_that_was_set_stays(create):
    (model := create()).observe((frame := stream(BEFORE, 20_000, 1))[:3_000])
    model.set_edges([("e", "a")])
    model.observe(frame[3_000:])
    assert model.edges == [("e", "a")]


def test_new_tables_are_those_of_the_retained_rows(db):
    frame, edges = frame_of(random_codes(4, 3_000, 1)), [("a", "b"), ("c", "d"), ("b", "d")]
    with prequent.local(db) as client:

        def create(**options):
            name = str(len(client.list_models()))
            return client.create_model(name, forgetting="never", **options)

        model = fed(create, frame, edges=edges[:1], retain_rows=1_000)
        before = model.monitors()
        assert [model.set_edges(edges).version for _ in range(2)] == [2, 2]
        assert (model.monitors().total.score, model.alerts()) == (before.total.score, [])
        expected = [
            fed(create, own, edges=edges).table(node).counts.tolist()
            for own, node in ((frame, "b"), (frame[2_000:], "d"))
        ]
        assert [model.table(node).counts.tolist() for node in "bd"] == expected
        model.observe(frame[:100])
        ending = everything(model)
    with prequent.local(db) as client:
        model = client.model("0")
        assert everything(model) == ending
        assert model.set_edges(1).edges == edges[:1]
        with pytest.raises(InvalidArgumentError, match="cycle"):
            model.set_edges([("a", "b"), ("b", "a")])
        with pytest.raises(InvalidArgumentError, match="can only be a parent"):
            model.set_edges([("a", "b[t-1]")])


@pytest.mark.parametrize("by_search", [False, True])
def test_rows_that_come_during_a_rebuild_are_kept(create, monkeypatch, by_search):
    """They are enough for the log to be trimmed past the first of them."""
    frame, rebuild = frame_of(random_codes(4, 41_500, 1)), regraph.rebuild
    model = fed(create, frame[:1_500], forgetting="never", retain_rows=2_000)

    async def slowly(host, *given, **options):
        rebuilt = await rebuild(host, *given, **options)
        for start in range(1_500, len(frame), 10_000):
            await asyncio.to_thread(model.observe, frame[start : start + 10_000])
        await host.upkeep.finish()
        return rebuilt

    monkeypatch.setattr(regraph, "rebuild", slowly)
    edges = (
        model.search(apply=True).result().edges
        if by_search
        else model.set_edges([("a", "b")]).edges
    )
    twin = fed(create, frame, edges=edges, forgetting="never")
    assert [model.table(n).counts.tolist() for n in frame] == [
        twin.table(n).counts.tolist() for n in frame
    ]
    assert model.versions()[-1].starts_at == len(frame)


def test_a_files_prior_follows_its_graph(create, data, tmp_path):
    model = create(network=data / "networks/asia.bif")
    given = [
        model.query("dysp", evidence={"smoke": state})["dysp"]["yes"] for state in ("yes", "no")
    ]
    kept, rows = model.table("lung").probabilities, model.sample(3_000, seed=1).to_pandas()
    model.set_edges([*(edge for edge in model.edges if edge[1] != "dysp"), ("smoke", "dysp")])
    np.testing.assert_allclose(model.table("dysp").probabilities[:, 0], given)
    np.testing.assert_allclose(model.table("lung").probabilities, kept)
    assert model.observe(rows).alerts == []
    model.export(tmp_path / "m.prequent")
    assert create(network=tmp_path / "m.prequent").edges == model.edges


def test_members_and_a_target_go_on_under_a_new_graph(create):
    frame = frame_of(random_codes(4, 2_000, 1))
    model = fed(create, frame, target="a", members=[{}, {"edges": []}])
    before = model.score(frame)
    model.search(apply=True).result()
    after = model.score(frame)
    np.testing.assert_array_equal(after.target_log_score, before.target_log_score)
    assert model.observe(frame).combined_log_score.mean() < before.combined_log_score.mean() - 0.1


def searches_of(monkeypatch):
    """Notes the scope of each search that a review orders."""
    scopes, find = [], automatic._find_edges

    def noting(registry, design, sample, present, scope):
        scopes.extend([scope] if present is not None else [])
        return find(registry, design, sample, present, scope)

    monkeypatch.setattr(automatic, "_find_edges", noting)
    return scopes


def test_ingest_goes_on_during_a_search_which_a_restart_does_again(create, db, monkeypatch):
    frame = stream(BEFORE, 6_000, 1).assign(new="same")
    frame.loc[4_200::50, "new"] = "late"  # a state that the search's rows lack
    options = {"edges": [("a", "e")], "graph_updates": "always"}
    (whole := create(**options)).observe(frame)
    began, may_end, find = threading.Event(), threading.Event(), automatic._find_edges

    def held(*given):
        began.set()
        assert may_end.wait(60)
        return find(*given)

    monkeypatch.setattr(automatic, "_find_edges", held)
    with prequent.local(db) as client:
        (model := client.create_model("m", **options)).observe(frame[:4_000])
        assert began.wait(60)
        assert model.observe(frame[4_000:4_900]).first_row == 4_000
        model.export(exported := db.with_name("m.prequent"))
        may_end.set()
    with prequent.local(db) as client:
        for model in (client.model("m"), client.import_model("copy", exported)):
            model.observe(frame[4_900:])
            assert model.info().edges == whole.info().edges
            assert model.versions()[-1].reason == whole.versions()[-1].reason
    assert (whole.versions()[-1].starts_at, whole.compare_graphs(BEFORE).shd) == (5_000, 0)


def test_a_stream_that_always_changes_gets_few_searches(db, monkeypatch):
    scopes, graphs = searches_of(monkeypatch), [BEFORE, [("a", "e"), ("b", "d")]]
    frame = pd.concat([stream(graphs[part % 2], 5_000, part) for part in range(40)])
    with prequent.local(db) as client:
        (model := client.create_model("m")).observe(frame)
        assert len(model.alerts()) > 20
    assert [scope.seed for scope in scopes if scope.near is None] == [4_000, 8_000, 16_000]
    assert 4 <= sum(bool(scope.near) for scope in scopes) <= 9


def test_a_long_tail_of_values_makes_few_versions_and_new_common_ones_get_states(create):
    random = np.random.default_rng(0)
    shares = 1 / np.arange(1, 5_001)
    shops = random.choice(5_000, 150_000, p=shares / shares.sum())
    frame = stream(BEFORE, len(shops), 1).assign(shop=np.char.add("s", shops.astype(str)))
    (model := create()).observe(frame[:130_000])
    assert len([v for v in model.versions() if "'shop'" in v.reason]) <= 2
    model.observe(frame[130_000:].assign(shop=lambda rows: "new " + rows["shop"]))
    assert "new s0" in model.info().variables["shop"]
