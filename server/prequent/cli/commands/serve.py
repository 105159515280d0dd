"""`prequent serve`."""

import logging
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from prequent.cli.flags import flag_group
from prequent.cli.options import AsJson
from prequent.cli.output.terminal import say, say_json
from prequent.cli.registry import Topic, command
from prequent.declarations import declared
from prequent.errors import PrequentError, counted
from prequent.service.settings import Settings, read_settings

SettingFlags: Any = flag_group(declared(Settings).values())
_logger = logging.getLogger("prequent")


@command(Topic.SERVER)
def serve(
    *,
    config: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            envvar="PREQUENT_CONFIG",
            help="A TOML file of settings, feeds and sinks. `prequent apply` makes its models.",
        ),
    ] = None,
    check: Annotated[
        bool,
        Option("--check", help="Check the settings, secrets, feeds and sinks, and do not start."),
    ] = False,
    flags: SettingFlags,
    as_json: AsJson = False,
) -> None:
    """Run the server until SIGTERM or Ctrl-C.

    Each setting is also a variable and a key of the --config file: --retain-model-mb is
    PREQUENT_RETAIN_MODEL_MB, and retain_model_mb under [server]. A flag overrides a variable, which
    overrides the file. PREQUENT_ADMIN_TOKEN, an admin token of 32 characters or more, has no flag.
    The log goes to stderr.
    """
    # The server handles signals once it is ready. A stop before then is just as clean.
    with suppress(KeyboardInterrupt):
        from prequent.cli.output import logs

        run = partial(_check if check else _serve, as_json=as_json)
        if config:
            _run_from_file(run, config, flags.given())
        else:
            logs.start(settings := read_settings(flags.given()))
            run(settings)


def _run_from_file(run: Callable[[Settings], None], path: Path, flags: dict[str, Any]) -> None:
    from prequent.cli.output import logs
    from prequent.service.config import load
    from prequent.service.plugin_settings import Misconfigured

    config = load(path)
    settings, overridden = config.settings(flags), config.overridden(flags)
    logs.start(settings, config.secrets)
    for name, source in overridden.items():
        what = f"every {name}" if name in config.plugins else f"server.{name}"
        _logger.warning("%s overrides %s in %s", source, what, path)
    try:
        run(settings)
    except Misconfigured as error:
        if error.kind in overridden or error.kind not in config.plugins:
            raise
        raise config.blamed(error) from None
    except PrequentError as error:
        # The server's own checks know a setting only by its flag or its variable.
        words = set(re.findall(r"[\w-]+", str(error)))
        for name, setting in declared(Settings).items():
            is_named = words & {setting.flag, f"PREQUENT_{name.upper()}"}
            if is_named and name in config.server and name not in overridden:
                error.add_note(f"{path} sets that as server.{name}")
        raise


def _check(settings: Settings, as_json: bool) -> None:
    """It opens no database and no port, so it can run beside the server."""
    from prequent.api.auth import tls
    from prequent.api.auth.addresses import Address
    from prequent.api.auth.gate import admin_secret
    from prequent.plugin.registry import Registry
    from prequent.service.alerts import sink_settings
    from prequent.service.feeds import settings as feed_settings

    Address.parse(settings.listen, "--listen")
    if settings.http not in ("", "off"):
        Address.parse(settings.http, "--http")
    if settings.advertise:
        Address.parse(settings.advertise, "--advertise")
    admin_secret(settings)
    tls.check(settings)
    registry = Registry.load()
    feeds = len(feed_settings.configure(settings.feed, registry))
    sinks = len(sink_settings.configure(settings.sink, registry))
    if as_json:
        say_json({"feeds": feeds, "sinks": sinks})
    else:
        say(f"The settings are sound, with {counted(feeds, 'feed')} and {counted(sinks, 'sink')}.")


def _serve(settings: Settings, as_json: bool) -> None:
    from prequent.api import running
    from prequent.api.server import Endpoints

    def announce(endpoints: Endpoints) -> None:
        if as_json:
            say_json({"address": endpoints.grpc, "http": endpoints.http})
        else:
            dashboard = f"\ndashboard at {endpoints.http}" if endpoints.http else ""
            print(f"listening on {endpoints.grpc}{dashboard}", flush=True)

    running.serve(settings, announce)
    _logger.info("stopped")
