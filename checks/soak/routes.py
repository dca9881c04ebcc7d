"""The memory that each route takes with the widest model and table, and the largest bodies."""

import gzip
import io
import json
import os
import re
import wave
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from typing import Any

import numpy as np
import pandas as pd
import requests
import xlsxwriter

from checks.server import ROOT, UNVALIDATED, Json, Server, as_bytes
from checks.soak.installation import Figures, Run
from checks.soak.memory import anonymous_mb, watching

MOST_MB = 300
MOST_HELD_MB = 1000
CLASSES, COLUMNS, REQUEST_CELLS = 1000, 20_000, 1 << 23
GZIP, CSV = {"Content-Encoding": "gzip"}, {"Accept": "text/csv"}
TYPED = {"Parquet": "application/vnd.apache.parquet", "Arrow": "application/vnd.apache.arrow.file"}
AUTOMATION = ("/v1/schedules/", "/v1/webhooks/")
OF_ONE_TASK = ("/forecast", "/anomalies", "/recommend")


@dataclass
class Case:
    """Requests to one route, whose `{...}` parts `values` fill in order."""

    route: str
    what: str
    values: tuple[str, ...] = ()
    body: Callable[[], bytes] = bytes
    query: Json = field(default_factory=dict)
    headers: dict[str, str] = field(default_factory=dict)
    clients: int = 1
    is_held: bool = False
    is_saved: bool = False

    def run(self, server: Server) -> float:
        """The peak of a new process in MB. No answer is read before all of them have begun."""
        method, path = self.route.split()
        for value in self.values:
            path = path[: path.index("{")] + value + path[path.index("}") + 1 :]
        body = self.body()

        def send(_: int) -> requests.Response:
            options: Json = {"params": self.query, "headers": self.headers, "stream": True}
            return server.request(method, path, data=body, **options)

        server.start()
        try:
            server.session.headers["Accept-Encoding"] = "identity"
            with watching(server) as peak, ThreadPoolExecutor(self.clients) as pool:
                for reply in list(pool.map(send, range(self.clients))):
                    assert reply.ok, f"{self.route}, {self.what}: {reply.text}"
                    for _ in reply.iter_content(1 << 20):
                        pass
                if self.is_saved:
                    # This stores the kept predictions, which the kill would lose.
                    server.call("GET", f"/v1/models/{self.values[0]}/monitoring")
            # The quickest requests end before the first reading.
            return max(peak.mb, anonymous_mb(server))
        finally:
            server.kill()


def documented_routes() -> Iterator[str]:
    document = (ROOT / "openapi.yaml").read_text()
    for path, item in re.findall(r"^  (/\S*):\n((?:    .*\n|\n)+)", document, re.MULTILINE):
        for method in re.findall(r"^    (get|post|put|delete):", item, re.MULTILINE):
            yield f"{method.upper()} {path}"


def encoded(value: Any) -> Callable[[], bytes]:
    return lambda: json.dumps(value, separators=(",", ":")).encode()


def listed(start: str, item: str, count: int, end: str) -> Callable[[], bytes]:
    return lambda: (start + ",".join([item] * count) + end).encode()


def packed(body: Callable[[], bytes]) -> Callable[[], bytes]:
    return lambda: gzip.compress(body(), 1)


def tensor(rows: int, width: int, cell: str = "1") -> Callable[[], bytes]:
    head = f'{{"inputs":[{{"name":"all","datatype":"FP64","shape":[{rows},{width}],"data":['
    return listed(head, cell, rows * width, "]}]}")


def recording(frames: int) -> bytes:
    file = io.BytesIO()
    with wave.open(file, "wb") as sound:
        sound.setparams((2, 2, 44_100, frames, "NONE", ""))
        sound.writeframes(np.random.default_rng(0).bytes(4 * frames))
    return file.getvalue()


def workbook(rows: int) -> bytes:
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"constant_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, list("xabcdefghi"))
        for row in range(1, rows):
            sheet.write_row(row, 0, range(row, row + 10))
    return file.getvalue()


