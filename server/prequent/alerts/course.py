"""Follow an open alert's symptom, row by row, until it recovers or has lasted long enough.

The evidence is a CUSUM for the symptom's usual rate, against its rate in the fault so far.
"""

import math
from dataclasses import astuple, dataclass

import numpy as np

from prequent.diagnosis.symptom import UNKNOWN, Answers, Symptom
from prequent.diagnosis.windows import KEY_MEMORY, previous_rows
from prequent.encoding.recent import Recent
from prequent.encoding.times import DAY
from prequent.network.compiled import Floats, kernel
from prequent.state.fields import Count, Number

_HITS, _ROWS, _LATER_HITS, _LATER_ROWS, _EVIDENCE, _END, _OVERDUE, _FOLLOWED_TO = range(8)
_QUIET, _FOUND_AT, _CEILING = range(8, 11)
SHORTEST_QUIET, LONGEST_QUIET = 32, 256
"""A recovery holds for an eighth of the fault's rows, within these. Amid wander, the longest."""
_LEFT = 0.1
"""It leaves no more than this share of the rise, unless chance explains more."""
_BY_CHANCE = 2.5
"""In deviations."""
_OVERDUE_ROWS = 1_000
"""A change is the new normal after a day of event time and then so many rows."""
_LONGEST_ROWS = 1_000_000
"""Or after so many, where there is no time."""
GOES_ON, HAS_RECOVERED, IS_NORMAL = range(3)


@dataclass
class Course:
    hits: Count = 0
    rows: Count = 0
    """Those that could have had the symptom, from the onset up to `end`."""
    later_hits: Count = 0
    later_rows: Count = 0
    evidence: Number = 0.0
    end: Count = 0
    """The first row after the fault, if that is over."""
    overdue: Count = 0
    followed_to: Count = 0
    least_quiet: Count = SHORTEST_QUIET
    found_at: Count = 0
    """If that row had the symptom, the fault lasted until then, however rare the symptom was."""
    ceiling: Number = 1.0
    """The symptom's rate at the last diagnosis. A worse fault may have raised it since."""

    def take_in_later_rows(self, usual: float) -> None:
        """If they hold most of the symptom. A rare one seems to be over from its first rows."""
        earlier, later = self.hits - usual * self.rows, self.later_hits - usual * self.later_rows
        if later > max(earlier, _BY_CHANCE * math.sqrt(usual * (1 - usual) * self.later_rows)):
            self.hits, self.rows = self.hits + self.later_hits, self.rows + self.later_rows
            self.later_hits, self.later_rows, self.evidence, self.end = 0, 0, 0.0, self.followed_to

    def note_rate(self) -> None:
        if self.rows >= LONGEST_QUIET:
            self.ceiling = (self.hits + 0.5) / (self.rows + 1)

    def follow(
        self,
        symptom: Symptom | None,
        recent: Recent,
        stop: int,
        began: tuple[int, float | None],
        sure: float,
        seen_from: int | None = None,
        may_recover: bool = True,
    ) -> int:
        """Take rows up to `stop`, or up to the one that settles it, and say how it stands."""
        start, (first_row, first_time) = self.followed_to, began
        if start >= stop:
            return GOES_ON
        times = recent.times_of(start, stop)
        if not may_recover:
            overdue = np.ones(stop - start, np.bool_)
        elif first_time is None or times is None:
            overdue = np.arange(start, stop) >= first_row + _LONGEST_ROWS - _OVERDUE_ROWS
        else:
            overdue = times >= first_time + DAY
        answers = _answers(symptom, recent, start, stop, start if seen_from is None else seen_from)
        state = np.array(astuple(self), np.float64)
        usual = (symptom.usual_chance, symptom.usual_rows + 1.0) if symptom else (0.5, 1.0)
        standing = _follow(state, answers, overdue, *usual, sure)
        for name, value in zip(vars(self), state.tolist(), strict=True):
            setattr(self, name, value if name in ("evidence", "ceiling") else int(value))
        return standing


def _answers(
    symptom: Symptom | None, recent: Recent, start: int, stop: int, seen_from: int
) -> Answers:
    if symptom is None:
        return np.full(stop - start, UNKNOWN, np.int8)
    back = symptom.looks_back * (KEY_MEMORY if recent.design.key else 1)
    first = max(start - back, recent.earliest(seen_from))
    rows = recent.rows(first, stop)
    previous = previous_rows(rows.keys) if back else rows.keys
    return symptom.read(recent.design, rows, previous)[start - first :]


@kernel
def _follow(
    state: Floats,
    answers: Answers,
    overdue: np.ndarray,
    usual: float,
    usual_rows: float,
    sure: float,
) -> int:
    for at in range(len(answers)):
        state[_FOLLOWED_TO] += 1
        state[_OVERDUE] += overdue[at]
        if answers[at] != UNKNOWN:
            faulty = max(min((state[_HITS] + 0.5) / (state[_ROWS] + 1), state[_CEILING]), usual)
            ratio = usual / faulty if answers[at] else (1 - usual) / (1 - faulty)
            state[_EVIDENCE] += math.log(ratio)
            state[_LATER_HITS] += answers[at]
            state[_LATER_ROWS] += 1
            rows = state[_LATER_ROWS]
            is_sure = state[_EVIDENCE] > sure
            is_sure &= rows >= min(max(state[_ROWS] / 8, state[_QUIET]), LONGEST_QUIET)
            by_chance = _BY_CHANCE * math.sqrt(usual * (1 - usual) * (1 / rows + 1 / usual_rows))
            left = max(_LEFT * (faulty - usual), by_chance)
            if is_sure and state[_LATER_HITS] / rows <= usual + left:
                return HAS_RECOVERED
            is_on = answers[at] == 1 and state[_FOLLOWED_TO] == state[_FOUND_AT] + 1
            if is_on or is_sure or state[_EVIDENCE] <= 0:  # it has only eased, or not even that
                state[_HITS] += state[_LATER_HITS]
                state[_ROWS] += rows
                state[_LATER_HITS] = state[_LATER_ROWS] = state[_EVIDENCE] = 0.0
                state[_END] = state[_FOLLOWED_TO]
        if state[_OVERDUE] >= _OVERDUE_ROWS:
            return IS_NORMAL
    return GOES_ON
