"""The errors that the client raises."""

import re
from typing import Any

import grpc
from google.protobuf import any_pb2, empty_pb2, wrappers_pb2
from google.protobuf.unknown_fields import UnknownFieldSet


class PrequentError(Exception):
    """The base of every error below. Its message names the cause."""

    code = grpc.StatusCode.UNKNOWN

    def __init__(self, message: str, reason: str = "") -> None:
        super().__init__(message)
        self.reason = reason
        """The server's name for this kind of error, such as "SEQUENCE_GAP"."""
        self.rows_accepted = 0
        """How many of the call's first rows the server is known to have dealt with."""


class InvalidArgumentError(PrequentError, ValueError):
    """The request is wrong, and the refused batch changed nothing."""

    code = grpc.StatusCode.INVALID_ARGUMENT


class LimitExceededError(InvalidArgumentError):
    """The request is past a stated limit."""


class NotFoundError(PrequentError, LookupError):
    """No model, node or job has that name."""

    code = grpc.StatusCode.NOT_FOUND


class AlreadyExistsError(PrequentError):
    """A model already has that name."""

    code = grpc.StatusCode.ALREADY_EXISTS


class WarmingUpError(PrequentError):
    """The model has no tables until its warm-up ends."""

    code = grpc.StatusCode.FAILED_PRECONDITION


class SequenceError(PrequentError):
    """A batch's sequence number does not fit its producer's earlier batches."""

    code = grpc.StatusCode.FAILED_PRECONDITION


class UnauthenticatedError(PrequentError):
    """The server needs a token, and got none that it knows."""

    code = grpc.StatusCode.UNAUTHENTICATED


class PermissionDeniedError(PrequentError):
    """The token's role or prefix does not allow the call."""

    code = grpc.StatusCode.PERMISSION_DENIED


class TlsError(PrequentError, ConnectionError):
    """The server does not speak TLS, or its certificate is not trusted. This is not retried."""

    code = grpc.StatusCode.UNAVAILABLE


class UnavailableError(PrequentError, ConnectionError):
    """The server stayed out of reach. Rows past `rows_accepted` may or may not be stored."""

    code = grpc.StatusCode.UNAVAILABLE


class DeadlineExceededError(PrequentError, TimeoutError):
    """The call outlasted the client's `timeout`. Its rows may or may not be stored."""

    code = grpc.StatusCode.DEADLINE_EXCEEDED


class JobCancelledError(PrequentError):
    """The job was cancelled, and changed nothing."""

    code = grpc.StatusCode.CANCELLED


class JobInterruptedError(PrequentError):
    """A stop or a failure of the server ended the job. It changed nothing; start it again."""

    code = grpc.StatusCode.ABORTED


UNKNOWN_PRODUCER = "UNKNOWN_PRODUCER"
_STATUS_DETAILS = 3

# gRPC tells of these only in words. A handshake that merely breaks off is worth another try.
_TLS_FAILURE = re.compile(r"(SSL_ERROR_SSL|Peer name|\w+ verification check failed).*", re.I)
_BY_REASON: dict[str, type[PrequentError]] = {
    "LIMIT_EXCEEDED": LimitExceededError,
    "JOB_CANCELLED": JobCancelledError,
    "JOB_INTERRUPTED": JobInterruptedError,
    "WARMING_UP": WarmingUpError,
    **dict.fromkeys(
        ("SEQUENCE_GAP", "SEQUENCE_REUSED", "SEQUENCE_EXPIRED", UNKNOWN_PRODUCER), SequenceError
    ),
}
_BY_CODE: dict[grpc.StatusCode, type[PrequentError]] = {
    grpc.StatusCode.INVALID_ARGUMENT: InvalidArgumentError,
    grpc.StatusCode.RESOURCE_EXHAUSTED: LimitExceededError,
    grpc.StatusCode.NOT_FOUND: NotFoundError,
    grpc.StatusCode.ALREADY_EXISTS: AlreadyExistsError,
    grpc.StatusCode.UNAUTHENTICATED: UnauthenticatedError,
    grpc.StatusCode.PERMISSION_DENIED: PermissionDeniedError,
    grpc.StatusCode.UNAVAILABLE: UnavailableError,
    # A server that stops cancels the calls that it has not finished.
    grpc.StatusCode.CANCELLED: UnavailableError,
    grpc.StatusCode.DEADLINE_EXCEEDED: DeadlineExceededError,
}


def _reason_in(status: bytes) -> str:
    """The reason of the ErrorInfo in a google.rpc.Status, read without the package of those two."""
    fields: Any = UnknownFieldSet(empty_pb2.Empty.FromString(status))
    for field in fields:
        if field.field_number == _STATUS_DETAILS:
            detail = any_pb2.Any.FromString(field.data)
            if detail.TypeName() == "google.rpc.ErrorInfo":
                # The reason is field 1, as a StringValue's value is.
                return wrappers_pb2.StringValue.FromString(detail.value).value
    return ""


def from_rpc_error(failure: Any) -> PrequentError:
    trailers = dict(iter(failure.trailing_metadata() or ()))
    reason = _reason_in(trailers.get("grpc-status-details-bin", b""))
    if not reason and (cause := _TLS_FAILURE.search(failure.details() or "")):
        return TlsError(f"the TLS handshake failed: {cause[0]}")
    return from_status(failure.code().value[0], reason, failure.details())


def from_status(number: int, reason: str, message: str) -> PrequentError:
    code = next((c for c in grpc.StatusCode if c.value[0] == number), grpc.StatusCode.UNKNOWN)
    kind = _BY_REASON.get(reason) or _BY_CODE.get(code, PrequentError)
    error = kind(message or code.name, reason)
    error.code = code
    return error
