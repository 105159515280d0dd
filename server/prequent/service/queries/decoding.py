"""A hidden Markov model's states, in rows that are sent with the request or retained."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from numpy.typing import NDArray

from prequent.encoding import encoder
from prequent.encoding.batch import Batch
from prequent.encoding.encoder import MAX_REASONS, Screening
from prequent.encoding.lags import Context
from prequent.errors import InvalidInput, LimitExceeded, listed
from prequent.inference.effort import spend
from prequent.model.model import Model
from prequent.model.sequences.sequences import Sequences, check_chain, check_size
from prequent.model.sequences.steps import RowFlags
from prequent.network.compiled import Codes, Floats, Integers
from prequent.network.graph import Variable
from prequent.service.ingest import entries
from prequent.service.ingest.host import Host
from prequent.service.queries.query_threads import QueryThreads
from prequent.service.rows.retained import MAX_CODED_CELLS, Retained, read_retained
from prequent_client.v1.sequences_pb2 import DecodeRequest


@dataclass(frozen=True)
class Asked:
    codes: Codes
    slots: Integers
    is_good: NDArray[np.bool_]
    """For each row that came. The codes and slots are only of the good ones."""
    first_row: int = 0
    reasons: Sequence[tuple[int, str]] = field(default_factory=list)


@dataclass(frozen=True)
class Decoded:
    asked: Asked
    variable: Variable
    states: Codes | None
    """None if only the likelihood was asked for."""
    log_probability: float
    flags: RowFlags
    probabilities: Floats | None = None
    scores: Floats | None = None


async def decode(threads: QueryThreads, host: Host, request: DecodeRequest) -> Decoded:
    if not request.method or request.method not in DecodeRequest.Method.values():
        raise InvalidInput(f"the method must be one of {listed(DecodeRequest.Method.keys()[1:])}")
    model = (await host.view()).model
    check_chain(model.learner.design)
    if request.rows:
        return await threads.run(lambda: _decode(model, _sent(model, request), request))
    if request.resume:
        raise InvalidInput("`resume` needs rows to go on with")
    if not model.spec.options.retain_rows:
        raise InvalidInput("the model's `retain_rows` is 0, so send the rows with the request")
    return await threads.run(partial(_decode_retained, await read_retained(host), request))


def _decode_retained(retained: Retained, request: DecodeRequest) -> Decoded:
    check_chain(design := retained.model.design)
    check_size(design, retained.size)
    coded = retained.followed()
    asked = Asked(coded.codes, coded.slots, np.ones(retained.size, np.bool_), retained.first_row)
    return _decode(retained.model, asked, request)


def _sent(model: Model, request: DecodeRequest) -> Asked:
    design, batches = model.design, _read_batches(model, request)
    size = sum(batch.size for batch in batches)
    codes, slots = np.empty((len(design.variables), size), np.int16), np.empty(size, np.int64)
    is_good, reasons = np.ones(size, np.bool_), list[tuple[int, str]]()
    context = model.context.lookahead() if request.resume else Context(design)
    first_row, came, kept = model.rows * request.resume, 0, 0
    for batch in batches:
        spend()
        encoded = encoder.encode(design, batch, Screening(request.skip_bad_rows, came))
        is_good[came : came + batch.size] = encoded.acceptance()
        reasons += encoded.reasons
        settled = encoder.settle(design, encoded.batch, encoded.codes)
        followed = context.follow(design, encoded.batch, settled, first_row + kept)
        span = slice(kept, kept + encoded.batch.size)
        codes[:, span], slots[span] = followed.codes, followed.slots
        came, kept = came + batch.size, span.stop
    return Asked(codes[:, :kept], slots[:kept], is_good, reasons=reasons[:MAX_REASONS])


def _read_batches(model: Model, request: DecodeRequest) -> list[Batch]:
    batches, size, nodes = [], 0, len(model.design.variables)
    for rows in request.rows:
        spend()
        batch = entries.to_batch_for(model, rows, Screening(first_index=size))
        check_size(model.design, size := size + batch.size)
        if size * nodes > MAX_CODED_CELLS:
            raise LimitExceeded(
                f"{size:,} rows by {nodes:,} columns are over the limit of "
                f"{MAX_CODED_CELLS:,} cells; send fewer rows at a time"
            )
        batches.append(batch.without(frozenset(model.spec.ignore)))
        encoder.check_columns(batches[-1], model.design.known_columns)
    return batches


def _decode(model: Model, asked: Asked, request: DecodeRequest) -> Decoded:
    design, chances = model.design, model.learner.tables.chances
    assert design.chain
    sequences = Sequences(design, asked.codes, asked.slots, model.context.beliefs)
    found = partial(Decoded, asked, design.variables[design.chain.state])
    if request.method == DecodeRequest.VITERBI:
        path = sequences.best_path(chances)
        return found(path.states, path.log_probability, path.flags)
    run = sequences.smooth if request.method == DecodeRequest.SMOOTH else sequences.filter
    filtered = run(chances)
    beliefs, likelihood = filtered.beliefs[: sequences.rows], 0.0 - float(filtered.scores.sum())
    if request.method == DecodeRequest.LOG_LIKELIHOOD:
        return found(None, likelihood, filtered.flags)
    states = beliefs.argmax(axis=1).astype(np.int16)
    return found(states, likelihood, filtered.flags, beliefs, filtered.scores)
