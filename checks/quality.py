"""Prints how `auto` does on real tables beside the best of five peers, as a Markdown table.

    .venv/checks/bin/python -m checks.quality [--peers] [PART_OF_A_FILE_NAME ...]

fitd gets the raw file and the target's name; every fifth row is held out.
"""

import argparse
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory

import numpy as np
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import ensemble
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegressionCV, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from xgboost import XGBClassifier, XGBRegressor

from checks import tables
from checks.server import Server


@dataclass(frozen=True)
class Case:
    file: str
    target: str
    classes: bool
    # The best peer's loss as it was recorded when the target was set.
    recorded: float
    # Ids and free text, which a person would remove before using a peer.
    noise: tuple[str, ...] = ()


CASES = [
    Case("titanic_train.csv", "Survived", True, 0.4682, ("PassengerId", "Name", "Ticket", "Cabin")),
    Case("Telco-Customer-Churn.csv", "Churn", True, 0.4307, ("customerID",)),
    Case("adult.data", "c15", True, 0.2813),
    Case("bank.csv", "y", True, 0.2524),
    Case("housing.csv", "median_house_value", False, 48_452),
    Case("house_prices_train.csv", "SalePrice", False, 24_015, ("Id",)),
    Case("diamonds.csv", "price", False, 558.7),
    Case("insurance.csv", "charges", False, 4_972),
    Case("auto-mpg.csv", "mpg", False, 2.592, ("name",)),
]


@dataclass(frozen=True)
class Outcome:
    algorithm: str
    seconds: float
    loss: float
    peer: float

    @property
    def ratio(self) -> float:
        return self.loss / self.peer


def best_peer(case: Case, data: tables.Split) -> float:
    parts = (part.drop(columns=list(case.noise)) for part in (data.train, data.test))
    train, test = tables.with_categories(*parts)
    numbers = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
    encode = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    if case.classes:
        peers = [
            make_pipeline(encode, LogisticRegressionCV(scoring="neg_log_loss", max_iter=1000)),
            make_pipeline(encode, ensemble.RandomForestClassifier(random_state=0, n_jobs=-1)),
            ensemble.HistGradientBoostingClassifier(random_state=0),
            LGBMClassifier(verbose=-1),
            XGBClassifier(enable_categorical=True),
        ]
    else:
        peers = [
            make_pipeline(encode, RidgeCV(np.logspace(-3, 4, 15))),
            make_pipeline(encode, ensemble.RandomForestRegressor(random_state=0, n_jobs=-1)),
            ensemble.HistGradientBoostingRegressor(random_state=0),
            LGBMRegressor(verbose=-1),
            XGBRegressor(enable_categorical=True),
        ]
    return min(tables.peer_loss(peer, train, test, case.target) for peer in peers)


def measure(server: Server, case: Case, run_peers: bool = False) -> Outcome:
    data = tables.split(case.file)
    dataset = server.upload(data.train_bytes)
    start = time.perf_counter()
    model = server.train(dataset, target=case.target)
    seconds = time.perf_counter() - start
    loss = tables.loss_of_reply(data.test[case.target], server.predict(model, data.test_bytes))
    peer = best_peer(case, data) if run_peers else case.recorded
    members = " + ".join(member["algorithm"] for member in model.get("members", []))
    return Outcome(members or model["algorithm"], seconds, loss, peer)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", help="only the files whose names hold one of these")
    parser.add_argument("--peers", action="store_true", help="run the peers again")
    options = parser.parse_args()

    print("| Table | Target | Loss | fitd | Best peer | Ratio | Seconds | Model |")
    print("|---|---|---|--:|--:|--:|--:|---|")
    ratios = []
    with TemporaryDirectory() as folder, Server(Path(folder)) as server:
        for case in CASES:
            if options.files and not any(part in case.file for part in options.files):
                continue
            found = measure(server, case, options.peers)
            ratios.append(found.ratio)
            print(
                f"| {case.file} | {case.target} | {'log loss' if case.classes else 'RMSE'} "
                f"| {found.loss:,.5g} | {found.peer:,.5g} | {found.ratio:.3f} "
                f"| {found.seconds:.1f} | {found.algorithm} |",
                flush=True,
            )
    print(f"\nGeometric mean of the ratios: {geometric_mean(ratios):.4f}")


if __name__ == "__main__":
    main()
