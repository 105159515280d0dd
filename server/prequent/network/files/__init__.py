"""Read and write the network files of other tools. A format is named by its file suffix."""

from collections.abc import Callable, Mapping
from typing import TypeVar

from prequent.errors import InvalidInput, listed, quoted
from prequent.network.files import bif, dne, dot, net, uai, xdsl, xmlbif
from prequent.network.files.syntax import decode
from prequent.network.priors import Network
from prequent.sniffing import network_format

__all__ = ["read_network", "write_network"]

_Handler = TypeVar("_Handler")

_READERS: dict[str, Callable[[bytes], Network]] = {
    "bif": bif.read,
    "xmlbif": xmlbif.read,
    "bifxml": xmlbif.read,
    "xml": xmlbif.read,
    "net": net.read,
    "xdsl": xdsl.read,
    "dne": dne.read,
    "dnet": dne.read,
    "uai": uai.read,
}
_WRITERS: dict[str, Callable[[Network], str]] = {
    "bif": bif.write,
    "xmlbif": xmlbif.write,
    "bifxml": xmlbif.write,
    "xml": xmlbif.write,
    "net": net.write,
    "xdsl": xdsl.write,
    "dot": dot.write,
}


def read_network(content: bytes, file_format: str) -> Network:
    """Content that shows another format is read as that. The only error is InvalidInput."""
    named = _handler(_READERS, file_format, "read")
    shown = network_format(decode(content))
    return (_READERS[shown] if shown else named)(content)


def write_network(network: Network, file_format: str) -> bytes:
    return f"{_handler(_WRITERS, file_format, 'written')(network)}\n".encode()


def _handler(handlers: Mapping[str, _Handler], file_format: str, verb: str) -> _Handler:
    if (handler := handlers.get(file_format.lower())) is None:
        raise InvalidInput(
            f"the network format is {quoted(file_format)}, but must be one of {listed(handlers)} "
            f"to be {verb}"
        )
    return handler
