"""Tables larger than `--memory-limit`, and the estimates that jobs are admitted by."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import Event, Thread

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv
from sklearn.linear_model import LogisticRegression, Ridge

from checks.server import Json, Refused, Server, memory_mb
from checks.soak.installation import Figures, Run

FEATURES = [f"x{at}" for at in range(40)]
ROW_BYTES = 379
MOST_MB = 500
# The allocator takes memory from the system in huge pages, several for each thread.
ALLOCATOR_MB = 32


@dataclass
class Peak:
    mb: float = 0


def anonymous_mb(server: Server) -> float:
    return memory_mb(server.process.pid, "RssAnon")


@contextmanager
def watching(server: Server) -> Iterator[Peak]:
    """Reads the server's anonymous memory every 5 ms."""
    peak, done = Peak(), Event()

    def watch() -> None:
        while not done.wait(0.005):
            peak.mb = max(peak.mb, anonymous_mb(server))

    watcher = Thread(target=watch)
    watcher.start()
    try:
        yield peak
    finally:
        done.set()
        watcher.join()


class MadeUp:
    """Two distant clouds of rows, with a noisy number `y` and a noisy class `label`."""

    def __init__(self, run: Run, rows: int) -> None:
        draw = np.random.default_rng(run.random.randrange(1 << 32))
        self.cloud = draw.random(rows) < 0.3
        self.x = draw.standard_normal((rows, len(FEATURES)))
        np.add(self.x, 4, out=self.x, where=self.cloud[:, None])
        self.x.round(6, out=self.x)
        weights = draw.standard_normal(len(FEATURES)) / len(FEATURES) ** 0.5
        signal = self.x @ (weights - weights.mean())
        self.y = (5 + signal + draw.standard_normal(rows)).round(6)
        self.label = (signal + draw.logistic(size=rows) > 0).astype(np.int8)

    def write(self, path: Path) -> None:
        with path.open("wb") as file:
            for start in range(0, len(self.y), 100_000):
                rows = slice(start, start + 100_000)
                columns = [*self.x[rows].T, self.y[rows], self.label[rows]]
                table = pa.table(columns, names=[*FEATURES, "y", "label"])
                csv.write_csv(table, file, csv.WriteOptions(include_header=start == 0))

    def error_of(self, model: Json) -> float:
        """The largest difference from a fit with all rows in memory."""
        if "clusters" in model:
            members = np.stack([~self.cloud, self.cloud])
            expected = members @ self.x / members.sum(axis=1, keepdims=True)
            clusters = sorted(model["clusters"], key=lambda cluster: -cluster["size"])
            found = [[cluster["centre"][name] for name in FEATURES] for cluster in clusters]
        else:
            if model["algorithm"] == "linear":
                fit = Ridge(alpha=0, solver="cholesky").fit(self.x, self.y)
            else:
                fit = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-10)
                fit.fit(self.x, self.label)
            expected = np.append(fit.intercept_, fit.coef_)
            found = [coefficient["estimate"] for coefficient in model["coefficients"]]
        return float(np.abs(found - expected).max())


def upload(server: Server, path: Path) -> Json:
    with path.open("rb") as file:
        return server.call("POST", "/v1/datasets", data=iter(lambda: file.read(1 << 20), b""))


