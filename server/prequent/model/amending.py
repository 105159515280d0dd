"""Bring a live model under another spec, keeping what it has learned wherever that applies."""

from dataclasses import asdict, replace

import numpy as np

from prequent.encoding import kinds
from prequent.encoding.batch import Batch, distinct
from prequent.encoding.columns import Bins, Coder, to_numbers
from prequent.encoding.design import Design
from prequent.encoding.ignored import Ignored, IgnoreReason
from prequent.encoding.lags import hash_keys
from prequent.encoding.nested import without_ignored
from prequent.encoding.window import Window
from prequent.errors import InvalidInput, listed, quoted, suggestion
from prequent.mechanisms.dirichlet.node_monitors import Schedule
from prequent.mechanisms.dirichlet.tables import Tables
from prequent.model import versions
from prequent.model.fields import check_ignore
from prequent.model.graphs import check_design
from prequent.model.learner import Learner
from prequent.model.model import Model
from prequent.model.reviews import schedule
from prequent.model.spec import Spec, declared_design
from prequent.model.target.predictor import Predictor
from prequent.options import Options
from prequent.state import component

_OF_TABLES = ("prior", "ess", "forgetting")
_OF_COLUMNS = {"ignore", "edges", "columns", "dimensions", "metrics", "target"}
_LATEST_CELLS = 100


def differences(old: Spec, new: Spec) -> list[str]:
    """By the names that `update` takes."""
    before, after = (asdict(each.options) | vars(each) for each in (old, new))
    for values in (before, after):
        values["ignore"] = set(values["ignore"])
        values["edges"] = None if values["edges"] is None else set(values["edges"])
    return [name for name in after if name != "options" and before[name] != after[name]]


def check(model: Model, spec: Spec) -> None:
    changed, old = set(differences(model.spec, spec)), model.spec
    if changed & _OF_COLUMNS:
        check_ignore(spec)
    if "network" in (old.options.prior, spec.options.prior) and changed & {"prior", "ess"}:
        raise InvalidInput(
            "a `network` prior comes from a file, so `prior` and `ess` cannot change; "
            "create another model"
        )
    if model.warmup:
        if spec.options.warmup <= model.rows:
            raise InvalidInput(
                f"`warmup` is {spec.options.warmup:,}, but {model.rows:,} rows have come; "
                "end the warm-up with `finish_warmup()` or `prequent finish-warmup`"
            )
        return
    design = model.design
    fixed = {"key", *(_OF_TABLES if spec.ensemble else ())}
    fixed |= {"time"} if spec.time not in (None, design.time) else set()
    if names := sorted(changed & fixed):
        raise InvalidInput(f"{listed(names)} cannot change in this model; create another")
    if taken := {n for n in (design.time, design.time_of_day) if n and n in Ignored(spec.ignore)}:
        raise InvalidInput(f"{quoted(taken.pop())} gives the event time, so it cannot be ignored")
    if design.time in spec.needed_columns or design.time in spec.columns:
        raise InvalidInput(f"{quoted(design.time)} is the `time`, so it can have no other role")
    if "forgetting" in changed and spec.options.time_half_life and not design.time:
        raise InvalidInput("a half-life in event time needs a column of times, and it has none")
    known = design.known_columns
    for name in sorted({*spec.needed_columns, *spec.columns} - old.needed_columns - known):
        raise InvalidInput(f"the model has no column {quoted(name)}{suggestion(name, known)}")


def check_numbers(old: Spec, spec: Spec, rows: Batch) -> None:
    """Text in a declared column of numbers is refused, so a wrong `columns` would stop ingest."""
    for name, choice in spec.columns.items():
        if choice not in ("category", old.columns.get(name)):
            labels, positions = distinct(name, column := rows.column(name))
            is_filled = np.array([bool(label) for label in labels], np.bool_)[positions]
            latest = np.flatnonzero(is_filled)[-_LATEST_CELLS:]
            texts = latest[np.isnan(to_numbers(name, column)[latest])]
            if 2 * len(texts) > len(latest):
                raise InvalidInput(
                    f"{quoted(name)} cannot be a column of numbers: most of its latest values "
                    f"are text, such as {quoted(labels[positions[texts[-1]]])}"
                )


def reads_rows(model: Model, spec: Spec) -> bool:
    """Whether `amended` has any use for them."""
    readers = {*_OF_COLUMNS, "predictor"}
    if not model.window:  # these may start one
        readers |= {"graph_updates", "forgetting"}
    return not readers.isdisjoint(differences(model.spec, spec))


