"""A review's search for a graph, which runs beside ingest until a later review.

Its rows and its work are fixed when it is ordered. So it finds the same graph on any thread, and
again after a restart.
"""

from collections.abc import Callable
from concurrent.futures import Executor, Future, wait
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from prequent.encoding.columns import Category, Coder
from prequent.encoding.design import Design
from prequent.encoding.window import Window
from prequent.model import graphs
from prequent.model.graphs import FindEdges, Scope
from prequent.model.reviews import schedule
from prequent.network.graph import Edge
from prequent.state.component import Component
from prequent.state.fields import Count, Field, Growing, Number, Value

_GROWTH, _MOST_REVIEWS = 4, 4
"""A search has until the rows have grown by one part in so many, within so many reviews."""
_MANY_COLUMNS = 100
"""With more, even the first search takes too long for one batch to wait."""
_PAUSE, _PAUSE_FOR_A_COLUMN = 0.08, 0.001
"""In seconds."""


@dataclass(frozen=True)
class Order:
    row: Count
    rows: Count
    """How many of the rows before `row` it reads."""
    sizes: tuple[Count, ...]
    """How many states each column had, since categories may grow before it ends."""
    scope: Scope

    @property
    def due(self) -> int:
        """The review that takes its graph. Only a search that follows an alert is in a hurry."""
        step = schedule.period(self.row)
        fewest = 1 + (len(self.sizes) > _MANY_COLUMNS)
        reviews = min(max(self.row // step // _GROWTH, fewest), _MOST_REVIEWS)
        return self.row + step * (1 if self.scope.near else reviews)


@dataclass(frozen=True)
class Agenda:
    order: Order | None = None
    spent: Number = 0.0
    """In searches, which rows earn."""


class Searches(Component):
    def __init__(self) -> None:
        self.agenda = Agenda()
        self.window: Window | None = None
        """The rows that the order reads."""
        self._running: Future[tuple[Edge, ...]] | None = None

    def fields(self) -> dict[str, Field]:
        return {
            "agenda": Value(self, "agenda", Agenda),
            "window": Growing(self, "_window_bytes", ("bytes",), high=255),
        }

    @property
    def _window_bytes(self) -> NDArray[np.uint8]:
        return self.window.packed() if self.window else np.zeros(0, np.uint8)

    @_window_bytes.setter
    def _window_bytes(self, stored: NDArray[np.uint8]) -> None:
        if (order := self.agenda.order) and stored.size:
            self.window = Window.unpacked(order.rows, stored)

    def follow(self, agenda: Agenda, window: Window) -> None:
        """`window` ends at the row of the order, if there is one."""
        if agenda.order != self.agenda.order:
            self.window = window.latest(agenda.order.rows) if agenda.order else None
            self._running = None
        self.agenda = agenda

    def cancel(self) -> None:
        self.agenda = replace(self.agenda, order=None)
        self.window = self._running = None

    def start(self, design: Design, find_edges: FindEdges, pool: Executor | None) -> None:
        if pool and self.window and not self._running:
            self._running = pool.submit(self._work(design, find_edges))

    def keep_pace(self) -> None:
        """Let a search of the whole graph catch up a little, so that no one batch waits for all."""
        if self._running and (order := self.agenda.order) and order.scope.near is None:
            wait([self._running], _PAUSE + _PAUSE_FOR_A_COLUMN * len(order.sizes))

    def finish(self, design: Design, find_edges: FindEdges) -> tuple[Edge, ...] | None:
        """The graph that was found, if a search was ordered. A busy pool delays nothing."""
        if not self.window:
            return None
        if self._running and not self._running.cancel():
            return self._running.result()
        return self._work(design, find_edges)()

    def _work(self, design: Design, find_edges: FindEdges) -> Callable[[], tuple[Edge, ...]]:
        assert self.agenda.order
        assert self.window
        return partial(_search, self.agenda.order, design, self.window, find_edges)


def _search(
    order: Order, design: Design, window: Window, find_edges: FindEdges
) -> tuple[Edge, ...]:
    def as_it_was(coder: Coder, size: int) -> Coder:
        if isinstance(coder, Category) and coder.is_open and size < len(coder.states):
            return replace(coder, values=coder.values[: size - 1])
        return coder

    design = replace(design, coders=tuple(map(as_it_was, design.coders, order.sizes)))
    return graphs.search(design, window.batch, find_edges, design.edges, order.scope)
