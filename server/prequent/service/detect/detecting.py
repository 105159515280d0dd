"""Run a detector on rows, in a worker process that keeps its latest fits."""

import asyncio
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from operator import index
from typing import TypeVar

import numpy as np

from prequent.encoding.batch import Batch
from prequent.encoding.encoder import Screening
from prequent.errors import InvalidInput, LimitExceeded, check_range
from prequent.model.model import Model
from prequent.network.compiled import Codes
from prequent.plugin.calibration import BadAnswer, Calibrated, Verdicts
from prequent.plugin.detectors import MOST_HISTORY, LabelSeeker
from prequent.plugin.registry import Plugin, Registry
from prequent.service.detect.detector_rows import Cells, Reference
from prequent.service.ingest.host import Host
from prequent.service.jobs.worker_pool import Report, Workers
from prequent.service.queries.lookahead import Reading
from prequent.service.rows.retained import read_logged
from prequent_client.transport.wire import BLAMED_CELLS, MOST_POOL_ROWS
from prequent_client.v1.detectors_pb2 import DetectRequest
from prequent_client.v1.rows_pb2 import Rows

K = TypeVar("K")
T = TypeVar("T")

DEFAULT_DETECTOR, DEFAULT_SEEKER = "auto", "nndb"
_MOST_SUGGESTIONS = 1_000
_KEPT = 8
"""How many references a server keeps, and how many fits a worker does."""

_fits: dict[tuple[str, str, str, int], Calibrated] = {}


@dataclass(frozen=True)
class Choice:
    method: str = DEFAULT_DETECTOR
    options: Mapping[str, object] = field(default_factory=dict)
    seed: int = 0
    reference_rows: int | None = None
    time_limit: float = 120.0
    blamed_cells: int = BLAMED_CELLS

    def __post_init__(self) -> None:
        check_range("`reference_rows`", self.reference_rows or 0, 0, 10**12)
        check_range("`time_limit`", self.time_limit, 0.01, 3_600)
        check_range("`blamed_cells`", self.blamed_cells, 0, 20)

    def rows_wanted(self, model: Model, by_default: int) -> int:
        asked = by_default if self.reference_rows is None else self.reference_rows
        return min(asked, model.spec.options.retain_rows)


@dataclass(frozen=True)
class Detection:
    reading: Reading
    verdicts: Verdicts
    """Of the accepted rows."""
    history: int


