"""The calls of the .proto, as every transport sees them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from google.protobuf import message, message_factory

from prequent.errors import InvalidInput
from prequent_client.v1 import access_pb2, service_pb2

SERVICE = service_pb2.DESCRIPTOR.services_by_name["Prequent"]
# In a request, the first of these that it has names the model.
_MODEL_FIELDS = ("model_id", "model", "parent", "name")


@dataclass(frozen=True)
class Method:
    name: str
    request_type: Any
    reply_type: Any
    takes_stream: bool
    gives_stream: bool
    model_field: str | None
    text_fields: tuple[str, ...]
    access: access_pb2.Access

    @property
    def path(self) -> str:
        return f"/{SERVICE.full_name}/{self.name}"

    def parse(self, data: bytes) -> Any:
        try:
            return self.request_type.FromString(data)
        except message.DecodeError:
            raise InvalidInput(f"the request is not a valid {self.request_type.__name__}") from None

    def model_of(self, request: Any) -> str | None:
        """The id of the model that a request is about, if it is about one."""
        if self.model_field is None:
            return None
        return _id_in(getattr(request, self.model_field))

    def models_in(self, request: Any) -> Iterator[str]:
        """The id of every model that a request names, in any of its text fields."""
        if (subject := self.model_of(request)) is not None:
            yield subject
        for field in self.text_fields:
            given = getattr(request, field)
            for text in [given] if isinstance(given, str) else given:
                if text.startswith("models/"):
                    yield _id_in(text)


def _id_in(resource: str) -> str:
    """A handler finds this same model or none, since no id has a slash."""
    return resource.removeprefix("models/").partition("/")[0]


def _describe(method: Any) -> Method:
    fields = tuple(
        field.name for field in method.input_type.fields if field.type == field.TYPE_STRING
    )
    return Method(
        method.name,
        message_factory.GetMessageClass(method.input_type),
        message_factory.GetMessageClass(method.output_type),
        method.client_streaming,
        method.server_streaming,
        next((name for name in _MODEL_FIELDS if name in fields), None),
        fields,
        method.GetOptions().Extensions[access_pb2.access],
    )


METHODS = {method.name: _describe(method) for method in SERVICE.methods}
