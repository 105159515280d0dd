"""What tests of every kind need from the machine. Servers and waiting are in service/support.py."""

import atexit
import os
import socket
import sys

import httpx
import pytest

from prequent.plugin.registry import Registry

GROWING_LIMITS = (0.25, 1, 4, 16, 64)
"""Seconds to try in turn, where work must get some way within a limit that is itself under test."""


def lacking(reason):
    """Skip a test for want of something outside the project. In CI nothing may be lacking."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


def free_port():
    """A port for a server that starts later, or starts again.

    On Linux a socket that is bound and does not listen keeps the port from being given out, to
    a parallel test or an outgoing connection, while a server that names it can still take it.
    """
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    port = holder.getsockname()[1]
    if sys.platform == "linux":
        atexit.register(holder.close)
    else:
        holder.close()
    return port


def http_client(url):
    return httpx.Client(base_url=url, trust_env=False, timeout=60)


def built_in(kind):
    """Prequent's own plugins of a kind, by name."""
    found = Registry.load().plugins.items()
    return {name: own for (k, name), own in found if (k, own.package) == (kind, "prequent")}
