from google.protobuf import timestamp_pb2 as _timestamp_pb2
from prequent_client.v1 import alerts_pb2 as _alerts_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class GetChangeRequest(_message.Message):
    __slots__ = ("model", "node", "row", "end_row", "alert", "time", "end_time")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    NODE_FIELD_NUMBER: _ClassVar[int]
    ROW_FIELD_NUMBER: _ClassVar[int]
    END_ROW_FIELD_NUMBER: _ClassVar[int]
    ALERT_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    END_TIME_FIELD_NUMBER: _ClassVar[int]
    model: str
    node: str
    row: int
    end_row: int
    alert: int
    time: _timestamp_pb2.Timestamp
    end_time: _timestamp_pb2.Timestamp
    def __init__(self, model: _Optional[str] = ..., node: _Optional[str] = ..., row: _Optional[int] = ..., end_row: _Optional[int] = ..., alert: _Optional[int] = ..., time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., end_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class Change(_message.Message):
    __slots__ = ("node", "states", "parents", "first_row", "row", "end_row", "overall", "configurations", "blank_before", "blank_after", "where", "first_time", "time", "end_time")
    NODE_FIELD_NUMBER: _ClassVar[int]
    STATES_FIELD_NUMBER: _ClassVar[int]
    PARENTS_FIELD_NUMBER: _ClassVar[int]
    FIRST_ROW_FIELD_NUMBER: _ClassVar[int]
    ROW_FIELD_NUMBER: _ClassVar[int]
    END_ROW_FIELD_NUMBER: _ClassVar[int]
    OVERALL_FIELD_NUMBER: _ClassVar[int]
    CONFIGURATIONS_FIELD_NUMBER: _ClassVar[int]
    BLANK_BEFORE_FIELD_NUMBER: _ClassVar[int]
    BLANK_AFTER_FIELD_NUMBER: _ClassVar[int]
    WHERE_FIELD_NUMBER: _ClassVar[int]
    FIRST_TIME_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    END_TIME_FIELD_NUMBER: _ClassVar[int]
    node: str
    states: _containers.RepeatedScalarFieldContainer[str]
    parents: _containers.RepeatedScalarFieldContainer[str]
    first_row: int
    row: int
    end_row: int
    overall: Contrast
    configurations: _containers.RepeatedCompositeFieldContainer[Contrast]
    blank_before: int
    blank_after: int
    where: _containers.RepeatedCompositeFieldContainer[_alerts_pb2.Condition]
    first_time: _timestamp_pb2.Timestamp
    time: _timestamp_pb2.Timestamp
    end_time: _timestamp_pb2.Timestamp
    def __init__(self, node: _Optional[str] = ..., states: _Optional[_Iterable[str]] = ..., parents: _Optional[_Iterable[str]] = ..., first_row: _Optional[int] = ..., row: _Optional[int] = ..., end_row: _Optional[int] = ..., overall: _Optional[_Union[Contrast, _Mapping]] = ..., configurations: _Optional[_Iterable[_Union[Contrast, _Mapping]]] = ..., blank_before: _Optional[int] = ..., blank_after: _Optional[int] = ..., where: _Optional[_Iterable[_Union[_alerts_pb2.Condition, _Mapping]]] = ..., first_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., end_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class Contrast(_message.Message):
    __slots__ = ("parent_states", "before", "after", "deviance")
    PARENT_STATES_FIELD_NUMBER: _ClassVar[int]
    BEFORE_FIELD_NUMBER: _ClassVar[int]
    AFTER_FIELD_NUMBER: _ClassVar[int]
    DEVIANCE_FIELD_NUMBER: _ClassVar[int]
    parent_states: _containers.RepeatedScalarFieldContainer[str]
    before: _containers.RepeatedScalarFieldContainer[int]
    after: _containers.RepeatedScalarFieldContainer[int]
    deviance: float
    def __init__(self, parent_states: _Optional[_Iterable[str]] = ..., before: _Optional[_Iterable[int]] = ..., after: _Optional[_Iterable[int]] = ..., deviance: _Optional[float] = ...) -> None: ...
