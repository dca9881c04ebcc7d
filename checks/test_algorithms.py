"""Networks, trees, clusters and components on real tables, against scikit-learn and LightGBM."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from pytest import approx
from sklearn.compose import TransformedTargetRegressor
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import ElasticNet
from sklearn.metrics import normalized_mutual_info_score
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from checks import sounds, tables
from checks.server import UNVALIDATED, Server, reference
from checks.tables import TABLES


def test_mixture_of_old_faithful(server: Server) -> None:
    model = server.train(TABLES / "faithful.csv", algorithm="gaussian_mixture", params={"k": 2})
    assert model["metrics"]["train"]["log_likelihood"] == approx(-1130.26, abs=0.005)
    weights = sorted(cluster["weight"] for cluster in model["clusters"])
    assert weights == approx([0.356, 0.644], abs=5e-4)


@pytest.mark.parametrize("algorithm", ["kmeans", "gaussian_mixture"])
def test_mall_customers_fall_into_five_groups(server: Server, algorithm: str) -> None:
    features = ["Annual Income (k$)", "Spending Score (1-100)"]
    model = server.train(TABLES / "Mall_Customers.csv", algorithm=algorithm, features=features)
    assert len(model["clusters"]) == 5


@pytest.mark.parametrize("algorithm", ["kmeans", "gaussian_mixture"])
def test_segments_are_not_just_the_sexes(server: Server, algorithm: str) -> None:
    file = TABLES / "Mall_Customers.csv"
    segments = server.predict(server.train(file, algorithm=algorithm), file)["predictions"]
    assert len(set(segments)) > 2
    assert normalized_mutual_info_score(tables.read(file.name)["Genre"], segments) < 0.2


def test_ica_separates_three_sounds(server: Server) -> None:
    recording = sounds.wav(sounds.microphones())
    model = server.train(recording, algorithm="ica")
    path = f"/v1/models/{reference(model)}/predict"
    reply = server.request("POST", path, data=recording, headers={"Accept": "audio/wav"})
    assert sounds.worst_recovery(reply.content) > 0.99


def test_pca_agrees_with_scikit_learn(server: Server) -> None:
    frame = tables.read("winequality-red.csv")
    model = server.train(frame, algorithm="pca", params={"components": 3})
    peer = PCA(3)
    projected = peer.fit_transform((frame - frame.mean()) / frame.std())
    shares = [component["explained_variance_ratio"] for component in model["components"]]
    assert shares == approx(peer.explained_variance_ratio_)
    found = np.array(server.predict(model, frame)["predictions"])
    assert np.abs(found) == approx(np.abs(projected), abs=1e-6)


def test_elastic_net_has_the_zeros_of_scikit_learn(server: Server) -> None:
    frame = tables.read("winequality-red.csv")
    params = {"lambda": 100, "l1_ratio": 0.5}
    model = server.train(frame, target="quality", algorithm="linear", params=params)
    features = frame.drop(columns="quality")
    peer = ElasticNet(alpha=100 / len(frame), l1_ratio=0.5, tol=1e-12)
    peer.fit((features - features.mean()) / features.std(), frame["quality"])
    theta = np.array([found["scaled"]["theta"] for found in model["coefficients"][1:]])
    assert theta == approx(peer.coef_, abs=1e-5)
    assert list(theta == 0) == list(peer.coef_ == 0)


def test_network_reads_digits_as_well_as_scikit_learn(server: Server) -> None:
    """Pooled over five folds, since one fold's accuracy turns on a digit or two."""
    digits = load_digits(as_frame=True).frame
    ours = theirs = 0
    for fold in range(5):
        held = digits.index % 5 == fold
        train, test = digits[~held], digits[held]
        model = server.train(train, target="target", algorithm="neural_network", **UNVALIDATED)
        ours += (test["target"] == server.predict(model, test)["predictions"]).sum()
        peer = make_pipeline(StandardScaler(), MLPClassifier(random_state=0))
        peer.fit(train.drop(columns="target"), train["target"])
        theirs += (test["target"] == peer.predict(test.drop(columns="target"))).sum()
    assert ours >= theirs


