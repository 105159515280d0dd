"""The states of a hidden Markov model."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypedDict, Unpack

import numpy as np
from numpy.typing import NDArray

from prequent_client.calls.arguments import building
from prequent_client.calls.operations import Operation, resource
from prequent_client.calls.results import BadRow, Floats, bad_rows_of, codes_of, doubles_of
from prequent_client.errors import InvalidArgumentError
from prequent_client.rows.chunks import Chunks
from prequent_client.rows.interventions import Do
from prequent_client.v1.sequences_pb2 import DecodeRequest, DecodeResponse


class DecodeOptions(TypedDict, total=False):
    """docs/sequences.md describes these keywords."""

    resume: bool
    do: Do
    skip_bad_rows: bool


@dataclass(frozen=True, eq=False)
class _States:
    classes: list[str]
    """The states of the model's state variable."""
    codes: NDArray[np.int16] = field(repr=False)
    """Each row's position among `classes`, or -1 if it was set aside."""
    first_row: int
    """For retained rows, the number of the first."""
    bad_rows: list[BadRow]
    impossible_rows: int
    approximate_rows: int

    @cached_property
    def states(self) -> NDArray[np.object_]:
        """Each row's state by name, or None if it was set aside."""
        return np.array([*self.classes, None], object)[self.codes]

    @property
    def is_set_aside(self) -> NDArray[np.bool_]:
        return self.codes < 0

    def __len__(self) -> int:
        return len(self.codes)


@dataclass(frozen=True, eq=False)
class StatePath(_States):
    """The likeliest states of all the rows together."""

    log_probability: float
    """Of the path and the observed cells."""


@dataclass(frozen=True, eq=False)
class StateBeliefs(_States):
    """`states` has each row's likeliest state, and `result[row]` its `{state: p}`."""

    log_likelihood: float
    probabilities: Floats = field(repr=False)
    """Rows by `classes`."""
    log_score: Floats = field(repr=False)
    """Each row's -ln p, given its key's earlier rows."""

    def __getitem__(self, row: int) -> dict[str, float]:
        return dict(zip(self.classes, self.probabilities[row].tolist(), strict=True))


def filter(
    model: str, /, rows: Any = None, **options: Unpack[DecodeOptions]
) -> Operation[StateBeliefs]:
    """Each row's hidden state, given its key's rows up to it. By default, of retained rows."""
    return _beliefs((yield "Decode", _request(model, "filter", rows, options)))


def smooth(
    model: str, /, rows: Any = None, **options: Unpack[DecodeOptions]
) -> Operation[StateBeliefs]:
    """Each row's hidden state, given all of its key's rows."""
    return _beliefs((yield "Decode", _request(model, "smooth", rows, options)))


def viterbi(
    model: str, /, rows: Any = None, **options: Unpack[DecodeOptions]
) -> Operation[StatePath]:
    """The likeliest hidden states of all the rows together."""
    pages = yield "Decode", _request(model, "viterbi", rows, options)
    return StatePath(*_shared(pages), pages[0].log_probability)


def log_likelihood(
    model: str, /, rows: Any = None, **options: Unpack[DecodeOptions]
) -> Operation[float]:
    """ln P(the observed cells), with a hidden Markov model's states summed out."""
    pages = yield "Decode", _request(model, "log_likelihood", rows, options)
    return float(pages[0].log_probability)


def _request(model: str, call: str, rows: Any, options: DecodeOptions) -> DecodeRequest:
    with building(call, options, DecodeOptions):
        request = DecodeRequest(
            model=resource(model),
            method=call.upper(),
            resume=options.get("resume", False),
            skip_bad_rows=options.get("skip_bad_rows", False),
        )
    if rows is None:
        if options.get("do") is not None:
            raise InvalidArgumentError("`do` needs rows; the retained ones have their own")
        return request
    # Later rows bear on earlier states, so all must travel in one request.
    Chunks(rows, do=options.get("do")).fill_all(request.rows, "ask about fewer keys at a time")
    return request


def _beliefs(pages: Sequence[DecodeResponse]) -> StateBeliefs:
    chances = doubles_of(pages, "probabilities").reshape(-1, len(pages[0].state.states))
    return StateBeliefs(
        *_shared(pages), pages[0].log_probability, chances, doubles_of(pages, "log_score")
    )


def _shared(
    pages: Sequence[DecodeResponse],
) -> tuple[list[str], NDArray[np.int16], int, list[BadRow], int, int]:
    first = pages[0]
    return (
        first.state.states[:],
        codes_of(pages, "codes"),
        first.first_row,
        bad_rows_of([first]),
        first.impossible_rows,
        first.approximate_rows,
    )
