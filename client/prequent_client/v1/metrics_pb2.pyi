from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Optional as _Optional

DESCRIPTOR: _descriptor.FileDescriptor

class MetricChange(_message.Message):
    __slots__ = ("metric", "is_rate", "before", "after", "remainder", "summary")
    METRIC_FIELD_NUMBER: _ClassVar[int]
    IS_RATE_FIELD_NUMBER: _ClassVar[int]
    BEFORE_FIELD_NUMBER: _ClassVar[int]
    AFTER_FIELD_NUMBER: _ClassVar[int]
    REMAINDER_FIELD_NUMBER: _ClassVar[int]
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    metric: str
    is_rate: bool
    before: float
    after: float
    remainder: float
    summary: str
    def __init__(self, metric: _Optional[str] = ..., is_rate: bool = ..., before: _Optional[float] = ..., after: _Optional[float] = ..., remainder: _Optional[float] = ..., summary: _Optional[str] = ...) -> None: ...

class Contribution(_message.Message):
    __slots__ = ("value", "low", "high")
    VALUE_FIELD_NUMBER: _ClassVar[int]
    LOW_FIELD_NUMBER: _ClassVar[int]
    HIGH_FIELD_NUMBER: _ClassVar[int]
    value: float
    low: float
    high: float
    def __init__(self, value: _Optional[float] = ..., low: _Optional[float] = ..., high: _Optional[float] = ...) -> None: ...
