"""A real fitd process on a loopback port, and the calls that checks and benchmarks make to it."""

import os
import re
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self, TypeAlias
from uuid import uuid4

import pandas as pd
import requests

ROOT = Path(__file__).resolve().parent.parent
BINARY = Path(os.environ.get("FITD_BIN", ROOT / "target/release/fitd")).resolve()
DATA = Path(os.environ.get("FITD_DATA", ROOT.parent / "shared/data")).resolve()
HOUSES, NEW_HOUSES = ROOT / "examples/houses.csv", ROOT / "examples/new-houses.csv"

Json = dict[str, Any]
Table: TypeAlias = Path | bytes | str | pd.DataFrame

UNVALIDATED: Json = {"validation": {"method": "none"}}


class Refused(Exception):
    """The server answered with a problem, or a job ended with one."""

    def __init__(self, problem: Json) -> None:
        super().__init__(problem)
        self.problem = problem


def clean_environment(**extra: str) -> dict[str, str]:
    """This process's environment without any settings for fitd, which could name real stores."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("FITD_")}
    return kept | extra


def environment_of(name: str, requirements: Path) -> Path:
    """The folder of programs of a Python environment whose packages clash with this one's."""
    command: list[str | Path] = [ROOT / "checks/venv", name, requirements]
    return Path(subprocess.check_output(command, text=True).strip()) / "bin"


def as_bytes(table: Table) -> bytes:
    if isinstance(table, pd.DataFrame):
        return table.to_csv(index=False).encode()
    if isinstance(table, Path):
        return table.read_bytes()
    return table.encode() if isinstance(table, str) else table


def reference(model: Json) -> str:
    return f"{model['name']}@{model['version']}"


def all_items(call: Callable[..., Any], path: str) -> list[Json]:
    """Every page of a list. `call` takes what `Server.call` does."""
    found: list[Json] = []
    query = {"limit": 1000}
    while True:
        page = call("GET", path, params=query)
        found += page["items"]
        if page["next_cursor"] is None:
            return found
        query["cursor"] = page["next_cursor"]


def memory_mb(pid: int, gauge: str = "VmHWM") -> float:
    """A process's resident memory: by default its peak, with the files that it has mapped."""
    found = re.search(rf"{gauge}:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())
    assert found
    return int(found[1]) * 1024 / 1e6


class Server:
    """`fitd serve ARGUMENTS` with its data and log in `folder`. It runs inside a `with` block."""

    def __init__(
        self,
        folder: Path,
        *arguments: str,
        key: str | None = None,
        env: Mapping[str, str] | None = None,
        launcher: Sequence[str] = (),
    ) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.data_dir = folder / "data"
        self.log = folder / "server.log"
        self.key = key
        self.url = "http://127.0.0.1:0"
        self.command = [*launcher, str(BINARY), "serve", "--data-dir", str(self.data_dir)]
        self.command += arguments
        self.env = clean_environment(**(env or {}))
        self.session = requests.Session()
        self.session.trust_env = False
        if key:
            self.env["FITD_ADMIN_KEY"] = key
            self.session.headers["Authorization"] = f"Bearer {key}"

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> None:
        """Starts on a free port the first time, and on the same one after that."""
        with self.log.open("ab") as log:
            earlier = log.tell()
            command = [*self.command, "--listen", self.url.removeprefix("http://")]
            self.process = subprocess.Popen(command, env=self.env, stdout=log, stderr=log)
        deadline = time.monotonic() + 60
        while self.process.poll() is None and time.monotonic() < deadline:
            if found := re.search(rb"listening on (http://\S+)\s", self.log.read_bytes()[earlier:]):
                self.url = found[1].decode()
                return
            time.sleep(0.01)
        self.kill()
        raise RuntimeError(f"The server did not start:\n{self.log.read_text()}")

    def stop(self) -> None:
        self.session.close()
        self.process.terminate()
        try:
            self.process.wait(timeout=60)
        finally:
            self.kill()

    def kill(self) -> None:
        """As `kill -9`."""
        self.session.close()
        self.process.kill()
        self.process.wait()

    def request(self, method: str, path: str, **options: Any) -> requests.Response:
        """The answer, whatever its status. `options` are those of `requests`."""
        return self.session.request(method, self.url + path, timeout=900, **options)

    def call(self, method: str, path: str, **options: Any) -> Any:
        """The JSON of a successful answer; any other raises `Refused`."""
        response = self.request(method, path, **options)
        if not response.ok:
            raise Refused(response.json())
        return response.json() if response.content else None

    def upload(self, table: Table, **query: Any) -> Json:
        query = {"name": f"table-{uuid4().hex[:8]}"} | query
        return self.call("POST", "/v1/datasets", params=query, data=as_bytes(table))

    def rows(self, dataset: Json) -> list[Json]:
        return all_items(self.call, f"/v1/datasets/{dataset['id']}/rows")

    def submit(self, dataset: Json, wait: int = 0, **request: Any) -> Json:
        """Queues a job, under a new model name unless one is given."""
        body = {"dataset": dataset["id"], "model": f"model-{uuid4().hex[:8]}"} | request
        return self.call("POST", "/v1/jobs", params={"wait": wait} if wait else {}, json=body)

    def finish(self, job: Json) -> Json:
        """The job once it has ended, however it ended."""
        while job["status"] in ("queued", "running"):
            job = self.call("GET", f"/v1/jobs/{job['id']}", params={"wait": 30})
        return job

    def model_of(self, job: Json) -> Json:
        job = self.finish(job)
        if job["status"] != "succeeded":
            raise Refused(job["error"] or job)
        return self.call("GET", f"/v1/models/{reference(job['model'])}")

    def train(self, data: Json | Table, **request: Any) -> Json:
        """The model that `request` gives on a dataset, or on a table that is uploaded first."""
        dataset = data if isinstance(data, dict) else self.upload(data)
        return self.model_of(self.submit(dataset, wait=30, **request))

    def history(self, model: Json) -> list[Json]:
        return self.call("GET", f"/v1/jobs/{model['job']}/history")["points"]

    def predict(self, model: Json, rows: Json | list[Json] | Table, **query: Any) -> Json:
        body = {"json": rows} if isinstance(rows, dict | list) else {"data": as_bytes(rows)}
        return self.call("POST", f"/v1/models/{reference(model)}/predict", params=query, **body)

    def evaluate(self, model: Json, rows: Table, **query: Any) -> Json:
        path = f"/v1/models/{reference(model)}/evaluate"
        return self.call("POST", path, params=query, data=as_bytes(rows))

    def client_environment(self) -> dict[str, str]:
        """What points the command line and the examples at this server."""
        return clean_environment(FITD_URL=self.url, **({"FITD_KEY": self.key} if self.key else {}))

    def cli(self, *arguments: object, **options: Any) -> subprocess.CompletedProcess[str]:
        """Runs a client command against this server. `options` are those of `subprocess.run`."""
        command = [str(BINARY), *map(str, arguments)]
        env = self.client_environment()
        return subprocess.run(command, env=env, capture_output=True, text=True, **options)
