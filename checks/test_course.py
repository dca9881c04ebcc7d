"""The exercises of Andrew Ng's course give the figures that numpy and scikit-learn compute."""

import json
from typing import Any

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.io import loadmat
from sklearn.metrics import f1_score

from checks.server import DATA, UNVALIDATED, Json, Server

COURSE = DATA / "course"
UNSCALED: Json = {"scaling": "none"} | UNVALIDATED
HOUSE = {"c1": 1650, "c2": 3}


def expected(file: str, entry: str) -> Json:
    figures = json.loads((COURSE / "expected.json").read_text())[file][entry]
    return {name: figure["computed"] for name, figure in figures.items() if name != "settings"}


def upload(server: Server, file: str, variables: str = "X,y") -> Json:
    return server.upload(COURSE / file, variables=variables if file.endswith(".mat") else None)


def fit(server: Server, file: str, algorithm: str, params: Json, **request: Any) -> Json:
    dataset = upload(server, file)
    target = dataset["columns"][-1]["name"]
    request = UNSCALED | request
    return server.train(dataset, target=target, algorithm=algorithm, params=params, **request)


def descent(steps: int, **params: Any) -> Json:
    fixed = {"solver": "gradient_descent", "learning_rate": 0.01, "tolerance": 0, "lambda": 0}
    return fixed | {"max_iterations": steps} | params


def estimates(model: Json) -> list[float]:
    return [coefficient["estimate"] for coefficient in model["coefficients"]]


def scaled(model: Json, field: str) -> list[float]:
    return [coefficient["scaled"][field] for coefficient in model["coefficients"]]


@pytest.mark.parametrize(("slope", "cost"), [(2, 14 / 6), (0.5, 3.5 / 6), (1, 0)])
def test_starting_cost_of_three_points(server: Server, slope: float, cost: float) -> None:
    request = {"target": "y", "algorithm": "linear", "scaling": "none"}
    model = server.train("x,y\n1,1\n2,2\n3,3\n", params={"initial": [0, slope]}, **request)
    start = server.history(model)[0]
    assert (start["iteration"], start["cost"]) == (0, approx(cost))


@pytest.mark.parametrize(("name", "theta"), [("theta_0_0", [0, 0]), ("theta_minus1_2", [-1, 2])])
def test_linear_cost(server: Server, name: str, theta: list[int]) -> None:
    model = fit(server, "ex1data1.txt", "linear", descent(0, initial=theta))
    assert model["cost"] == approx(expected("ex1data1.txt", "cost")[name])


def test_gradient_descent_takes_the_plain_steps(server: Server) -> None:
    figures = expected("ex1data1.txt", "gradient_descent")
    model = fit(server, "ex1data1.txt", "linear", descent(1500))
    assert estimates(model) == approx(figures["theta"], rel=1e-9)
    last = server.history(model)[-1]
    assert (last["iteration"], last["cost"]) == (1500, approx(figures["cost"]))
    profits = np.array(server.predict(model, [{"c1": 3.5}, {"c1": 7}])["predictions"]) * 10_000
    assert profits == approx([figures["profit_at_3_5"], figures["profit_at_7"]])


@pytest.mark.parametrize(
    ("file", "entry"),
    [
        ("ex1data1.txt", "least_squares"),
        ("ex1data2.txt", "normal_equation"),
        ("ex5data1.mat", "linear_fit"),
    ],
)
@pytest.mark.parametrize("solver", ["auto", "normal_equation"])
def test_least_squares(server: Server, file: str, entry: str, solver: str) -> None:
    figures = expected(file, entry)
    model = fit(server, file, "linear", {"solver": solver})
    assert estimates(model) == approx(figures["theta"], rel=1e-9)
    if "cost" in figures:
        assert model["cost"] == approx(figures["cost"])


def test_house_price_with_every_default(server: Server) -> None:
    model = server.train(COURSE / "ex1data2.txt", target="c3", algorithm="linear")
    assert server.predict(model, HOUSE)["predictions"] == approx([293_081.46], abs=0.005)
    theta = expected("ex1data2.txt", "optimum_on_z_scores")["theta"]
    assert scaled(model, "theta") == approx(theta)


def test_gradient_descent_on_z_scores(server: Server) -> None:
    figures = expected("ex1data2.txt", "gradient_descent")
    model = fit(server, "ex1data2.txt", "linear", descent(400), scaling="standard")
    assert scaled(model, "theta") == approx(figures["theta"], rel=1e-9)
    assert scaled(model, "centre")[1:] == approx(figures["mean"])
    assert scaled(model, "scale")[1:] == approx(figures["sd"])
    assert server.predict(model, HOUSE)["predictions"] == approx([figures["price"]])


@pytest.mark.parametrize(
    ("file", "entry", "algorithm", "degree", "params"),
    [
        ("ex2data1.txt", "at_zero", "logistic", 1, {}),
        ("ex2data1.txt", "at_test_theta", "logistic", 1, {"initial": [-24, 0.2, 0.2]}),
        ("ex2data2.txt", "at_zero", "logistic", 6, {"lambda": 1}),
        ("ex2data2.txt", "at_ones", "logistic", 6, {"lambda": 10, "initial": [1] * 28}),
        ("ex5data1.mat", "at_ones", "linear", 1, {"lambda": 1, "initial": [1, 1]}),
    ],
)
def test_cost_and_gradient_at_a_point(
    server: Server, file: str, entry: str, algorithm: str, degree: int, params: Json
) -> None:
    figures = expected(file, entry)
    gradient = figures.get("gradient") or figures["gradient_first5"]
    model = fit(server, file, algorithm, descent(0, **params), degree=degree)
    assert model["cost"] == approx(figures["cost"])
    assert scaled(model, "gradient")[: len(gradient)] == approx(gradient)


