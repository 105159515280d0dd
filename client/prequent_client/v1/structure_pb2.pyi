from google.protobuf import struct_pb2 as _struct_pb2
from google.protobuf import timestamp_pb2 as _timestamp_pb2
from prequent_client.v1 import models_pb2 as _models_pb2
from prequent_client.v1 import rows_pb2 as _rows_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class RowSource(_message.Message):
    __slots__ = ("rows", "first_row", "columns", "lags", "first_time")
    ROWS_FIELD_NUMBER: _ClassVar[int]
    FIRST_ROW_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    LAGS_FIELD_NUMBER: _ClassVar[int]
    FIRST_TIME_FIELD_NUMBER: _ClassVar[int]
    rows: _containers.RepeatedCompositeFieldContainer[_rows_pb2.Rows]
    first_row: int
    columns: _containers.RepeatedScalarFieldContainer[str]
    lags: bool
    first_time: _timestamp_pb2.Timestamp
    def __init__(self, rows: _Optional[_Iterable[_Union[_rows_pb2.Rows, _Mapping]]] = ..., first_row: _Optional[int] = ..., columns: _Optional[_Iterable[str]] = ..., lags: bool = ..., first_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class SearchRequest(_message.Message):
    __slots__ = ("model", "request_id", "search", "score", "options", "source", "required", "forbidden", "tiers", "max_parents", "edge_probability", "edge_probabilities", "parent_count_prior", "start", "seed", "time_limit", "bootstrap", "block_rows", "chains", "draws", "apply")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    SEARCH_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    REQUIRED_FIELD_NUMBER: _ClassVar[int]
    FORBIDDEN_FIELD_NUMBER: _ClassVar[int]
    TIERS_FIELD_NUMBER: _ClassVar[int]
    MAX_PARENTS_FIELD_NUMBER: _ClassVar[int]
    EDGE_PROBABILITY_FIELD_NUMBER: _ClassVar[int]
    EDGE_PROBABILITIES_FIELD_NUMBER: _ClassVar[int]
    PARENT_COUNT_PRIOR_FIELD_NUMBER: _ClassVar[int]
    START_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    TIME_LIMIT_FIELD_NUMBER: _ClassVar[int]
    BOOTSTRAP_FIELD_NUMBER: _ClassVar[int]
    BLOCK_ROWS_FIELD_NUMBER: _ClassVar[int]
    CHAINS_FIELD_NUMBER: _ClassVar[int]
    DRAWS_FIELD_NUMBER: _ClassVar[int]
    APPLY_FIELD_NUMBER: _ClassVar[int]
    model: str
    request_id: str
    search: str
    score: str
    options: _struct_pb2.Struct
    source: RowSource
    required: _containers.RepeatedCompositeFieldContainer[_models_pb2.Edge]
    forbidden: _containers.RepeatedCompositeFieldContainer[_models_pb2.Edge]
    tiers: _containers.RepeatedCompositeFieldContainer[Tier]
    max_parents: int
    edge_probability: float
    edge_probabilities: _containers.RepeatedCompositeFieldContainer[PairProbability]
    parent_count_prior: _containers.RepeatedScalarFieldContainer[float]
    start: GraphChoice
    seed: int
    time_limit: float
    bootstrap: int
    block_rows: int
    chains: int
    draws: int
    apply: bool
    def __init__(self, model: _Optional[str] = ..., request_id: _Optional[str] = ..., search: _Optional[str] = ..., score: _Optional[str] = ..., options: _Optional[_Union[_struct_pb2.Struct, _Mapping]] = ..., source: _Optional[_Union[RowSource, _Mapping]] = ..., required: _Optional[_Iterable[_Union[_models_pb2.Edge, _Mapping]]] = ..., forbidden: _Optional[_Iterable[_Union[_models_pb2.Edge, _Mapping]]] = ..., tiers: _Optional[_Iterable[_Union[Tier, _Mapping]]] = ..., max_parents: _Optional[int] = ..., edge_probability: _Optional[float] = ..., edge_probabilities: _Optional[_Iterable[_Union[PairProbability, _Mapping]]] = ..., parent_count_prior: _Optional[_Iterable[float]] = ..., start: _Optional[_Union[GraphChoice, _Mapping]] = ..., seed: _Optional[int] = ..., time_limit: _Optional[float] = ..., bootstrap: _Optional[int] = ..., block_rows: _Optional[int] = ..., chains: _Optional[int] = ..., draws: _Optional[int] = ..., apply: bool = ...) -> None: ...

class Tier(_message.Message):
    __slots__ = ("nodes",)
    NODES_FIELD_NUMBER: _ClassVar[int]
    nodes: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, nodes: _Optional[_Iterable[str]] = ...) -> None: ...

