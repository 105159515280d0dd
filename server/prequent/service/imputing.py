"""Fill a batch's blanks in a worker process, and report on a model's blanks."""

from collections.abc import AsyncGenerator, Mapping, Sequence
from dataclasses import asdict, dataclass

import numpy as np

from prequent.errors import InvalidInput, LimitExceeded, check_range
from prequent.imputation import missingness
from prequent.imputation.running import BrokenRule, Copy, Task, impute
from prequent.learning.encoder import Screening
from prequent.learning.model import Model
from prequent.network.compiled import Codes
from prequent.plugin import Imputer
from prequent.plugin.registry import Plugin, Registry
from prequent.service import entries
from prequent.service.host import Host
from prequent.service.impute_rows import Asked, NamedRule, Nodes, to_task
from prequent.service.retained import Retained, read_retained
from prequent.service.service import Service
from prequent.service.workers import Report
from prequent_client.v1 import imputation_pb2, rows_pb2

DEFAULT_IMPUTER, DEFAULT_FOR_COPIES = "most_probable", "posterior_draw"
MOST_FILLED_CELLS = 100_000_000
"""Over all the copies of one batch."""
MOST_READ_CELLS = 100_000_000


@dataclass(frozen=True)
class Request:
    rows: rows_pb2.Rows
    screening: Screening
    context: bytes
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

    request: Request
    plugin: Plugin
    nodes: Nodes
    asked: Asked
    task: Task

    async def copies(self, service: Service) -> AsyncGenerator[Copy, None]:
        """Each copy's refusals include the rows that had a bad cell."""
        request, encoded = self.request, self.asked.encoded
        first = request.screening.first_index
        bad = np.setdiff1d(first + np.arange(self.asked.size), self.task.numbers).tolist()
        for number in range(request.copies):
            copy = await service.workers.call(
                _run,
                *(self.plugin.name, request.options, self.task),
                number if request.copies > 1 else None,
                who=str(self.plugin),
                seconds=request.time_limit,
            )
            if copy.refusals and not request.screening.skip_bad_rows:
                raise InvalidInput("row {}: {}".format(*min(copy.refusals.items())))
            copy.refusals.update(dict.fromkeys(bad, "it has a bad cell") | dict(encoded.reasons))
            yield copy


async def prepare(service: Service, host: Host, request: Request) -> Imputation:
    default = DEFAULT_FOR_COPIES if request.copies > 1 else DEFAULT_IMPUTER
    plugin = service.registry.find("imputer", request.method or default)
    with plugin.blamed():
        plugin.values(request.options)
    reads_rows = bool(getattr(plugin.factory, "reads_rows", True))
    design = (await host.view()).model.learner.design
    # Even the network needs rows, to turn a bin back into a number.
    rows = request.reference_rows if reads_rows or Nodes(design).binned else 0
    retained = await _read(host, rows)

    def build() -> Imputation:
        model, screening = retained.model, request.screening
        batch, nodes = entries.to_batch_for(model, request.rows, screening), Nodes(model.design)
        asked = Asked.of(model, batch, screening, request.context)
        wishes = request.columns, request.rule_out, request.seed
        task = to_task(nodes, retained, asked, screening.first_index, *wishes)
        if reads_rows and not task.known.reference.rows:
            raise InvalidInput(
                f"{plugin} learns from the model's retained rows, and it has none; observe some "
                f"with `retain_rows` above 0, or use {default!r}"
            )
        cells = request.copies * int((task.cells.codes[list(task.nodes)] < 0).sum())
        if cells > MOST_FILLED_CELLS:
            raise LimitExceeded(
                f"the copies would fill {cells:,} cells, and the limit is {MOST_FILLED_CELLS:,}; "
                "send fewer rows at a time, or ask for fewer copies or `columns`"
            )
        return Imputation(request, plugin, nodes, asked, task)

    return await service.reasoner.run(build)


async def _read(host: Host, rows: int) -> Retained:
    """The last rows, or as many of them as stay within the limit on cells."""
    nodes = len((await host.view()).model.learner.design.variables)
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
    retained = await _read(host, 0 if request.rows else MOST_READ_CELLS)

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

    return await service.reasoner.run(run)


def _uploaded(model: Model, request: imputation_pb2.ReportMissingnessRequest) -> tuple[Codes, int]:
    """Also gives the number of rows that were set aside."""
    design, parts, sent = model.design, [], 0
    for rows in request.rows:
        screening = Screening(request.skip_bad_rows, sent)
        batch = entries.to_batch_for(model, rows, screening)
        if (sent := sent + batch.size) * len(design.coders) > MOST_READ_CELLS:
            raise LimitExceeded(f"the rows have over {MOST_READ_CELLS:,} cells; send a sample")
        parts.append(model.encode(batch, screening).codes[: len(design.coders)])
    codes = np.hstack(parts)
    return codes, sent - codes.shape[1]
