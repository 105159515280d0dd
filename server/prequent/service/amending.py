"""Change a live model's options, columns and edges, as one logged version."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from prequent.encoding.batch import Batch, concatenate
from prequent.encoding.ignored import Ignored
from prequent.encoding.nested import without_ignored
from prequent.errors import InvalidInput
from prequent.model import amending
from prequent.model.events import Amendment
from prequent.model.model import Model
from prequent.model.spec import Spec
from prequent.service.alerts.desk import Author
from prequent.service.ingest import entries
from prequent.service.ingest.host import Host
from prequent.service.ingest.working_state import WorkingState
from prequent.service.metric_columns import to_declare
from prequent.service.search import regraph
from prequent.store import queries
from prequent.store.store import Inserts


async def update(
    host: Host, change: Callable[[Spec], Spec], sets_edges: bool, is_trial: bool, author: Author
) -> None:
    """Ingest waits for it, so that no row falls between the two versions."""

    async def apply(state: WorkingState) -> tuple[None, Inserts]:
        model = state.model
        spec = _with_metric_columns(change(model.spec), model)
        names = amending.differences(model.spec, spec)
        if sets_edges and "edges" not in names and not _has_edges_of(spec, model):
            names.append("edges")
        if not names:
            return None, ()
        amending.check(model, spec)
        reads_rows = not model.warmup and ("edges" in names or amending.reads_rows(model, spec))
        rows = await _latest_rows(state) if reads_rows else Batch(0, {})
        later = await state.context.threads.run(_amended, model, spec, names, rows)
        if is_trial:
            return None, ()
        inserts = await state.apply(Amendment(later))
        noted = state.desk.note("update", ", ".join(names), author, state.context.clock())
        return None, [*inserts, *noted]

    await host.submit(apply)


def _with_metric_columns(spec: Spec, model: Model) -> Spec:
    names = model.warmup.batch.columns if model.warmup else model.design.known_columns
    kinds = to_declare(spec.options.metrics, spec.named_columns, names)
    return replace(spec, columns={**kinds, **spec.columns}) if kinds else spec


def _has_edges_of(spec: Spec, model: Model) -> bool:
    """A graph may have been set, or searched for, since the spec was."""
    if model.warmup:
        return True
    design = model.design
    if spec.edges is None:
        return not design.is_pinned
    return design.is_pinned and set(design.edges) == set(spec.edges)


def _amended(model: Model, spec: Spec, names: list[str], rows: Batch) -> Model:
    if model.warmup:
        amending.check_numbers(model.spec, spec, model.warmup.batch)
        return Model.create(spec)
    rows = without_ignored(rows, Ignored(spec.ignore))
    amending.check_numbers(model.spec, spec, rows)
    design = amending.design_under(model, spec, rows)
    if "edges" in names:
        design = amending.with_edges_of(spec, design)
    if amending.needs_relearning(model.design, design):
        regraph.check(model, spec.options)
        if model.rows and not rows.size:
            raise InvalidInput("the model retains no rows, so its new tables would be empty")
    reason = f"an update of {', '.join(names)}"
    design = replace(design, version=design.version + 1, starts_at=model.rows, reason=reason)
    return amending.amended(model, spec, design, rows)


async def _latest_rows(state: WorkingState) -> Batch:
    """Those that the log retains, or those that the model keeps for a refit if they are more."""
    model, store = state.model, state.context.store
    start = max(model.rows - model.spec.options.retain_rows, 0)
    await store.write(lambda _: None)  # waits for the writer's commits
    query = partial(queries.rows_between, state.model_id, entries.ROWS, start, model.rows)
    logged = await store.read(query) if start < model.rows else []

    def read() -> Batch:
        ignored = Ignored(model.spec.ignore)
        batches = [without_ignored(entries.to_rows(payload), ignored) for _, payload in logged]
        batch = concatenate(batches) if batches else Batch(0, {})
        numbers = np.arange(model.rows - batch.size, model.rows)
        batch = batch.take(np.flatnonzero((numbers >= start) & model.is_kept(numbers)))
        return model.window.batch if model.window and model.window.rows > batch.size else batch

    return await state.context.threads.run(read)
