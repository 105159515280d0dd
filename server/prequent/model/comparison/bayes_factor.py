"""The log Bayes factor of two models over a range of rows, with its uncertainty.

It is the second model's summed -ln p less the first's. On complete rows from row 0, with no
forgetting, that is the log ratio of their marginal likelihoods. An imported model counts from its
import. By default a block has the square root of the number of spans.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from prequent.errors import InvalidInput, check_range, quoted, suggestion
from prequent.model.comparison.autoregression import Autoregressive
from prequent.model.comparison.differences import differences
from prequent.model.comparison.replaying import Replay
from prequent.model.comparison.resampling import FEWEST_BLOCKS, Estimate, Resampler

MOVING_BLOCK, AUTOREGRESSIVE = _BOOTSTRAPS = "moving_block", "autoregressive"
_MOST_SPANS = 512
_FEWEST_RESAMPLES, _MOST_RESAMPLES = 100, 20_000


@dataclass(frozen=True)
class Question:
    first_row: int = 0
    leave_out: Sequence[str] = ()
    level: float = 0.95
    block_rows: int | None = None
    resamples: int = 2_000
    seed: int = 0
    bootstrap: str = MOVING_BLOCK

    def __post_init__(self) -> None:
        if self.bootstrap not in _BOOTSTRAPS:
            hint = suggestion(self.bootstrap, _BOOTSTRAPS)
            raise InvalidInput(f"no bootstrap is named {quoted(self.bootstrap)}{hint}")
        if self.bootstrap == AUTOREGRESSIVE and self.block_rows is not None:
            raise InvalidInput("the autoregressive bootstrap has no blocks, so takes no block_rows")
        if not 0 < self.level < 1:
            raise InvalidInput(f"level is {self.level:g}, but must be between 0 and 1")
        check_range("resamples", self.resamples, _FEWEST_RESAMPLES, _MOST_RESAMPLES)
        if self.block_rows is not None and self.block_rows < 1:
            raise InvalidInput(f"block_rows is {self.block_rows}, but must be at least 1")


@dataclass(frozen=True)
class Comparison:
    rows: range
    block_rows: int
    total: Estimate
    nodes: dict[str, Estimate]
    left_out: dict[str, str]


def compare(pair: Sequence[Replay], rows: range, question: Question) -> Comparison:
    if len(rows) < FEWEST_BLOCKS:
        raise InvalidInput(
            f"a comparison needs {FEWEST_BLOCKS} rows that both models have scored and still "
            f"retain, but from row {rows.start:,} there are {len(rows)}"
        )
    span = math.ceil(len(rows) / _MOST_SPANS)
    bounds = [*rows[::span], rows.stop]
    spans = len(bounds) - 1
    longest = spans // FEWEST_BLOCKS
    block = min(math.isqrt(spans), longest)
    if question.block_rows and (block := math.ceil(question.block_rows / span)) > longest:
        raise InvalidInput(
            f"block_rows is {question.block_rows:,}, but can be at most {longest * span:,}, "
            f"so that the {len(rows):,} rows make {FEWEST_BLOCKS} blocks"
        )
    found = differences(pair, bounds, question.leave_out)
    span_rows, draws = np.diff(bounds).astype(float), (question.resamples, question.seed)
    resampler: Resampler | Autoregressive
    if question.bootstrap == AUTOREGRESSIVE:
        resampler, block = Autoregressive(span_rows, *draws), 0
    else:
        resampler = Resampler(span_rows, block, *draws)
    return Comparison(
        rows,
        block * span,
        resampler.estimate(found.total, question.level),
        {name: resampler.estimate(terms, question.level) for name, terms in found.nodes.items()},
        found.left_out,
    )