class PairProbability(_message.Message):
    __slots__ = ("first", "second", "probability")
    FIRST_FIELD_NUMBER: _ClassVar[int]
    SECOND_FIELD_NUMBER: _ClassVar[int]
    PROBABILITY_FIELD_NUMBER: _ClassVar[int]
    first: str
    second: str
    probability: float
    def __init__(self, first: _Optional[str] = ..., second: _Optional[str] = ..., probability: _Optional[float] = ...) -> None: ...

class GraphChoice(_message.Message):
    __slots__ = ("version", "graph")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    GRAPH_FIELD_NUMBER: _ClassVar[int]
    version: int
    graph: _models_pb2.Graph
    def __init__(self, version: _Optional[int] = ..., graph: _Optional[_Union[_models_pb2.Graph, _Mapping]] = ...) -> None: ...

class SearchResult(_message.Message):
    __slots__ = ("search", "score_name", "graph", "undirected", "score", "log_prior", "node_scores", "first_row", "rows", "stopped", "notes", "graphs", "edge_probabilities", "blanket_probabilities", "diagnostics", "applied_at")
    class NodeScoresEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    SEARCH_FIELD_NUMBER: _ClassVar[int]
    SCORE_NAME_FIELD_NUMBER: _ClassVar[int]
    GRAPH_FIELD_NUMBER: _ClassVar[int]
    UNDIRECTED_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    LOG_PRIOR_FIELD_NUMBER: _ClassVar[int]
    NODE_SCORES_FIELD_NUMBER: _ClassVar[int]
    FIRST_ROW_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    STOPPED_FIELD_NUMBER: _ClassVar[int]
    NOTES_FIELD_NUMBER: _ClassVar[int]
    GRAPHS_FIELD_NUMBER: _ClassVar[int]
    EDGE_PROBABILITIES_FIELD_NUMBER: _ClassVar[int]
    BLANKET_PROBABILITIES_FIELD_NUMBER: _ClassVar[int]
    DIAGNOSTICS_FIELD_NUMBER: _ClassVar[int]
    APPLIED_AT_FIELD_NUMBER: _ClassVar[int]
    search: str
    score_name: str
    graph: _models_pb2.Graph
    undirected: _containers.RepeatedCompositeFieldContainer[_models_pb2.Edge]
    score: float
    log_prior: float
    node_scores: _containers.ScalarMap[str, float]
    first_row: int
    rows: int
    stopped: str
    notes: _containers.RepeatedScalarFieldContainer[str]
    graphs: int
    edge_probabilities: _containers.RepeatedCompositeFieldContainer[PairProbability]
    blanket_probabilities: _containers.RepeatedCompositeFieldContainer[PairProbability]
    diagnostics: ChainDiagnostics
    applied_at: int
    def __init__(self, search: _Optional[str] = ..., score_name: _Optional[str] = ..., graph: _Optional[_Union[_models_pb2.Graph, _Mapping]] = ..., undirected: _Optional[_Iterable[_Union[_models_pb2.Edge, _Mapping]]] = ..., score: _Optional[float] = ..., log_prior: _Optional[float] = ..., node_scores: _Optional[_Mapping[str, float]] = ..., first_row: _Optional[int] = ..., rows: _Optional[int] = ..., stopped: _Optional[str] = ..., notes: _Optional[_Iterable[str]] = ..., graphs: _Optional[int] = ..., edge_probabilities: _Optional[_Iterable[_Union[PairProbability, _Mapping]]] = ..., blanket_probabilities: _Optional[_Iterable[_Union[PairProbability, _Mapping]]] = ..., diagnostics: _Optional[_Union[ChainDiagnostics, _Mapping]] = ..., applied_at: _Optional[int] = ...) -> None: ...

class ChainDiagnostics(_message.Message):
    __slots__ = ("geweke", "gelman_rubin", "edge_spread")
    GEWEKE_FIELD_NUMBER: _ClassVar[int]
    GELMAN_RUBIN_FIELD_NUMBER: _ClassVar[int]
    EDGE_SPREAD_FIELD_NUMBER: _ClassVar[int]
    geweke: _containers.RepeatedScalarFieldContainer[float]
    gelman_rubin: float
    edge_spread: float
    def __init__(self, geweke: _Optional[_Iterable[float]] = ..., gelman_rubin: _Optional[float] = ..., edge_spread: _Optional[float] = ...) -> None: ...

class SetGraphRequest(_message.Message):
    __slots__ = ("name", "graph")
    NAME_FIELD_NUMBER: _ClassVar[int]
    GRAPH_FIELD_NUMBER: _ClassVar[int]
    name: str
    graph: GraphChoice
    def __init__(self, name: _Optional[str] = ..., graph: _Optional[_Union[GraphChoice, _Mapping]] = ...) -> None: ...

