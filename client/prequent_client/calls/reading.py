"""Any of the API's reads of one model, for a caller that wants the reply as it came."""

from typing import Any

from google.protobuf.message_factory import GetMessageClass

from prequent_client.calls.operations import Operation, resource
from prequent_client.errors import InvalidArgumentError
from prequent_client.v1 import service_pb2

[_SERVICE] = service_pb2.DESCRIPTOR.services_by_name.values()


def read(name: str, /, method: str, **fields: Any) -> Operation[Any]:
    """The protobuf reply of one of the API's Get or List calls, with these fields in its request.

    For example, `model.read("GetTrace", alert=3)`. A list gives one page.
    """
    found = _SERVICE.methods_by_name.get(method) if method.startswith(("Get", "List")) else None
    known = found.input_type.fields_by_name if found else ()
    if not (found and (own := next((n for n in ("model", "parent", "name") if n in known), ""))):
        raise InvalidArgumentError(f"{method!r} is no Get or List call on a model")
    try:
        request = GetMessageClass(found.input_type)(**{own: resource(name)} | fields)
    except (TypeError, ValueError) as error:
        raise InvalidArgumentError(f"the fields do not suit {method}: {error}") from None
    return (yield method, request)
