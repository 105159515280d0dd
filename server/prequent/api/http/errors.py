"""Errors in the Connect protocol's form: gRPC's code and details, under an HTTP status."""

import base64
from typing import Any

from google.rpc import error_details_pb2
from starlette.responses import JSONResponse, Response

from prequent.api.status import code_of, describe
from prequent.errors import PrequentError
from prequent_client.transport.wire import ERROR_DOMAIN

_STATUSES = {
    "invalid_argument": 400,
    "not_found": 404,
    "already_exists": 409,
    "permission_denied": 403,
    "failed_precondition": 400,
    "unavailable": 503,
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
    code = code_of(error).name.lower()
    return {"code": code, "message": message, "details": [detail]}


def to_response(error: PrequentError, **more: Any) -> Response:
    body = to_json(error)
    status = _STATUSES.get(body["code"], 500)
    return JSONResponse(body | more, status, _HEADERS.get(status))