class AnalyzeGraphRequest(_message.Message):
    __slots__ = ("model", "graph", "other", "first", "second", "given")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    GRAPH_FIELD_NUMBER: _ClassVar[int]
    OTHER_FIELD_NUMBER: _ClassVar[int]
    FIRST_FIELD_NUMBER: _ClassVar[int]
    SECOND_FIELD_NUMBER: _ClassVar[int]
    GIVEN_FIELD_NUMBER: _ClassVar[int]
    model: str
    graph: GraphChoice
    other: GraphChoice
    first: _containers.RepeatedScalarFieldContainer[str]
    second: _containers.RepeatedScalarFieldContainer[str]
    given: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, model: _Optional[str] = ..., graph: _Optional[_Union[GraphChoice, _Mapping]] = ..., other: _Optional[_Union[GraphChoice, _Mapping]] = ..., first: _Optional[_Iterable[str]] = ..., second: _Optional[_Iterable[str]] = ..., given: _Optional[_Iterable[str]] = ...) -> None: ...

class GraphAnalysis(_message.Message):
    __slots__ = ("directed", "undirected", "blanket", "separated", "distance", "added", "removed", "reversed")
    DIRECTED_FIELD_NUMBER: _ClassVar[int]
    UNDIRECTED_FIELD_NUMBER: _ClassVar[int]
    BLANKET_FIELD_NUMBER: _ClassVar[int]
    SEPARATED_FIELD_NUMBER: _ClassVar[int]
    DISTANCE_FIELD_NUMBER: _ClassVar[int]
    ADDED_FIELD_NUMBER: _ClassVar[int]
    REMOVED_FIELD_NUMBER: _ClassVar[int]
    REVERSED_FIELD_NUMBER: _ClassVar[int]
    directed: _containers.RepeatedCompositeFieldContainer[_models_pb2.Edge]
    undirected: _containers.RepeatedCompositeFieldContainer[_models_pb2.Edge]
    blanket: _containers.RepeatedScalarFieldContainer[str]
    separated: bool
    distance: int
    added: _containers.RepeatedCompositeFieldContainer[_models_pb2.Edge]
    removed: _containers.RepeatedCompositeFieldContainer[_models_pb2.Edge]
    reversed: _containers.RepeatedCompositeFieldContainer[_models_pb2.Edge]
    def __init__(self, directed: _Optional[_Iterable[_Union[_models_pb2.Edge, _Mapping]]] = ..., undirected: _Optional[_Iterable[_Union[_models_pb2.Edge, _Mapping]]] = ..., blanket: _Optional[_Iterable[str]] = ..., separated: bool = ..., distance: _Optional[int] = ..., added: _Optional[_Iterable[_Union[_models_pb2.Edge, _Mapping]]] = ..., removed: _Optional[_Iterable[_Union[_models_pb2.Edge, _Mapping]]] = ..., reversed: _Optional[_Iterable[_Union[_models_pb2.Edge, _Mapping]]] = ...) -> None: ...

class TestIndependenceRequest(_message.Message):
    __slots__ = ("model", "first", "second", "given", "test", "permutations", "seed", "source")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    FIRST_FIELD_NUMBER: _ClassVar[int]
    SECOND_FIELD_NUMBER: _ClassVar[int]
    GIVEN_FIELD_NUMBER: _ClassVar[int]
    TEST_FIELD_NUMBER: _ClassVar[int]
    PERMUTATIONS_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    model: str
    first: str
    second: str
    given: _containers.RepeatedScalarFieldContainer[str]
    test: str
    permutations: int
    seed: int
    source: RowSource
    def __init__(self, model: _Optional[str] = ..., first: _Optional[str] = ..., second: _Optional[str] = ..., given: _Optional[_Iterable[str]] = ..., test: _Optional[str] = ..., permutations: _Optional[int] = ..., seed: _Optional[int] = ..., source: _Optional[_Union[RowSource, _Mapping]] = ...) -> None: ...

class Independence(_message.Message):
    __slots__ = ("statistic", "degrees", "p_value", "rows")
    STATISTIC_FIELD_NUMBER: _ClassVar[int]
    DEGREES_FIELD_NUMBER: _ClassVar[int]
    P_VALUE_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    statistic: float
    degrees: int
    p_value: float
    rows: int
    def __init__(self, statistic: _Optional[float] = ..., degrees: _Optional[int] = ..., p_value: _Optional[float] = ..., rows: _Optional[int] = ...) -> None: ...
