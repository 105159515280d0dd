"""Run a search with the plugins, in parts that can go to different processes.

Filling the blanks takes up to half of the time limit, and the score is of the filled rows. Each of
a sampler's chains starts where the default search ends under its own seed, because on many rows
single moves would not get there.
"""

import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from operator import index
from typing import Any

import numpy as np

from prequent.errors import InvalidInput, PrequentError, quoted, suggestion
from prequent.network.compiled import Floats
from prequent.network.graph import Edge
from prequent.plugin import Dag, Dataset, GraphScore, Knowledge, Problem, Rules, Sampler, Search
from prequent.plugin.registry import Plugin, Registry
from prequent.structure.graphs import Arc
from prequent.structure.problem import Effort, ScoreFailure
from prequent.structure.rules import named_graph
from prequent.structure.score import DirichletScore
from prequent.structure.uncertainty import Tally, resampled_rows

DEFAULT_SEARCH, FILLING_SEARCH, GIVEN_SEARCH = "auto", "structural_em", "given"
LEAST_DRAWS = 20
MOST_USUAL_PARENTS = 6
_BURN_IN_SHARE = 0.25


@dataclass(frozen=True)
class Plan:
    search: str = DEFAULT_SEARCH
    score: str = ""
    """Empty for the search's own default."""
    options: Mapping[str, object] = field(default_factory=dict)
    """Each goes to the search, the score or both: to whichever has it."""
    knowledge: Knowledge = field(default_factory=Knowledge)
    start: Sequence[Edge] = ()
    seed: int = 0
    block_rows: int = 1
    draws: int = 1_000
    most_cells: int | None = None


@dataclass(frozen=True)
class Found:
    graph: Dag
    lines: Sequence[Arc]
    """The edges whose direction the data leave open."""
    node_scores: Mapping[str, float]
    score: float
    log_prior: float
    trace: Floats | None = None
    """A chain's scores, one for each draw."""
    tally: Tally | None = None


@dataclass
class Findings:
    found: dict[int, Found] = field(default_factory=dict)
    replicates: Tally = field(default_factory=Tally)
    notes: list[str] = field(default_factory=list)
    is_cut_short: bool = False


