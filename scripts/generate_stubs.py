"""Generate the Python stubs from proto/, or with --check, fail if the committed ones differ."""

import sys
import tempfile
from importlib.resources import files
from pathlib import Path

from grpc_tools import protoc

ROOT = Path(__file__).resolve().parent.parent
STUBS = ROOT / "client" / "prequent_client" / "v1"


def generate() -> dict[str, str]:
    protos = ROOT / "proto"
    includes = ["protoc", f"-I{protos}", f"-I{files('grpc_tools') / '_proto'}"]
    sources = sorted(str(path) for path in protos.rglob("*.proto"))
    with tempfile.TemporaryDirectory() as out:
        messages = [f"--python_out={out}", f"--pyi_out={out}", *sources]
        service = [f"--grpc_python_out={out}", f"{protos}/prequent/v1/service.proto"]
        if protoc.main([*includes, *messages]) or protoc.main([*includes, *service]):
            sys.exit(1)
        # The proto package is prequent.v1, but in Python that name belongs to the server.
        return {
            path.name: path.read_text()
            .replace("from prequent.v1 import", "from prequent_client.v1 import")
            .replace(f"'prequent.v1.{path.stem}'", f"'prequent_client.v1.{path.stem}'")
            for path in Path(out).rglob("*_pb2*")
        }


def main() -> None:
    fresh = generate()
    committed = {path.name: path.read_text() for path in STUBS.glob("*_pb2*")}
    if "--check" in sys.argv:
        if fresh != committed:
            sys.exit("the stubs differ from proto/: run `make generate`")
        return
    for name in committed:
        (STUBS / name).unlink()
    for name, text in fresh.items():
        (STUBS / name).write_text(text)


if __name__ == "__main__":
    main()
