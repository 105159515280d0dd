"""A graph on trial: found on recent rows, then scored beside the present one on new rows."""

import math
from dataclasses import dataclass, replace

import numpy as np

from prequent.encoding import encoder
from prequent.encoding.batch import Batch
from prequent.encoding.design import Design
from prequent.encoding.lags import Context
from prequent.mechanisms.dirichlet.tables import Tables
from prequent.model import versions
from prequent.model.learner import Learner
from prequent.network.compiled import Floats
from prequent.network.graph import Edge
from prequent.options import Options
from prequent.state.fields import Count

DECISIVE = math.log(100)
"""A Bayes factor of 100, by Jeffreys' scale."""
_LONGEST_TRIAL = 16_000
_SIMPLER_TRIAL, _SIMPLER_MARGIN = 2_000, 1.0


@dataclass(frozen=True)
class Challenger:
    edges: tuple[Edge, ...]
    proposed_at: Count
    scored_to: Count
    rows: Count = 0
    """How many rows it has been scored on."""
    log_bayes_factor: float = 0.0

    def tried(self, design: Design, window: Batch, rows: int) -> "Challenger":
        """After the window's last rows. Both graphs learn it alike, so neither has a head start."""
        fresh = min(rows - self.scored_to, window.size // 2)
        window = replace(window, weights=effective(window.weights))
        new = slice(window.size - fresh, None)
        present = _scores(design, window)
        proposed = _scores(design.with_edges(self.edges), window)
        weights = window.row_weights[new]
        factor = self.log_bayes_factor + float(((present - proposed)[new] * weights).sum())
        fresh = int(np.count_nonzero(weights))
        return replace(self, scored_to=rows, rows=self.rows + fresh, log_bayes_factor=factor)

    def has_won(self, design: Design) -> bool:
        """Needless edges cost too little to lose decisively, so a simpler graph need only draw."""
        has_drawn = self.rows >= _SIMPLER_TRIAL and self.log_bayes_factor > -_SIMPLER_MARGIN
        is_simpler = design.with_edges(self.edges).graph.cells < design.graph.cells
        return self.log_bayes_factor >= DECISIVE or (has_drawn and is_simpler)

    @property
    def verdict(self) -> str:
        quality = "better" if self.log_bayes_factor >= DECISIVE else "simpler"
        factor = f"{self.log_bayes_factor:,.1f}"
        return f"a {quality} graph, with a log Bayes factor of {factor} on {self.rows:,} new rows"

    @property
    def has_lost(self) -> bool:
        return self.log_bayes_factor <= -DECISIVE or self.rows >= _LONGEST_TRIAL


@dataclass(frozen=True)
class Trial:
    """What the log holds: the challenger from a row on."""

    starts_at: int
    challenger: Challenger | None


def effective(weights: Floats | None) -> Floats | None:
    """Scaled to add up to Kish's effective number of rows, since a weight may have any unit."""
    if weights is None or not weights.any():
        return weights
    shares = weights / weights.max()
    return np.asarray(shares * (shares.sum() / np.square(shares).sum()))


def _scores(design: Design, window: Batch) -> Floats:
    # These forget at need, so a table that the window's first rows made stale decides nothing.
    options = Options(forgetting="auto", node_monitors="off")
    block, _ = versions.to_block(
        design, Context(design), window, encoder.settled_codes(design, window), 0
    )
    return Learner(design, Tables(design.graph, options)).learn_unscored(block)
