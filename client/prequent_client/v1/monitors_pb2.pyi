from google.protobuf import timestamp_pb2 as _timestamp_pb2
from prequent_client.v1 import models_pb2 as _models_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Monitor(_message.Message):
    __slots__ = ("rows", "score", "expected", "variance", "z", "evidence")
    ROWS_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    EXPECTED_FIELD_NUMBER: _ClassVar[int]
    VARIANCE_FIELD_NUMBER: _ClassVar[int]
    Z_FIELD_NUMBER: _ClassVar[int]
    EVIDENCE_FIELD_NUMBER: _ClassVar[int]
    rows: int
    score: float
    expected: float
    variance: float
    z: float
    evidence: float
    def __init__(self, rows: _Optional[int] = ..., score: _Optional[float] = ..., expected: _Optional[float] = ..., variance: _Optional[float] = ..., z: _Optional[float] = ..., evidence: _Optional[float] = ...) -> None: ...

class Monitors(_message.Message):
    __slots__ = ("rows", "total", "mechanism", "marginal", "conditional", "marginal_unavailable", "target", "ensemble", "alert_evidence", "level", "regression")
    class MechanismEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: Monitor
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[Monitor, _Mapping]] = ...) -> None: ...
    class MarginalEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: Monitor
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[Monitor, _Mapping]] = ...) -> None: ...
    class ConditionalEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: Monitor
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[Monitor, _Mapping]] = ...) -> None: ...
    class LevelEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: Monitor
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[Monitor, _Mapping]] = ...) -> None: ...
    class RegressionEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: Monitor
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[Monitor, _Mapping]] = ...) -> None: ...
    ROWS_FIELD_NUMBER: _ClassVar[int]
    TOTAL_FIELD_NUMBER: _ClassVar[int]
    MECHANISM_FIELD_NUMBER: _ClassVar[int]
    MARGINAL_FIELD_NUMBER: _ClassVar[int]
    CONDITIONAL_FIELD_NUMBER: _ClassVar[int]
    MARGINAL_UNAVAILABLE_FIELD_NUMBER: _ClassVar[int]
    TARGET_FIELD_NUMBER: _ClassVar[int]
    ENSEMBLE_FIELD_NUMBER: _ClassVar[int]
    ALERT_EVIDENCE_FIELD_NUMBER: _ClassVar[int]
    LEVEL_FIELD_NUMBER: _ClassVar[int]
    REGRESSION_FIELD_NUMBER: _ClassVar[int]
    rows: int
    total: Monitor
    mechanism: _containers.MessageMap[str, Monitor]
    marginal: _containers.MessageMap[str, Monitor]
    conditional: _containers.MessageMap[str, Monitor]
    marginal_unavailable: str
    target: TargetMonitor
    ensemble: EnsembleMonitor
    alert_evidence: float
    level: _containers.MessageMap[str, Monitor]
    regression: _containers.MessageMap[str, Monitor]
    def __init__(self, rows: _Optional[int] = ..., total: _Optional[_Union[Monitor, _Mapping]] = ..., mechanism: _Optional[_Mapping[str, Monitor]] = ..., marginal: _Optional[_Mapping[str, Monitor]] = ..., conditional: _Optional[_Mapping[str, Monitor]] = ..., marginal_unavailable: _Optional[str] = ..., target: _Optional[_Union[TargetMonitor, _Mapping]] = ..., ensemble: _Optional[_Union[EnsembleMonitor, _Mapping]] = ..., alert_evidence: _Optional[float] = ..., level: _Optional[_Mapping[str, Monitor]] = ..., regression: _Optional[_Mapping[str, Monitor]] = ...) -> None: ...

class EnsembleMonitor(_message.Message):
    __slots__ = ("combine", "rows", "score", "members")
    COMBINE_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    MEMBERS_FIELD_NUMBER: _ClassVar[int]
    combine: str
    rows: int
    score: float
    members: _containers.RepeatedCompositeFieldContainer[MemberMonitor]
    def __init__(self, combine: _Optional[str] = ..., rows: _Optional[int] = ..., score: _Optional[float] = ..., members: _Optional[_Iterable[_Union[MemberMonitor, _Mapping]]] = ...) -> None: ...

class MemberMonitor(_message.Message):
    __slots__ = ("name", "score", "weight", "graph")
    NAME_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    WEIGHT_FIELD_NUMBER: _ClassVar[int]
    GRAPH_FIELD_NUMBER: _ClassVar[int]
    name: str
    score: float
    weight: float
    graph: _models_pb2.Graph
    def __init__(self, name: _Optional[str] = ..., score: _Optional[float] = ..., weight: _Optional[float] = ..., graph: _Optional[_Union[_models_pb2.Graph, _Mapping]] = ...) -> None: ...

class TargetMonitor(_message.Message):
    __slots__ = ("column", "predictor", "rows", "log_loss", "brier", "accuracy", "calibration")
    COLUMN_FIELD_NUMBER: _ClassVar[int]
    PREDICTOR_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    LOG_LOSS_FIELD_NUMBER: _ClassVar[int]
    BRIER_FIELD_NUMBER: _ClassVar[int]
    ACCURACY_FIELD_NUMBER: _ClassVar[int]
    CALIBRATION_FIELD_NUMBER: _ClassVar[int]
    column: str
    predictor: str
    rows: int
    log_loss: float
    brier: float
    accuracy: float
    calibration: _containers.RepeatedCompositeFieldContainer[CalibrationBand]
    def __init__(self, column: _Optional[str] = ..., predictor: _Optional[str] = ..., rows: _Optional[int] = ..., log_loss: _Optional[float] = ..., brier: _Optional[float] = ..., accuracy: _Optional[float] = ..., calibration: _Optional[_Iterable[_Union[CalibrationBand, _Mapping]]] = ...) -> None: ...

