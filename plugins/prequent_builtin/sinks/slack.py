"""Slack's incoming webhooks, which can post a message but not change one."""

import re
from dataclasses import dataclass, field
from functools import partial
from html import escape
from typing import Any

from prequent.plugin import Page, Pager
from prequent_builtin.sinks.posting import Answer, Receiver, Verdict
from prequent_builtin.sinks.wording import ending, fit

_LONGEST_HEADER, _LONGEST_TEXT = 150, 3000
_ABOUT_THE_MESSAGE = re.compile(r"invalid_(payload|blocks(_format)?|attachments)|no_text")
_ABOUT_THE_WEBHOOK = re.compile(
    r"invalid_token|no_(service(_id)?|team|active_hooks)|team_disabled|action_prohibited"
    r"|channel_(not_found|is_archived)|user_not_found|posting_to_general_channel_denied"
)
_escape = partial(escape, quote=False)  # &, < and >, which make Slack's links and mentions


@dataclass(frozen=True)
class Slack(Pager):
    """Posts to a Slack incoming webhook when an incident opens, and when it ends."""

    url: str = field(default="", repr=False)
    timeout: float = 10.0

    def __post_init__(self) -> None:
        self._receiver.check()

    @property
    def _receiver(self) -> Receiver:
        return Receiver(self.url, "", self.timeout, _judge)

    def send(self, page: Page) -> None:
        if page.action in ("open", "resolve"):
            self._receiver.post(_message(page))


def _message(page: Page) -> dict[str, Any]:
    if page.action == "resolve":
        title = f"Resolved: incident {page.incident} in {page.model}"
        sentence = f"{ending(page)} {page.summary}"
    else:
        title = f"Incident {page.incident} in {page.model} ({page.severity})"
        sentence = page.summary
    blocks = [
        {"type": "header", "text": _plain(title, _LONGEST_HEADER)},
        {"type": "section", "text": _plain(sentence, _LONGEST_TEXT)},
    ]
    if page.link:
        link = f"<{_escape(page.link)}|Open the dashboard>"
        blocks.append(
            {"type": "section", "text": {"type": "mrkdwn", "text": link, "verbatim": True}}
        )
    return {
        "text": fit(f"{title}: {sentence}", _LONGEST_TEXT, _escape),  # for notifications
        "blocks": blocks,
        "mrkdwn": False,
        "unfurl_links": False,
        "unfurl_media": False,
    }


def _plain(text: str, most: int) -> dict[str, object]:
    return {"type": "plain_text", "text": fit(text, most, _escape), "emoji": False}


def _judge(answer: Answer) -> Verdict:
    if answer.status == 400 and _ABOUT_THE_MESSAGE.fullmatch(answer.text):
        return Verdict(is_final=True, hint=answer.text)
    hint = answer.text if _ABOUT_THE_WEBHOOK.fullmatch(answer.text) else ""
    return Verdict(is_final=answer.status == 413, hint=hint)
