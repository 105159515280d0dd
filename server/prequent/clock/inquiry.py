"""Work out, from a sample of the rows, which measure changed, in which slice and since when."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import product
from typing import NamedTuple

import numpy as np

from prequent.clock import search
from prequent.clock.columns import ROW, TIME
from prequent.clock.fault import Subject
from prequent.clock.periods import HOUR
from prequent.clock.scales import Scales
from prequent.clock.search import Conditions, Score
from prequent.clock.slices import ALL, Slices
from prequent.diagnosis import effects
from prequent.diagnosis.effects import SHRUNK, VALUE_COST, Rise, Sides
from prequent.diagnosis.symptom import log_ratio
from prequent.encoding.design import Design
from prequent.monitors.finding import Where
from prequent.network.compiled import Flags, Floats, Integers

FEWEST_ROWS_BEFORE = 300
_MOST_ROWS_BEFORE, _LATEST_ROWS = 12_000, 1_000
_LEAST_ODDS = 1.5
"""A share's odds must move this many times over."""
_NUMBERS_WANDER = 0.1
"""In deviations: how far a number may have moved in all the rows, with no fault."""
_RARE = 0.2
_TILTS = 2.0 ** np.arange(-3, 3)
_FOLLOWS = 0.1
"""A column that explains this much of a share is taken to follow it."""


class Lead(NamedTuple):
    """A measure whose sums look wrong, the way that it moved, and over how many seconds."""

    subject: Subject
    way: int
    seconds: float


@dataclass(frozen=True)
class Account:
    subject: Subject
    way: int
    onset: float
    evidence: float
    before: Floats
    after: Floats
    """The rows on each side, in the slice or not."""
    effects: tuple[str, ...] = ()
    log_odds: float = 0.0
    """How far a share moved, beyond what it did in the other rows."""
    apart: float = math.inf
    """The evidence that the slice's two sides differ."""
    shares: tuple[Subject, ...] = ()
    """What rose, of the effects that are categories."""
    causes: tuple[Lead, ...] = ()
    """The measures that account for a share, whose own mechanism therefore held."""


class _Scope(NamedTuple):
    """The rows to read, the earliest onset, and the categories that may slice and forecast."""

    kept: Integers
    earliest: float
    columns: list[int]


class _Link(NamedTuple):
    cause: Lead
    effect: Subject


class _Trial(NamedTuple):
    """The rows that are searched, and what each adds to a candidate's sums."""

    rows: Integers
    parts: Floats
    score: Score
    is_before: Flags


