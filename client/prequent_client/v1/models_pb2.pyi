from google.protobuf import timestamp_pb2 as _timestamp_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Model(_message.Message):
    __slots__ = ("name", "variables", "graph", "network", "options", "rows", "warming_up", "ignored", "create_time", "version", "warnings", "ensemble", "challenger", "activity", "origins", "prior_tables", "unlearned")
    class IgnoredEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    NAME_FIELD_NUMBER: _ClassVar[int]
    VARIABLES_FIELD_NUMBER: _ClassVar[int]
    GRAPH_FIELD_NUMBER: _ClassVar[int]
    NETWORK_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    WARMING_UP_FIELD_NUMBER: _ClassVar[int]
    IGNORED_FIELD_NUMBER: _ClassVar[int]
    CREATE_TIME_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    ENSEMBLE_FIELD_NUMBER: _ClassVar[int]
    CHALLENGER_FIELD_NUMBER: _ClassVar[int]
    ACTIVITY_FIELD_NUMBER: _ClassVar[int]
    ORIGINS_FIELD_NUMBER: _ClassVar[int]
    PRIOR_TABLES_FIELD_NUMBER: _ClassVar[int]
    UNLEARNED_FIELD_NUMBER: _ClassVar[int]
    name: str
    variables: _containers.RepeatedCompositeFieldContainer[Variable]
    graph: Graph
    network: NetworkFile
    options: Options
    rows: int
    warming_up: bool
    ignored: _containers.ScalarMap[str, str]
    create_time: _timestamp_pb2.Timestamp
    version: int
    warnings: _containers.RepeatedScalarFieldContainer[str]
    ensemble: Ensemble
    challenger: Challenger
    activity: Activity
    origins: Origins
    prior_tables: _containers.RepeatedCompositeFieldContainer[PriorTable]
    unlearned: _containers.RepeatedCompositeFieldContainer[RowSpan]
    def __init__(self, name: _Optional[str] = ..., variables: _Optional[_Iterable[_Union[Variable, _Mapping]]] = ..., graph: _Optional[_Union[Graph, _Mapping]] = ..., network: _Optional[_Union[NetworkFile, _Mapping]] = ..., options: _Optional[_Union[Options, _Mapping]] = ..., rows: _Optional[int] = ..., warming_up: bool = ..., ignored: _Optional[_Mapping[str, str]] = ..., create_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., version: _Optional[int] = ..., warnings: _Optional[_Iterable[str]] = ..., ensemble: _Optional[_Union[Ensemble, _Mapping]] = ..., challenger: _Optional[_Union[Challenger, _Mapping]] = ..., activity: _Optional[_Union[Activity, _Mapping]] = ..., origins: _Optional[_Union[Origins, _Mapping]] = ..., prior_tables: _Optional[_Iterable[_Union[PriorTable, _Mapping]]] = ..., unlearned: _Optional[_Iterable[_Union[RowSpan, _Mapping]]] = ...) -> None: ...

class RowSpan(_message.Message):
    __slots__ = ("first_row", "end_row")
    FIRST_ROW_FIELD_NUMBER: _ClassVar[int]
    END_ROW_FIELD_NUMBER: _ClassVar[int]
    first_row: int
    end_row: int
    def __init__(self, first_row: _Optional[int] = ..., end_row: _Optional[int] = ...) -> None: ...

class Origins(_message.Message):
    __slots__ = ("inferred_graph", "inferred_time", "declared_graph", "declared_time")
    INFERRED_GRAPH_FIELD_NUMBER: _ClassVar[int]
    INFERRED_TIME_FIELD_NUMBER: _ClassVar[int]
    DECLARED_GRAPH_FIELD_NUMBER: _ClassVar[int]
    DECLARED_TIME_FIELD_NUMBER: _ClassVar[int]
    inferred_graph: Graph
    inferred_time: str
    declared_graph: Graph
    declared_time: str
    def __init__(self, inferred_graph: _Optional[_Union[Graph, _Mapping]] = ..., inferred_time: _Optional[str] = ..., declared_graph: _Optional[_Union[Graph, _Mapping]] = ..., declared_time: _Optional[str] = ...) -> None: ...

class PriorTable(_message.Message):
    __slots__ = ("variable", "probabilities", "experience")
    VARIABLE_FIELD_NUMBER: _ClassVar[int]
    PROBABILITIES_FIELD_NUMBER: _ClassVar[int]
    EXPERIENCE_FIELD_NUMBER: _ClassVar[int]
    variable: str
    probabilities: _containers.RepeatedScalarFieldContainer[float]
    experience: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, variable: _Optional[str] = ..., probabilities: _Optional[_Iterable[float]] = ..., experience: _Optional[_Iterable[float]] = ...) -> None: ...

