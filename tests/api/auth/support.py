import asyncio
import json

import httpx

ADMIN = "an-admin-token-that-is-long-enough-0123456789"
PATH = "/prequent.v1.Prequent/"


def bearer(secret):
    return {"authorization": f"Bearer {secret}"} if secret else {}


def web_client(url):
    return httpx.AsyncClient(base_url=url, trust_env=False, timeout=60)


async def begin_post(url, path, body=b"", length=None, secret=""):
    """A request that the test finishes, or not, by hand."""
    host, port = url.removeprefix("http://").split(":")
    reader, writer = await asyncio.open_connection(host, port)
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    headers = {"host": host, "content-length": length or len(body), **bearer(secret)}
    head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    writer.write(f"POST {path} HTTP/1.1\r\n{head}\r\n".encode() + body)
    return reader, writer


async def status_of(reader):
    return int((await asyncio.wait_for(reader.readline(), 60)).split()[1])
