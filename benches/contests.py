"""For each algorithm: fitd's request, and the peers at the same settings, the likely fastest first.

`effort` scales the number of steps, epochs or trees on both sides.
"""

from dataclasses import dataclass, field
from typing import Any, Self

import faiss
import numpy as np
from glum import GeneralizedLinearRegressor
from lightgbm import LGBMClassifier
from sklearn import cluster, decomposition, ensemble, linear_model, svm
from sklearn.base import BaseEstimator
from sklearn.mixture import GaussianMixture
from sklearn.neural_network import MLPClassifier
from sklearnex import cluster as intel_cluster
from sklearnex import decomposition as intel_decomposition
from sklearnex import ensemble as intel_ensemble
from sklearnex import linear_model as intel_linear
from sklearnex import svm as intel_svm
from xgboost import XGBClassifier

from benches import quality
from benches.data import GROUPS, Data, Form
from benches.quality import Quality
from checks.server import Json

# Each has the form in which it takes its rows.
Peers = dict[str, tuple[Any, Form]]


@dataclass(frozen=True)
class Contest:
    algorithm: str
    params: Json
    quality: Quality
    peers: Peers
    # What the row's description adds to the table's shape.
    detail: str = ""
    request: Json = field(default_factory=dict)
    # How many iterations fitd must report, so that stopping early cannot pass for speed.
    steps: int | None = None


class GlumLogistic(GeneralizedLinearRegressor):
    def predict_proba(self, rows: np.ndarray) -> np.ndarray:
        return self.predict(rows)


class FaissKMeans(BaseEstimator):
    def __init__(self, initial: np.ndarray, steps: int) -> None:
        self.initial, self.steps = initial, steps

    def fit(self, rows: np.ndarray, _: None = None) -> Self:
        k, width = self.initial.shape
        # By default faiss clusters only a sample of the rows.
        self.fitted_ = faiss.Kmeans(
            width, k, niter=self.steps, max_points_per_centroid=len(rows), min_points_per_centroid=1
        )
        self.fitted_.train(rows, init_centroids=self.initial.astype(np.float32))
        return self

    def predict(self, rows: np.ndarray) -> np.ndarray:
        return self.fitted_.assign(rows)[1]


def is_numeric(data: Data) -> bool:
    return data.kind in ("numbers", "ill-scaled")


def is_wide(data: Data) -> bool:
    return data.features.shape[1] >= 200


def needs_penalty(data: Data) -> bool:
    return not is_numeric(data) or is_wide(data) or data.rows < 10_000


def scaled_alike(data: Data) -> Json:
    """Distances must mean the same on both sides."""
    return {"scaling": "none"} if data.kind == "numbers" else {}


def times(count: int, effort: float) -> int:
    return max(1, round(count * effort))


def linear(data: Data, _: float) -> Contest:
    peers: Peers = {"Ridge": (linear_model.Ridge(), "sparse")}
    if needs_penalty(data):
        if data.kind != "text":
            peers = {"intelex": (intel_linear.Ridge(), "f64"), **peers}
        return Contest("linear", {"lambda": 1}, quality.RMSE, peers)
    peers = {"intelex": (intel_linear.LinearRegression(), "f64"), **peers}
    return Contest("linear", {}, quality.RMSE, peers)


def elastic_net(data: Data, _: float) -> Contest:
    settings = {"alpha": 0.05, "l1_ratio": 0.5}
    peers: Peers = {
        "scikit-learn": (linear_model.ElasticNet(**settings, precompute=True), "f64"),
    }
    params = {"lambda": settings["alpha"] * data.rows, "l1_ratio": settings["l1_ratio"]}
    return Contest("linear", params, quality.RMSE, peers)


