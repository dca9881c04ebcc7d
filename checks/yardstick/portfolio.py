"""Chooses the candidates that `auto` tries, and writes them to `src/train/plan/portfolios.json`.

Every setting of a pool is fitted on every development table. Settings are then added one at a
time, each the one that most lowers the loss of the tables' blends for the time that it takes. A
blend's weights are always fitted on other held-out rows than those that score it.
"""

import argparse
import json
import pickle
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import psutil

from checks.server import ROOT, UNVALIDATED, Json, Refused, Server
from checks.yardstick.tables import DEVELOPMENT, Table, predicted_in

PORTFOLIOS = ROOT / "src/train/plan/portfolios.json"
# For each effort: its number of settings, and the seconds of one fit that are worth 1% of the loss.
EFFORTS = {"quick": (4, 0.05), "normal": (11, 1.5), "best": (19, 20.0)}
# A table counts for less and less once its blend is this far behind its best single setting.
FAR_BEHIND = 0.05
JUDGED_ROWS, PARTS, STEPS = 4000, 5, 25
JOB_FIELDS = ("algorithm", "degree", "knots", "generate", "target_transform")
LOG = {"target_transform": "log"}
GENERATE = {"generate": True}
RANDOM = {"random_splits": True}
SYMMETRIC = {"symmetric": True}


def boosting(leaves: int, rate: float, features: float, least_rows: int) -> Json:
    return {
        "algorithm": "boosting",
        "max_leaves": leaves,
        "learning_rate": rate,
        "feature_fraction": features,
        "row_fraction": 0.8,
        "min_rows_per_leaf": least_rows,
    }


LINEAR = {"algorithm": "linear", "lambda": "auto"}
NETWORK = {"algorithm": "neural_network"}
SILU = NETWORK | {"activation": "silu"}
POOL: list[Json] = [
    LINEAR,
    LINEAR | {"l1_ratio": 0.9},
    LINEAR | {"degree": 2},
    LINEAR | {"knots": 6},
    LINEAR | {"knots": 8} | GENERATE | LOG,
    boosting(3, 0.08, 0.5, 10) | RANDOM,
    boosting(6, 0.05, 0.5, 10),
    boosting(6, 0.05, 0.5, 10) | GENERATE,
    boosting(8, 0.05, 0.8, 5) | RANDOM | GENERATE | LOG,
    boosting(12, 0.12, 0.7, 5) | RANDOM | GENERATE,
    boosting(24, 0.03, 0.5, 5) | RANDOM,
    boosting(24, 0.03, 0.3, 20) | GENERATE | LOG,
    boosting(48, 0.04, 0.6, 10),
    boosting(64, 0.03, 0.7, 3) | RANDOM | GENERATE,
    boosting(16, 0.1, 0.8, 1) | SYMMETRIC | RANDOM | {"lambda": 3},
    boosting(32, 0.05, 0.5, 1) | SYMMETRIC | GENERATE | {"lambda": 3},
    boosting(64, 0.05, 0.8, 1) | SYMMETRIC | RANDOM | GENERATE | {"lambda": 3},
    {"algorithm": "forest"} | RANDOM,
    {"algorithm": "forest"} | RANDOM | GENERATE,
    {"algorithm": "svm", "kernel": "gaussian", "c": 3},
    NETWORK,
    NETWORK | {"knots": 8},
    NETWORK | {"knots": 16} | GENERATE | LOG,
    SILU | LOG,
    SILU | {"knots": 4, "learning_rate": 0.008} | GENERATE,
    SILU | {"hidden": [128, 128, 128], "lambda": 0, "learning_rate": 0.004},
    NETWORK | {"hidden": [128, 128, 128], "lambda": 0, "knots": 8},
    NETWORK | {"hidden": [32], "knots": 6, "learning_rate": 0.01},
]


# Linear models cost little, and extrapolate and fit a handful of rows, which the tables do not
# reward. A forest is the only model of trees whose work hardly grows with the classes.
GIVEN = {"quick": [0, 3], "normal": [0, 1, 2, 4], "best": [0, 1, 2, 3, 4]}
LAST = {"quick": [], "normal": [{"algorithm": "forest"} | RANDOM], "best": []}


@dataclass(frozen=True)
class Fit:
    # A regression's errors, or the probabilities of the rows' own classes. Both mix linearly.
    outcomes: np.ndarray
    seconds: float


