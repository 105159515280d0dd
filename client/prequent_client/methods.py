"""The methods that are one operation each. A line here adds one to both clients, with its types.

A method has the arguments and docstring of its operation.
"""

import inspect
from collections.abc import Callable, Coroutine
from functools import update_wrapper
from typing import TYPE_CHECKING, Any, Concatenate, Generic, Protocol, TypeVar, get_args, overload

from prequent_client.calls import alerts as alerts_calls
from prequent_client.calls import (
    allocation,
    changes,
    comparing,
    definitions,
    diffing,
    graphs,
    imputing,
    models,
    on_call,
    queries,
    reading,
    retained,
    row_queries,
    sampling,
    scores,
    searches,
    sequences,
    traces,
)
from prequent_client.calls import detectors as detectors_calls
from prequent_client.calls import feeds as feeds_calls
from prequent_client.calls import incidents as incidents_calls
from prequent_client.calls import jobs as jobs_calls
from prequent_client.calls import monitors as monitors_calls
from prequent_client.calls import plugins as plugins_calls
from prequent_client.calls import series as series_calls
from prequent_client.calls import tokens as tokens_calls
from prequent_client.calls.operations import Operation, P, T
from prequent_client.connection import AsyncConnection, Connection

_Shell = TypeVar("_Shell", bound=type)


class _Blocking(Protocol):
    _client: Connection


class _Awaiting(Protocol):
    _client: AsyncConnection


class _ClientCall(Generic[P, T]):
    def __init__(self, operation: Callable[P, Operation[T]]) -> None:
        self.operation = operation
        self.parameters = list(inspect.signature(operation).parameters.values())

    def start(self, client: Any, /, *args: P.args, **kwargs: P.kwargs) -> Any:
        return client._run(self.operation(*args, **kwargs))

    if TYPE_CHECKING:

        @overload
        def __get__(self, client: Connection, _: type) -> Callable[P, T]: ...
        @overload
        def __get__(
            self, client: AsyncConnection, _: type
        ) -> Callable[P, Coroutine[Any, Any, T]]: ...
        def __get__(self, client: Any, _: type) -> Any: ...


class _ModelCall(Generic[P, T]):
    """Its operation takes the model's name first."""

    def __init__(self, operation: Callable[Concatenate[str, P], Operation[T]]) -> None:
        self.operation = operation
        self.parameters = list(inspect.signature(operation).parameters.values())[1:]

    def start(self, model: Any, /, *args: P.args, **kwargs: P.kwargs) -> Any:
        return model._client._run(self.operation(model.name, *args, **kwargs))

    if TYPE_CHECKING:

        @overload
        def __get__(self, model: _Blocking, _: type) -> Callable[P, T]: ...
        @overload
        def __get__(self, model: _Awaiting, _: type) -> Callable[P, Coroutine[Any, Any, T]]: ...
        def __get__(self, model: Any, _: type) -> Any: ...


class ClientCalls:
    list_models = _ClientCall(models.list_models)
    delete_model = _ClientCall(models.delete_model)
    compare = _ClientCall(comparing.compare)
    diff = _ClientCall(diffing.diff_tables)
    plugins = _ClientCall(plugins_calls.list_plugins)
    urgent_incidents = _ClientCall(incidents_calls.urgent_incidents)
    caller = _ClientCall(tokens_calls.caller)
    create_token = _ClientCall(tokens_calls.create)
    tokens = _ClientCall(tokens_calls.listed)
    revoke_token = _ClientCall(tokens_calls.revoke)


