"""`kill -9` at random moments, while a project's schedules train and score a model of each task."""

import json
import math
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from threading import Event

import numpy as np
import pandas as pd

from checks.receiver import Reply, answering
from checks.server import Json
from checks.soak.installation import PATIENCE_S, Figures, Installation, Run, eventually
from checks.soak.kills import let_work

ROWS, HORIZON = 280, 7
# Each schedule, its table and its model have one name.
JOBS: dict[str, Json] = {
    "line": {"target": "y", "algorithm": "linear"},
    "sales": {"task": "forecast", "target": "y", "horizon": HORIZON, "algorithm": "seasonal_naive"},
    "odd": {"task": "anomaly"},
    "views": {"task": "recommend", "user": "user", "item": "item", "algorithm": "popular"},
}


def make_source(path: Path) -> None:
    at, draw = np.arange(ROWS), np.random.default_rng(0)
    tables = {
        "line": {"x": at + 0.5, "y": 2 + 2 * at},
        "sales": {"day": pd.date_range("2024-01-01", periods=ROWS).strftime("%F"), "y": at % 7 + 1},
        "odd": {"a": draw.standard_normal(ROWS), "b": draw.standard_normal(ROWS)},
        "views": {"user": at // 4, "item": np.where(at % 4, 1 + at % 23, 0)},
    }
    with closing(sqlite3.connect(path)) as database:
        for name, columns in tables.items():
            pd.DataFrame(columns).to_sql(name, database, index=False)


def check_answer(fitd: Installation, name: str, number: int) -> None:
    """The model must show what was planted in its table. `line` also gets one more outcome."""
    model = f"/v1/models/{name}"
    if name == "sales":
        forecasts = fitd.call("GET", f"{model}/forecast")["forecasts"]
        assert [round(point["prediction"]) for point in forecasts] == [*range(1, HORIZON + 1)]
    elif name == "odd":
        rows = [{"a": 0, "b": 0}, {"a": 9, "b": -9}]
        assert fitd.call("POST", f"{model}/predict", json=rows)["predictions"] == [False, True]
    elif name == "views":
        assert fitd.call("GET", f"{model}/recommend?n=1")["items"][0]["item"] == 0
    else:
        fitd.call("PUT", f"{model}/monitoring", json={"id": "id"})
        row = [{"id": number, "x": 10, "y": 21}]

        def is_matched() -> bool:
            # A kill may lose a prediction, but not an outcome that was acknowledged.
            [answer] = fitd.call("POST", f"{model}/predict", json=row)["predictions"]
            assert math.isclose(answer, 21)
            return bool(fitd.call("POST", f"{model}/outcomes", json=row)["matched"])

        eventually(is_matched)


def keep_running(fitd: Installation, name: str, runs: list[Json], done: Event) -> None:
    while not done.is_set() or len(runs) < 3:
        run = fitd.call("POST", f"/v1/schedules/{name}/run")
        deadline = time.monotonic() + PATIENCE_S
        while run["status"] == "running" and time.monotonic() < deadline:
            run = fitd.call("GET", f"/v1/schedules/{name}/runs/{run['id']}?wait=5")
        assert run["status"] == "succeeded", run
        runs.append(run)
        check_answer(fitd, name, len(runs))


def audit(fitd: Installation, runs: dict[str, list[Json]], told: dict[str, str]) -> Figures:
    """Each run made one version, pruning left only the last run's things, and each job was told."""
    for name, own in runs.items():
        assert fitd.items(f"/v1/schedules/{name}/runs") == own[::-1][:1000]
        assert [run["model"]["version"] for run in own] == [*range(1, len(own) + 1)]
        assert [it["version"] for it in fitd.items(f"/v1/models/{name}/versions")] == [len(own)]
        scored = fitd.call("GET", f"/v1/datasets/{name}-scored")["rows"]
        assert scored == (HORIZON if name == "sales" else ROWS), name
    last = {own[-1][made] for own in runs.values() for made in ("dataset", "scores")}
    assert {dataset["id"] for dataset in fitd.items("/v1/datasets")} == last
    assert fitd.call("GET", "/v1/models/line/monitoring")["outcomes"] == len(runs["line"])
    jobs = sorted(job for own in runs.values() for run in own for job in run["jobs"])
    eventually(lambda: len(told) >= len(jobs), pause_s=0.2)
    assert sorted(told.values()) == jobs
    yield "Runs; their jobs, each told once", f"{sum(map(len, runs.values())):,}; {len(jobs):,}"
    fitd.project = "default"
    assert not fitd.items("/v1/datasets") + fitd.items("/v1/models") + fitd.items("/v1/schedules")


def endure(run: Run, is_fleet: bool) -> Figures:
    kills, done, source = run.count(100, least=5), Event(), run.folder / "source.db"
    make_source(source)
    runs: dict[str, list[Json]] = {name: [] for name in JOBS}
    told: dict[str, str] = {}

    def receive(request: BaseHTTPRequestHandler) -> Reply:
        length = int(request.headers["Content-Length"])
        # A kill may cut a message off.
        if len(body := request.rfile.read(length)) == length:
            told[request.headers["webhook-id"]] = json.loads(body)["data"]["job"]
        return 204, {}, b""

    options = [f"--source=team/dwh=sqlite://{source}", "--import-host", "127.0.0.1"]
    options += ["--max-attempts", "1000", "--lease", "2"]
    with (
        answering(receive) as port,
        Installation(run.folder, is_fleet) as fitd,
        ThreadPoolExecutor(len(JOBS)) as pool,
    ):
        server = fitd.add(*options)
        fitd.call("POST", "/v1/projects", json={"name": "team"})
        fitd.project = "team"
        webhook = {"url": f"http://127.0.0.1:{port}/", "events": ["job.succeeded"]}
        fitd.call("POST", "/v1/webhooks", json=webhook)
        for name, job in JOBS.items():
            schedule = {
                "name": name,
                "cron": "@yearly",
                "paused": True,
                "import": {"source": "dwh", "query": f"SELECT * FROM {name}"},
                "job": job | {"model": name, "promote": True},
                "score": {},
                "prune": {"keep_versions": 1, "keep_datasets": 1},
            }
            fitd.call("POST", "/v1/schedules", json=schedule)
        clients = [pool.submit(keep_running, fitd, name, runs[name], done) for name in JOBS]
        try:
            for _ in range(kills):
                let_work(fitd, clients, run.random)
                fitd.kill(server)
                fitd.revive(server)
        finally:
            done.set()
        for client in clients:
            client.result()
        yield "Kills", f"{kills}"
        yield from audit(fitd, runs, told)


def on_sqlite(run: Run) -> Figures:
    return endure(run, is_fleet=False)


def on_postgres(run: Run) -> Figures:
    return endure(run, is_fleet=True)
