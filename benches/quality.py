"""How good an answer on the test rows is. fitd and its peers are judged by the same function."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn import metrics

from benches.data import Data
from benches.results import Score
from checks.server import Json


@dataclass(frozen=True)
class Quality:
    score: Score
    # Where the answers are: a field of fitd's reply, and a method of the peer.
    field: str
    method: str
    judge: Callable[[Data, np.ndarray], float]

    def of_reply(self, data: Data, reply: Json) -> float:
        answers = reply[self.field]
        if self.field == "probabilities":
            answers = pd.DataFrame(answers).rename(columns=int).sort_index(axis=1)
        return float(self.judge(data, np.asarray(answers)))

    def of_peer(self, data: Data, peer: Any, test: Any) -> float:
        answers = getattr(peer, self.method)(test)
        if self.method == "score_samples":
            # The peer was given scaled rows, and a density depends on the units.
            answers = answers - np.log(data.spread()).sum()
        return float(self.judge(data, np.asarray(answers)))


def share_within_clusters(data: Data, clusters: np.ndarray) -> float:
    rows = pd.DataFrame(data.for_peer("f64")[1])
    residuals = rows - rows.groupby(clusters).transform("mean")
    return float(residuals.var().sum() / rows.var().sum())


def worst_source(data: Data, components: np.ndarray) -> float:
    count = data.test_truth.shape[1]
    correlations = np.corrcoef(data.test_truth.T, components.T)[:count, count:]
    return float(np.abs(correlations).max(axis=1).min())


def share_explained(data: Data, components: np.ndarray) -> float:
    """Of the features' variance; for categories and text, of that of the groups behind them."""
    numbers = data.kind in ("numbers", "ill-scaled")
    rows = data.test / data.spread() if numbers else pd.get_dummies(data.test_truth, dtype=float)
    rows = (rows - rows.mean()).to_numpy()
    basis = np.linalg.qr(components - components.mean(0))[0]
    return float(np.square(basis.T @ rows).sum() / np.square(rows).sum())


def against_truth(metric: Callable[..., float]) -> Callable[[Data, np.ndarray], float]:
    return lambda data, answers: metric(data.test_truth, answers)


def deviance(power: float) -> Quality:
    metric = against_truth(partial(metrics.mean_tweedie_deviance, power=power))
    return Quality(Score("deviance", is_loss=True), "predictions", "predict", metric)


def pinball(level: float) -> Quality:
    metric = against_truth(partial(metrics.mean_pinball_loss, alpha=level))
    return Quality(Score("pinball loss", is_loss=True), "predictions", "predict", metric)


RMSE = Quality(
    Score("RMSE", is_loss=True),
    "predictions",
    "predict",
    against_truth(metrics.root_mean_squared_error),
)
LOG_LOSS = Quality(
    Score("log loss", is_loss=True),
    "probabilities",
    "predict_proba",
    against_truth(metrics.log_loss),
)
ACCURACY = Quality(
    Score("accuracy"), "predictions", "predict", against_truth(metrics.accuracy_score)
)
GROUPS_FOUND = Quality(
    Score("NMI"), "predictions", "predict", against_truth(metrics.normalized_mutual_info_score)
)
WITHIN_CLUSTERS = Quality(
    Score("variance left", is_loss=True), "predictions", "predict", share_within_clusters
)
LOG_DENSITY = Quality(
    Score("log density"), "log_density", "score_samples", lambda _, rows: rows.mean()
)
SOURCES_FOUND = Quality(Score("correlation"), "predictions", "transform", worst_source)
EXPLAINED = Quality(Score("variance kept"), "predictions", "transform", share_explained)