class ModelCalls:
    score = _ModelCall(scores.score)
    info = _ModelCall(models.info)
    read = _ModelCall(reading.read)
    definition = _ModelCall(definitions.definition)
    versions = _ModelCall(models.versions)
    finish_warmup = _ModelCall(models.finish_warmup)
    rollback = _ModelCall(models.rollback)
    monitors = _ModelCall(monitors_calls.monitors)
    history = _ModelCall(monitors_calls.history)
    series = _ModelCall(series_calls.series)
    table = _ModelCall(monitors_calls.table)
    configurations = _ModelCall(monitors_calls.configurations)
    rows = _ModelCall(retained.rows)
    feeds = _ModelCall(feeds_calls.feeds)
    alerts = _ModelCall(alerts_calls.alerts)
    incidents = _ModelCall(alerts_calls.incidents)
    incident = _ModelCall(incidents_calls.incident)
    trace = _ModelCall(traces.trace)
    acknowledge = _ModelCall(on_call.acknowledge)
    update = _ModelCall(on_call.update)
    mute = _ModelCall(on_call.mute)
    unmute = _ModelCall(on_call.unmute)
    mutes = _ModelCall(on_call.mutes)
    accept = _ModelCall(on_call.accept)
    dismiss = _ModelCall(on_call.dismiss)
    decisions = _ModelCall(on_call.decisions)
    change = _ModelCall(changes.change)
    diff = _ModelCall(diffing.diff_windows)
    query = _ModelCall(queries.query)
    most_probable = _ModelCall(queries.most_probable)
    evidence_probability = _ModelCall(queries.evidence_probability)
    explain = _ModelCall(queries.explain)
    posteriors = _ModelCall(row_queries.posteriors)
    predict = _ModelCall(row_queries.predict)
    sample = _ModelCall(sampling.sample)
    allocate = _ModelCall(allocation.allocate)
    filter = _ModelCall(sequences.filter)
    smooth = _ModelCall(sequences.smooth)
    viterbi = _ModelCall(sequences.viterbi)
    log_likelihood = _ModelCall(sequences.log_likelihood)
    set_edges = _ModelCall(graphs.set_edges)
    cpdag = _ModelCall(graphs.cpdag)
    markov_blanket = _ModelCall(graphs.markov_blanket)
    d_separated = _ModelCall(graphs.d_separated)
    compare_graphs = _ModelCall(graphs.compare_graphs)
    test_independence = _ModelCall(searches.test_independence)
    impute = _ModelCall(imputing.impute)
    impute_multiple = _ModelCall(imputing.impute_multiple)
    missingness = _ModelCall(imputing.missingness)
    detect = _ModelCall(detectors_calls.detect)
    attach_detector = _ModelCall(detectors_calls.attach_detector)
    detach_detector = _ModelCall(detectors_calls.detach_detector)
    detectors = _ModelCall(detectors_calls.detectors)
    strangest = _ModelCall(detectors_calls.strangest)
    suggest_labels = _ModelCall(detectors_calls.suggest_labels)
    jobs = _ModelCall(jobs_calls.jobs)


def blocking(shell: _Shell) -> _Shell:
    """Turn the calls that a class inherits into methods that wait for their result."""

    def method_for(start: Callable[..., Any]) -> Callable[..., Any]:
        def method(self: Any, /, *args: Any, **kwargs: Any) -> Any:
            return start(self, *args, **kwargs)

        return method

    return _with_methods(shell, method_for)


def awaiting(shell: _Shell) -> _Shell:
    """Turn the calls that a class inherits into coroutine methods."""

    def method_for(start: Callable[..., Any]) -> Callable[..., Any]:
        async def method(self: Any, /, *args: Any, **kwargs: Any) -> Any:
            return await start(self, *args, **kwargs)

        return method

    return _with_methods(shell, method_for)


def _with_methods(shell: _Shell, method_for: Callable[[Any], Any]) -> _Shell:
    itself = inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)
    for name, call in inspect.getmembers(shell):
        if isinstance(call, _ClientCall | _ModelCall):
            method: Any = update_wrapper(method_for(call.start), call.operation)
            method.__name__, method.__qualname__ = name, f"{shell.__name__}.{name}"
            # `help` then gives the result that the operation ends in.
            result = get_args(inspect.signature(call.operation).return_annotation)[-1]
            method.__signature__ = inspect.Signature(
                [itself, *call.parameters], return_annotation=result
            )
            setattr(shell, name, method)
    return shell