class Activity(_message.Message):
    __slots__ = ("log_score_trend", "open_alerts", "open_incidents", "unacknowledged_incidents", "severity")
    LOG_SCORE_TREND_FIELD_NUMBER: _ClassVar[int]
    OPEN_ALERTS_FIELD_NUMBER: _ClassVar[int]
    OPEN_INCIDENTS_FIELD_NUMBER: _ClassVar[int]
    UNACKNOWLEDGED_INCIDENTS_FIELD_NUMBER: _ClassVar[int]
    SEVERITY_FIELD_NUMBER: _ClassVar[int]
    log_score_trend: _containers.RepeatedScalarFieldContainer[float]
    open_alerts: int
    open_incidents: int
    unacknowledged_incidents: int
    severity: str
    def __init__(self, log_score_trend: _Optional[_Iterable[float]] = ..., open_alerts: _Optional[int] = ..., open_incidents: _Optional[int] = ..., unacknowledged_incidents: _Optional[int] = ..., severity: _Optional[str] = ...) -> None: ...

class Challenger(_message.Message):
    __slots__ = ("graph", "proposed_at", "rows", "log_bayes_factor")
    GRAPH_FIELD_NUMBER: _ClassVar[int]
    PROPOSED_AT_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    LOG_BAYES_FACTOR_FIELD_NUMBER: _ClassVar[int]
    graph: Graph
    proposed_at: int
    rows: int
    log_bayes_factor: float
    def __init__(self, graph: _Optional[_Union[Graph, _Mapping]] = ..., proposed_at: _Optional[int] = ..., rows: _Optional[int] = ..., log_bayes_factor: _Optional[float] = ...) -> None: ...

class Ensemble(_message.Message):
    __slots__ = ("members", "combine", "seed")
    MEMBERS_FIELD_NUMBER: _ClassVar[int]
    COMBINE_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    members: _containers.RepeatedCompositeFieldContainer[Member]
    combine: str
    seed: int
    def __init__(self, members: _Optional[_Iterable[_Union[Member, _Mapping]]] = ..., combine: _Optional[str] = ..., seed: _Optional[int] = ...) -> None: ...

class Member(_message.Message):
    __slots__ = ("name", "graph", "prior", "ess", "forgetting", "half_life")
    NAME_FIELD_NUMBER: _ClassVar[int]
    GRAPH_FIELD_NUMBER: _ClassVar[int]
    PRIOR_FIELD_NUMBER: _ClassVar[int]
    ESS_FIELD_NUMBER: _ClassVar[int]
    FORGETTING_FIELD_NUMBER: _ClassVar[int]
    HALF_LIFE_FIELD_NUMBER: _ClassVar[int]
    name: str
    graph: Graph
    prior: str
    ess: float
    forgetting: str
    half_life: float
    def __init__(self, name: _Optional[str] = ..., graph: _Optional[_Union[Graph, _Mapping]] = ..., prior: _Optional[str] = ..., ess: _Optional[float] = ..., forgetting: _Optional[str] = ..., half_life: _Optional[float] = ...) -> None: ...

class Variable(_message.Message):
    __slots__ = ("name", "states", "kind")
    NAME_FIELD_NUMBER: _ClassVar[int]
    STATES_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    name: str
    states: _containers.RepeatedScalarFieldContainer[str]
    kind: str
    def __init__(self, name: _Optional[str] = ..., states: _Optional[_Iterable[str]] = ..., kind: _Optional[str] = ...) -> None: ...

class Graph(_message.Message):
    __slots__ = ("edges",)
    EDGES_FIELD_NUMBER: _ClassVar[int]
    edges: _containers.RepeatedCompositeFieldContainer[Edge]
    def __init__(self, edges: _Optional[_Iterable[_Union[Edge, _Mapping]]] = ...) -> None: ...

class Edge(_message.Message):
    __slots__ = ("parent", "child")
    PARENT_FIELD_NUMBER: _ClassVar[int]
    CHILD_FIELD_NUMBER: _ClassVar[int]
    parent: str
    child: str
    def __init__(self, parent: _Optional[str] = ..., child: _Optional[str] = ...) -> None: ...

class NetworkFile(_message.Message):
    __slots__ = ("format", "content")
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    CONTENT_FIELD_NUMBER: _ClassVar[int]
    format: str
    content: bytes
    def __init__(self, format: _Optional[str] = ..., content: _Optional[bytes] = ...) -> None: ...

