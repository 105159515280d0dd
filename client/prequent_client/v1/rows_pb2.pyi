from google.protobuf import struct_pb2 as _struct_pb2
from prequent_client.v1 import alerts_pb2 as _alerts_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Rows(_message.Message):
    __slots__ = ("arrow", "records", "columns", "cells", "weights", "coded", "set_cells")
    ARROW_FIELD_NUMBER: _ClassVar[int]
    RECORDS_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    CELLS_FIELD_NUMBER: _ClassVar[int]
    WEIGHTS_FIELD_NUMBER: _ClassVar[int]
    CODED_FIELD_NUMBER: _ClassVar[int]
    SET_CELLS_FIELD_NUMBER: _ClassVar[int]
    arrow: bytes
    records: _containers.RepeatedCompositeFieldContainer[_struct_pb2.Struct]
    columns: _containers.RepeatedScalarFieldContainer[str]
    cells: _containers.RepeatedScalarFieldContainer[str]
    weights: _containers.RepeatedScalarFieldContainer[float]
    coded: _containers.RepeatedCompositeFieldContainer[CodedColumn]
    set_cells: _containers.RepeatedCompositeFieldContainer[SetCells]
    def __init__(self, arrow: _Optional[bytes] = ..., records: _Optional[_Iterable[_Union[_struct_pb2.Struct, _Mapping]]] = ..., columns: _Optional[_Iterable[str]] = ..., cells: _Optional[_Iterable[str]] = ..., weights: _Optional[_Iterable[float]] = ..., coded: _Optional[_Iterable[_Union[CodedColumn, _Mapping]]] = ..., set_cells: _Optional[_Iterable[_Union[SetCells, _Mapping]]] = ...) -> None: ...

class SetCells(_message.Message):
    __slots__ = ("column", "rows")
    COLUMN_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    column: str
    rows: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, column: _Optional[str] = ..., rows: _Optional[_Iterable[int]] = ...) -> None: ...

class CodedColumn(_message.Message):
    __slots__ = ("name", "labels", "rows", "codes")
    NAME_FIELD_NUMBER: _ClassVar[int]
    LABELS_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    CODES_FIELD_NUMBER: _ClassVar[int]
    name: str
    labels: _containers.RepeatedScalarFieldContainer[str]
    rows: int
    codes: bytes
    def __init__(self, name: _Optional[str] = ..., labels: _Optional[_Iterable[str]] = ..., rows: _Optional[int] = ..., codes: _Optional[bytes] = ...) -> None: ...

class ObserveRequest(_message.Message):
    __slots__ = ("model", "rows", "producer_id", "sequence", "acknowledged_sequence", "skip_bad_rows", "first_index")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    PRODUCER_ID_FIELD_NUMBER: _ClassVar[int]
    SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    ACKNOWLEDGED_SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    SKIP_BAD_ROWS_FIELD_NUMBER: _ClassVar[int]
    FIRST_INDEX_FIELD_NUMBER: _ClassVar[int]
    model: str
    rows: Rows
    producer_id: str
    sequence: int
    acknowledged_sequence: int
    skip_bad_rows: bool
    first_index: int
    def __init__(self, model: _Optional[str] = ..., rows: _Optional[_Union[Rows, _Mapping]] = ..., producer_id: _Optional[str] = ..., sequence: _Optional[int] = ..., acknowledged_sequence: _Optional[int] = ..., skip_bad_rows: bool = ..., first_index: _Optional[int] = ...) -> None: ...

class ScoreRequest(_message.Message):
    __slots__ = ("model", "rows", "skip_bad_rows", "first_index", "bookmark", "wants_bookmark")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    SKIP_BAD_ROWS_FIELD_NUMBER: _ClassVar[int]
    FIRST_INDEX_FIELD_NUMBER: _ClassVar[int]
    BOOKMARK_FIELD_NUMBER: _ClassVar[int]
    WANTS_BOOKMARK_FIELD_NUMBER: _ClassVar[int]
    model: str
    rows: Rows
    skip_bad_rows: bool
    first_index: int
    bookmark: str
    wants_bookmark: bool
    def __init__(self, model: _Optional[str] = ..., rows: _Optional[_Union[Rows, _Mapping]] = ..., skip_bad_rows: bool = ..., first_index: _Optional[int] = ..., bookmark: _Optional[str] = ..., wants_bookmark: bool = ...) -> None: ...

class Scores(_message.Message):
    __slots__ = ("first_row", "log_score", "impossible", "alerts", "set_aside", "bad_rows", "set_aside_at", "approximate", "target_log_score", "revisions", "combined_log_score", "bookmark")
    FIRST_ROW_FIELD_NUMBER: _ClassVar[int]
    LOG_SCORE_FIELD_NUMBER: _ClassVar[int]
    IMPOSSIBLE_FIELD_NUMBER: _ClassVar[int]
    ALERTS_FIELD_NUMBER: _ClassVar[int]
    SET_ASIDE_FIELD_NUMBER: _ClassVar[int]
    BAD_ROWS_FIELD_NUMBER: _ClassVar[int]
    SET_ASIDE_AT_FIELD_NUMBER: _ClassVar[int]
    APPROXIMATE_FIELD_NUMBER: _ClassVar[int]
    TARGET_LOG_SCORE_FIELD_NUMBER: _ClassVar[int]
    REVISIONS_FIELD_NUMBER: _ClassVar[int]
    COMBINED_LOG_SCORE_FIELD_NUMBER: _ClassVar[int]
    BOOKMARK_FIELD_NUMBER: _ClassVar[int]
    first_row: int
    log_score: _containers.RepeatedScalarFieldContainer[float]
    impossible: _containers.RepeatedScalarFieldContainer[int]
    alerts: _containers.RepeatedCompositeFieldContainer[_alerts_pb2.Alert]
    set_aside: int
    bad_rows: _containers.RepeatedCompositeFieldContainer[BadRow]
    set_aside_at: _containers.RepeatedScalarFieldContainer[int]
    approximate: _containers.RepeatedScalarFieldContainer[int]
    target_log_score: _containers.RepeatedScalarFieldContainer[float]
    revisions: _containers.RepeatedCompositeFieldContainer[_alerts_pb2.Alert]
    combined_log_score: _containers.RepeatedScalarFieldContainer[float]
    bookmark: str
    def __init__(self, first_row: _Optional[int] = ..., log_score: _Optional[_Iterable[float]] = ..., impossible: _Optional[_Iterable[int]] = ..., alerts: _Optional[_Iterable[_Union[_alerts_pb2.Alert, _Mapping]]] = ..., set_aside: _Optional[int] = ..., bad_rows: _Optional[_Iterable[_Union[BadRow, _Mapping]]] = ..., set_aside_at: _Optional[_Iterable[int]] = ..., approximate: _Optional[_Iterable[int]] = ..., target_log_score: _Optional[_Iterable[float]] = ..., revisions: _Optional[_Iterable[_Union[_alerts_pb2.Alert, _Mapping]]] = ..., combined_log_score: _Optional[_Iterable[float]] = ..., bookmark: _Optional[str] = ...) -> None: ...

class BadRow(_message.Message):
    __slots__ = ("index", "reason")
    INDEX_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    index: int
    reason: str
    def __init__(self, index: _Optional[int] = ..., reason: _Optional[str] = ...) -> None: ...
