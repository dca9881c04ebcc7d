"""The reference tables, as raw bytes for fitd and as data frames for its peers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, root_mean_squared_error

from checks.server import DATA, Json

TABLES = DATA / "tables"

# What pandas must be told about each file that is not plain CSV.
QUIRKS: dict[str, dict[str, Any]] = {
    "adult.data": {"header": None, "skipinitialspace": True},
    "ag_news_test.csv": {"header": None},
    "auto-mpg.csv": {"na_values": "?"},
    "sms.tsv": {"header": None, "sep": "\t", "quoting": 3},
    "Telco-Customer-Churn.csv": {"na_values": " "},
    "winequality-red.csv": {"sep": ";"},
    "winequality-white.csv": {"sep": ";"},
}


def has_header(file: str) -> bool:
    return "header" not in QUIRKS.get(file, {})


def read(file: str) -> pd.DataFrame:
    """With the column names that fitd gives."""
    frame = pd.read_csv(TABLES / file, **QUIRKS.get(file, {}))
    return frame if has_header(file) else frame.rename(columns=lambda at: f"c{at + 1}")


@dataclass(frozen=True)
class Split:
    """A table with every fifth row held out."""

    train_bytes: bytes
    test_bytes: bytes
    train: pd.DataFrame
    test: pd.DataFrame


def split(file: str) -> Split:
    lines = (TABLES / file).read_bytes().rstrip(b"\r\n").split(b"\n")
    header, rows = (lines[:1], lines[1:]) if has_header(file) else ([], lines)
    frame = read(file)
    assert len(frame) == len(rows), "each row must be one line"
    held = np.arange(len(rows)) % 5 == 4

    def raw(wanted: np.ndarray) -> bytes:
        return b"\n".join([*header, *(rows[at] for at in np.flatnonzero(wanted))]) + b"\n"

    return Split(raw(~held), raw(held), frame[~held], frame[held])


def with_categories(train: pd.DataFrame, test: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Words become categories with the same codes in both, as the boosting libraries take them."""
    both = pd.concat([train, test])
    both = both.astype(dict.fromkeys(both.select_dtypes(exclude="number"), "category"))
    return both.iloc[: len(train)], both.iloc[len(train) :]


def loss(truth: pd.Series, predicted: np.ndarray) -> float:
    """RMSE of a vector, or log loss of a matrix whose columns are the classes in sorted order."""
    measure = log_loss if predicted.ndim == 2 else root_mean_squared_error
    return float(measure(truth, predicted))


def loss_of_reply(truth: pd.Series, reply: Json) -> float:
    if "probabilities" not in reply:
        return loss(truth, np.array(reply["predictions"]))
    classes = [str(level) for level in sorted(truth.unique())]
    return loss(truth, pd.DataFrame(reply["probabilities"])[classes].to_numpy())


def peer_loss(peer: Any, train: pd.DataFrame, test: pd.DataFrame, target: str) -> float:
    """The loss on `test` of a scikit-learn estimator that is fitted on `train`."""
    classifies = hasattr(peer, "predict_proba")
    labels = np.unique(train[target], return_inverse=True)[1] if classifies else train[target]
    peer.fit(train.drop(columns=target), labels)
    predict = peer.predict_proba if classifies else peer.predict
    return loss(test[target], predict(test.drop(columns=target)))
