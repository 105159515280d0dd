"""The dashboard: static files that use only the public API."""

from importlib.metadata import distribution
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from starlette.routing import BaseRoute

STATIC = Path(__file__).with_name("static")
CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)


def plotly_script() -> Path:
    """Plotly's JavaScript, found without importing its package."""
    return Path(str(distribution("plotly").locate_file("plotly/package_data/plotly.min.js")))


def routes() -> "list[BaseRoute]":
    from starlette.routing import Mount, Route
    from starlette.staticfiles import StaticFiles

    plotly = plotly_script()
    return [
        Route(f"/{plotly.name}", StaticFiles(directory=plotly.parent)),
        Mount("/", StaticFiles(directory=STATIC, html=True)),
    ]
