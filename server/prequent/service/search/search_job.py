"""The job that searches for a graph."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from prequent.errors import InvalidInput, check_range, listed
from prequent.model.events import Rollback
from prequent.model.model import Model
from prequent.plugin import Dataset, GraphScore
from prequent.plugin.registry import Registry
from prequent.service.ingest.working_state import WorkingState
from prequent.service.jobs.cluster import Cluster
from prequent.service.jobs.runner import Change, Run, Work
from prequent.service.jobs.shares import Divisible, Spread, spread_locally
from prequent.service.jobs.worker_pool import Workers
from prequent.service.search import regraph, search_rows
from prequent.service.search.method import (
    GIVEN_SEARCH,
    LEAST_DRAWS,
    Findings,
    Found,
    Method,
    Plan,
    run_parts,
)
from prequent.service.search.search_rows import Source
from prequent.structure import uncertainty
from prequent.structure.from_design import hidden_among
from prequent.structure.graphs import arcs
from prequent.structure.uncertainty import Tally
from prequent_client.calls.results import edges_of
from prequent_client.v1.jobs_pb2 import JobResult
from prequent_client.v1.structure_pb2 import SearchResult

KIND = "search"
_GRACE_SECONDS = 15.0
"""A search that is this far past its time limit, and half as long again, has hung."""
_MIXED_RHAT, _MIXED_SPREAD = 1.1, 0.25


@dataclass(frozen=True)
class Request:
    plan: Plan
    source: Source
    time_limit: float = 600.0
    bootstrap: int = 0
    chains: int = 4
    apply: bool = False

    def __post_init__(self) -> None:
        check_range("time_limit", self.time_limit, 0.001, 604_800)
        check_range("bootstrap", self.bootstrap, 0, 100_000)
        check_range("block_rows", self.plan.block_rows, 1, math.inf)
        check_range("chains", self.chains, 1, 64)
        check_range("draws", self.plan.draws, LEAST_DRAWS, 1_000_000)
        if self.apply and self.source.columns:
            raise InvalidInput("a search of some `columns` cannot be applied to the whole model")


def prepare(
    registry: Registry, workers: Workers, cluster: Cluster | None, request: Request, model: Model
) -> Work:
    method = Method(registry, request.plan)
    if method.is_sampler and request.bootstrap:
        raise InvalidInput(f"{method.search} gives probabilities itself, so takes no `bootstrap`")
    search_rows.check(request.source, model)
    if request.apply:
        regraph.check(model)
    only_scores = request.plan.search == GIVEN_SEARCH
    spread = cluster.spread if cluster and not only_scores else partial(spread_locally, workers)
    return partial(_work, spread, method, request)


async def _work(
    spread: Spread[Findings], method: Method, request: Request, run: Run
) -> JobResult | Change:
    run.report(0.0, "reading the rows")
    plan = method.plan
    named = (name for edges in (plan.start, plan.knowledge.required) for name, _ in edges)
    data, context, first_row, present = await search_rows.read(run.host, request.source, {*named})
    if hidden := hidden_among(data, (*present, *plan.start, *plan.knowledge.required)):
        raise InvalidInput(
            f"no row shows {listed(hidden)}, so its edges cannot be scored; leave it out of "
            "`columns`, or compare graphs as models that were fed the same rows"
        )
    if plan.block_rows > data.rows:
        raise InvalidInput(f"block_rows is {plan.block_rows:,}, but there are {data.rows:,} rows")
    parts = request.chains if method.is_sampler else 1 + request.bootstrap
    work = Divisible(
        partial(run_parts, plan=plan, data=data, context=context, seconds=request.time_limit),
        parts,
        who=str(method),
        seconds=1.5 * request.time_limit + _GRACE_SECONDS,
        packages=(method.search.package, method.score.package),
    )

    def report(share: float) -> None:
        run.report(share, f"searching {data.rows:,} rows")

    report(0.0)
    by_share = await spread(work, report)
    describe = partial(_result, method, data, first_row, by_share)
    result = await run.compute(describe) if parts > 1 else describe()
    if not request.apply:
        return JobResult(search=result)

    run.report(1.0, "rebuilding the tables")
    edges = edges_of(result.graph.edges)
    is_learned = plan.search != GIVEN_SEARCH
    run.held.enter_context(run.host.upkeep.keeping_rows())  # for `catch_up`
    rebuilt = await regraph.rebuild(run.host, edges, f"found by {method}", is_learned)

    async def change(state: WorkingState) -> tuple[Rollback[Model], JobResult]:
        result.applied_at = state.model.rows
        return await rebuilt.catch_up(state), JobResult(search=result)

    return change


def _result(
    method: Method, data: Dataset, first_row: int, by_share: Sequence[Findings]
) -> SearchResult:
    found = [graph for _, graph in sorted(item for each in by_share for item in each.found.items())]
    best, names = max(found, key=lambda graph: graph.score + graph.log_prior), data.names
    result = SearchResult(
        search=method.search.name,
        score_name=method.score.name,
        score=best.score,
        log_prior=best.log_prior,
        first_row=first_row,
        rows=data.rows,
        stopped="time_limit" if any(each.is_cut_short for each in by_share) else "finished",
        notes=dict.fromkeys(note for each in by_share for note in each.notes),
    )
    result.graph.SetInParent()
    for edges, pairs in ((result.graph.edges, arcs(best.graph)), (result.undirected, best.lines)):
        for parent, child in pairs:
            edges.add(parent=names[parent], child=names[child])
    if not issubclass(method.score.factory, GraphScore):
        result.node_scores.update(best.node_scores)

    tally = Tally.joined(
        [*(each.replicates for each in by_share), *(f.tally for f in found if f.tally)]
    )
    result.graphs = tally.graphs
    for a, b in sorted(tally.halves):
        result.edge_probabilities.add(
            first=names[a], second=names[b], probability=tally.edge_share((a, b))
        )
    for (a, b), count in sorted(tally.blankets.items()):
        if a < b:
            result.blanket_probabilities.add(
                first=names[a], second=names[b], probability=count / tally.graphs
            )
    _diagnose(found, result)
    if method.is_sampler and not tally.graphs:
        result.notes.append("the time limit left too few draws to give probabilities")
    if not 0.5 <= data.total_weight / data.rows <= 2:
        result.notes.append(f"by their weights, the rows counted as {data.total_weight:,.3g}")
    return result


def _diagnose(chains: Sequence[Found], result: SearchResult) -> None:
    traces = [
        chain.trace
        for chain in chains
        if chain.trace is not None and len(chain.trace) >= LEAST_DRAWS
    ]
    if not traces:
        return
    checks = result.diagnostics
    checks.geweke.extend(map(uncertainty.geweke, traces))
    checks.gelman_rubin = uncertainty.gelman_rubin(traces)
    checks.edge_spread = uncertainty.edge_spread(
        [c.tally for c in chains if c.tally and c.tally.graphs]
    )
    if checks.gelman_rubin > _MIXED_RHAT or checks.edge_spread > _MIXED_SPREAD:
        result.notes.append(
            "the chains disagree, so the probabilities are unsure; take more `draws`"
        )
