"""Conformance checks for scores, searches and sinks. Each raises AssertionError with the rule."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from prequent.errors import InvalidInput
from prequent.network.compiled import Integers
from prequent.plugin.sinks import AlertEvent, Page, PageAction, Pager, Sink
from prequent.structure.counts import FamilyCounts
from prequent.structure.dataset import Dataset
from prequent.structure.graphs import Dag
from prequent.structure.problem import Effort, Problem
from prequent.structure.rules import Knowledge, Rules
from prequent.structure.score import DirichletScore, GraphScore, Score
from prequent.structure.search import Sampler, Search

NAMES = ("a", "b", "c", "d")
"""The nodes of the checks' rows, for a plugin with an option that names one. `a` is a root."""
_DRAWS = 30


def sample_data() -> Dataset:
    random = np.random.default_rng(0)

    def noisy(codes: np.ndarray, states: int) -> np.ndarray:
        return np.where(random.random(400) < 0.8, codes % states, random.integers(states, size=400))

    a, b = random.integers(2, size=(2, 400))
    return Dataset(NAMES, [2, 2, 3, 3], [a, b, c := noisy(a + b, 3), noisy(c, 3)])


def require(holds: object, rule: str) -> None:
    if not holds:
        raise AssertionError(rule)


def run_checks(plugin: object, checks: Sequence[Callable[..., None]]) -> None:
    """Any error becomes an AssertionError that names the check."""
    for check in checks:
        try:
            check(plugin)
        except Exception as error:
            name = type(plugin).__name__
            raise AssertionError(f"{name} breaks the rule {check.__name__}: {error}") from error


def _total(score: Score, data: Dataset, graph: Sequence[Sequence[int]]) -> float:
    whole = score.graph(data, list(map(frozenset, graph))) if isinstance(score, GraphScore) else 0.0
    return whole + sum(score.family(data, node, parents) for node, parents in enumerate(graph))


def check_scores_are_numbers(score: Score) -> None:
    data = sample_data()
    for variant in (data, data.take(np.arange(1)), data.with_codes(np.zeros_like(data.codes))):
        total = _total(score, variant, [[], [], [0, 1], [2]])
        require(total < np.inf, f"a score must be a number or -inf, even on one row; it is {total}")


def check_many_families_equal_one(score: Score) -> None:
    data = sample_data()
    for size in range(4):
        sets = list(itertools.permutations(range(3), size))
        together = np.asarray(score.families(data, 3, np.array(sets, np.int64)))
        alone = [score.family(data, 3, sorted(parents)) for parents in sets]
        require(
            together.shape == (len(sets),) and np.allclose(together, alone, rtol=1e-9, atol=1e-7),
            "`families` must give what `family` gives, in any order of the parents",
        )


def check_node_order_is_irrelevant(score: Score) -> None:
    data = sample_data()
    turned = Dataset(data.names[::-1], data.sizes[::-1], data.codes[::-1])
    totals = (
        _total(score, data, [[], [], [0, 1], [2]]),
        _total(score, turned, [[1], [2, 3], [], []]),
    )
    require(np.isclose(*totals, rtol=1e-9), "a score must not depend on how the nodes are numbered")


def check_set_cells_are_left_out(score: Score) -> None:
    data, totals = sample_data(), []
    is_set = np.zeros(data.codes.shape, np.bool_)
    is_set[3, ::2] = True
    for codes in (data.codes, data.codes * ~is_set):
        intervened = Dataset(data.names, data.sizes, codes, is_set=is_set)
        totals.append(_total(score, intervened, [[], [], [0, 1], [0, 2]]))
    require(
        np.isclose(totals[0], totals[1]),
        "a set cell must not count at its own node; see `weights_at`",
    )


class _Penalised(Score):
    def family(self, data: Dataset, node: int, parents: Sequence[int]) -> float:
        counts = data.count_many(node, np.array([parents], np.int64))
        return float(counts.log_likelihood()[0] - 3 * counts.parameters[0])


