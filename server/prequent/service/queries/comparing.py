"""Compare two models by replaying their logs, away from their writers."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial

from prequent.errors import WarmingUp, quoted
from prequent.model.comparison import bayes_factor
from prequent.model.comparison.bayes_factor import Comparison, Question
from prequent.model.comparison.replaying import Replay
from prequent.model.state import snapshot
from prequent.service.ingest import entries
from prequent.service.ingest.host import Host
from prequent.service.queries.query_threads import QueryThreads
from prequent.store import queries


async def compare(threads: QueryThreads, hosts: Sequence[Host], question: Question) -> Comparison:
    with ExitStack() as stack:
        for host in hosts:
            stack.enter_context(host.upkeep.keeping_rows())
        ranges = [await _replayable_rows(host) for host in hosts]
        rows = range(
            max(question.first_row, *(r.start for r in ranges)), min(r.stop for r in ranges)
        )
        logs = [await h.store.read(partial(queries.covering, h.record.id, rows)) for h in hosts]
    for host in hosts:
        host.check_open()  # a deletion may have taken entries from under the query

    def replay_both() -> Comparison:
        pair = [
            Replay(
                host.record.name,
                snapshot.load(state),
                (entries.to_event(entry.kind, entry.payload) for entry in log),
            )
            for host, (state, log) in zip(hosts, logs, strict=True)
        ]
        return bayes_factor.compare(pair, rows, question)

    return await threads.run(replay_both)


async def _replayable_rows(host: Host) -> range:
    model = (await host.view()).model
    try:
        first_scored = model.learner.unscored_rows
    except WarmingUp as error:
        raise WarmingUp(f"{quoted(host.record.name)} is {error}") from None
    await host.upkeep.finish()  # a trim under way may yet drop a snapshot
    earliest, _ = await host.store.read(partial(queries.snapshot_before, host.record.id, -1))
    # The log may reach further back, but how far depends on when its snapshots fell.
    first_retained = model.rows - model.spec.options.retain_rows
    return range(max(first_scored, earliest, first_retained), model.rows)
