"""Answers as Parquet and Arrow, read back with pandas and polars. All tables are made up."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal

from checks.server import Json, Server, reference

READERS = {
    "parquet": (pd.read_parquet, pl.read_parquet),
    "arrow.file": (pd.read_feather, pl.read_ipc),
    "arrow.stream": (lambda file: pa.ipc.open_stream(file).read_pandas(), pl.read_ipc_stream),
}


def orders(rows):
    draw = np.random.default_rng(rows)
    size = draw.normal(50, 10, rows).round(2)
    start = pd.Timestamp("2024-03-20", tz="Europe/Berlin")
    return pd.DataFrame(
        {
            "id": 2**60 + np.arange(rows),
            "zip": [f"0{number}" for number in draw.integers(1000, 1005, rows)],
            "size": size,
            "placed": pd.date_range(start, periods=rows, freq="7h", unit="us"),
            "count": draw.integers(0, 9, rows),
            "late": size + draw.normal(0, 5, rows) > 50,
            "grade": np.digitize(size + draw.normal(0, 5, rows), [45, 55]),
        }
    )


def answer(server: Server, model: Json, form, body=b"", **query):
    reply = server.request(
        "POST",
        f"/v1/models/{reference(model)}/predict",
        data=body,
        params=query,
        headers={"Accept": f"application/vnd.apache.{form}"},
    )
    assert reply.ok, reply.text
    with_pandas, with_polars = (read(io.BytesIO(reply.content)) for read in READERS[form])
    assert_frame_equal(with_polars.to_pandas(), with_pandas)
    return with_pandas


@pytest.mark.parametrize("form", READERS)
def test_a_frame_comes_back_with_its_types(server: Server, form) -> None:
    frame = orders(200)
    file = frame.to_parquet()
    dataset = server.upload(file)
    request = {"algorithm": "logistic", "features": ["size", "placed"]}
    model = server.train(dataset, target="late", **request)
    expected = server.predict(model, file)
    chances = [row["true"] for row in expected["probabilities"]]
    for found in (
        answer(server, model, form, file),
        answer(server, model, form, dataset=dataset["id"]),
    ):
        assert_frame_equal(found[frame.columns], frame)
        assert found["prediction"].dtype == bool
        assert list(found["prediction"]) == expected["predictions"]
        assert list(found["probability_true"]) == chances

    found = answer(server, server.train(dataset, target="grade", **request), form, file, top=2)
    assert [str(kind) for kind in found.dtypes[-5:]] == ["int64"] + ["int64", "float64"] * 2
    assert (found["top_1"] == found["prediction"]).all()


@pytest.mark.parametrize("form", READERS)
def test_text_gets_the_types_that_all_its_rows_allow(server: Server, form) -> None:
    frame = orders(20_000).assign(note="1", share=1.0)
    frame["placed"] = frame["placed"].dt.tz_localize(None)
    request = {"target": "grade", "algorithm": "linear", "features": ["size", "placed"]}
    model = server.train(frame[:200], **request)
    # There are several batches, and only the last row shows what two of the columns are.
    frame.loc[len(frame) - 1, ["note", "share"]] = ["none given", 0.5]
    file = frame.to_csv(index=False).replace(",1.0\n", ",1\n").encode()
    found = answer(server, model, form, file, intervals=0.9)
    assert_frame_equal(found[frame.columns], frame)
    assert list(found["prediction"]) == server.predict(model, file)["predictions"]
    assert list(found.columns[-2:]) == ["interval_low", "interval_high"]


def test_the_command_line_writes_them(server: Server, tmp_path) -> None:
    dataset = server.upload(orders(100).to_parquet())
    model = server.train(dataset, target="grade", algorithm="logistic", features=["size"])
    for name, read in [("out.parquet", pd.read_parquet), ("out.arrow", pd.read_feather)]:
        options = ["--dataset", dataset["id"], "--top", 1, "-o", tmp_path / name]
        done = server.cli("predict", model["name"], *options)
        assert done.returncode == 0, done.stderr
        assert len(read(tmp_path / name)["top_1_probability"]) == 100
    done = server.cli("evaluate", model["name"], "--dataset", dataset["id"])
    assert done.stdout.startswith("verdict: ") and "these 100 rows" in done.stdout
