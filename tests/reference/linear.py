"""Writes linear.json: statsmodels', scikit-learn's and exact fits of made-up, seeded rows."""

import json
from pathlib import Path
from typing import Any

import mpmath
import numpy as np
import statsmodels.api as sm
from numpy.typing import NDArray
from sklearn.linear_model import ElasticNet, LogisticRegression

Array = NDArray[np.float64]
ROWS = 80


def classical(fit: Any, extra_parameters: int = 0) -> dict[str, Any]:
    """Per coefficient: the estimate, its standard error, its p-value and its interval."""
    columns = [np.ravel(values, order="F") for values in (fit.params, fit.bse, fit.pvalues)]
    table = np.column_stack([*columns, np.reshape(fit.conf_int(), (-1, 2))])
    aic = fit.aic + 2 * extra_parameters
    return {"table": table.tolist(), "log_likelihood": fit.llf, "aic": aic}


def least_squares(fit: Any, first_row: Array, weight: float) -> dict[str, Any]:
    """R counts the residual variance in its AIC, and statsmodels does not."""
    prediction = fit.get_prediction(first_row, weights=[weight])
    return classical(fit, extra_parameters=1) | {
        "residual_sd": fit.scale**0.5,
        "adjusted_r2": fit.rsquared_adj,
        "f_p_value": fit.f_pvalue,
        "interval_90": prediction.conf_int(obs=True, alpha=0.1)[0].tolist(),
    }


def theta(model: Any) -> list[float]:
    """One class after another, intercept first."""
    columns = [np.atleast_1d(model.intercept_), np.atleast_2d(model.coef_)]
    return [float(value) for value in np.column_stack(columns).ravel()]


def penalised(scaled: Array, targets: dict[str, Array], weights: Array) -> list[dict[str, Any]]:
    cases = []
    for strength, ratio in [(3.0, 0.0), (12.0, 0.5), (12.0, 1.0)]:
        for name, target in targets.items():
            if name == "amount":
                alpha = strength / weights.sum()
                model = ElasticNet(alpha=alpha, l1_ratio=ratio, tol=1e-14, max_iter=10**6)
            else:
                model = LogisticRegression(
                    C=1 / strength, l1_ratio=ratio, solver="saga", tol=1e-12, max_iter=10**6
                ).set_params(random_state=0)
            model.fit(scaled, target, sample_weight=weights)
            params = {"lambda": strength, "l1_ratio": ratio}
            cases.append({"target": name, "params": params, "theta": theta(model)})
    return cases


def polynomial(rng: np.random.Generator) -> dict[str, Any]:
    """Degree 10 far from zero, where a solution in doubles keeps few digits."""
    x = rng.uniform(3, 9, 60).round(4)
    y = (np.sin(x) + rng.normal(0, 0.01, 60)).round(4)
    mpmath.mp.dps = 100
    design = mpmath.matrix([[mpmath.mpf(value) ** power for power in range(11)] for value in x])
    inverse = (design.T * design) ** -1
    estimates = inverse * design.T * mpmath.matrix(y)
    variance = mpmath.norm(design * estimates - mpmath.matrix(y)) ** 2 / (60 - 11)
    return {
        "x": x.tolist(),
        "y": y.tolist(),
        "estimates": [float(value) for value in estimates],
        "std_errors": [float(mpmath.sqrt(variance * inverse[j, j])) for j in range(11)],
    }


def main() -> None:
    rng = np.random.default_rng(5)
    plain = rng.standard_normal((ROWS, 4))
    plain[:, 1] += plain[:, 0]
    features = (plain * [1, 40, 0.02, 3] + [5, 2000, 0, -1]).round(3)
    scaled = (features - features.mean(axis=0)) / features.std(axis=0, ddof=1)
    score = scaled @ [1.0, -0.6, 0.4, 0.0]
    amount = (50 + score + rng.standard_normal(ROWS)).round(3)
    flag = (score + rng.logistic(size=ROWS) > 0.3).astype(float)
    kind = np.argmax(np.outer(score, [0, 1, -1]) + rng.gumbel(size=(ROWS, 3)), axis=1)
    weights = rng.integers(1, 4, ROWS).astype(float)
    design = sm.add_constant(features)
    targets = {"amount": amount, "flag": flag, "kind": kind.astype(float)}
    binomial = sm.GLM(flag, design, sm.families.Binomial(), freq_weights=weights)
    reference = {
        "features": features.tolist(),
        "weights": weights.tolist(),
        **{name: target.tolist() for name, target in targets.items()},
        "ols": least_squares(sm.OLS(amount, design).fit(), design[:1], 1),
        "wls": least_squares(sm.WLS(amount, design, weights).fit(), design[:1], weights.mean()),
        "through_zero": least_squares(sm.OLS(amount, features).fit(), features[:1], 1),
        "logit": classical(sm.Logit(flag, design).fit(disp=0, tol=1e-12)),
        "weighted_logit": classical(binomial.fit(tol=1e-14)),
        "multinomial": classical(sm.MNLogit(kind, design).fit(disp=0, tol=1e-12)),
        "penalised": penalised(scaled, targets, weights),
        "polynomial": polynomial(rng),
    }
    Path(__file__).with_suffix(".json").write_text(json.dumps(reference) + "\n")


if __name__ == "__main__":
    main()