@pytest.mark.parametrize("solver", ["auto", "newton", "lbfgs"])
def test_logistic_optimum_on_unscaled_columns(server: Server, solver: str) -> None:
    figures = expected("ex2data1.txt", "optimum")
    model = fit(server, "ex2data1.txt", "logistic", {"solver": solver})
    assert model["converged"]
    assert model["cost"] == approx(figures["cost"])
    assert estimates(model) == approx(figures["theta"], abs=5e-4)
    assert model["metrics"]["train"]["accuracy"] == approx(figures["train_accuracy"])
    [chances] = server.predict(model, {"c1": 45, "c2": 85})["probabilities"]
    assert chances["1"] == approx(figures["probability_45_85"], abs=1e-4)


@pytest.mark.parametrize("penalty", [1, 10, 100])
def test_penalised_logistic_at_degree_six(server: Server, penalty: int) -> None:
    figures = expected("ex2data2.txt", f"optimum_lambda_{penalty}")
    model = fit(server, "ex2data2.txt", "logistic", {"lambda": penalty}, degree=6)
    assert model["cost"] == approx(figures["cost"])
    assert model["metrics"]["train"]["accuracy"] == approx(figures["train_accuracy"])
    if "theta" in figures:
        assert estimates(model) == approx(figures["theta"], abs=1e-4)


def against_second_dataset(server: Server, file: str) -> Json:
    return {"method": "dataset", "dataset": upload(server, file, "X:Xval,y:yval")["id"]}


def test_search_picks_the_penalty_on_a_second_dataset(server: Server) -> None:
    figures = expected("ex5data1.mat", "degree_8_ridge")
    request = {
        "degree": 8,
        "scaling": "standard",
        "search": {"lambda": figures["lambdas"]},
        "validation": against_second_dataset(server, "ex5data1.mat"),
    }
    model = fit(server, "ex5data1.mat", "linear", {}, **request)
    assert model["params"]["lambda"] == figures["best_lambda"]
    assert model["validation"]["selection_score"]
    errors = {trial["params"]["lambda"]: trial["score"] ** 2 / 2 for trial in model["leaderboard"]}
    assert [errors[tried] for tried in figures["lambdas"]] == approx(figures["validation_errors"])
    test = server.evaluate(model, COURSE / "ex5data1.mat", variables="X:Xtest,y:ytest")
    assert test["metrics"]["rmse"] ** 2 / 2 == approx(figures["test_error_lambda_3"])


@pytest.mark.parametrize(
    ("file", "entry", "params"),
    [
        ("ex6data1.mat", "linear_svm_C_1", {"kernel": "linear", "c": 1}),
        ("ex6data1.mat", "linear_svm_C_100", {"kernel": "linear", "c": 100}),
        ("ex6data2.mat", "rbf_svm", {"kernel": "gaussian", "c": 1, "sigma": 0.1}),
    ],
)
def test_svm(server: Server, file: str, entry: str, params: Json) -> None:
    figures = expected(file, entry)
    model = fit(server, file, "svm", params)
    assert model["metrics"]["train"]["accuracy"] == approx(figures["train_accuracy"], abs=0.005)
    if "w" in figures:
        assert estimates(model) == approx([figures["b"], *figures["w"]], rel=0.01)


def test_svm_grid_search(server: Server) -> None:
    figures = expected("ex6data3.mat", "grid_search")
    values = [0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30]
    request = {
        "search": {"c": values, "sigma": values},
        "validation": against_second_dataset(server, "ex6data3.mat"),
    }
    model = fit(server, "ex6data3.mat", "svm", {"kernel": "gaussian"}, **request)
    accuracy = model["metrics"]["validation"]["accuracy"]
    assert accuracy == approx(figures["validation_accuracy"], abs=0.005)
    assert [model["params"]["c"], model["params"]["sigma"]] in figures["all_tied_best"]


@pytest.mark.parametrize(("entry", "steps"), [("one_step", 1), ("ten_iterations", 10)])
def test_kmeans_from_stated_centres(server: Server, entry: str, steps: int) -> None:
    figures = expected("ex7data2.mat", entry)
    params = {"k": 3, "initial": [[3, 3], [6, 2], [8, 5]], "max_iterations": steps}
    model = server.train(COURSE / "ex7data2.mat", algorithm="kmeans", params=params, scaling="none")
    centres = [list(cluster["centre"].values()) for cluster in model["clusters"]]
    assert np.array(centres) == approx(np.array(figures["centroids"]))
    if "inertia" in figures:
        assert [cluster["size"] for cluster in model["clusters"]] == figures["sizes"]
        assert model["metrics"]["train"]["inertia"] == approx(figures["inertia"])


def test_one_gaussian_spots_the_anomalies(server: Server) -> None:
    figures = expected("ex8data1.mat", "gaussian_anomaly")
    params = {"k": 1, "covariance": "diagonal"}
    dataset = upload(server, "ex8data1.mat", "X")
    model = server.train(dataset, algorithm="gaussian_mixture", params=params)
    [cluster] = model["clusters"]
    assert list(cluster["centre"].values()) == approx(figures["mean"])
    assert np.diag(cluster["covariance"]) == approx(figures["variance"], rel=1e-4)

    matrices = loadmat(COURSE / "ex8data1.mat")

    def anomalous(variable: str) -> np.ndarray:
        reply = server.predict(model, pd.DataFrame(matrices[variable], columns=["X1", "X2"]))
        return np.exp(reply["log_density"]) < figures["epsilon"]

    assert anomalous("X").sum() == figures["outliers_in_X"]
    assert f1_score(matrices["yval"].ravel(), anomalous("Xval")) == approx(figures["f1"])
