"""A graph on trial: found on recent rows, then scored beside the present one on new rows."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from prequent.encoding import encoder
from prequent.encoding.batch import Batch
from prequent.encoding.columns import Bins
from prequent.encoding.design import Design, lag_name
from prequent.encoding.lags import Context
from prequent.encoding.weights import effective
from prequent.mechanisms.dirichlet.tables import Tables
from prequent.model import graphs, versions
from prequent.model.learner import Care, Learner
from prequent.model.reviews.searches import Agenda
from prequent.network.compiled import Floats
from prequent.network.graph import Edge
from prequent.options import Options
from prequent.state.fields import Count
from prequent.structure.dataset import Dataset
from prequent.structure.from_design import dataset_of
from prequent.structure.numeric.score import NumericScore
from prequent.structure.rules import named_graph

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

    def is_due(self, rows: int) -> bool:
        """A trial reads the whole window, so it waits until the challenger is twice as old."""
        return rows - self.scored_to >= self.scored_to - self.proposed_at

    def tried(self, design: Design, window: Batch, rows: int) -> "Challenger":
        """After the window's last rows. Both graphs learn it alike, so neither has a head start."""
        fresh = min(rows - self.scored_to, window.size // 2)
        window = replace(window, weights=effective(window.weights))
        new = slice(window.size - fresh, None)
        rivals, weights = (design.edges, self.edges), window.row_weights[new]
        numeric = _with_numbers(design, [*design.edges, *self.edges])
        factor = self.log_bayes_factor
        tabled = [[edge for edge in edges if edge[1] not in numeric] for edges in rivals]
        if set(tabled[0]) != set(tabled[1]):
            present, proposed = (_scores(design.with_edges(edges), window) for edges in tabled)
            factor += float(((present - proposed)[new] * weights).sum())
        if changed := numeric & {child for _, child in {*design.edges} ^ {*self.edges}}:
            factor += _numeric_factor(design, rivals, changed, window, new)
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
        is_old = self.scored_to - self.proposed_at >= _LONGEST_TRIAL
        return self.log_bayes_factor <= -DECISIVE or is_old


@dataclass(frozen=True)
class Trial:
    """What the log holds: the challenger and the searches from a row on."""

    starts_at: int
    challenger: Challenger | None
    agenda: Agenda = field(default_factory=Agenda)


def _with_numbers(design: Design, edges: Sequence[Edge]) -> set[str]:
    """The children in whose families a number takes part."""
    numbers = {coder.name for coder in design.coders if isinstance(coder, Bins)}
    numbers.update([lag_name(name) for name in numbers])
    return {child for parent, child in edges if parent in numbers or child in numbers}


def _numeric_factor(
    design: Design,
    rivals: Sequence[Sequence[Edge]],
    children: Collection[str],
    window: Batch,
    new: slice,
) -> float:
    """What the new rows add to the second graph's lead. Bins would reward a link that leaks."""
    if not (fresh := np.count_nonzero(window.row_weights[new])):
        return 0.0
    rivals = [[edge for edge in edges if edge[1] in children] for edges in rivals]
    wanted = {name for edges in rivals for edge in edges for name in edge}
    design = replace(design, edges=()).with_context(wanted)
    codes, weights, numbers = graphs.sample_of(design, window)
    whole = dataset_of(design, codes, weights, wanted)
    present, proposed = (named_graph(whole.names, edges, "a graph") for edges in rivals)
    either = [old | other for old, other in zip(present, proposed, strict=True)]
    score = NumericScore(whole, numbers, either, np.isin(whole.names, list(children)))

    def lead(data: Dataset) -> float:
        return sum(
            score.family(data, node, sorted(proposed[node]))
            - score.family(data, node, sorted(present[node]))
            for node in sorted(map(data.node, children))
        )

    return lead(whole) - lead(whole.with_unscored(slice(-fresh, None)))


def _scores(design: Design, window: Batch) -> Floats:
    # These forget at need, so a table that the window's first rows made stale decides nothing.
    options = Options(forgetting="auto", node_monitors="off")
    block, _ = versions.to_block(
        design, Context(design), window, encoder.settled_codes(design, window), 0
    )
    return (
        Learner(design, Tables(design.graph, options))
        .learn_unscored(block, Care.FORECASTS)
        .log_score
    )