@pytest.mark.parametrize(
    ("file", "target", "peer"),
    [
        ("adult.data", "c15", LGBMClassifier),
        ("housing.csv", "median_house_value", LGBMRegressor),
        ("diamonds.csv", "price", LGBMRegressor),
    ],
)
def test_boosting_is_as_good_as_lightgbm(server: Server, file: str, target: str, peer) -> None:
    data = tables.split(file)
    params = {"trees": 100, "max_leaves": 31, "learning_rate": 0.1, "min_rows_per_leaf": 20}
    request = {"algorithm": "boosting", "params": params | {"early_stopping": False}}
    model = server.train(data.train_bytes, target=target, **request, **UNVALIDATED)
    ours = tables.loss_of_reply(data.test[target], server.predict(model, data.test_bytes))
    lightgbm = peer(n_estimators=100, num_leaves=31, min_child_samples=20, n_jobs=1, verbose=-1)
    theirs = tables.peer_loss(lightgbm, *tables.with_categories(data.train, data.test), target)
    assert ours <= 1.01 * theirs


def loss_ratio(server: Server, file: str, target: str, algorithm: str, peer) -> float:
    """fitd's held-out loss with defaults, over that of a peer which gets indicators for levels."""
    data = tables.split(file)
    task = "classification" if hasattr(peer, "predict_proba") else "regression"
    request = {"target": target, "task": task, "algorithm": algorithm}
    model = server.train(data.train_bytes, **request, **UNVALIDATED)
    ours = tables.loss_of_reply(data.test[target], server.predict(model, data.test_bytes))
    both = pd.concat([data.train, data.test])
    both = pd.get_dummies(both.drop(columns=target), dtype=float).join(both[target])
    return ours / tables.peer_loss(peer, both[: len(data.train)], both[len(data.train) :], target)


@pytest.mark.parametrize(
    ("file", "target", "peer"),
    [
        ("bank.csv", "y", RandomForestClassifier),
        ("insurance.csv", "charges", RandomForestRegressor),
        ("winequality-red.csv", "quality", RandomForestRegressor),
    ],
)
def test_forest_is_as_good_as_scikit_learn(server: Server, file: str, target: str, peer) -> None:
    assert loss_ratio(server, file, target, "forest", peer(random_state=0)) <= 1.01


@pytest.mark.parametrize(
    ("file", "target"), [("iris.csv", "species"), ("insurance.csv", "charges")]
)
def test_network_defaults_suit_small_tables(server: Server, file: str, target: str) -> None:
    peer = MLPClassifier(random_state=0)
    if target == "charges":
        peer = TransformedTargetRegressor(
            MLPRegressor(random_state=0), transformer=StandardScaler()
        )
    peer = make_pipeline(StandardScaler(), peer)
    assert loss_ratio(server, file, target, "neural_network", peer) <= 1.01


def test_contributions_equal_those_of_lightgbm(server: Server) -> None:
    """With few different values, both try every threshold and so grow the same trees."""
    frame = tables.read("insurance.csv")[["age", "children", "bmi", "charges"]].round({"bmi": 0})
    params = {"trees": 10, "max_leaves": 8, "min_rows_per_leaf": 20}
    model = server.train(frame, target="charges", algorithm="boosting", params=params)
    explained = server.predict(model, frame, explain="true")["explanations"]
    features = frame.drop(columns="charges")
    ours = [[*(row["contributions"][name] for name in features), row["base"]] for row in explained]
    peer = LGBMRegressor(n_estimators=10, num_leaves=8, min_data_in_bin=1, n_jobs=1, verbose=-1)
    theirs = peer.fit(features, frame["charges"]).predict(features, pred_contrib=True)
    assert np.array(ours) == approx(theirs, abs=0.1)


@pytest.mark.parametrize("algorithm", ["auto", "svm"])
def test_spam_is_told_from_ham(server: Server, algorithm: str) -> None:
    data = tables.split("sms.tsv")
    model = server.train(data.train_bytes, target="c1", algorithm=algorithm)
    predicted = server.predict(model, data.test_bytes)["predictions"]
    assert (data.test["c1"] == predicted).mean() >= 0.985


def test_news_clusters_follow_the_topics(server: Server) -> None:
    file = TABLES / "ag_news_test.csv"
    dataset, topics = server.upload(file), tables.read(file.name)["c1"]
    scores = []
    for seed in range(3):
        model = server.train(
            dataset, algorithm="kmeans", params={"k": 4}, exclude=["c1"], seed=seed
        )
        assert all(cluster["top_words"] for cluster in model["clusters"])
        clusters = server.predict(model, file)["predictions"]
        scores.append(normalized_mutual_info_score(topics, clusters))
    assert pd.Series(scores).mean() >= 0.40, scores