def design_under(model: Model, spec: Spec, rows: Batch) -> Design:
    """The model's columns with the roles that `spec` gives them, and its present edges."""
    design, old = model.design, model.spec
    covered = Ignored(spec.ignore)
    within = {name for name in design.known_columns if name in covered}
    within |= _lists_holding(set(spec.ignore) - set(old.ignore), design) - set(spec.variables)
    left_out = dict.fromkeys({*spec.ignore, *within} - set(old.ignore), IgnoreReason.NAMED.value)
    design = design.without(dict(sorted(left_out.items())))
    coders = {coder.name: coder for coder in design.coders}
    named = {*spec.needed_columns, *spec.columns, *old.columns} - {*spec.ignore, *spec.variables}
    for name in sorted(named & design.known_columns - {design.time, design.key}):
        if not _suits(coders.get(name), name, old, spec):
            declared = (each for each in declared_design(spec).coders if each.name == name)
            coders[name] = next(declared, None) or kinds.needed_column(
                name, rows.column(name), spec.kind_of(name)
            )
    if not coders:
        raise InvalidInput("`ignore` would leave the model no column")
    taken_back = {*coders, *(n for n in design.left_out_as(IgnoreReason.NAMED) if n not in covered)}
    ignored = {name: reason for name, reason in design.ignored.items() if name not in taken_back}
    return replace(design, coders=tuple(coders.values()), ignored=ignored)


def _lists_holding(names: set[str], design: Design) -> set[str]:
    """A list of objects is one text, which spells its members out. It comes back as a new field."""
    parents = Ignored(names).parents
    return {
        each.name
        for each in design.coders
        if each.name in parents and not isinstance(each, Bins)
        if any(text.startswith(("[", "{")) for text in each.values)
    }


def _suits(coder: Coder | None, name: str, old: Spec, spec: Spec) -> bool:
    if coder is None:
        return False
    choices, kind = (old.columns.get(name), spec.columns.get(name)), spec.kind_of(name)
    if choices[0] != choices[1] and not (kind and isinstance(choices[0], str | None)):
        return False
    return kind is None or isinstance(coder, Bins) == (kind == "number")


def with_edges_of(spec: Spec, design: Design) -> Design:
    if spec.edges is None:
        return replace(design, is_pinned=False)
    return replace(design.regraphed(spec.edges), is_pinned=True, is_learned=False)


def needs_relearning(old: Design, new: Design) -> bool:
    return (old.coders, old.edges) != (new.coders, new.edges)


def amended(model: Model, spec: Spec, design: Design, rows: Batch) -> Model:
    """A copy. The families that `design` changes learn from `rows`, which are the latest."""
    check_design(design, spec.options)
    clone, before, options = model.copy(), model.spec.options, spec.options
    is_relearned = needs_relearning(model.design, design)
    clone.spec, clone.challenger = spec, None if is_relearned else clone.challenger
    clone.searches.cancel()
    if design.is_pinned and not schedule.follows_rows(spec, design):
        clone.challenger = None
    if before.forgetting != "never" == options.forgetting and model.rows:
        clone.lineage = clone.lineage.flawed("forgot", model.rows)
    learner = _under(options, model.design if is_relearned else design, clone.learner)
    window = None
    if most_rows := schedule.window_rows(spec, design):
        latest = without_ignored(model.window.batch if model.window else rows, Ignored(spec.ignore))
        window = Window(most_rows).extended(latest.without(design.unwatched_columns))
    clone.begin(learner, clone.context, window)
    if (before.target, before.predictor) != (options.target, options.predictor):
        keys = hash_keys(design, rows)
        clone.predictor = Predictor.create(options, design.within_row, rows, keys)
    elif clone.predictor:
        clone.predictor.options = options
    if is_relearned:
        clone.redesign(design, rows)
    return clone


def as_if_under(spec: Spec, past: Model) -> Model:
    """A model's past with its present options and ignored columns, which no rollback undoes."""
    if past.spec == spec or past.warmup:
        return past
    rows = past.window.batch if past.window else Batch(0, {})
    rows = without_ignored(rows, Ignored(spec.ignore))
    return amended(past, spec, design_under(past, spec, rows), rows)


def _under(options: Options, design: Design, earlier: Learner) -> Learner:
    """`design` has the same tables as the earlier one."""
    graph, before = design.graph, earlier.tables.options
    learner = Learner(design, Tables(graph, options, rows=earlier.tables.rows))
    state = component.save(earlier, "")
    for path in [path for path in state if path.startswith(".clock")]:
        del state[path]  # it may watch other columns
    component.restore(learner, "", state, None)
    learner.clock.keep_account(earlier.clock, versions.match(design, earlier.design))
    learner.tables.follow_options(before)
    if options.node_monitors != before.node_monitors:
        learner.account.schedule = Schedule.choose(options.node_monitors, graph)
    return learner
