"""How well `{"task": "anomaly"}` ranks known anomalies, beside the usual detectors.

    .venv/checks/bin/python -m checks.anomalies [SEED]

Each table is fitted whole, without its labels. The `benchmark` tables are ADBench's. In the `rare
class` tables, a class of a public table is thinned until it is rare. In the `slips` tables, one row
in fifty of a raw public table is spoilt. The `later` tables are the yardstick's with their
smallest class thinned. No default was chosen by those.
"""

import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import rankdata, skew
from sklearn import datasets
from sklearn.ensemble import IsolationForest
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.neighbors import NearestNeighbors

from checks.server import DATA, Server
from checks.yardstick.tables import DEVELOPMENT

Case = tuple[str, pd.DataFrame, np.ndarray]
MOST_ROWS = 3000
TABLES = DATA / "tables"


def benchmark_tables() -> Iterator[Case]:
    for path in sorted((DATA / "anomalies").glob("*.npz")):
        archive = np.load(path)
        yield path.stem, pd.DataFrame(archive["X"]).add_prefix("x"), archive["y"] == 1


def thin(
    random: np.random.Generator, name: str, table: pd.DataFrame, is_odd: np.ndarray | pd.Series
) -> Case:
    odd = np.asarray(is_odd)
    usual = random.permutation(np.flatnonzero(~odd))[:MOST_ROWS]
    rare = random.permutation(np.flatnonzero(odd))[: max(8, len(usual) // 30)]
    rows = random.permutation(np.r_[usual, rare])
    return name, table.iloc[rows], odd[rows]


def later_tables(random: np.random.Generator) -> Iterator[Case]:
    for source in (table for table in DEVELOPMENT if table.has_classes):
        table = source.read()
        classes = table.pop(source.target)
        yield thin(random, source.source, table, classes == classes.value_counts().idxmin())


def rare_class_tables(random: np.random.Generator) -> Iterator[Case]:
    thinned = partial(thin, random)
    digits = datasets.load_digits(as_frame=True)
    for digit in (1, 3, 6, 9):
        yield thinned(f"digit {digit}", digits.data, digits.target == digit)
    for name, bunch in [
        ("wine", datasets.load_wine(as_frame=True)),
        ("tumours", datasets.load_breast_cancer(as_frame=True)),
    ]:
        yield thinned(name, bunch.data, bunch.target == 0)
    red, white = (pd.read_csv(TABLES / f"winequality-{c}.csv", sep=";") for c in ("red", "white"))
    yield thinned("poor red wine", red.drop(columns="quality"), red.quality <= 4)
    both = pd.concat([white, red]).drop(columns="quality")
    yield thinned("white among red wine", both, np.arange(len(both)) < len(white))
    for name, file, column, value in [
        ("penguins", "penguins.csv", "species", "Gentoo"),
        ("smokers", "insurance.csv", "smoker", "yes"),
        ("inland houses", "housing.csv", "ocean_proximity", "INLAND"),
        ("fair diamonds", "diamonds.csv", "cut", "Fair"),
        ("Japanese cars", "auto-mpg.csv", "origin", 3),
    ]:
        table = pd.read_csv(TABLES / file).filter(regex="^(?!Unnamed|.*name)")
        yield thinned(name, table.drop(columns=column), table[column] == value)


def spoil(table: pd.DataFrame, random: np.random.Generator) -> tuple[pd.DataFrame, np.ndarray]:
    """Wrong magnitudes and signs, misspelt levels, values from the other end, and jumbled rows."""
    table = table.sample(min(len(table), MOST_ROWS), random_state=random).reset_index(drop=True)
    numbers = [name for name in table.select_dtypes("number") if table[name].nunique() > 15]
    words = [name for name in table.select_dtypes(exclude="number") if table[name].nunique() < 30]
    table = table.astype(dict.fromkeys(numbers, float))
    spoilt = random.permutation(len(table))[: max(18, len(table) // 50)]
    for turn, row in enumerate(spoilt):
        name = random.choice([name for name in numbers if abs(table.loc[row, name]) > 0] or numbers)
        if turn % 7 < 4:
            table.loc[row, name] *= [10, 1000, -1, 0.1][turn % 7]
        elif turn % 7 == 4 and words:
            table.loc[row, random.choice(words)] = f"typo {turn}"
        elif turn % 7 == 5:
            is_high = table.loc[row, name] > table[name].median()
            table.loc[row, name] = table[name].quantile(0.05 if is_high else 0.95)
        else:
            for other in table:
                table.loc[row, other] = table.loc[random.integers(len(table)), other]
    return table, np.isin(np.arange(len(table)), spoilt)


def tables_with_slips(random: np.random.Generator) -> Iterator[Case]:
    for file, unused in [
        ("diamonds.csv", []),
        ("housing.csv", []),
        ("insurance.csv", []),
        ("penguins.csv", []),
        ("bike_day.csv", ["instant"]),
        ("Telco-Customer-Churn.csv", ["customerID"]),
        ("titanic_train.csv", ["PassengerId", "Name", "Ticket", "Cabin"]),
    ]:
        table = pd.read_csv(TABLES / file, na_values=" ").filter(regex="^(?!Unnamed)")
        yield Path(file).stem, *spoil(table.drop(columns=unused), random)


def peers(table: pd.DataFrame) -> dict[str, np.ndarray]:
    """PyOD's three defaults, on indicators of levels and on medians for gaps, scaled to 0 and 1."""
    table = table.drop(columns=[name for name in table if name.endswith("dteday")])
    numbers = pd.get_dummies(table).astype(float)
    rows = numbers.fillna(numbers.median()).loc[:, numbers.nunique() > 1].to_numpy()
    rows = (rows - rows.min(0)) / np.ptp(rows, axis=0)
    left, right = (-np.log(rankdata(side, "max", axis=0) / len(rows)) for side in (rows, -rows))
    return {
        "isolation forest": -IsolationForest(random_state=0).fit(rows).score_samples(rows),
        "ECOD": np.maximum(np.maximum(left, right), np.where(skew(rows) < 0, left, right)).sum(1),
        "5th neighbour": NearestNeighbors(n_neighbors=5).fit(rows).kneighbors()[0][:, -1],
    }


def main() -> None:
    random = np.random.default_rng(int(sys.argv[1]) if sys.argv[1:] else 0)
    suites = {
        "benchmark": benchmark_tables(),
        "rare class": rare_class_tables(random),
        "slips": tables_with_slips(random),
        "later": later_tables(random),
    }
    found = []
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder)) as server:
        for suite, cases in suites.items():
            for name, table, is_odd in cases:
                dataset, scores = server.upload(table), {}
                for algorithm in ("auto", "nearest_neighbours", "isolation_forest"):
                    model = server.train(dataset, task="anomaly", algorithm=algorithm)
                    reply = server.predict(model, b"", dataset=dataset["id"])
                    scores[f"fitd {algorithm}"] = reply["scores"]
                for who, own in (scores | peers(table)).items():
                    areas = roc_auc_score(is_odd, own), average_precision_score(is_odd, own)
                    found.append((suite, name, who, *areas))
    figures = pd.DataFrame(found, columns=["suite", "table", "who", "ROC area", "PR area"])
    each = figures.pivot_table("ROC area", ["suite", "table"], "who", sort=False)
    means = figures.pivot_table(["ROC area", "PR area"], "who", "suite", sort=False)
    print(each.round(3).to_string(), means.round(3).to_string(), sep="\n\n")


if __name__ == "__main__":
    main()
