"""Fill blank cells, and say what predicts them."""

import secrets
from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any

from prequent_client.calls.arguments import checking, set_plugin_options, take_plain, without_none
from prequent_client.calls.imputations import Imputation, Missingness, MultipleImputation
from prequent_client.calls.operations import Bookmark, Operation, each_batch, resource
from prequent_client.errors import InvalidArgumentError
from prequent_client.rows import frames
from prequent_client.rows.chunks import Chunks
from prequent_client.rows.refilling import readable_twice
from prequent_client.rows.values import label
from prequent_client.v1 import imputation_pb2


def impute(
    model: str, /, rows: Any, method: str | None = None, **options: Any
) -> Operation[Imputation]:
    """Fill the blank cells, and learn nothing. docs/imputing.md lists methods and options.

    `.rows` is of the kind that went in, and `.probabilities` has each filled cell's. A model's
    column that the rows lack is added. A binned column gets a number, by default its posterior
    median. A column's type widens only if it must.

    columns: Fill only these.
    rule_out: Up to 200 rules, with 1,000,000 combinations in all.
    reference_rows: The latest rows to learn from: 20,000, and at most 100,000,000 cells. A method
        that seeks neighbours takes 50,000,000 reference rows times states.
    seed: Fixes the draws. By default it is random, and kept in `.seed`.
    time_limit: Seconds for each batch and copy: 300.
    skip_bad_rows, do: As for `posteriors`.
    bookmark: Calls that share a `Bookmark()` fill their rows as one table.

    Exact inference takes 20,000,000 cells for a row. Past that, use `markov_blanket`.
    """
    return (yield from _impute(model, rows, method, None, options))[0]


def impute_multiple(
    model: str, /, rows: Any, method: str | None = None, *, copies: int = 20, **options: Any
) -> Operation[MultipleImputation]:
    """Several drawn copies, whose `pool` gives standard errors that allow for the blanks.

    Up to 1,000 copies, and 100,000,000 filled cells a batch. `pool` takes `degrees=` to correct for
    a small sample, and `prequent_client.pool` pools results from elsewhere.
    """
    return _impute(model, rows, method, copies, options)


def _impute(
    model: str, rows: Any, method: str | None, copies: int | None, given: Mapping[str, Any]
) -> Operation[MultipleImputation]:
    options = without_none(given)
    bookmark, rows = options.pop("bookmark", None), readable_twice(rows)
    if not isinstance(place := bookmark or Bookmark(), Bookmark):
        raise InvalidArgumentError("`bookmark` takes a Bookmark")
    options.setdefault("seed", secrets.randbits(32) if place.seed is None else place.seed)
    chunks = Chunks(rows, first_index=place.rows, do=options.pop("do", None))
    request = _request(model, method, copies, options)
    request.first_index = place.rows
    batches = yield from each_batch("Impute", request, [chunks], bookmark)
    by_copy: list[list[imputation_pb2.ImputeResponse]] = [[] for _ in range(copies or 1)]
    for reply in chain.from_iterable(batches):
        by_copy[reply.copy].append(reply)
    numbers, method = range(place.rows, place.rows + chunks.size), batches[0][0].method
    place.rows, place.seed = numbers.stop, request.seed
    return MultipleImputation(
        [Imputation(rows, numbers, copy_replies, method, request.seed) for copy_replies in by_copy]
    )


def _request(
    model: str, method: str | None, copies: int | None, options: dict[str, Any]
) -> imputation_pb2.ImputeRequest:
    with checking("method"):
        request = imputation_pb2.ImputeRequest(model=resource(model), method=method)
    if copies is not None:
        with checking("copies"):
            request.copies = copies
        if copies < 2:
            raise InvalidArgumentError("multiple imputation needs at least 2 copies")
    take_plain(request, options, "seed", "reference_rows", "time_limit", "skip_bad_rows")
    with checking("columns"):
        request.columns.extend(map(frames.column_name, _several(options.pop("columns", ()))))
    with checking("rule_out"):
        for rule in _rules(options.pop("rule_out", ())):
            message = request.rule_out.add()
            for name, values in rule.items():
                labels = [label(value) or "" for value in _several(values)]
                message.columns.add(column=frames.column_name(name), values=labels)
    set_plugin_options(request.options, options)
    return request


def _several(given: Any) -> list[Any]:
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _rules(given: Any) -> list[Mapping[Any, Any]]:
    """A dict rules out each column's values. In a list, each dict is one combination."""
    if isinstance(given, Mapping):
        return [{name: values} for name, values in given.items()]
    rules = list(given)
    if not all(isinstance(rule, Mapping) for rule in rules):
        raise TypeError("it takes a dict from columns to values, or a list of such dicts")
    return rules


def missingness(
    model: str, /, rows: Any = None, *, level: float = 0.01, skip_bad_rows: bool = False
) -> Operation[Missingness]:
    """Which columns predict each column's blanks, in the retained rows or in `rows`.

    It reads the latest 100,000,000 cells, or up to 64 MiB of `rows`.
    """
    with checking("level"):
        request = imputation_pb2.ReportMissingnessRequest(
            model=resource(model), level=level, skip_bad_rows=skip_bad_rows
        )
    if rows is not None:
        Chunks(rows).fill_all(request.rows, "send a sample of them")
    return Missingness.of((yield "ReportMissingness", request))
