"""Rows for the command line, the pages, and a server that holds many models."""

import secrets
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from benches import peer_servers, serving
from benches.data import Target, draw
from benches.load import ON_SERVER_CORE, Body, connect, exchange, requests_per_second
from benches.measure import Row, Run, restart, timed
from benches.results import Measure, Result
from checks.server import BINARY, Server, memory_mb, reference

# Makes wrk ask each of the models in turn.
IN_TURN = """
local asked, turn = {{}}, 0
init = function()
  for at = 1, {models} do asked[at] = wrk.format(nil, "/v1/models/m" .. at .. "/predict") end
end
request = function() turn = turn % {models} + 1; return asked[turn] end
"""


def command_line(run: Run) -> dict[str, Result]:
    """Whole commands, from a CSV file. fitd's server is running already; Python has to start."""
    data = draw(run.random, run.rows(200_000), 20, Target(2))
    table = pa.Table.from_pandas(data.training_rows(0, data.rows).round(6), preserve_index=False)
    csv.write_csv(table, run.folder / "rows.csv")
    serving.save_onnx(run.folder, data, serving.train_peer(data))

    def measure(who: str, command: list[str], env: dict[str, str] | None = None) -> Measure:
        call = partial(subprocess.run, command, cwd=run.folder, env=env, capture_output=True)
        seconds, _ = run.best_time(partial(call, check=True))
        if "predict" not in command:
            return Measure(who, seconds)
        predicted = pd.read_csv(run.folder / "out.csv", usecols=["prediction"])["prediction"]
        return Measure(who, seconds, np.mean(predicted == data.truth[: data.rows]))

    commands = {
        "train": "train rows.csv -t y -a logistic -m bench --validation none",
        "predict": "predict bench rows.csv -o out.csv",
    }
    script, results = [sys.executable, str(peer_servers.SERVERS / "script.py")], {}
    with run.server() as server:
        for action, arguments in commands.items():
            ours = measure("fitd", [str(BINARY), *arguments.split()], server.client_environment())
            peers = (
                []
                if run.skips_peers
                else [measure("a Python script", [*script, action, "rows.csv"])]
            )
            work = f"`fitd {action}`, {data.shape}"
            results[f"-{action}"] = Result(work, "s", ours, peers)
    return results


def pages(run: Run) -> dict[str, Result]:
    data = draw(run.random, run.rows(100_000), 20, Target(0))
    with run.server(ON_SERVER_CORE) as server:
        model = server.train(data.upload(server, run.folder), target="y", algorithm="linear")
        restart(server)
        (run.folder / "page.html").write_bytes(server.request("GET", "/").content)
        predicted = server.predict(model, data.test.head(1000))["predictions"]
        np.save(run.folder / "points.npy", [data.test_truth[:1000], predicted])
        plot = f"/v1/models/{reference(model)}/plots/predicted_vs_actual.svg"
        paths = {"-front": ("/", "/"), "-plot": (plot, "/plot.svg")}

        def measure(who: str, url: str, pid: int) -> Measure:
            return Measure(who, requests_per_second(run, url), memory_mb=memory_mb(pid))

        results = {}
        with peer_servers.fastapi(run.folder, "FastAPI", "showing", ON_SERVER_CORE) as peer:
            for name, (path, peer_path) in paths.items():
                ours = measure("fitd", server.url + path, server.process.pid)
                theirs = measure(peer.name, peer.url + peer_path, peer.pid)
                work = (
                    "the front page" if path == "/" else "a scatter plot; matplotlib for the peer"
                )
                results[name] = Result(work, "/s", ours, [theirs])
    return results


def first_requests(server: Server, count: int, body: Body) -> float:
    """Asks each model once, which loads it, and gives the mean seconds that this took."""
    paths = [f"/v1/models/m{at + 1}/predict" for at in range(count)]
    with connect(server.url) as connection:
        return sum(timed(partial(exchange, connection, path, body))[0] for path in paths) / count


def crowded(run: Run) -> dict[str, Result]:
    """The peer holds a single model, since a session for each would only slow it."""
    count, data, load = run.rows(10_000, least=50), serving.draw_for(run), serving.Load(1)
    request = {"target": "y", "algorithm": "logistic", "validation": {"method": "none"}}
    with run.server() as server:
        dataset = data.upload(server, run.folder, 1000)
        with ThreadPoolExecutor(8) as pool:
            names = (f"m{at + 1}" for at in range(count))
            jobs = pool.map(lambda name: server.submit(dataset, 30, model=name, **request), names)
            if any(job["status"] != "succeeded" for job in jobs):
                raise RuntimeError("A job did not succeed.")
        server.command = [*ON_SERVER_CORE, *server.command]
        starting = restart(server)
        body, script = serving.named_fields(data.test.head(1)), IN_TURN.format(models=count)
        loading = first_requests(server, count, body)
        rate = requests_per_second(run, server.url, body, script)
        ours = Measure("fitd", rate, memory_mb=memory_mb(server.process.pid))
        with connect(server.url) as connection:
            lists = (f"/v1/{kind}?limit=50" for kind in ("jobs", "models"))
            listing = max(run.best_time(partial(exchange, connection, path))[0] for path in lists)
    held, peers = f"{count:,} models and jobs", serving.measure_peers(run, data, load)
    return {
        "-predict": Result(f"1 row to each of {count:,} models in turn", "/s", ours, peers),
        "-load": Result(f"a model's first request among {held}", "s", Measure("fitd", loading)),
        "-list": Result(f"a page of 50 among {held}", "s", Measure("fitd", listing)),
        "-start": Result(f"starting with {held}", "s", Measure("fitd", starting)),
    }


def projects(run: Run) -> Result:
    """The peer is the same server, before it had the other projects."""
    count, data = run.rows(1000, least=10), serving.draw_for(run)
    body, key = serving.named_fields(data.test.head(1)), secrets.token_hex(16)
    with Server(run.folder, key=key, launcher=ON_SERVER_CORE) as server:
        serving.train_fitd(run, server, data)

        def rate() -> float:
            secret = server.call("POST", "/v1/keys", json={"name": "app", "scope": "predict"})
            script = f'wrk.headers["Authorization"] = "Bearer {secret["key"]}"'
            return requests_per_second(run, server.url + serving.PREDICT, body, script)

        alone = Measure("fitd with one project", rate())
        for at in range(count):
            server.call("POST", "/v1/projects", json={"name": f"team-{at}"})
            request = {"name": "lead", "scope": "admin", "project": f"team-{at}"}
            server.call("POST", "/v1/keys", json=request)
        ours = Measure("fitd", rate(), memory_mb=memory_mb(server.process.pid))
    return Result(f"1 row with a key, among {count:,} projects", "/s", ours, [alone], 0.9)


def rows() -> Iterator[Row]:
    groups = ("wider", "interfaces")
    yield Row("cli", groups, command_line)
    yield Row("pages", groups, pages)
    yield Row("crowded", groups, crowded)
    yield Row("projects", groups, projects)
