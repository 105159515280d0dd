"""Metrics on a column whose own name has an "=" in it."""

from collections.abc import Container, Iterable

from prequent.options import Metric


def to_declare(
    metrics: Iterable[str], declared: Container[str], names: Container[str]
) -> dict[str, str]:
    """The kinds to add to `columns`, where the rows have these `names`.

    A model ends a metric's column at the first "=", unless it was told of a longer name.
    """
    kinds = {}
    for text in metrics:
        taken, (column, value) = Metric.of(text, declared).column, Metric.of(text, names)
        if taken not in names and column in names:
            kinds[column] = "number" if value is None else "category"
    return kinds
