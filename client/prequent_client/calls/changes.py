"""How a node's table differs before and after a row."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

from prequent_client.calls.arguments import Bound, set_bounds, set_fields
from prequent_client.calls.operations import Operation, resource
from prequent_client.calls.results import where_of
from prequent_client.errors import InvalidArgumentError
from prequent_client.v1 import changes_pb2


@dataclass(frozen=True)
class Contrast:
    """How many rows had each state."""

    before: dict[str, int]
    after: dict[str, int]
    deviance: float
    """The G statistic for a difference between the two."""


@dataclass(frozen=True)
class Change:
    node: str
    parents: list[str]
    before: range
    """The rows that were counted."""
    after: range
    overall: Contrast
    configurations: dict[tuple[str, ...], Contrast]
    """By the parents' states. The one that moved most comes first."""
    blank_before: int
    blank_after: int
    where: dict[str, list[str]] = field(default_factory=dict)
    """The slice that was counted, or {} for all rows."""
    first_time: datetime | None = None
    """When "before" began, if the model has a time column."""
    time: datetime | None = None
    """When "after" began."""
    end_time: datetime | None = None

    @classmethod
    def of(cls, m: changes_pb2.Change) -> "Change":
        def contrast(counts: changes_pb2.Contrast) -> Contrast:
            before, after = (
                dict(zip(m.states, n, strict=True)) for n in (counts.before, counts.after)
            )
            return Contrast(before, after, counts.deviance)

        return cls(
            m.node,
            list(m.parents),
            range(m.first_row, m.row),
            range(m.row, m.end_row),
            contrast(m.overall),
            {tuple(counts.parent_states): contrast(counts) for counts in m.configurations},
            m.blank_before,
            m.blank_after,
            where_of(m),
            *(
                getattr(m, name).ToDatetime(UTC) if m.HasField(name) else None
                for name in ("first_time", "time", "end_time")
            ),
        )


def change(
    model: str,
    /,
    node: str | None = None,
    row: Bound | None = None,
    end_row: Bound | None = None,
    *,
    alert: int | None = None,
) -> Operation[Change]:
    """The node's states in the retained rows before `row`, against those from it on.

    `row` and `end_row` may be event times. Or give only an `alert`'s id, for the counts that it
    keeps, which outlast its rows.
    """
    if not alert and (node is None or row is None):
        raise InvalidArgumentError("give a `node` and a `row`, or else an `alert`'s id")
    request = changes_pb2.GetChangeRequest(model=resource(model))
    set_bounds(set_fields(request, node=node, alert=alert), row=row, end_row=end_row)
    return Change.of((yield "GetChange", request))
