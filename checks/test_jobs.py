"""Large fits can be cancelled, and give the same model at any number of threads."""

import time
from collections.abc import Callable

import pytest

from checks import tables
from checks.server import UNVALIDATED, Json, Server
from checks.tables import TABLES


@pytest.mark.parametrize(
    ("algorithm", "params"),
    [
        ("boosting", {"trees": 100_000}),
        ("forest", {"trees": 100_000, "max_leaves": 64}),
        ("neural_network", {"hidden": [2048, 2048], "epochs": 1000}),
        ("svm", {"kernel": "gaussian", "c": 1e6}),
    ],
)
def test_a_fit_of_minutes_is_cancelled(server: Server, algorithm: str, params: Json) -> None:
    request = {"target": "c15", "algorithm": algorithm, "params": params}
    job = server.submit(server.upload(TABLES / "adult.data"), **request, **UNVALIDATED)
    path = f"/v1/jobs/{job['id']}"
    while not server.call("GET", f"{path}/history")["points"]:
        assert server.call("GET", path)["status"] in ("queued", "running")
        time.sleep(0.05)
    server.call("POST", f"{path}/cancel")
    assert server.call("GET", path, params={"wait": 10})["status"] == "cancelled"


def test_the_thread_count_changes_no_model(start_server: Callable[..., Server]) -> None:
    """The tables are long enough for every learner to share its work out."""
    data = tables.split("adult.data")
    fits = [
        (TABLES / "adult.data", "boosting", {"trees": 10}),
        (data.train_bytes, "forest", {"trees": 6}),
        (data.train_bytes, "neural_network", {"epochs": 1}),
        (data.test_bytes, "svm", {"kernel": "gaussian"}),
    ]

    def replies(threads: str) -> list[list[Json]]:
        server = start_server("--threads", threads)
        models = [
            server.train(table, target="c15", algorithm=algorithm, params=params, **UNVALIDATED)
            for table, algorithm, params in fits
        ]
        return [server.predict(model, data.test[:300])["probabilities"] for model in models]

    assert replies("1") == replies("3")
