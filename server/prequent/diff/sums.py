"""Why two windows differ, when only the sums of their periods are left.

Periods are joined into blocks of one length, and a move of a mean is judged by a t test against
the wander among the blocks. Sums are kept by one column at a time, so a slice has one condition,
and the only mechanism that can be seen to hold is a measure within another column's slices.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from prequent.clock.periods import DAY
from prequent.clock.wording import HARMLESS
from prequent.diagnosis.cause import severity_of
from prequent.diagnosis.sentences import figures, percentages
from prequent.diff.metric import Measured, metric_change
from prequent.diff.question import Question
from prequent.diff.result import Change, Difference, MetricChange, Part, Shares
from prequent.diff.wording import where_words
from prequent.errors import InvalidInput, quoted, suggestion
from prequent.monitors.finding import Where
from prequent.network.compiled import Floats, Integers
from prequent.options import Metric

FEWEST_PERIODS = 5
_FALSE_ALARMS = 0.01
"""The chance that two windows of one steady stream give any cause."""
_WANTED_BLOCKS = 12
_NEARLY_ALL = 0.99
_SMALL_PART = 1 / 3
_CLEARLY = 3.0
_STEP_NAMES = {300: "five-minute", 3600: "hourly", DAY: "daily"}

Point = tuple[int, str, str, str, float, float]
"""A period's time, a slice's column and value, a measure, and their count and sum."""
Track = Floats
"""The counts of each block, and then their sums."""
_ROWS = ("", "", "")


@dataclass(frozen=True)
class Sums:
    step: int
    periods: tuple[int, int]
    cut: int
    """How many of the blocks are before."""
    tracks: dict[tuple[str, str, str], Track]
    """By slice and measure. Only those that were kept throughout both windows."""

    @classmethod
    def of(cls, step: int, before: Sequence[Point], after: Sequence[Point]) -> "Sums | None":
        """None if the periods are too few to show any wander."""
        times = [sorted({point[0] for point in side}) for side in (before, after)]
        periods = len(times[0]), len(times[1])
        if not min(periods) or sum(periods) < FEWEST_PERIODS:
            return None
        tracks: dict[tuple[str, str, str], Track] = defaultdict(lambda: np.zeros((2, sum(periods))))
        for side, own, first in zip((before, after), times, (0, periods[0]), strict=True):
            places = {time: place for place, time in enumerate(own, first)}
            for time, column, value, measure, count, total in side:
                tracks[column, value, measure][:, places[time]] = count, total
        # A sum that is missing on a day that has others is of no rows. Otherwise it was not kept.
        days, rows = np.concatenate(times) // DAY, tracks[_ROWS][0]
        starts, cut = _block_starts(step, *periods)

        def is_kept(track: Track) -> bool:
            known = rows * np.isin(days, days[track[0] > 0])
            sides = zip(np.split(known, [periods[0]]), np.split(rows, [periods[0]]), strict=True)
            return all(part.sum() >= _NEARLY_ALL * whole.sum() for part, whole in sides)

        kept = {key: np.add.reduceat(t, starts, axis=1) for key, t in tracks.items() if is_kept(t)}
        return cls(step, periods, cut, kept)

    @property
    def detail(self) -> float:
        return len(self.tracks) * float(self.tracks[_ROWS][0].sum())

    def totals(self, track: Track) -> tuple[Floats, Floats]:
        """Counts before and after, and then sums."""
        counts, sums = np.add.reduceat(track, [0, self.cut], axis=1)
        return counts, sums

    def slices(self, measure: str) -> dict[str, dict[str, Track]]:
        """By column, and then by value."""
        found: dict[str, dict[str, Track]] = defaultdict(dict)
        for (column, value, of_measure), track in sorted(self.tracks.items()):
            if column and of_measure == measure:
                found[column][value] = track
        return found


def _block_starts(step: int, before: int, after: int) -> tuple[Integers, int]:
    """Whole days where there are enough, since they leave the daily cycle out of the wander."""
    length, a_day = max((before + after) // _WANTED_BLOCKS, 1), DAY // step
    if before + after >= FEWEST_PERIODS * a_day:
        length = a_day
    length = min(length, before, after)
    early, late = (np.arange(n // length) * n // (n // length) for n in (before, after))
    return np.append(early, before + late), len(early)


class _Move(NamedTuple):
    before: float
    after: float
    error: float
    margin: float
    """Half of the 95% interval."""
    evidence: float

    @property
    def step(self) -> float:
        return self.after - self.before

    def part(self, weight: float = 1.0) -> Part:
        step, margin = weight * self.step, weight * self.margin
        return Part(step, step - margin, step + margin)


_UNKNOWN = _Move(0.0, 0.0, math.inf, math.inf, 0.0)


def _move(sums: Sums, track: Track, is_share: bool = False) -> _Move:
    """A change midway through `after` would pass for wander, so `before`'s alone is tried too."""
    sides = [side[:, side[0] > 0] for side in np.split(track, [sums.cut], axis=1)]
    blocks = np.array([side.shape[1] for side in sides])
    if not blocks.min() or blocks.sum() < FEWEST_PERIODS - 1:
        return _UNKNOWN
    counts, totals = sums.totals(track)
    means = totals / counts
    unit = float(np.abs(means).max()) or 1.0  # so that no square overflows
    squares = np.array(
        [
            np.square((side[1] - mean * side[0]) / side[0].mean() / unit).sum()
            for side, mean in zip(sides, means, strict=True)
        ]
    )
    least = 1e-18
    if is_share:
        share = totals.sum() / counts.sum()
        least = max(share * (1 - share) * (1 / counts).sum() / unit**2, least)
    tests = []
    for used in ([0, 1], [0]):
        if (freedom := int((blocks[used] - 1).sum())) > 0:
            per_block = counts[used].sum() / blocks[used].sum()
            weight = max((1 / blocks).sum(), per_block * (1 / counts).sum())
            error = unit * math.sqrt(max(squares[used].sum() / freedom * weight, least))
            chance = 4 * stdtr(freedom, -abs(means[1] - means[0]) / error)
            tests.append((error, error * stdtrit(freedom, 0.975), -math.log(max(chance, 1e-300))))
    error, margin, _ = map(float, tests[0])
    evidence = max(0.0, *(test[2] for test in tests))
    return _Move(float(means[0]), float(means[1]), error, margin, evidence)


