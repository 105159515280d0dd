from google.protobuf import timestamp_pb2 as _timestamp_pb2
from prequent_client.v1 import alerts_pb2 as _alerts_pb2
from prequent_client.v1 import metrics_pb2 as _metrics_pb2
from prequent_client.v1 import models_pb2 as _models_pb2
from prequent_client.v1 import rows_pb2 as _rows_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class DiffTablesRequest(_message.Message):
    __slots__ = ("before", "after", "options")
    BEFORE_FIELD_NUMBER: _ClassVar[int]
    AFTER_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    before: _rows_pb2.Rows
    after: _rows_pb2.Rows
    options: DiffOptions
    def __init__(self, before: _Optional[_Union[_rows_pb2.Rows, _Mapping]] = ..., after: _Optional[_Union[_rows_pb2.Rows, _Mapping]] = ..., options: _Optional[_Union[DiffOptions, _Mapping]] = ...) -> None: ...

class DiffWindowsRequest(_message.Message):
    __slots__ = ("model", "before", "after", "options")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    BEFORE_FIELD_NUMBER: _ClassVar[int]
    AFTER_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    model: str
    before: Window
    after: Window
    options: DiffOptions
    def __init__(self, model: _Optional[str] = ..., before: _Optional[_Union[Window, _Mapping]] = ..., after: _Optional[_Union[Window, _Mapping]] = ..., options: _Optional[_Union[DiffOptions, _Mapping]] = ...) -> None: ...

class Window(_message.Message):
    __slots__ = ("first_row", "end_row", "first_time", "end_time")
    FIRST_ROW_FIELD_NUMBER: _ClassVar[int]
    END_ROW_FIELD_NUMBER: _ClassVar[int]
    FIRST_TIME_FIELD_NUMBER: _ClassVar[int]
    END_TIME_FIELD_NUMBER: _ClassVar[int]
    first_row: int
    end_row: int
    first_time: _timestamp_pb2.Timestamp
    end_time: _timestamp_pb2.Timestamp
    def __init__(self, first_row: _Optional[int] = ..., end_row: _Optional[int] = ..., first_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., end_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class DiffOptions(_message.Message):
    __slots__ = ("metric", "graph", "ignore", "dimensions", "time", "kinds")
    class KindsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    METRIC_FIELD_NUMBER: _ClassVar[int]
    GRAPH_FIELD_NUMBER: _ClassVar[int]
    IGNORE_FIELD_NUMBER: _ClassVar[int]
    DIMENSIONS_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    KINDS_FIELD_NUMBER: _ClassVar[int]
    metric: str
    graph: _models_pb2.Graph
    ignore: _containers.RepeatedScalarFieldContainer[str]
    dimensions: _containers.RepeatedScalarFieldContainer[str]
    time: str
    kinds: _containers.ScalarMap[str, str]
    def __init__(self, metric: _Optional[str] = ..., graph: _Optional[_Union[_models_pb2.Graph, _Mapping]] = ..., ignore: _Optional[_Iterable[str]] = ..., dimensions: _Optional[_Iterable[str]] = ..., time: _Optional[str] = ..., kinds: _Optional[_Mapping[str, str]] = ...) -> None: ...

class Difference(_message.Message):
    __slots__ = ("causes", "ranking", "downstream", "fields", "metric", "severity", "rows_before", "rows_after", "ignored", "notes")
    class IgnoredEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    CAUSES_FIELD_NUMBER: _ClassVar[int]
    RANKING_FIELD_NUMBER: _ClassVar[int]
    DOWNSTREAM_FIELD_NUMBER: _ClassVar[int]
    FIELDS_FIELD_NUMBER: _ClassVar[int]
    METRIC_FIELD_NUMBER: _ClassVar[int]
    SEVERITY_FIELD_NUMBER: _ClassVar[int]
    ROWS_BEFORE_FIELD_NUMBER: _ClassVar[int]
    ROWS_AFTER_FIELD_NUMBER: _ClassVar[int]
    IGNORED_FIELD_NUMBER: _ClassVar[int]
    NOTES_FIELD_NUMBER: _ClassVar[int]
    causes: _containers.RepeatedCompositeFieldContainer[ChangedMechanism]
    ranking: _containers.RepeatedScalarFieldContainer[str]
    downstream: _containers.RepeatedScalarFieldContainer[str]
    fields: _containers.RepeatedCompositeFieldContainer[FieldChange]
    metric: _metrics_pb2.MetricChange
    severity: str
    rows_before: int
    rows_after: int
    ignored: _containers.ScalarMap[str, str]
    notes: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, causes: _Optional[_Iterable[_Union[ChangedMechanism, _Mapping]]] = ..., ranking: _Optional[_Iterable[str]] = ..., downstream: _Optional[_Iterable[str]] = ..., fields: _Optional[_Iterable[_Union[FieldChange, _Mapping]]] = ..., metric: _Optional[_Union[_metrics_pb2.MetricChange, _Mapping]] = ..., severity: _Optional[str] = ..., rows_before: _Optional[int] = ..., rows_after: _Optional[int] = ..., ignored: _Optional[_Mapping[str, str]] = ..., notes: _Optional[_Iterable[str]] = ...) -> None: ...

class ChangedMechanism(_message.Message):
    __slots__ = ("node", "where", "summary", "severity", "size", "evidence", "shares", "contribution")
    NODE_FIELD_NUMBER: _ClassVar[int]
    WHERE_FIELD_NUMBER: _ClassVar[int]
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    SEVERITY_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    EVIDENCE_FIELD_NUMBER: _ClassVar[int]
    SHARES_FIELD_NUMBER: _ClassVar[int]
    CONTRIBUTION_FIELD_NUMBER: _ClassVar[int]
    node: str
    where: _containers.RepeatedCompositeFieldContainer[_alerts_pb2.Condition]
    summary: str
    severity: str
    size: float
    evidence: float
    shares: Shares
    contribution: _metrics_pb2.Contribution
    def __init__(self, node: _Optional[str] = ..., where: _Optional[_Iterable[_Union[_alerts_pb2.Condition, _Mapping]]] = ..., summary: _Optional[str] = ..., severity: _Optional[str] = ..., size: _Optional[float] = ..., evidence: _Optional[float] = ..., shares: _Optional[_Union[Shares, _Mapping]] = ..., contribution: _Optional[_Union[_metrics_pb2.Contribution, _Mapping]] = ...) -> None: ...

class Shares(_message.Message):
    __slots__ = ("labels", "before", "after")
    LABELS_FIELD_NUMBER: _ClassVar[int]
    BEFORE_FIELD_NUMBER: _ClassVar[int]
    AFTER_FIELD_NUMBER: _ClassVar[int]
    labels: _containers.RepeatedScalarFieldContainer[str]
    before: _containers.RepeatedScalarFieldContainer[int]
    after: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, labels: _Optional[_Iterable[str]] = ..., before: _Optional[_Iterable[int]] = ..., after: _Optional[_Iterable[int]] = ...) -> None: ...

class FieldChange(_message.Message):
    __slots__ = ("field", "event", "summary", "severity")
    FIELD_FIELD_NUMBER: _ClassVar[int]
    EVENT_FIELD_NUMBER: _ClassVar[int]
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    SEVERITY_FIELD_NUMBER: _ClassVar[int]
    field: str
    event: str
    summary: str
    severity: str
    def __init__(self, field: _Optional[str] = ..., event: _Optional[str] = ..., summary: _Optional[str] = ..., severity: _Optional[str] = ...) -> None: ...