def logistic(data: Data, _: float) -> Contest:
    peers: Peers = {"scikit-learn": (linear_model.LogisticRegression(max_iter=1000), "sparse")}
    if data.kind != "text":
        peers = {"intelex": (intel_linear.LogisticRegression(max_iter=1000), "f64"), **peers}
    classes = data.truth.max() + 1
    if classes == 2 and not needs_penalty(data):
        peers["glum"] = (GlumLogistic(family="binomial", alpha=0), "f64")
    if data.kind in ("ill-scaled", "categories"):
        newton = linear_model.LogisticRegression(solver="newton-cholesky")
        peers["scikit-learn, Newton"] = (newton, "sparse")
    params = {"lambda": 1} if needs_penalty(data) else {}
    return Contest("logistic", params, quality.LOG_LOSS, peers, f"{classes} classes")


def kmeans(data: Data, effort: float) -> Contest:
    steps = times(20, effort)
    params: Json = {"k": GROUPS, "restarts": 1, "max_iterations": steps, "tolerance": 0}
    settings: Json = {"n_init": 1, "max_iter": steps, "tol": 0}
    peers: Peers = {}
    if is_numeric(data):
        initial = data.features.iloc[:64].to_numpy()
        params |= {"k": len(initial), "initial": initial.tolist()}
        settings["init"] = data.for_peer("f64")[0][: len(initial)].copy()
        peers["faiss"] = (FaissKMeans(settings["init"], steps), "f32")
    peers = {"intelex": (intel_cluster.KMeans(params["k"], **settings), "f32"), **peers}
    peers["scikit-learn"] = (cluster.KMeans(params["k"], **settings), "f32")
    # Text has no features that both sides share, in which to measure what k-means minimises.
    judge = quality.GROUPS_FOUND if data.kind == "text" else quality.WITHIN_CLUSTERS
    detail = f"k = {params['k']}, {steps} steps"
    return Contest("kmeans", params, judge, peers, detail, scaled_alike(data), steps)


def mixture(data: Data, effort: float) -> Contest:
    steps, k, width = times(20, effort), GROUPS, data.features.shape[1]
    full = is_numeric(data) and not is_wide(data)
    params: Json = {"k": k, "restarts": 1, "max_iterations": steps, "tolerance": 0}
    params["covariance"] = "full" if full else "diagonal"
    peer = GaussianMixture(k, covariance_type="full" if full else "diag", max_iter=steps, tol=0)
    if is_numeric(data):
        params["initial"] = data.features.iloc[:k].to_numpy().tolist()
        # With all three given, scikit-learn spends no time on k-means first.
        peer.set_params(
            means_init=data.for_peer("f64")[0][:k].copy(),
            weights_init=np.full(k, 1 / k),
            precisions_init=np.array([np.eye(width) if full else np.ones(width)] * k),
        )
    judge = quality.LOG_DENSITY if is_numeric(data) else quality.GROUPS_FOUND
    detail = f"k = {k}, {params['covariance']}, {steps} steps"
    peers: Peers = {"scikit-learn": (peer, "f64")}
    return Contest("gaussian_mixture", params, judge, peers, detail, scaled_alike(data), steps)


def network(_: Data, effort: float) -> Contest:
    epochs = times(10, effort)
    params = {"hidden": [128, 64], "batch_size": 256, "epochs": epochs, "learning_rate": 0.001}
    peer = MLPClassifier((128, 64), batch_size=256, max_iter=epochs, n_iter_no_change=epochs)
    detail = f"128 → 64 → 10, batch 256, {epochs} epochs"
    peers: Peers = {"scikit-learn": (peer, "f32")}
    return Contest("neural_network", params, quality.LOG_LOSS, peers, detail, steps=epochs)


def boosting(data: Data, effort: float) -> Contest:
    trees = times(100, effort)
    params = {"trees": trees, "max_leaves": 31, "learning_rate": 0.1, "min_rows_per_leaf": 20}
    shared: Json = {"n_estimators": trees, "learning_rate": 0.1}
    leaf_wise = {"max_leaves": 31, "max_depth": 0, "grow_policy": "lossguide"}
    form: Form = "native" if data.kind == "categories" else "f32"
    peers: Peers = {
        "XGBoost": (XGBClassifier(**shared, **leaf_wise, enable_categorical=True), form),
        "LightGBM": (LGBMClassifier(**shared, num_leaves=31, n_jobs=-1, verbose=-1), form),
    }
    detail = f"{trees} trees of 31 leaves"
    params["early_stopping"] = False
    return Contest("boosting", params, quality.LOG_LOSS, peers, detail, steps=trees)


