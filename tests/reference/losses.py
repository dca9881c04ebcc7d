"""Writes losses.json: statsmodels', scikit-learn's and SciPy's fits of made-up, seeded policies."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy.optimize import lsq_linear
from sklearn.linear_model import QuantileRegressor
from sklearn.metrics import mean_pinball_loss, mean_tweedie_deviance

Json = dict[str, Any]
ROWS = 151
TERMS = ["(intercept)", "age", "value", "area=north", "area=south"]


def policies() -> pd.DataFrame:
    rng = np.random.default_rng(11)
    age, value = rng.integers(18, 80, ROWS), rng.lognormal(9.5, 0.4, ROWS).round()
    area, years = rng.choice(["east", "north", "south"], ROWS), rng.uniform(0.1, 2, ROWS).round(2)
    rate = np.exp(0.5 - 0.015 * age + 3e-5 * value + 0.5 * (area == "north"))
    claims = rng.poisson(years * rate)
    return pd.DataFrame(
        {
            "age": age,
            "value": value,
            "area": area,
            "years": years,
            "share": rng.integers(1, 4, ROWS),
            "claims": claims,
            "cost": rng.gamma(2 * claims, 400).round(2),
            "size": rng.gamma(3, 300 * rate).round(2),
        }
    )


def design(rows: pd.DataFrame) -> np.ndarray:
    levels = [rows["area"] == level for level in ("north", "south")]
    return np.column_stack([np.ones(len(rows)), rows["age"], rows["value"], *levels])


def glm(rows: pd.DataFrame, request: Json, power: float) -> Json:
    log = sm.families.links.Log()
    families = {"poisson": sm.families.Poisson(), "gamma": sm.families.Gamma(log)}
    family = families.get(request.get("loss", "poisson"), sm.families.Tweedie(log, power))
    target, weights = rows[request["target"]], rows.get(request.get("weights"))
    exposure = rows.get(request.get("exposure"))

    def fit(columns: np.ndarray) -> Any:
        model = sm.GLM(target, columns, family, exposure=exposure, var_weights=weights)
        return model.fit(tol=1e-13, tol_criterion="params", maxiter=1000)

    full, null = fit(design(rows)), fit(design(rows)[:, :1])
    statistics = {
        "deviance": full.deviance,
        "null_deviance": null.deviance,
        "dispersion": full.pearson_chi2 / full.df_resid,
    }
    if isinstance(family, sm.families.Poisson):
        statistics |= {"log_likelihood": full.llf, "aic": full.aic}
    losses = [
        mean_tweedie_deviance(target, found.mu, power=power, sample_weight=weights)
        for found in (full, null)
    ]
    table = np.column_stack([full.params, full.bse, full.pvalues, full.conf_int()])
    return {"request": request, "table": table.tolist(), "statistics": statistics, "losses": losses}


def quantile(rows: pd.DataFrame, level: float) -> Json:
    """The linear programme's exact solution, and the best constant among the targets."""
    model = QuantileRegressor(quantile=level, alpha=0, fit_intercept=False)
    target = rows["size"]
    predicted = model.fit(design(rows), target).predict(design(rows))
    constant = min(mean_pinball_loss(target, np.full(ROWS, y), alpha=level) for y in target)
    losses = [mean_pinball_loss(target, predicted, alpha=level), constant]
    return {"level": level, "estimates": model.coef_.tolist(), "losses": losses}


def bounded(rows: pd.DataFrame) -> list[float]:
    """Least squares in which the slopes of `age` and `value` may not be negative."""
    lowest = [-np.inf, 0, 0, -np.inf, -np.inf]
    solution = lsq_linear(design(rows), rows["size"], (lowest, np.inf), method="bvls", tol=1e-14)
    return solution.x.tolist()


def main() -> None:
    rows = policies()
    exposed, weighted = {"exposure": "years"}, {"weights": "share"}
    cases: list[tuple[Json, float]] = [
        ({"target": "claims", "loss": "poisson"}, 1),
        ({"target": "claims"} | exposed | weighted, 1),
        ({"target": "size", "loss": "gamma"} | weighted, 2),
        ({"target": "size", "loss": "gamma"} | exposed, 2),
        ({"target": "cost", "loss": "tweedie"} | exposed, 1.5),
        ({"target": "cost", "loss": "tweedie", "power": 1.2} | weighted, 1.2),
        ({"target": "cost", "loss": "tweedie", "power": 1} | exposed, 1),
    ]
    by_years = design(rows) * rows[["years"]].to_numpy()
    reference = {
        "file": rows.to_csv(index=False),
        "terms": TERMS,
        "glms": [glm(rows, *case) for case in cases],
        "quantiles": [quantile(rows, level) for level in (0.5, 0.9, 0.05)],
        "bounded": bounded(rows),
        "squared_with_exposure": sm.OLS(rows["cost"], by_years).fit().params.tolist(),
    }
    Path(__file__).with_suffix(".json").write_text(json.dumps(reference) + "\n")


if __name__ == "__main__":
    # statsmodels takes the logarithm of zero targets, and then discards it.
    with np.errstate(divide="ignore", invalid="ignore"):
        main()
