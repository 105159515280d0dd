from google.protobuf import timestamp_pb2 as _timestamp_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class SeriesPoint(_message.Message):
    __slots__ = ("start_time", "slice_value", "count", "sum")
    START_TIME_FIELD_NUMBER: _ClassVar[int]
    SLICE_VALUE_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    SUM_FIELD_NUMBER: _ClassVar[int]
    start_time: _timestamp_pb2.Timestamp
    slice_value: str
    count: float
    sum: float
    def __init__(self, start_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., slice_value: _Optional[str] = ..., count: _Optional[float] = ..., sum: _Optional[float] = ...) -> None: ...

class ListSeriesPointsRequest(_message.Message):
    __slots__ = ("parent", "measure", "slice_column", "slice_value", "start_time", "end_time", "step_seconds", "page_size", "page_token")
    PARENT_FIELD_NUMBER: _ClassVar[int]
    MEASURE_FIELD_NUMBER: _ClassVar[int]
    SLICE_COLUMN_FIELD_NUMBER: _ClassVar[int]
    SLICE_VALUE_FIELD_NUMBER: _ClassVar[int]
    START_TIME_FIELD_NUMBER: _ClassVar[int]
    END_TIME_FIELD_NUMBER: _ClassVar[int]
    STEP_SECONDS_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    parent: str
    measure: str
    slice_column: str
    slice_value: str
    start_time: _timestamp_pb2.Timestamp
    end_time: _timestamp_pb2.Timestamp
    step_seconds: int
    page_size: int
    page_token: str
    def __init__(self, parent: _Optional[str] = ..., measure: _Optional[str] = ..., slice_column: _Optional[str] = ..., slice_value: _Optional[str] = ..., start_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., end_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., step_seconds: _Optional[int] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListSeriesPointsResponse(_message.Message):
    __slots__ = ("series_points", "step_seconds", "next_page_token")
    SERIES_POINTS_FIELD_NUMBER: _ClassVar[int]
    STEP_SECONDS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    series_points: _containers.RepeatedCompositeFieldContainer[SeriesPoint]
    step_seconds: int
    next_page_token: str
    def __init__(self, series_points: _Optional[_Iterable[_Union[SeriesPoint, _Mapping]]] = ..., step_seconds: _Optional[int] = ..., next_page_token: _Optional[str] = ...) -> None: ...
