"""Fill a batch's blanks in a worker process, and report on a model's blanks."""

from collections.abc import AsyncGenerator, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial

import numpy as np

from prequent.encoding.encoder import Screening
from prequent.errors import InvalidInput, LimitExceeded, check_range
from prequent.imputation import missingness
from prequent.imputation.runner import BrokenRule, Copy, Task, impute
from prequent.model.model import Model
from prequent.network.compiled import Codes
from prequent.plugin import Imputer
from prequent.plugin.registry import Plugin, Registry
from prequent.service.impute.impute_rows import NamedRule, Nodes, to_background, to_task
from prequent.service.ingest.host import Host
from prequent.service.jobs.worker_pool import Report
from prequent.service.queries.lookahead import Reading
from prequent.service.rows.retained import Retained, read_retained
from prequent.service.service import Service
from prequent_client.v1 import imputation_pb2

DEFAULT_IMPUTER, DEFAULT_FOR_COPIES = "most_probable", "posterior_draw"
DEFAULT_AFTER_BLANKS = "data_augmentation"
"""For copies. The tables count filled cells as seen, so draws from them would vary too little."""
_FEW_INCOMPLETE = 0.05
MOST_FILLED_CELLS = 100_000_000
"""Over all the copies of one batch."""
MOST_READ_CELLS = 100_000_000


@dataclass(frozen=True)
class Choice:
    method: str
    options: Mapping[str, object]
    rule_out: Sequence[NamedRule]
    columns: Sequence[str]
    copies: int
    seed: int
    reference_rows: int = 20_000
    time_limit: float = 300.0

    def __post_init__(self) -> None:
        check_range("copies", self.copies, 1, 1_000)
        check_range("reference_rows", self.reference_rows, 1, 10_000_000)
        check_range("time_limit", self.time_limit, 0.001, 86_400)


@dataclass(frozen=True)
class Imputation:
    """A request that has been checked, and is ready to run."""

    choice: Choice
    plugin: Plugin
    nodes: Nodes
    reading: Reading
    task: Task
    later: Model | None
    """For a bookmark to keep."""

    async def copies(self, service: Service) -> AsyncGenerator[Copy, None]:
        """Each copy's refusals include the rows that had a bad cell."""
        choice, reading = self.choice, self.reading
        bad = reading.screening.first_index + np.flatnonzero(~reading.is_accepted)
        reasons = dict.fromkeys(bad.tolist(), "it has a bad cell") | dict(reading.encoded.reasons)
        for number in range(choice.copies):
            copy = await service.workers.call(
                _run,
                *(self.plugin.name, choice.options, self.task),
                number if choice.copies > 1 else None,
                who=str(self.plugin),
                seconds=choice.time_limit,
            )
            if copy.refusals and not reading.screening.skip_bad_rows:
                raise InvalidInput("row {}: {}".format(*min(copy.refusals.items())))
            copy.refusals.update(reasons)
            yield copy


async def prepare(
    service: Service, host: Host, choice: Choice, request: imputation_pb2.ImputeRequest
) -> Imputation:
    default = DEFAULT_FOR_COPIES if choice.copies > 1 else DEFAULT_IMPUTER
    model = await service.bookmarks.model_for(host, request)
    method = choice.method or default
    if not choice.method and choice.copies > 1 and not model.design.chain:
        recent = await _read(host, model, choice.reference_rows)
        if await service.query_threads.run(partial(_has_many_blanks, recent)):
            method = DEFAULT_AFTER_BLANKS
    plugin = service.registry.find("imputer", method)
    with plugin.blamed():
        plugin.values(choice.options)
    reads_rows = bool(getattr(plugin.factory, "reads_rows", True))
    nodes = Nodes(model.learner.design)
    # Even the network needs rows, to turn a bin back into a number.
    retained = await _read(host, model, choice.reference_rows if reads_rows or nodes.binned else 0)

    def build() -> Imputation:
        reading = Reading.of_request(model, request)
        known = to_background(nodes, model, retained, reads_rows)
        task = to_task(nodes, known, reading, choice.columns, choice.rule_out, choice.seed)
        if reads_rows and not known.reference.rows:
            raise InvalidInput(
                f"{plugin} learns from the model's retained rows, and it has none; observe some "
                f"with `retain_rows` above 0, or use {default!r}"
            )
        cells = choice.copies * int((task.cells.codes[list(task.nodes)] < 0).sum())
        if cells > MOST_FILLED_CELLS:
            raise LimitExceeded(
                f"the copies would fill {cells:,} cells, and the limit is {MOST_FILLED_CELLS:,}; "
                "send fewer rows at a time, or ask for fewer copies or `columns`"
            )
        return Imputation(choice, plugin, nodes, reading, task, reading.moved_on(request))

    return await service.query_threads.run(build)


