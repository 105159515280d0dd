"""Fit a model's tables to its latest rows by EM, while a twin of it goes on learning."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial, reduce

import numpy as np
from numpy.typing import NDArray

from prequent.encoding import clock
from prequent.encoding.columns import has_only_grown
from prequent.encoding.design import Design
from prequent.errors import InvalidInput, JobCancelled, check_range
from prequent.inference import em
from prequent.model.model import Counts, Model
from prequent.model.reviews.challenger import DECISIVE
from prequent.model.sequences.baum_welch import BaumWelch, fresh_start
from prequent.model.sequences.following import carries_beliefs
from prequent.model.sequences.sequences import Sequences
from prequent.network.cells import BLANK, SET
from prequent.network.compiled import Codes, Floats, Integers
from prequent.network.priors import Network

MOST_PASSES = 10_000
MOST_STARTS, _USUAL_STARTS = 100, 4


@dataclass(frozen=True)
class EmOptions:
    max_passes: int = 100
    tolerance: float = 1e-6
    seed: int = 0
    starts: int | None = None

    def __post_init__(self) -> None:
        check_range("max_passes", self.max_passes, 1, MOST_PASSES)
        if self.starts is not None:
            check_range("starts", self.starts, 1, MOST_STARTS)
        if not self.tolerance >= 0:
            raise InvalidInput(f"tolerance is {self.tolerance}, but must be 0 or more")


@dataclass(frozen=True)
class Starts:
    """All that EM needs. A start's fit depends only on its number, so each can run anywhere."""

    count: int
    options: EmOptions
    design: Design
    network: Network
    priors: Sequence[Floats]
    codes: Codes
    weights: Floats
    slots: Integers

    def fits(
        self, numbers: Iterable[int], keep_going: Callable[[int, em.Progress], bool]
    ) -> Iterator[em.Fit]:
        """The fits that beat all before them, since no other can be the best.

        `keep_going` is also told the start's number. It cancels by returning False.
        This overwrites the codes, so call it once.
        """
        chain, options, codes = self.design.chain, self.options, self.codes
        counter, is_set, highest = None, None, None
        if carries_beliefs(self.design, codes):
            counter = BaumWelch(Sequences(self.design, codes, self.slots), self.weights)
        else:
            is_set = codes >= SET
            codes[is_set] -= SET
        for number in numbers:
            fit = em.fit(
                fresh_start(self.network, chain, number) if chain and number else self.network,
                self.priors,
                codes,
                weights=self.weights,
                intervened=is_set,
                most_passes=options.max_passes,
                tolerance=options.tolerance,
                seed=options.seed + number,
                keep_going=partial(keep_going, number),
                counter=counter,
            )
            if fit.stopped == em.Stop.CANCELLED:
                raise JobCancelled("the fit was cancelled")
            if highest is None or fit.objectives[-1] > highest:
                highest = fit.objectives[-1]
                yield fit


def best_of(fits: Iterable[em.Fit]) -> em.Fit:
    """Another start gives the states other meanings, so a mere draw is not enough."""
    return reduce(
        lambda best, fit: fit if fit.objectives[-1] > best.objectives[-1] + DECISIVE else best, fits
    )


def starts_for(
    view: Model, codes: Codes, weights: Floats, times: Floats, slots: Integers, options: EmOptions
) -> Starts:
    """The rows are the last that `view` learned. Their codes are overwritten."""
    tables, chain = view.learner.tables, view.design.chain
    waited = _seconds_since(times, view.spec.options.time_half_life)
    if view.undone:
        is_kept = view.is_kept(np.arange(view.rows - len(weights), view.rows))
        if not is_kept.any():
            raise InvalidInput("EM needs rows, but a rollback has undone all that are retained")
        codes, weights, waited = codes.compress(is_kept, axis=1), weights[is_kept], waited[is_kept]
        if chain:
            slots = _restart_after_gaps(codes[chain.lag], slots, is_kept)
    weights = weights * _fading(view, np.arange(len(weights))[::-1], waited)
    priors = [tables.prior(node) for node in range(len(codes))]
    count = _starts(view, codes, options)
    return Starts(count, options, view.design, view.answers.network, priors, codes, weights, slots)


def _seconds_since(times: Floats, half_life: float | None) -> Floats:
    """The time that passed after each row, as the model's own clock counted it."""
    if not half_life:
        return np.zeros(len(times))
    passed = np.cumsum(clock.advance(clock.new_clock(), times, half_life))
    return np.asarray(passed.max(initial=0.0) - passed)


def _starts(view: Model, codes: Codes, options: EmOptions) -> int:
    if (chain := view.design.chain) is None:
        return 1
    has_meanings = view.spec.options.prior == "network" or codes[chain.state].max() >= 0
    return options.starts or (1 if has_meanings else _USUAL_STARTS)


def _restart_after_gaps(lags: Codes, slots: Integers, is_kept: NDArray[np.bool_]) -> Integers:
    """The kept rows' slots. A row whose belief came from an undone one starts a new sequence."""
    order = np.argsort(slots, kind="stable")
    follows_undone = np.zeros(len(slots), np.bool_)
    follows_undone[order[1:]] = ~is_kept[order[:-1]]
    lags[follows_undone[is_kept] & (lags == BLANK)] = SET
    return slots[is_kept]


def catch_up(fitted: Sequence[Floats], view: Model, now: Model) -> Counts:
    """Counts that were fitted at `view`, plus what the rows since then have added."""
    before, after = view.design, now.design
    if now.undone != view.undone:
        raise InvalidInput("the model was rolled back during the fit; run it again")
    if before.graph.parents != after.graph.parents or not all(
        map(has_only_grown, before.coders, after.coders)
    ):
        raise InvalidInput("the model's columns or graph changed during the fit; run it again")
    seconds = clock.seconds_passed(now.learner.dirichlet.clock)
    seconds -= clock.seconds_passed(view.learner.dirichlet.clock)
    fading, tables = _fading(view, now.rows - view.rows, seconds), []
    for node, counts in enumerate(fitted):
        merged, shape = now.learner.tables.counts(node), before.graph.shape(node)
        # New states come last, and the old "other" has become the first of them.
        shared = merged.reshape(after.graph.shape(node))[tuple(map(slice, shape))]
        since = shared - fading * view.learner.tables.counts(node).reshape(shape)
        shared[...] = since.clip(min=0) + fading * counts.reshape(shape)
        tables.append(merged.ravel())
    return Counts(np.concatenate(tables))


def _fading(
    model: Model, later_rows: np.ndarray | int, later_seconds: np.ndarray | float
) -> Floats:
    options = model.spec.options
    half_lives = later_rows / (options.half_life or np.inf)
    half_lives = half_lives + later_seconds / (options.time_half_life or np.inf)
    return np.asarray(np.exp2(-half_lives))
