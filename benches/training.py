"""Training rows. fitd is timed from the job's POST to its end, and a peer on `fit` alone."""

import json
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any
from uuid import uuid4

import numpy as np
from lightgbm import LGBMRegressor
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import KFold, ShuffleSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer

from benches import contests, loss_contests, quality
from benches.contests import Contest
from benches.data import Data, Form, Kind, Target, draw, size_in_bytes
from benches.load import Body, as_json, connect, exchange
from benches.measure import Row, Run, Trial, restart, time_peers, timed
from benches.results import Measure, Result, Score
from checks.server import ROOT, Json, Server, environment_of, memory_mb, reference

NUMBER, TWO_CLASSES, NOTHING = Target(0), Target(2), Target(None)
CURVED = Target(2, curved=True)


@dataclass(frozen=True)
class Workload:
    name: str
    contest: Callable[[Data, float], Contest]
    rows: int
    columns: int
    target: Target
    ratio: float = 1
    kind: Kind = "numbers"
    effort: float = 1
    defaults: bool = False
    # Also time fitd on a tenth of the rows.
    large: bool = False


NETWORK = Workload("network", contests.network, 100_000, 100, Target(10, curved=True), 3)

ALGORITHMS = [
    Workload("linear", contests.linear, 1_000_000, 50, NUMBER, 2),
    Workload("logistic", contests.logistic, 1_000_000, 50, TWO_CLASSES, 2),
    Workload("softmax", contests.logistic, 200_000, 100, Target(10), 3),
    Workload("kmeans", contests.kmeans, 1_000_000, 32, NOTHING, 2),
    Workload("mixture", contests.mixture, 200_000, 16, NOTHING, 10),
    NETWORK,
    Workload("boosting", contests.boosting, 500_000, 30, CURVED, 2),
    Workload("forest", contests.forest, 100_000, 30, CURVED, 2),
    Workload("svm", contests.gaussian_svm, 20_000, 30, CURVED, 2),
    Workload("ica", contests.ica, 1_000_000, 8, Target(None, sources=8), 3),
    Workload("pca", contests.pca, 500_000, 50, NOTHING),
]

OTHERS = [
    Workload("linear-svm", contests.linear_svm, 100_000, 50, TWO_CLASSES),
    Workload("elastic-net", contests.elastic_net, 500_000, 50, NUMBER),
    Workload("linear-search", contests.linear_search, 200_000, 50, NUMBER),
    Workload("logistic-search", contests.logistic_search, 100_000, 50, TWO_CLASSES),
]


def losses() -> Iterator[Workload]:
    for loss, power in loss_contests.POWERS.items():
        linear, trees = partial(loss_contests.linear, loss), partial(loss_contests.boosting, loss)
        yield Workload(f"linear-{loss}", linear, 1_000_000, 50, Target(0, power=power), 3)
        yield Workload(f"boosting-{loss}", trees, 500_000, 30, Target(0, True, power=power), 2)
    skewed, curved = Target(0, curved=True, power=2), Target(0, curved=True)
    yield Workload("boosting-quantile", loss_contests.quantile_boosting, 500_000, 30, skewed, 2)
    yield Workload("boosting-monotone", loss_contests.monotone_boosting, 500_000, 30, curved, 2)


