"""Fit a model's tables to its latest rows by EM, while a copy of it goes on learning."""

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
from prequent.model.events import Counts
from prequent.model.model import Model
from prequent.model.older_counts import fading, older_counts, seconds_between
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
    discard_older: bool = False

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
    older: Sequence[Floats] | None
    """The counts of rows before these. They join the priors."""
    codes: Codes
    weights: Floats
    slots: Integers

    def with_older(self, counts: Sequence[Floats]) -> Sequence[Floats]:
        return list(map(np.add, counts, self.older)) if self.older else counts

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
        priors = self.with_older(self.priors)
        for number in numbers:
            fit = em.fit(
                fresh_start(self.network, chain, number) if chain and number else self.network,
                priors,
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
    view: Model,
    earlier: Model | None,
    codes: Codes,
    weights: Floats,
    times: Floats,
    slots: Integers,
    options: EmOptions,
) -> Starts:
    """The rows are the last that `view` learned. Their codes are overwritten.

    `earlier` is the model before them, if its counts are still a part of `view`'s.
    """
    tables, chain = view.learner.tables, view.design.chain
    keeps_older = view.rows > len(weights) and not options.discard_older
    waited = _seconds_since(times, view.spec.options.time_half_life)
    if view.undone:
        is_kept = view.is_kept(np.arange(view.rows - len(weights), view.rows))
        if not is_kept.any():
            raise InvalidInput("EM needs rows, but a rollback has undone all that are retained")
        codes, weights, waited = codes.compress(is_kept, axis=1), weights[is_kept], waited[is_kept]
        if chain:
            slots = _restart_after_gaps(codes[chain.lag], slots, is_kept)
    weights = weights * fading(view, np.arange(len(weights))[::-1], waited)
    priors = [tables.prior(node) for node in range(len(codes))]
    older = older_counts(view, earlier, codes, weights) if keeps_older else None
    count, network = _starts(view, codes, options, keeps_older), view.answers.network
    return Starts(count, options, view.design, network, priors, older, codes, weights, slots)


def _seconds_since(times: Floats, half_life: float | None) -> Floats:
    """The time that passed after each row, as the model's own clock counted it."""
    if not half_life:
        return np.zeros(len(times))
    passed = np.cumsum(clock.advance(clock.new_clock(), times, half_life))
    return np.asarray(passed.max(initial=0.0) - passed)


def _starts(view: Model, codes: Codes, options: EmOptions, keeps_older: bool) -> int:
    if (chain := view.design.chain) is None:
        return 1
    has_meanings = view.spec.options.prior == "network" or codes[chain.state].max() >= 0
    return options.starts or (1 if has_meanings or keeps_older else _USUAL_STARTS)


def _restart_after_gaps(lags: Codes, slots: Integers, is_kept: NDArray[np.bool_]) -> Integers:
    """The kept rows' slots. A row whose belief came from an undone one starts a new sequence."""
    order = np.argsort(slots, kind="stable")
    follows_undone = np.zeros(len(slots), np.bool_)
    follows_undone[order[1:]] = ~is_kept[order[:-1]]
    lags[follows_undone[is_kept] & (lags == BLANK)] = SET
    return slots[is_kept]


def catch_up(starts: Starts, fit: em.Fit, view: Model, now: Model) -> Counts:
    """Counts that were fitted at `view`, plus what the rows since then have added."""
    before, after = view.design, now.design
    if now.undone != view.undone:
        raise InvalidInput("the model was rolled back during the fit; run it again")
    if before.graph.parents != after.graph.parents or not all(
        map(has_only_grown, before.coders, after.coders)
    ):
        raise InvalidInput("the model's columns or graph changed during the fit; run it again")
    kept, tables = fading(view, now.rows - view.rows, seconds_between(view, now)), []
    for node, counts in enumerate(starts.with_older(fit.counts)):
        merged, shape = now.learner.tables.counts(node), before.graph.shape(node)
        # New states come last, and the old "other" has become the first of them.
        shared = merged.reshape(after.graph.shape(node))[tuple(map(slice, shape))]
        since = shared - kept * view.learner.tables.counts(node).reshape(shape)
        shared[...] = since.clip(min=0) + kept * counts.reshape(shape)
        tables.append(merged.ravel())
    return Counts(np.concatenate(tables), keeps_older=starts.older is not None)
