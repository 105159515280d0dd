"""Where a server listens, and whether that is safe."""

import ipaddress
import socket
from typing import NamedTuple

from prequent.errors import InvalidInput, quoted
from prequent.service.settings import Settings


class Address(NamedTuple):
    host: str
    """An IPv6 address keeps its brackets."""
    port: int

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"

    @classmethod
    def parse(cls, text: str, flag: str) -> "Address":
        host, _, port = text.rpartition(":")
        if not (host and port.isascii() and port.isdigit() and int(port) < 2**16):
            raise InvalidInput(f"{flag} takes HOST:PORT, not {quoted(text)}")
        return cls(host, int(port))

    def resolved(self) -> list[ipaddress.IPv4Address | ipaddress.IPv6Address]:
        try:
            found = socket.getaddrinfo(self.host.strip("[]"), None)
        except (OSError, UnicodeError) as error:
            raise InvalidInput(f"cannot listen on {self}: {error}") from None
        return [ipaddress.ip_address(entry[4][0]) for entry in found]


def to_listen_on(text: str, flag: str, settings: Settings, needs_token: bool = False) -> Address:
    address = Address.parse(text, flag)
    if settings.allow_insecure_remote or all(ip.is_loopback for ip in address.resolved()):
        return address
    needs = {
        "TLS (--tls-cert and --tls-key)": settings.tls_cert,
        "a token (PREQUENT_ADMIN_TOKEN, or `prequent token create --db`)": needs_token,
    }
    if lacking := [need for need, is_met in needs.items() if not is_met]:
        raise InvalidInput(
            f"{address.host} is not a loopback address, so the server needs "
            f"{' and '.join(lacking)}; on a network that you trust, pass --allow-insecure-remote"
        )
    return address


def to_advertise(listening: Address, settings: Settings) -> str:
    """Where the other replicas reach this one."""
    if settings.advertise:
        return str(Address.parse(settings.advertise, "--advertise"))
    if any(ip.is_unspecified for ip in listening.resolved()):
        return f"{socket.gethostname()}:{listening.port}"
    return str(listening)
