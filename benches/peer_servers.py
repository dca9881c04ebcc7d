"""Starts the Python servers that fitd is measured against, each on a loopback port."""

import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import joblib
import requests

from checks.server import ROOT, environment_of

SERVERS = ROOT / "benches/servers"
UVICORN = ["-m", "uvicorn", "--no-access-log", "--loop", "uvloop", "--http", "httptools"]


@dataclass(frozen=True)
class PeerServer:
    name: str
    url: str
    pid: int


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def own_environment(name: str) -> Path:
    return environment_of(name, SERVERS / f"requirements-{name}.txt")


@contextmanager
def running(
    name: str, command: Sequence[str | Path], folder: Path, port: int, ready: str
) -> Iterator[PeerServer]:
    url, log = f"http://127.0.0.1:{port}", folder / "peer.log"
    env = os.environ | {"MLFLOW_DISABLE_TELEMETRY": "true", "PYTHONPATH": str(ROOT)}
    with log.open("wb") as output:
        process = subprocess.Popen(command, cwd=folder, env=env, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + 300
        while process.poll() is None and time.monotonic() < deadline:
            with suppress(requests.ConnectionError):
                if requests.get(url + ready, timeout=60).ok:
                    break
            time.sleep(0.05)
        else:
            raise RuntimeError(f"{name} did not start:\n{log.read_text()}")
        yield PeerServer(name, url, process.pid)
    finally:
        process.kill()
        process.wait()


@contextmanager
def fastapi(
    folder: Path, name: str, app: str, launcher: Sequence[str] = ()
) -> Iterator[PeerServer]:
    """`app` is a module of `servers/`, which finds its files in `folder`."""
    port = free_port()
    command = [*launcher, sys.executable, *UVICORN, f"--port={port}", f"benches.servers.{app}:app"]
    with running(name, command, folder, port, "/openapi.json") as server:
        yield server


@contextmanager
def mlserver(folder: Path, model: Any, launcher: Sequence[str]) -> Iterator[PeerServer]:
    """At its fastest on one core: no worker processes, metrics, access log or compression."""
    port = free_port()
    joblib.dump(model, folder / "model.joblib")
    settings = {"host": "127.0.0.1", "http_port": port, "grpc_port": free_port(), "debug": False}
    settings |= {"parallel_workers": 0, "metrics_endpoint": None, "gzip_enabled": False}
    (folder / "settings.json").write_text(json.dumps(settings))
    described = {"name": "bench", "implementation": "mlserver_sklearn.SKLearnModel"}
    (folder / "model-settings.json").write_text(json.dumps(described))
    command: list[str | Path] = [*launcher, own_environment("mlserver") / "mlserver", "start", "."]
    with running("MLServer", command, folder, port, "/v2/models/bench/ready") as server:
        yield server


@contextmanager
def mlflow(folder: Path, model: Any, launcher: Sequence[str]) -> Iterator[PeerServer]:
    port = free_port()
    joblib.dump(model, folder / "model.joblib")
    command: list[str | Path] = [*launcher, own_environment("mlflow") / "python", *UVICORN]
    command += [f"--port={port}", "benches.servers.mlflow_scoring:app"]
    with running("MLflow", command, folder, port, "/ping") as server:
        yield server
