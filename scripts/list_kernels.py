"""Write the list of kernels, with their types, that `prequent compile` follows."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from pkgutil import resolve_name

from kernel_uses import WORK

from prequent.cli.kernels.ahead import USES
from prequent.cli.kernels.signatures import to_json

ROOT = Path(__file__).resolve().parent.parent
_KERNEL = re.compile(r"^@(?:lean_)?kernel\ndef (\w+)", re.MULTILINE)


def declared() -> Iterator[str]:
    for package in (ROOT / "server/prequent", ROOT / "plugins/prequent_builtin"):
        for path in sorted(package.rglob("*.py")):
            module = ".".join(path.relative_to(package.parent).with_suffix("").parts)
            yield from (f"{module}:{name}" for name in _KERNEL.findall(path.read_text()))


def cache_log(*uses: str) -> str:
    """Workers call kernels too, and only numba's cache hears from all of them."""
    telling = os.environ | {"NUMBA_DEBUG_CACHE": "1", "PYTHONUNBUFFERED": "1"}
    command = [sys.executable, str(ROOT / "scripts/kernel_uses.py"), *uses]
    return subprocess.check_output(command, env=telling, stderr=subprocess.STDOUT, text=True)


def main() -> None:
    cache_log()  # from here on, only the kernels that Python calls are loaded
    parts, listed = [], set[tuple[str, str]]()
    for use in WORK:
        log, lines = cache_log(use), []
        for name in declared():
            files = resolve_name(name)._cache._cache_file._load_index()
            used = (json.dumps(list(map(to_json, key[0]))) for key in files if files[key] in log)
            if new := sorted(each for each in used if (name, each) not in listed):
                listed.update((name, each) for each in new)
                lines.append(f'  "{name}": [{", ".join(new)}]')
        parts.append(f' "{use}": {{\n' + ",\n".join(lines) + "\n }")
    USES.write_text("{\n" + ",\n".join(parts) + "\n}\n")


if __name__ == "__main__":
    main()
