import re

import numpy as np
import psutil
import pytest

import prequent
from prequent_client import (
    AsyncClient,
    Client,
    InvalidArgumentError,
    JobCancelledError,
    JobInterruptedError,
    NotFoundError,
    PrequentError,
    WarmingUpError,
)
from tests.plugin.test_plugins import install
from tests.service.support import wait_until
from tests.structure.support import UNRULY, fed, frame_of, maker, random_codes
from tests.support import GROWING_LIMITS

FRAME = frame_of(random_codes(6, 500, 1))
ENDLESS = {"method": "annealing", "moves": 10**9}


@pytest.fixture(scope="module")
def model(create):
    return fed(create, FRAME)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"method": "hill_climb"}, "did you mean 'hill_climbing'"),
        ({"score": "bdue"}, "did you mean 'bde"),
        ({"method": "tabu", "tenur": 3}, "has an option 'tenur'; did you mean 'tenure'"),
        ({"method": "tabu", "tenure": -1}, "'tabu' cannot take that `tenure`: .* 1"),
        ({"method": "pc", "test": "t"}, "`test`: .*'g2'"),
        ({"score": "bdeu", "ess": 0}, "'bdeu' cannot take that `ess`"),
        ({"score": "bdeu", "ess": float("nan")}, "NaN"),
        ({"method": "tan"}, "needs the option `target`"),
        ({"method": "tan", "target": "z"}, "no node 'z'"),
        ({"method": "tan", "target": "a", "required": [("b", "a")]}, "target has none"),
        ({"rows": FRAME, "weights": 1e7}, "add up to 5e\\+09"),
        ({"method": "ges", "score": "cll", "target": "a"}, "no sum over families.*hill_climbing"),
        ({"method": "exhaustive"}, "at most 5 nodes"),
        ({"method": "k2", "order": list("abcde")}, "`order` must name 'f' once"),
        ({"method": "k2", "order": list("abcdef"), "required": [("b", "a")]}, "'b' -> 'a'"),
        ({"method": "chow_liu", "required": [("a", "c"), ("b", "c")]}, "'c' 2 parents"),
        ({"method": "mcmc", "bootstrap": 3}, "takes no `bootstrap`"),
        ({"required": [("a", "b"), ("b", "a")]}, "`required`.* cycle"),
        ({"required": [("a", "b")], "forbidden": [("a", "b")]}, "'a' -> 'b', but it is forbidden"),
        ({"required": [("a", "b")], "tiers": ["b", "a"]}, "'a' -> 'b'.* tiers"),
        ({"required": [("a", "c"), ("b", "c")], "max_parents": 1}, "'c' 2 parents"),
        ({"required": ["ab"]}, "`required`.* pair"),
        ({"forbidden": [("a", "z")]}, "`forbidden` names no node: 'z'"),
        ({"tiers": [["a"], ["a"]]}, "'a' appears 2 times"),
        ({"start": [("a", "b")], "required": [("b", "a")]}, "starting graph.* cycle"),
        ({"start": [("a", "b")], "forbidden": [("a", "b")]}, "starting graph.* forbidden"),
        ({"max_parents": -1}, "max_parents is -1"),
        ({"max_parents": "two"}, "max_parents cannot be"),
        ({"edge_prior": 1}, "`edge_prior` has 1"),
        ({"parent_count_prior": [1, 0]}, "`parent_count_prior`"),
        ({"time_limit": 0}, "time_limit is 0"),
        ({"bootstrap": 2, "block_rows": 501}, "there are 500 rows"),
        ({"columns": ["a", "z"]}, "no node 'z'"),
        ({"columns": ["a"], "apply": True}, "cannot be applied"),
        ({"first_row": 500}, "no rows from row 500"),
        ({"rows": [{"a": "7"}]}, "row 0: column 'a' holds '7'"),
        ({"rows": []}, "no rows"),
        ({"rows": FRAME, "weights": 0}, "no rows"),
    ],
)
def test_a_bad_request_is_named(model, options, words):
    with pytest.raises(InvalidArgumentError, match=words):
        model.search(**options).result()


def test_what_a_model_cannot_do_is_named(create, model):
    with pytest.raises(WarmingUpError):
        create().search()
    with pytest.raises(InvalidArgumentError, match="`retain_rows` is 0"):
        fed(create, FRAME, retain_rows=0).search()
    with pytest.raises(InvalidArgumentError, match="frozen"):
        fed(create, FRAME, forgetting="frozen").search(apply=True)
    with pytest.raises(NotFoundError, match="no version 9"):
        model.search(start=9)


def test_a_plugins_failure_is_its_own(tmp_path, monkeypatch):
    install(tmp_path, "wayward", UNRULY)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("prequent.service.search.search_job._GRACE_SECONDS", 0.5)
    with prequent.local() as client:
        model = fed(maker(client), FRAME)
        for options, words in (
            ({"method": "cyclic"}, "search 'cyclic', from the package 'wayward', failed: .*cycle"),
            ({"method": "short"}, "'short'.* 6 nodes"),
            ({"method": "stray"}, "'stray'.* 6 nodes"),
            ({"method": "wordy", "forbidden": [("b", "a")]}, "'wordy'.*'b' -> 'a'"),
            ({"method": "raising"}, "search 'raising'.*ZeroDivisionError"),
            ({"method": "exiting"}, "'exiting'.*SystemExit"),
            ({"score": "nan"}, "score 'nan'.* it gave nan"),
            ({"score": "ragged"}, "score 'ragged'.* shape"),
            ({"score": "raising"}, "score 'raising'.*KeyError"),
            ({"method": "crashing"}, "'crashing'.* crashed"),
            ({"method": "hanging", "time_limit": 0.1}, "'hanging'.* no answer in 0.65 seconds"),
        ):
            with pytest.raises(PrequentError, match=words):
                model.search(**options).result()
        assert model.search("wordy").result().edges == [("b", "a")]
        assert model.observe(FRAME).first_row == 500


