"""What to sample next."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypedDict, Unpack

from prequent_client.calls.arguments import Nodes, building, node_names
from prequent_client.calls.operations import Operation, resource
from prequent_client.rows import frames
from prequent_client.rows.values import label
from prequent_client.v1 import allocation_pb2


class AllocateOptions(TypedDict, total=False):
    """`allocate` describes these keywords. A stratum is a tuple of values, or one value."""

    strata: Nodes
    shares: Mapping[Any, float] | None
    skip: Iterable[Any] | None
    values: Mapping[Any, float] | None
    exploration: float | None


@dataclass(frozen=True)
class StratumPlan:
    rows: int
    """How many of the planned rows to take from the stratum."""
    seen: float
    variance: float
    ideal_share: float
    standard_error: float | None
    """Once the plan is carried out. None if the stratum would still have no rows."""


@dataclass(frozen=True)
class Allocation:
    columns: list[str]
    strata: dict[tuple[str, ...], StratumPlan]
    next: dict[str, str]
    """The stratum to sample if only one row were taken, as each column's state."""

    @property
    def rows(self) -> dict[tuple[str, ...], int]:
        """The strata that get any rows, with how many."""
        return {stratum: plan.rows for stratum, plan in self.strata.items() if plan.rows}

    @classmethod
    def of(cls, m: allocation_pb2.Allocation) -> "Allocation":
        strata = {
            tuple(plan.stratum.states): StratumPlan(
                plan.rows,
                plan.seen,
                plan.variance,
                plan.ideal_share,
                plan.standard_error if plan.HasField("standard_error") else None,
            )
            for plan in m.strata
        }
        first = dict(zip(m.columns, m.strata[m.next].stratum.states, strict=True))
        return cls(m.columns[:], strata, first)


def allocate(
    model: str, /, node: str, rows: int = 1, **options: Unpack[AllocateOptions]
) -> Operation[Allocation]:
    """Spread the next rows over the node's parent configurations, or over `strata`.

    strata: Columns whose combinations are the strata, of which there may be 10,000.
    shares: Each stratum's part of the population. The plan then serves the whole population, and
        not the worst stratum.
    skip: Strata that cannot be sampled.
    values: A number for each state, to estimate their mean.
    exploration: Scales the rows that every stratum gets: 1.

    `.strata` has each one's `variance` and `standard_error`. Observe with `do=` for the strata's
    columns, if their tables should not learn from your choices.
    """
    with building("allocate", options, AllocateOptions):
        request = allocation_pb2.AllocateRequest(
            model=resource(model),
            node=frames.column_name(node),
            rows=rows,
            strata=node_names(options.get("strata")),
            values={label(state) or "": number for state, number in _items(options.get("values"))},
            exploration=options.get("exploration"),
        )
        if (skipped := options.get("skip")) is not None:
            request.skip.extend(map(_stratum, [skipped] if isinstance(skipped, str) else skipped))
        for stratum, share in _items(options.get("shares")):
            request.shares.add(stratum=_stratum(stratum), share=share)
    return Allocation.of((yield "Allocate", request))


def _items(numbers: Mapping[Any, float] | None) -> list[tuple[Any, float]]:
    """Of a dict or a pandas series."""
    return [] if numbers is None else [(key, float(number)) for key, number in numbers.items()]


def _stratum(values: Any) -> allocation_pb2.Stratum:
    each = values if isinstance(values, tuple | list) else [values]
    return allocation_pb2.Stratum(states=[label(value) or "" for value in each])
