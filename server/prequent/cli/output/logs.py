"""A server's log: one record a line, as text or JSON, with no secret and no forged line in it."""

import json
import logging
import re
from collections.abc import Iterable
from datetime import UTC, datetime

from prequent.cli.output.terminal import printable
from prequent.declarations import declared
from prequent.service.plugin_settings import spellings
from prequent.service.settings import Settings
from prequent.store.locations import to_url
from prequent.store.tokens import SECRET

_STANDARD = {*vars(logging.makeLogRecord({})), "message", "asctime", "color_message"}
_SECRET_OPTION = re.compile(
    r"""(?:token|password|secret|url|key)=(?:"([^"]*)"|'([^']*)'|([^\s"'&]+))""", re.I
)
_HIDDEN = "<secret>"


def start(settings: Settings, secrets: Iterable[str] = ()) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(Formatter(settings, secrets))
    logging.basicConfig(handlers=[handler])
    logging.captureWarnings(True)
    logging.getLogger("prequent").setLevel(logging.INFO)


class Formatter(logging.Formatter):
    """A record's `extra` values are its fields."""

    def __init__(self, settings: Settings, named_secrets: Iterable[str] = ()) -> None:
        super().__init__()
        self._is_json = settings.log_format == "json"
        # No message should hold these. This is for the ones that plugins and libraries write.
        secrets = [settings.admin_token.strip(), to_url(settings.db).password or "", *named_secrets]
        for name, setting in declared(Settings).items():
            if setting.is_secret:
                secrets += map("".join, _SECRET_OPTION.findall(getattr(settings, name)))
        self._secrets = sorted(set().union(*map(spellings, secrets)), key=len, reverse=True)

    def format(self, record: logging.LogRecord) -> str:
        head = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "message": self._safe(record.getMessage()),
        }
        fields = {
            name: value if isinstance(value, int) else self._safe(str(value))
            for name, value in vars(record).items()
            if not (name in _STANDARD or name in head or value in (None, ""))
        }
        trace = self._safe(self.formatException(record.exc_info)) if record.exc_info else ""
        if self._is_json:
            return json.dumps(head | fields | ({"exception": trace} if trace else {}))
        line = "{time} {level} {logger}: {message}".format_map(head)
        line += "".join(f" {name}={json.dumps(value)}" for name, value in fields.items())
        return "\n    | ".join(map(printable, (line, *trace.splitlines())))

    def _safe(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, _HIDDEN)
        return SECRET.sub(_HIDDEN, text)
