"""Join the dashboard's modules into one script, since a page opened from a file cannot import."""

import json
import posixpath
import re

from prequent.web import STATIC

_IMPORT = re.compile(r'^import (\{[^}]*\}) from "(\.[^"]+)";$', re.MULTILINE)
_EXPORT = re.compile(r"^export ((?:async )?(?:function\*?|const|class) (\w+))", re.MULTILINE)


def bundle(entry: str) -> str:
    """Modules may use only `import { a, b } from` and exported declarations, with no cycles."""
    scripts: dict[str, str] = {}

    def include(path: str) -> None:
        def link(found: re.Match[str]) -> str:
            other = posixpath.normpath(posixpath.join(posixpath.dirname(path), found[2]))
            if other not in scripts:
                include(other)
            return f"const {found[1]} = modules[{json.dumps(other)}];"

        text = _IMPORT.sub(link, (STATIC / path).read_text("utf-8"))
        exports = ", ".join(name for _, name in _EXPORT.findall(text))
        body = _EXPORT.sub(r"\1", text)
        scripts[path] = (
            f"modules[{json.dumps(path)}] = (() => {{\n{body}return {{ {exports} }};\n}})();\n"
        )

    include(entry)
    return "const modules = {};\n" + "".join(scripts.values())
