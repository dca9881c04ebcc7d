"""Writes metrics.json: scikit-learn's scores on made-up, weighted rows with tied probabilities."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from sklearn import metrics

ROWS = 24
rng = np.random.default_rng(5)
weights = rng.integers(1, 4, ROWS).astype(float)


def case(targets: np.ndarray, outputs: np.ndarray, expected: dict[str, Any]) -> dict[str, Any]:
    return {
        "targets": targets.tolist(),
        "weights": weights.tolist(),
        "outputs": outputs.ravel().tolist(),
        "expected": expected,
    }


def regression() -> dict[str, Any]:
    targets = rng.normal(size=ROWS).round(2)
    outputs = (targets + rng.normal(size=ROWS) / 2).round(2)
    scorers = {
        "rmse": metrics.root_mean_squared_error,
        "mae": metrics.mean_absolute_error,
        "r2": metrics.r2_score,
    }
    expected = {name: f(targets, outputs, sample_weight=weights) for name, f in scorers.items()}
    return case(targets, outputs, expected)


def classification(classes: int) -> dict[str, Any]:
    # Fifteenths tie between rows, but two classes never tie at one half.
    outputs = rng.multinomial(15, np.ones(classes) / classes, ROWS) + 1.0
    outputs /= outputs.sum(axis=1, keepdims=True)
    targets = np.array([rng.choice(classes, p=row) for row in outputs])
    decided = outputs.argmax(axis=1)
    average = "binary" if classes == 2 else "macro"
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(
        targets, decided, average=average, sample_weight=weights, zero_division=0
    )
    flags, ranked = (
        (targets, outputs[:, 1]) if classes == 2 else (np.eye(classes)[targets], outputs)
    )
    expected = {
        "accuracy": metrics.accuracy_score(targets, decided, sample_weight=weights),
        "balanced_accuracy": metrics.balanced_accuracy_score(
            targets, decided, sample_weight=weights
        ),
        "log_loss": metrics.log_loss(targets, outputs, sample_weight=weights),
        "auc": metrics.roc_auc_score(flags, ranked, sample_weight=weights),
        "pr_auc": metrics.average_precision_score(flags, ranked, sample_weight=weights),
        "precision": precision,
        "recall": recall,
        "f1": f1,
        "confusion": metrics.confusion_matrix(targets, decided).tolist(),
    }
    return case(targets, outputs, expected)


cases = [regression(), classification(2), classification(3)]
Path(__file__).with_suffix(".json").write_text(json.dumps(cases) + "\n")