def forest(data: Data, effort: float) -> Contest:
    trees = times(100, effort)
    form: Form = "codes" if data.kind == "categories" else "f32"
    peers: Peers = {
        "intelex": (intel_ensemble.RandomForestClassifier(trees, n_jobs=-1), form),
        "scikit-learn": (ensemble.RandomForestClassifier(trees, n_jobs=-1), form),
    }
    params = {"trees": trees, "min_rows_per_leaf": 1}
    return Contest("forest", params, quality.ACCURACY, peers, f"{trees} trees")


def gaussian_svm(data: Data, _: float) -> Contest:
    peers: Peers = {
        "intelex": (intel_svm.SVC(cache_size=1000), "f64"),
        "scikit-learn": (svm.SVC(cache_size=1000), "f64"),
    }
    return Contest(
        "svm", {"kernel": "gaussian", "c": 1}, quality.ACCURACY, peers, "Gaussian kernel"
    )


def linear_svm(data: Data, _: float) -> Contest:
    peers: Peers = {
        "LinearSVC, squared hinge": (svm.LinearSVC(), "sparse"),
        "LinearSVC": (svm.LinearSVC(loss="hinge"), "sparse"),
    }
    return Contest("svm", {"kernel": "linear", "c": 1}, quality.ACCURACY, peers)


def ica(data: Data, _: float) -> Contest:
    solver = "eigh" if data.rows > 10 * data.features.shape[1] else "svd"
    peers: Peers = {"scikit-learn": (decomposition.FastICA(8, whiten_solver=solver), "f64")}
    return Contest("ica", {"components": 8}, quality.SOURCES_FOUND, peers, "8 sources")


def pca(data: Data, _: float) -> Contest:
    peers: Peers = {"scikit-learn": (decomposition.PCA(10), "sparse")}
    if data.kind != "text":
        peers = {"intelex": (intel_decomposition.PCA(10), "f64"), **peers}
    return Contest("pca", {"components": 10}, quality.EXPLAINED, peers, "10 components")


def linear_search(_: Data, __: float) -> Contest:
    penalties = np.logspace(-2, 4, 10)
    peers: Peers = {
        "RidgeCV, leave-one-out": (linear_model.RidgeCV(penalties), "f64"),
        "RidgeCV": (linear_model.RidgeCV(penalties, cv=5), "f64"),
    }
    return Contest("linear", {}, quality.RMSE, peers, "10 λ, 5 folds", five_fold(penalties))


def logistic_search(_: Data, __: float) -> Contest:
    penalties = np.logspace(-2, 4, 10)
    peer = linear_model.LogisticRegressionCV(Cs=1 / penalties, cv=5, scoring="neg_log_loss")
    peers: Peers = {"LogisticRegressionCV": (peer, "f64")}
    return Contest("logistic", {}, quality.LOG_LOSS, peers, "10 λ, 5 folds", five_fold(penalties))


def five_fold(penalties: np.ndarray) -> Json:
    return {"search": {"lambda": penalties.tolist()}, "validation": {"method": "kfold", "folds": 5}}


def with_defaults(contest: Contest) -> Contest:
    """Both sides keep only what says which model is wanted, and fitd validates as it sees fit."""
    defining = {"k", "components", "kernel", "n_clusters", "n_components"}
    defining |= {"n_jobs", "verbose", "family"}

    def kept(settings: Json) -> Json:
        return {name: value for name, value in settings.items() if name in defining}

    peers: Peers = {
        who: (type(peer)(**kept(peer.get_params())), form)
        for who, (peer, form) in contest.peers.items()
        if who not in ("faiss", "LinearSVC")
    }
    request = {"validation": None}
    return Contest(contest.algorithm, kept(contest.params), contest.quality, peers, "", request)