def request_for(setting: Json, table: Table, train: pd.DataFrame) -> Json:
    """The setting as `auto` adapts it to a table."""
    fields = {name: value for name, value in setting.items() if name in JOB_FIELDS}
    params = {name: value for name, value in setting.items() if name not in JOB_FIELDS}
    y, numbers = train[table.target], train.select_dtypes("number").shape[1]
    if table.has_classes or y.min() < 0 or y.max() - y.mean() <= 1.5 * (y.mean() - y.min()):
        fields.pop("target_transform", None)
    if numbers * (numbers + 1) / 2 > min(120, len(train) / 5):
        fields.pop("degree", None)
    match setting["algorithm"]:
        case "linear" if table.has_classes:
            fields["algorithm"] = "logistic"
        case "forest":
            params["min_rows_per_leaf"] = -(-len(train) // 2000)
        case "boosting":
            shortening = max(1, y.nunique() - 2) if table.has_classes else 1
            trees = 100 / params["learning_rate"] / shortening
            params |= {"trees": int(trees), "early_stopping": True}
    return fields | UNVALIDATED | {"params": params, "target": table.target, "task": table.task}


def fit_pool(server: Server, table: Table, cache: Path) -> list[Fit | None]:
    """One for each setting, or `None` where it does not apply."""
    file = cache / table.source.replace("/", "-")
    fits: dict[str, Fit | None] = pickle.loads(file.read_bytes()) if file.exists() else {}
    train, test = table.split(0)
    dataset, process = server.upload(train), psutil.Process(server.process.pid)
    rows = test.drop(columns=table.target).to_csv(index=False)
    keys = []
    for setting in POOL:
        request = request_for(setting, table, train)
        keys.append(key := json.dumps(request, sort_keys=True))
        if key in fits or (setting["algorithm"] == "svm" and len(train) > 4000):
            continue
        before = sum(process.cpu_times()[:2])
        try:
            model = server.train(dataset, **request)
        except Refused:
            fits[key] = None
            continue
        seconds = sum(process.cpu_times()[:2]) - before
        predicted = predicted_in(server.predict(model, rows))
        if isinstance(predicted, np.ndarray):
            fits[key] = Fit(predicted - test[table.target].to_numpy(), seconds)
        else:
            fits[key] = Fit(table.chances(test, predicted), seconds)
    file.write_bytes(pickle.dumps(fits))
    return [fits.get(key) for key in keys]


def row_losses(table: Table, outcomes: np.ndarray) -> np.ndarray:
    return -np.log(outcomes) if table.has_classes else outcomes**2


def log_loss_of(table: Table, outcomes: np.ndarray) -> float:
    """The logarithm of the log loss or of the RMSE."""
    return float(np.log(row_losses(table, outcomes).mean()) / (1 if table.has_classes else 2))


def blend_loss(table: Table, fits: list[Fit]) -> float:
    """Each fifth of the rows is scored under the weights that the others give."""
    outcomes = np.array([fit.outcomes[:JUDGED_ROWS] for fit in fits])
    parts = np.arange(outcomes.shape[1]) % PARTS
    learns = parts != np.arange(PARTS)[:, None]
    weights = np.full((PARTS, len(fits)), 1 / len(fits))
    # A few multiplicative steps leave the weights nearly even unless the rows insist.
    for _ in range(STEPS):
        mixed = weights @ outcomes
        pulls = (learns * (1 / mixed if table.has_classes else -2 * mixed)) @ outcomes.T
        pulls /= (learns * row_losses(table, mixed)).sum(axis=1, keepdims=True)
        pulls -= (weights * pulls).sum(axis=1, keepdims=True)
        weights *= np.exp(np.clip(2 * pulls, -0.5, 0.5))
        weights /= weights.sum(axis=1, keepdims=True)
    return log_loss_of(table, (weights[parts] * outcomes.T).sum(axis=1))


def regret(pools: dict[Table, list[Fit | None]], chosen: list[int]) -> float:
    """By about how many percent the blends of these settings are behind the best single ones."""
    regrets = []
    for table, fits in pools.items():
        best = min(log_loss_of(table, fit.outcomes[:JUDGED_ROWS]) for fit in fits if fit)
        behind = blend_loss(table, [fit for at in chosen if (fit := fits[at])]) - best
        regrets.append(FAR_BEHIND * np.arcsinh(behind / FAR_BEHIND))
    return 100 * float(np.mean(regrets))


def choose(pools: dict[Table, list[Fit | None]], effort: str) -> list[Json]:
    chosen, (count, seconds_for_1) = list(GIVEN[effort]), EFFORTS[effort]
    while len(chosen) < count:
        merits = {}
        for at in sorted(set(range(len(POOL))) - set(chosen)):
            seconds = np.median([fit.seconds for fits in pools.values() if (fit := fits[at])])
            behind = regret(pools, [*chosen, at])
            merits[at] = (behind + seconds / seconds_for_1, behind, seconds)
        best = min(merits, key=lambda at: merits[at])
        print(f"{merits[best][1]:5.2f}%, {merits[best][2]:.2f} s: {json.dumps(POOL[best])}")
        chosen.append(best)
    return [POOL[at] for at in chosen] + LAST[effort]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cache", type=Path, help="a folder that keeps the fits for a later run")
    cache = parser.parse_args().cache
    cache.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory() as folder, Server(Path(folder)) as server:
        pools = {table: fit_pool(server, table, cache) for table in DEVELOPMENT}
    lists = []
    for effort in EFFORTS:
        print(f"\n{effort}")
        lines = ",\n".join(f"    {json.dumps(own)}" for own in choose(pools, effort))
        lists.append(f'  "{effort}": [\n{lines}\n  ]')
    PORTFOLIOS.write_text("{\n" + ",\n".join(lists) + "\n}\n")


if __name__ == "__main__":
    main()
