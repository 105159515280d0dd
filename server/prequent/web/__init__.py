"""The dashboard: static files that use only the public calls and HTTP paths.

`static/` holds plain ES modules with no build step. `views/tabs.js` says how to add a tab. Build
elements with `lib/dom.js` and charts with `components/chart.js`, which keep users' names and values
as text. `tests/web` drives the pages in `chromium`, if it is on the PATH.
"""

import hashlib
import re
from base64 import b64encode
from functools import cache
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
_STYLE_IDS = re.compile(r'getElementById\("([0-9a-f]{32,})"\)')


def plotly_script() -> Path:
    """Plotly's JavaScript, found without importing its package."""
    return Path(str(distribution("plotly").locate_file("plotly/package_data/plotly.min.js")))


def source_hash(text: str) -> str:
    """What lets a page's policy run this script or style, and no other."""
    return f"'sha256-{b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


@cache
def index_page() -> str:
    """With an element for each stylesheet that the installed Plotly would otherwise add."""
    ids = _STYLE_IDS.findall(plotly_script().read_text("utf-8"))
    taken = "".join(
        f'<meta name="plotly-style" content="unused" id="{style_id}">\n' for style_id in ids
    )
    return (STATIC / "index.html").read_text("utf-8").replace("</head>", f"{taken}</head>")


def routes() -> "list[BaseRoute]":
    from starlette.responses import HTMLResponse
    from starlette.routing import Mount, Route
    from starlette.staticfiles import StaticFiles

    plotly = plotly_script()
    return [
        *(Route(path, lambda _: HTMLResponse(index_page())) for path in ("/", "/index.html")),
        Route(f"/{plotly.name}", StaticFiles(directory=plotly.parent)),
        Mount("/", StaticFiles(directory=STATIC)),
    ]
