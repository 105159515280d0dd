"""Imputers that fill a row by exact inference. They differ in where their tables come from."""

import warnings
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from prequent.plugin import Background, Fill, Floats, Imputer, InvalidInput, complete
from prequent_builtin.imputers.features import Features
from prequent_builtin.options import AtLeastOne

_LEAST_CHANCE_COMPLETE = 0.01
"""So that no row counts for over a hundred."""


@dataclass(frozen=True)
class MostProbable(Imputer):
    """The network's most probable joint completion of each row."""

    reads_rows = False

    numbers: Literal["median", "mode"] = "median"
    """A number gets its posterior median, or the median of its bin in the joint completion."""

    def fit(self, known: Background) -> Fill:
        return partial(complete, known.network, medians=self.numbers == "median")


@dataclass(frozen=True)
class PosteriorDraw(Imputer):
    """A draw of each row's blanks from their joint posterior under the network."""

    reads_rows = False
    is_random = True

    def fit(self, known: Background) -> Fill:
        return partial(complete, known.network, draw=True)


@dataclass(frozen=True)
class DataAugmentation(Imputer):
    """Gibbs sampling over the blanks and the tables in turn (Tanner and Wong, 1987)."""

    is_random = True
    draws_parameters = True

    steps: AtLeastOne = 50
    """The chain's length. Its last tables are used."""

    def fit(self, known: Background) -> Fill:
        network, codes = known.network, known.reference.codes.clip(0)
        for _ in range(self.steps):
            codes = known.redraw(codes, network)
            network = known.with_drawn_tables(_with_priors(known, known.family_counts(codes)))
        return partial(complete, network, draw=True)


@dataclass(frozen=True)
class BoundAndCollapse(Imputer):
    """Tables from the bounds that the blanks leave open (Ramoni and Sebastiani, 1998)."""

    def fit(self, known: Background) -> Fill:
        tables = map(collapsed, known.counts_with_blanks(), known.priors)
        return partial(complete, known.with_tables(list(tables)))


def collapsed(counts: Floats, prior: Floats) -> Floats:
    """The last state on each axis of `counts` is "blank".

    Each extreme table gives one state all the incomplete rows that could have it. They are
    averaged, with the complete rows' probability of that state as its weight.
    """
    could_be = counts
    for axis in range(counts.ndim):
        seen, blank = np.split(could_be, [-1], axis)
        could_be = seen + blank
    complete_rows = counts[(slice(-1),) * counts.ndim].reshape(prior.shape)
    doubtful, masses = could_be.reshape(prior.shape) - complete_rows, prior + complete_rows
    totals = masses.sum(axis=1, keepdims=True)
    shares = masses / totals / (totals + doubtful)
    return np.asarray(masses * shares.sum(axis=1, keepdims=True) + shares * doubtful)


@dataclass(frozen=True)
class CompleteCases(Imputer):
    """The most probable completion under tables from the rows that have no blank."""

    weighted: bool = False
    """Weigh each by its inverse chance of being complete, given the columns never blank."""

    def fit(self, known: Background) -> Fill:
        is_blank = known.reference.codes < 0
        # A hidden variable would leave no row complete. Its families keep the model's tables.
        is_hidden = np.asarray(is_blank.all(axis=1))
        for node in known.reference.context:  # state 0 is "unknown", as in each key's first row
            is_hidden[node] = known.reference.codes[node].max() <= 0
        is_complete = ~np.asarray(is_blank[~is_hidden].any(axis=0))
        if not is_complete.any():
            raise InvalidInput(
                f"none of the model's last {len(is_complete):,} rows is complete; "
                "use 'bound_and_collapse', or another imputer"
            )
        weights = known.weights * is_complete
        if self.weighted and not is_complete.all():
            always = np.flatnonzero(~is_blank.any(axis=1)).tolist()
            weights = weights / _chance_complete(known, always, is_complete.astype(np.float64))
            weights *= known.weights[is_complete].sum() / weights.sum()
        masses = _with_priors(known, known.family_counts(known.reference.codes.clip(0), weights))
        for node, parents in enumerate(known.graph.parents):
            if is_hidden[[node, *parents]].any():
                masses[node] = known.network.tables[node]
        return partial(complete, known.with_tables(masses))


def _chance_complete(known: Background, nodes: list[int], is_complete: Floats) -> Floats:
    from sklearn.linear_model import LogisticRegression

    if not nodes:
        raise InvalidInput("`weighted` needs a column that is never blank, to predict the blanks")
    features = Features(known).of(known.reference, nodes)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of `max_iter`
        fitted = LogisticRegression(max_iter=300).fit(features, is_complete, known.weights)
    return np.asarray(fitted.predict_proba(features)[:, 1].clip(_LEAST_CHANCE_COMPLETE))


def _with_priors(known: Background, counts: list[Floats]) -> list[Floats]:
    return [prior + table for prior, table in zip(known.priors, counts, strict=True)]
