"""One table, saved in the ways that people save it, reads and predicts as the clean file does."""

import csv
import gzip
from collections.abc import Callable
from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from checks.server import Json, Server, as_bytes, reference


def made_up_sales() -> pd.DataFrame:
    random, rows = np.random.default_rng(0), 240
    sales = pd.DataFrame(
        {
            "day": pd.Timestamp("2023-01-01") + pd.to_timedelta(random.integers(0, 600, rows), "D"),
            "town": random.choice(["Zürich", "São Paulo", "Köln, Süd", "NA", "Málaga"], rows),
            "postcode": random.choice(["01067", "02134", "80331"], rows),
            "member": random.choice(["yes", "no"], rows),
            "weight": random.normal(0, 4, rows).round(2),
            "amount": random.uniform(200, 90_000, rows).round(2),
        }
    )
    sales["profit"] = (sales["amount"] / 90 + 7 * sales["weight"] + random.normal(size=rows)).round(
        1
    )
    sales.loc[[3, 200], "weight"] = np.nan
    return sales


SALES = made_up_sales()
CLEAN = SALES.to_csv(index=False)
ISO_DAYS = SALES.assign(day=SALES["day"].dt.strftime("%Y-%m-%d"))


def text(frame: pd.DataFrame = SALES, **options) -> str:
    return frame.to_csv(index=False, **options)


def binary(write: Callable[..., object], **options) -> bytes:
    file = BytesIO()
    write(file, **options)
    return file.getvalue()


def amounts(pattern: str) -> pd.DataFrame:
    return SALES.assign(amount=SALES["amount"].map(pattern.format))


def european_amounts() -> pd.DataFrame:
    grouped = amounts("{:,.2f} €")
    return grouped.assign(amount=grouped["amount"].str.translate(str.maketrans(",.", ".,")))


def mixed_case() -> pd.DataFrame:
    spellings = [str.lower, str.lower, str.title, str.upper]
    words = [spellings[at % 4](word) for at, word in enumerate(SALES["member"])]
    return SALES.assign(member=words)


def with_blank_lines() -> str:
    lines = CLEAN.splitlines()
    return "\n".join([*lines[:100], "", *lines[100:], ",,,,,,", "", ""])


VARIATIONS: dict[str, Callable[[], str | bytes]] = {
    "crlf": lambda: text(lineterminator="\r\n"),
    "cr": lambda: text(lineterminator="\r"),
    "no final line end": CLEAN.rstrip,
    "bom": lambda: CLEAN.encode("utf-8-sig"),
    "windows-1252": lambda: CLEAN.encode("cp1252"),
    "utf-16 with tabs": lambda: text(sep="\t", lineterminator="\r\n").encode("utf-16"),
    "tabs": lambda: text(sep="\t"),
    "pipes": lambda: text(sep="|"),
    "semicolons": lambda: text(sep=";"),
    "decimal commas": lambda: text(sep=";", decimal=",", date_format="%d.%m.%Y"),
    "quoted decimal commas": lambda: text(decimal=","),
    "excel's sep line": lambda: "sep=;\n" + text(sep=";"),
    "all quoted": lambda: text(quoting=csv.QUOTE_ALL),
    "spaces around cells": lambda: text(sep=";").replace(";", " ; "),
    "title": lambda: "Sales by day\nExported from the till\n\n" + CLEAN,
    "title padded with commas": lambda: "Sales by day,,,,,,\n,,,,,,\n" + CLEAN,
    "blank lines": with_blank_lines,
    "trailing commas": lambda: CLEAN.replace("\n", ",,\n"),
    "thousands": lambda: text(amounts("{:,.2f}")),
    "dollars": lambda: text(amounts("${:,.2f}")),
    "euros": lambda: text(european_amounts(), sep=";", decimal=","),
    "exponents": lambda: text(float_format="%.8E"),
    "gaps as NA": lambda: text(na_rep="NA"),
    "gaps as #N/A": lambda: text(na_rep="#N/A"),
    "gaps as ?": lambda: text(na_rep="?"),
    "american dates": lambda: text(date_format="%m/%d/%Y"),
    "british dates": lambda: text(date_format="%d/%m/%Y"),
    "month names": lambda: text(date_format="%d %b %Y"),
    "long dates": lambda: text(date_format="%B %d, %Y"),
    "timestamps": lambda: text(date_format="%Y-%m-%dT%H:%M:%SZ"),
    "mixed case": lambda: text(mixed_case()),
    "columns reversed": lambda: text(SALES.iloc[:, ::-1]),
    "gzip": lambda: gzip.compress(CLEAN.encode()),
    "json": lambda: ISO_DAYS.to_json(orient="records"),
    "json, indented, with a bom": lambda: "\ufeff" + ISO_DAYS.to_json(orient="records", indent=2),
    "json with numbers as strings": lambda: ISO_DAYS.astype(str).to_json(orient="records"),
    "json lines": lambda: ISO_DAYS.to_json(orient="records", lines=True, force_ascii=False),
    "xlsx": lambda: binary(SALES.to_excel, index=False),
    "xlsx away from the corner": lambda: binary(
        SALES.to_excel, index=False, startrow=3, startcol=2
    ),
    "xlsx with numbers as text": lambda: binary(amounts("{:.2f}").to_excel, index=False),
    "ods": lambda: binary(SALES.to_excel, index=False, engine="odf"),
    "parquet": lambda: binary(SALES.to_parquet),
    "parquet with categories": lambda: binary(SALES.astype({"town": "category"}).to_parquet),
    "arrow": lambda: binary(SALES.to_feather),
}


@pytest.fixture(scope="module")
def model(server: Server) -> Json:
    return server.train(CLEAN, target="profit", algorithm="linear")


@pytest.mark.parametrize("variation", VARIATIONS)
def test_upload(server: Server, variation: str) -> None:
    dataset = server.upload(VARIATIONS[variation]())
    types = {column["name"]: column["type"] for column in dataset["columns"]}
    assert types == {
        "day": "datetime",
        **dict.fromkeys(["town", "postcode", "member"], "category"),
        **dict.fromkeys(["weight", "amount", "profit"], "number"),
    }
    found = pd.DataFrame(server.rows(dataset))[SALES.columns]
    found = found.assign(day=found["day"].str[:10], member=found["member"].str.lower())
    pd.testing.assert_frame_equal(found, ISO_DAYS, check_dtype=False, rtol=1e-12)


@pytest.mark.parametrize("variation", VARIATIONS)
def test_predict(server: Server, model: Json, variation: str) -> None:
    clean = server.predict(model, CLEAN)["predictions"]
    assert server.predict(model, VARIATIONS[variation]())["predictions"] == approx(clean, rel=1e-12)


def test_multipart(server: Server, model: Json) -> None:
    form = {"file": ("sales.csv", as_bytes(CLEAN))}
    assert server.call("POST", "/v1/datasets?name=sales", files=form)["rows"] == len(SALES)
    reply = server.call("POST", f"/v1/models/{reference(model)}/predict", files=form)
    assert reply["predictions"] == server.predict(model, CLEAN)["predictions"]


def test_chinese_windows_encoding(server: Server) -> None:
    cities = ["北京", "上海", "广州", "深圳"] * 10
    frame = pd.DataFrame({"城市": cities, "房屋面积": np.arange(40) * 3.5})
    rows = server.rows(server.upload(text(frame).encode("gbk")))
    assert rows == frame.to_dict("records")
