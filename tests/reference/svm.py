"""Writes svm.json: LIBSVM's margins, through scikit-learn, on made-up rows."""

import json
from pathlib import Path

import numpy as np
from sklearn.svm import SVC

ROWS = 60


def main() -> None:
    rng = np.random.default_rng(11)
    plain = rng.standard_normal((ROWS, 3))
    classes = plain[:, 0] + plain[:, 1] ** 2 + rng.logistic(0, 0.4, ROWS) > 1.2
    # Off centre and in different scales, where a penalised intercept would show.
    features = (plain * [1, 4, 0.5] + [5, -20, 0]).round(2)
    weights = rng.integers(1, 4, ROWS)
    cases = []
    for c, sigma in [(0.1, None), (10, None), (1, 3.0), (50, 1.0)]:
        if sigma is None:
            params, machine = {"c": c}, SVC(C=c, kernel="linear", tol=1e-9)
        else:
            params = {"c": c, "sigma": sigma}
            machine = SVC(C=c, gamma=0.5 / sigma**2, tol=1e-9)
        machine.fit(features, classes, sample_weight=weights)
        margins = machine.decision_function(features).round(5)
        cases.append({"params": params, "margins": margins.tolist()})
    reference = {
        "features": features.tolist(),
        "classes": classes.astype(int).tolist(),
        "weights": weights.tolist(),
        "cases": cases,
    }
    Path(__file__).with_suffix(".json").write_text(json.dumps(reference) + "\n")


if __name__ == "__main__":
    main()
