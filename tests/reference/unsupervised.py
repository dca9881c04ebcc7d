"""Writes unsupervised.json: scikit-learn's clusters and components of made-up, seeded data."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.metrics import silhouette_score
from sklearn.mixture import GaussianMixture

Array = NDArray[np.float64]


def kmeans(rows: Array, weights: Array, initial: Array, steps: int) -> dict[str, Any]:
    """Lloyd's algorithm from given centres."""
    model = KMeans(len(initial), init=initial, n_init=1, max_iter=steps, tol=0)
    model.fit(rows, sample_weight=weights)
    return {
        "steps": steps,
        "centres": model.cluster_centers_.ravel().tolist(),
        "labels": model.labels_.tolist(),
        "inertia": model.inertia_,
    }


def mixture(rows: Array, initial: Array, covariance: str) -> dict[str, Any]:
    """EM from given means, to convergence and with no added variance."""
    model = GaussianMixture(
        len(initial),
        covariance_type=covariance,
        means_init=initial,
        reg_covar=0,
        tol=1e-15,
        max_iter=5000,
        init_params="random",
        random_state=0,
    ).fit(rows)
    return {
        "weights": model.weights_.tolist(),
        "means": model.means_.ravel().tolist(),
        "covariances": model.covariances_.ravel().tolist(),
        "log_likelihood": model.score(rows) * len(rows),
        "bic": model.bic(rows),
        "first_row": [*model.predict_proba(rows[:1])[0], model.score_samples(rows[:1])[0]],
    }


def main() -> None:
    """Three overlapping groups in three dimensions."""
    rng = np.random.default_rng(7)
    centres = np.array([[0.0, 0.0, 10.0], [5.0, 1.0, 12.0], [1.0, 6.0, 8.0]])
    groups = [
        centre + rng.normal(size=(size, 3)) @ (np.eye(3) + 0.3 * rng.normal(size=(3, 3)))
        for centre, size in zip(centres, [50, 40, 30], strict=True)
    ]
    rows = rng.permutation(np.vstack(groups)).round(4)
    weights = rng.integers(1, 4, len(rows)).astype(np.float64)
    initial = centres + 1.5
    best = KMeans(3, n_init=50, tol=0, random_state=0).fit(rows)
    pca = PCA().fit(rows)
    reference = {
        "rows": rows.ravel().tolist(),
        "weights": weights.tolist(),
        "initial": initial.tolist(),
        "kmeans": [kmeans(rows, weights, initial, steps) for steps in (1, 50)],
        "best": {"inertia": best.inertia_, "silhouette": silhouette_score(rows, best.labels_)},
        "full": mixture(rows, initial, "full"),
        "diagonal": mixture(rows, initial, "diag"),
        "pca": {
            "loadings": pca.components_.ravel().tolist(),
            "variances": pca.explained_variance_.tolist(),
            "first_row": pca.transform(rows[:1])[0].tolist(),
        },
    }
    Path(__file__).with_suffix(".json").write_text(json.dumps(reference) + "\n")


if __name__ == "__main__":
    main()
