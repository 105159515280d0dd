"""MLServer with river's naive Bayes, set up for speed. This runs in MLServer's own environment.

For each number of callers on standard input, it sends every row and prints the calls a second.
"""

import asyncio
import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import grpc
from mlserver import MLModel, types
from mlserver.grpc import dataplane_pb2, dataplane_pb2_grpc
from river import naive_bayes


class RiverModel(MLModel):
    async def load(self) -> bool:
        self._model = naive_bayes.MultinomialNB()
        return True

    async def predict(self, payload: types.InferenceRequest) -> types.InferenceResponse:
        (_, label), *others = json.loads(payload.inputs[0].data[0]).items()
        features = {f"{name}={value}": 1 for name, value in others}
        chance = self._model.predict_proba_one(features).get(label, 0.0)
        self._model.learn_one(features, label)
        output = types.ResponseOutput(name="p", shape=[1], datatype="FP64", data=[float(chance)])
        return types.InferenceResponse(model_name=self.name, outputs=[output])


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def _request(row: dict[str, Any]) -> Any:
    contents = {"bytes_contents": [json.dumps(row).encode()]}
    tensor = {"name": "row", "datatype": "BYTES", "shape": [1], "contents": contents}
    return dataplane_pb2.ModelInferRequest(model_name="river", inputs=[tensor])


def _waiting(stub: Any, rows: list[dict[str, Any]]) -> float:
    started = time.perf_counter()
    for row in rows:
        stub.ModelInfer(_request(row))
    return time.perf_counter() - started


async def _many(address: str, rows: list[dict[str, Any]], callers: int) -> float:
    async with grpc.aio.insecure_channel(address) as channel:
        stub = dataplane_pb2_grpc.GRPCInferenceServiceStub(channel)

        async def caller(share: list[dict[str, Any]]) -> None:
            for row in share:
                await stub.ModelInfer(_request(row))

        await channel.channel_ready()  # connecting is not timed on Prequent's side either
        started = time.perf_counter()
        await asyncio.gather(*(caller(rows[first::callers]) for first in range(callers)))
        return time.perf_counter() - started


def main(folder: Path) -> None:
    rows, port = json.loads((folder / "rows.json").read_text()), _free_port()
    settings = {"host": "127.0.0.1", "grpc_port": port, "http_port": _free_port()}
    settings |= {"parallel_workers": 0, "debug": False, "metrics_endpoint": None}
    (folder / "settings.json").write_text(json.dumps(settings))
    model = {"name": "river", "implementation": "mlserver_peer.RiverModel"}
    (folder / "model-settings.json").write_text(json.dumps(model))
    command = [Path(sys.executable).with_name("mlserver"), "start", folder]
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parent)}
    address, quiet = f"127.0.0.1:{port}", subprocess.DEVNULL
    with subprocess.Popen(
        command, cwd=folder, env=environment, stdout=quiet, stderr=quiet
    ) as process:
        try:
            stub = dataplane_pb2_grpc.GRPCInferenceServiceStub(grpc.insecure_channel(address))
            stub.ServerLive(dataplane_pb2.ServerLiveRequest(), wait_for_ready=True, timeout=60)
            time.sleep(1)  # the model loads just after the server answers
            for callers in map(int, sys.stdin):
                if callers == 1:
                    spent = _waiting(stub, rows)
                else:
                    spent = asyncio.run(_many(address, rows, callers))
                print(len(rows) / spent, flush=True)
        finally:
            process.terminate()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
