import re
from dataclasses import asdict, dataclass, field
from typing import ClassVar

from prequent.plugin import AlertEvent, Sink
from prequent_builtin.sinks.posting import CALLS_AT_ONCE, Answer, Receiver, Verdict

_ABOUT_THE_BODY = (400, 409, 413, 422)
# Some servers answer 400 to plain HTTP on a TLS port, to a wrong host or to a wrong token.
_ABOUT_THE_SETTING = re.compile(
    r"plain HTTP|HTTP request to an HTTPS|SSL certificate|unauthori[sz]ed"
    r"|(invalid|missing|bad|wrong|expired)[ _-]?(token|api[ _-]?key|credential|auth|host)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Webhook(Sink):
    """POSTs each event as JSON to `url`, with an Idempotency-Key header."""

    url: str = field(default="", repr=False)
    token: str = field(default="", repr=False)
    timeout: float = 10.0
    calls_at_once: ClassVar[int] = CALLS_AT_ONCE

    def __post_init__(self) -> None:
        self._receiver.check()

    @property
    def _receiver(self) -> Receiver:
        return Receiver(self.url, self.token, self.timeout, _judge, is_api=False)

    def deliver(self, event: AlertEvent) -> None:
        self._receiver.post(asdict(event), {"Idempotency-Key": event.key})


def _judge(answer: Answer) -> Verdict:
    if answer.status == 400 and _ABOUT_THE_SETTING.search(answer.text):
        return Verdict(hint="check the url and token")
    return Verdict(is_final=answer.status in _ABOUT_THE_BODY)
