"""Loopy belief propagation, for a row whose blanks are too costly to sum out exactly."""

import numpy as np

from prequent.inference.factors import (
    FIRST_MAP,
    FIRST_MEMBER,
    FIRST_VALUE,
    MEMBERS,
    STAMP,
    STATES,
    TABLE,
    VALUES,
    Workspace,
)
from prequent.network.compiled import Floats, inlined, subroutine

NO_NEGATIVE_INDEXES = True  # a promise to the compiler

_MOST_SWEEPS = 12
_SETTLED = 1e-3
_LEAST = 1e-200


@inlined
def _exponentiate(logs: Floats, without: Floats, out: Floats) -> None:
    """Normalise exp(logs - without) into `out`."""
    most, whole = -np.inf, 0.0
    for state in range(len(out)):
        most = max(most, logs[state] - without[state])
    for state in range(len(out)):
        out[state] = np.exp(max(logs[state] - without[state] - most, -40.0))
        whole += out[state]
    for state in range(len(out)):
        out[state] /= whole


@inlined
def _revise(space: Workspace, factor: int, floor: float, spare: int) -> float:
    """Work out one factor's posterior, send its messages, and return their largest move."""
    factors, variables, logs = space.factors, space.blanks, space.tables
    first, size = factors[factor, FIRST_VALUE], factors[factor, VALUES]
    posterior, start = space.posteriors[first : first + size], factors[factor, FIRST_MEMBER]
    members = space.members[start : start + factors[factor, MEMBERS]]
    for value in range(size):
        posterior[value] = max(space.values[first + value], floor)
    stride, at, incoming = 1, factors[factor, FIRST_MAP], spare
    for blank in members:
        states, whole = variables[blank, STATES], 0.0
        heard = logs[incoming : incoming + states]
        _exponentiate(logs[variables[blank, TABLE] :], logs[at:], heard)
        for run in range(0, size, stride * states):
            for state in range(states):
                for value in range(run + state * stride, run + (state + 1) * stride):
                    posterior[value] *= heard[state]
                    whole += posterior[value]
        for value in range(size):
            posterior[value] /= whole
        stride, at, incoming = stride * states, at + states, incoming + states
    stride, at, incoming, moved = 1, factors[factor, FIRST_MAP], spare, 0.0
    for blank in members:
        states = variables[blank, STATES]
        for state in range(states):
            marginal = _LEAST
            for run in range(state * stride, size, stride * states):
                for value in range(run, run + stride):
                    marginal += posterior[value]
            message = np.log(marginal / logs[incoming + state])
            moved = max(moved, abs(message - logs[at + state]) * marginal)
            logs[variables[blank, TABLE] + state] += message - logs[at + state]
            logs[at + state] = message
        stride, at, incoming = stride * states, at + states, incoming + states
    return moved


@subroutine
def approximate(space: Workspace, blanks: int, families: int, floor: float) -> float:
    """Fill the families' posteriors, and return the Bethe estimate of -ln of the sum."""
    factors, variables, logs = space.factors, space.blanks, space.tables
    # `logs` holds each blank's log belief, then each factor's log messages, then spare space.
    used = 0
    for blank in range(blanks):
        variables[blank, TABLE], variables[blank, STAMP] = used, 0
        used += variables[blank, STATES]
    for factor in range(families):
        factors[factor, FIRST_MAP], start = used, factors[factor, FIRST_MEMBER]
        for blank in space.members[start : start + factors[factor, MEMBERS]]:
            used += variables[blank, STATES]
            variables[blank, STAMP] += 1
    for entry in range(used):
        logs[entry] = 0.0
    for _ in range(_MOST_SWEEPS):
        moved = 0.0
        for factor in range(families):
            moved = max(moved, _revise(space, factor, floor, used))
        if moved < _SETTLED:
            break

    energy = 0.0
    for value in range(factors[families - 1, FIRST_VALUE] + factors[families - 1, VALUES]):
        posterior = max(space.posteriors[value], _LEAST)
        energy += posterior * np.log(posterior / max(space.values[value], floor))
    for blank in range(blanks):
        belief = logs[used : used + variables[blank, STATES]]
        for state in range(len(belief)):
            belief[state] = 0.0
        _exponentiate(logs[variables[blank, TABLE] :], belief, belief)
        for state in range(len(belief)):
            energy -= (variables[blank, STAMP] - 1) * belief[state] * np.log(belief[state])
    return max(energy, 0.0)