def variants(listed: Workload) -> Iterator[tuple[str, Workload]]:
    """The wider set. The sizes keep each peer to seconds."""
    base, is_svm = replace(listed, ratio=1), listed.name == "svm"
    tenth, some = max(listed.rows // 10, 10_000), 4_000 if is_svm else 10_000
    yield "small", replace(base, rows=1000)
    # The kernel's time grows with the square of the rows.
    yield "large", replace(base, rows=listed.rows * (2 if is_svm else 10), effort=0.2, large=True)
    yield "wide", replace(base, rows=some, columns=2000, effort=0.2)
    yield "ill-scaled", replace(base, rows=tenth, kind="ill-scaled")
    yield "defaults", replace(base, rows=some, defaults=True)
    # Independent sources are not to be found in indicators or words.
    if listed.name != "ica":
        yield "categories", replace(base, rows=min(tenth, 5 * some), columns=20, kind="categories")
        yield "text", replace(base, rows=some, kind="text")


def time_fitd(run: Run, server: Server, dataset: Json, request: Json) -> tuple[float, Json]:
    """The request is encoded before the clock starts, and the answer decoded after it stops."""

    def go() -> tuple[float, bytes]:
        body = as_json({"dataset": dataset["id"], "model": f"model-{uuid4().hex}"} | request)
        with connect(server.url) as connection:
            return timed(partial(exchange, connection, "/v1/jobs?wait=86400", body))

    seconds, job = run.best_of(go)
    return seconds, server.model_of(json.loads(job))


def prepare_peer(data: Data, contest: Contest, peer: Any, form: Form, folds: int) -> Trial:
    """`folds` is how many fits fitd validated with, and so how many the peer must."""
    train, test = data.for_peer(form)
    labels = data.truth[: data.rows] if data.supervised else None
    if data.kind == "text":
        dense = [] if form == "sparse" else [TruncatedSVD(50, n_iter=2), Normalizer()]
        peer = make_pipeline(TfidfVectorizer(), *dense, peer)

    def fit() -> Any:
        if folds:
            splits = KFold(folds) if folds > 1 else ShuffleSplit(1, test_size=0.2)
            cross_val_score(peer, train, labels, cv=splits, error_score="raise")
        return peer.fit(train, labels)

    judge = partial(contest.quality.of_peer, data, test=test)
    return Trial(fit, judge, size_in_bytes(train))


def train(workload: Workload, run: Run) -> Result:
    columns = workload.columns if workload.columns < 1000 else run.rows(workload.columns, least=200)
    data = draw(run.random, run.rows(workload.rows), columns, workload.target, workload.kind)
    return train_on(data, workload, run)


def train_on(data: Data, workload: Workload, run: Run) -> Result:
    contest = workload.contest(data, workload.effort)
    contest = contests.with_defaults(contest) if workload.defaults else contest
    request: Json = {"algorithm": contest.algorithm, "params": contest.params}
    request |= {"target": "y", "validation": {"method": "none"}} if data.supervised else {}
    request |= {"task": "classification"} if data.supervised and workload.target.classes else {}
    request |= contest.request

    note = ""
    with run.server() as server:
        dataset = data.upload(server, run.folder)
        restart(server)
        seconds, model = time_fitd(run, server, dataset, request)
        memory = memory_mb(server.process.pid)
        reply = server.predict(model, data.test.to_parquet(index=False))
        if workload.large:
            tenth = data.upload(server, run.folder, data.rows // 10)
            growth = seconds / time_fitd(run, server, tenth, request)[0]
            note = f"{growth:.1f}× fitd's time on a tenth of the rows"
    if contest.steps not in (None, model["iterations"]):
        raise RuntimeError(f"fitd took {model['iterations']} steps, and not {contest.steps}.")
    ours = Measure("fitd", seconds, contest.quality.of_reply(data, reply), memory)

    folds = model["validation"]["folds"] if workload.defaults and model["validation"] else 0
    entrants = contest.peers.items()
    peers = time_peers(
        run, {who: partial(prepare_peer, data, contest, *peer, folds) for who, peer in entrants}
    )
    details = [data.shape, contest.detail, f"{folds} validation fits" if folds else ""]
    work = ", ".join(filter(None, details))
    return Result(work, "s", ours, peers, workload.ratio, score=contest.quality.score, note=note)


def beside_pytorch(run: Run) -> Result:
    """PyTorch is gigabytes, so it has an environment that only this row installs."""
    data = draw(run.random, run.rows(NETWORK.rows), NETWORK.columns, NETWORK.target)
    result = train_on(data, NETWORK, replace(run, skips_peers=True))
    if run.skips_peers:
        return result
    rows, test = data.for_peer("f32")
    np.savez(run.folder / "rows.npz", rows=rows, labels=data.truth[: data.rows], test=test)
    peer = ROOT / "benches/networks"
    python = environment_of("networks", peer / "requirements.txt") / "python"
    seconds = float(subprocess.check_output([python, peer / "peer.py", run.folder, "10"]))
    loss = quality.LOG_LOSS.judge(data, np.load(run.folder / "chances.npy"))
    return replace(result, peers=[Measure("PyTorch", seconds, loss)])


def small_job(algorithm: str, target: Target, run: Run) -> Result:
    data = draw(run.random, 1000, 20, target)
    with run.server() as server:
        dataset = data.upload(server, run.folder)
        seconds, _ = time_fitd(run, server, dataset, {"algorithm": algorithm, "target": "y"})
        ours = Measure("fitd", seconds, memory_mb=memory_mb(server.process.pid))
    return Result(f"{data.shape}, validation included", "s", ours, ceiling=0.05)


def explain(run: Run) -> Result:
    """fitd's time includes reading the request and writing the reply; the peer's has neither."""
    data = draw(run.random, run.rows(20_000), 30, Target(0, curved=True))
    count = min(2000, len(data.test))
    params = {"trees": 100, "max_leaves": 31, "learning_rate": 0.1, "early_stopping": False}
    with run.server() as server:
        dataset = data.upload(server, run.folder)
        model = server.train(dataset, target="y", algorithm="boosting", params=params)
        restart(server)
        path = f"/v1/models/{reference(model)}/predict?explain=true"
        body = Body(data.test.head(count).to_parquet(index=False), "application/octet-stream")
        with connect(server.url) as connection:
            seconds, reply = run.best_time(partial(exchange, connection, path, body))
        memory = memory_mb(server.process.pid)

    def error_of_sums(sums: Any) -> float:
        return float(np.sqrt(np.mean(np.square(sums - data.test_truth[:count]))))

    def lightgbm() -> Trial:
        rows, test = data.for_peer("f64")
        fitted = LGBMRegressor(n_jobs=-1, verbose=-1).fit(rows, data.truth[: data.rows])
        work = partial(fitted.predict, test[:count], pred_contrib=True)
        return Trial(work, lambda parts: error_of_sums(parts.sum(1)), test[:count].nbytes)

    explained = json.loads(reply)["explanations"]
    sums = np.array([row["base"] + sum(row["contributions"].values()) for row in explained])
    ours = Measure("fitd", seconds, error_of_sums(sums), memory)
    peers = time_peers(run, {"LightGBM": lightgbm})
    work = f"contributions of {count:,} rows × 30, 100 trees"
    return Result(work, "s", ours, peers, score=Score("RMSE of sums", is_loss=True))


def rows() -> Iterator[Row]:
    listed = ("listed", "training")
    for workload in ALGORITHMS + OTHERS:
        yield Row(workload.name, listed, partial(train, workload))
    for workload in losses():
        yield Row(workload.name, (*listed, "losses"), partial(train, workload))
    yield Row("linear-job", listed, partial(small_job, "linear", NUMBER))
    yield Row("logistic-job", listed, partial(small_job, "logistic", TWO_CLASSES))
    yield Row("explain", listed, explain)
    yield Row("network-pytorch", ("wider",), beside_pytorch)
    for workload in ALGORITHMS:
        for variant, varied in variants(workload):
            yield Row(f"{workload.name}-{variant}", ("wider", variant), partial(train, varied))
