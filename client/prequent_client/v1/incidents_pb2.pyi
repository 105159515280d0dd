from prequent_client.v1 import alerts_pb2 as _alerts_pb2
from prequent_client.v1 import on_call_pb2 as _on_call_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class GetIncidentRequest(_message.Message):
    __slots__ = ("parent", "alert")
    PARENT_FIELD_NUMBER: _ClassVar[int]
    ALERT_FIELD_NUMBER: _ClassVar[int]
    parent: str
    alert: int
    def __init__(self, parent: _Optional[str] = ..., alert: _Optional[int] = ...) -> None: ...

class IncidentRecord(_message.Message):
    __slots__ = ("incident", "events", "decisions", "mutes")
    INCIDENT_FIELD_NUMBER: _ClassVar[int]
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    DECISIONS_FIELD_NUMBER: _ClassVar[int]
    MUTES_FIELD_NUMBER: _ClassVar[int]
    incident: _alerts_pb2.Incident
    events: _containers.RepeatedCompositeFieldContainer[_alerts_pb2.AlertEvent]
    decisions: _containers.RepeatedCompositeFieldContainer[_on_call_pb2.Decision]
    mutes: _containers.RepeatedCompositeFieldContainer[_on_call_pb2.Mute]
    def __init__(self, incident: _Optional[_Union[_alerts_pb2.Incident, _Mapping]] = ..., events: _Optional[_Iterable[_Union[_alerts_pb2.AlertEvent, _Mapping]]] = ..., decisions: _Optional[_Iterable[_Union[_on_call_pb2.Decision, _Mapping]]] = ..., mutes: _Optional[_Iterable[_Union[_on_call_pb2.Mute, _Mapping]]] = ...) -> None: ...

class ListUrgentIncidentsRequest(_message.Message):
    __slots__ = ("page_size",)
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    page_size: int
    def __init__(self, page_size: _Optional[int] = ...) -> None: ...

class ListUrgentIncidentsResponse(_message.Message):
    __slots__ = ("incidents", "has_more")
    INCIDENTS_FIELD_NUMBER: _ClassVar[int]
    HAS_MORE_FIELD_NUMBER: _ClassVar[int]
    incidents: _containers.RepeatedCompositeFieldContainer[ModelIncident]
    has_more: bool
    def __init__(self, incidents: _Optional[_Iterable[_Union[ModelIncident, _Mapping]]] = ..., has_more: bool = ...) -> None: ...

class ModelIncident(_message.Message):
    __slots__ = ("model", "incident")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    INCIDENT_FIELD_NUMBER: _ClassVar[int]
    model: str
    incident: _alerts_pb2.Incident
    def __init__(self, model: _Optional[str] = ..., incident: _Optional[_Union[_alerts_pb2.Incident, _Mapping]] = ...) -> None: ...
