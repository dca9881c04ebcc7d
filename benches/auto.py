"""Rows for `auto`: serving what it made of public tables, and tables that are hard for it."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC

from benches import quality
from benches.data import Target, draw
from benches.load import ON_SERVER_CORE, Body, connect, exchange, requests_per_second
from benches.measure import Row, Run, Trial, restart, time_peers, timed
from benches.results import Measure, Result, Score
from benches.serving import PREDICT
from benches.training import time_fitd
from checks import tables
from checks.server import DATA, memory_mb


def served(file: str, target: str, run: Run) -> dict[str, Result]:
    row = tables.read(file).drop(columns=target).iloc[0]
    body = Body(row.to_json().encode())
    with run.server() as server:
        server.train(tables.TABLES / file, target=target, model="bench")
        size = len(server.request("GET", "/v1/models/bench/export").content) / 1e6
        server.command = [*ON_SERVER_CORE, *server.command]
        restart(server)
        with connect(server.url) as connection:
            loading, _ = timed(partial(exchange, connection, PREDICT, body))
        rate = requests_per_second(run, server.url + PREDICT, body)
        ours = Measure("fitd", rate, memory_mb=memory_mb(server.process.pid))
    return {
        "": Result(f"1 row of {file}", "/s", ours, floor=10_000),
        "-export": Result("the exported model", "MB", Measure("fitd", size), ceiling=10),
        "-load": Result("the first request after a start", "s", Measure("fitd", loading)),
    }


def classes(count: int, run: Run) -> Result:
    data = draw(run.random, run.rows(20_000), 20, Target(count, curved=True))
    with run.server() as server:
        dataset = data.upload(server, run.folder)
        seconds, model = time_fitd(run, server, dataset, {"target": "y", "task": "classification"})
        reply = server.predict(model, data.test.to_parquet(index=False))
        ours = Measure("fitd", seconds, quality.LOG_LOSS.of_reply(data, reply))
    return Result(f"{data.shape}, {count:,} classes", "s", ours, score=quality.LOG_LOSS.score)


def codes(run: Run) -> Result:
    """Every column is a category written as a whole number, and fitd is not told."""
    table = pd.read_csv(DATA / "more/amazon_access.csv")
    is_held = table.index % 5 == 4
    with run.server() as server:
        dataset = server.upload(table[~is_held])
        seconds, model = time_fitd(run, server, dataset, {"target": "ACTION"})
        chances = pd.DataFrame(server.predict(model, table[is_held])["probabilities"])
    ours = Measure("fitd", seconds, log_loss(table.ACTION[is_held], chances["1"]))
    work = "amazon_access.csv, every fifth row held out"
    note = "the target is a log loss of 0.135 or less"
    return Result(work, "s", ours, score=quality.LOG_LOSS.score, note=note)


def text(run: Run) -> Result:
    train, test = (pd.read_csv(DATA / f"more/banking77_{part}.csv") for part in ("train", "test"))

    def accuracy(predicted: object) -> float:
        return float(np.mean(test.category.to_numpy() == np.array(predicted)))

    with run.server() as server:
        seconds, model = time_fitd(run, server, server.upload(train), {"target": "category"})
        ours = Measure("fitd", seconds, accuracy(server.predict(model, test)["predictions"]))

    def words_and_letters() -> Trial:
        words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
        letters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
        peer = make_pipeline(make_union(words, letters), LinearSVC())
        fit = partial(peer.fit, train.text, train.category)
        return Trial(fit, lambda fitted: accuracy(fitted.predict(test.text)), input_bytes=0)

    peers = time_peers(run, {"one TF-IDF SVM": words_and_letters})
    work, note = "banking77, 77 classes", "the target is an accuracy of 0.915 or more"
    return Result(work, "s", ours, peers, ceiling=10, score=Score("accuracy"), note=note)


def rows() -> Iterator[Row]:
    groups = ("wider", "auto")
    yield Row("auto-telco", groups, partial(served, "Telco-Customer-Churn.csv", "Churn"))
    yield Row("auto-diamonds", groups, partial(served, "diamonds.csv", "price"))
    for count in (2, 32, 1000):
        yield Row(f"auto-classes-{count}", groups, partial(classes, count))
    yield Row("auto-codes", groups, codes)
    yield Row("auto-text", groups, text)