@dataclass(frozen=True)
class _Lead:
    """One measure's move, in all rows or in a slice."""

    measure: str
    subject: Metric
    track: Track
    move: _Move
    where: Where = ()

    @property
    def measured(self) -> Measured:
        before, after, is_rate = self.move.before, self.move.after, self.subject.value is not None
        means = np.array([before]), np.array([after])
        return Measured(self.measure, self.subject, is_rate, before, after, means)


class _Inquiry:
    def __init__(self, sums: Sums, question: Question, columns: Collection[str]) -> None:
        self.sums, self._ignore = sums, question.ignore
        self.sure = math.log(len(sums.tracks) / _FALSE_ALARMS)
        tracks = {key[2]: track for key, track in sums.tracks.items() if key[2] and not key[0]}
        for column, slices in self.slices("").items():
            for value, track in slices.items():
                tracks.setdefault(f"{column}={value}", np.stack([sums.tracks[_ROWS][0], track[0]]))
        subjects = {measure: Metric.of(measure, columns) for measure in sorted(tracks)}
        self.overall = {
            measure: _Lead(measure, subject, track, _move(sums, track, subject.value is not None))
            for measure, subject in subjects.items()
            if subject.column not in question.ignore
            for track in [tracks[measure]]
        }

    def slices(self, measure: str) -> dict[str, dict[str, Track]]:
        return {n: each for n, each in self.sums.slices(measure).items() if n not in self._ignore}

    def narrowed(self, lead: _Lead, by_mix: float = 0.0) -> _Lead:
        """To the slice that accounts for most, if the other rows moved by little but `by_mix`."""
        found = [(0.0, lead)]
        for where, track in self._moved_slices(lead):
            is_share = lead.subject.value is not None
            inside, outside = (_move(self.sums, t, is_share) for t in (track, lead.track - track))
            gap = abs(inside.step - outside.step)
            is_apart = gap > _CLEARLY * math.hypot(inside.error, outside.error)
            if is_apart and abs(outside.step - by_mix) < _SMALL_PART * abs(inside.step - by_mix):
                accounted = abs(inside.step - by_mix) * math.sqrt(track[0].sum())
                found.append((accounted, replace(lead, track=track, move=inside, where=where)))
        return max(found, key=lambda each: each[0])[1]

    def _moved_slices(self, lead: _Lead) -> Iterator[tuple[Where, Track]]:
        for column, slices in self.slices(lead.measure).items():
            if column == lead.subject.column:
                continue
            is_share = lead.subject.value is not None
            moves = {value: _move(self.sums, track, is_share) for value, track in slices.items()}
            sure = sorted((m.step, value) for value, m in moves.items() if m.evidence > self.sure)
            for ordered in (sure, sure[::-1]):
                for count in range(1, len(sure) + 1):
                    values = tuple(sorted(value for _, value in ordered[:count]))
                    yield ((column, values),), np.sum([slices[value] for value in values], axis=0)

    def by_mix(self, lead: _Lead, column: str) -> Track | None:
        """What the measure would have been, had each of a column's slices kept its own mean."""
        slices = list(self.slices(lead.measure).get(column, {}).values())
        if not slices or column == lead.subject.column:
            return None
        expected = np.zeros(lead.track.shape[1])
        for track in (*slices, lead.track - np.sum(slices, axis=0)):
            counts, totals = self.sums.totals(track)
            if (is_seen := counts > 0).any():
                expected += track[0] * (totals[is_seen] / counts[is_seen]).mean()
        return np.stack([lead.track[0], expected])

    def apart_from(self, lead: _Lead, columns: Iterable[str]) -> _Move:
        """The move that is left, without that of these columns' mix."""
        track = lead.track.copy()
        for column in columns:
            if (expected := self.by_mix(lead, column)) is not None:
                track[1] -= expected[1]
        return _move(self.sums, track)

    def follows(self, lead: _Lead, changed: Iterable[str]) -> bool:
        """Whether the mix of the changed columns accounts for a sure move."""
        left = self.apart_from(lead, _mix_parts(self, lead, changed))
        is_small = left.evidence < self.sure and abs(left.step) < _SMALL_PART * abs(lead.move.step)
        return is_small and lead.move.evidence > self.sure

    def leads(self) -> dict[str, _Lead]:
        """For each column the plainest: the surest, or of a category the value that rose most."""

        def plainness(lead: _Lead) -> tuple[bool, float]:
            if lead.move.evidence > self.sure and lead.subject.value and not lead.where:
                return True, self.sure + lead.move.step
            return lead.move.evidence > self.sure, lead.move.evidence

        leads = sorted(map(self.narrowed, self.overall.values()), key=plainness)
        return {lead.subject.column: lead for lead in leads}


