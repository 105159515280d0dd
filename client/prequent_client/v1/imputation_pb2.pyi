from google.protobuf import struct_pb2 as _struct_pb2
from prequent_client.v1 import rows_pb2 as _rows_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class ImputeRequest(_message.Message):
    __slots__ = ("model", "rows", "method", "options", "rule_out", "columns", "copies", "seed", "reference_rows", "time_limit", "skip_bad_rows", "first_index", "bookmark", "wants_bookmark")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    METHOD_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    RULE_OUT_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    COPIES_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    REFERENCE_ROWS_FIELD_NUMBER: _ClassVar[int]
    TIME_LIMIT_FIELD_NUMBER: _ClassVar[int]
    SKIP_BAD_ROWS_FIELD_NUMBER: _ClassVar[int]
    FIRST_INDEX_FIELD_NUMBER: _ClassVar[int]
    BOOKMARK_FIELD_NUMBER: _ClassVar[int]
    WANTS_BOOKMARK_FIELD_NUMBER: _ClassVar[int]
    model: str
    rows: _rows_pb2.Rows
    method: str
    options: _struct_pb2.Struct
    rule_out: _containers.RepeatedCompositeFieldContainer[RuledOut]
    columns: _containers.RepeatedScalarFieldContainer[str]
    copies: int
    seed: int
    reference_rows: int
    time_limit: float
    skip_bad_rows: bool
    first_index: int
    bookmark: str
    wants_bookmark: bool
    def __init__(self, model: _Optional[str] = ..., rows: _Optional[_Union[_rows_pb2.Rows, _Mapping]] = ..., method: _Optional[str] = ..., options: _Optional[_Union[_struct_pb2.Struct, _Mapping]] = ..., rule_out: _Optional[_Iterable[_Union[RuledOut, _Mapping]]] = ..., columns: _Optional[_Iterable[str]] = ..., copies: _Optional[int] = ..., seed: _Optional[int] = ..., reference_rows: _Optional[int] = ..., time_limit: _Optional[float] = ..., skip_bad_rows: bool = ..., first_index: _Optional[int] = ..., bookmark: _Optional[str] = ..., wants_bookmark: bool = ...) -> None: ...

class RuledOut(_message.Message):
    __slots__ = ("columns",)
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    columns: _containers.RepeatedCompositeFieldContainer[ColumnValues]
    def __init__(self, columns: _Optional[_Iterable[_Union[ColumnValues, _Mapping]]] = ...) -> None: ...

class ColumnValues(_message.Message):
    __slots__ = ("column", "values")
    COLUMN_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    column: str
    values: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, column: _Optional[str] = ..., values: _Optional[_Iterable[str]] = ...) -> None: ...

class ImputeResponse(_message.Message):
    __slots__ = ("copy", "cells", "set_aside", "bad_rows", "method", "bookmark")
    COPY_FIELD_NUMBER: _ClassVar[int]
    CELLS_FIELD_NUMBER: _ClassVar[int]
    SET_ASIDE_FIELD_NUMBER: _ClassVar[int]
    BAD_ROWS_FIELD_NUMBER: _ClassVar[int]
    METHOD_FIELD_NUMBER: _ClassVar[int]
    BOOKMARK_FIELD_NUMBER: _ClassVar[int]
    copy: int
    cells: _containers.RepeatedCompositeFieldContainer[FilledCells]
    set_aside: _containers.RepeatedScalarFieldContainer[int]
    bad_rows: _containers.RepeatedCompositeFieldContainer[_rows_pb2.BadRow]
    method: str
    bookmark: str
    def __init__(self, copy: _Optional[int] = ..., cells: _Optional[_Iterable[_Union[FilledCells, _Mapping]]] = ..., set_aside: _Optional[_Iterable[int]] = ..., bad_rows: _Optional[_Iterable[_Union[_rows_pb2.BadRow, _Mapping]]] = ..., method: _Optional[str] = ..., bookmark: _Optional[str] = ...) -> None: ...

class FilledCells(_message.Message):
    __slots__ = ("column", "rows", "states", "codes", "numbers", "probabilities")
    COLUMN_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    STATES_FIELD_NUMBER: _ClassVar[int]
    CODES_FIELD_NUMBER: _ClassVar[int]
    NUMBERS_FIELD_NUMBER: _ClassVar[int]
    PROBABILITIES_FIELD_NUMBER: _ClassVar[int]
    column: str
    rows: _containers.RepeatedScalarFieldContainer[int]
    states: _containers.RepeatedScalarFieldContainer[str]
    codes: _containers.RepeatedScalarFieldContainer[int]
    numbers: _containers.RepeatedScalarFieldContainer[float]
    probabilities: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, column: _Optional[str] = ..., rows: _Optional[_Iterable[int]] = ..., states: _Optional[_Iterable[str]] = ..., codes: _Optional[_Iterable[int]] = ..., numbers: _Optional[_Iterable[float]] = ..., probabilities: _Optional[_Iterable[float]] = ...) -> None: ...

