"""Run a page of the manual as its reader would.

An `sh` block is run, and a `text` block after it quotes its output, with `...` for what is left
out. Any other block whose first line is `# NAME` is saved under that name.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from tests.support import lacking

ROOT = Path(__file__).parents[1]


def program(name):
    return shutil.which(name) or lacking(f"{name} is not on PATH")


class Reader:
    """A shell in `folder`, whose pip installs offline into `site`, and nowhere else."""

    def __init__(self, folder):
        self.folder, self.site, self.variables = folder, folder / "site", {}
        offline = ["--quiet", "--no-index", "--no-build-isolation", "--target", str(self.site)]
        pip = f'{shlex.quote(sys.executable)} -m pip "$@" {shlex.join(offline)}'
        self._prelude = f"pip() {{ {pip}; }}\n"

    @property
    def python_path(self):
        return os.pathsep.join(filter(None, [str(self.site), os.environ.get("PYTHONPATH")]))

    def run(self, script, may_fail=False):
        """What the commands print, on stdout and stderr."""
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        done = subprocess.run(
            ["bash", "-ec", self._prelude + script],
            cwd=self.folder,
            env=os.environ | {"PATH": path, "PYTHONPATH": self.python_path} | self.variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=600,
        )
        assert bool(done.returncode) == may_fail, f"{script}\n{done.stdout}"
        return done.stdout

    def follow(self, page, stand_ins=None, addresses=None, only=""):
        """Run the blocks that start with `only`, and give all their output.

        `stand_ins` maps the start of a block to a function that is called in its place, and
        `addresses` maps the page's addresses to the test's.
        """
        text = (ROOT / "docs" / page).read_text()
        for theirs, ours in (addresses or {}).items():
            text = text.replace(theirs, ours)
        blocks = re.findall(r"^```(\w+)\n(.*?)^```$", text, re.DOTALL | re.MULTILINE)
        output = ""
        for (kind, body), (next_kind, quote) in zip(blocks, [*blocks[1:], ("", "")], strict=True):
            if not body.startswith(only):
                continue
            if found := [do for start, do in (stand_ins or {}).items() if body.startswith(start)]:
                found[0]()
            elif kind == "sh":
                assert "https://" not in body, f"a download needs a stand-in:\n{body}"
                for ours in (addresses or {}).values():
                    assert ours in body, f"this would reach another server:\n{body}"
                quote = quote if next_kind == "text" else "...\n"
                printed = self.run(body, may_fail=quote.startswith("prequent: "))
                assert is_quoted(printed, quote), f"{body}\nprints\n{printed}\nand not\n{quote}"
                output += printed
            elif kind != "text" and (named := re.match(r"# (\S+)\n", body)):
                path = self.folder / named[1]
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(body)
        return output


def is_quoted(printed, quote):
    """Whether the quote is all that was printed, but for its gaps and the width of white space."""
    parts = (re.escape(" ".join(part.split())) for part in quote.split("..."))
    return re.fullmatch(".*".join(parts), " ".join(printed.split())) is not None
