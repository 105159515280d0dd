"""`prequent serve`."""

import logging
from contextlib import suppress
from typing import Any

from prequent.cli.flags import flag_group
from prequent.cli.options import AsJson
from prequent.cli.output.terminal import say_json
from prequent.cli.registry import Topic, command
from prequent.declarations import declared
from prequent.service.settings import Settings, read_settings

SettingFlags: Any = flag_group(declared(Settings).values())


@command(Topic.SERVER)
def serve(flags: SettingFlags, as_json: AsJson = False) -> None:
    """Run the server until SIGTERM or Ctrl-C.

    Each setting is also a variable, which its flag overrides: --retain-model-mb is
    PREQUENT_RETAIN_MODEL_MB. PREQUENT_ADMIN_TOKEN, an admin token of 32 characters or more, has no
    flag. The log goes to stderr.
    """
    # The server handles signals once it is ready. A stop before then is just as clean.
    with suppress(KeyboardInterrupt):
        _serve(read_settings(flags.given()), as_json)


def _serve(settings: Settings, as_json: bool) -> None:
    from prequent.api import running
    from prequent.api.server import Endpoints
    from prequent.cli.output import logs

    def announce(endpoints: Endpoints) -> None:
        if as_json:
            say_json({"address": endpoints.grpc, "http": endpoints.http})
        else:
            dashboard = f"\ndashboard at {endpoints.http}" if endpoints.http else ""
            print(f"listening on {endpoints.grpc}{dashboard}", flush=True)

    logs.start(settings)
    running.serve(settings, announce)
    logging.getLogger("prequent").info("stopped")
