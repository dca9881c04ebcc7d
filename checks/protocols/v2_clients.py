"""Calls fitd with tritonclient and MLServer's codecs, and prints what each call gave, as JSON.

Usage: v2_clients.py URL ROWS.csv. The server has the models that `test_protocols.py` trains.
"""

import json
import sys
from typing import Any

import numpy as np
import pandas as pd
import requests
from mlserver.codecs import NumpyCodec, NumpyRequestCodec, PandasCodec, StringCodec
from mlserver.codecs.json import encode_to_json
from mlserver.types import (
    InferenceRequest,
    InferenceResponse,
    MetadataModelResponse,
    Parameters,
    RequestInput,
    RequestOutput,
)
from tritonclient import http
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

url = sys.argv[1]
# MLServer's pandas codec does not know the string type of pandas 3.
rows = pd.read_csv(sys.argv[2], dtype={"area": object, "plan": object})
numbers = rows[["age", "visits"]].to_numpy()
triton = http.InferenceServerClient(url.removeprefix("http://"))
session = requests.Session()
session.trust_env = False


def listed(values: np.ndarray) -> list[Any]:
    """A value for each row, or a list of them."""
    if values.dtype == object:
        return [cell.decode() if isinstance(cell, bytes) else cell for cell in values.flat]
    return (values[:, 0] if values.shape[1] == 1 else values).tolist()


def with_triton(
    model: str, arrays: dict[str, np.ndarray], binary: bool = True, **options: Any
) -> dict[str, Any]:
    inputs = []
    for name, values in arrays.items():
        inputs.append(http.InferInput(name, values.shape, np_to_triton_dtype(values.dtype)))
        inputs[-1].set_data_from_numpy(values, binary)
    result = triton.infer(model, inputs, **options)
    names = [output["name"] for output in result.get_response()["outputs"]]
    return {name: listed(result.as_numpy(name)) for name in names}


def send(model: str, request: InferenceRequest) -> InferenceResponse:
    reply = session.post(f"{url}/v2/models/{model}/infer", data=request.model_dump_json())
    reply.raise_for_status()
    return InferenceResponse.model_validate_json(reply.text)


def frame_request() -> InferenceRequest:
    """This release of the codec fails on strings with a gap among them, so such a column is
    written here with the codec's own form for mixed cells."""
    request = PandasCodec.encode_request(rows.drop(columns="area"))
    cells = [encode_to_json(None if pd.isna(cell) else cell) for cell in rows["area"]]
    marked = Parameters(content_type=PandasCodec.JsonContentType)
    shape = [len(rows), 1]
    area = RequestInput(name="area", datatype="BYTES", shape=shape, data=cells, parameters=marked)
    request.inputs.append(area)
    return request


def with_pandas(model: str) -> dict[str, Any]:
    return PandasCodec.decode_response(send(model, frame_request())).to_dict("list")


def with_pandas_by_row(model: str) -> dict[str, Any]:
    """Alone in its column, a gap does pass the codec."""
    replies = (send(model, PandasCodec.encode_request(rows[at : at + 1])) for at in rows.index)
    return pd.concat(map(PandasCodec.decode_response, replies)).to_dict("list")


def with_numpy(model: str, values: np.ndarray) -> dict[str, Any]:
    reply = send(model, NumpyRequestCodec.encode_request(values))
    return {"predict": listed(NumpyRequestCodec.decode_response(reply))}


def with_input_codecs(model: str) -> dict[str, Any]:
    inputs = [NumpyCodec.encode_input(name, rows[name].to_numpy()) for name in ("age", "visits")]
    inputs += [
        StringCodec.encode_input(name, list(rows[name].fillna(""))) for name in ("area", "plan")
    ]
    outputs = [RequestOutput(name="predict"), RequestOutput(name="predict_proba")]
    classes, chances = send(model, InferenceRequest(inputs=inputs, outputs=outputs)).outputs
    return {
        "predict": StringCodec.decode_output(classes),
        "predict_proba": listed(NumpyCodec.decode_output(chances)),
    }


def refusal() -> list[str]:
    try:
        with_triton("buys", {"age": numbers[:, 0]})
    except InferenceServerException as error:
        return [error.status(), error.message()]
    return []


def answers() -> dict[str, dict[str, Any]]:
    """By the model's name and the way of calling it."""
    columns = {str(name): rows[name].to_numpy() for name in rows}
    upright = {name: values[:, None] for name, values in columns.items()}
    in_json = [http.InferRequestedOutput(name, False) for name in ("predict", "predict_proba")]
    packed: dict[str, Any] = {"request_compression_algorithm": "deflate"}
    packed["response_compression_algorithm"] = "gzip"
    found = {
        "buys triton json": with_triton("buys", upright, False, outputs=in_json),
        "buys triton compressed": with_triton("buys", columns, model_version="1", **packed),
        "buys triton matrix": with_triton("buys", {"x": rows.to_numpy()}),
        "buys pandas by row": with_pandas_by_row("buys"),
        "buys input codecs": with_input_codecs("buys"),
        "buys numpy": with_numpy("buys", rows.to_numpy()),
        "axes numpy": with_numpy("axes", numbers),
        "axes triton f32": with_triton("axes", {"x": numbers.astype(np.float32)}),
    }
    for model in ("buys", "spend", "grade", "groups", "axes"):
        found[f"{model} triton"] = with_triton(model, columns)
        found[f"{model} pandas"] = with_pandas(model)
    return found


described = triton.get_model_metadata("buys")
MetadataModelResponse.model_validate(described)
report = {
    "answers": answers(),
    "probes": [
        triton.is_server_live(),
        triton.is_server_ready(),
        triton.is_model_ready("buys", "1"),
    ],
    "absent is ready": triton.is_model_ready("absent"),
    "server": triton.get_server_metadata(),
    "model": described,
    "refusal": refusal(),
}
print(json.dumps(report))
