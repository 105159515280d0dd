"""The dashboard: static files that use only the public API."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from starlette.routing import BaseRoute

STATIC = Path(__file__).with_name("static")
CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)


def routes() -> "list[BaseRoute]":
    from starlette.routing import Mount
    from starlette.staticfiles import StaticFiles

    return [Mount("/", StaticFiles(directory=STATIC, html=True))]