class PoolEstimatesRequest(_message.Message):
    __slots__ = ("estimates", "variances", "degrees", "level")
    ESTIMATES_FIELD_NUMBER: _ClassVar[int]
    VARIANCES_FIELD_NUMBER: _ClassVar[int]
    DEGREES_FIELD_NUMBER: _ClassVar[int]
    LEVEL_FIELD_NUMBER: _ClassVar[int]
    estimates: _containers.RepeatedScalarFieldContainer[float]
    variances: _containers.RepeatedScalarFieldContainer[float]
    degrees: float
    level: float
    def __init__(self, estimates: _Optional[_Iterable[float]] = ..., variances: _Optional[_Iterable[float]] = ..., degrees: _Optional[float] = ..., level: _Optional[float] = ...) -> None: ...

class PooledEstimate(_message.Message):
    __slots__ = ("estimate", "standard_error", "lower", "upper", "degrees", "within", "between", "missing_information")
    ESTIMATE_FIELD_NUMBER: _ClassVar[int]
    STANDARD_ERROR_FIELD_NUMBER: _ClassVar[int]
    LOWER_FIELD_NUMBER: _ClassVar[int]
    UPPER_FIELD_NUMBER: _ClassVar[int]
    DEGREES_FIELD_NUMBER: _ClassVar[int]
    WITHIN_FIELD_NUMBER: _ClassVar[int]
    BETWEEN_FIELD_NUMBER: _ClassVar[int]
    MISSING_INFORMATION_FIELD_NUMBER: _ClassVar[int]
    estimate: float
    standard_error: float
    lower: float
    upper: float
    degrees: float
    within: float
    between: float
    missing_information: float
    def __init__(self, estimate: _Optional[float] = ..., standard_error: _Optional[float] = ..., lower: _Optional[float] = ..., upper: _Optional[float] = ..., degrees: _Optional[float] = ..., within: _Optional[float] = ..., between: _Optional[float] = ..., missing_information: _Optional[float] = ...) -> None: ...

class ReportMissingnessRequest(_message.Message):
    __slots__ = ("model", "rows", "level", "skip_bad_rows")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    LEVEL_FIELD_NUMBER: _ClassVar[int]
    SKIP_BAD_ROWS_FIELD_NUMBER: _ClassVar[int]
    model: str
    rows: _containers.RepeatedCompositeFieldContainer[_rows_pb2.Rows]
    level: float
    skip_bad_rows: bool
    def __init__(self, model: _Optional[str] = ..., rows: _Optional[_Iterable[_Union[_rows_pb2.Rows, _Mapping]]] = ..., level: _Optional[float] = ..., skip_bad_rows: bool = ...) -> None: ...

class MissingnessReport(_message.Message):
    __slots__ = ("rows", "complete_rows", "columns", "set_aside")
    ROWS_FIELD_NUMBER: _ClassVar[int]
    COMPLETE_ROWS_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    SET_ASIDE_FIELD_NUMBER: _ClassVar[int]
    rows: int
    complete_rows: int
    columns: _containers.RepeatedCompositeFieldContainer[ColumnMissingness]
    set_aside: int
    def __init__(self, rows: _Optional[int] = ..., complete_rows: _Optional[int] = ..., columns: _Optional[_Iterable[_Union[ColumnMissingness, _Mapping]]] = ..., set_aside: _Optional[int] = ...) -> None: ...

class ColumnMissingness(_message.Message):
    __slots__ = ("name", "blanks", "verdict", "predictors", "blank_with")
    NAME_FIELD_NUMBER: _ClassVar[int]
    BLANKS_FIELD_NUMBER: _ClassVar[int]
    VERDICT_FIELD_NUMBER: _ClassVar[int]
    PREDICTORS_FIELD_NUMBER: _ClassVar[int]
    BLANK_WITH_FIELD_NUMBER: _ClassVar[int]
    name: str
    blanks: int
    verdict: str
    predictors: _containers.RepeatedCompositeFieldContainer[BlankPredictor]
    blank_with: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, name: _Optional[str] = ..., blanks: _Optional[int] = ..., verdict: _Optional[str] = ..., predictors: _Optional[_Iterable[_Union[BlankPredictor, _Mapping]]] = ..., blank_with: _Optional[_Iterable[str]] = ...) -> None: ...

class BlankPredictor(_message.Message):
    __slots__ = ("column", "p_value", "explained", "state", "blank_share_in_state", "blank_share_elsewhere")
    COLUMN_FIELD_NUMBER: _ClassVar[int]
    P_VALUE_FIELD_NUMBER: _ClassVar[int]
    EXPLAINED_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    BLANK_SHARE_IN_STATE_FIELD_NUMBER: _ClassVar[int]
    BLANK_SHARE_ELSEWHERE_FIELD_NUMBER: _ClassVar[int]
    column: str
    p_value: float
    explained: float
    state: str
    blank_share_in_state: float
    blank_share_elsewhere: float
    def __init__(self, column: _Optional[str] = ..., p_value: _Optional[float] = ..., explained: _Optional[float] = ..., state: _Optional[str] = ..., blank_share_in_state: _Optional[float] = ..., blank_share_elsewhere: _Optional[float] = ...) -> None: ...
