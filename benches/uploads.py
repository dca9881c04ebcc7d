"""Upload rows: from the first byte sent to the answer that the table is stored."""

import json
import os
import subprocess
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import pyarrow as pa
from pyarrow import csv, parquet

from benches import peer_servers
from benches.data import Kind, Target, draw, sentences
from benches.measure import Row, Run
from benches.results import Measure, Result, Score
from checks.server import Json, memory_mb

CURL = ["curl", "--silent", "--show-error", "--fail-with-body", "--noproxy", "*"]
CURL += ["--request", "POST", "--header", "Expect:", "--write-out", r"\n%{time_total}"]


def table_of(kind: Kind, rows: int, columns: int, run: Run) -> pa.Table:
    data = draw(run.random, run.rows(rows, least=100), columns, Target(None), kind)
    frame = data.features.iloc[: data.rows]
    return pa.Table.from_pandas(frame.round(6), preserve_index=False)


def text_heavy(run: Run) -> pa.Table:
    """Every review has a comma, and so is quoted."""
    stars = run.random.integers(1, 6, run.rows(200_000))
    reviews = [text.replace(" ", ", ", 1) for text in sentences(run.random, stars, 40)]
    titles = sentences(run.random, stars, 5)
    return pa.table({"stars": stars, "title": titles, "review": reviews})


def write(table: pa.Table, path: Path) -> None:
    if path.suffix == ".csv":
        csv.write_csv(table, path)
    elif path.suffix == ".parquet":
        parquet.write_table(table, path)
    else:
        table.to_pandas().to_json(path, orient="records", lines=True)


def send(path: Path, url: str) -> tuple[float, Json]:
    """curl sends a file several times as fast as Python does, and does not time its own start."""
    output = subprocess.check_output([*CURL, "--upload-file", str(path), url])
    reply, seconds = output.rsplit(b"\n", 1)
    return float(seconds), json.loads(reply)


def upload(make: Callable[[Run], pa.Table], form: str, target: float, run: Run) -> Result:
    table, path = make(run), run.folder / f"table.{form}"
    write(table, path)
    rows, columns = table.shape
    del table

    def measure(who: str, url: str, pid: int) -> Measure:
        # Neither side's syncs should pay for what was written or deleted before.
        os.sync()
        seconds, reply = run.best_of(partial(send, path, url))
        return Measure(who, seconds, reply["rows"] / rows, memory_mb(pid))

    with run.server() as server:
        ours = measure("fitd", f"{server.url}/v1/datasets?name=bench", server.process.pid)
    peers = []
    if not run.skips_peers:
        with peer_servers.fastapi(run.folder, "FastAPI + polars", "uploading") as peer:
            peers.append(measure(peer.name, f"{peer.url}/{form}", peer.pid))
    work = f"{form}, {path.stat().st_size / 1e6:,.0f} MB, {rows:,} × {columns:,}"
    return Result(work, "s", ours, peers, target, score=Score("share of rows"))


def rows() -> Iterator[Row]:
    def row(
        name: str, make: Callable[[Run], pa.Table], form: str = "csv", target: float = 1
    ) -> Row:
        listed = name in ("upload", "upload-wide", "upload-text")
        groups = ("listed" if listed else "wider", "uploads")
        return Row(name, groups, partial(upload, make, form, target))

    yield row("upload", partial(table_of, "numbers", 1_000_000, 20), target=2)
    yield row("upload-wide", partial(table_of, "numbers", 5_000, 2000))
    yield row("upload-text", text_heavy)
    yield row("upload-small", partial(table_of, "numbers", 1000, 20))
    yield row("upload-large", partial(table_of, "numbers", 10_000_000, 20))
    yield row("upload-categories", partial(table_of, "categories", 500_000, 20))
    yield row("upload-parquet", partial(table_of, "numbers", 1_000_000, 20), "parquet")
    yield row("upload-json", partial(table_of, "numbers", 200_000, 20), "jsonl")
