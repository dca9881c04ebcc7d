"""Requests to a server: one at a time, as many as it takes with wrk, or at a steady rate."""

import gc
import json
import os
import re
import subprocess
import time
from contextlib import closing
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path

import numpy as np

from benches.measure import Run

CORES = sorted(os.sched_getaffinity(0))
ON_SERVER_CORE = ["taskset", "-c", str(CORES[0])]
ON_CLIENT_CORE = ["taskset", "-c", str(CORES[-1])]

POSTING = """
wrk.method = "POST"
wrk.body = io.open("body", "rb"):read("*a")
wrk.headers["Content-Type"] = "{content_type}"
"""


@dataclass(frozen=True)
class Body:
    content: bytes
    content_type: str = "application/json"


def as_json(value: object) -> Body:
    return Body(json.dumps(value, separators=(",", ":")).encode())


def connect(url: str) -> closing[HTTPConnection]:
    connection = HTTPConnection(url.removeprefix("http://"))
    connection.connect()
    return closing(connection)


def exchange(connection: HTTPConnection, path: str, body: Body | None = None) -> bytes:
    """A POST, or a GET without a body. It is for timing, to which `requests` would add 1 ms."""
    if body:
        connection.request("POST", path, body.content, {"Content-Type": body.content_type})
    else:
        connection.request("GET", path)
    response = connection.getresponse()
    answer = response.read()
    if response.status >= 300:
        raise RuntimeError(answer.decode())
    return answer


def seconds_of_load(run: Run) -> int:
    return 3 if run.scale >= 1 else 1


def requests_per_second(run: Run, url: str, body: Body | None = None, script: str = "") -> float:
    """With 16 connections. `script` is more Lua for wrk."""
    if body:
        (run.folder / "body").write_bytes(body.content)
        script = POSTING.format(content_type=body.content_type) + script
    (run.folder / "load.lua").write_text(script)
    command = [*ON_CLIENT_CORE, "wrk", "-t1", "-c16", f"-d{seconds_of_load(run)}s"]
    command += ["--timeout", "60s", "--script", "load.lua", url]
    report = subprocess.check_output(command, cwd=run.folder, text=True)
    found = re.search(r"Requests/sec:\s*([\d.]+)", report)
    if not found or not float(found[1]) or "Non-2xx" in report or "Socket errors" in report:
        raise RuntimeError(f"Requests to {url} failed:\n{report}")
    return float(found[1])


def latencies(url: str, path: str, body: Body, rate: int, seconds: int) -> np.ndarray:
    """Each counts from when its request was due, so a stall also counts against those behind it."""
    taken = []
    # With the peers' libraries loaded, a full collection would stop this client for over 100 ms.
    gc.freeze()
    with connect(url) as connection:
        for due in time.perf_counter() + np.arange(rate * seconds) / rate:
            time.sleep(max(0, due - time.perf_counter()))
            exchange(connection, path, body)
            taken.append(time.perf_counter() - due)
    gc.unfreeze()
    return np.array(taken)


def stolen_seconds() -> float:
    """The processor time that the host has kept from this virtual machine so far."""
    return int(Path("/proc/stat").read_text().split()[8]) / os.sysconf("SC_CLK_TCK")
