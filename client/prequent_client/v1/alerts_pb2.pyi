from google.protobuf import timestamp_pb2 as _timestamp_pb2
from prequent_client.v1 import metrics_pb2 as _metrics_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Alert(_message.Message):
    __slots__ = ("id", "node", "kind", "row", "changed_at", "evidence", "summary", "effects", "state", "size", "severity", "incident", "support", "revision", "revised_at", "time", "changed_time", "acknowledged", "note", "utc_offset_seconds", "changed_utc_offset_seconds", "outcome", "ended_at", "ended_time", "ended_utc_offset_seconds", "where", "muted", "condition")
    ID_FIELD_NUMBER: _ClassVar[int]
    NODE_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    ROW_FIELD_NUMBER: _ClassVar[int]
    CHANGED_AT_FIELD_NUMBER: _ClassVar[int]
    EVIDENCE_FIELD_NUMBER: _ClassVar[int]
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    EFFECTS_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    SEVERITY_FIELD_NUMBER: _ClassVar[int]
    INCIDENT_FIELD_NUMBER: _ClassVar[int]
    SUPPORT_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    REVISED_AT_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    CHANGED_TIME_FIELD_NUMBER: _ClassVar[int]
    ACKNOWLEDGED_FIELD_NUMBER: _ClassVar[int]
    NOTE_FIELD_NUMBER: _ClassVar[int]
    UTC_OFFSET_SECONDS_FIELD_NUMBER: _ClassVar[int]
    CHANGED_UTC_OFFSET_SECONDS_FIELD_NUMBER: _ClassVar[int]
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    ENDED_AT_FIELD_NUMBER: _ClassVar[int]
    ENDED_TIME_FIELD_NUMBER: _ClassVar[int]
    ENDED_UTC_OFFSET_SECONDS_FIELD_NUMBER: _ClassVar[int]
    WHERE_FIELD_NUMBER: _ClassVar[int]
    MUTED_FIELD_NUMBER: _ClassVar[int]
    CONDITION_FIELD_NUMBER: _ClassVar[int]
    id: int
    node: str
    kind: str
    row: int
    changed_at: int
    evidence: float
    summary: str
    effects: _containers.RepeatedScalarFieldContainer[str]
    state: str
    size: float
    severity: str
    incident: int
    support: float
    revision: int
    revised_at: int
    time: _timestamp_pb2.Timestamp
    changed_time: _timestamp_pb2.Timestamp
    acknowledged: bool
    note: str
    utc_offset_seconds: int
    changed_utc_offset_seconds: int
    outcome: str
    ended_at: int
    ended_time: _timestamp_pb2.Timestamp
    ended_utc_offset_seconds: int
    where: _containers.RepeatedCompositeFieldContainer[Condition]
    muted: bool
    condition: str
    def __init__(self, id: _Optional[int] = ..., node: _Optional[str] = ..., kind: _Optional[str] = ..., row: _Optional[int] = ..., changed_at: _Optional[int] = ..., evidence: _Optional[float] = ..., summary: _Optional[str] = ..., effects: _Optional[_Iterable[str]] = ..., state: _Optional[str] = ..., size: _Optional[float] = ..., severity: _Optional[str] = ..., incident: _Optional[int] = ..., support: _Optional[float] = ..., revision: _Optional[int] = ..., revised_at: _Optional[int] = ..., time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., changed_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., acknowledged: bool = ..., note: _Optional[str] = ..., utc_offset_seconds: _Optional[int] = ..., changed_utc_offset_seconds: _Optional[int] = ..., outcome: _Optional[str] = ..., ended_at: _Optional[int] = ..., ended_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., ended_utc_offset_seconds: _Optional[int] = ..., where: _Optional[_Iterable[_Union[Condition, _Mapping]]] = ..., muted: bool = ..., condition: _Optional[str] = ...) -> None: ...

class Condition(_message.Message):
    __slots__ = ("column", "values")
    COLUMN_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    column: str
    values: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, column: _Optional[str] = ..., values: _Optional[_Iterable[str]] = ...) -> None: ...

