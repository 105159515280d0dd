"""A model's findings as one HTML file, which holds the dashboard's code and the API's replies."""

import json
import re
from base64 import b64encode
from collections.abc import Sequence
from typing import Any

from google.protobuf.json_format import MessageToDict

from prequent.web import STATIC, index_page, plotly_script, source_hash
from prequent.web.bundle import bundle
from prequent_client import InvalidArgumentError, Model, NotFoundError

_MOST_NODES = 100
_MOST_CHANGES, _MOST_TRACES = 100, 20
_MOST_CONFIGURATIONS = 200
_STYLESHEET = re.compile(r'<link rel="stylesheet" href="([^"]+)".*\n')


def render(model: Model, title: str, remarks: Sequence[str]) -> str:
    return _page_with(json.dumps({"title": title, "remarks": remarks, **_gather(model)}))


def _page_with(replies: str) -> str:
    """The dashboard's own page, with all that it would fetch put inside it."""
    page = index_page()
    data = replies.replace("<", r"\u003c")  # so that nothing in it can end its element
    style = "".join((STATIC / sheet).read_text("utf-8") for sheet in _STYLESHEET.findall(page))
    plotly, script = plotly_script().read_text("utf-8"), bundle("report.js")
    policy = (
        f"default-src 'none'; script-src {source_hash(plotly)} {source_hash(script)}; "
        f"style-src {source_hash(style)}; img-src data:; base-uri 'none'; form-action 'none'"
    )
    icon = "data:image/svg+xml;base64," + b64encode((STATIC / "icon.svg").read_bytes()).decode()
    page = re.sub(r"<script .*\n", "", _STYLESHEET.sub("", page)).replace("icon.svg", icon)
    head, _, rest = page.partition("<title>")
    middle, _, body = rest.partition("</head>")
    return (
        f'{head}<meta http-equiv="Content-Security-Policy" content="{policy}">\n<title>{middle}'
        f'<style id="plotly.js-style-global">{style}</style>\n'
        f'<script type="application/json" id="replies">{data}</script>\n'
        f'<script>{plotly}</script>\n<script type="module">{script}</script>\n</head>{body}'
    )


def _gather(model: Model) -> dict[str, Any]:
    """What is keyed by a user's names goes as pairs."""
    described, monitors = model.read("GetModel"), model.read("GetMonitors")
    pages = [model.read("ListIncidents")]
    while pages[-1].next_page_token:
        pages.append(model.read("ListIncidents", page_token=pages[-1].next_page_token))
    incidents = [incident for page in pages for incident in page.incidents]
    alerts = [alert for incident in incidents for alert in incident.alerts]
    ids = [alert.id for alert in sorted(alerts, key=lambda alert: -alert.size)]
    blamed, mechanisms = {alert.node for alert in alerts}, monitors.mechanism
    nodes = sorted(
        mechanisms, key=lambda node: (node not in blamed, -mechanisms[node].evidence, node)
    )[:_MOST_NODES]
    versions = model.read("ListVersions", after_version=described.version - 1).versions
    return {
        "model": _as_json(described),
        "monitors": _as_json(monitors),
        "incidents": [_as_json(incident) for incident in incidents],
        "versions": [_as_json(version) for version in versions],
        "histories": [(n, _as_json(model.read("GetMonitorHistory", node=n))) for n in ("", *nodes)],
        "tables": [
            (node, _as_json(model.read("GetTable", node=node, page_size=_MOST_CONFIGURATIONS)))
            for node in nodes
        ],
        "changes": [(str(n), _reply(model, "GetChange", n)) for n in ids[:_MOST_CHANGES]],
        "traces": [(str(n), _reply(model, "GetTrace", n)) for n in (0, *ids[:_MOST_TRACES])],
    }


def _reply(model: Model, method: str, alert: int) -> dict[str, Any]:
    try:
        return {"reply": _as_json(model.read(method, alert=alert))}
    except (InvalidArgumentError, NotFoundError) as error:
        return {"refusal": str(error)}


def _as_json(message: Any) -> dict[str, Any]:
    return MessageToDict(message, always_print_fields_with_no_presence=True)
