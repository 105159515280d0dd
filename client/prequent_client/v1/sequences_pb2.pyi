from prequent_client.v1 import queries_pb2 as _queries_pb2
from prequent_client.v1 import rows_pb2 as _rows_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class DecodeRequest(_message.Message):
    __slots__ = ("model", "method", "rows", "resume", "skip_bad_rows")
    class Method(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        METHOD_UNSPECIFIED: _ClassVar[DecodeRequest.Method]
        FILTER: _ClassVar[DecodeRequest.Method]
        SMOOTH: _ClassVar[DecodeRequest.Method]
        VITERBI: _ClassVar[DecodeRequest.Method]
        LOG_LIKELIHOOD: _ClassVar[DecodeRequest.Method]
    METHOD_UNSPECIFIED: DecodeRequest.Method
    FILTER: DecodeRequest.Method
    SMOOTH: DecodeRequest.Method
    VITERBI: DecodeRequest.Method
    LOG_LIKELIHOOD: DecodeRequest.Method
    MODEL_FIELD_NUMBER: _ClassVar[int]
    METHOD_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    RESUME_FIELD_NUMBER: _ClassVar[int]
    SKIP_BAD_ROWS_FIELD_NUMBER: _ClassVar[int]
    model: str
    method: DecodeRequest.Method
    rows: _containers.RepeatedCompositeFieldContainer[_rows_pb2.Rows]
    resume: bool
    skip_bad_rows: bool
    def __init__(self, model: _Optional[str] = ..., method: _Optional[_Union[DecodeRequest.Method, str]] = ..., rows: _Optional[_Iterable[_Union[_rows_pb2.Rows, _Mapping]]] = ..., resume: bool = ..., skip_bad_rows: bool = ...) -> None: ...

class DecodeResponse(_message.Message):
    __slots__ = ("state", "codes", "probabilities", "log_score", "log_probability", "first_row", "bad_rows", "impossible_rows", "approximate_rows")
    STATE_FIELD_NUMBER: _ClassVar[int]
    CODES_FIELD_NUMBER: _ClassVar[int]
    PROBABILITIES_FIELD_NUMBER: _ClassVar[int]
    LOG_SCORE_FIELD_NUMBER: _ClassVar[int]
    LOG_PROBABILITY_FIELD_NUMBER: _ClassVar[int]
    FIRST_ROW_FIELD_NUMBER: _ClassVar[int]
    BAD_ROWS_FIELD_NUMBER: _ClassVar[int]
    IMPOSSIBLE_ROWS_FIELD_NUMBER: _ClassVar[int]
    APPROXIMATE_ROWS_FIELD_NUMBER: _ClassVar[int]
    state: _queries_pb2.NodeStates
    codes: bytes
    probabilities: _containers.RepeatedScalarFieldContainer[float]
    log_score: _containers.RepeatedScalarFieldContainer[float]
    log_probability: float
    first_row: int
    bad_rows: _containers.RepeatedCompositeFieldContainer[_rows_pb2.BadRow]
    impossible_rows: int
    approximate_rows: int
    def __init__(self, state: _Optional[_Union[_queries_pb2.NodeStates, _Mapping]] = ..., codes: _Optional[bytes] = ..., probabilities: _Optional[_Iterable[float]] = ..., log_score: _Optional[_Iterable[float]] = ..., log_probability: _Optional[float] = ..., first_row: _Optional[int] = ..., bad_rows: _Optional[_Iterable[_Union[_rows_pb2.BadRow, _Mapping]]] = ..., impossible_rows: _Optional[int] = ..., approximate_rows: _Optional[int] = ...) -> None: ...
