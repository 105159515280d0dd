"""What tests of every kind need from the machine. Servers and waiting are in service/support.py."""

import os
import socket

import httpx
import pytest

from prequent.plugin.registry import Registry


def lacking(reason):
    """Skip a test for want of something outside the project. In CI nothing may be lacking."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def http_client(url):
    return httpx.Client(base_url=url, trust_env=False, timeout=60)


def built_in(kind):
    """Prequent's own plugins of a kind, by name."""
    found = Registry.load().plugins.items()
    return {name: own for (k, name), own in found if (k, own.package) == (kind, "prequent")}
