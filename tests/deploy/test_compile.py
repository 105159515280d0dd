import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from pkgutil import resolve_name

from numba.core.caching import NullCache

from prequent.cli.app import run
from prequent.mechanisms.dirichlet.kernel import learn
from tests.manual import ROOT, Reader


def test_compile_reaches_every_kernel_with_the_types_of_real_calls(tmp_path, monkeypatch):
    """By numba's own account of its cache. If this fails, run `make kernels`."""
    reader = Reader(tmp_path)
    reader.variables = {"NUMBA_DEBUG_CACHE": "1", "PYTHONUNBUFFERED": "1"}
    output = reader.run("prequent compile --json")
    real = reader.run(f"{sys.executable} {ROOT / 'scripts' / 'kernel_uses.py'}")
    files, needed = (
        set(re.findall(r"data (?:loaded from|saved to) '([^']+)'", each)) for each in (output, real)
    )
    assert files >= needed

    def versions(name):
        stem = Path(resolve_name(name)._cache._cache_file._index_path).with_suffix("")
        return sum(file.startswith(f"{stem}.") for file in files)

    monkeypatch.syspath_prepend(ROOT / "scripts")
    kernels = list(resolve_name("list_kernels:declared")())
    assert len(kernels) > 40
    assert not [name for name in kernels if not versions(name)]
    assert versions("prequent.monitors.values:_advance") == 1
    assert "searches" in json.loads(output.splitlines()[-1])["compiled"]


_FIRST_COMMAND = """
import multiprocessing, sys
from pkgutil import resolve_name
from prequent.cli.kernels import ahead

if __name__ == "__main__":
    listed = ahead._kernels_for(ahead.WATCHING)
    mine, theirs = names = [k for k in listed if k.endswith(("_count_cuts", "_hash_texts"))]
    ahead.uses()["few"], ahead.CORES = {name: listed[name] for name in names}, 2
    ahead._SLOWEST = sys.argv[1] or mine
    with ahead.compiling_ahead(["few"], lambda status, share: print("compiling")):
        ahead._compile(mine, listed[mine])
        helpers = multiprocessing.active_children()
        for helper in helpers:
            helper.join()
        ahead._compile(theirs, listed[theirs])
    print(len(helpers), "helped", len(resolve_name(theirs).stats.cache_misses), "missed")
"""


def test_a_command_has_help_only_while_a_kernel_is_missing(tmp_path):
    (script := tmp_path / "first.py").write_text(_FIRST_COMMAND)
    variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}

    def command(slowest=""):
        given = [sys.executable, script, slowest]
        return subprocess.check_output(given, env=variables, text=True).splitlines()

    assert command()[-1] == "1 helped 0 missed"
    assert len(list(tmp_path.rglob("*.nbc"))) == 2
    assert command() == ["0 helped 0 missed"]
    # As if a first run had been stopped, when it had compiled only the slowest.
    next(tmp_path.rglob("*_count_cuts*.nbi")).unlink()
    assert command("prequent.monitors.repeats:_hash_texts") == ["compiling", "1 helped 0 missed"]


def test_after_an_interrupt_a_first_command_compiles_no_more(tmp_path):
    script = (
        "from prequent.cli.kernels import ahead\n"
        "ahead.CORES = 1\n"
        "try:\n"
        "    with ahead.compiling_ahead(ahead.WATCHING, print):\n"
        "        raise KeyboardInterrupt\n"
        "finally:\n"
        "    ahead._compile(ahead._SLOWEST, ahead.uses()['watching'][ahead._SLOWEST])\n"
    )
    variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", script], env=variables, capture_output=True)
    assert done.stderr.endswith(b"JobCancelled: the command was interrupted\n")
    assert not list(tmp_path.rglob("*.nbc"))


def test_compiling_with_nowhere_to_keep_it_is_refused(monkeypatch, capsys):
    monkeypatch.setattr(learn, "_cache", NullCache())
    assert run(["compile"]) == 1
    assert "NUMBA_CACHE_DIR" in capsys.readouterr().err


def test_the_entrypoint_hands_the_images_kernels_to_numba(tmp_path):
    """A copy has new file times and a new place, and must still be a hit."""
    image, scratch = tmp_path / "image", tmp_path / "tmp" / "kernels"
    image.mkdir()
    shutil.copy(ROOT / "deploy" / "entrypoint.sh", image)
    (image / "prequent").write_text(
        f"#!{sys.executable}\nimport sys, numba\n"
        "double = numba.njit(cache=True)(lambda x: 2 * x)\n"
        "print(sys.argv[1:], double(1), len(double.stats.cache_hits))\n"
    )
    (image / "prequent").chmod(0o755)

    def start(command, cache):
        given = {"PATH": f"{image}{os.pathsep}{os.environ['PATH']}", "NUMBA_CACHE_DIR": str(cache)}
        return subprocess.check_output(command, env=os.environ | given, text=True, timeout=120)

    assert start(["prequent", "compile"], image / "kernels") == "['compile'] 2 0\n"
    os.utime(image / "prequent", (0, 0))
    assert start([image / "entrypoint.sh", "a b"], scratch) == "['a b'] 2 1\n"
    assert list(scratch.rglob("*.nbc"))
