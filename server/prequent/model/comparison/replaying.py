"""Run a model through its log again, a span of rows at a time."""

from collections.abc import Iterator
from dataclasses import dataclass

from prequent.encoding.batch import Batch
from prequent.encoding.design import Design
from prequent.errors import StoreError
from prequent.inference.effort import spend
from prequent.mechanisms.dirichlet import layout
from prequent.model.events import Event
from prequent.model.model import Model


@dataclass(frozen=True)
class Checkpoint:
    """A model's monitors at one row."""

    design: Design
    total: float
    scores: dict[str, float]
    scored_rows: dict[str, float]


class Replay:
    def __init__(self, name: str, model: Model, events: Iterator[Event]) -> None:
        self.name, self._model, self._events = name, model, events
        self._rest: Batch | None = None

    def advance(self, row: int) -> list[Batch]:
        """Go on until the model is ready to score `row`. Returns the rows on the way."""
        model, taken = self._model, []
        while model.rows < row or model.warmup:
            spend()
            event, self._rest = self._rest or next(self._events, None), None
            if event is None or (isinstance(event, Batch) and model.rows >= row):
                raise StoreError(f"the log of {self.name!r} does not add up to its rows")
            if isinstance(event, Batch):
                if event.size > (wanted := row - model.rows):
                    event, self._rest = event.slice(0, wanted), event.slice(wanted, event.size)
                taken.append(event)
            model.replay(event)
        return taken

    def checkpoint(self) -> Checkpoint:
        design, sums = self._model.design, self._model.learner.monitor_sums()
        scores, rows = (
            dict(zip(design.columns, sums[:, field].tolist(), strict=False))
            for field in (layout.SCORE, layout.ROWS)
        )
        return Checkpoint(design, float(sums[:, layout.SCORE].sum()), scores, rows)
