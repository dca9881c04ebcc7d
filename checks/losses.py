"""Prints how the losses do on real tables beside their peers, as Markdown tables.

    .venv/checks/bin/python -m checks.losses

Every fifth row is held out. Boosting and LightGBM get the same rounds, leaves and learning rate.
"""

from dataclasses import dataclass, field
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import statsmodels.api as sm
from lightgbm import LGBMRegressor
from sklearn import metrics
from statsmodels.formula.api import glm

from checks import tables
from checks.server import DATA, UNVALIDATED, Json, Server

RATED = ["veh_value", "veh_body", "veh_age", "gender", "area", "agecat"]
POWERS = {"poisson": 1.0, "gamma": 2.0, "tweedie": 1.5}
TREES = {"trees": 300, "learning_rate": 0.1, "max_leaves": 8, "min_rows_per_leaf": 20}


@dataclass(frozen=True)
class Case:
    file: str
    target: str
    request: Json = field(default_factory=dict)
    # Columns that restate the target, and ids.
    noise: tuple[str, ...] = ()


RIDES = ("instant", "dteday", "casual", "registered")
CASES = [
    Case("bike_hour.csv", "cnt", {"loss": "poisson"}, RIDES),
    Case(
        "bike_hour.csv", "casual", {"loss": "tweedie"}, ("instant", "dteday", "cnt", "registered")
    ),
    Case("bike_hour.csv", "cnt", {"loss": "quantile", "quantile": 0.9}, RIDES),
    Case("diamonds.csv", "price", {"loss": "gamma"}),
    Case("diamonds.csv", "price", {"loss": "absolute"}),
    Case("housing.csv", "median_house_value", {"loss": "gamma"}),
    Case("housing.csv", "median_house_value", {"loss": "quantile", "quantile": 0.1}),
    Case("diamonds.csv", "price", {"monotone": {"carat": "up", "x": "up", "y": "up", "z": "up"}}),
    Case(
        "housing.csv",
        "median_house_value",
        {"monotone": {"median_income": "up", "population": "down"}},
    ),
]


def held_out(rows: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    is_held = np.arange(len(rows)) % 5 == 4
    return rows[~is_held], rows[is_held]


def predictions(server: Server, model: Json, rows: pd.DataFrame) -> np.ndarray:
    return np.array(server.predict(model, rows)["predictions"])


def loss_of(request: Json, truth: pd.Series, predicted: np.ndarray) -> float:
    name = request.get("loss")
    if name in POWERS:
        return float(metrics.mean_tweedie_deviance(truth, predicted, power=POWERS[name]))
    if name == "quantile":
        return float(metrics.mean_pinball_loss(truth, predicted, alpha=request["quantile"]))
    measure = metrics.mean_absolute_error if name else metrics.root_mean_squared_error
    return float(measure(truth, predicted))


def beside_lightgbm(server: Server, case: Case) -> tuple[float, float]:
    """fitd's held-out loss, and LightGBM's."""
    rows = tables.read(case.file).drop(columns=list(case.noise))
    train, test = tables.with_categories(*held_out(rows))
    request = {"target": case.target, "algorithm": "boosting", "params": TREES} | case.request
    ours = predictions(server, server.train(train, **request, **UNVALIDATED), test)

    features, loss = rows.columns.drop(case.target), case.request.get("loss", "l2")
    directions = [case.request.get("monotone", {}).get(name) for name in features]
    signs = [{"up": 1, "down": -1, None: 0}[direction] for direction in directions]
    peer = LGBMRegressor(
        objective="l1" if loss == "absolute" else loss,
        alpha=case.request.get("quantile", 0.5),
        monotone_constraints=signs if any(signs) else None,
        n_estimators=int(TREES["trees"]),
        num_leaves=int(TREES["max_leaves"]),
        verbose=-1,
    )
    theirs = np.asarray(peer.fit(train[features], train[case.target]).predict(test[features]))
    truth = test[case.target]
    return loss_of(case.request, truth, ours), loss_of(case.request, truth, theirs)


@dataclass(frozen=True)
class Claims:
    deviance: float
    glm_deviance: float
    # The predicted claims of the training rows, over their real ones.
    total: float


def car_claims(server: Server) -> Claims:
    """`auto` with an exposure, beside a Poisson GLM in which the two age bands are factors."""
    train, test = held_out(pd.read_parquet(DATA / "more/dataCar.parquet"))
    model = server.train(train, target="numclaims", exposure="exposure", features=RATED)
    formula = "numclaims ~ veh_value + veh_body + C(veh_age) + gender + area + C(agecat)"
    peer = glm(formula, train, family=sm.families.Poisson(), exposure=train["exposure"]).fit()
    ours, theirs = predictions(server, model, test), peer.predict(test) * test["exposure"]
    return Claims(
        metrics.mean_poisson_deviance(test["numclaims"], ours),
        metrics.mean_poisson_deviance(test["numclaims"], theirs),
        predictions(server, model, train).sum() / train["numclaims"].sum(),
    )


def main() -> None:
    print("| Table | Target | Request | fitd | LightGBM | Ratio |\n|---|---|---|--:|--:|--:|")
    ratios = []
    with TemporaryDirectory() as folder, Server(Path(folder)) as server:
        for case in CASES:
            ours, theirs = beside_lightgbm(server, case)
            ratios.append(ours / theirs)
            asked = (
                "monotone"
                if "monotone" in case.request
                else " ".join(map(str, case.request.values()))
            )
            cells = [case.file, case.target, asked, f"{ours:,.5g}", f"{theirs:,.5g}"]
            print(f"| {' | '.join(cells)} | {ratios[-1]:.3f} |", flush=True)
        print(f"\nGeometric mean of the ratios: {geometric_mean(ratios):.3f}")
        print(f"dataCar: {car_claims(server)}")


if __name__ == "__main__":
    main()
