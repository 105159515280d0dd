"""The one place where errors become status codes."""

import logging
import os
import re
from typing import Any

import grpc
from google.rpc import error_details_pb2, status_pb2
from grpc_status import rpc_status

from prequent import errors
from prequent_client.transport.wire import ERROR_DOMAIN


class Unimplemented(errors.PrequentError):
    """The server has no such call, or cannot read that encoding."""


class UnsupportedMediaType(Unimplemented):
    """The call takes no body of that content type."""


_CODES: dict[type, grpc.StatusCode] = {
    errors.InvalidInput: grpc.StatusCode.INVALID_ARGUMENT,
    errors.NotFound: grpc.StatusCode.NOT_FOUND,
    errors.AlreadyExists: grpc.StatusCode.ALREADY_EXISTS,
    errors.WarmingUp: grpc.StatusCode.FAILED_PRECONDITION,
    errors.SequenceError: grpc.StatusCode.FAILED_PRECONDITION,
    errors.Unauthenticated: grpc.StatusCode.UNAUTHENTICATED,
    errors.PermissionDenied: grpc.StatusCode.PERMISSION_DENIED,
    errors.Unavailable: grpc.StatusCode.UNAVAILABLE,
    errors.JobCancelled: grpc.StatusCode.CANCELLED,
    errors.JobInterrupted: grpc.StatusCode.ABORTED,
    errors.StoreError: grpc.StatusCode.DATA_LOSS,
    Unimplemented: grpc.StatusCode.UNIMPLEMENTED,
    errors.PrequentError: grpc.StatusCode.INTERNAL,
}
# The text travels twice, once percent-encoded, and trailers over 8 KiB can lose the status code.
_MESSAGE_BYTES = 1_500
_logger = logging.getLogger(__name__)


class Relayed(errors.PrequentError):
    """Another replica's error, passed on as it came."""

    def __init__(self, code: grpc.StatusCode, reason: str, message: str) -> None:
        super().__init__(message)
        self.code, self.reason = code, reason


def safe(error: Exception) -> errors.PrequentError:
    """An error that a caller may see. A bug's details go to the log."""
    if isinstance(error, errors.PrequentError):
        return error
    if isinstance(error, grpc.aio.BaseError):
        return errors.Unavailable("the caller has gone")
    _logger.error("a call failed", exc_info=error)
    if isinstance(error, OSError) and error.errno:  # its own text may name a path
        cause = os.strerror(error.errno)
        return errors.Unavailable(f"the server's system failed, perhaps from a full disk: {cause}")
    return errors.PrequentError(errors.INTERNAL_ERROR)


def code_of(error: errors.PrequentError) -> grpc.StatusCode:
    if isinstance(error, Relayed):
        return error.code
    return next(_CODES[kind] for kind in type(error).__mro__ if kind in _CODES)


def describe(error: errors.PrequentError) -> tuple[int, str, str]:
    """The status code, the reason and the message."""
    retryable = (kind for kind in (errors.Busy, errors.Unavailable) if isinstance(error, kind))
    kind = next(retryable, type(error))
    class_name = re.sub(r"(?<=.)(?=[A-Z])", "_", kind.__name__).upper()
    reason = error.reason if isinstance(error, Relayed) else class_name
    message = str(error).encode(errors="replace")[:_MESSAGE_BYTES].decode(errors="ignore")
    return code_of(error).value[0], reason, message


def to_status(error: errors.PrequentError) -> Any:
    code, reason, message = describe(error)
    status = status_pb2.Status(code=code, message=message)
    status.details.add().Pack(error_details_pb2.ErrorInfo(reason=reason, domain=ERROR_DOMAIN))
    return rpc_status.to_status(status)
