"""Coefficients, standard errors and intervals against NIST's certified values and statsmodels."""

import json
import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from pytest import approx

from checks import tables
from checks.server import DATA, Json, Server

NIST = ["Norris", "Pontius", "NoInt1", "NoInt2", "Filip", "Longley"]
NIST += [f"Wampler{number}" for number in range(1, 6)]


def digits(found: pd.Series, certified: np.ndarray) -> float:
    """Correct digits in the worst value, of the 15 that are certified."""
    return float(-np.log10(max(np.abs(found.to_numpy() / certified - 1).max(), 1e-15)))


@pytest.mark.parametrize("name", NIST)
def test_nist_digits(server: Server, name: str) -> None:
    certified = json.loads((DATA / "nist/certified.json").read_text())[name]
    model = server.train(
        DATA / f"nist/{name}.csv",
        target="y",
        algorithm="linear",
        degree=certified["degree"],
        params={"intercept": certified["intercept"]},
    )
    found = pd.DataFrame(model["coefficients"])
    estimates = np.array(certified["coefficients"], dtype=float)
    print(f"\n{name}: {digits(found['estimate'], estimates):.1f} digits", end=" ")
    assert found["estimate"].to_numpy() == approx(estimates, rel=1e-12, abs=0)
    errors = np.array(certified["standard_errors"], dtype=float)
    if errors.all():
        print(f"and {digits(found['std_error'], errors):.1f} in the standard errors", end=" ")
        assert found["std_error"].to_numpy() == approx(errors, rel=1e-9, abs=0)
        residual_sd = float(certified["residual_sd"])
        assert model["statistics"]["residual_sd"] == approx(residual_sd, rel=1e-9)


def formula(frame: pd.DataFrame, target: str) -> str:
    return f"{target} ~ {' + '.join(frame.columns.drop(target))}"


def assert_same_inference(model: Json, fitted) -> None:
    def term(name: str) -> str:
        return "(intercept)" if name == "Intercept" else re.sub(r"\[T\.(.*)\]", r"=\1", name)

    figures = [fitted.params, fitted.bse, fitted.pvalues, fitted.conf_int()]
    reference = pd.concat(figures, axis=1).rename(index=term)
    reference.columns = ["estimate", "std_error", "p_value", "ci_low", "ci_high"]
    found = pd.DataFrame(model["coefficients"]).set_index("term")[reference.columns]
    pd.testing.assert_frame_equal(
        found, reference, check_like=True, check_names=False, rtol=1e-6, atol=1e-12
    )
    assert model["statistics"]["log_likelihood"] == approx(fitted.llf)


def test_linear_agrees_with_statsmodels(server: Server) -> None:
    frame = tables.read("insurance.csv")
    fitted = smf.ols(formula(frame, "charges"), frame).fit()
    model = server.train(tables.TABLES / "insurance.csv", target="charges", algorithm="linear")
    assert_same_inference(model, fitted)
    assert model["statistics"]["adjusted_r2"] == approx(fitted.rsquared_adj)
    assert model["statistics"]["residual_sd"] == approx(np.sqrt(fitted.scale))
    # R counts the residual variance as a parameter, and statsmodels does not.
    assert model["statistics"]["aic"] == approx(fitted.aic + 2)

    rows = frame.head(50)
    exact = fitted.get_prediction(rows).conf_int(obs=True, alpha=0.1)
    assert np.array(server.predict(model, rows, intervals=0.9)["intervals"]) == approx(exact)


def test_logistic_agrees_with_statsmodels(server: Server) -> None:
    frame = tables.read("bank.csv")
    frame["y"] = (frame["y"] == "yes").astype(int)
    fitted = smf.logit(formula(frame, "y"), frame).fit(tol=1e-12, disp=False)
    model = server.train(tables.TABLES / "bank.csv", target="y", algorithm="logistic")
    assert_same_inference(model, fitted)
    assert model["statistics"]["aic"] == approx(fitted.aic)


@pytest.mark.parametrize("algorithm", ["linear", "logistic"])
def test_many_levels_agree_with_statsmodels(server: Server, algorithm: str) -> None:
    """Made-up rows with so many levels that the solvers read them as sparse entries."""
    random, rows = np.random.default_rng(0), 3000
    codes = random.integers(0, [2, 12, 30], (rows, 3))
    frame = pd.DataFrame(codes, columns=["a", "b", "c"]).map("v{:02}".format)
    frame["x"] = random.normal(1000, 3, rows)
    score = np.sin(codes).sum(axis=1) / 2 + (frame["x"] - 1000) / 5 + random.logistic(size=rows)
    if algorithm == "linear":
        frame["y"], frame["w"] = score, random.uniform(0.5, 2, rows)
        fitted = smf.wls("y ~ a + b + c + x", frame, weights=frame["w"]).fit()
    else:
        frame["y"], frame["w"] = (score > 0).astype(int), 1
        fitted = smf.logit("y ~ a + b + c + x", frame).fit(tol=1e-12, disp=False)
    assert_same_inference(server.train(frame, target="y", algorithm=algorithm, weights="w"), fitted)


@pytest.mark.parametrize(
    ("file", "target"), [("housing.csv", "median_house_value"), ("diamonds.csv", "price")]
)
def test_intervals_of_boosting_cover_new_rows(server: Server, file: str, target: str) -> None:
    data = tables.split(file)
    model = server.train(data.train_bytes, target=target, algorithm="boosting")
    low, high = np.array(server.predict(model, data.test_bytes, intervals=0.9)["intervals"]).T
    assert 0.87 <= data.test[target].between(low, high).mean() <= 0.93
    assert low.min() >= 0