class MadeUp:
    """The tables and models that the cases use, stored once."""

    def __init__(self, run: Run, server: Server) -> None:
        draw = np.random.default_rng(run.random.randrange(1 << 32))
        self.run = run
        wide = pd.DataFrame(draw.integers(0, 100, (run.count(1000, 150), COLUMNS)) / 10)
        self.wide = as_bytes(wide.add_prefix("x").rename(columns={"x0": "y"}))
        classes = "".join(f"{at},c{at}\n" for at in range(CLASSES))
        self.classes = ("x,y\n" + classes * run.count(500, 40)).encode()
        x = draw.standard_normal(run.count(200_000, 2000)).round(6)
        noisy = as_bytes(pd.DataFrame({"x": x, "y": x > draw.standard_normal(len(x))}))
        self.long = noisy + noisy.split(b"\n", 1)[1] * run.count(149, 1)
        (run.folder / "wide.csv").write_bytes(self.wide)
        for name, table in [("wide", self.wide), ("classes", self.classes), ("long", self.long)]:
            server.upload(table, name=name)

        def train(name: str, table: Any, algorithm: str, **request: Any) -> Json:
            return server.train(table, model=name, algorithm=algorithm, **UNVALIDATED, **request)

        few = {"max_iterations": 3, "lambda": 1}
        self.job = train("wide", self.wide, "linear", target="y", params=few)["job"]
        train("classes", "x,y\n" + classes * 5, "logistic", target="y", params=few)
        train("line", noisy, "logistic", target="y", features=["x"])
        both = pd.DataFrame(draw.standard_normal((3 * CLASSES, run.count(400, 5))).round(2))
        both = both.add_prefix("x").assign(y=[f"c{at}" for at in range(CLASSES)] * 3)
        train("large", both, "logistic", target="y", params=few)
        shops, days = run.count(2000, 20), pd.date_range("2024-01-01", periods=800).strftime("%F")
        sales = pd.DataFrame({"shop_id": np.tile(range(shops), 800), "day": days.repeat(shops)})
        sales["y"] = draw.poisson(20, len(sales))
        self.newer = as_bytes(sales[300 * shops :])
        server.train(sales[: 300 * shops], model="sales", algorithm="theta", target="y")
        server.train(wide.iloc[:, 1:501].add_prefix("x"), model="odd", task="anomaly")
        events = run.count(2_000_000, 20_000)
        views = pd.DataFrame(draw.integers(0, events // 20, (events, 2)), columns=["user", "item"])
        self.views, ids = as_bytes(views), {"user": "user", "item": "item"}
        train("views", views, "factorisation", task="recommend", params={"iterations": 2}, **ids)
        train("sound", recording(2000), "pca")
        self.export = server.request("GET", "/v1/models/large/export").content
        self.key = server.call("POST", "/v1/keys", json={"name": "a", "scope": "train"})["id"]

    def predictions(self) -> Iterator[Case]:
        run, predict = self.run, "POST /v1/models/{ref}/predict"
        rows, cells = run.count(100_000, 12_000), run.count(REQUEST_CELLS, 10 * COLUMNS)
        many, objects = f"{rows:,} rows, 1,000 classes", listed("[", '{"x":1}', rows, "]")
        instances = listed('{"instances":[', "1", rows, "]}")
        yield Case(predict, f"{many}, gzipped JSON", ("classes",), packed(objects), headers=GZIP)
        yield Case(predict, f"{many}, as CSV", ("classes",), objects, headers=CSV)
        few = listed("[", '{"x":1}', run.count(2000, 600), "]")
        yield Case(predict, "20 such answers, unread", ("classes",), few, clients=20)
        explain = {"explain": "true"}
        some = listed("[", '{"x":1}', run.count(500, 10), "]")
        yield Case(predict, "1,000 classes, explained", ("classes",), some, explain)
        yield Case(predict, "20,000 columns, explained", ("wide",), lambda: self.wide, explain)
        yield Case(predict, "The same as CSV", ("wide",), lambda: self.wide, explain, CSV)
        yield Case(predict, f"{len(self.long) / 1e6:.0f} MB of CSV", ("line",), lambda: self.long)
        yield Case(predict, f"{many}, `top=1`", ("classes",), objects, {"top": 1})
        yield Case(predict, "The long dataset", ("line",), query={"dataset": "long"}, headers=CSV)
        header, line = "x" + "".join(f",x{at}" for at in range(1, 3990)), ",".join("1" * 3990)
        broad = (header + f"\n{line}" * run.count(2600, 100)).encode
        for name, media_type in TYPED.items():
            typed = partial(Case, predict, headers={"Accept": media_type})
            yield typed(f"{many}, as {name}", ("classes",), objects)
            yield typed(f"The long dataset, as {name}", ("line",), query={"dataset": "long"})
            yield typed(f"3,990 columns, as {name}", ("line",), broad)
        stored, arrow = explain | {"dataset": "wide"}, {"Accept": TYPED["Arrow"]}
        yield Case(predict, "20,000 columns, explained, as Arrow", ("wide",), bytes, stored, arrow)
        sound = partial(recording, run.count(16_000_000, 1000))
        yield Case(predict, "Sound", ("sound",), sound, headers={"Accept": "audio/wav"})
        for route in ("POST /v1/models/{ref}:predict", "POST /mlflow/{ref}/invocations"):
            yield Case(route, many, ("classes",), instances)
            texts = listed('{"instances":[', '"1.2345678901"', cells, "]}")
            yield Case(route, f"{cells:,} numbers as text", ("line",), texts, is_held=True)
        detailed = listed('{"params":{"probabilities":true},"inputs":[', "1", rows, "]}")
        yield Case(route, "With all probabilities", ("classes",), detailed)
        yield Case(route, "CSV", ("line",), lambda: self.long[: self.long.rfind(b"\n", 0, 1 << 27)])
        names = ",".join(f'"x{at}":1' for at in range(1, COLUMNS))
        sparse = listed(f'{{"inputs":[{{{names}}},', "{}", cells // COLUMNS - 1, "]}")
        yield Case(route, f"{cells:,} gaps", ("wide",), sparse, is_held=True)
        row = "[" + ",".join("1" * (COLUMNS - 1)) + "]"
        wide = listed('{"instances":[', row, run.count(100, 10), "]}")
        yield Case("POST /v1/models/{ref}:explain", "20,000 columns", ("wide",), wide)
        infer, full = "POST /v2/models/{ref}/infer", tensor(cells, 1, "1.234567890123")
        yield Case(infer, many, ("classes",), tensor(rows, 1))
        yield Case(infer, f"{cells:,} numbers", ("line",), full, is_held=True)
        yield Case(infer, "4 such requests at once", ("line",), full, clients=4, is_held=True)
        versioned, table = "POST /v2/models/{ref}/versions/{version}/infer", cells // COLUMNS
        yield Case(versioned, "20,000 columns", ("wide", "1"), tensor(table, COLUMNS - 1))
        forecast, far = "/v1/models/{ref}/forecast", {"horizon": 1000, "intervals": 0.9}
        yield Case(f"GET {forecast}", "1,000 periods of each series", ("sales",), query=far)
        newer = partial(bytes, self.newer)
        yield Case(f"POST {forecast}", "500 new periods of each", ("sales",), newer, is_held=True)
        anomalies, recommend = "GET /v1/models/{ref}/anomalies", "GET /v1/models/{ref}/recommend"
        yield Case(anomalies, "1,000 rows of 500 columns", ("odd",), query={"n": 1000})
        yield Case(predict, "Anomalies, explained", ("odd",), bytes, explain | {"dataset": "wide"})
        yield Case(recommend, "10,000 items", ("views",), query={"user": 1, "n": 10_000})
        yield Case(predict, "Each user's items", ("views",), lambda: self.views)
        evaluate = "POST /v1/models/{ref}/evaluate"
        yield Case(evaluate, "500 new periods of each series", ("sales",), newer, is_held=True)
        for model, name in [("classes", "classes"), ("wide", "wide"), ("line", "long")]:
            file = getattr(self, name)
            lines = file.count(b"\n") - 1
            yield Case(evaluate, f"`{name}`, {lines:,} rows", (model,), query={"dataset": name})
            yield Case(evaluate, "The same as a body", (model,), partial(bytes, file))
        unlabelled = partial(self.long.replace, b"x,y", b"x,z", 1)
        yield Case(evaluate, "The long CSV without its target", ("line",), unlabelled)

    def reads(self) -> Iterator[Case]:
        """Every `GET` of the OpenAPI document, on the widest things that it can name."""
        for path in (route[4:] for route in documented_routes() if route.startswith("GET ")):
            first: Json = {"wide": "20,000 columns"}
            if path.startswith("/v1/jobs/"):
                first = {self.job: "20,000 columns"}
            elif "{" not in path:
                first = {"": ""}
            elif path.startswith(AUTOMATION) or path.endswith(OF_ONE_TASK):
                continue
            elif "/datasets" not in path:
                first["classes"] = "1,000 classes"
            second = ["volume.svg" if "/monitoring/" in path else "cost.svg"] * (
                "{file}" in path
            ) + ["1"] * ("{version}" in path)
            query = {"limit": 1000} if path.endswith("/rows") else {}
            query |= {"id": 1} if path.endswith("/predictions") else {}
            for value, what in first.items():
                values = (value, *second) if value else ()
                yield Case(f"GET {path}", what, values, query=query)
        export, size = "GET /v1/models/{ref}/export", f"{len(self.export) / 1e6:.0f} MB"
        yield Case(export, f"A model of {size}", ("large",), is_held=True)
        yield Case("GET /v1/models/{ref}", "Its report", ("large",), is_held=True)
        yield Case("GET /v1/models/{ref}", "4 at once", ("large",), clients=4, is_held=True)
        yield Case(export, "As ONNX", ("large",), query={"format": "onnx"}, is_held=True)

    def changes(self, files: str) -> Iterator[Case]:
        upload, run = "POST /v1/datasets", self.run
        yield Case(upload, "20,000 columns", body=lambda: self.wide)
        yield Case(upload, "Extending it", body=lambda: self.wide, query={"extends": "wide"})
        yield Case(upload, "The long CSV, gzipped", body=packed(lambda: self.long), headers=GZIP)
        book = workbook(run.count(500_000, 100))
        yield Case(upload, "A workbook", body=lambda: book, is_held=True)
        yield Case(upload, "4 such workbooks at once", body=lambda: book, clients=4, is_held=True)
        url = encoded({"url": f"{files}/wide.csv"})
        yield Case("POST /v1/datasets/import", "20,000 columns", body=url)
        yield Case("POST /v1/models/import", "That model", body=lambda: self.export, is_held=True)
        centres = {"k": 25, "initial": [[0] * COLUMNS] * 25}
        job = encoded({"dataset": "wide", "algorithm": "kmeans", "params": centres})
        yield Case("POST /v1/jobs", "500,000 numbers as starting centres", body=job)
        alias = "/v1/models/{name}/aliases/{alias}"
        yield Case(f"PUT {alias}", "20,000 columns", ("wide", "a"), encoded({"version": 1}))
        yield Case(f"DELETE {alias}", "", ("wide", "a"))
        yield Case("POST /v1/keys", "", body=encoded({"name": "b", "scope": "train"}))
        yield Case("POST /v1/projects", "", body=encoded({"name": "a"}))
        yield Case("DELETE /v1/projects/{name}", "", ("a",))
        yield Case("PUT /v1/models/{ref}/notes", "", ("wide",), encoded({"tags": ["a"]}))
        keeping = encoded({"id": "id", "rows": True})
        yield Case("PUT /v1/models/{name}/monitoring", "", ("line",), keeping)
        ids = range(run.count(1_000_000, 1000))
        labelled = ("id,x,y\n" + "".join(f"customer-{at},1,True\n" for at in ids)).encode
        many = f"{len(ids):,} rows"
        yield Case(
            "POST /v1/models/{ref}/predict", f"{many}, kept", ("line",), labelled, is_saved=True
        )
        yield Case("POST /v1/models/{name}/outcomes", many, ("line",), labelled)
        yield Case("GET /v1/models/{name}/monitoring", "With those outcomes", ("line",))
        yield Case("POST /v1/datasets/import", "Those rows", body=encoded({"model": "line"}))
        kept = {"id": "customer-1"}
        yield Case("DELETE /v1/models/{name}/predictions", "", ("line",), query=kept)
        yield Case("DELETE /v1/keys/{id}", "", (self.key,))
        yield Case("DELETE /v1/models/{ref}", "20,000 columns", ("wide",), query={"all": "true"})
        yield Case("DELETE /v1/datasets/{ref}", "The long one", ("long",))


def automation(server: Server, files: str) -> Iterator[Case]:
    """It makes what the cases name on `server`, which must be running."""
    plan = {"cron": "@yearly", "import": {"url": f"{files}/wide.csv"}, "paused": True}
    server.call("POST", "/v1/schedules", json=plan | {"name": "a"})
    run = server.call("POST", "/v1/schedules/a/run")["id"]
    webhook = server.call("POST", "/v1/webhooks", json={"url": files})["id"]
    one = "/v1/schedules/{name}"
    yield Case("POST /v1/schedules", "", body=encoded(plan | {"name": "b"}))
    yield Case(f"PUT {one}", "", ("b",), encoded(plan))
    yield Case(f"GET {one}/runs/{{id}}", "", ("a", run))
    for route in ["GET {}", "GET {}/runs", "POST {}/run", "POST {}/resume", "POST {}/pause"]:
        yield Case(route.format(one), "", ("b",))
    yield Case(f"DELETE {one}", "", ("b",))
    one = "/v1/webhooks/{id}"
    yield Case("POST /v1/webhooks", "", body=encoded({"url": files}))
    for route in ["POST {}/test", "GET {}", "GET {}/deliveries", "POST {}/pause", "POST {}/resume"]:
        yield Case(route.format(one), "", (webhook,))
    yield Case(f"DELETE {one}", "", (webhook,))


def sweep(run: Run) -> Figures:
    files = ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=str(run.folder))
    )
    Thread(target=files.serve_forever, daemon=True).start()
    with Server(run.folder, key="sweep") as server:
        made = MadeUp(run, server)
    # Without workers, a job's memory is not counted as its request's.
    options = ["--workers", "0", "--import-host", "127.0.0.1"]
    # More cores would let more requests run at once.
    cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))
    server = Server(run.folder, *options, key="sweep", launcher=["taskset", "--cpu-list", cores])
    with server:
        waiting = server.submit({"id": "classes"}, target="y")["id"]
        automated = list(automation(server, f"http://127.0.0.1:{files.server_port}"))
    cases = [*made.predictions(), *made.reads(), Case("POST /v1/jobs/{id}/cancel", "", (waiting,))]
    cases += made.changes(f"http://127.0.0.1:{files.server_port}")
    cases += automated
    assert set(documented_routes()) == {case.route for case in cases}, "each route needs a case"
    excesses = []
    for case in cases:
        peak = case.run(server)
        yield f"`{case.route}`", f"{case.what}{' (held whole)' * case.is_held} | {peak:.0f} MB"
        if peak > (MOST_HELD_MB if case.is_held else MOST_MB):
            excesses.append(f"{case.route}, {case.what}")
    files.shutdown()
    assert not excesses, f"These took too much memory: {excesses}"
