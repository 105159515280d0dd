from google.protobuf import struct_pb2 as _struct_pb2
from prequent_client.v1 import rows_pb2 as _rows_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class DetectorChoice(_message.Message):
    __slots__ = ("method", "options", "seed", "reference_rows", "time_limit", "blamed_cells")
    METHOD_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    REFERENCE_ROWS_FIELD_NUMBER: _ClassVar[int]
    TIME_LIMIT_FIELD_NUMBER: _ClassVar[int]
    BLAMED_CELLS_FIELD_NUMBER: _ClassVar[int]
    method: str
    options: _struct_pb2.Struct
    seed: int
    reference_rows: int
    time_limit: float
    blamed_cells: int
    def __init__(self, method: _Optional[str] = ..., options: _Optional[_Union[_struct_pb2.Struct, _Mapping]] = ..., seed: _Optional[int] = ..., reference_rows: _Optional[int] = ..., time_limit: _Optional[float] = ..., blamed_cells: _Optional[int] = ...) -> None: ...

class DetectRequest(_message.Message):
    __slots__ = ("model", "rows", "detector", "skip_bad_rows", "first_index", "preceding")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    DETECTOR_FIELD_NUMBER: _ClassVar[int]
    SKIP_BAD_ROWS_FIELD_NUMBER: _ClassVar[int]
    FIRST_INDEX_FIELD_NUMBER: _ClassVar[int]
    PRECEDING_FIELD_NUMBER: _ClassVar[int]
    model: str
    rows: _rows_pb2.Rows
    detector: DetectorChoice
    skip_bad_rows: bool
    first_index: int
    preceding: _containers.RepeatedCompositeFieldContainer[_rows_pb2.Rows]
    def __init__(self, model: _Optional[str] = ..., rows: _Optional[_Union[_rows_pb2.Rows, _Mapping]] = ..., detector: _Optional[_Union[DetectorChoice, _Mapping]] = ..., skip_bad_rows: bool = ..., first_index: _Optional[int] = ..., preceding: _Optional[_Iterable[_Union[_rows_pb2.Rows, _Mapping]]] = ...) -> None: ...

class DetectResponse(_message.Message):
    __slots__ = ("score", "tail", "blamed", "shares", "columns", "bad_rows", "history")
    SCORE_FIELD_NUMBER: _ClassVar[int]
    TAIL_FIELD_NUMBER: _ClassVar[int]
    BLAMED_FIELD_NUMBER: _ClassVar[int]
    SHARES_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    BAD_ROWS_FIELD_NUMBER: _ClassVar[int]
    HISTORY_FIELD_NUMBER: _ClassVar[int]
    score: _containers.RepeatedScalarFieldContainer[float]
    tail: _containers.RepeatedScalarFieldContainer[float]
    blamed: bytes
    shares: _containers.RepeatedScalarFieldContainer[float]
    columns: _containers.RepeatedScalarFieldContainer[str]
    bad_rows: _containers.RepeatedCompositeFieldContainer[_rows_pb2.BadRow]
    history: int
    def __init__(self, score: _Optional[_Iterable[float]] = ..., tail: _Optional[_Iterable[float]] = ..., blamed: _Optional[bytes] = ..., shares: _Optional[_Iterable[float]] = ..., columns: _Optional[_Iterable[str]] = ..., bad_rows: _Optional[_Iterable[_Union[_rows_pb2.BadRow, _Mapping]]] = ..., history: _Optional[int] = ...) -> None: ...

class SuggestLabelsRequest(_message.Message):
    __slots__ = ("model", "rows", "detector", "labelled", "count")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    DETECTOR_FIELD_NUMBER: _ClassVar[int]
    LABELLED_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    model: str
    rows: _containers.RepeatedCompositeFieldContainer[_rows_pb2.Rows]
    detector: DetectorChoice
    labelled: _containers.RepeatedScalarFieldContainer[int]
    count: int
    def __init__(self, model: _Optional[str] = ..., rows: _Optional[_Iterable[_Union[_rows_pb2.Rows, _Mapping]]] = ..., detector: _Optional[_Union[DetectorChoice, _Mapping]] = ..., labelled: _Optional[_Iterable[int]] = ..., count: _Optional[int] = ...) -> None: ...

class SuggestLabelsResponse(_message.Message):
    __slots__ = ("rows",)
    ROWS_FIELD_NUMBER: _ClassVar[int]
    rows: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, rows: _Optional[_Iterable[int]] = ...) -> None: ...

