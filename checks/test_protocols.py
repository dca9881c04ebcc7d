"""The real clients of other servers get the native route's predictions. The table is made up."""

import json
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import requests

from checks.server import ROOT, Json, Server, environment_of

SCRIPTS = ROOT / "checks/protocols"
INPUTS = ["age", "visits", "area", "plan"]
MODELS: dict[str, Json] = {
    "buys": {"target": "buys", "algorithm": "logistic", "features": INPUTS},
    "spend": {"target": "spend", "algorithm": "linear", "features": INPUTS},
    "grade": {"target": "grade", "algorithm": "forest", "features": INPUTS},
    "groups": {"algorithm": "gaussian_mixture", "params": {"k": 2}, "features": INPUTS[:2]},
    "axes": {"algorithm": "pca", "params": {"components": 2}, "features": INPUTS[:2]},
}


def customers(count: int = 400) -> pd.DataFrame:
    random = np.random.default_rng(6)
    age, visits = random.integers(72, 320, count) / 4, random.poisson(4, count)
    area = random.choice(["city", "farm", "Zürich, Nord", ""], count)
    plan = random.choice(["basic", "plus"], count)
    score = (age - 50) / 15 + (area == "city") - 2 * (area == "") + random.normal(size=count)
    return pd.DataFrame(
        {
            "age": np.where(random.random(count) < 0.15, np.nan, age),
            "visits": visits,
            "area": pd.Series(area).replace("", None),
            "plan": plan,
            "buys": np.where(score > 0, "yes", "no"),
            "spend": 100 + 10 * score + visits + 5 * (plan == "plus"),
            "grade": np.digitize(score, [-1, 1]),
        }
    )


ROWS = customers()[INPUTS].head(40)


@pytest.fixture(scope="module")
def fitd(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Server]:
    assert ROWS["age"].isna().any() and ROWS["area"].isna().any()
    with Server(tmp_path_factory.mktemp("protocols")) as server:
        dataset = server.upload(customers())
        for name, request in MODELS.items():
            server.train(dataset, model=name, **request)
        yield server


@pytest.fixture(scope="module")
def python() -> Path:
    """These clients need older libraries than the other checks do."""
    return environment_of("protocols", SCRIPTS / "requirements.txt") / "python"


@pytest.fixture(scope="module")
def v2(fitd: Server, python: Path, tmp_path_factory: pytest.TempPathFactory) -> Json:
    path = tmp_path_factory.mktemp("rows") / "rows.csv"
    ROWS.to_csv(path, index=False)
    return json.loads(subprocess.check_output([python, SCRIPTS / "v2_clients.py", fitd.url, path]))


def native(fitd: Server, model: str, rows: pd.DataFrame = ROWS) -> Json:
    return fitd.predict({"name": model, "version": 1}, rows)


@pytest.mark.parametrize("model", MODELS)
def test_v2_clients_get_the_native_predictions(fitd: Server, v2: Json, model: str) -> None:
    reply = native(fitd, model)
    outputs = {"predict": reply["predictions"]}
    if "probabilities" in reply:
        outputs["predict_proba"] = [list(row.values()) for row in reply["probabilities"]]
    answers = {way: found for way, found in v2["answers"].items() if way.startswith(model)}
    assert len(answers) >= 2
    for way, found in answers.items():
        if way == "axes pandas":
            first, second = map(list, zip(*reply["predictions"], strict=True))
            assert found == {"predict_1": first, "predict_2": second}
        elif "pandas" in way or "numpy" in way:
            assert found == {"predict": outputs["predict"]}, way
        else:
            assert found == outputs, way


def test_tritonclient_reads_health_metadata_and_errors(v2: Json) -> None:
    assert v2["probes"] == [True] * 3 and not v2["absent is ready"]
    assert v2["server"]["name"] == "fitd"
    tensors = v2["model"]["inputs"] + v2["model"]["outputs"]
    assert [(tensor["name"], tensor["datatype"], tensor["shape"][1]) for tensor in tensors] == [
        ("age", "FP64", 1),
        ("visits", "FP64", 1),
        ("area", "BYTES", 1),
        ("plan", "BYTES", 1),
        ("predict", "BYTES", 1),
        ("predict_proba", "FP64", 2),
    ]
    assert v2["refusal"][0] == "400" and "`visits` is needed" in v2["refusal"][1]


