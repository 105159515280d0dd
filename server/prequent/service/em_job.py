"""The job that runs batch EM over a model's retained rows."""

import asyncio
from functools import partial

from prequent.errors import InvalidInput
from prequent.inference import em
from prequent.learning.fitting import EmOptions, catch_up, fit_latest_rows
from prequent.learning.model import Counts, Model
from prequent.service.jobs import Change, Order, Run, Work
from prequent.service.retained import Retained, read_retained
from prequent.service.working import WorkingState
from prequent_client.v1.jobs_pb2 import EmFit, FitEmRequest, JobResult

KIND = "fit_em"


def order(request: FitEmRequest) -> Order:
    optional = ("max_passes", "tolerance", "starts")
    given = {name: getattr(request, name) for name in optional if request.HasField(name)}
    prepare = partial(_prepare, EmOptions(seed=request.seed, **given), request.report_only)
    return Order(KIND, request.request_id, request.SerializeToString(deterministic=True), prepare)


def _prepare(options: EmOptions, report_only: bool, model: Model) -> Work:
    tables = model.learner.tables  # refuses during the warm-up
    if tables.options.forgetting == "frozen" and not report_only:
        raise InvalidInput("the model is frozen, so its tables cannot change; EM can only report")
    if not tables.options.retain_rows:
        raise InvalidInput("EM needs the model's rows, but its `retain_rows` is 0")
    if not tables.rows:
        raise InvalidInput("EM needs rows, but the model has observed none")
    if (options.starts or 1) > 1 and not model.design.chain:
        raise InvalidInput("only a hidden Markov model can have more `starts` than one")
    return partial(_work, options, report_only)


async def _work(options: EmOptions, report_only: bool, run: Run) -> JobResult | Change:
    run.report(0.0, "reading the rows")
    retained = await read_retained(run.host)
    if not retained.size:
        raise InvalidInput("EM needs rows, but the log's byte caps have left the model none")
    fit = await run.compute(partial(_fit, retained, options, run))
    run.report(run.progress, _activity(fit.objectives))
    view, first_row, rows = retained.model, retained.first_row, retained.size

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
        counts = await asyncio.to_thread(catch_up, fit.counts, view, state.model)
        return counts, result(state.model.rows)

    return result(None) if report_only else change


def _fit(retained: Retained, options: EmOptions, run: Run) -> em.Fit:
    def keep_going(done: int, starts: int, progress: em.Progress) -> bool:
        passes = len(progress.objectives) + progress.rows_done / retained.size
        activity = _activity(progress.objectives) + f" of start {done + 1}" * (starts > 1)
        return run.report((done + passes / options.max_passes) / starts, activity)

    return fit_latest_rows(retained.model, *retained.followed(), options, keep_going)


def _activity(objectives: tuple[float, ...]) -> str:
    if not objectives:
        return "the first pass"
    return f"objective {objectives[-1]:,.3f} at pass {len(objectives):,}"
