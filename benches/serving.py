"""Serving rows. Each server has one core, and wrk another."""

import json
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import requests
from skl2onnx import to_onnx
from skl2onnx.common.data_types import FloatTensorType, StringTensorType
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

from benches import peer_servers
from benches.data import Data, Target, draw
from benches.load import (
    ON_SERVER_CORE,
    Body,
    as_json,
    latencies,
    requests_per_second,
    seconds_of_load,
    stolen_seconds,
)
from benches.measure import Row, Run, restart
from benches.peer_servers import PeerServer
from benches.results import Measure, Result
from checks.server import Json, Server, memory_mb

PREDICT = "/v1/models/bench/predict"
INFER = "/v2/models/bench/infer"

# For each model: fitd's algorithm and parameters, and the peer's model of the same size.
MODELS: dict[str, tuple[str, Json, Callable[[], Any]]] = {
    "logistic": ("logistic", {}, LogisticRegression),
    "boosting": (
        "boosting",
        {"trees": 100, "max_leaves": 31, "early_stopping": False},
        partial(GradientBoostingClassifier, max_leaf_nodes=31, max_depth=None, max_features=4),
    ),
    "forest": ("forest", {"trees": 100, "min_rows_per_leaf": 1}, RandomForestClassifier),
    "network": (
        "neural_network",
        {"hidden": [128, 64], "epochs": 10},
        partial(MLPClassifier, (128, 64), max_iter=10),
    ),
    "text": (
        "logistic",
        {"lambda": 1},
        lambda: make_pipeline(TfidfVectorizer(), LogisticRegression()),
    ),
}


def named_fields(rows: pd.DataFrame) -> Body:
    records = rows.to_dict("records")
    return as_json(records if len(records) > 1 else records[0])


def tensor(rows: pd.DataFrame) -> Body:
    data = rows.to_numpy().ravel().tolist()
    return as_json(
        {"inputs": [{"name": "x", "shape": rows.shape, "datatype": "FP64", "data": data}]}
    )


ENCODINGS: dict[str, Callable[[pd.DataFrame], Body]] = {
    "json": named_fields,
    "csv": lambda rows: Body(rows.to_csv(index=False).encode(), "text/csv"),
    "parquet": lambda rows: Body(rows.to_parquet(index=False), "application/octet-stream"),
    "v2": tensor,
    "mlflow": lambda rows: as_json({"dataframe_split": rows.to_dict("split", index=False)}),
}


@dataclass(frozen=True)
class Load:
    rows: int
    protocol: str = "json"
    model: str = "logistic"
    columns: int = 20
    target: float = 1
    # 20 leaves each number as a program would write it.
    decimals: int = 6


def draw_for(run: Run, model: str = "logistic", columns: int = 20) -> Data:
    target = Target(2, curved=model not in ("logistic", "text"))
    kind: Any = "text" if model == "text" else "numbers"
    return draw(run.random, run.rows(10_000), columns, target, kind)


def train_fitd(run: Run, server: Server, data: Data, model: str = "logistic") -> None:
    algorithm, params, _ = MODELS[model]
    request = {"algorithm": algorithm, "params": params, "validation": {"method": "none"}}
    server.train(data.upload(server, run.folder), model="bench", target="y", **request)


def train_peer(data: Data, model: str = "logistic") -> Any:
    # OpenMP threads in this process would hang the peers that later rows fork from it.
    with threadpool_limits(1):
        return MODELS[model][2]().fit(data.for_peer("f32")[0], data.truth[: data.rows])


def save_onnx(folder: Path, data: Data, fitted: Any) -> None:
    names = list(data.features.columns)
    options: dict[Any, Json] = {id(fitted): {"zipmap": False}}
    tensor_type = FloatTensorType
    if data.kind == "text":
        options[TfidfVectorizer], tensor_type = {"locale": "C"}, StringTensorType
    model = to_onnx(fitted, initial_types=[("X", tensor_type([None, len(names)]))], options=options)
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    (folder / "columns.json").write_text(json.dumps(names))


def start_peer(run: Run, data: Data, load: Load) -> tuple[AbstractContextManager[PeerServer], str]:
    """The server, and its path for the load's protocol."""
    fitted = train_peer(data, load.model)
    if load.protocol == "v2":
        return peer_servers.mlserver(run.folder, fitted, ON_SERVER_CORE), INFER
    if load.protocol == "mlflow":
        return peer_servers.mlflow(run.folder, fitted, ON_SERVER_CORE), "/invocations"
    save_onnx(run.folder, data, fitted)
    server = peer_servers.fastapi(
        run.folder, "FastAPI + ONNX Runtime", "predicting", ON_SERVER_CORE
    )
    return server, f"/{load.protocol}"


