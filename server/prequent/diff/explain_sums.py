"""Why two windows differ, when only the sums of their periods are left.

Sums are kept by one column at a time, so a slice has one condition, and the only mechanism that
can be seen to hold is a measure within another column's slices.
"""

import math
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from prequent.clock.periods import DAY
from prequent.clock.wording import HARMLESS
from prequent.diagnosis.cause import severity_of
from prequent.diagnosis.sentences import figures, percentages
from prequent.diff.metric import Measured, metric_change
from prequent.diff.question import Question
from prequent.diff.result import Change, Difference, MetricChange, Part, Shares
from prequent.diff.sums import ALL_ROWS, UNKNOWN, Move, Sums, Track, move_of
from prequent.diff.wording import where_words
from prequent.errors import InvalidInput, quoted, suggestion
from prequent.monitors.finding import Where
from prequent.options import Metric

_FALSE_ALARMS = 0.01
"""The chance that two windows of one steady stream give any cause."""
_SMALL_PART = 1 / 3
_CLEARLY = 3.0
_STEP_NAMES = {300: "five-minute", 3600: "hourly", DAY: "daily"}


@dataclass(frozen=True)
class _Lead:
    """One measure's move, in all rows or in a slice."""

    measure: str
    subject: Metric
    track: Track
    move: Move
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
                tracks.setdefault(
                    f"{column}={value}", np.stack([sums.tracks[ALL_ROWS][0], track[0]])
                )
        subjects = {measure: Metric.of(measure, columns) for measure in sorted(tracks)}
        self.overall = {
            measure: _Lead(measure, subject, track, move_of(sums, track, subject.value is not None))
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
            inside, outside = (move_of(self.sums, t, is_share) for t in (track, lead.track - track))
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
            moves = {value: move_of(self.sums, track, is_share) for value, track in slices.items()}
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

    def apart_from(self, lead: _Lead, columns: Iterable[str]) -> Move:
        """The move that is left, without that of these columns' mix."""
        track = lead.track.copy()
        for column in columns:
            if (expected := self.by_mix(lead, column)) is not None:
                track[1] -= expected[1]
        return move_of(self.sums, track)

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
    rows, _ = sums.totals(sums.tracks[ALL_ROWS])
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
        if lead.subject == wanted and lead.move is not UNKNOWN:
            return lead
    hint = suggestion(text, inquiry.overall)
    raise InvalidInput(f"the rows are gone, and no sums of {quoted(text)} cover both windows{hint}")


def _mix_parts(inquiry: _Inquiry, lead: _Lead, changed: Iterable[str]) -> dict[str, Part]:
    """With one mix and the measure's own mechanism, the parts are their Shapley values.

    Two columns may tell of the same rows, so a further one counts only if it leaves less over.
    """
    mixes = {name: inquiry.by_mix(lead, name) for name in changed}
    moves = {
        name: move_of(inquiry.sums, track) for name, track in mixes.items() if track is not None
    }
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
