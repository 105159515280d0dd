"""Gather the two sides of a diff off the event loop, in bounded memory."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

from prequent.diff.explain import explain
from prequent.diff.question import Question
from prequent.diff.result import Difference
from prequent.diff.side import Side
from prequent.encoding.batch import Batch
from prequent.errors import Busy
from prequent.service.queries.query_threads import QueryThreads

MOST_LARGE = 4
SMALL_CELLS = 100_000


class Diffs:
    """Each side's memory is bounded, so it is enough to count the diffs that are large."""

    def __init__(self, threads: QueryThreads) -> None:
        self.threads, self._large = threads, 0

    @contextmanager
    def begin(self, question: Question) -> Iterator["Tables"]:
        with ExitStack() as held:
            yield Tables(self, question, held)

    @contextmanager
    def place_for_large(self) -> Iterator[None]:
        if self._large >= MOST_LARGE:
            raise Busy(f"the server is working on {MOST_LARGE} large diffs; send this one again")
        self._large += 1
        try:
            yield
        finally:
            self._large -= 1


class Tables:
    def __init__(self, diffs: Diffs, question: Question, held: ExitStack) -> None:
        self._diffs, self._question, self._held = diffs, question, held
        self.before, self.after, self._cells = Side(question), Side(question), 0

    async def add(self, side: Side, batches: Iterable[Batch]) -> None:
        """The batches are taken on a thread, so they may be decoded as they are asked for."""
        async for batch in self._diffs.threads.each(iter(batches)):
            cells = self._cells + batch.size * len(batch.columns)
            if self._cells <= SMALL_CELLS < cells:
                self._held.enter_context(self._diffs.place_for_large())
            self._cells = cells
            await self._diffs.threads.run(partial(side.add, batch))

    async def explain(self, question: Question | None = None) -> Difference:
        work = partial(explain, self.before, self.after, question or self._question)
        return await self._diffs.threads.run(work)