def test_a_time_limit_gives_the_best_so_far(model):
    def results(**options):
        return (model.search(**options, time_limit=limit).result() for limit in GROWING_LIMITS)

    start = model.score_graph().score
    assert (
        next(found for found in results(**ENDLESS) if found.score > start).stopped == "time_limit"
    )
    cut = next(found for found in results(method="tabu", bootstrap=100_000) if found.graphs)
    assert (cut.stopped, cut.graphs < 100_000) == ("time_limit", True)


def test_ingest_goes_on_during_a_search_and_cancelling_ends_it(create):
    model = fed(create, FRAME)
    job = model.search(**ENDLESS)
    wait_until(lambda: job.status().progress > 0)
    assert model.observe(FRAME).first_row == 500
    assert job.cancel().state == "cancelled"
    with pytest.raises(JobCancelledError):
        job.result()
    assert model.search().result().rows == 1_000


def test_a_killed_server_leaves_no_job_and_no_worker(process):
    with Client(process.address) as client:
        model = fed(maker(client), FRAME)
        done, job = model.search(), model.search(**ENDLESS)
        wait_until(lambda: job.status().progress > 0)
        found, workers = done.result(), psutil.Process(process.child.pid).children()
        process.kill()
        process.start()
        with pytest.raises(JobInterruptedError):
            job.result()
        assert done.result() == found
    assert len(workers) == 1
    wait_until(lambda: not workers[0].is_running() or workers[0].status() == psutil.STATUS_ZOMBIE)


def test_the_rows_can_be_chosen(create):
    model = fed(create, FRAME)
    later = model.search(first_row=200, columns=list("abc")).result()
    sent = model.search(rows=FRAME[200:][list("abc")], columns=list("abc")).result()
    assert (later.first_row, later.rows, later.edges, later.score) == (
        200,
        300,
        sent.edges,
        sent.score,
    )
    model.rollback(100)
    assert model.search().result().score == model.search(rows=FRAME[:100]).result().score
    assert model.info().rows == 500


def test_previous_values_are_offered_when_asked(create):
    model = fed(create, frame_of(random_codes(2, 100, 1)).iloc[np.arange(2_000) // 20])
    assert not any("[" in parent for parent, _ in model.search().result().edges)
    found = model.search(lags=True, apply=True).result()
    assert {("a[t-1]", "a"), ("b[t-1]", "b")} <= set(found.edges) == set(model.edges)
    assert model.score_graph().score == pytest.approx(found.score)
    assert model.score_graph(found.edges, lags=False).score == pytest.approx(found.score)
    assert list(found.node_scores) == ["a", "b"]


async def test_the_async_client_has_the_same_calls(client, model):
    async with AsyncClient(client.address) as other:
        twin = await other.model(model.name)
        found = await (await twin.search("ges")).result()
        assert found == model.search("ges").result()
        assert (await twin.score_graph(found.edges)).score == found.score
        assert await twin.cpdag(found.edges) == model.cpdag(found.edges)
        assert await twin.test_independence("a", "b") == model.test_independence("a", "b")


def test_the_commands(cli, create, write, tmp_path):
    model, flags = fed(create, FRAME), ("--method", "tabu", "--score", "bdeu", "--option", "ess=5")
    expected = model.search("tabu", score="bdeu", ess=5, forbidden=[("a", "b")]).result()
    found = cli(
        "search", model.name, *flags, "--forbid", "a->b", "--bootstrap", 2, "--apply", "--json"
    ).json
    assert [tuple(edge) for edge in found["edges"]] == expected.edges == model.edges
    assert all(0 < share <= 1 for _, _, share in found["edge_probabilities"])
    assert cli("jobs", model.name, "--json").json[-1]["result"] == found
    assert len(cli("graph", model.name, "--since", 1, "--json").json["added"]) == len(
        expected.edges
    )
    assert cli("set-graph", model.name, "--edge", "a->b", "--edge", "c->b").code == 0
    assert cli("graph", model.name).out == "directed: 2\n  a -> b\n  c -> b\nundirected: 0\n"
    assert cli(
        "graph", model.name, "--node", "a", "--from", "c", "--given", "b", "--json"
    ).json == {"d_separated": False}
    assert re.match(
        r"p = .* 12 degrees of freedom, on 500 rows",
        cli("independence", model.name, "a", "b", "--given", "c").out,
    )
    assert "Gelman-Rubin" in cli("search", model.name, "--method", "mcmc", "--draws", 20).out
    assert "either a MODEL or --file" in cli("search").error

    file, saved = write(FRAME.to_csv(index=False)), tmp_path / "found.bif"
    alone = cli(
        "search", "--file", file, *flags, "--forbid", "a->b", "--save", saved, "--json"
    ).json
    assert alone["score"] == pytest.approx(expected.score)
    assert set(create(network=saved).edges) == set(expected.edges)
