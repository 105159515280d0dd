"""Write all that is derived from the declared options, the commands and proto/.

With --check, write nothing, and fail if anything is out of date.
"""

import re
import subprocess
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_origin

import typer

from prequent.cli.app import app
from prequent.cli.listing import by_topic, first_sentence
from prequent.declarations import Declaration
from prequent.options import MODEL_OPTIONS

ROOT = Path(__file__).resolve().parent.parent
_CALL_OR_HEADING = re.compile(
    r"((?:^  //.*\n)+)(?:  rpc (\w+)\((.*?)\)\s+returns \((.*?)\)\s*(;|{[^;]*)|$)", re.MULTILINE
)


def keyword_type(option: Declaration) -> str:
    if get_origin(option.type) is tuple:
        return "Iterable[str] | None"
    kind = getattr(option.type, "__name__", str(option.type))
    return f"{kind} | timedelta | None" if option.takes_duration else f"{kind} | None"


def client_keywords() -> str:
    lines = [
        '"""Generated from server/prequent/options.py by `make generate`. Do not edit."""',
        "",
        "from collections.abc import Iterable",
        "from datetime import timedelta",
        "from typing import TypedDict",
        "",
        "",
        "class DeclaredOptions(TypedDict, total=False):",
        '    """',
    ]
    for name, option in MODEL_OPTIONS.items():
        entry = f"{name}: {option.described}"
        lines += textwrap.wrap(entry, 92, initial_indent=" " * 4, subsequent_indent=" " * 8)
    lines += ['    """', ""]
    lines += [f"    {name}: {keyword_type(option)}" for name, option in MODEL_OPTIONS.items()]
    return "\n".join(lines) + "\n"


def option_list() -> Iterator[str]:
    for name, option in MODEL_OPTIONS.items():
        yield f"- `{name}`: {option.described}"


def command_list() -> Iterator[str]:
    commands = typer.main.get_command(app).commands
    for topic, names in by_topic(commands).items():
        yield f"\n### {topic.value}\n"
        for name in names:
            for part, command in getattr(commands[name], "commands", {"": commands[name]}).items():
                yield command_line(f"{name} {part}".strip(), command)


def command_line(name: str, command: Any) -> str:
    words = [name]
    for argument in command.params:
        if argument.param_type_name == "argument":
            word = argument.metavar or argument.name.upper()
            words.append(word if argument.required or word.startswith("[") else f"[{word}]")
    return f"- `{' '.join(words)}`: {first_sentence(command.help)}"


def call_list() -> Iterator[str]:
    """A comment that stands alone within the service is a heading."""
    service = (ROOT / "proto/prequent/v1/service.proto").read_text()
    for comment, name, request, reply, options in _CALL_OR_HEADING.findall(service):
        text = comment.replace("//", " ")
        if not name:
            yield f"\n### {text.strip()}\n"
            continue
        marks = re.findall(r'role[ =:]+"(\w+)"', options)
        if "stream " in request + reply:
            marks.append("stream")
        yield f"- `{name}` ({', '.join(marks)}): {first_sentence(text)}"


def page_with(name: str, lines: Iterator[str]) -> tuple[Path, str]:
    """A page of the manual, with new lines between its two markers."""
    path = ROOT / "docs" / name
    before, _, after = re.split(r"(?m)^<!--/?generated-->$", path.read_text())
    body = "\n".join(lines).strip()
    return path, f"{before}<!--generated-->\n{body}\n<!--/generated-->{after}"


def outputs() -> Iterator[tuple[Path, str]]:
    yield ROOT / "client/prequent_client/calls/declared_options.py", client_keywords()
    yield page_with("client.md", option_list())
    yield page_with("cli.md", command_list())
    yield page_with("api.md", call_list())


def main() -> None:
    stubs = [ROOT / ".venv-stubs/bin/python", ROOT / "scripts/generate_stubs.py", *sys.argv[1:]]
    if code := subprocess.run(stubs).returncode:
        sys.exit(code)
    for path, text in outputs():
        if "--check" not in sys.argv:
            path.write_text(text)
        elif path.read_text() != text:
            sys.exit(f"{path.relative_to(ROOT)} is out of date: run `make generate`")


if __name__ == "__main__":
    main()