def large_table(run: Run) -> Figures:
    requests: dict[str, Json] = {
        "linear": {"target": "y"},
        "logistic": {"target": "label"},
        "kmeans": {"params": {"k": 2}},
        "gaussian_mixture": {"params": {"k": 2}},
    }
    table, path = MadeUp(run, run.count(4_000_000_000, 10**7) // ROW_BYTES), run.folder / "t.csv"
    table.write(path)
    yield "The file", f"{path.stat().st_size / 1e9:.2f} GB, {len(table.y):,} rows"
    with Server(run.folder, "--memory-limit", "300MB", "--threads", "2") as server:
        started = time.monotonic()
        with watching(server) as peak:
            dataset = upload(server, path)
        path.unlink()
        yield "upload", f"{peak.mb:.0f} MB | {time.monotonic() - started:.1f} s | "
        assert peak.mb < MOST_MB
        for algorithm, request in requests.items():
            started = time.monotonic()
            with watching(server) as peak:
                model = server.train(dataset, algorithm=algorithm, features=FEATURES, **request)
            seconds, error = time.monotonic() - started, table.error_of(model)
            yield f"`{algorithm}`", f"{peak.mb:.0f} MB | {seconds:.1f} s | {error:.0e}"
            assert peak.mb < MOST_MB and error < 1e-6


def needed_mb(server: Server, dataset: Json, request: Json) -> float:
    """The estimate that the server's refusal names, or 0 if it admits the job."""
    try:
        server.train(dataset, **request)
    except Refused as refusal:
        found = re.search(r"needs about ([\d.]+) (\w)iB", str(refusal))
        assert found, refusal
        return float(found[1]) * 1024 ** "BKMG".index(found[2]) / 1e6
    return 0


def estimates(run: Run) -> Figures:
    """Each job runs in a new process that just admits it, and that may not grow beyond that."""
    few = {"trees": 10}
    requests: dict[str, Json] = {
        "linear": {"target": "y"},
        "logistic": {"target": "label"},
        "neural_network": {"target": "label", "params": {"epochs": 1}},
        "boosting": {"target": "y", "params": few},
        "forest": {"target": "label", "params": few},
        "svm": {"target": "label", "params": {"kernel": "linear", "c": 1}},
        "kmeans": {"params": {"k": 8, "max_iterations": 5}},
        "gaussian_mixture": {"params": {"k": 2}},
        "pca": {},
        "ica": {"params": {"components": 4}},
    }
    path, rows = run.folder / "table.csv", run.count(500_000, least=2000)
    MadeUp(run, rows).write(path)
    draw, at = np.random.default_rng(0), np.arange(rows)
    days = pd.date_range("2024-01-01", periods=200).strftime("%F")
    sales = {"shop_id": at // 200, "day": days[at % 200], "y": draw.poisson(20, rows)}
    views = {"user": at // 20, "item": draw.zipf(1.3, rows) % 2000}
    with Server(run.folder, "--memory-limit", "1KiB", "--threads", "2") as refusing:
        table = upload(refusing, path)
        jobs = {
            name: (table, request | {"algorithm": name, "features": FEATURES})
            for name, request in requests.items()
        }
        jobs["anomaly"] = table, {"task": "anomaly", "features": FEATURES}
        jobs["forecast"] = refusing.upload(pd.DataFrame(sales)), {"task": "forecast", "target": "y"}
        recommend: Json = {"task": "recommend", "user": "user", "item": "item"}
        jobs["recommend"] = refusing.upload(pd.DataFrame(views)), recommend
        figures = {name: needed_mb(refusing, *job) for name, job in jobs.items()}
    # These are estimated again once their rows have shown how many periods or items there are.
    for name in "forecast", "recommend":
        limit = f"{figures[name] * 1.01}MB"
        with Server(run.folder, "--memory-limit", limit, "--threads", "2") as refusing:
            figures[name] = needed_mb(refusing, *jobs[name]) or figures[name]
    excesses = []
    for name, (dataset, request) in jobs.items():
        limit = f"{figures[name] * 1.01}MB"
        with Server(run.folder, "--memory-limit", limit, "--threads", "2") as server:
            before = anonymous_mb(server)
            with watching(server) as peak:
                server.train(dataset, **request)
        used = max(0, peak.mb - before)
        yield f"`{name}`", f"{figures[name]:.0f} MB | {used:.0f} MB"
        excesses += [name] * (used > figures[name] + ALLOCATOR_MB)
    assert not excesses, f"These used more than their estimates: {excesses}"
