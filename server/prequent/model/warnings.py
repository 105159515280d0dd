"""What a model's owner should know of, though no row was refused for it."""

import pyarrow as pa

from prequent.encoding.columns import Category
from prequent.encoding.time_columns import holds_only_times
from prequent.errors import listed, quoted, suggestion
from prequent.model.graphs import fits
from prequent.model.model import Model
from prequent.model.spec import Spec, metric_fault


def warnings_of(model: Model) -> list[str]:
    return (
        []
        if model.warmup
        else [*_about_times(model), *_about_columns(model), *_about_metrics(model)]
    )


def _about_times(model: Model) -> list[str]:
    time, untimed, found = model.design.time, model.untimed, []
    if model.awaits_time:
        found.append("no column of times has come yet, so nothing is forgotten until one does")
    for coder in () if time else model.design.coders:
        values = coder.values if isinstance(coder, Category) else ()
        is_named = coder.name in model.spec.options.dimensions
        if is_named and values and holds_only_times(coder.name, pa.array(values)):
            found.append(
                f"{quoted(coder.name)} holds times, but `dimensions` makes it a category, so the "
                "model has no event time; leave it out of `dimensions`"
            )
    if model.backward_rows:
        found.append(
            f"{quoted(time)} ran backwards at {model.backward_rows:,} rows, which "
            "counted as no time passing; "
            "sort the rows, or set `key` if several sources take turns"
        )
    if untimed.unreadable:
        found.append(
            f"the time of {untimed.unreadable:,} rows could not be read, such as "
            f"{quoted(untimed.example)}; write {quoted(time)} in ISO 8601, or as seconds since 1970"
        )
    elif time and 0 < model.rows == untimed.rows:
        hint = suggestion(time, sorted(model.design.known_columns - {time}))
        found.append(f"no row has had a time in {quoted(time)}{hint}")
    return found


def _role(spec: Spec, name: str) -> str:
    if name == spec.options.target:
        return "the target"
    if name in spec.options.dimensions:
        return "named in `dimensions`"
    return "named in `metrics`" if name in spec.named_columns else "named in `edges`"


def _about_metrics(model: Model) -> list[str]:
    coders, found = {coder.name: coder for coder in model.design.coders}, []
    for metric in model.spec.metrics:
        coder = coders.get(metric.column)
        values = coder.values if isinstance(coder, Category) else ()
        if values and (fault := metric_fault(metric, values)):
            found.append(fault)
    return found


def _about_columns(model: Model) -> list[str]:
    spec, design, found = model.spec, model.design, []
    named = spec.needed_columns
    for coder in design.coders:
        if coder.name in named and isinstance(coder, Category) and not coder.values:
            role = _role(spec, coder.name)
            hint = suggestion(coder.name, sorted(design.known_columns - {coder.name}))
            found.append(f"{quoted(coder.name)} is {role}, but has had no value yet{hint}")
    asked = list(dict.fromkeys(spec.edges or ()))
    lost = [
        f"{parent} -> {child}" for parent, child in asked if (parent, child) not in design.edges
    ]
    if lost and not fits(design.with_edges(asked), spec.options):
        found.append(f"the edges {listed(lost)} are left out, as their tables would be too large")
    return found