class _Flat(DirichletScore):
    def prior(self, data: Dataset, node: int, parent_sets: Integers, counts: FamilyCounts) -> float:
        return 1.0


def _found(search: Search, known: Knowledge, effort: Effort | None = None) -> list[Dag]:
    rules, data = Rules.of(NAMES, known), sample_data()
    score = _Flat() if search.needs_prior else _Penalised()
    problem = Problem(data, score, rules, random=np.random.default_rng(1), effort=effort)
    given = (
        search.sample(problem, _DRAWS) if isinstance(search, Sampler) else [search.search(problem)]
    )
    found: list[Dag] = [list(map(frozenset, graph)) for graph in given]
    for graph in found:
        require(len(graph) == len(NAMES), "a search must give the parents of every node")
        try:
            rules.check(graph, "its graph")
        except InvalidInput as error:
            raise AssertionError(f"a search must keep the rules, but {error}") from None
    return found


def check_same_seed_same_graph(search: Search) -> None:
    first, second = _found(search, Knowledge()), _found(search, Knowledge())
    require(first == second, "all of a search's chance must come from `problem.random`")


def check_rules_are_kept(search: Search) -> None:
    _found(search, Knowledge(required=[("b", "d")], forbidden=[("c", "d"), ("d", "c")]))
    _found(search, Knowledge(tiers=[["a"], ["d"], ["b", "c"]], max_parents=1))


def check_it_stops_when_told(search: Search) -> None:
    _found(search, Knowledge(required=[("b", "d")]), Effort(deadline=0))


def check_events_may_repeat(sink: Sink) -> None:
    alert = {
        "id": 1,
        "node": "a\n<b>",
        "kind": "mechanism",
        "severity": "low",
        "summary": "é %s {}",
    }
    event = AlertEvent("check/1", "check", 1, "opened", "2000-01-01T00:00:00+00:00", dict(alert))
    for _ in range(2):
        sink.deliver(event)
    require(event.alert == alert, "a sink must not change the event")


def check_actions_may_repeat(pager: Pager) -> None:
    where, time = {"a\n<b>": ["", "é"]}, "2000-01-01T00:00:00+00:00"
    page = Page("check", "open", "check", 1, "é %s {}", "low", "", "volume", dict(where), "", time)
    actions: list[PageAction] = ["open", "update", "escalate", "acknowledge", "repeat"]
    pages = [replace(page, action=action) for action in actions]
    end = replace(page, action="resolve", ended=time, outcome="recovered")
    for each in (*pages, end, replace(end, action="cancel", summary="", outcome="deleted")):
        for _ in range(2):
            pager.send(each)
    require(page.where == where, "a pager must not change the page")


SCORE_CHECKS: Sequence[Callable[[Score], None]] = (
    check_scores_are_numbers,
    check_many_families_equal_one,
    check_node_order_is_irrelevant,
    check_set_cells_are_left_out,
)
SEARCH_CHECKS: Sequence[Callable[[Search], None]] = (
    check_same_seed_same_graph,
    check_rules_are_kept,
    check_it_stops_when_told,
)


def check_score(score: Score) -> None:
    """Raise AssertionError, naming the rule, unless the score keeps them all.

    It must give numbers even on one row, and the same from `families` as from `family`. Neither the
    nodes' numbering nor a node's own set cells may matter.
    """
    for check in SCORE_CHECKS:
        check(score)


def check_search(search: Search) -> None:
    """Raise AssertionError, naming the rule, unless the search keeps them all.

    It must find the same graph from the same seed, keep the user's rules, and give a legal graph
    when no time is left.
    """
    for check in SEARCH_CHECKS:
        check(search)


def check_sink(sink: Sink | Pager) -> None:
    """This delivers a made-up event, or each action on a made-up page, twice."""
    if isinstance(sink, Pager):
        check_actions_may_repeat(sink)
    else:
        check_events_may_repeat(sink)
