"""One made-up table with every kind of column gives one model, whatever wrote its file."""

from collections.abc import Callable
from datetime import time
from io import BytesIO

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pytest import approx

from checks.server import UNVALIDATED, Json, Server

ROWS = 300


def made_up_table() -> tuple[pd.DataFrame, pd.DataFrame]:
    """The table as a user holds it, and the numbers that some of its columns mean."""
    random = np.random.default_rng(0)

    def whole(low: int, high: int) -> np.ndarray:
        return random.integers(low, high, ROWS)

    def days() -> pd.DatetimeIndex:
        return pd.Timestamp("2023-01-01") + pd.to_timedelta(whole(0, 700), "D")

    def spelled(values: np.ndarray, *spellings: Callable[[float], str]) -> list[str]:
        return [spellings[row % len(spellings)](value) for row, value in enumerate(values)]

    hours = whole(4, 24)
    meant = pd.DataFrame(
        {
            "lap": whole(600, 100_000),
            "opens": 60 * whole(0, 1440),
            "volume": 10_000 * whole(1, 900),
            "balance": whole(-90_000, 90_000) / 100,
            "share": whole(100, 999) / 10,
            "weight": whole(100, 9000) / 1000,
            "population": whole(20_240_101, 20_240_129),
            "depth": np.where(random.random(ROWS) < 0.1, np.nan, whole(0, 400) / 4),
        }
    )
    table = pd.DataFrame(
        {
            "ordered": (days() + pd.to_timedelta(hours, "h")).tz_localize("Europe/Berlin"),
            "lap": pd.to_timedelta(meant["lap"], "s"),
            "opens": [time(seconds // 3600, seconds // 60 % 60) for seconds in meant["opens"]],
            "quarter": days().to_period("Q"),
            "month": days().strftime("%Y %b"),
            "week": days().strftime("%G-W%V"),
            "ship_date": days().strftime("%Y%m%d").astype(int),
            "created_at": days().as_unit("s").astype(int) + whole(0, 86_400),
            "updated_time": days().as_unit("ms").astype(int) + 1000 * whole(0, 86_400),
            "due_date": (days() - pd.Timestamp("1899-12-30")).days,
            "volume": spelled(meant["volume"], lambda v: f"{v / 1e3}K", lambda v: f"{v / 1e6}M"),
            "balance": [f"{abs(v):.2f} {'DR' if v < 0 else 'CR'}" for v in meant["balance"]],
            "share": spelled(meant["share"], str, "{} b".format, "{} p".format),
            "nitrate": spelled(whole(5, 90) / 10, str, str, lambda _: "<0.5"),
            "weight": spelled(meant["weight"], *["{} kg".format] * 2, lambda v: f"{v * 1e3:.0f} g"),
            "population": meant["population"],
            "depth": meant["depth"].fillna(-999.9).astype("float32"),
            "diagnosis": random.choice([*map(str, range(401, 421)), "V57", "E849"], ROWS),
            "seat": random.choice(["12B", "3K", "7M", "14A"], ROWS),
            "company": random.choice(["Total", "Northwind", "Contoso"], ROWS),
            "postcode": random.choice(["01067", "02134", "80331"], ROWS),
            "grade": pd.Categorical(random.choice(["1", "2", "3"], ROWS)),
        }
    )
    table["y"] = (3 * hours + meant["lap"] / 2000 + 5 * meant["weight"] + whole(0, 3)).round(3)
    # After a shuffle, pandas saves the index in Parquet and Arrow files.
    order = random.permutation(ROWS)
    return table.iloc[order], meant.iloc[order].reset_index(drop=True)


TABLE, MEANT = made_up_table()
DATES = [
    "ordered",
    "quarter",
    "month",
    "week",
    "ship_date",
    "created_at",
    "updated_time",
    "due_date",
]
TYPES = (
    dict.fromkeys(TABLE.columns, "number")
    | dict.fromkeys(DATES, "datetime")
    | dict.fromkeys(["diagnosis", "seat", "company", "postcode", "grade"], "category")
)

# polars has no periods. A workbook has no zones, and pandas writes its JSON in UTC.
POLARS = pl.from_pandas(TABLE.astype({"quarter": str}))
LOCAL = TABLE.astype({"quarter": str}).assign(ordered=TABLE["ordered"].dt.tz_localize(None))
LOCAL_POLARS = POLARS.with_columns(pl.col("ordered").dt.replace_time_zone(None))


def pandas_workbook(file: BytesIO) -> None:
    """pandas writes a duration as a bare count of days, so its cells get their format here."""
    with pd.ExcelWriter(file, engine="openpyxl") as writer:
        LOCAL.to_excel(writer, index=False)
        for cell in writer.book.active["B"][1:]:
            cell.number_format = "[h]:mm:ss"


WRITERS: dict[str, Callable[[BytesIO], object]] = {
    "pandas csv": lambda file: TABLE.to_csv(file, index=False),
    "pandas xlsx": pandas_workbook,
    "pandas json": lambda file: LOCAL.to_json(file, orient="records", date_format="iso"),
    "pandas parquet": TABLE.to_parquet,
    "pandas arrow": TABLE.to_feather,
    "polars csv": POLARS.with_columns(pl.col("lap").dt.to_string()).write_csv,
    "polars xlsx": lambda file: LOCAL_POLARS.write_excel(file, column_formats={"lap": "[h]:mm:ss"}),
    "polars json": POLARS.write_json,
    "polars parquet": POLARS.write_parquet,
    "polars arrow": POLARS.write_ipc,
}


def written(writer: str) -> bytes:
    file = BytesIO()
    WRITERS[writer](file)
    return file.getvalue()


def upload(server: Server, writer: str) -> Json:
    """Only Parquet and Arrow can say that the digits of `grade` are a category."""
    has_types = writer.endswith(("parquet", "arrow"))
    types = None if has_types else "grade:category"
    return server.upload(written(writer), missing="-999.9", types=types)


def train(server: Server, writer: str) -> Json:
    request = {"target": "y", "algorithm": "linear", "params": {"lambda": 1}} | UNVALIDATED
    return server.train(upload(server, writer), **request)


@pytest.fixture(scope="module")
def model(server: Server) -> Json:
    return train(server, "pandas parquet")


@pytest.fixture(scope="module")
def predictions(server: Server, model: Json) -> list[float]:
    return server.predict(model, written("pandas parquet"))["predictions"]


def test_the_model_has_learnt_the_local_hour(predictions: list[float]) -> None:
    assert np.sqrt(np.mean((predictions - TABLE["y"]) ** 2)) < 0.2 * TABLE["y"].std()


@pytest.mark.parametrize("writer", WRITERS)
def test_columns_mean_the_same(server: Server, writer: str) -> None:
    dataset = upload(server, writer)
    used = {
        column["name"]: column["type"] for column in dataset["columns"] if "unused" not in column
    }
    assert used == TYPES
    found = pd.DataFrame(server.rows(dataset))
    pd.testing.assert_frame_equal(found[MEANT.columns], MEANT, check_dtype=False, rtol=1e-9)
    clock = LOCAL["ordered"].dt.strftime("%Y-%m-%dT%H")
    assert found["ordered"].str[:13].tolist() == clock.tolist()


@pytest.mark.parametrize("writer", WRITERS)
def test_each_file_trains_the_same(server: Server, predictions: list[float], writer: str) -> None:
    own = train(server, writer)
    for rows in (writer, "polars parquet"):
        assert server.predict(own, written(rows))["predictions"] == approx(predictions, rel=1e-6)


@pytest.mark.parametrize("writer", WRITERS)
def test_each_file_predicts_the_same(
    server: Server, model: Json, predictions: list[float], writer: str
) -> None:
    assert server.predict(model, written(writer))["predictions"] == approx(predictions, rel=1e-9)
