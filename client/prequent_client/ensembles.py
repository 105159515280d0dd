"""A model's members: what `create_model` takes, and what `info` and `monitors` give."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypedDict

from prequent_client.structure_results import edges_of
from prequent_client.v1 import models_pb2, monitors_pb2


class MemberOptions(TypedDict, total=False):
    """Whatever a member leaves out is as in its model."""

    name: str | None
    edges: Iterable[Sequence[str]] | None
    prior: str | None
    ess: float | None
    forgetting: str | float | timedelta | None


@dataclass(frozen=True)
class MemberMonitor:
    score: float
    weight: float
    """Its share of the next forecast."""
    edges: list[tuple[str, str]]


@dataclass(frozen=True)
class EnsembleMonitor:
    combine: str
    rows: int
    score: float
    members: dict[str, MemberMonitor]

    @classmethod
    def of(cls, m: monitors_pb2.EnsembleMonitor) -> "EnsembleMonitor":
        members = {
            o.name: MemberMonitor(o.score, o.weight, edges_of(o.graph.edges)) for o in m.members
        }
        return cls(m.combine, m.rows, m.score, members)


def options_of(m: models_pb2.Ensemble) -> dict[str, Any]:
    """As `create_model` takes them. A model without members has none."""
    members = [
        {
            "forgetting" if field.name == "half_life" else field.name: value
            for field, value in own.ListFields()
            if field.name != "graph"
        }
        | ({"edges": edges_of(own.graph.edges)} if own.HasField("graph") else {})
        for own in m.members
    ]
    return {"members": members, "combine": m.combine, "seed": m.seed} if members else {}
