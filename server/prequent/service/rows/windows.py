"""A window of a model's retained rows, and the model's own question about it, for a diff."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from prequent.diff.cells import Cells
from prequent.diff.question import Question
from prequent.diff.side import Side
from prequent.encoding.batch import Batch
from prequent.model.model import Model
from prequent.service.ingest.host import Host
from prequent.service.rows.retained import Logged, picked, read_logged, retained_range


@dataclass(frozen=True)
class WindowRows:
    rows: range
    """The part of the window that is retained, which may be empty."""
    logged: Logged
    ignore: Sequence[str]

    def batches(self) -> Iterator[Batch]:
        """The raw rows as they came, with no weights. Decode them on a thread."""
        numbers = np.arange(self.rows.start, self.rows.stop)
        for _, batch in picked(self.logged, numbers, ignore=self.ignore):
            yield Batch(batch.size, batch.columns)


async def read_window(host: Host, model: Model, window: range) -> WindowRows:
    """`model` is a committed view of the host's."""
    with host.upkeep.keeping_rows():
        rows = overlap(window, await retained_range(host, model))
        return WindowRows(rows, await read_logged(host, rows.start, rows.stop), model.spec.ignore)


def overlap(one: range, other: range) -> range:
    start = max(one.start, other.start)
    return range(start, max(min(one.stop, other.stop), start))


def question_of(model: Model) -> Question:
    """With its first metric, and only the edges and kinds that its user gave."""
    spec = model.spec
    kinds = dict.fromkeys(spec.variables, "category")
    kinds |= {
        name: kind if isinstance(kind, str) else "number" for name, kind in spec.columns.items()
    }
    return Question(
        metric=next(iter(spec.options.metrics), None),
        edges=_given_edges(model),
        ignore=frozenset(spec.ignore),
        dimensions=frozenset(spec.options.dimensions),
        time=model.design.time,
        kinds=kinds,
    )


def fitted(question: Question, before: Side, after: Side) -> Question:
    """Without what rests on a column that a side has no value in, as a hidden node does."""
    samples = before.sample(), after.sample()
    filled = {
        name
        for name in before.names & after.names
        if all(Cells(name, sample.column(name)).filled for sample in samples)
    }
    has_graph = all(filled.issuperset(edge) for edge in question.edges or ())
    return replace(
        question,
        edges=question.edges if has_graph else None,
        dimensions=question.dimensions & filled,
        time=question.time if question.time in filled else None,
        kinds={name: kind for name, kind in question.kinds.items() if name in filled},
    )


def _given_edges(model: Model) -> tuple[tuple[str, str], ...] | None:
    """Context, such as `price[t-1]`, is no column of the rows."""
    design = model.design
    if not design.is_given:
        return None
    return tuple(edge for edge in design.edges if edge[0] in design.columns)