class Method:
    """A plan's two plugins. Making this checks the plan, and runs none of their code."""

    def __init__(self, registry: Registry, plan: Plan) -> None:
        self.plan, self._registry = plan, registry
        self.search = registry.find("search", plan.search)
        searcher: Any = self.search.factory
        self.score = registry.find("score", plan.score or searcher.default_score)
        self.is_sampler = issubclass(searcher, Sampler)
        if issubclass(self.score.factory, GraphScore) and not searcher.takes_graph_scores:
            able = [
                name
                for (_, name), plugin in registry.plugins.items()
                if getattr(plugin.factory, "takes_graph_scores", False)
            ]
            raise InvalidInput(
                f"{self.score} is no sum over families, as {self.search} needs; "
                f"use one of {', '.join(able)}"
            )
        if searcher.needs_prior and not issubclass(self.score.factory, DirichletScore):
            able = [
                name
                for (_, name), plugin in registry.plugins.items()
                if issubclass(plugin.factory, DirichletScore)
            ]
            raise InvalidInput(
                f"{self.score} has no prior over tables, as {self.search} needs; "
                f"use one of {', '.join(able)}"
            )
        known = [option.name for plugin in (self.search, self.score) for option in plugin.options]
        for name in sorted(plan.options.keys() - known):
            raise InvalidInput(
                f"neither {self.search} nor {self.score} has an option "
                f"{quoted(name)}{suggestion(name, known)}"
            )
        for plugin in (self.search, self.score):
            with plugin.blamed():
                plugin.values(self._options_of(plugin))

    def __str__(self) -> str:
        return f"{self.search} with {self.score}"

    def problem(self, data: Dataset, context: Collection[str], effort: Effort) -> Problem:
        rules = Rules.of(data.names, self.plan.knowledge, context)
        start = named_graph(data.names, self.plan.start, "the starting graph")
        score = self.score.create(self._options_of(self.score))
        return Problem(data, score, rules, start, self.random(), effort, self.plan.most_cells)

    def random(self, *part: int) -> np.random.Generator:
        return np.random.default_rng([self.plan.seed % 2**64, len(part), *part])

    def filled(self, data: Dataset, context: Collection[str], effort: Effort) -> Dataset:
        """Unless the search does so itself, give the blanks the states that EM ends with.

        That is the same whatever the score and the rules, so results can be compared.
        """
        if data.is_filled is None:
            return data
        effort.notes.append(
            "blank cells were filled by structural EM, and the score is of those rows"
        )
        if self._searcher().fills_blanks:
            return data
        known = Knowledge(max_parents=MOST_USUAL_PARENTS)
        options = {"ges_above": len(data.names), "ends_with_search": False}
        filling = Method(
            self._registry, Plan(FILLING_SEARCH, "", options, known, seed=self.plan.seed)
        )
        half = Effort((time.time() + effort.deadline) / 2)
        filling.find(problem := filling.problem(data, context, half))
        effort.is_cut_short |= half.is_cut_short
        return problem.data

    def find(self, problem: Problem) -> Dag:
        with self._blamed():
            return self._checked(problem, self._searcher().search(problem))

    def describe(self, problem: Problem, graph: Dag, **chain: Any) -> Found:
        scores, priors = {}, 0.0
        with self._blamed():
            total = problem.total(graph)
            for node, (name, parents) in enumerate(zip(problem.data.names, graph, strict=True)):
                if name in problem.rules.context:  # it is given, and not modelled
                    total -= problem.score(node, parents)
                    continue
                family = np.array([sorted(parents)], np.int64)
                prior = float(np.sum(problem.rules.log_priors(node, family)))
                scores[name] = problem.score(node, parents) - prior
                total -= prior
                priors += prior
        if not total > -np.inf:
            raise self.search.failure(
                f"its graph has a table that {self.score} or its size rules out"
            )
        return Found(graph, problem.pattern(graph).lines, scores, total, priors, **chain)

    def run_chain(self, problem: Problem) -> Found:
        sampler, burn_in = self._searcher(), round(self.plan.draws * _BURN_IN_SHARE)
        assert isinstance(sampler, Sampler)
        scores: dict[Dag, float] = {}
        drawn: list[Dag] = []
        with self._blamed():
            draws = burn_in + self.plan.draws
            for given in islice(sampler.sample(problem, draws), draws):
                graph: Dag = tuple(map(frozenset, given))
                if graph not in scores:
                    scores[graph] = problem.total(self._checked(problem, graph))
                drawn.append(graph)
        kept, tally = drawn[len(drawn) * burn_in // draws :], Tally()
        if len(kept) < LEAST_DRAWS:
            kept = []
        for graph, times in Counter(kept).items():
            tally.add(graph, times)
        best = max(scores, key=scores.__getitem__, default=problem.start)
        return self.describe(problem, best, trace=np.array([scores[g] for g in kept]), tally=tally)

    @contextmanager
    def _blamed(self) -> Iterator[None]:
        """A failure is the search's, unless it came from within the score."""
        try:
            with self.search.blamed():
                yield
        except ScoreFailure as error:
            raise self.score.failure(str(error)) from None

    def _searcher(self) -> Search:
        search: Search = self.search.create(self._options_of(self.search))
        return search

    def _options_of(self, plugin: Plugin) -> dict[str, object]:
        names = {option.name for option in plugin.options}
        return {name: value for name, value in self.plan.options.items() if name in names}

    def _checked(self, problem: Problem, given: Any) -> Dag:
        try:
            graph = [frozenset(map(index, parents)) for parents in given]
        except TypeError:
            graph = []
        nodes = range(problem.nodes)
        if len(graph) != len(nodes) or not all(n in nodes for parents in graph for n in parents):
            raise self.search.failure(
                f"it gave {quoted(given)}, and not the parents' numbers for {len(nodes)} nodes"
            )
        try:
            problem.rules.check(graph, "its graph")
        except PrequentError as error:
            raise self.search.failure(str(error)) from None
        return graph


def run_parts(
    registry: Registry,
    report: Callable[[float], None],
    plan: Plan,
    data: Dataset,
    context: Collection[str],
    parts: Sequence[int],
    seconds: float,
) -> Findings:
    """Each part is a sampler's chain. For a search, part 0 has the rows, and the others resample.

    A part's result does not depend on which others run with it.
    """
    method, findings, done = Method(registry, plan), Findings(), 0
    effort = Effort(time.time() + seconds, notes=findings.notes)
    whole = method.problem(data, context, effort)  # this checks the rules, before any long work
    whole = whole.over(method.filled(data, context, effort), whole.random)
    effort.report = lambda share: report((done + share) / len(parts))
    for done, part in enumerate(parts):  # noqa: B007 (the report reads it)
        random, data = method.random(part), whole.data
        if part and not whole.go_on():
            break
        if part and not method.is_sampler:
            data = data.take(resampled_rows(data.rows, plan.block_rows, random))
        problem = whole.over(data, random)
        if method.is_sampler:
            findings.found[part] = method.run_chain(problem)
        elif not part:
            findings.found[part] = method.describe(problem, method.find(problem))
        elif (graph := method.find(problem)) and not effort.is_late():
            findings.replicates.add(graph, pattern=problem.pattern(graph))
    findings.is_cut_short = effort.is_cut_short
    return findings
