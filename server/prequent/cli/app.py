"""The commands, and the one place where a failure becomes a line on stderr and an exit code."""

import gc
import os
import re
import signal
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from prequent.cli import commands
from prequent.cli.commands import tokens
from prequent.cli.listing import GroupedCommands
from prequent.cli.output.terminal import printable
from prequent.cli.registry import registered
from prequent.discovery import import_all
from prequent.errors import PrequentError

_INTERRUPTED, _PIPE_CLOSED = 130, 141
_PASSWORDS = re.compile(r"(\w:/+[^\s:/@]*:)\S*(?=@)|(\b(?:password|pwd)=)[^\s&;]+", re.IGNORECASE)

app = typer.Typer(
    help="Learn a Bayesian network from a stream, and say which mechanism changed, when and how.",
    epilog="`prequent COMMAND --help` gives a command's flags.",
    cls=GroupedCommands,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # Rich's help page takes longer to import than all the rest
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
import_all(commands)
for each in registered():
    app.command(each.name)(each.run)
app.add_typer(tokens.app, name="token")


def _say_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"prequent {version('prequent')}")
        raise typer.Exit


@app.callback()
def _take_common_flags(
    _: Annotated[
        bool, typer.Option("--version", callback=_say_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def run(arguments: Sequence[str]) -> int:
    """Run one command line, and give its exit code."""
    try:
        command = typer.main.get_command(app)
        code = command.main(list(arguments) or ["--help"], "prequent", standalone_mode=False)
        sys.stdout.flush()
    except (KeyboardInterrupt, typer.Abort):
        return _INTERRUPTED
    except BrokenPipeError:
        # Or Python would complain when it flushes again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    except Exception as error:
        message = "; ".join([_explain(error), *getattr(error, "__notes__", ())])
        print(f"prequent: {printable(_without_passwords(message))}", file=sys.stderr)
        return int(getattr(error, "exit_code", 1))
    return int(code or 0)


def _without_passwords(message: str) -> str:
    """A database's URL that is misspelt or misplaced is quoted as a path or a name would be."""
    return _PASSWORDS.sub(r"\1\2***", message)


def _explain(error: Exception) -> str:
    # Typer's usage errors have no public base class.
    if hasattr(error, "format_message"):
        context = getattr(error, "ctx", None)
        path = context.command_path if context else "prequent"
        return f"{error.format_message()} (see `{path} --help`)"
    if isinstance(error, OSError) and error.filename:
        return f"cannot read {error.filename}: {error.strerror}"
    from prequent_client import PrequentError as ClientError

    if isinstance(error, PrequentError | ClientError | OSError):
        return str(error)
    return f"unexpected {type(error).__name__}: {' '.join(str(error).split())}"


def main() -> None:
    # gRPC would log each failure a second time, in its own words.
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    # Its matrices are small, and BLAS's idle threads would spin on the cores that ingest needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # SIGTERM unwinds as Ctrl-C does, so that temporary databases are removed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if reconfigure := getattr(sys.stdout, "reconfigure", None):
        reconfigure(errors="backslashreplace")
    # Imports and searches make many lasting objects, which each collection would walk again.
    gc.set_threshold(50_000)
    code = run(sys.argv[1:])
    gc.freeze()  # and so would the last one
    sys.exit(code)
