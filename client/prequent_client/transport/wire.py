"""What both ends of a connection must agree on, and fast paths between NumPy and protobuf."""

from typing import Any

import numpy as np
from google.protobuf import wrappers_pb2
from google.protobuf.message import Message
from numpy.typing import NDArray

DEFAULT_ADDRESS = "127.0.0.1:50051"
DEFAULT_HTTP_ADDRESS = "127.0.0.1:8051"
ERROR_DOMAIN = "prequent"
MAX_MESSAGE_BYTES = 64 << 20
NATIVE_FORMAT = "prequent"
PIECE_BYTES = 1 << 20
"""A file travels in pieces of this size."""
KEEPALIVE_MS = 30_000
STATE_CODE = np.dtype("<i2")
LABEL_POSITION = np.dtype("<u2")
ROW_NUMBER = np.dtype("<i8")
BLAMED_CELLS = 3
"""How many of each row's cells a detector blames, unless asked for another number."""
MOST_POOL_ROWS = 10_000
"""How many rows a search for a rare class may choose among."""
REPLIES_KEPT = 64
"""How many of a producer's last batches can be sent again for their first reply."""

CHANNEL_OPTIONS: list[tuple[str, Any]] = [
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    ("grpc.keepalive_time_ms", KEEPALIVE_MS),
    ("grpc.keepalive_timeout_ms", KEEPALIVE_MS),
    ("grpc.http2.max_pings_without_data", 0),
]

_LENGTH_DELIMITED = 2
_FEW = 32


def set_doubles(message: Message, field: str, numbers: NDArray[np.float64]) -> None:
    """Fill a repeated double field with a copy of memory, instead of a Python loop."""
    if len(numbers) <= _FEW:
        getattr(message, field).extend(numbers.tolist())
        return
    # A packed field is encoded as bytes are, so only the first byte, the tag, has to change.
    packed = wrappers_pb2.BytesValue(value=numbers.astype("<f8").tobytes()).SerializeToString()
    tag = message.DESCRIPTOR.fields_by_name[field].number << 3 | _LENGTH_DELIMITED
    message.MergeFromString(bytes([tag]) + packed[1:])


def get_doubles(message: Message, field: str) -> NDArray[np.float64]:
    numbers = getattr(message, field)
    if len(numbers) <= _FEW:
        return np.array(list(numbers), np.float64)
    alone = type(message)()
    alone.CopyFrom(message)
    for other in set(message.DESCRIPTOR.fields_by_name) - {field}:
        alone.ClearField(other)
    alone.DiscardUnknownFields()
    return np.frombuffer(alone.SerializeToString()[-8 * len(numbers) :], "<f8")
