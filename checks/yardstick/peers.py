"""Runs a peer on the yardstick's tables, and adds its losses and times to `recorded.csv`.

    $(checks/venv yardstick checks/yardstick/requirements.txt)/bin/python \\
        -m checks.yardstick.peers autogluon --kept-aside

AutoGluon works against a clock, so the machine must be otherwise idle.
"""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeAlias

import numpy as np
import pandas as pd

from checks.yardstick.tables import DEVELOPMENT, KEPT_ASIDE, Table

RECORDED = Path(__file__).with_name("recorded.csv")
KEY = ["peer", "table", "split"]

Predicted: TypeAlias = pd.DataFrame | np.ndarray


def catboost(table: Table, train: pd.DataFrame, test: pd.DataFrame) -> Predicted:
    """With its defaults, and told which columns hold words."""
    from catboost import CatBoostClassifier, CatBoostRegressor

    words = list(test.select_dtypes(exclude="number"))
    rows, new_rows = (
        part[test.columns].astype(dict.fromkeys(words, object)).fillna(dict.fromkeys(words, ""))
        for part in (train, test)
    )
    kind = CatBoostClassifier if table.has_classes else CatBoostRegressor
    model = kind(cat_features=words, verbose=False, allow_writing_files=False)
    model.fit(rows, train[table.target])
    if table.has_classes:
        return pd.DataFrame(model.predict_proba(new_rows), columns=model.classes_)
    return np.asarray(model.predict(new_rows))


def autogluon(table: Table, train: pd.DataFrame, test: pd.DataFrame) -> Predicted:
    """Its best preset for 90 s, without stacking and with its folds in sequence."""
    from autogluon.tabular import TabularPredictor

    kind = "binary" if train[table.target].nunique() == 2 else "multiclass"
    with TemporaryDirectory() as folder:
        predictor = TabularPredictor(
            table.target,
            problem_type=kind if table.has_classes else "regression",
            eval_metric="log_loss" if table.has_classes else "rmse",
            path=folder,
            verbosity=0,
            # By default it drops rare classes, and then gives them no chance at all.
            learner_kwargs={"label_count_threshold": 1},
        ).fit(
            train,
            presets="best_quality",
            time_limit=90,
            dynamic_stacking=False,
            num_stack_levels=0,
            ag_args_ensemble={"fold_fitting_strategy": "sequential_local"},
        )
        if table.has_classes:
            return predictor.predict_proba(test)
        return np.asarray(predictor.predict(test))


PEERS = {"catboost": catboost, "autogluon": autogluon}


def recorded() -> pd.DataFrame:
    return pd.read_csv(RECORDED, index_col=KEY)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("tables", nargs="*", help="only those whose names hold one of these")
    parser.add_argument("--kept-aside", action="store_true")
    parser.add_argument("--splits", type=int, default=1)
    options = parser.parse_args()
    for split in range(options.splits):
        for table in KEPT_ASIDE if options.kept_aside else DEVELOPMENT:
            is_wanted = any(part in table.source for part in options.tables or [""])
            if not is_wanted or (options.peer, table.source, split) in recorded().index:
                continue
            train, test = table.split(split)
            start = time.perf_counter()
            predicted = PEERS[options.peer](table, train, test.drop(columns=table.target))
            seconds, loss = time.perf_counter() - start, table.loss(test, predicted)
            with RECORDED.open("a") as file:
                print(f"{options.peer},{table.source},{split},{loss:.7g},{seconds:.1f}", file=file)


if __name__ == "__main__":
    main()
