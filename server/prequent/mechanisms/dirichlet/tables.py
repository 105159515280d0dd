"""A model's tables and monitors: the arrays that the kernel works on, and how to read them."""

import copy
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from prequent.inference import links
from prequent.inference.junction import split
from prequent.inference.local import ZERO_SCORED_AT
from prequent.mechanisms.dirichlet import (
    evidence,
    fading,
    lanes,
    layout,
    table_fields,
    table_kernels,
)
from prequent.mechanisms.dirichlet.forecast import LEANS, LOWEST_CHANCE
from prequent.mechanisms.dirichlet.lanes import WIDTH
from prequent.mechanisms.dirichlet.layout import COUNT, FIRST_MEMORY, PRIOR, REFERENCE, SUMS
from prequent.mechanisms.dirichlet.table_fields import FADING
from prequent.network.compiled import Codes, Floats
from prequent.network.graph import Graph
from prequent.network.priors import Network, prior_table
from prequent.options import Options
from prequent.state.component import Component, Match
from prequent.state.fields import Field, Follows, Growing

_MOST_DOUBLINGS, _LONGEST_STEP = 400, 64
_STAND_INS = np.array([layout.SKIPPED_CELL, layout.SKIPPED_TOTALS])
_MARKS_STAND_IN = -1e300  # a reference count that no number of rows can raise above zero


@dataclass(frozen=True)
class TableRows:
    """Some rows of one node's table. Arrays are configurations by states."""

    counts: Floats
    probabilities: Floats
    experience: Floats
    lower: Floats
    upper: Floats


