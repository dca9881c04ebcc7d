"""A FastAPI route that does what an upload does: receive, parse, and sync the file and columns."""

import os
from collections.abc import Callable
from pathlib import Path
from uuid import uuid4

import polars
from fastapi import FastAPI, Request

READERS: dict[str, Callable[[Path], polars.DataFrame]] = {
    "csv": polars.read_csv,
    "parquet": polars.read_parquet,
    "jsonl": polars.read_ndjson,
}
app = FastAPI()


@app.post("/{form}")
async def upload(form: str, request: Request) -> dict[str, int]:
    received = Path(f"{uuid4().hex}.{form}")
    with received.open("wb") as file:
        async for chunk in request.stream():
            file.write(chunk)
        file.flush()
        os.fsync(file.fileno())
    table = READERS[form](received)
    with received.with_suffix(".arrow").open("wb") as file:
        table.write_ipc(file)
        file.flush()
        os.fsync(file.fileno())
    return {"rows": table.height}
