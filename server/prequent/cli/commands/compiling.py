"""`prequent compile`."""

from prequent.cli.options import AsJson
from prequent.cli.output.terminal import progress, say, say_json
from prequent.cli.registry import Topic, command
from prequent.errors import InvalidInput


@command(Topic.SERVER)
def compile_(as_json: AsJson = False) -> None:
    """Compile every kernel now, so that no later call waits for it. Needs no server."""
    from prequent.cli.kernels import ahead

    if not ahead.has_a_cache():
        raise InvalidInput("no cache folder is writable; name one in NUMBA_CACHE_DIR")
    with progress("Preparing") as advance:
        ahead.compile_for(uses := list(ahead.uses()), advance)
    if as_json:
        say_json({"compiled": uses})
    else:
        say(f"Compiled the kernels for {', '.join(uses)}.")
