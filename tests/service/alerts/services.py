"""Stand-ins on loopback for Slack and PagerDuty, which hold requests to those services' rules."""

import json
import re
import threading
import time
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ROUTING_KEY = "0123456789abcdef0123456789abcdef"
DASHBOARD = "https://prequent.example/ops"


class Service(ThreadingHTTPServer):
    """`intercept` may take a body and give a status, headers and text in place of the answer."""

    path = "/"

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}{self.path}"
        self.requests, self.times, self.accepted = [], [], []
        self.intercept = lambda body: None
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def server_close(self):
        self.shutdown()
        super().server_close()

    def answer(self, path, raw):
        self.accepted.append(json.loads(raw))
        return 200, {}, ""


class Slack(Service):
    path = "/services/T0000/B0000/hunter2secret"

    def answer(self, path, raw):
        if path != self.path:
            return 403, {}, "invalid_token"
        message = json.loads(raw)
        if not message.get("text") and not message.get("blocks"):
            return 400, {}, "no_text"
        blocks = message.get("blocks", [])
        if len(blocks) > 50 or not all(map(_is_block, blocks)):
            return 400, {}, "invalid_blocks"
        self.accepted.append(message)
        return 200, {"Content-Type": "text/html"}, "ok"

    @property
    def titles(self):
        return [message["blocks"][0]["text"]["text"] for message in self.accepted]

    @staticmethod
    def controls(message):
        """All that Slack could take for a link or a mention."""
        texts = [message["text"], *(block["text"]["text"] for block in message["blocks"])]
        return [control for text in texts for control in re.findall("<(.*?)>", text)]


def _is_block(block):
    text = block["text"]
    most, kinds = {"header": (150, ["plain_text"]), "section": (3000, ["plain_text", "mrkdwn"])}[
        block["type"]
    ]
    allowed = {"type", "text", "emoji" if text["type"] == "plain_text" else "verbatim"}
    return text["type"] in kinds and text.keys() <= allowed and 1 <= len(text["text"]) <= most


class PagerDuty(Service):
    path = "/v2/enqueue"

    def __init__(self):
        self.alerts = []
        """Each time that someone was paged."""
        super().__init__()

    def answer(self, path, raw):
        event = json.loads(raw)
        if path != self.path:
            return 404, {}, "Not Found"
        if event.get("routing_key") != ROUTING_KEY:
            return 400, {}, "Invalid routing key"
        if len(raw) > 512_000 or not _is_event(event):
            return self.INVALID
        key, action = event["dedup_key"], event["event_action"]
        alert = next(
            (a for a in self.alerts if a["key"] == key and a["status"] != "resolved"), None
        )
        if action == "trigger" and not alert:
            self.alerts.append({"key": key, "status": "triggered", **event})
        elif action != "trigger" and alert:
            alert["status"] = f"{action}d"
        self.accepted.append(event)
        return 202, {}, json.dumps({"status": "success", "dedup_key": key})

    INVALID = (400, {}, '{"status":"invalid event","message":"Event object is invalid"}')

    @property
    def statuses(self):
        return [alert["status"] for alert in self.alerts]

    @property
    def actions(self):
        return [event["event_action"] for event in self.accepted]


def _is_event(event):
    if not 1 <= len(event.get("dedup_key", "")) <= 255:
        return False
    if event["event_action"] != "trigger":
        return event["event_action"] in ("acknowledge", "resolve")
    payload = event["payload"]
    return (
        1 <= len(payload["summary"]) <= 1024
        and payload["source"]
        and payload["severity"] in ("critical", "error", "warning", "info")
        and datetime.fromisoformat(payload["timestamp"]).tzinfo
        and isinstance(payload["custom_details"], dict)
        and all(link["href"] for link in event.get("links", []))
    )


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, raw = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        server.times.append(time.monotonic())
        server.requests.append(body := json.loads(raw))
        if self.headers["Content-Type"] == "application/json":
            status, headers, text = server.intercept(body) or server.answer(self.path, raw)
        else:
            status, headers, text = 400, {}, "invalid_payload"
        self.send_response_only(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text.encode())
