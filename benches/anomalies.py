"""Finding unusual rows. Both sides fit on a table and score all of its rows."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
from joblib import parallel_config
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score

from benches.data import TEST_ROWS, Data, correlated_normals
from benches.measure import Row, Run, Trial, restart, time_peers
from benches.results import Measure, Result, Score
from benches.training import time_fitd
from checks.server import Json, memory_mb

ROWS, COLUMNS = 1_000_000, 20
AREA = Score("ROC area")


def draw(run: Run) -> Data:
    """Correlated columns. In one row in a hundred they are independent, and a little wider."""
    rows = run.rows(ROWS)
    values = correlated_normals(run.random, rows + TEST_ROWS, COLUMNS)
    is_odd = run.random.random(len(values)) < 0.01
    values[is_odd] = run.random.normal(0, 1.5, (is_odd.sum(), COLUMNS))
    return Data("numbers", rows, pd.DataFrame(values).add_prefix("x"), is_odd, supervised=False)


def time_job(run: Run, data: Data, request: Json) -> Measure:
    with run.server() as server:
        dataset = data.upload(server, run.folder)
        restart(server)
        seconds, model = time_fitd(run, server, dataset, request)
        memory = memory_mb(server.process.pid)
        reply = server.predict(model, data.test.to_parquet(index=False))
    if model["metrics"]["train"]["rows"] != data.rows:
        raise RuntimeError("fitd did not score every row.")
    return Measure("fitd", seconds, roc_auc_score(data.test_truth, reply["scores"]), memory)


def forest(run: Run) -> Result:
    data = draw(run)
    ours = time_job(run, data, {"algorithm": "isolation_forest"})

    def scikit_learn() -> Trial:
        rows, test = data.for_peer("f32")

        def work() -> Any:
            # A stated contamination makes `fit` score every row, which uses threads only so.
            with parallel_config("threading", n_jobs=-1):
                return IsolationForest(contamination=0.01, n_jobs=-1).fit(rows)

        def area(fitted: Any) -> float:
            return roc_auc_score(data.test_truth, -fitted.score_samples(test))

        return Trial(work, area, rows.nbytes)

    peers = time_peers(run, {"scikit-learn": scikit_learn})
    return Result(f"{data.shape}, 100 trees, all rows scored", "s", ours, peers, 5, score=AREA)


def auto(run: Run) -> Result:
    data = draw(run)
    ours = time_job(run, data, {"task": "anomaly"})
    return Result(f"{data.shape}, all rows scored", "s", ours, ceiling=10, score=AREA)


def rows() -> Iterator[Row]:
    groups = ("listed", "training", "anomalies")
    yield Row("isolation-forest", groups, forest)
    yield Row("anomaly-auto", groups, auto)