class Detecting:
    def __init__(self, registry: Registry, workers: Workers) -> None:
        self._registry, self._workers = registry, workers
        self._references: dict[tuple[int, int, int, str], Reference] = {}

    async def check(self, choice: Choice) -> None:
        await self._call(_create, choice)

    def grouped_by(self, choice: Choice) -> str:
        """The field that holds the rows' keys, if the detector wants any."""
        plugin = self._registry.plugins.get(("detector", choice.method))
        groups_rows = plugin is not None and getattr(plugin.factory, "groups_rows", False)
        return str(choice.options.get("key") or "") if groups_rows else ""

    async def judge(
        self, choice: Choice, reference: Reference, cells: Cells, first: int
    ) -> tuple[Verdicts, int]:
        """The verdicts on the rows from `first` on, and the detector's history."""
        return await self._call(_judge, choice, reference, cells, first)

    async def detect(self, host: Host, choice: Choice, request: DetectRequest) -> Detection:
        self._plugin(choice)
        grouped_by = self.grouped_by(choice)
        model, reference = await self._reference(host, choice)

        def read() -> tuple[Reading, Cells]:
            coded, wanted = list[tuple[Batch, Codes]](), MOST_HISTORY
            for rows in reversed(request.preceding):
                if wanted:
                    earlier = Reading.of(model, rows, Screening(skip_bad_rows=True)).encoded
                    size = earlier.batch.size
                    start = max(size - wanted, 0)
                    coded.insert(0, (earlier.batch.slice(start, size), earlier.codes[:, start:]))
                    wanted -= size - start
            reading = Reading.of_request(model, request)
            coded.append((reading.encoded.batch, reading.encoded.codes))
            return reading, Cells.of_coded(model.design, coded, grouped_by)

        reading, cells = await asyncio.to_thread(read)
        first = len(cells.codes) - reading.encoded.batch.size
        return Detection(reading, *await self.judge(choice, reference, cells, first))

    async def suggest(
        self, host: Host, choice: Choice, pool: Sequence[Rows], labelled: Sequence[int], count: int
    ) -> list[int]:
        if not issubclass((plugin := self._plugin(choice)).factory, LabelSeeker):
            raise InvalidInput(f"{plugin} asks for no labels; use {DEFAULT_SEEKER!r}")
        check_range("`count`", count, 1, _MOST_SUGGESTIONS)
        model, reference = await self._reference(host, choice)

        def coded() -> Iterator[tuple[Batch, Codes]]:
            size = 0
            for rows in pool:
                encoded = Reading.of(model, rows, Screening(first_index=size)).encoded
                if (size := size + encoded.batch.size) > MOST_POOL_ROWS:
                    raise LimitExceeded(
                        f"a pool holds at most {MOST_POOL_ROWS:,} rows; send a sample of them"
                    )
                yield encoded.batch, encoded.codes

        cells = await asyncio.to_thread(
            Cells.of_coded, model.design, coded(), self.grouped_by(choice)
        )
        if not len(cells.codes):
            raise InvalidInput("the pool has no rows")
        for row in labelled:
            check_range("`labelled`", row, 0, len(cells.codes) - 1)
        return await self._call(_suggest, choice, reference, cells, frozenset(labelled), count)

    def _plugin(self, choice: Choice) -> Plugin:
        plugin = self._registry.find("detector", choice.method)
        with plugin.blamed():
            plugin.values(choice.options)
        return plugin

    async def _call(self, function: Callable[..., T], choice: Choice, *arguments: object) -> T:
        who, seconds = str(self._plugin(choice)), choice.time_limit
        return await self._workers.call(function, choice, *arguments, who=who, seconds=seconds)

    async def _reference(self, host: Host, choice: Choice) -> tuple[Model, Reference]:
        with host.upkeep.keeping_rows():
            view = await host.view()
            model, rows = view.model, view.model.learner.tables.rows
            first_row = max(rows - choice.rows_wanted(model, rows), 0)
            grouped_by = self.grouped_by(choice)
            key = (host.record.id, view.position, first_row, grouped_by)
            if (reference := self._references.get(key)) is None:
                logged = await read_logged(host, first_row, rows)
                reference = await asyncio.to_thread(
                    Reference.of, model, logged, first_row, grouped_by
                )
        return model, _keep(self._references, key, reference)


def _keep(kept: dict[K, T], key: K, value: T) -> T:
    """Make this the latest of a few."""
    kept.pop(key, None)
    kept[key] = value
    if len(kept) > _KEPT:
        del kept[next(iter(kept))]
    return value


# The rest runs in a worker.


@contextmanager
def _running(registry: Registry, choice: Choice) -> Iterator[Plugin]:
    plugin = registry.find("detector", choice.method)
    with plugin.blamed():
        try:
            yield plugin
        except BadAnswer as error:
            raise plugin.failure(str(error)) from None
        except InvalidInput as error:
            named = str(error) if str(plugin) in str(error) else f"{plugin} cannot run: {error}"
            raise type(error)(named) from None


def _create(registry: Registry, _: Report, choice: Choice) -> None:
    with _running(registry, choice) as plugin:
        plugin.create(choice.options)


def _judge(
    registry: Registry, _: Report, choice: Choice, reference: Reference, cells: Cells, first: int
) -> tuple[Verdicts, int]:
    key = (reference.key, choice.method, json.dumps(choice.options, sort_keys=True), choice.seed)
    with _running(registry, choice) as plugin:
        # Taken out meanwhile, so that a fit which fails is not used again.
        fit = _fits.pop(key, None) or Calibrated(
            plugin.create(choice.options), reference.usual(), reference.weights, choice.seed
        )
        verdicts = fit.judge(reference.observations(cells), first, choice.blamed_cells)
    return verdicts, _keep(_fits, key, fit).history


def _suggest(
    registry: Registry,
    _: Report,
    choice: Choice,
    reference: Reference,
    cells: Cells,
    labelled: frozenset[int],
    count: int,
) -> list[int]:
    pool = reference.observations(cells)
    with _running(registry, choice) as plugin:
        seeker: LabelSeeker = plugin.create(choice.options)
        seeker.fit(pool, np.random.default_rng(choice.seed % 2**64))
        rows = list(map(index, islice(seeker.suggest(pool, labelled), count)))
        if len(set(rows).intersection(range(len(pool))) - labelled) < len(rows):
            raise BadAnswer("it suggested a row twice, one with a label, or one beyond the pool")
    return rows