class Options(_message.Message):
    __slots__ = ("prior", "ess", "forgetting", "half_life", "rows_per_false_alert", "warmup", "retain_rows", "ignore", "columns", "node_monitors", "target", "predictor", "graph_updates", "time_per_false_alert", "metrics", "dimensions", "time", "key")
    class ColumnsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: Column
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[Column, _Mapping]] = ...) -> None: ...
    PRIOR_FIELD_NUMBER: _ClassVar[int]
    ESS_FIELD_NUMBER: _ClassVar[int]
    FORGETTING_FIELD_NUMBER: _ClassVar[int]
    HALF_LIFE_FIELD_NUMBER: _ClassVar[int]
    ROWS_PER_FALSE_ALERT_FIELD_NUMBER: _ClassVar[int]
    WARMUP_FIELD_NUMBER: _ClassVar[int]
    RETAIN_ROWS_FIELD_NUMBER: _ClassVar[int]
    IGNORE_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    NODE_MONITORS_FIELD_NUMBER: _ClassVar[int]
    TARGET_FIELD_NUMBER: _ClassVar[int]
    PREDICTOR_FIELD_NUMBER: _ClassVar[int]
    GRAPH_UPDATES_FIELD_NUMBER: _ClassVar[int]
    TIME_PER_FALSE_ALERT_FIELD_NUMBER: _ClassVar[int]
    METRICS_FIELD_NUMBER: _ClassVar[int]
    DIMENSIONS_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    prior: str
    ess: float
    forgetting: str
    half_life: float
    rows_per_false_alert: float
    warmup: int
    retain_rows: int
    ignore: _containers.RepeatedScalarFieldContainer[str]
    columns: _containers.MessageMap[str, Column]
    node_monitors: str
    target: str
    predictor: str
    graph_updates: str
    time_per_false_alert: str
    metrics: _containers.RepeatedScalarFieldContainer[str]
    dimensions: _containers.RepeatedScalarFieldContainer[str]
    time: str
    key: str
    def __init__(self, prior: _Optional[str] = ..., ess: _Optional[float] = ..., forgetting: _Optional[str] = ..., half_life: _Optional[float] = ..., rows_per_false_alert: _Optional[float] = ..., warmup: _Optional[int] = ..., retain_rows: _Optional[int] = ..., ignore: _Optional[_Iterable[str]] = ..., columns: _Optional[_Mapping[str, Column]] = ..., node_monitors: _Optional[str] = ..., target: _Optional[str] = ..., predictor: _Optional[str] = ..., graph_updates: _Optional[str] = ..., time_per_false_alert: _Optional[str] = ..., metrics: _Optional[_Iterable[str]] = ..., dimensions: _Optional[_Iterable[str]] = ..., time: _Optional[str] = ..., key: _Optional[str] = ...) -> None: ...

class Column(_message.Message):
    __slots__ = ("kind", "edges")
    KIND_FIELD_NUMBER: _ClassVar[int]
    EDGES_FIELD_NUMBER: _ClassVar[int]
    kind: str
    edges: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, kind: _Optional[str] = ..., edges: _Optional[_Iterable[float]] = ...) -> None: ...

class CreateModelRequest(_message.Message):
    __slots__ = ("model_id", "model", "request_id")
    MODEL_ID_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    model_id: str
    model: Model
    request_id: str
    def __init__(self, model_id: _Optional[str] = ..., model: _Optional[_Union[Model, _Mapping]] = ..., request_id: _Optional[str] = ...) -> None: ...

class GetModelRequest(_message.Message):
    __slots__ = ("name", "with_prior_tables")
    NAME_FIELD_NUMBER: _ClassVar[int]
    WITH_PRIOR_TABLES_FIELD_NUMBER: _ClassVar[int]
    name: str
    with_prior_tables: bool
    def __init__(self, name: _Optional[str] = ..., with_prior_tables: bool = ...) -> None: ...

class ListModelsRequest(_message.Message):
    __slots__ = ("page_size", "page_token")
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    page_size: int
    page_token: str
    def __init__(self, page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListModelsResponse(_message.Message):
    __slots__ = ("models", "next_page_token")
    MODELS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    models: _containers.RepeatedCompositeFieldContainer[Model]
    next_page_token: str
    def __init__(self, models: _Optional[_Iterable[_Union[Model, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class DeleteModelRequest(_message.Message):
    __slots__ = ("name",)
    NAME_FIELD_NUMBER: _ClassVar[int]
    name: str
    def __init__(self, name: _Optional[str] = ...) -> None: ...

class FinishWarmupRequest(_message.Message):
    __slots__ = ("name",)
    NAME_FIELD_NUMBER: _ClassVar[int]
    name: str
    def __init__(self, name: _Optional[str] = ...) -> None: ...

class RollbackModelRequest(_message.Message):
    __slots__ = ("name", "to_row", "to_time")
    NAME_FIELD_NUMBER: _ClassVar[int]
    TO_ROW_FIELD_NUMBER: _ClassVar[int]
    TO_TIME_FIELD_NUMBER: _ClassVar[int]
    name: str
    to_row: int
    to_time: _timestamp_pb2.Timestamp
    def __init__(self, name: _Optional[str] = ..., to_row: _Optional[int] = ..., to_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...
