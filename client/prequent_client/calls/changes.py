"""How a node's table differs before and after a row."""

from dataclasses import dataclass

from prequent_client.calls.arguments import set_fields
from prequent_client.calls.operations import Operation, resource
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
        )


def change(model: str, /, node: str, row: int, end_row: int | None = None) -> Operation[Change]:
    """The node's states in the retained rows before `row`, against those from it on."""
    request = changes_pb2.GetChangeRequest(model=resource(model))
    return Change.of((yield "GetChange", set_fields(request, node=node, row=row, end_row=end_row)))
