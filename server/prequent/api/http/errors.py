"""Errors in the Connect protocol's form: gRPC's code and details, under an HTTP status."""

import base64
from typing import Any

from google.rpc import error_details_pb2
from starlette.responses import JSONResponse, Response

from prequent.api.status import UnsupportedMediaType, code_of, describe
from prequent.errors import PrequentError
from prequent_client.transport.wire import ERROR_DOMAIN

# The table of https://connectrpc.com/docs/protocol/#error-codes
_STATUSES = {
    "canceled": 499,
    "unknown": 500,
    "invalid_argument": 400,
    "deadline_exceeded": 504,
    "not_found": 404,
    "already_exists": 409,
    "permission_denied": 403,
    "resource_exhausted": 429,
    "failed_precondition": 400,
    "aborted": 409,
    "out_of_range": 400,
    "unimplemented": 501,
    "internal": 500,
    "unavailable": 503,
    "data_loss": 500,
    "unauthenticated": 401,
}
_HEADERS = {401: {"www-authenticate": "Bearer"}, 503: {"retry-after": "1"}}


def to_json(error: PrequentError) -> dict[str, Any]:
    _, reason, message = describe(error)
    info = error_details_pb2.ErrorInfo(reason=reason, domain=ERROR_DOMAIN)
    detail = {
        "type": info.DESCRIPTOR.full_name,
        "value": base64.b64encode(info.SerializeToString()).decode().rstrip("="),
        "debug": {"reason": reason, "domain": ERROR_DOMAIN},
    }
    code = code_of(error).name.lower().replace("cancelled", "canceled")  # as Connect spells it
    return {"code": code, "message": message, "details": [detail]}


def to_response(error: PrequentError, **more: Any) -> Response:
    body = to_json(error)
    status = 415 if isinstance(error, UnsupportedMediaType) else _STATUSES[body["code"]]
    return JSONResponse(body | more, status, _HEADERS.get(status))
