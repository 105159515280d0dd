"""`prequent compile`."""

import prequent
from prequent.cli.options import AsJson
from prequent.cli.output.terminal import progress, say, say_json
from prequent.cli.registry import Topic, command
from prequent.errors import InvalidInput


@command(Topic.SERVER)
def compile_(as_json: AsJson = False) -> None:
    """Compile every kernel now, so that no later call waits for it. Needs no server."""
    from prequent.cli.precompile import STEPS
    from prequent.mechanisms.dirichlet.kernel import learn

    folder = learn.stats.cache_path  # type: ignore[attr-defined]
    if folder is None:
        raise InvalidInput("no cache folder is writable; name one in NUMBA_CACHE_DIR")
    with progress("Compiling") as advance, prequent.local() as client:
        for done, (name, step) in enumerate(STEPS.items()):
            advance(name, done / len(STEPS))
            step(client)
    if as_json:
        say_json({"compiled": list(STEPS)})
    else:
        say(f"Compiled the kernels for {', '.join(STEPS)}.")
