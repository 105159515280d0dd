from google.protobuf import field_mask_pb2 as _field_mask_pb2
from google.protobuf import timestamp_pb2 as _timestamp_pb2
from prequent_client.v1 import alerts_pb2 as _alerts_pb2
from prequent_client.v1 import models_pb2 as _models_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class UpdateModelRequest(_message.Message):
    __slots__ = ("name", "options", "graph", "update_mask", "validate_only", "by")
    NAME_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    GRAPH_FIELD_NUMBER: _ClassVar[int]
    UPDATE_MASK_FIELD_NUMBER: _ClassVar[int]
    VALIDATE_ONLY_FIELD_NUMBER: _ClassVar[int]
    BY_FIELD_NUMBER: _ClassVar[int]
    name: str
    options: _models_pb2.Options
    graph: _models_pb2.Graph
    update_mask: _field_mask_pb2.FieldMask
    validate_only: bool
    by: str
    def __init__(self, name: _Optional[str] = ..., options: _Optional[_Union[_models_pb2.Options, _Mapping]] = ..., graph: _Optional[_Union[_models_pb2.Graph, _Mapping]] = ..., update_mask: _Optional[_Union[_field_mask_pb2.FieldMask, _Mapping]] = ..., validate_only: bool = ..., by: _Optional[str] = ...) -> None: ...

class Mute(_message.Message):
    __slots__ = ("column", "where", "expire_time", "ttl", "note", "by", "create_time")
    COLUMN_FIELD_NUMBER: _ClassVar[int]
    WHERE_FIELD_NUMBER: _ClassVar[int]
    EXPIRE_TIME_FIELD_NUMBER: _ClassVar[int]
    TTL_FIELD_NUMBER: _ClassVar[int]
    NOTE_FIELD_NUMBER: _ClassVar[int]
    BY_FIELD_NUMBER: _ClassVar[int]
    CREATE_TIME_FIELD_NUMBER: _ClassVar[int]
    column: str
    where: _containers.RepeatedCompositeFieldContainer[_alerts_pb2.Condition]
    expire_time: _timestamp_pb2.Timestamp
    ttl: str
    note: str
    by: str
    create_time: _timestamp_pb2.Timestamp
    def __init__(self, column: _Optional[str] = ..., where: _Optional[_Iterable[_Union[_alerts_pb2.Condition, _Mapping]]] = ..., expire_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., ttl: _Optional[str] = ..., note: _Optional[str] = ..., by: _Optional[str] = ..., create_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class CreateMuteRequest(_message.Message):
    __slots__ = ("parent", "mute")
    PARENT_FIELD_NUMBER: _ClassVar[int]
    MUTE_FIELD_NUMBER: _ClassVar[int]
    parent: str
    mute: Mute
    def __init__(self, parent: _Optional[str] = ..., mute: _Optional[_Union[Mute, _Mapping]] = ...) -> None: ...

class DeleteMuteRequest(_message.Message):
    __slots__ = ("parent", "column", "where", "by")
    PARENT_FIELD_NUMBER: _ClassVar[int]
    COLUMN_FIELD_NUMBER: _ClassVar[int]
    WHERE_FIELD_NUMBER: _ClassVar[int]
    BY_FIELD_NUMBER: _ClassVar[int]
    parent: str
    column: str
    where: _containers.RepeatedCompositeFieldContainer[_alerts_pb2.Condition]
    by: str
    def __init__(self, parent: _Optional[str] = ..., column: _Optional[str] = ..., where: _Optional[_Iterable[_Union[_alerts_pb2.Condition, _Mapping]]] = ..., by: _Optional[str] = ...) -> None: ...

class ListMutesRequest(_message.Message):
    __slots__ = ("parent",)
    PARENT_FIELD_NUMBER: _ClassVar[int]
    parent: str
    def __init__(self, parent: _Optional[str] = ...) -> None: ...

class ListMutesResponse(_message.Message):
    __slots__ = ("mutes",)
    MUTES_FIELD_NUMBER: _ClassVar[int]
    mutes: _containers.RepeatedCompositeFieldContainer[Mute]
    def __init__(self, mutes: _Optional[_Iterable[_Union[Mute, _Mapping]]] = ...) -> None: ...

class SettleAlertRequest(_message.Message):
    __slots__ = ("parent", "id", "outcome", "note", "whole_incident", "by")
    PARENT_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    NOTE_FIELD_NUMBER: _ClassVar[int]
    WHOLE_INCIDENT_FIELD_NUMBER: _ClassVar[int]
    BY_FIELD_NUMBER: _ClassVar[int]
    parent: str
    id: int
    outcome: str
    note: str
    whole_incident: bool
    by: str
    def __init__(self, parent: _Optional[str] = ..., id: _Optional[int] = ..., outcome: _Optional[str] = ..., note: _Optional[str] = ..., whole_incident: bool = ..., by: _Optional[str] = ...) -> None: ...

class SettleAlertResponse(_message.Message):
    __slots__ = ("alerts",)
    ALERTS_FIELD_NUMBER: _ClassVar[int]
    alerts: _containers.RepeatedCompositeFieldContainer[_alerts_pb2.Alert]
    def __init__(self, alerts: _Optional[_Iterable[_Union[_alerts_pb2.Alert, _Mapping]]] = ...) -> None: ...

class Decision(_message.Message):
    __slots__ = ("id", "action", "subject", "alert", "note", "by", "token", "create_time")
    ID_FIELD_NUMBER: _ClassVar[int]
    ACTION_FIELD_NUMBER: _ClassVar[int]
    SUBJECT_FIELD_NUMBER: _ClassVar[int]
    ALERT_FIELD_NUMBER: _ClassVar[int]
    NOTE_FIELD_NUMBER: _ClassVar[int]
    BY_FIELD_NUMBER: _ClassVar[int]
    TOKEN_FIELD_NUMBER: _ClassVar[int]
    CREATE_TIME_FIELD_NUMBER: _ClassVar[int]
    id: int
    action: str
    subject: str
    alert: int
    note: str
    by: str
    token: str
    create_time: _timestamp_pb2.Timestamp
    def __init__(self, id: _Optional[int] = ..., action: _Optional[str] = ..., subject: _Optional[str] = ..., alert: _Optional[int] = ..., note: _Optional[str] = ..., by: _Optional[str] = ..., token: _Optional[str] = ..., create_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class ListDecisionsRequest(_message.Message):
    __slots__ = ("parent", "page_size", "page_token")
    PARENT_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    parent: str
    page_size: int
    page_token: str
    def __init__(self, parent: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListDecisionsResponse(_message.Message):
    __slots__ = ("decisions", "next_page_token")
    DECISIONS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    decisions: _containers.RepeatedCompositeFieldContainer[Decision]
    next_page_token: str
    def __init__(self, decisions: _Optional[_Iterable[_Union[Decision, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...
