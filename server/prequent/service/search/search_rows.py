"""The rows that a search or a test of independence reads: retained, or sent with the request."""

import asyncio
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from prequent.encoding import encoder
from prequent.encoding.batch import Batch, concatenate
from prequent.encoding.design import Design
from prequent.encoding.encoder import Screening
from prequent.errors import InvalidInput, LimitExceeded
from prequent.model import warmup
from prequent.model.model import Model
from prequent.network.compiled import Codes, Floats, Integers
from prequent.network.graph import Edge
from prequent.plugin import Dataset
from prequent.service.ingest import entries
from prequent.service.ingest.host import Host
from prequent.service.rows.retained import Retained, code_batches, read_retained
from prequent.structure.from_design import context_of, dataset_of
from prequent_client.v1.rows_pb2 import Rows

MOST_WEIGHT = 1e9
"""Beyond it, rounding error in a score would pass for a gain."""


@dataclass(frozen=True)
class Source:
    uploaded: Sequence[Rows] = ()
    first_row: int = 0
    columns: Sequence[str] = ()
    lags: bool | None = None
    """Whether previous values and the calendar may be parents. By default, if the graph has any."""


class SearchRows(NamedTuple):
    data: Dataset
    context: Sequence[str]
    """The nodes that can only be parents."""
    first_row: int
    edges: Sequence[Edge]
    """The model's, when the rows were read."""


def check(source: Source, model: Model) -> None:
    if source.first_row < 0:
        raise InvalidInput(f"first_row is {source.first_row:,}, but rows count from 0")
    if not (source.uploaded or model.learner.tables.options.retain_rows):
        raise InvalidInput("the model's `retain_rows` is 0, so send the rows with the request")


async def read(host: Host, source: Source, named: Collection[str]) -> SearchRows:
    """Context that is `named` is there in any case."""
    if source.uploaded:
        return await asyncio.to_thread(_uploaded, (await host.view()).model, source, named)
    return await asyncio.to_thread(_retained, await read_retained(host), source, named)


def _retained(retained: Retained, source: Source, named: Collection[str]) -> SearchRows:
    model, numbers = retained.model, np.arange(retained.first_row, retained.model.rows)
    design = _offered(model.design, source, named)
    coded = code_batches(design, retained.batches(), retained.size)
    return _chosen(model, design, coded, np.where(retained.is_kept, numbers, -1), source)


def _uploaded(model: Model, source: Source, named: Collection[str]) -> SearchRows:
    batches: list[Batch] = []
    for rows in source.uploaded:
        screening = Screening(first_index=sum(batch.size for batch in batches))
        batch = entries.to_batch_for(model, rows, screening).without(frozenset(model.spec.ignore))
        if model.warmup:
            warmup.screen(model.spec, batch, screening)
        else:
            encoder.check_columns(batch, model.design.known_columns)
            encoder.encode(model.design, batch, screening)
        batches.append(batch)
    if not (size := sum(batch.size for batch in batches)):
        raise InvalidInput("the request has no rows")
    design = model.design
    if model.warmup:
        batches = [concatenate(batches)]
        design = warmup.first_design(model.spec, batches[0], lambda *_: ())
    design = _offered(design, source, named)
    return _chosen(model, design, code_batches(design, batches, size), np.arange(size), source)


def _chosen(
    model: Model,
    design: Design,
    coded: tuple[Codes, Floats, Floats],
    numbers: Integers,
    source: Source,
) -> SearchRows:
    """`numbers` are the rows', and are negative for those that were rolled back."""
    codes, weights, _ = coded
    is_wanted = numbers >= source.first_row
    if not is_wanted.all():
        codes, weights = codes.compress(is_wanted, axis=1), weights[is_wanted]
    if not weights.any():
        raise InvalidInput(f"there are no rows from row {source.first_row:,} on that have weight")
    if (total := weights.sum()) >= MOST_WEIGHT:
        raise LimitExceeded(
            f"each weight counts as so many rows, and these add up to {total:.3g}; "
            f"send the rows with weights that add up to under {MOST_WEIGHT:.0e}"
        )
    prior = model.learner.tables.prior_network() if model.spec.options.prior == "network" else None
    data = dataset_of(design, codes, weights, source.columns, prior)
    first_row = int(numbers[is_wanted.argmax()])
    return SearchRows(data, context_of(design, data), first_row, model.design.edges)


def _offered(design: Design, source: Source, named: Collection[str]) -> Design:
    has_context = len(design.variables) > len(design.coders)
    offers_all = has_context if source.lags is None else source.lags
    return replace(design, edges=()).with_context(None if offers_all else [*named, *source.columns])
