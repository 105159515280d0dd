"""The job that runs batch EM over a model's retained rows.

What older rows taught joins the prior, and stays in the counts.
Rows that arrive meanwhile are learned as usual, and their counts are added to the fitted ones, in
new states too. Under `forgetting="auto"` all rows count alike, and forecasts start from the fit.
The log holds the new counts, so a restart does not run EM again.
"""

import math
from functools import partial
from itertools import chain

from prequent.errors import InvalidInput, counted
from prequent.inference import em
from prequent.model.em_fit import EmOptions, Starts, best_of, catch_up, starts_for
from prequent.model.events import Counts
from prequent.model.model import Model
from prequent.service.ingest.working_state import WorkingState
from prequent.service.jobs.cluster import Cluster
from prequent.service.jobs.runner import Change, JobOrder, Run, Work
from prequent.service.jobs.shares import Divisible
from prequent.service.jobs.worker_pool import Report
from prequent.service.rows.older import older_model
from prequent.service.rows.retained import read_retained
from prequent_client.v1.jobs_pb2 import EmFit, FitEmRequest, JobResult

KIND = "fit_em"


def order(request: FitEmRequest, cluster: Cluster | None) -> JobOrder:
    optional = ("max_passes", "tolerance", "starts")
    given = {name: getattr(request, name) for name in optional if request.HasField(name)}
    options = EmOptions(seed=request.seed, discard_older=request.discard_older, **given)
    prepare = partial(_prepare, cluster, options, request.report_only)
    message = request.SerializeToString(deterministic=True)
    return JobOrder(KIND, request.request_id, message, message, prepare)


def _prepare(cluster: Cluster | None, options: EmOptions, report_only: bool, model: Model) -> Work:
    tables = model.learner.tables  # refuses during the warm-up
    if tables.options.forgetting == "frozen" and not report_only:
        raise InvalidInput("the model is frozen, so its tables cannot change; EM can only report")
    if not tables.options.retain_rows:
        raise InvalidInput("EM needs the model's rows, but its `retain_rows` is 0")
    if not tables.rows:
        raise InvalidInput("EM needs rows, but the model has observed none")
    if (options.starts or 1) > 1 and not model.design.chain:
        raise InvalidInput("only a hidden Markov model can have more `starts` than one")
    return partial(_work, cluster, options, report_only)


async def _work(
    cluster: Cluster | None, options: EmOptions, report_only: bool, run: Run
) -> JobResult | Change:
    run.report(0.0, "reading the rows")
    with run.host.upkeep.keeping_rows():
        retained = await read_retained(run.host)
        view, first_row, rows = retained.model, retained.first_row, retained.size
        if not rows:
            raise InvalidInput(
                "EM needs rows, but the model retains none: they were merged into it, "
                "or the log's byte caps have dropped them"
            )
        keeps_older = first_row and not options.discard_older
        earlier = await older_model(run.host, first_row) if keeps_older else None
    starts = await run.compute(lambda: starts_for(view, earlier, *retained.followed(), options))
    fit = await (
        _fit_on(cluster, starts, run) if cluster else run.compute(partial(_fit, starts, run))
    )
    run.report(run.progress, _activity(fit.objectives))

    def result(applied_at: int | None) -> JobResult:
        report = EmFit(
            stopped=fit.stopped.value,
            objectives=fit.objectives,
            first_row=first_row,
            rows=rows,
            impossible_rows=fit.impossible_rows,
            applied_at=applied_at,
        )
        return JobResult(fit_em=report)

    async def change(state: WorkingState) -> tuple[Counts, JobResult]:
        counts = await state.context.threads.run(catch_up, starts, fit, view, state.model)
        return counts, result(state.model.rows)

    return result(None) if report_only else change


def _fit(starts: Starts, run: Run) -> em.Fit:
    def keep_going(number: int, progress: em.Progress) -> bool:
        activity = _activity(progress.objectives)
        if starts.count > 1:
            activity += f" of start {number + 1}"
        return run.report((number + _share(starts, progress)) / starts.count, activity)

    return best_of(starts.fits(range(starts.count), keep_going))


async def _fit_on(cluster: Cluster, starts: Starts, run: Run) -> em.Fit:
    def report(share: float) -> None:
        run.report(share, f"fitting from {counted(starts.count, 'start')}")

    report(0.0)
    work = Divisible(partial(_fit_parts, starts=starts), starts.count, "EM", math.inf)
    return best_of(chain.from_iterable(await cluster.spread(work, report)))


def _fit_parts(_registry: object, report: Report, starts: Starts, parts: range) -> list[em.Fit]:
    def keep_going(number: int, progress: em.Progress) -> bool:
        report((number - parts.start + _share(starts, progress)) / len(parts))
        return True

    return list(starts.fits(parts, keep_going))


def _share(starts: Starts, progress: em.Progress) -> float:
    passes = len(progress.objectives) + progress.rows_done / len(starts.weights)
    return passes / starts.options.max_passes


def _activity(objectives: tuple[float, ...]) -> str:
    if not objectives:
        return "the first pass"
    return f"objective {objectives[-1]:,.3f} at pass {len(objectives):,}"
