"""The Python package's cost: a data frame through it, beside its Arrow bytes through curl."""

import os
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

import pandas as pd
import pyarrow as pa

import fitd
from benches.measure import Row, Run
from benches.results import Measure, Result
from benches.uploads import CURL, table_of
from fitd.frames import ArrowStream, to_arrow
from fitd.tables import ARROW

# The package may take 1.3 times as long as curl.
TARGET = round(1 / 1.3, 2)


def curl_seconds(path: Path, url: str, accept: str) -> tuple[float, None]:
    command = [*CURL, "--header", f"Accept: {accept}", "--output", os.devnull]
    return float(subprocess.check_output([*command, "--upload-file", str(path), url])), None


def frames(run: Run) -> dict[str, Result]:
    table = table_of("numbers", 1_000_000, 20, run)
    # pyarrow's own frames are views of its table, so this copies them as reading a file would.
    frame: pd.DataFrame = table.to_pandas().copy()
    path = run.folder / "frame.arrows"
    with pa.OSFile(str(path), "wb") as file:
        for piece in ArrowStream(to_arrow(frame)):
            file.write(piece)

    with run.server() as server, fitd.connect(server.url) as client:
        client.train(frame.head(1000), target=frame.columns[0], algorithm="linear", model="bench")

        def compare(work: Callable[[], object], route: str, accept: str) -> Result:
            os.sync()
            ours = Measure("fitd", run.best_time(work)[0])
            os.sync()
            seconds, _ = run.best_of(lambda: curl_seconds(path, server.url + route, accept))
            size = f"pandas, {len(frame):,} × {frame.shape[1]}"
            return Result(size, "s", ours, [Measure("curl", seconds)], TARGET)

        predicting = "/v1/models/bench/predict?keep_columns=false"
        return {
            "-upload": compare(lambda: client.upload(frame), "/v1/datasets", "application/json"),
            "-predict": compare(lambda: client.predict("bench", frame), predicting, ARROW),
        }


def rows() -> Iterator[Row]:
    yield Row("python", ("wider", "uploads"), frames)
