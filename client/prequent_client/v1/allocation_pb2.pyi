from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class AllocateRequest(_message.Message):
    __slots__ = ("model", "node", "rows", "strata", "shares", "skip", "values", "exploration")
    class ValuesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    MODEL_FIELD_NUMBER: _ClassVar[int]
    NODE_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    STRATA_FIELD_NUMBER: _ClassVar[int]
    SHARES_FIELD_NUMBER: _ClassVar[int]
    SKIP_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    EXPLORATION_FIELD_NUMBER: _ClassVar[int]
    model: str
    node: str
    rows: int
    strata: _containers.RepeatedScalarFieldContainer[str]
    shares: _containers.RepeatedCompositeFieldContainer[StratumShare]
    skip: _containers.RepeatedCompositeFieldContainer[Stratum]
    values: _containers.ScalarMap[str, float]
    exploration: float
    def __init__(self, model: _Optional[str] = ..., node: _Optional[str] = ..., rows: _Optional[int] = ..., strata: _Optional[_Iterable[str]] = ..., shares: _Optional[_Iterable[_Union[StratumShare, _Mapping]]] = ..., skip: _Optional[_Iterable[_Union[Stratum, _Mapping]]] = ..., values: _Optional[_Mapping[str, float]] = ..., exploration: _Optional[float] = ...) -> None: ...

class Stratum(_message.Message):
    __slots__ = ("states",)
    STATES_FIELD_NUMBER: _ClassVar[int]
    states: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, states: _Optional[_Iterable[str]] = ...) -> None: ...

class StratumShare(_message.Message):
    __slots__ = ("stratum", "share")
    STRATUM_FIELD_NUMBER: _ClassVar[int]
    SHARE_FIELD_NUMBER: _ClassVar[int]
    stratum: Stratum
    share: float
    def __init__(self, stratum: _Optional[_Union[Stratum, _Mapping]] = ..., share: _Optional[float] = ...) -> None: ...

class Allocation(_message.Message):
    __slots__ = ("columns", "strata", "next")
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    STRATA_FIELD_NUMBER: _ClassVar[int]
    NEXT_FIELD_NUMBER: _ClassVar[int]
    columns: _containers.RepeatedScalarFieldContainer[str]
    strata: _containers.RepeatedCompositeFieldContainer[StratumPlan]
    next: int
    def __init__(self, columns: _Optional[_Iterable[str]] = ..., strata: _Optional[_Iterable[_Union[StratumPlan, _Mapping]]] = ..., next: _Optional[int] = ...) -> None: ...

class StratumPlan(_message.Message):
    __slots__ = ("stratum", "rows", "seen", "variance", "ideal_share", "standard_error")
    STRATUM_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    SEEN_FIELD_NUMBER: _ClassVar[int]
    VARIANCE_FIELD_NUMBER: _ClassVar[int]
    IDEAL_SHARE_FIELD_NUMBER: _ClassVar[int]
    STANDARD_ERROR_FIELD_NUMBER: _ClassVar[int]
    stratum: Stratum
    rows: int
    seen: float
    variance: float
    ideal_share: float
    standard_error: float
    def __init__(self, stratum: _Optional[_Union[Stratum, _Mapping]] = ..., rows: _Optional[int] = ..., seen: _Optional[float] = ..., variance: _Optional[float] = ..., ideal_share: _Optional[float] = ..., standard_error: _Optional[float] = ...) -> None: ...
