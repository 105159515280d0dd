"""What `observe` and `score` give."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from prequent_client.calls.operations import Bookmark, Operation, each_batch, resource
from prequent_client.calls.results import Alert, BadRow, Floats
from prequent_client.rows.chunks import Chunks
from prequent_client.rows.interventions import Do
from prequent_client.transport.wire import get_doubles
from prequent_client.v1 import rows_pb2


@dataclass(frozen=True, eq=False)
class Scores:
    log_score: Floats
    """-ln p of each accepted row. NaN only for warm-up rows."""
    impossible: NDArray[np.bool_]
    """Whether each row hit a probability of zero, and was scored there at 1e-12."""
    approximate: NDArray[np.bool_]
    """Whether each row's blanks were too costly to sum out exactly."""
    alerts: list[Alert]
    """The alerts that these rows opened, as they opened."""
    revisions: list[Alert]
    """Each revision of an alert that these rows led to, in order."""
    first_row: int
    """The first row's number in the model's stream."""
    set_aside: int
    bad_rows: list[BadRow]
    """Up to 20 of the rows set aside from each batch."""
    target_log_score: Floats | None = None
    """-ln p(target | the other cells): 0 where it is blank or set. None if there is no target."""
    combined_log_score: Floats | None = None
    """-ln p of each row under the members' combination. None if there are no members."""
    set_aside_at: Sequence[int] = ()
    """From `observe`, the position of every row that was set aside."""

    @classmethod
    def of(cls, replies: Sequence[rows_pb2.Scores]) -> "Scores":
        parts = [get_doubles(reply, "log_score") for reply in replies]
        log_score = np.concatenate(parts)
        flags, start = np.zeros((2, len(log_score)), np.bool_), 0
        set_aside_at: list[int] = []
        for reply, part in zip(replies, parts, strict=True):
            if reply.impossible or reply.approximate:
                flags[0, start:][reply.impossible[:]] = True
                flags[1, start:][reply.approximate[:]] = True
            if reply.set_aside:
                sent = start + len(set_aside_at)
                set_aside_at += [sent + position for position in reply.set_aside_at]
            start += len(part)
        target = [get_doubles(r, "target_log_score") for r in replies if r.target_log_score]
        combined = [get_doubles(r, "combined_log_score") for r in replies if r.combined_log_score]
        return cls(
            log_score,
            flags[0],
            flags[1],
            [Alert.of(alert) for reply in replies for alert in reply.alerts],
            [Alert.of(alert) for reply in replies for alert in reply.revisions],
            replies[0].first_row,
            sum(reply.set_aside for reply in replies),
            [BadRow(bad.index, bad.reason) for reply in replies for bad in reply.bad_rows],
            np.concatenate(target) if target else None,
            np.concatenate(combined) if combined else None,
            tuple(set_aside_at),
        )

    @classmethod
    def joined(cls, parts: Sequence["Scores"]) -> "Scores":
        """The scores of several calls in turn, as if they had been one."""

        def joined(field: str) -> Any:
            arrays = [found for part in parts if (found := getattr(part, field)) is not None]
            return np.concatenate(arrays) if arrays else None

        set_aside_at, sent = list[int](), 0
        for part in parts:
            set_aside_at += [sent + position for position in part.set_aside_at]
            sent += len(part.log_score) + part.set_aside
        return cls(
            joined("log_score"),
            joined("impossible"),
            joined("approximate"),
            [alert for part in parts for alert in part.alerts],
            [alert for part in parts for alert in part.revisions],
            parts[0].first_row,
            sum(part.set_aside for part in parts),
            [bad for part in parts for bad in part.bad_rows],
            joined("target_log_score"),
            joined("combined_log_score"),
            tuple(set_aside_at),
        )

    def applied_to(self, earlier: list[Alert]) -> list[Alert]:
        """The latest revision of the earlier alerts and of these rows', without merged ones."""
        if not (self.alerts or self.revisions):
            return earlier
        latest = {alert.id: alert for alert in (*earlier, *self.alerts, *self.revisions)}
        return [alert for _, alert in sorted(latest.items()) if alert.state != "merged"]

    def part(self, start: int, stop: int) -> "Scores":
        """Some rows of one batch in which none was set aside."""
        first_row = self.first_row + start
        alerts, revisions = (
            [alert for alert in found if 0 <= alert.revised_at - first_row < stop - start]
            for found in (self.alerts, self.revisions)
        )
        return Scores(
            self.log_score[start:stop],
            self.impossible[start:stop],
            self.approximate[start:stop],
            alerts,
            revisions,
            first_row,
            0,
            [],
            None if self.target_log_score is None else self.target_log_score[start:stop],
            None if self.combined_log_score is None else self.combined_log_score[start:stop],
        )


def score(
    model: str,
    /,
    rows: Any,
    *,
    do: Do = None,
    skip_bad_rows: bool = False,
    bookmark: Bookmark | None = None,
) -> Operation[Scores]:
    """Score each row as if it came next, and learn nothing."""
    request = rows_pb2.ScoreRequest(model=resource(model), skip_bad_rows=skip_bad_rows)
    parts = Chunks.each(rows, do=do)
    return Scores.of((yield from each_batch("Score", request, parts, bookmark)))
