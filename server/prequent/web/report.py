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
from prequent_client.calls.operations import Operation, all_pages, resource
from prequent_client.v1 import (
    alerts_pb2,
    changes_pb2,
    models_pb2,
    monitors_pb2,
    traces_pb2,
    versions_pb2,
)

_MOST_NODES = 100
_MOST_CHANGES, _MOST_TRACES = 100, 20
_MOST_CONFIGURATIONS = 200
_STYLESHEET = re.compile(r'<link rel="stylesheet" href="([^"]+)".*\n')


def render(model: Model, title: str, remarks: Sequence[str]) -> str:
    replies = model._client._run(_gather(resource(model.name)))
    alerts = [alert for incident in replies["incidents"] for alert in incident["alerts"]]
    largest = sorted(alerts, key=lambda alert: -alert["size"])[:_MOST_CHANGES]
    name, ids = resource(model.name), [int(alert["id"]) for alert in largest]
    changes = (changes_pb2.GetChangeRequest(model=name, alert=each) for each in ids)
    traces = (traces_pb2.GetTraceRequest(model=name, alert=n) for n in (0, *ids[:_MOST_TRACES]))
    replies["changes"] = [(str(each.alert), _reply(model, "GetChange", each)) for each in changes]
    replies["traces"] = [(str(each.alert), _reply(model, "GetTrace", each)) for each in traces]
    return _page_with(json.dumps({"title": title, "remarks": remarks, **replies}))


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


def _gather(name: str) -> Operation[dict[str, Any]]:
    """What is keyed by a user's names goes as pairs."""
    model = yield "GetModel", models_pb2.GetModelRequest(name=name)
    monitors = yield "GetMonitors", monitors_pb2.GetMonitorsRequest(model=name)
    pages = yield from all_pages("ListIncidents", alerts_pb2.ListIncidentsRequest(parent=name))
    incidents = [incident for page in pages for incident in page.incidents]
    latest = versions_pb2.ListVersionsRequest(parent=name, after_version=model.version - 1)
    versions = (yield "ListVersions", latest).versions
    blamed = {alert.node for incident in incidents for alert in incident.alerts}
    mechanisms = monitors.mechanism
    nodes = sorted(
        mechanisms, key=lambda node: (node not in blamed, -mechanisms[node].evidence, node)
    )
    histories, tables = [], []
    for node in ["", *nodes[:_MOST_NODES]]:
        past = monitors_pb2.GetMonitorHistoryRequest(model=name, node=node)
        histories.append((node, _as_json((yield "GetMonitorHistory", past))))
    for node in nodes[:_MOST_NODES]:
        table = monitors_pb2.GetTableRequest(model=name, node=node, page_size=_MOST_CONFIGURATIONS)
        tables.append((node, _as_json((yield "GetTable", table))))
    return {
        "model": _as_json(model),
        "monitors": _as_json(monitors),
        "incidents": [_as_json(incident) for incident in incidents],
        "versions": [_as_json(version) for version in versions],
        "histories": histories,
        "tables": tables,
    }


def _reply(model: Model, call: str, request: Any) -> dict[str, Any]:
    def ask() -> Operation[Any]:
        return (yield call, request)

    try:
        return {"reply": _as_json(model._client._run(ask()))}
    except (InvalidArgumentError, NotFoundError) as error:
        return {"refusal": str(error)}


def _as_json(message: Any) -> dict[str, Any]:
    return MessageToDict(message, always_print_fields_with_no_presence=True)
