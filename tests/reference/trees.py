"""Writes trees.json: scikit-learn's boosting and single trees on made-up rows."""

import json
from pathlib import Path

import numpy as np
from sklearn import ensemble, tree

ROWS = 150


def main() -> None:
    rng = np.random.default_rng(5)
    # Few distinct values, so that each has a bin of its own in both programs.
    features = rng.integers(0, 40, (ROWS, 3)).astype(float)
    signal = np.sin(features[:, 0] / 6) + features[:, 1] * features[:, 2] / 800
    number = (signal + rng.normal(0, 0.3, ROWS)).round(3)
    two = (number > 0.6).astype(int)
    three = np.digitize(number, [0.1, 1.0])
    features[rng.random(ROWS) < 0.1 + 0.2 * two, 1] = np.nan
    weights = rng.uniform(0.5, 2, ROWS).round(3)
    # fitd scales weights to average 1, which matters beside a penalty.
    fair = weights / weights.mean()

    boosting = {"max_iter": 8, "max_leaf_nodes": 4, "min_samples_leaf": 1}
    boosting["l2_regularization"] = 2
    regressor = ensemble.HistGradientBoostingRegressor(**boosting)
    classifier = ensemble.HistGradientBoostingClassifier(**boosting)
    by_number = tree.DecisionTreeRegressor(max_depth=5, random_state=0)
    by_class = tree.DecisionTreeClassifier(max_depth=3, random_state=0)
    expected = {
        "boosted_number": regressor.fit(features, number, fair).predict(features),
        "boosted_two": classifier.fit(features, two, fair).predict_proba(features),
        "tree_number": by_number.fit(features, number, fair).predict(features),
        "tree_three": by_class.fit(features, three, fair).predict_proba(features),
    }
    reference = {
        "features": [None if np.isnan(x) else int(x) for x in features.ravel()],
        "weights": weights.tolist(),
        "number": number.tolist(),
        "two": two.tolist(),
        "three": three.tolist(),
    } | {name: values.round(6).ravel().tolist() for name, values in expected.items()}
    text = json.dumps(reference, separators=(",", ":"))
    Path(__file__).with_suffix(".json").write_text(text + "\n")


if __name__ == "__main__":
    main()