class CalibrationBand(_message.Message):
    __slots__ = ("lower", "upper", "rows", "confidence", "accuracy")
    LOWER_FIELD_NUMBER: _ClassVar[int]
    UPPER_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    CONFIDENCE_FIELD_NUMBER: _ClassVar[int]
    ACCURACY_FIELD_NUMBER: _ClassVar[int]
    lower: float
    upper: float
    rows: int
    confidence: float
    accuracy: float
    def __init__(self, lower: _Optional[float] = ..., upper: _Optional[float] = ..., rows: _Optional[int] = ..., confidence: _Optional[float] = ..., accuracy: _Optional[float] = ...) -> None: ...

class GetMonitorsRequest(_message.Message):
    __slots__ = ("model",)
    MODEL_FIELD_NUMBER: _ClassVar[int]
    model: str
    def __init__(self, model: _Optional[str] = ...) -> None: ...

class GetMonitorHistoryRequest(_message.Message):
    __slots__ = ("model", "node", "first_row", "end_row", "first_time", "end_time")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    NODE_FIELD_NUMBER: _ClassVar[int]
    FIRST_ROW_FIELD_NUMBER: _ClassVar[int]
    END_ROW_FIELD_NUMBER: _ClassVar[int]
    FIRST_TIME_FIELD_NUMBER: _ClassVar[int]
    END_TIME_FIELD_NUMBER: _ClassVar[int]
    model: str
    node: str
    first_row: int
    end_row: int
    first_time: _timestamp_pb2.Timestamp
    end_time: _timestamp_pb2.Timestamp
    def __init__(self, model: _Optional[str] = ..., node: _Optional[str] = ..., first_row: _Optional[int] = ..., end_row: _Optional[int] = ..., first_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., end_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class MonitorHistory(_message.Message):
    __slots__ = ("points",)
    POINTS_FIELD_NUMBER: _ClassVar[int]
    points: _containers.RepeatedCompositeFieldContainer[HistoryPoint]
    def __init__(self, points: _Optional[_Iterable[_Union[HistoryPoint, _Mapping]]] = ...) -> None: ...

class HistoryPoint(_message.Message):
    __slots__ = ("rows", "monitor", "time", "utc_offset_seconds")
    ROWS_FIELD_NUMBER: _ClassVar[int]
    MONITOR_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    UTC_OFFSET_SECONDS_FIELD_NUMBER: _ClassVar[int]
    rows: int
    monitor: Monitor
    time: _timestamp_pb2.Timestamp
    utc_offset_seconds: int
    def __init__(self, rows: _Optional[int] = ..., monitor: _Optional[_Union[Monitor, _Mapping]] = ..., time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., utc_offset_seconds: _Optional[int] = ...) -> None: ...

class GetTableRequest(_message.Message):
    __slots__ = ("model", "node", "level", "page_size", "page_token")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    NODE_FIELD_NUMBER: _ClassVar[int]
    LEVEL_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    model: str
    node: str
    level: float
    page_size: int
    page_token: str
    def __init__(self, model: _Optional[str] = ..., node: _Optional[str] = ..., level: _Optional[float] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class Table(_message.Message):
    __slots__ = ("node", "states", "parents", "configurations", "next_page_token")
    NODE_FIELD_NUMBER: _ClassVar[int]
    STATES_FIELD_NUMBER: _ClassVar[int]
    PARENTS_FIELD_NUMBER: _ClassVar[int]
    CONFIGURATIONS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    node: str
    states: _containers.RepeatedScalarFieldContainer[str]
    parents: _containers.RepeatedScalarFieldContainer[str]
    configurations: _containers.RepeatedCompositeFieldContainer[Configuration]
    next_page_token: str
    def __init__(self, node: _Optional[str] = ..., states: _Optional[_Iterable[str]] = ..., parents: _Optional[_Iterable[str]] = ..., configurations: _Optional[_Iterable[_Union[Configuration, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class Configuration(_message.Message):
    __slots__ = ("parent_states", "counts", "probabilities", "lower", "upper", "experience", "monitor")
    PARENT_STATES_FIELD_NUMBER: _ClassVar[int]
    COUNTS_FIELD_NUMBER: _ClassVar[int]
    PROBABILITIES_FIELD_NUMBER: _ClassVar[int]
    LOWER_FIELD_NUMBER: _ClassVar[int]
    UPPER_FIELD_NUMBER: _ClassVar[int]
    EXPERIENCE_FIELD_NUMBER: _ClassVar[int]
    MONITOR_FIELD_NUMBER: _ClassVar[int]
    parent_states: _containers.RepeatedScalarFieldContainer[str]
    counts: _containers.RepeatedScalarFieldContainer[float]
    probabilities: _containers.RepeatedScalarFieldContainer[float]
    lower: _containers.RepeatedScalarFieldContainer[float]
    upper: _containers.RepeatedScalarFieldContainer[float]
    experience: float
    monitor: Monitor
    def __init__(self, parent_states: _Optional[_Iterable[str]] = ..., counts: _Optional[_Iterable[float]] = ..., probabilities: _Optional[_Iterable[float]] = ..., lower: _Optional[_Iterable[float]] = ..., upper: _Optional[_Iterable[float]] = ..., experience: _Optional[float] = ..., monitor: _Optional[_Union[Monitor, _Mapping]] = ...) -> None: ...
