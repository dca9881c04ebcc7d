"""Effects and categories of many levels beside scikit-learn, on made-up tables."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.inspection import partial_dependence
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures

from checks.server import Server


@pytest.mark.parametrize("algorithm", ["linear", "logistic"])
def test_effects_are_partial_dependences(server: Server, algorithm: str) -> None:
    rng = np.random.default_rng(1)
    a, b, town = rng.normal(size=600), rng.normal(size=600), rng.integers(3, size=600)
    inputs = pd.DataFrame({"a": a, "b": b, "town": np.array(["x", "y", "z"])[town]})
    signal = a * b + 0.5 * a**2 - b + 0.7 * town + rng.logistic(size=600)
    target = signal if algorithm == "linear" else (signal > 1).astype(int)
    model = server.train(inputs.assign(y=target), target="y", algorithm=algorithm, degree=2)
    features = make_column_transformer(
        (PolynomialFeatures(include_bias=False), ["a", "b"]),
        (OneHotEncoder(drop="first"), ["town"]),
    )
    exact = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-10)
    reference = make_pipeline(features, LinearRegression() if algorithm == "linear" else exact)
    reference.fit(inputs, target)
    effects = server.call("GET", f"/v1/models/{model['name']}/effects")["items"]
    assert [effect["column"] for effect in effects] == [it["column"] for it in model["importance"]]
    for effect in effects:
        column, points = effect["column"], pd.DataFrame(effect["points"])
        expected = partial_dependence(
            reference,
            inputs,
            [column],
            custom_values={column: points["value"].to_numpy()},
            categorical_features=["town"],
        )
        np.testing.assert_allclose(points["prediction"], expected["average"][0], atol=1e-6)


@pytest.mark.parametrize("levels", [60, 70, 240, 260, 3000])
@pytest.mark.parametrize(
    ("algorithm", "most"),
    [("auto", 1.04), ("linear", 1.04), ("boosting", 1.3), ("forest", 1.3), ("neural_network", 1.1)],
)
def test_rare_levels_are_used_as_ridge_uses_them(
    server: Server, levels: int, algorithm: str, most: float
) -> None:
    rng = np.random.default_rng(levels)
    effects = rng.normal(0, 30, levels)

    def streets(rows_each: int) -> pd.DataFrame:
        street = np.repeat(np.arange(levels), rows_each)
        area = rng.uniform(40, 120, len(street))
        rent = 200 + area + effects[street] + rng.normal(0, 12, len(street))
        return pd.DataFrame({"street": [f"s{at}" for at in street], "area": area, "rent": rent})

    old, new = streets(4), streets(10)
    features = make_column_transformer((OneHotEncoder(), ["street"]), ("passthrough", ["area"]))
    # The best penalty is the ratio of the true variances.
    ridge = make_pipeline(features, Ridge(alpha=(12 / 30) ** 2))
    expected = np.sqrt(np.mean((ridge.fit(old, old["rent"]).predict(new) - new["rent"]) ** 2))
    model = server.train(old, target="rent", algorithm=algorithm)
    assert server.evaluate(model, new)["metrics"]["rmse"] < most * expected
