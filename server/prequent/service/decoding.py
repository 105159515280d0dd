"""A hidden Markov model's states, in rows that are sent with the request or retained."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from numpy.typing import NDArray

from prequent.errors import InvalidInput, listed
from prequent.inference.effort import spend
from prequent.learning import encoder
from prequent.learning.encoder import MAX_REASONS, Screening
from prequent.learning.model import Model
from prequent.learning.sequences.sequences import Sequences, check_chain, check_size
from prequent.learning.sequences.steps import RowFlags
from prequent.network.compiled import Codes, Floats
from prequent.network.graph import Variable
from prequent.service import entries
from prequent.service.host import Host
from prequent.service.reasoner import Reasoner
from prequent.service.retained import CodedRows, Retained, follow_batches, read_retained
from prequent_client.v1.rows_pb2 import Rows
from prequent_client.v1.sequences_pb2 import DecodeRequest


@dataclass(frozen=True)
class Asked:
    coded: CodedRows
    is_good: NDArray[np.bool_]
    """For each row that came. `coded` has only the good ones."""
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


async def decode(reasoner: Reasoner, host: Host, request: DecodeRequest) -> Decoded:
    if not request.method or request.method not in DecodeRequest.Method.values():
        raise InvalidInput(f"the method must be one of {listed(DecodeRequest.Method.keys()[1:])}")
    model = (await host.view()).model
    check_chain(model.learner.design)
    if request.rows:
        return await reasoner.run(lambda: _decode(model, _sent(model, request), request))
    if request.resume:
        raise InvalidInput("`resume` needs rows to go on with")
    if not model.spec.options.retain_rows:
        raise InvalidInput("the model's `retain_rows` is 0, so send the rows with the request")
    return await reasoner.run(partial(_decode_retained, await read_retained(host), request))


def _decode_retained(retained: Retained, request: DecodeRequest) -> Decoded:
    check_chain(design := retained.model.design)
    check_size(design, retained.size)
    asked = Asked(retained.followed(), np.ones(retained.size, np.bool_), retained.first_row)
    return _decode(retained.model, asked, request)


def _sent(model: Model, request: DecodeRequest) -> Asked:
    batches, masks, reasons, size = [], [], list[tuple[int, str]](), 0
    for rows in request.rows:
        spend()
        encoded, is_good = _screen(model, rows, Screening(request.skip_bad_rows, size))
        check_size(model.design, size := size + len(is_good))
        batches.append(encoded.batch)
        masks.append(is_good)
        reasons += encoded.reasons
    is_good, after = np.concatenate(masks), model if request.resume else None
    coded = follow_batches(model.design, batches, int(is_good.sum()), after)
    return Asked(coded, is_good, reasons=reasons[:MAX_REASONS])


def _screen(
    model: Model, rows: Rows, screening: Screening
) -> tuple[encoder.Encoded, NDArray[np.bool_]]:
    batch = entries.to_batch_for(model, rows, screening).without(frozenset(model.spec.ignore))
    encoder.check_columns(batch, model.design.known_columns)
    encoded = encoder.encode(model.design, batch, screening)
    is_good = np.full(batch.size, not encoded.set_aside)
    if encoded.set_aside:
        is_good[list(encoded.positions)] = True
    return encoded, is_good


def _decode(model: Model, asked: Asked, request: DecodeRequest) -> Decoded:
    design, chances = model.design, model.learner.tables.chances
    assert design.chain
    sequences = Sequences(design, asked.coded.codes, asked.coded.slots, model.context.beliefs)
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
