from google.protobuf import timestamp_pb2 as _timestamp_pb2
from prequent_client.v1 import diff_pb2 as _diff_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class GetTraceRequest(_message.Message):
    __slots__ = ("model", "alert", "measure", "first_time", "end_time")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    ALERT_FIELD_NUMBER: _ClassVar[int]
    MEASURE_FIELD_NUMBER: _ClassVar[int]
    FIRST_TIME_FIELD_NUMBER: _ClassVar[int]
    END_TIME_FIELD_NUMBER: _ClassVar[int]
    model: str
    alert: int
    measure: str
    first_time: _timestamp_pb2.Timestamp
    end_time: _timestamp_pb2.Timestamp
    def __init__(self, model: _Optional[str] = ..., alert: _Optional[int] = ..., measure: _Optional[str] = ..., first_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., end_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class Trace(_message.Message):
    __slots__ = ("statistic", "subject", "among", "is_timed", "utc_offset_seconds", "step", "points", "stream_start", "stream_end", "source", "notes", "during", "usual", "rows_during", "basis", "shares", "edges", "is_logarithmic")
    STATISTIC_FIELD_NUMBER: _ClassVar[int]
    SUBJECT_FIELD_NUMBER: _ClassVar[int]
    AMONG_FIELD_NUMBER: _ClassVar[int]
    IS_TIMED_FIELD_NUMBER: _ClassVar[int]
    UTC_OFFSET_SECONDS_FIELD_NUMBER: _ClassVar[int]
    STEP_FIELD_NUMBER: _ClassVar[int]
    POINTS_FIELD_NUMBER: _ClassVar[int]
    STREAM_START_FIELD_NUMBER: _ClassVar[int]
    STREAM_END_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    NOTES_FIELD_NUMBER: _ClassVar[int]
    DURING_FIELD_NUMBER: _ClassVar[int]
    USUAL_FIELD_NUMBER: _ClassVar[int]
    ROWS_DURING_FIELD_NUMBER: _ClassVar[int]
    BASIS_FIELD_NUMBER: _ClassVar[int]
    SHARES_FIELD_NUMBER: _ClassVar[int]
    EDGES_FIELD_NUMBER: _ClassVar[int]
    IS_LOGARITHMIC_FIELD_NUMBER: _ClassVar[int]
    statistic: str
    subject: str
    among: str
    is_timed: bool
    utc_offset_seconds: int
    step: float
    points: _containers.RepeatedCompositeFieldContainer[TracePoint]
    stream_start: float
    stream_end: float
    source: str
    notes: _containers.RepeatedScalarFieldContainer[str]
    during: float
    usual: float
    rows_during: int
    basis: str
    shares: _diff_pb2.Shares
    edges: _containers.RepeatedScalarFieldContainer[float]
    is_logarithmic: bool
    def __init__(self, statistic: _Optional[str] = ..., subject: _Optional[str] = ..., among: _Optional[str] = ..., is_timed: bool = ..., utc_offset_seconds: _Optional[int] = ..., step: _Optional[float] = ..., points: _Optional[_Iterable[_Union[TracePoint, _Mapping]]] = ..., stream_start: _Optional[float] = ..., stream_end: _Optional[float] = ..., source: _Optional[str] = ..., notes: _Optional[_Iterable[str]] = ..., during: _Optional[float] = ..., usual: _Optional[float] = ..., rows_during: _Optional[int] = ..., basis: _Optional[str] = ..., shares: _Optional[_Union[_diff_pb2.Shares, _Mapping]] = ..., edges: _Optional[_Iterable[float]] = ..., is_logarithmic: bool = ...) -> None: ...

class TracePoint(_message.Message):
    __slots__ = ("start", "count", "value", "expected", "low", "high")
    START_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    EXPECTED_FIELD_NUMBER: _ClassVar[int]
    LOW_FIELD_NUMBER: _ClassVar[int]
    HIGH_FIELD_NUMBER: _ClassVar[int]
    start: float
    count: float
    value: float
    expected: float
    low: float
    high: float
    def __init__(self, start: _Optional[float] = ..., count: _Optional[float] = ..., value: _Optional[float] = ..., expected: _Optional[float] = ..., low: _Optional[float] = ..., high: _Optional[float] = ...) -> None: ...