@pytest.fixture(scope="module")
def mlflow(fitd: Server, python: Path) -> Iterator[str]:
    """The address of a real scoring server for the model `spend`."""
    command = [python, SCRIPTS / "mlflow_server.py", f"{fitd.url}/v1/models/spend/predict", *INPUTS]
    env = os.environ | {"MLFLOW_DISABLE_TELEMETRY": "true", "NO_PROXY": "127.0.0.1"}
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield f"http://127.0.0.1:{int(process.stdout.readline())}"
        finally:
            process.kill()


def ask_both(
    fitd: Server, mlflow: str, path: str, body: Json | str | None = None
) -> list[requests.Response]:
    """fitd's reply and MLflow's, to the same bytes. A string is sent as CSV."""
    is_csv = isinstance(body, str)
    options = (
        {}
        if body is None
        else {
            "data": (body if is_csv else json.dumps(body)).encode(),
            "headers": {"Content-Type": "text/csv" if is_csv else "application/json"},
        }
    )
    method, urls = "POST" if options else "GET", [f"{fitd.url}/mlflow/spend", mlflow]
    return [fitd.session.request(method, url + path, timeout=60, **options) for url in urls]


# Python writes these gaps as a bare NaN.
RECORDS = ROWS.to_dict("records")
WITH_NULLS = json.loads(ROWS.to_json(orient="records"))
CELLS = [list(row.values()) for row in WITH_NULLS]
FORMS: dict[str, Json | str] = {
    "csv": ROWS[INPUTS[::-1]].to_csv(),
    "split": {"dataframe_split": ROWS[INPUTS[::-1]].to_dict("split")},
    "split without an index": {"dataframe_split": {"columns": INPUTS, "data": CELLS}},
    "split without names": {"dataframe_split": {"data": CELLS}},
    "split with numbers for names": {"dataframe_split": pd.DataFrame(CELLS).to_dict("split")},
    "records": {"dataframe_records": RECORDS},
    "records with nulls": {"dataframe_records": WITH_NULLS, "params": {}},
    "records without their gaps": {
        "dataframe_records": [row.dropna().to_dict() for _, row in ROWS.iterrows()]
    },
    "instances as objects": {"instances": WITH_NULLS},
    "instances as lists": {"instances": CELLS},
    "instances as columns": {"instances": ROWS.to_dict("list")},
    "inputs as objects": {"inputs": RECORDS},
    "inputs as lists": {"inputs": CELLS},
    "inputs as columns": {"inputs": ROWS.to_dict("list")},
    "inputs as one row": {"inputs": RECORDS[0]},
}


@pytest.mark.parametrize("form", FORMS)
def test_each_mlflow_form_is_answered_as_mlflow_does(fitd: Server, mlflow: str, form: str) -> None:
    ours, theirs = ask_both(fitd, mlflow, "/invocations", FORMS[form])
    assert (ours.status_code, theirs.status_code) == (200, 200), (ours.text, theirs.text)
    expected = native(fitd, "spend", ROWS.head(1) if "one row" in form else ROWS)["predictions"]
    assert ours.json() == theirs.json() == {"predictions": expected}


@pytest.mark.parametrize(
    "body",
    [
        {"inputs": CELLS, "instances": CELLS},
        {"columns": INPUTS, "data": CELLS},
        RECORDS,
        {"dataframe_split": {"columns": INPUTS[:3], "data": CELLS}},
        {"dataframe_split": {"rows": CELLS}},
        {"dataframe_records": {"age": 1}},
        {"inputs": {"age": [1]}},
    ],
)
def test_bad_requests_are_refused_as_mlflow_does(fitd: Server, mlflow: str, body: Json) -> None:
    for reply in ask_both(fitd, mlflow, "/invocations", body):
        assert reply.status_code == 400, reply.text
        assert reply.json()["error_code"] in ("BAD_REQUEST", "INVALID_PARAMETER_VALUE")
        assert isinstance(reply.json()["message"], str)


@pytest.mark.parametrize("path", ["/ping", "/health", "/version"])
def test_probes_are_answered_as_mlflow_does(fitd: Server, mlflow: str, path: str) -> None:
    ours, theirs = ask_both(fitd, mlflow, path)
    assert (ours.status_code, ours.text) == (200, theirs.text)