class Tables(Component):
    def __init__(
        self, graph: Graph, options: Options, given: Network | None = None, rows: int = 0
    ) -> None:
        """`given` has a file's own tables. Without it, a `network` prior is left to fill."""
        self.graph, self.options, self.rows = graph, options, rows
        self.seats, self.parents, records = layout.seat_nodes(graph)
        self.seat_of = np.argsort(self.seats[:, layout.NODE])[-len(graph.names) :]
        self.links = links.link(graph)
        self.gains = fading.gains(options.half_life)
        if options.time_half_life:
            self.gains = self.gains.copy()  # `pass_time` writes to it
        self.records = lanes.aligned_zeros(records, WIDTH)
        stand_ins = self.seats[:, layout.FIRST_RECORD, None] + _STAND_INS
        self.records[stand_ins, PRIOR], self.records[stand_ins, REFERENCE] = 1.0, _MARKS_STAND_IN
        self.states = lanes.aligned_zeros(len(self.seats) // WIDTH, layout.STATE_ROWS, WIDTH)
        self.states[:, layout.UNIFORM] = 1 / self.seats[:, layout.STATES].reshape(-1, WIDTH)
        self.states[:, layout.MIXTURE] = 1.0
        self.states[:, layout.EVIDENCE : layout.ONSET] = 1.0
        self.states[:, layout.ONSET :], self.states[:, layout.LAST_CROSSING] = rows, rows - 1
        if given or options.prior != "network":
            self._set_prior(given)

    def _set_prior(self, given: Network | None) -> None:
        for node, states in enumerate(self.graph.sizes):
            prior = prior_table(self.options.prior, self.options.ess, self.graph, node, given)
            self.block(node)[:, :states, PRIOR] = prior
            self.block(node)[:, states, PRIOR] = prior.sum(axis=1)

    def follow_options(self, before: Options) -> None:
        """Once they have been restored from tables that had other options."""
        if (before.prior, before.ess) != (self.options.prior, self.options.ess):
            self._set_prior(None)
        if before.forgetting != self.options.forgetting:
            self._forecast_from_counts()

    def _forecast_from_counts(self) -> None:
        self.states[:, layout.MIXTURE : layout.EVIDENCE] = 0.0
        self.states[:, layout.MIXTURE] = 1.0

    def fields(self) -> dict[str, Field]:
        gain = Growing(self, "_stored_gain", (len(FADING),), low=1)
        return table_fields.declare(self.records, self.states, self.seats, self.seat_of) | {
            "gain": gain
        }

    @property
    def _stored_gain(self) -> Floats:
        return self.gain[FADING]

    @_stored_gain.setter
    def _stored_gain(self, stored: Floats) -> None:
        """Bring the stored counts to this gain, which differs if the periods of fading do."""
        if self.options.time_half_life:
            self.gain[COUNT] = stored[0]
        if not np.array_equal(stored, self._stored_gain):
            scale = np.ones(WIDTH)
            scale[FADING] = self._stored_gain / stored
            for node in range(len(self.graph.names)):
                self.block(node)[:, :-1] *= scale

    def validate(self, rows: int) -> None:
        for node, name in enumerate(self.graph.names):
            skipped = self.records[self.seats[self.seat_of[node], layout.FIRST_RECORD] + _STAND_INS]
            skipped[:, REFERENCE] = 0.0
            mixture = self.state(node)[layout.MIXTURE : layout.EVIDENCE]
            table_fields.check_table(name, self.block(node), skipped, mixture, self.gain)

    def keep_learned(self, donor: "Tables", match: Match) -> None:
        for node, donor_node in zip(*match[Follows.FAMILY], strict=True):
            self._adopt(node, donor, donor_node)

    def keep_account(self, earlier: "Tables", match: Match) -> None:
        for node, earlier_node in zip(*match[Follows.NAME], strict=True):
            self.state(node)[:SUMS] = earlier.state(earlier_node)[:SUMS]

    def roll_back(self, past: "Tables", present: "Tables") -> None:
        for node in range(len(self.graph.names)):
            self._adopt(node, past, node)

    def block(self, node: int) -> Floats:
        """A node's records: configurations, by cells then totals then monitor, by fields."""
        _, states, first, configurations = self.seats[self.seat_of[node], :4].tolist()
        width = states + layout.EXTRA_RECORDS
        return self.records[first : first + configurations * width].reshape(-1, width, WIDTH)

    def state(self, node: int) -> Floats:
        group, lane = divmod(self.seat_of[node], WIDTH)
        return self.states[group, :, lane]

    def forget_scores(self) -> None:
        """Clear the monitors, and keep what was learned."""
        self.states[:, :SUMS] = 0.0
        for node in range(len(self.graph.names)):
            self.block(node)[:, -1] = 0.0

    def _adopt(self, node: int, donor: "Tables", donor_node: int) -> None:
        """Take over a family of the same shape, from tables that may have seen other rows."""
        block, state = self.block(node), self.state(node)
        block[:], state[:] = donor.block(donor_node), donor.state(donor_node)
        block[:, :-1] *= self.gain / donor.gain
        state[layout.LAST_CROSSING] += self.rows - donor.rows
        state[layout.ONSET :] += self.rows - donor.rows
        self._count_marginal(node)

    def start_from(self, node: int, prior: Floats, counts: Floats, reference: Floats) -> None:
        """Give a new table counts from elsewhere, and a reference to judge later rows against."""
        block = self.block(node)[:, :-1]
        given = {PRIOR: prior, COUNT: counts * self.gain[COUNT], REFERENCE: reference}
        for field, cells in given.items():
            block[:, :-1, field], block[:, -1, field] = cells, cells.sum(axis=1)
        self._count_marginal(node)

    def _count_marginal(self, node: int) -> None:
        seat = self.seat_of[node]
        evidence.count_marginal(self.records, self.seats[seat], seat % WIDTH)

    def pass_time(self, half_lives: Floats) -> int:
        """Set the counts' gains for the next rows, given the time before each; say for how many."""
        phase = self.rows % (len(self.gains) - 1)
        if phase and self.gain[COUNT] > 2.0**_MOST_DOUBLINGS:
            for node in range(len(self.graph.names)):
                counts = self.block(node)[:, :-1, COUNT]
                counts[:] = np.where(counts > 1e-20, counts / self.gain[COUNT], 0.0)
            self.records[self.seats[:, layout.FIRST_RECORD, None] + _STAND_INS, COUNT] = 0.0
            self.gains[phase, COUNT] = 1.0
        steps = np.exp2(np.minimum(half_lives[: len(self.gains) - 1 - phase], _LONGEST_STEP))
        with np.errstate(over="ignore"):
            gains = np.cumprod(np.append(self.gain[COUNT], steps))[1:]
        rows = min(int(np.searchsorted(gains, 2.0**_MOST_DOUBLINGS, "right")) + 1, len(gains))
        self.gains[phase + 1 : phase + 1 + rows, COUNT] = gains[:rows]
        return rows

    def copy(self) -> "Tables":
        twin = copy.copy(self)
        twin.records = lanes.aligned_zeros(*self.records.shape)
        twin.states = lanes.aligned_zeros(*self.states.shape)
        twin.gains = self.gains.copy() if self.options.time_half_life else self.gains
        twin.records[:], twin.states[:] = self.records, self.states
        return twin

    def widened(self, graph: Graph) -> "Tables":
        """These tables under the same graph with more states, which start from the prior."""
        wider = Tables(graph, self.options, rows=self.rows)
        wider.gains = self.gains
        for node, states in enumerate(self.graph.sizes):
            old = self.block(node).reshape(*self.graph.shape(node)[:-1], -1, WIDTH)
            new = wider.block(node).reshape(*graph.shape(node)[:-1], -1, WIDTH)
            new = new[tuple(map(slice, old.shape[:-2]))]
            new[..., :states, COUNT:] = old[..., :states, COUNT:]
            new[..., -2, COUNT:] = old[..., -2, COUNT:]
            new[..., -1, :] = old[..., -1, :]
            wider.state(node)[:] = self.state(node)
            wider.state(node)[layout.UNIFORM] = 1 / graph.sizes[node]
            wider._count_marginal(node)
        return wider

    def mechanisms(self) -> Floats:
        """Each node's monitor sums, then the log of its evidence."""
        by_node = self.states.transpose(0, 2, 1).reshape(-1, layout.STATE_ROWS)[self.seat_of]
        pooled = evidence.pooled_evidence(self.states).ravel()[self.seat_of]
        return np.column_stack([by_node[:, :SUMS], np.log(pooled.clip(min=1.0))])

    def table(self, node: int, means: Floats, configurations: slice, level: float) -> TableRows:
        """`means` are the whole table's probabilities, which the intervals lie around."""
        from scipy.special import betaincinv

        block = self.block(node)[configurations]
        faded = block[:, :-1] / self.gain
        probabilities = means[configurations]
        experience = self.experience(node)[configurations]
        mass = probabilities * experience[:, None]
        rest = experience[:, None] - mass
        is_open = (mass > 0) & (rest > 1e-12 * mass)
        lower, upper = probabilities.copy(), probabilities.copy()
        lower[is_open] = betaincinv(mass[is_open], rest[is_open], (1 - level) / 2)
        upper[is_open] = betaincinv(mass[is_open], rest[is_open], (1 + level) / 2)
        return TableRows(faded[:, :-1, COUNT], probabilities, experience, lower, upper)

    def score(self, codes: Codes) -> tuple[Floats, NDArray[np.uint8]]:
        """Each row's surprise as the next row of the stream, and its flags."""
        scores, flags = np.zeros(codes.shape[1]), np.zeros(codes.shape[1], np.uint8)
        table_kernels.score(
            self.links, self.chances, self._surprises, codes.T.copy(), scores, flags
        )
        return scores, flags

    def prior(self, node: int) -> Floats:
        return self.block(node)[:, : -layout.EXTRA_RECORDS, PRIOR]

    def reference(self, node: int) -> Floats:
        """The counts that the evidence of change bets against."""
        return self.block(node)[:, : -layout.EXTRA_RECORDS, REFERENCE]

    def prior_network(self) -> Network:
        priors = map(self.prior, range(len(self.graph.names)))
        return Network(
            self.graph, tuple(prior / prior.sum(axis=1, keepdims=True) for prior in priors)
        )

    def experience(self, node: int) -> Floats:
        """How many rows, with the prior's, each configuration's forecast rests on."""
        totals = self.block(node)[:, -layout.EXTRA_RECORDS] / self.gain
        behind = [totals[:, PRIOR] + totals[:, COUNT], totals[:, FIRST_MEMORY:] + LEANS]
        return np.asarray(
            np.column_stack(behind) @ self.state(node)[layout.MIXTURE : layout.EVIDENCE]
        )

    def prior_share(self, node: int) -> Floats:
        """How much of each configuration's forecast is the prior's, even through a memory."""
        totals = self.block(node)[:, -layout.EXTRA_RECORDS] / self.gain
        mixture = self.state(node)[layout.MIXTURE : layout.EVIDENCE]
        on_bayes = mixture[0] + (LEANS / (totals[:, FIRST_MEMORY:] + LEANS)) @ mixture[1:]
        return np.asarray(on_bayes * totals[:, PRIOR] / (totals[:, PRIOR] + totals[:, COUNT]))

    def counts(self, node: int) -> Floats:
        counts: Floats = self.block(node)[:, : -layout.EXTRA_RECORDS, COUNT] / self.gain[COUNT]
        return counts

    def replace_counts(self, cells: Floats) -> None:
        """Forecast from these counts, which are every table's in turn.

        The reference, the memories and the evidence stay, or a change under way would be missed.
        """
        for node, counts in enumerate(split(self.graph, cells)):
            block = self.block(node)[:, :-1]
            block[:, :-1, COUNT] = counts * self.gain[COUNT]
            block[:, -1, COUNT] = block[:, :-1, COUNT].sum(axis=1)
        self._forecast_from_counts()

    @property
    def gain(self) -> Floats:
        gain: Floats = self.gains[self.rows % (len(self.gains) - 1)]
        return gain

    # These are cached, so only a copy that no longer learns may be read.
    @cached_property
    def chances(self) -> Floats:
        """The forecast tables, end to end."""
        chances = np.empty(self.graph.cells)
        table_kernels.tabulate(
            self.records, self.states, self.seats, 0, len(self.seats), self.gain, chances
        )
        return chances

    @cached_property
    def _surprises(self) -> Floats:
        priors = np.concatenate([self.prior(node).ravel() for node in range(len(self.seat_of))])
        is_zero = (priors == 0) & (self.chances < ZERO_SCORED_AT)
        return np.where(is_zero, np.inf, -np.log(np.maximum(self.chances, LOWEST_CHANCE)))