class Inquiry:
    def __init__(
        self,
        rows: Floats,
        design: Design,
        slices: Slices,
        scales: Scales,
        now: float,
        faults: Sequence[Subject],
    ) -> None:
        """`rows` are oldest first, and run up to `now`. `faults` have their alerts already."""
        self._rows, self._slices, self._scales, self._now = rows, slices, scales, now
        self._columns, self._times, self._places = slices.columns, rows[:, TIME], slices.of(rows)
        self._unsliced = [each.column for each in faults if not each.where]
        self._sliced = [each for each in faults if each.where]
        self._views = cache(lambda: scales.views(slices.columns.values(rows)))
        self._slicing = cache(self._choose_slicing)
        self._ancestors = cache(partial(effects.ancestors, design))
        numbers = zip(self._columns.numbers, scales.is_measured, strict=True)
        self._numbers = [name for name, is_measured in numbers if is_measured]

    def account(
        self, lead: Lead, earliest: float, masks: Sequence[Subject], first_row: int
    ) -> Account | None:
        """Of a change from `earliest` or later, without the masks' slices and older rows."""
        is_kept = self._rows[:, ROW] >= first_row
        for mask in masks:
            is_kept &= ~mask.holds(self._columns, self._rows)
        kept = np.flatnonzero(is_kept)
        if len(kept) < 2 * FEWEST_ROWS_BEFORE:
            return None
        earliest = max(earliest, self._times[kept[max(FEWEST_ROWS_BEFORE, len(kept) // 3)]] + 1)
        return self._account_within(lead, _Scope(kept, earliest, self._slicing(lead.subject)))

    def _account_within(self, lead: Lead, scope: _Scope) -> Account | None:
        if not (trial := self._trial(lead, scope)):
            return None
        kept, earliest, columns = scope
        onset = max(self._now - lead.seconds, earliest)
        for _ in range(2):
            found = self._search(trial, onset, columns)
            onset, earlier = self._date(trial, found.conditions), onset
            if onset == earlier:
                break
        found = self._search(trial, onset, columns) if onset != earlier else found
        subject = replace(lead.subject, where=self._where(found.conditions))
        before = self._before(subject.what == "volume", kept, earliest)
        after = kept[self._times[kept] >= onset]
        account = Account(
            subject, lead.way, onset, found.evidence, self._rows[before], self._rows[after]
        )
        if subject.is_number:
            account = self._cause_among_numbers(account, found.conditions, scope)
        if subject.what != "volume":
            rises = dict(self._rises(before, after, found.conditions))
            links = list(self._links(rises, self._now - onset))
            # What the fault itself moved can neither cut its slice nor forecast its measure.
            moved = self._moved({subject, account.subject}, rises, links)
            if (left := [column for column in columns if column not in moved]) != columns:
                return self._account_within(lead, scope._replace(columns=left))
            account = _linked(account, links)
        if subject.is_number:
            return account
        account = self._weighed(account)
        return account if account.log_odds > math.log(_LEAST_ODDS) else None

    def _values(self, subject: Subject) -> Floats:
        if subject.is_number:
            return self._views()[:, subject.view(self._columns)]
        return subject.values(self._columns, self._scales, self._rows)

    def _rises(
        self, before: Integers, after: Integers, conditions: Conditions
    ) -> Iterator[tuple[Subject, Rise]]:
        """Each category's, within the slice less any condition of its own."""
        # Until the slice's first row, nothing shows that the change had begun.
        is_hit = search.within(self._places[after], conditions)
        after = after[self._times[after] >= self._times[after[is_hit]].min(initial=np.inf)]

        @cache
        def sides(kept: Conditions) -> Sides:
            is_in = search.within(self._places, kept)
            return Sides(before, is_in[before], after[is_in[after]])

        for column, places in enumerate(self._places.T):
            others = tuple(each for each in conditions if each[0] != column)
            rise = Rise.of(places, sides(others), dict(conditions).get(column, ()))
            if rise and rise.value != ALL:
                risen = self._slices.used[rise.value]
                yield Subject("share", risen.column, risen.value), rise

    def _links(self, rises: Mapping[Subject, Rise], seconds: float) -> Iterator[_Link]:
        """Each share that rose, with each number or other share that it only followed."""
        causes = [Subject("level", name) for name in self._numbers]
        causes += [s for s, r in rises.items() if r.is_sure and self._slices.measure_of[r.value]]
        for (effect, rise), cause in product(rises.items(), causes):
            if effect.column in (cause.column, *self._ancestors(cause.column)):
                continue
            values, is_given = self._values(cause), cause.column in self._ancestors(effect.column)
            if rise.follows(values, is_given or self._is_blamed(cause.column, rise.sides.after)):
                then, now = (np.nanmean(values[at]) for at in (rise.sides.before, rise.sides.after))
                yield _Link(Lead(cause, 1 if now > then else -1, seconds), effect)

    def _is_blamed(self, column: str, rows: Integers) -> bool:
        """Whether the column has its alert, for a slice that holds most of these rows."""
        faults = (each for each in self._sliced if each.column == column)
        return any(each.holds(self._columns, self._rows[rows]).mean() > 1 / 2 for each in faults)

    def _moved(
        self, subjects: set[Subject], rises: Mapping[Subject, Rise], links: Sequence[_Link]
    ) -> set[int]:
        """The categories that followed another column, or cut a slice that other rows joined."""
        moved = {link.effect.column for link in links}
        cuts = {name for subject in subjects for name, _ in subject.where}
        subjects = subjects | {Subject("level", s.column) for s in subjects if s.is_number}
        for (share, rise), subject in product(rises.items(), subjects):
            if share.column in cuts and rise.only_selects(self._values(subject)):
                moved.add(share.column)
        return {self._columns.categories.index(name) for name in moved}

    def _before(self, is_of_volume: bool, kept: Integers, earliest: float) -> Integers:
        """The mix of rows follows the clock, so volumes are set against the latest ones."""
        before = kept[self._times[kept] < earliest][-_MOST_ROWS_BEFORE:]
        if not is_of_volume:
            return before
        return before[-max(_LATEST_ROWS, int((self._times[before] >= earliest - HOUR).sum())) :]

    def _choose_slicing(self, subject: Subject) -> list[int]:
        columns, is_of_counts = [], subject.what in ("share", "volume")
        for at, name in enumerate(self._columns.categories):
            if name == subject.column or (is_of_counts and name in self._unsliced):
                continue
            if subject.column in self._ancestors(name):
                continue
            if not (is_of_counts and self._is_outcome(at, subject)):
                columns.append(at)
        return columns

    def _is_outcome(self, column: int, subject: Subject) -> bool:
        """A share's own effects would explain it away, and a rare result is no slice to stop."""
        places = self._places[:, column]
        counts = np.bincount(places)
        if subject.what == "volume":
            ordered = np.sort(counts)[::-1]
            return bool(ordered[2:].sum() == 0 and ordered[1:].sum() < _RARE * ordered[0])
        early = slice(len(places) // 2)
        values = subject.values(self._columns, self._scales, self._rows[early])
        errors = values - values.mean()
        explained = np.bincount(places[early], errors) ** 2 / (np.bincount(places[early]) + SHRUNK)
        return bool(explained.sum() > _FOLLOWS * (errors**2).sum())

    def _trial(self, lead: Lead, scope: _Scope) -> _Trial | None:
        kept, earliest, columns = scope
        before = self._before(lead.subject.what == "volume", kept, earliest)
        later = kept[self._times[kept] >= earliest]
        if lead.subject.what == "volume":
            rows = np.concatenate([before, later])
            is_before = np.arange(len(rows)) < len(before)
            parts = np.array([is_before, ~is_before], np.float64)
            return (
                _Trial(rows, parts, search.of_volumes(lead.way), is_before) if len(later) else None
            )
        every = self._values(lead.subject)
        earlier, values = every[before], every[later]
        before, earlier = before[~np.isnan(earlier)], earlier[~np.isnan(earlier)]
        later, values = later[~np.isnan(values)], values[~np.isnan(values)]
        if len(before) < FEWEST_ROWS_BEFORE / 2 or not len(later):
            return None
        ones = np.ones(len(later))
        due = self._expected(before, earlier[:, None], later, columns)[:, 0]
        if lead.subject.is_number:
            parts, score = (
                np.array([ones, values - due]),
                search.of_means(lead.way, _NUMBERS_WANDER),
            )
        else:
            usual = (earlier.sum() + 0.5) / (len(earlier) + 1)
            parts = np.array([ones, values, due.clip(usual / 2, (1 + usual) / 2)])
            score = search.of_shares(lead.way)
        return _Trial(later, parts, score, ones == 0)

    def _search(self, trial: _Trial, onset: float, columns: list[int]) -> search.Found:
        is_read = trial.is_before | (self._times[trial.rows] >= onset)
        places = self._places[trial.rows[is_read]]
        return search.best_slice(places, trial.parts[:, is_read], columns, trial.score)

    def _date(self, trial: _Trial, conditions: Conditions) -> float:
        times = np.where(trial.is_before, np.inf, self._times[trial.rows])
        starts, periods = np.unique(times, return_inverse=True)
        is_in = search.within(self._places[trial.rows], conditions)

        def from_each_start(weights: Floats) -> Floats:
            sums = np.array([np.bincount(periods, part) for part in weights])
            return np.cumsum(sums[:, ::-1], axis=1)[:, ::-1][:, np.isfinite(starts)]

        scores = trial.score(from_each_start(trial.parts * is_in), from_each_start(trial.parts))
        return float(starts[scores.argmax()])

    def _where(self, conditions: Conditions) -> Where:
        used = self._slices.used
        return tuple(
            (self._columns.categories[column], tuple(sorted(used[place].value for place in places)))
            for column, places in conditions
        )

    def _weighed(self, account: Account) -> Account:
        """By the slice's own rows, since its forecast took the earlier ones as known."""
        subject, read = account.subject, (self._columns, self._scales)
        sides = (account.before, account.after)
        inside = np.array([subject.sums(*read, rows) for rows in sides])
        outside = (
            np.array([replace(subject, where=()).sums(*read, rows) for rows in sides]) - inside
        )
        if not inside[:, 0].all():  # a slice that is new
            return replace(account, log_odds=math.inf)
        log_odds = account.way * _log_odds_ratio(inside)
        if subject.what != "volume" and outside[:, 0].all():
            log_odds -= max(account.way * _log_odds_ratio(outside), 0.0)
        rows, hits = inside.T
        apart = float(log_ratio(hits, rows, hits.sum() / rows.sum()).sum())
        return replace(account, log_odds=log_odds, apart=apart)

    def _cause_among_numbers(
        self, account: Account, conditions: Conditions, scope: _Scope
    ) -> Account:
        """A level counts twice as far as the other numbers fail to account for it."""
        names, of_views = self._numbers, self._moves(account.onset, conditions, scope)
        moves = {
            (name, view): float(of_views[Subject(view, name).view(self._columns)])
            for name in names
            for view in ("level", "relation")
        }

        def rank(name: str) -> float:
            level, relation = moves[name, "level"], moves[name, "relation"]
            level *= level * relation > 0
            return abs(level) + min(abs(level), abs(relation)) + abs(relation) / 4

        cause = max(names, key=rank)
        # No effect moves further than its cause, so an ancestor that moved about as far is that.
        least = abs(moves[cause, "level"]) / 2
        above = {n for n in names if n in self._ancestors(cause) and abs(moves[n, "level"]) > least}
        if least > VALUE_COST:
            cause = max(sorted(above), key=lambda n: not above & self._ancestors(n), default=cause)
        level, relation = moves[cause, "level"], moves[cause, "relation"]
        subject = Subject(
            "level" if abs(level) > abs(relation) else "relation", cause, "", account.subject.where
        )
        moved = tuple(
            n for n in names if n != cause and abs(moves[n, "level"]) > max(abs(level) / 16, 8)
        )
        way = 1 if moves[cause, subject.what] > 0 else -1
        account = replace(account, subject=subject, way=way, effects=moved)
        return replace(account, apart=self._by_its_tail(account))

    def _by_its_tail(self, account: Account) -> float:
        """Chernoff's bound, since a few wild values would pass a test that took them for normal."""
        subject, sides = account.subject, []
        for rows in (account.before, account.after):
            values = account.way * subject.values(self._columns, self._scales, rows)
            is_in, is_there = subject.holds(self._columns, rows), ~np.isnan(values)
            sides.append((values[is_there], values[is_there & is_in]))
        (every, before), (_, after) = sides
        if not (len(every) and len(after)):
            return 0.0
        # The slice's own rows, a few more like the rest, and one like the later ones.
        values = np.concatenate([before, every, [after.mean()]])
        weights = np.repeat([1.0, SHRUNK / len(every), 0.5], [len(before), len(every), 1])
        gains = (np.exp(_TILTS[:, None] * (values - after.mean())) * weights).sum(axis=1)
        cost = VALUE_COST * sum(len(each) for _, each in subject.where)
        rows = 1 / (1 / len(after) + 1 / weights.sum())  # the earlier rows are a sample too
        return float(-rows * np.log(gains.min() / weights.sum()) - cost)

    def _moves(self, onset: float, conditions: Conditions, scope: _Scope) -> Floats:
        """For each view of each number, the evidence of a shift in a slice, with its sign."""
        kept, earliest, columns = scope
        before, later = self._before(False, kept, earliest), kept[self._times[kept] >= onset]
        earlier, is_in = self._views()[before], search.within(self._places[later], conditions)
        errors = self._views()[later] - self._expected(before, earlier, later, columns)
        parts = np.array([~np.isnan(errors), np.nan_to_num(errors)])
        sums, whole = parts[:, is_in].sum(axis=1), parts.sum(axis=1)
        rise, fall = (search.of_means(way, _NUMBERS_WANDER)(sums, whole) for way in (1, -1))
        is_known = (~np.isnan(earlier)).sum(axis=0) >= FEWEST_ROWS_BEFORE / 2
        return np.asarray((rise.clip(min=0) - fall.clip(min=0)) * is_known)

    def _expected(
        self, before: Integers, values: Floats, later: Integers, columns: list[int]
    ) -> Floats:
        places = self._places[:, columns]
        return search.expected(places[before], values, places[later])


def _linked(account: Account, links: Sequence[_Link]) -> Account:
    """With the shares that followed it, and with whatever it followed."""
    column, pairs = account.subject.column, [(c.subject.column, e.column) for c, e in links]
    followed = effects.followers(pairs, [column, *account.effects]) - {column}
    shares = tuple(dict.fromkeys(effect for _, effect in links if effect.column in followed))
    causes = tuple(
        cause
        for cause, effect in links
        if effect.column == column and cause.subject.column not in followed
    )
    return replace(account, effects=tuple(sorted(followed)), shares=shares, causes=causes)


def _log_odds_ratio(sums: Floats) -> float:
    """Of the later side's rows and hits, against the earlier's."""
    rows, hits = sums.T
    unseen = 0.5 / rows.min()
    before, after = np.log((hits / rows + unseen) / (1 - hits / rows + unseen))
    return float(after - before)
