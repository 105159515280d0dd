from google.protobuf import descriptor_pb2 as _descriptor_pb2
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Optional as _Optional

DESCRIPTOR: _descriptor.FileDescriptor
ACCESS_FIELD_NUMBER: _ClassVar[int]
access: _descriptor.FieldDescriptor

class Access(_message.Message):
    __slots__ = ("role", "any_prefix")
    ROLE_FIELD_NUMBER: _ClassVar[int]
    ANY_PREFIX_FIELD_NUMBER: _ClassVar[int]
    role: str
    any_prefix: bool
    def __init__(self, role: _Optional[str] = ..., any_prefix: bool = ...) -> None: ...
