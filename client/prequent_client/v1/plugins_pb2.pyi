from google.protobuf import timestamp_pb2 as _timestamp_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class ListPluginsRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ListPluginsResponse(_message.Message):
    __slots__ = ("plugins", "failures")
    PLUGINS_FIELD_NUMBER: _ClassVar[int]
    FAILURES_FIELD_NUMBER: _ClassVar[int]
    plugins: _containers.RepeatedCompositeFieldContainer[Plugin]
    failures: _containers.RepeatedCompositeFieldContainer[PluginFailure]
    def __init__(self, plugins: _Optional[_Iterable[_Union[Plugin, _Mapping]]] = ..., failures: _Optional[_Iterable[_Union[PluginFailure, _Mapping]]] = ...) -> None: ...

class Plugin(_message.Message):
    __slots__ = ("kind", "name", "package", "summary", "options", "sinks")
    KIND_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    PACKAGE_FIELD_NUMBER: _ClassVar[int]
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    SINKS_FIELD_NUMBER: _ClassVar[int]
    kind: str
    name: str
    package: str
    summary: str
    options: _containers.RepeatedCompositeFieldContainer[PluginOption]
    sinks: _containers.RepeatedCompositeFieldContainer[SinkStatus]
    def __init__(self, kind: _Optional[str] = ..., name: _Optional[str] = ..., package: _Optional[str] = ..., summary: _Optional[str] = ..., options: _Optional[_Iterable[_Union[PluginOption, _Mapping]]] = ..., sinks: _Optional[_Iterable[_Union[SinkStatus, _Mapping]]] = ...) -> None: ...

class SinkStatus(_message.Message):
    __slots__ = ("name", "min_severity", "models", "columns", "error", "open_pages", "refusals")
    NAME_FIELD_NUMBER: _ClassVar[int]
    MIN_SEVERITY_FIELD_NUMBER: _ClassVar[int]
    MODELS_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    OPEN_PAGES_FIELD_NUMBER: _ClassVar[int]
    REFUSALS_FIELD_NUMBER: _ClassVar[int]
    name: str
    min_severity: str
    models: _containers.RepeatedScalarFieldContainer[str]
    columns: _containers.RepeatedScalarFieldContainer[str]
    error: str
    open_pages: int
    refusals: _containers.RepeatedCompositeFieldContainer[SinkRefusal]
    def __init__(self, name: _Optional[str] = ..., min_severity: _Optional[str] = ..., models: _Optional[_Iterable[str]] = ..., columns: _Optional[_Iterable[str]] = ..., error: _Optional[str] = ..., open_pages: _Optional[int] = ..., refusals: _Optional[_Iterable[_Union[SinkRefusal, _Mapping]]] = ...) -> None: ...

class SinkRefusal(_message.Message):
    __slots__ = ("model", "subject", "reason", "create_time")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    SUBJECT_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    CREATE_TIME_FIELD_NUMBER: _ClassVar[int]
    model: str
    subject: str
    reason: str
    create_time: _timestamp_pb2.Timestamp
    def __init__(self, model: _Optional[str] = ..., subject: _Optional[str] = ..., reason: _Optional[str] = ..., create_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class PluginOption(_message.Message):
    __slots__ = ("name", "type", "default")
    NAME_FIELD_NUMBER: _ClassVar[int]
    TYPE_FIELD_NUMBER: _ClassVar[int]
    DEFAULT_FIELD_NUMBER: _ClassVar[int]
    name: str
    type: str
    default: str
    def __init__(self, name: _Optional[str] = ..., type: _Optional[str] = ..., default: _Optional[str] = ...) -> None: ...

class PluginFailure(_message.Message):
    __slots__ = ("package", "reason")
    PACKAGE_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    package: str
    reason: str
    def __init__(self, package: _Optional[str] = ..., reason: _Optional[str] = ...) -> None: ...