def explain_sums(sums: Sums, question: Question, columns: Collection[str]) -> Difference:
    """`columns` are the model's, which tell where a name with "=" in it ends."""
    inquiry = _Inquiry(sums, question, columns)
    metric, leads = _metric(inquiry, question.metric, columns), inquiry.leads()
    changed = {name: lead for name, lead in leads.items() if lead.move.evidence > inquiry.sure}
    parts = _mix_parts(inquiry, metric, changed) if metric else {}
    by_mix = sum(part.value for part in parts.values())
    if metric and (own := inquiry.narrowed(metric, by_mix)).move.evidence > inquiry.sure:
        changed[metric.subject.column] = own
        parts[metric.subject.column] = _own_part(inquiry, metric, own, parts)
    downstream = []
    for name, lead in list(changed.items()):
        is_mix = name in parts and not (metric and name == metric.subject.column)
        if not is_mix and inquiry.follows(inquiry.overall[lead.measure], changed):
            downstream.append(changed.pop(name).subject.column)
    causes = [_change(sums, lead, question, metric, parts.get(n)) for n, lead in changed.items()]
    causes.sort(key=lambda cause: (-cause.size, -cause.evidence))
    others = sorted(leads.keys() - changed.keys(), key=lambda n: (-leads[n].move.evidence, n))
    rows, _ = sums.totals(sums.tracks[_ROWS])
    return Difference(
        causes=tuple(causes),
        ranking=(*(cause.node for cause in causes), *others),
        downstream=tuple(downstream),
        fields=(),
        metric=_metric_change(metric, causes) if metric else None,
        rows_before=round(rows[0]),
        rows_after=round(rows[1]),
        notes=(_note(sums),),
    )