def _has_many_blanks(recent: Retained) -> bool:
    codes, weights, _ = recent.coded()
    is_incomplete = np.asarray((codes[: len(recent.model.design.coders)] < 0).any(axis=0))
    is_learned = recent.is_kept & (weights > 0)
    is_frozen = recent.model.spec.options.forgetting == "frozen"
    return not is_frozen and is_incomplete[is_learned].sum() > _FEW_INCOMPLETE * is_learned.sum()


async def _read(host: Host, model: Model, rows: int) -> Retained:
    """The latest rows, or as many of them as stay within the limit on cells."""
    nodes = len(model.learner.design.variables)
    return await read_retained(host, min(rows, MOST_READ_CELLS // nodes))


def _run(
    registry: Registry,
    _: Report,
    method: str,
    options: Mapping[str, object],
    task: Task,
    copy: int | None,
) -> Copy:
    plugin = registry.find("imputer", method)
    imputer: Imputer = plugin.create(options)
    with plugin.blamed():
        if copy is not None and not imputer.is_random:
            raise InvalidInput(
                f"{plugin} picks the best values and draws none, so its copies would understate "
                f"the uncertainty; use one that draws, such as {DEFAULT_FOR_COPIES!r}"
            )
        try:
            return impute(imputer, task, copy)
        except BrokenRule as error:
            raise plugin.failure(str(error)) from None


async def report_missingness(
    service: Service, host: Host, request: imputation_pb2.ReportMissingnessRequest
) -> imputation_pb2.MissingnessReport:
    level = request.level if request.HasField("level") else 0.01
    if not 0 < level < 1:
        raise InvalidInput(f"level is {level:g}, but must be between 0 and 1")
    retained = await _read(host, (await host.view()).model, 0 if request.rows else MOST_READ_CELLS)

    def run() -> imputation_pb2.MissingnessReport:
        model, design = retained.model, retained.model.design.within_row
        if request.rows:
            codes, set_aside = _uploaded(model, request)
        else:
            codes, set_aside = retained.coded()[0][: len(design.coders), retained.is_kept], 0
        if not codes.size:
            raise InvalidInput(
                "the request has no usable rows"
                if request.rows
                else "the model retains no rows, so send some with the request"
            )
        return imputation_pb2.MissingnessReport(
            rows=codes.shape[1],
            complete_rows=int((codes.min(axis=0) >= 0).sum()),
            columns=map(asdict, missingness.report(design, codes, level)),
            set_aside=set_aside,
        )

    return await service.query_threads.run(run)


def _uploaded(model: Model, request: imputation_pb2.ReportMissingnessRequest) -> tuple[Codes, int]:
    """Also gives the number of rows that were set aside."""
    design, parts, sent = model.design, [], 0
    for rows in request.rows:
        reading = Reading.of(model, rows, Screening(request.skip_bad_rows, sent))
        if (sent := sent + reading.size) * len(design.coders) > MOST_READ_CELLS:
            raise LimitExceeded(f"the rows have over {MOST_READ_CELLS:,} cells; send a sample")
        parts.append(reading.encoded.codes[: len(design.coders)])
    codes = np.hstack(parts)
    return codes, sent - codes.shape[1]
