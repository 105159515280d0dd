from google.protobuf import timestamp_pb2 as _timestamp_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class CompareModelsRequest(_message.Message):
    __slots__ = ("model", "other_model", "first_row", "leave_out", "level", "block_rows", "resamples", "seed", "first_time", "bootstrap")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    OTHER_MODEL_FIELD_NUMBER: _ClassVar[int]
    FIRST_ROW_FIELD_NUMBER: _ClassVar[int]
    LEAVE_OUT_FIELD_NUMBER: _ClassVar[int]
    LEVEL_FIELD_NUMBER: _ClassVar[int]
    BLOCK_ROWS_FIELD_NUMBER: _ClassVar[int]
    RESAMPLES_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    FIRST_TIME_FIELD_NUMBER: _ClassVar[int]
    BOOTSTRAP_FIELD_NUMBER: _ClassVar[int]
    model: str
    other_model: str
    first_row: int
    leave_out: _containers.RepeatedScalarFieldContainer[str]
    level: float
    block_rows: int
    resamples: int
    seed: int
    first_time: _timestamp_pb2.Timestamp
    bootstrap: str
    def __init__(self, model: _Optional[str] = ..., other_model: _Optional[str] = ..., first_row: _Optional[int] = ..., leave_out: _Optional[_Iterable[str]] = ..., level: _Optional[float] = ..., block_rows: _Optional[int] = ..., resamples: _Optional[int] = ..., seed: _Optional[int] = ..., first_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., bootstrap: _Optional[str] = ...) -> None: ...

class Comparison(_message.Message):
    __slots__ = ("first_row", "rows", "block_rows", "level", "total", "nodes", "left_out", "bootstrap")
    class NodesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: BayesFactor
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[BayesFactor, _Mapping]] = ...) -> None: ...
    class LeftOutEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    FIRST_ROW_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    BLOCK_ROWS_FIELD_NUMBER: _ClassVar[int]
    LEVEL_FIELD_NUMBER: _ClassVar[int]
    TOTAL_FIELD_NUMBER: _ClassVar[int]
    NODES_FIELD_NUMBER: _ClassVar[int]
    LEFT_OUT_FIELD_NUMBER: _ClassVar[int]
    BOOTSTRAP_FIELD_NUMBER: _ClassVar[int]
    first_row: int
    rows: int
    block_rows: int
    level: float
    total: BayesFactor
    nodes: _containers.MessageMap[str, BayesFactor]
    left_out: _containers.ScalarMap[str, str]
    bootstrap: str
    def __init__(self, first_row: _Optional[int] = ..., rows: _Optional[int] = ..., block_rows: _Optional[int] = ..., level: _Optional[float] = ..., total: _Optional[_Union[BayesFactor, _Mapping]] = ..., nodes: _Optional[_Mapping[str, BayesFactor]] = ..., left_out: _Optional[_Mapping[str, str]] = ..., bootstrap: _Optional[str] = ...) -> None: ...

class BayesFactor(_message.Message):
    __slots__ = ("log_bayes_factor", "percentile", "bootstrap_t", "p_value")
    LOG_BAYES_FACTOR_FIELD_NUMBER: _ClassVar[int]
    PERCENTILE_FIELD_NUMBER: _ClassVar[int]
    BOOTSTRAP_T_FIELD_NUMBER: _ClassVar[int]
    P_VALUE_FIELD_NUMBER: _ClassVar[int]
    log_bayes_factor: float
    percentile: BootstrapInterval
    bootstrap_t: BootstrapInterval
    p_value: float
    def __init__(self, log_bayes_factor: _Optional[float] = ..., percentile: _Optional[_Union[BootstrapInterval, _Mapping]] = ..., bootstrap_t: _Optional[_Union[BootstrapInterval, _Mapping]] = ..., p_value: _Optional[float] = ...) -> None: ...

class BootstrapInterval(_message.Message):
    __slots__ = ("lower", "upper")
    LOWER_FIELD_NUMBER: _ClassVar[int]
    UPPER_FIELD_NUMBER: _ClassVar[int]
    lower: float
    upper: float
    def __init__(self, lower: _Optional[float] = ..., upper: _Optional[float] = ...) -> None: ...