def _metric(inquiry: _Inquiry, text: str | None, columns: Collection[str]) -> _Lead | None:
    if text is None:
        return None
    wanted = Metric.of(text, columns)
    for lead in inquiry.overall.values():
        if lead.subject == wanted and lead.move is not _UNKNOWN:
            return lead
    hint = suggestion(text, inquiry.overall)
    raise InvalidInput(f"the rows are gone, and no sums of {quoted(text)} cover both windows{hint}")


def _mix_parts(inquiry: _Inquiry, lead: _Lead, changed: Iterable[str]) -> dict[str, Part]:
    """With one mix and the measure's own mechanism, the parts are their Shapley values.

    Two columns may tell of the same rows, so a further one counts only if it leaves less over.
    """
    mixes = {name: inquiry.by_mix(lead, name) for name in changed}
    moves = {name: _move(inquiry.sums, track) for name, track in mixes.items() if track is not None}
    parts, left = dict[str, Part](), lead.move.step
    for name, move in sorted(moves.items(), key=lambda each: -abs(each[1].step)):
        if not parts or abs(left - move.step) < abs(left):
            parts[name], left = move.part(), left - move.step
    return parts


def _own_part(inquiry: _Inquiry, metric: _Lead, own: _Lead, mixes: Collection[str]) -> Part:
    if mixes or not own.where:
        return inquiry.apart_from(metric, mixes).part()
    shares = inquiry.sums.totals(own.track)[0] / inquiry.sums.totals(metric.track)[0]
    return own.move.part(float(shares.mean()))


def _change(
    sums: Sums, lead: _Lead, question: Question, metric: _Lead | None, part: Part | None
) -> Change:
    """As from rows, another column's change matters as far as it moves the metric."""
    (column, value), move = lead.subject, lead.move
    size = lead.measured.harm(Part(move.step, move.step, move.step))
    if metric and column != metric.subject.column and value != "":
        size = max(min(size, HARMLESS), metric.measured.harm(part) if part else 0.0)
    if column in question.dimensions:
        size = min(size, HARMLESS)
    verb, place = "rose" if move.step > 0 else "fell", where_words(lead.where)
    if value is None:
        noun, (then, now), shares = "mean", figures(move.before, move.after), Shares((), (), ())
    else:
        noun, (now, then) = f"share of {value or 'blanks'}", percentages(move.after, move.before)
        counts, hits = np.rint(sums.totals(lead.track)).astype(int).tolist()
        before, after = ((hit, count - hit) for count, hit in zip(counts, hits, strict=True))
        shares = Shares((value, "anything else"), before, after)
    summary = f"{column}'s {noun} {verb} from {then} to {now}{place and f' {place}'}."
    return Change(column, lead.where, summary, severity_of(size), size, move.evidence, shares, part)


def _metric_change(metric: _Lead, causes: Iterable[Change]) -> MetricChange:
    def source(cause: Change) -> str:
        if cause.node != metric.subject.column:
            return f"the mix of {cause.node}"
        return f"{cause.node} {where_words(cause.where) or 'itself'}"

    return metric_change(
        metric.measured, [(source(each), each.contribution) for each in causes if each.contribution]
    )


def _note(sums: Sums) -> str:
    (before, after), step = sums.periods, _STEP_NAMES[sums.step]
    seen = "means and shares, and only in the slices of one column at a time"
    if not any(column and measure for column, _, measure in sums.tracks):
        seen = "means and shares of all rows, so a cause may be downstream of another"
    return (
        f"The rows are no longer retained, so this compares {before:,} {step} sums with {after:,}, "
        f"against the wander among them. They show only {seen}."
    )
