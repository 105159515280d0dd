"""What a learner asks of a test for change. docs/architecture.md shows how to add one."""

from dataclasses import dataclass

from prequent.encoding.design import Design
from prequent.encoding.recent import Recent
from prequent.mechanisms.base import NEVER, Block, Forecasts
from prequent.mechanisms.dirichlet.tables import Tables
from prequent.monitors.finding import Finding
from prequent.options import Options
from prequent.state.component import Component


@dataclass(frozen=True)
class Learned:
    """A block, once the mechanisms have scored and learned it."""

    forecasts: Forecasts
    """Those of the tables."""
    of_numbers: Forecasts
    tables: Tables
    recent: Recent
    """Its rows, and those before."""


class Monitor(Component):
    """No finding may depend on where a block ends. Most monitors need one of the two tests."""

    relearns = True
    """Whether it reads the latest rows again under a new design."""

    def __init__(self, design: Design, options: Options, threshold: float) -> None:
        self.design = design
        self.threshold = threshold
        """The likelihood ratio at which one column's test keeps to the budget of false alerts."""

    def test_values(self, block: Block, first_row: int) -> list[Finding]:
        """This runs beside the mechanisms, and must touch nothing of theirs."""
        return []

    def test_forecasts(self, learned: Learned) -> list[Finding]:
        return []

    def next_pause(self, row: int) -> int:
        """The next row count at which a block must end."""
        return NEVER

    def widen(self, design: Design) -> None:
        """Go on under the same design with one more state in a column."""
        self.design = design
