"""The estimators keep scikit-learn's contract, and give its numbers."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pytest import approx
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import fitd
from checks.server import BINARY, HOUSES, ROOT, clean_environment

pytestmark = pytest.mark.filterwarnings("ignore::fitd.FitdWarning")

EXPECTED_FAILURES = {
    "check_sample_weight_equivalence_on_dense_data": (
        "Penalties and models are chosen by validation, where a weight of 2 is not two rows."
    )
}

# The checks fit about two hundred times, so `auto` takes them only on request.
ESTIMATORS = (
    [fitd.Regressor(), fitd.Classifier()]
    if os.environ.get("CHECK_AUTO_ESTIMATORS")
    else [fitd.Regressor("linear"), fitd.Classifier("logistic")]
)


@pytest.fixture(autouse=True)
def binary(monkeypatch):
    monkeypatch.setenv("FITD_BIN", str(BINARY))


@parametrize_with_checks(ESTIMATORS, expected_failed_checks=lambda _: EXPECTED_FAILURES)
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def test_weighted_least_squares_on_a_column_that_counts():
    random = np.random.default_rng(0)
    X = np.column_stack([np.arange(100), random.normal(size=100)])
    y, weights = X @ [0.1, 2] + random.normal(size=100), random.uniform(0.5, 2, 100)
    ours = fitd.Regressor("linear").fit(X, y, weights)
    assert ours.predict(X) == approx(LinearRegression().fit(X, y, weights).predict(X))


@pytest.mark.parametrize(
    "labels", [["b", "C", "a"], [10, 9, -1], ["10", "9", "007"], [True, False], [2.0, 1.0]], ids=str
)
def test_probabilities_follow_the_order_of_the_classes(labels):
    random = np.random.default_rng(0)
    codes = random.integers(len(labels), size=200)
    X, y = random.normal(size=(200, 2)) + codes[:, None], np.array(labels)[codes]
    ours = fitd.Classifier("logistic").fit(X, y)
    theirs = LogisticRegression(C=np.inf, tol=1e-10).fit(X, y)
    assert ours.predict_proba(X) == approx(theirs.predict_proba(X), abs=1e-5)
    assert ours.predict(X).tolist() == theirs.predict(X).tolist()


def test_labels_that_the_server_would_merge_are_refused():
    with pytest.raises(ValueError, match="LabelEncoder"):
        fitd.Classifier().fit([[1], [2], [3]], ["a", "A", "b"])


def test_a_search_over_a_pipeline_chooses_as_scikit_learn_does():
    houses = pd.read_csv(HOUSES)
    grid = {"regressor__params": [{"lambda": 1000}, {"lambda": 0}]}
    pipeline = make_pipeline(StandardScaler(), fitd.Regressor("linear"))
    X, y = houses[["size", "bedrooms"]], houses.price
    search = GridSearchCV(pipeline, grid, cv=KFold(2)).fit(X, y)
    assert search.best_params_ == {"regressor__params": {"lambda": 0}}
    assert search.predict(X) == approx(LinearRegression().fit(X, y).predict(X))


def test_raw_frames_and_a_pickle_in_another_process(tmp_path):
    houses = pl.read_csv(HOUSES)
    fitted = fitd.Regressor("linear").fit(houses.drop("price"), houses["price"])
    assert fitted.model_.target == "price"
    rows = houses.drop("price").head(2).to_pandas().set_axis(pd.Index([5, 6], name="plot"))
    program = "import pickle, sys; it, X = pickle.load(sys.stdin.buffer); print(*it.predict(X))"
    paths = {"PYTHONPATH": str(ROOT / "python"), "TMPDIR": str(tmp_path)}
    env = clean_environment(FITD_BIN=str(BINARY), **paths)
    stored = pickle.dumps((fitted, rows))
    printed = subprocess.check_output([sys.executable, "-c", program], input=stored, env=env)
    assert [float(price) for price in printed.split()] == fitted.predict(rows).tolist()
    assert list(tmp_path.iterdir()) == []