def measure_rate(run: Run, data: Data, load: Load, who: str, url: str, pid: int) -> Measure:
    encode, rows = ENCODINGS[load.protocol], data.test.round(load.decimals)

    def ask(body: Body) -> Json:
        headers = {"Content-Type": body.content_type}
        response = requests.post(url, data=body.content, headers=headers, timeout=300)
        if not response.ok:
            raise RuntimeError(f"{who} answered {response.text}")
        return response.json()

    body = encode(rows.head(load.rows))
    # The first request may load the model or a library.
    ask(body)
    rate, memory = requests_per_second(run, url, body), memory_mb(pid)
    reply = ask(encode(rows.head(1000)))
    labels = reply["outputs"][0]["data"] if load.protocol == "v2" else reply["predictions"]
    return Measure(who, rate, np.mean(np.ravel(labels) == data.test_truth[:1000]), memory)


def measure_peers(run: Run, data: Data, load: Load) -> list[Measure]:
    if run.skips_peers:
        return []
    starting, path = start_peer(run, data, load)
    with starting as peer:
        return [measure_rate(run, data, load, peer.name, peer.url + path, peer.pid)]


def serve(load: Load, run: Run) -> Result:
    data = draw_for(run, load.model, load.columns)
    path = {"v2": INFER, "mlflow": "/mlflow/bench/invocations"}.get(load.protocol, PREDICT)
    with run.server(ON_SERVER_CORE) as server:
        train_fitd(run, server, data, load.model)
        restart(server)
        ours = measure_rate(run, data, load, "fitd", server.url + path, server.process.pid)
    work = f"{load.model}, {load.rows:,} × {data.features.shape[1]:,} as {load.protocol}"
    peers = measure_peers(run, data, load)
    return Result(work, "/s", ours, peers, load.target)


def serve_with_memory(load: Load, run: Run) -> dict[str, Result]:
    result = serve(load, run)
    ours, *peers = [Measure(one.who, one.memory_mb or 0) for one in (result.ours, *result.peers)]
    memory = Result("peak resident memory with one model", "MB", ours, peers, ceiling=50)
    return {"": result, "-memory": memory}


def latency_while_training(run: Run) -> Result:
    data = draw_for(run)
    busy = draw(run.random, run.rows(200_000, least=20_000), 30, Target(2, curved=True))
    params = {"trees": 10_000, "early_stopping": False}
    endless = {"algorithm": "boosting", "params": params, "validation": {"method": "none"}}
    with run.server() as server:
        train_fitd(run, server, data)
        job = server.submit(busy.upload(server, run.folder), wait=1, target="y", **endless)
        body = named_fields(data.test.head(1))
        stolen_before = stolen_seconds()
        taken = latencies(server.url, PREDICT, body, 1000, 2 * seconds_of_load(run))
        stolen = stolen_seconds() - stolen_before
        if server.call("GET", f"/v1/jobs/{job['id']}")["status"] != "running":
            raise RuntimeError("The job did not last as long as the requests.")
        ours = Measure("fitd", np.quantile(taken, 0.99), memory_mb=memory_mb(server.process.pid))
        server.call("POST", f"/v1/jobs/{job['id']}/cancel")
    work = "p99 at 1,000 requests/s while every core trains"
    note = f"median {np.median(taken) * 1000:.2f} ms; the host took {stolen * 1000:.0f} ms of CPU"
    return Result(work, "s", ours, ceiling=0.005, note=note)


def rows() -> Iterator[Row]:
    listed, wider = ("listed", "serving"), ("wider", "interfaces")
    yield Row("json-1", listed, partial(serve_with_memory, Load(1, target=10)))
    yield Row("json-1000", listed, partial(serve, Load(1000, target=10)))
    yield Row("v2-1", listed, partial(serve, Load(1, "v2", target=30)))
    yield Row("v2-1000", listed, partial(serve, Load(1000, "v2", target=3)))
    yield Row("latency", listed, latency_while_training)

    loads = [Load(10_000), Load(10_000, "v2"), Load(1, "mlflow"), Load(1000, "mlflow")]
    loads += [Load(count, form) for form in ("csv", "parquet") for count in (1000, 10_000)]
    for load in loads:
        yield Row(f"{load.protocol}-{load.rows}", wider, partial(serve, load))
    yield Row("json-1000-unrounded", wider, partial(serve, Load(1000, decimals=20)))
    yield Row("json-wide", wider, partial(serve, Load(1, columns=2000)))
    for model in ("boosting", "forest", "network", "text"):
        for count in (1, 1000):
            yield Row(f"predict-{model}-{count}", wider, partial(serve, Load(count, model=model)))