class AttachedDetector(_message.Message):
    __slots__ = ("id", "detector", "refit_rows", "recent_rows", "first_row", "rows_scored", "rows_skipped", "rows_behind", "error")
    ID_FIELD_NUMBER: _ClassVar[int]
    DETECTOR_FIELD_NUMBER: _ClassVar[int]
    REFIT_ROWS_FIELD_NUMBER: _ClassVar[int]
    RECENT_ROWS_FIELD_NUMBER: _ClassVar[int]
    FIRST_ROW_FIELD_NUMBER: _ClassVar[int]
    ROWS_SCORED_FIELD_NUMBER: _ClassVar[int]
    ROWS_SKIPPED_FIELD_NUMBER: _ClassVar[int]
    ROWS_BEHIND_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    id: str
    detector: DetectorChoice
    refit_rows: int
    recent_rows: int
    first_row: int
    rows_scored: int
    rows_skipped: int
    rows_behind: int
    error: str
    def __init__(self, id: _Optional[str] = ..., detector: _Optional[_Union[DetectorChoice, _Mapping]] = ..., refit_rows: _Optional[int] = ..., recent_rows: _Optional[int] = ..., first_row: _Optional[int] = ..., rows_scored: _Optional[int] = ..., rows_skipped: _Optional[int] = ..., rows_behind: _Optional[int] = ..., error: _Optional[str] = ...) -> None: ...

class AttachDetectorRequest(_message.Message):
    __slots__ = ("model", "attached")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    ATTACHED_FIELD_NUMBER: _ClassVar[int]
    model: str
    attached: AttachedDetector
    def __init__(self, model: _Optional[str] = ..., attached: _Optional[_Union[AttachedDetector, _Mapping]] = ...) -> None: ...

class DetachDetectorRequest(_message.Message):
    __slots__ = ("model", "id")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    model: str
    id: str
    def __init__(self, model: _Optional[str] = ..., id: _Optional[str] = ...) -> None: ...

class ListDetectorsRequest(_message.Message):
    __slots__ = ("model",)
    MODEL_FIELD_NUMBER: _ClassVar[int]
    model: str
    def __init__(self, model: _Optional[str] = ...) -> None: ...

class ListDetectorsResponse(_message.Message):
    __slots__ = ("detectors",)
    DETECTORS_FIELD_NUMBER: _ClassVar[int]
    detectors: _containers.RepeatedCompositeFieldContainer[AttachedDetector]
    def __init__(self, detectors: _Optional[_Iterable[_Union[AttachedDetector, _Mapping]]] = ...) -> None: ...

class ListStrangeRowsRequest(_message.Message):
    __slots__ = ("model", "id", "count", "wait_seconds")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    WAIT_SECONDS_FIELD_NUMBER: _ClassVar[int]
    model: str
    id: str
    count: int
    wait_seconds: float
    def __init__(self, model: _Optional[str] = ..., id: _Optional[str] = ..., count: _Optional[int] = ..., wait_seconds: _Optional[float] = ...) -> None: ...

class ListStrangeRowsResponse(_message.Message):
    __slots__ = ("rows", "attached")
    ROWS_FIELD_NUMBER: _ClassVar[int]
    ATTACHED_FIELD_NUMBER: _ClassVar[int]
    rows: _containers.RepeatedCompositeFieldContainer[StrangeRow]
    attached: AttachedDetector
    def __init__(self, rows: _Optional[_Iterable[_Union[StrangeRow, _Mapping]]] = ..., attached: _Optional[_Union[AttachedDetector, _Mapping]] = ...) -> None: ...

class StrangeRow(_message.Message):
    __slots__ = ("row", "score", "tail", "blamed", "cells")
    class BlamedEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    class CellsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    ROW_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    TAIL_FIELD_NUMBER: _ClassVar[int]
    BLAMED_FIELD_NUMBER: _ClassVar[int]
    CELLS_FIELD_NUMBER: _ClassVar[int]
    row: int
    score: float
    tail: float
    blamed: _containers.ScalarMap[str, float]
    cells: _containers.ScalarMap[str, str]
    def __init__(self, row: _Optional[int] = ..., score: _Optional[float] = ..., tail: _Optional[float] = ..., blamed: _Optional[_Mapping[str, float]] = ..., cells: _Optional[_Mapping[str, str]] = ...) -> None: ...
