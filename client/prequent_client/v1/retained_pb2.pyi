from google.protobuf import timestamp_pb2 as _timestamp_pb2
from prequent_client.v1 import rows_pb2 as _rows_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class ReadRowsRequest(_message.Message):
    __slots__ = ("model", "columns", "first_row", "end_row", "most_rows", "first_time", "end_time", "with_times")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    FIRST_ROW_FIELD_NUMBER: _ClassVar[int]
    END_ROW_FIELD_NUMBER: _ClassVar[int]
    MOST_ROWS_FIELD_NUMBER: _ClassVar[int]
    FIRST_TIME_FIELD_NUMBER: _ClassVar[int]
    END_TIME_FIELD_NUMBER: _ClassVar[int]
    WITH_TIMES_FIELD_NUMBER: _ClassVar[int]
    model: str
    columns: _containers.RepeatedScalarFieldContainer[str]
    first_row: int
    end_row: int
    most_rows: int
    first_time: _timestamp_pb2.Timestamp
    end_time: _timestamp_pb2.Timestamp
    with_times: bool
    def __init__(self, model: _Optional[str] = ..., columns: _Optional[_Iterable[str]] = ..., first_row: _Optional[int] = ..., end_row: _Optional[int] = ..., most_rows: _Optional[int] = ..., first_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., end_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., with_times: bool = ...) -> None: ...

class ReadRowsResponse(_message.Message):
    __slots__ = ("header", "row_numbers", "cells", "weights", "set_cells", "times", "utc_offsets")
    HEADER_FIELD_NUMBER: _ClassVar[int]
    ROW_NUMBERS_FIELD_NUMBER: _ClassVar[int]
    CELLS_FIELD_NUMBER: _ClassVar[int]
    WEIGHTS_FIELD_NUMBER: _ClassVar[int]
    SET_CELLS_FIELD_NUMBER: _ClassVar[int]
    TIMES_FIELD_NUMBER: _ClassVar[int]
    UTC_OFFSETS_FIELD_NUMBER: _ClassVar[int]
    header: RowsHeader
    row_numbers: bytes
    cells: _containers.RepeatedCompositeFieldContainer[ColumnCells]
    weights: _containers.RepeatedScalarFieldContainer[float]
    set_cells: _containers.RepeatedCompositeFieldContainer[_rows_pb2.SetCells]
    times: bytes
    utc_offsets: bytes
    def __init__(self, header: _Optional[_Union[RowsHeader, _Mapping]] = ..., row_numbers: _Optional[bytes] = ..., cells: _Optional[_Iterable[_Union[ColumnCells, _Mapping]]] = ..., weights: _Optional[_Iterable[float]] = ..., set_cells: _Optional[_Iterable[_Union[_rows_pb2.SetCells, _Mapping]]] = ..., times: _Optional[bytes] = ..., utc_offsets: _Optional[bytes] = ...) -> None: ...

class RowsHeader(_message.Message):
    __slots__ = ("columns", "retained_from", "retained_to", "rows_in_range", "rows", "warming_up")
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    RETAINED_FROM_FIELD_NUMBER: _ClassVar[int]
    RETAINED_TO_FIELD_NUMBER: _ClassVar[int]
    ROWS_IN_RANGE_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    WARMING_UP_FIELD_NUMBER: _ClassVar[int]
    columns: _containers.RepeatedCompositeFieldContainer[RowsColumn]
    retained_from: int
    retained_to: int
    rows_in_range: int
    rows: int
    warming_up: bool
    def __init__(self, columns: _Optional[_Iterable[_Union[RowsColumn, _Mapping]]] = ..., retained_from: _Optional[int] = ..., retained_to: _Optional[int] = ..., rows_in_range: _Optional[int] = ..., rows: _Optional[int] = ..., warming_up: bool = ...) -> None: ...

class RowsColumn(_message.Message):
    __slots__ = ("name", "kind", "states")
    NAME_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    STATES_FIELD_NUMBER: _ClassVar[int]
    name: str
    kind: str
    states: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, name: _Optional[str] = ..., kind: _Optional[str] = ..., states: _Optional[_Iterable[str]] = ...) -> None: ...

class ColumnCells(_message.Message):
    __slots__ = ("numbers", "labels", "positions", "codes")
    NUMBERS_FIELD_NUMBER: _ClassVar[int]
    LABELS_FIELD_NUMBER: _ClassVar[int]
    POSITIONS_FIELD_NUMBER: _ClassVar[int]
    CODES_FIELD_NUMBER: _ClassVar[int]
    numbers: bytes
    labels: _containers.RepeatedScalarFieldContainer[str]
    positions: bytes
    codes: bytes
    def __init__(self, numbers: _Optional[bytes] = ..., labels: _Optional[_Iterable[str]] = ..., positions: _Optional[bytes] = ..., codes: _Optional[bytes] = ...) -> None: ...
