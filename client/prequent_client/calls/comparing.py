"""Which of two models forecast a stream better."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, TypedDict, Unpack

from prequent_client.calls.arguments import Bound, building, node_names, set_bounds, set_fields
from prequent_client.calls.operations import Operation, resource
from prequent_client.v1 import comparison_pb2


class CompareOptions(TypedDict, total=False):
    """`compare` describes these keywords."""

    first_row: Bound | None
    leave_out: Iterable[str] | None
    level: float | None
    bootstrap: Literal["moving_block", "autoregressive"] | None
    block_rows: int | None
    resamples: int | None
    seed: int | None


@dataclass(frozen=True)
class BayesFactor:
    log_bayes_factor: float
    """Above 0, the first model forecast better."""
    percentile: tuple[float, float]
    bootstrap_t: tuple[float, float]
    p_value: float

    @classmethod
    def of(cls, m: comparison_pb2.BayesFactor) -> "BayesFactor":
        percentile, bootstrap_t = (
            (interval.lower, interval.upper) for interval in (m.percentile, m.bootstrap_t)
        )
        return cls(m.log_bayes_factor, percentile, bootstrap_t, m.p_value)


@dataclass(frozen=True)
class Comparison:
    first_row: int
    rows: int
    block_rows: int
    level: float
    total: BayesFactor
    nodes: dict[str, BayesFactor]
    left_out: dict[str, str]
    """Each column that `nodes` lacks, and why."""
    bootstrap: str = "moving_block"

    @classmethod
    def of(cls, m: comparison_pb2.Comparison) -> "Comparison":
        nodes = {name: BayesFactor.of(m.nodes[name]) for name in sorted(m.nodes)}
        total, left_out = BayesFactor.of(m.total), dict(sorted(m.left_out.items()))
        bootstrap = m.bootstrap or "moving_block"  # an older server names none
        return cls(m.first_row, m.rows, m.block_rows, m.level, total, nodes, left_out, bootstrap)


def compare(name: str, other: str, **options: Unpack[CompareOptions]) -> Operation[Comparison]:
    """Say how much better `name` forecast than `other`, over the rows that both were fed.

    first_row: Leaves out earlier rows, such as those of early learning. It may be an event time.
    leave_out: Columns to leave out, as any whose bins or states differ must be.
    bootstrap: "moving_block", or "autoregressive" for scores with a long memory.
    block_rows: The moving block, which should outlast the stream's dependence.
    level, resamples, seed: 0.95, 2,000 and 0.
    """
    request = comparison_pb2.CompareModelsRequest(model=resource(name), other_model=resource(other))
    with building("compare", options, CompareOptions):
        set_bounds(request, first_row=options.pop("first_row", None))
        set_fields(request, **options | {"leave_out": node_names(options.get("leave_out"))})
    return Comparison.of((yield "CompareModels", request))
