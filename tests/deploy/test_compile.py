import json
import os
import re
import shutil
import subprocess
import sys

from numba.core.caching import NullCache

from prequent.cli.app import run
from prequent.mechanisms.dirichlet.kernel import learn
from tests.manual import ROOT, Reader


def declared_kernels():
    """Each with its folder, since two modules may have one name."""
    return [
        (path.parent.name, f"{path.stem}.{name}")
        for folder in ("server", "plugins/prequent_builtin")
        for path in (ROOT / folder).rglob("*.py")
        for name in re.findall(r"^@(?:lean_)?kernel\ndef (\w+)", path.read_text(), re.MULTILINE)
    ]


def test_compile_reaches_every_kernel_with_the_types_of_real_calls(tmp_path):
    """By numba's own account of its cache. If this fails, run `make kernels`."""
    reader = Reader(tmp_path)
    reader.variables = {"NUMBA_DEBUG_CACHE": "1", "PYTHONUNBUFFERED": "1"}
    output = reader.run("prequent compile --json")
    real = reader.run(f"{sys.executable} {ROOT / 'scripts' / 'kernel_uses.py'}")
    files, needed = (
        set(re.findall(r"data (?:loaded from|saved to) '([^']+)'", each)) for each in (output, real)
    )
    assert files >= needed

    def versions(folder, kernel):
        return sum(
            bool(re.search(rf"/{folder}[^/]*/(__pycache__/)?{kernel}_\w+-", f)) for f in files
        )

    kernels = declared_kernels()
    assert len(kernels) > 40
    assert not [kernel for folder, kernel in kernels if not versions(folder, kernel)]
    assert versions("monitors", "values._advance") == 1
    assert "searches" in json.loads(output.splitlines()[-1])["compiled"]


def test_a_first_command_compiles_ahead_and_a_second_does_not(tmp_path):
    (script := tmp_path / "first.py").write_text(
        "from prequent.cli.kernels import ahead\n"
        "if __name__ == '__main__':\n"
        "    wanted = ('columns:_count_cuts', 'repeats:_hash_texts')\n"
        "    all_kernels = ahead.uses()['watching'].items()\n"
        "    ahead.uses()['few'] = {k: v for k, v in all_kernels if k.endswith(wanted)}\n"
        "    ahead.CORES = 2\n"
        "    for _ in range(2):\n"
        "        ahead.compile_if_new('few', lambda status, share: print(share))\n"
    )
    variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    output = subprocess.check_output([sys.executable, script], env=variables, text=True)
    assert output.split() == ["0.0", "0.5"]
    assert len(list(tmp_path.rglob("*.nbc"))) == 2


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
