"""Real files upload with no options, train with only a target, and predict from raw rows."""

import json
from itertools import chain, repeat

import pandas as pd
import pytest
from pytest import approx

from checks import tables
from checks.server import DATA, Json, Server, memory_mb
from checks.tables import TABLES

SHAPES = {
    "adult.data": (32_561, 15),
    "ag_news_classes.txt": (4, 1),
    "ag_news_test.csv": (7_600, 3),
    "AirQualityUCI.csv": (9_357, 15),
    "auto-mpg.csv": (398, 9),
    "auto-mpg.data": (398, 9),
    "bank-full.parquet": (41_188, 21),
    "bank.csv": (4_521, 17),
    "bike_day.csv": (731, 16),
    "bike_hour.csv": (17_379, 17),
    "breast_cancer_data.csv": (569, 32),
    "Concrete_Data.xls": (1_030, 9),
    "diamonds.csv": (53_940, 10),
    "ENB2012_data.xlsx": (768, 10),
    "faithful.csv": (272, 2),
    "house_prices_train.csv": (1_460, 81),
    "housing.csv": (20_640, 10),
    "insurance.csv": (1_338, 7),
    "iris.csv": (150, 5),
    "Mall_Customers.csv": (200, 5),
    "penguins.csv": (344, 8),
    "penguins_raw.csv": (344, 17),
    "Real_estate_valuation.xlsx": (414, 8),
    "sms.tsv": (5_574, 2),
    "spam.csv": (5_572, 5),
    "Telco-Customer-Churn.csv": (7_043, 21),
    "titanic.parquet": (891, 12),
    "titanic_train.csv": (891, 12),
    "winequality-red.csv": (1_599, 12),
    "winequality-white.csv": (4_898, 12),
}

SPECTRUM = ["comma_in_quotes", "escaped_quotes", "json", "quotes_and_newlines", "utf8"]
SPECTRUM += [name + end for name in ("empty", "newlines", "simple") for end in ("", "_crlf")]


def columns(dataset: Json) -> dict[str, Json]:
    return {column["name"]: column for column in dataset["columns"]}


@pytest.mark.parametrize("file", SHAPES)
def test_shape(server: Server, file: str) -> None:
    dataset = server.upload(TABLES / file)
    rows, width = SHAPES[file]
    # Nothing can tell whether the first of four words in one column is a header.
    allowed = (rows, rows - 1) if width == 1 else (rows,)
    assert dataset["rows"] in allowed
    assert len(dataset["columns"]) == width


@pytest.mark.parametrize(
    ("file", "read"),
    [
        ("AirQualityUCI.csv", lambda path: pd.read_csv(path, sep=";", decimal=",")),
        ("auto-mpg.data", lambda path: pd.read_csv(path, sep=r"\s+", na_values="?")),
        ("bank-full.parquet", pd.read_parquet),
        ("Concrete_Data.xls", pd.read_excel),
        ("ENB2012_data.xlsx", pd.read_excel),
        ("housing.csv", pd.read_csv),
        ("penguins_raw.csv", pd.read_csv),
        ("Telco-Customer-Churn.csv", lambda path: pd.read_csv(path, na_values=" ")),
    ],
)
def test_numbers_agree_with_pandas(server: Server, file: str, read) -> None:
    found = columns(server.upload(TABLES / file))
    frame = read(TABLES / file).dropna(how="all").dropna(how="all", axis=1)
    for name, values in frame.select_dtypes("number").items():
        column = found[name.strip()]
        assert (column["type"], column["missing"]) == ("number", values.isna().sum()), name
        figures = [column[figure] for figure in ("min", "max", "mean", "sd")]
        assert figures == approx(list(values.agg(["min", "max", "mean", "std"]))), name


def test_memory_does_not_grow_with_the_file(empty_server: Server) -> None:
    def peak_after(megabytes: int) -> float:
        block = b"".join(b"%d.25,%d,a note of row %d\n" % (at, at % 97, at) for at in range(32_000))
        chunks = chain([b"x,n,note\n"], repeat(block, megabytes))
        dataset = empty_server.call("POST", "/v1/datasets", data=chunks)
        empty_server.call("GET", f"/v1/datasets/{dataset['id']}/rows?limit=1")
        return memory_mb(empty_server.process.pid)

    small, large = peak_after(40), peak_after(200)
    assert large - small < 50


def test_days_and_months_are_not_swapped(server: Server) -> None:
    dataset = server.upload(TABLES / "AirQualityUCI.csv")
    [first] = server.call("GET", f"/v1/datasets/{dataset['id']}/rows?limit=1")["items"]
    assert first["Date"].startswith("2004-03-10")


def test_messages_keep_their_quotes(server: Server) -> None:
    found = [row["c2"] for row in server.rows(server.upload(TABLES / "sms.tsv"))]
    assert [text.strip() for text in found] == list(tables.read("sms.tsv")["c2"].str.strip())


@pytest.mark.parametrize("name", SPECTRUM)
def test_csv_spectrum(server: Server, name: str) -> None:
    expected = json.loads((DATA / f"csv-spectrum/json/{name}.json").read_text())

    def as_text(cell: object) -> str:
        return f"{cell:g}" if isinstance(cell, int | float) else str(cell or "")

    rows = server.rows(server.upload(DATA / f"csv-spectrum/csvs/{name}.csv"))
    assert [{name: as_text(cell) for name, cell in row.items()} for row in rows] == expected


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "target", "gap", "category"),
    [
        ("titanic_train.csv", "Survived", "Age", "Embarked"),
        ("Telco-Customer-Churn.csv", "Churn", "TotalCharges", "Contract"),
        ("adult.data", "c15", "c1", "c7"),
        ("house_prices_train.csv", "SalePrice", "LotFrontage", "Neighborhood"),
        ("sms.tsv", "c1", "c2", None),
    ],
)
def test_trains_with_only_a_target_and_predicts_raw_rows(
    server: Server, file: str, target: str, gap: str, category: str | None
) -> None:
    model = server.train(TABLES / file, target=target)
    metric = "rmse" if model["task"] == "regression" else "log_loss"
    assert model["metrics"]["validation"][metric] < 0.8 * model["metrics"]["baseline"][metric]

    [row] = json.loads(tables.read(file).drop(columns=target).head(1).to_json(orient="records"))
    reply = server.predict(model, [row, row | {gap: None}, row | {category or gap: "Unheard of"}])
    assert len(reply["predictions"]) == 3
    assert None not in reply["predictions"]
    if category:
        assert category in [warning.get("column") for warning in reply["warnings"]]
