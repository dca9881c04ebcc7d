"""Scores that do not flatter, and reports that say what is wrong."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn import metrics

from checks import tables
from checks.server import Server


def test_a_large_search_finds_nothing_in_noise(server: Server) -> None:
    """One table's score is luck, but over many a search that reports its best would show a gain."""
    search = {
        "max_leaves": [2, 4, 8],
        "min_rows_per_leaf": [2, 5, 20],
        "learning_rate": [0.03, 0.3],
    }
    gains = []
    for seed in range(10):
        random = np.random.default_rng(seed)
        noise = pd.DataFrame(random.normal(size=(100, 11))).add_prefix("x")
        params = {"trees": 10, "early_stopping": False}
        model = server.train(noise, target="x0", algorithm="boosting", params=params, search=search)
        assert len(model["leaderboard"]) == 18
        scores = model["metrics"]
        gains.append(1 - scores["validation"]["rmse"] / scores["baseline"]["rmse"])
    assert np.mean(gains) < 2 * np.std(gains, ddof=1) / np.sqrt(len(gains)), gains


def test_a_column_that_gives_the_target_away_is_named(server: Server) -> None:
    model = server.train(tables.TABLES / "bike_day.csv", target="cnt", algorithm="linear")
    [finding] = [finding for finding in model["diagnosis"] if finding.get("exclude")]
    assert "registered" in finding["exclude"]
    assert finding["score_without"]["rmse"] > 100


def test_rows_in_date_order_are_validated_forward(server: Server) -> None:
    request = {"target": "cnt", "algorithm": "linear", "exclude": ["casual", "registered"]}
    model = server.train(tables.TABLES / "bike_day.csv", **request)
    assert model["validation"]["order_by"] == "dteday"


def test_repeated_rows_do_not_lift_the_score(server: Server) -> None:
    random = np.random.default_rng(0)
    noise = pd.DataFrame(random.normal(size=(300, 4))).add_prefix("x")
    noise["label"] = random.choice(["no", "yes"], len(noise))
    model = server.train(pd.concat([noise] * 4), target="label", algorithm="forest")
    assert model["metrics"]["validation"]["auc"] < 0.62


def test_evaluate_agrees_with_scikit_learn(server: Server) -> None:
    data = tables.split("bank.csv")
    model = server.train(data.train_bytes, target="y", algorithm="logistic")
    reply = server.predict(model, data.test_bytes)
    truth, predicted = data.test["y"] == "yes", np.array(reply["predictions"]) == "yes"
    chances = [row["yes"] for row in reply["probabilities"]]
    reference = {
        "accuracy": metrics.accuracy_score(truth, predicted),
        "f1": metrics.f1_score(truth, predicted),
        "log_loss": metrics.log_loss(truth, chances),
        "auc": metrics.roc_auc_score(truth, chances),
        "pr_auc": metrics.average_precision_score(truth, chances),
    }
    scores = server.evaluate(model, data.test_bytes)["metrics"]
    assert {name: scores[name] for name in reference} == approx(reference)
    assert scores["confusion"] == metrics.confusion_matrix(truth, predicted).tolist()


def test_evaluate_names_the_column_that_drifted(server: Server) -> None:
    data = tables.split("insurance.csv")
    model = server.train(data.train_bytes, target="charges", algorithm="linear")
    drift = server.evaluate(model, data.test.assign(bmi=data.test["bmi"] + 10))["drift"]
    assert [found["column"] for found in drift if found["drifted"]] == ["bmi"]


@pytest.mark.parametrize("algorithm", ["linear", "boosting", "forest", "neural_network"])
def test_contributions_add_up_to_the_prediction(server: Server, algorithm: str) -> None:
    frame = tables.read("insurance.csv")
    model = server.train(frame, target="charges", algorithm=algorithm)
    assert model["importance"][0]["column"] == "smoker"
    reply = server.predict(model, frame.head(20), explain="true")
    sums = [row["base"] + sum(row["contributions"].values()) for row in reply["explanations"]]
    assert sums == approx(reply["predictions"], rel=1e-5)
