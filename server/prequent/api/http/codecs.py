"""How messages are written in a body: as JSON or protobuf, whole, a line each or in envelopes.

`application/proto` is one protobuf message. `application/connect+json` and `+proto` are Connect's
envelopes, whose errors come in the last one, under the status 200. Any other type is JSON, and for
a stream JSON Lines. A request may be gzipped, unless it is JSON Lines, and a reply never is.

JSON is protobuf's standard mapping: a request may write `model_id` or `modelId`, NaN is "NaN",
bytes are Base64, and a reply has the fields that are zero.
"""

import json
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from google.protobuf import json_format

from prequent.api.http import messages
from prequent.api.http.bodies import check_size
from prequent.api.methods import Method
from prequent.api.status import Unimplemented, UnsupportedMediaType
from prequent.errors import InvalidInput, quoted

_HEAD_BYTES = 5
_COMPRESSED, _END_OF_STREAM = 1, 2

Unpack = Callable[[bytes], Awaitable[bytes]]


@dataclass(frozen=True)
class Codec:
    is_json: bool
    framing: Literal["whole", "lines", "envelopes"]
    media_type: str

    def parse(self, method: Method, data: bytes) -> Any:
        if not self.is_json:
            return method.parse(data)
        try:
            return messages.parse(data or b"{}", method.request_type())
        except (json_format.ParseError, ValueError, RecursionError) as error:
            kind, cause = method.request_type.__name__, " ".join(str(error).split())
            raise InvalidInput(f"the request is not a valid {kind}: {cause}") from None

    def write(self, method: Method, reply: bytes) -> bytes:
        if not self.is_json:
            return self._framed(reply, 0)
        fields = json_format.MessageToDict(
            method.reply_type.FromString(reply), always_print_fields_with_no_presence=True
        )
        return self._framed(_dumped(fields), 0)

    def write_end(self, error: dict[str, Any] | None) -> bytes:
        """What follows a stream's last reply."""
        if error is None and self.framing != "envelopes":
            return b""
        return self._framed(_dumped({"error": error} if error else {}), _END_OF_STREAM)

    def is_gzipped(self, headers: Mapping[str, str]) -> bool:
        """Whether a request's messages may be. Connect's own clients gzip them by default."""
        header_of = {"whole": "content-encoding", "envelopes": "connect-content-encoding"}
        for name in header_of.values():
            given = headers.get(name, "identity").lower()
            if given != "identity" and (given, name) != ("gzip", header_of.get(self.framing)):
                raise Unimplemented(
                    f"this request cannot have the {name} {quoted(given)}: only gzip is read, "
                    "of a single message or within envelopes"
                )
        return any(headers.get(name, "").lower() == "gzip" for name in header_of.values())

    async def split(
        self, body: AsyncIterator[bytes], unpack: Unpack | None = None
    ) -> AsyncGenerator[bytes, None]:
        """Each message of a body, as soon as it has come."""
        held = bytearray()
        async for piece in body:
            searched = len(held)
            held += piece
            while found := self._next_in(held, searched):
                message, searched = bytes(held[found]), 0
                flags = held[0] if self.framing == "envelopes" else 0
                del held[: found.stop]
                if flags == _COMPRESSED and unpack:
                    message = await unpack(message)
                elif flags:
                    raise InvalidInput(
                        "a message's flags must be 0, or 1 under connect-content-encoding: gzip"
                    )
                if self.framing == "envelopes" or message.strip():
                    yield message
            check_size(len(held) - _HEAD_BYTES)
        if self.framing == "envelopes" and held:
            raise InvalidInput("the body ends within a message")
        if self.framing == "whole" or held.strip():
            yield await unpack(bytes(held)) if unpack else bytes(held)

    def _next_in(self, held: bytearray, searched: int) -> slice | None:
        if self.framing == "lines":
            end = held.find(b"\n", searched)
            return slice(0, end + 1) if end >= 0 else None
        if self.framing == "whole" or len(held) < _HEAD_BYTES:
            return None
        check_size(size := int.from_bytes(held[1:_HEAD_BYTES]))
        return slice(_HEAD_BYTES, _HEAD_BYTES + size) if len(held) >= _HEAD_BYTES + size else None

    def _framed(self, data: bytes, flags: int) -> bytes:
        if self.framing == "envelopes":
            return bytes([flags]) + len(data).to_bytes(4) + data
        return data + b"\n" if self.is_json else data


JSON = Codec(True, "whole", "application/json")
LINES = Codec(True, "lines", "application/x-ndjson")
_PROTO = Codec(False, "whole", "application/proto")
_CONNECT = [
    Codec(kind == "json", "envelopes", f"application/connect+{kind}") for kind in ("json", "proto")
]


def enveloped(content_type: str) -> Codec | None:
    return next(
        (codec for codec in _CONNECT if codec.media_type == _media_type(content_type)), None
    )


def choose(method: Method, content_type: str) -> tuple[Codec, Codec]:
    """The codecs of the requests and of the replies. An unknown type, such as curl's, is JSON."""
    if codec := enveloped(content_type):
        return codec, codec
    media_type = _media_type(content_type)
    if media_type.startswith("application/connect+"):
        raise UnsupportedMediaType(
            f"{quoted(media_type)} is not read; use application/connect+proto or +json"
        )
    if media_type == _PROTO.media_type:
        if method.takes_stream or method.gives_stream:
            raise UnsupportedMediaType(
                f"{method.name} streams, so it takes application/connect+proto"
            )
        return _PROTO, _PROTO
    return LINES if method.takes_stream else JSON, LINES if method.gives_stream else JSON


def _media_type(content_type: str) -> str:
    return content_type.partition(";")[0].strip().lower()


def _dumped(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode()