class ListAlertsRequest(_message.Message):
    __slots__ = ("parent", "page_size", "page_token", "state", "node", "min_severity", "acknowledged")
    PARENT_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    NODE_FIELD_NUMBER: _ClassVar[int]
    MIN_SEVERITY_FIELD_NUMBER: _ClassVar[int]
    ACKNOWLEDGED_FIELD_NUMBER: _ClassVar[int]
    parent: str
    page_size: int
    page_token: str
    state: str
    node: str
    min_severity: str
    acknowledged: bool
    def __init__(self, parent: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ..., state: _Optional[str] = ..., node: _Optional[str] = ..., min_severity: _Optional[str] = ..., acknowledged: bool = ...) -> None: ...

class ListAlertsResponse(_message.Message):
    __slots__ = ("alerts", "next_page_token")
    ALERTS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    alerts: _containers.RepeatedCompositeFieldContainer[Alert]
    next_page_token: str
    def __init__(self, alerts: _Optional[_Iterable[_Union[Alert, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class Incident(_message.Message):
    __slots__ = ("id", "summary", "state", "severity", "acknowledged", "changed_at", "changed_time", "alerts", "changed_utc_offset_seconds", "outcome", "ended_at", "ended_time", "ended_utc_offset_seconds", "where", "metrics", "metrics_pending", "muted")
    ID_FIELD_NUMBER: _ClassVar[int]
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    SEVERITY_FIELD_NUMBER: _ClassVar[int]
    ACKNOWLEDGED_FIELD_NUMBER: _ClassVar[int]
    CHANGED_AT_FIELD_NUMBER: _ClassVar[int]
    CHANGED_TIME_FIELD_NUMBER: _ClassVar[int]
    ALERTS_FIELD_NUMBER: _ClassVar[int]
    CHANGED_UTC_OFFSET_SECONDS_FIELD_NUMBER: _ClassVar[int]
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    ENDED_AT_FIELD_NUMBER: _ClassVar[int]
    ENDED_TIME_FIELD_NUMBER: _ClassVar[int]
    ENDED_UTC_OFFSET_SECONDS_FIELD_NUMBER: _ClassVar[int]
    WHERE_FIELD_NUMBER: _ClassVar[int]
    METRICS_FIELD_NUMBER: _ClassVar[int]
    METRICS_PENDING_FIELD_NUMBER: _ClassVar[int]
    MUTED_FIELD_NUMBER: _ClassVar[int]
    id: int
    summary: str
    state: str
    severity: str
    acknowledged: bool
    changed_at: int
    changed_time: _timestamp_pb2.Timestamp
    alerts: _containers.RepeatedCompositeFieldContainer[Alert]
    changed_utc_offset_seconds: int
    outcome: str
    ended_at: int
    ended_time: _timestamp_pb2.Timestamp
    ended_utc_offset_seconds: int
    where: _containers.RepeatedCompositeFieldContainer[Condition]
    metrics: _containers.RepeatedCompositeFieldContainer[IncidentMetric]
    metrics_pending: bool
    muted: bool
    def __init__(self, id: _Optional[int] = ..., summary: _Optional[str] = ..., state: _Optional[str] = ..., severity: _Optional[str] = ..., acknowledged: bool = ..., changed_at: _Optional[int] = ..., changed_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., alerts: _Optional[_Iterable[_Union[Alert, _Mapping]]] = ..., changed_utc_offset_seconds: _Optional[int] = ..., outcome: _Optional[str] = ..., ended_at: _Optional[int] = ..., ended_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., ended_utc_offset_seconds: _Optional[int] = ..., where: _Optional[_Iterable[_Union[Condition, _Mapping]]] = ..., metrics: _Optional[_Iterable[_Union[IncidentMetric, _Mapping]]] = ..., metrics_pending: bool = ..., muted: bool = ...) -> None: ...

class IncidentMetric(_message.Message):
    __slots__ = ("change", "parts", "first_row", "before_end_row", "row", "end_row")
    CHANGE_FIELD_NUMBER: _ClassVar[int]
    PARTS_FIELD_NUMBER: _ClassVar[int]
    FIRST_ROW_FIELD_NUMBER: _ClassVar[int]
    BEFORE_END_ROW_FIELD_NUMBER: _ClassVar[int]
    ROW_FIELD_NUMBER: _ClassVar[int]
    END_ROW_FIELD_NUMBER: _ClassVar[int]
    change: _metrics_pb2.MetricChange
    parts: _containers.RepeatedCompositeFieldContainer[MetricPart]
    first_row: int
    before_end_row: int
    row: int
    end_row: int
    def __init__(self, change: _Optional[_Union[_metrics_pb2.MetricChange, _Mapping]] = ..., parts: _Optional[_Iterable[_Union[MetricPart, _Mapping]]] = ..., first_row: _Optional[int] = ..., before_end_row: _Optional[int] = ..., row: _Optional[int] = ..., end_row: _Optional[int] = ...) -> None: ...

class MetricPart(_message.Message):
    __slots__ = ("node", "where", "contribution")
    NODE_FIELD_NUMBER: _ClassVar[int]
    WHERE_FIELD_NUMBER: _ClassVar[int]
    CONTRIBUTION_FIELD_NUMBER: _ClassVar[int]
    node: str
    where: _containers.RepeatedCompositeFieldContainer[Condition]
    contribution: _metrics_pb2.Contribution
    def __init__(self, node: _Optional[str] = ..., where: _Optional[_Iterable[_Union[Condition, _Mapping]]] = ..., contribution: _Optional[_Union[_metrics_pb2.Contribution, _Mapping]] = ...) -> None: ...

class ListIncidentsRequest(_message.Message):
    __slots__ = ("parent", "page_size", "page_token", "state", "node", "min_severity", "acknowledged")
    PARENT_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    NODE_FIELD_NUMBER: _ClassVar[int]
    MIN_SEVERITY_FIELD_NUMBER: _ClassVar[int]
    ACKNOWLEDGED_FIELD_NUMBER: _ClassVar[int]
    parent: str
    page_size: int
    page_token: str
    state: str
    node: str
    min_severity: str
    acknowledged: bool
    def __init__(self, parent: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ..., state: _Optional[str] = ..., node: _Optional[str] = ..., min_severity: _Optional[str] = ..., acknowledged: bool = ...) -> None: ...

class ListIncidentsResponse(_message.Message):
    __slots__ = ("incidents", "next_page_token")
    INCIDENTS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    incidents: _containers.RepeatedCompositeFieldContainer[Incident]
    next_page_token: str
    def __init__(self, incidents: _Optional[_Iterable[_Union[Incident, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class WatchAlertsRequest(_message.Message):
    __slots__ = ("parent", "after_id")
    PARENT_FIELD_NUMBER: _ClassVar[int]
    AFTER_ID_FIELD_NUMBER: _ClassVar[int]
    parent: str
    after_id: int
    def __init__(self, parent: _Optional[str] = ..., after_id: _Optional[int] = ...) -> None: ...

class AlertEvent(_message.Message):
    __slots__ = ("sequence", "type", "create_time", "alert")
    SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    TYPE_FIELD_NUMBER: _ClassVar[int]
    CREATE_TIME_FIELD_NUMBER: _ClassVar[int]
    ALERT_FIELD_NUMBER: _ClassVar[int]
    sequence: int
    type: str
    create_time: _timestamp_pb2.Timestamp
    alert: Alert
    def __init__(self, sequence: _Optional[int] = ..., type: _Optional[str] = ..., create_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., alert: _Optional[_Union[Alert, _Mapping]] = ...) -> None: ...

class WatchAlertEventsRequest(_message.Message):
    __slots__ = ("parent", "after_sequence")
    PARENT_FIELD_NUMBER: _ClassVar[int]
    AFTER_SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    parent: str
    after_sequence: int
    def __init__(self, parent: _Optional[str] = ..., after_sequence: _Optional[int] = ...) -> None: ...

class AcknowledgeAlertRequest(_message.Message):
    __slots__ = ("parent", "id", "note", "whole_incident", "by")
    PARENT_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    NOTE_FIELD_NUMBER: _ClassVar[int]
    WHOLE_INCIDENT_FIELD_NUMBER: _ClassVar[int]
    BY_FIELD_NUMBER: _ClassVar[int]
    parent: str
    id: int
    note: str
    whole_incident: bool
    by: str
    def __init__(self, parent: _Optional[str] = ..., id: _Optional[int] = ..., note: _Optional[str] = ..., whole_incident: bool = ..., by: _Optional[str] = ...) -> None: ...

class AcknowledgeAlertResponse(_message.Message):
    __slots__ = ("alerts",)
    ALERTS_FIELD_NUMBER: _ClassVar[int]
    alerts: _containers.RepeatedCompositeFieldContainer[Alert]
    def __init__(self, alerts: _Optional[_Iterable[_Union[Alert, _Mapping]]] = ...) -> None: ...
