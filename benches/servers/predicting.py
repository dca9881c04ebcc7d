"""FastAPI and ONNX Runtime over `model.onnx` in the working folder, written for speed: no request
models, orjson both ways, and no hop to a thread."""

from operator import itemgetter
from pathlib import Path

import numpy as np
import onnxruntime
import orjson
from fastapi import FastAPI, Request, Response

options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
session = onnxruntime.InferenceSession("model.onnx", options)
names = orjson.loads(Path("columns.json").read_bytes())
cells = itemgetter(*names)
cell_type = object if names == ["text"] else np.float32
app = FastAPI()


def answer(rows: np.ndarray) -> Response:
    labels, probabilities = session.run(None, {"X": rows})
    body = {"predictions": labels, "probabilities": probabilities}
    encoded = orjson.dumps(body, option=orjson.OPT_SERIALIZE_NUMPY)
    return Response(encoded, media_type="application/json")


@app.post("/json")
async def from_json(request: Request) -> Response:
    body = orjson.loads(await request.body())
    rows = body if isinstance(body, list) else [body]
    return answer(np.array([cells(row) for row in rows], cell_type).reshape(len(rows), -1))


@app.post("/{form}")
async def from_file(form: str, request: Request) -> Response:
    # Imported here so that the JSON rows do not count its memory.
    import polars

    read = polars.read_csv if form == "csv" else polars.read_parquet
    return answer(read(await request.body()).select(names).cast(polars.Float32).to_numpy(order="c"))
