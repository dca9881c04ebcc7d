"""The server keeps to openapi.yaml, and the file is enough to make a client from.

FITD_EXAMPLES sets how many random requests each operation gets.
"""

import importlib
import os
import subprocess
import sys
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from secrets import token_urlsafe
from zlib import crc32

import pandas as pd
import pytest
import schemathesis
import statsmodels.formula.api as smf
from pytest import approx

from checks.server import HOUSES, ROOT, Json, Server

DOCUMENT = ROOT / "openapi.yaml"
CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
]
MODELS: dict[str, Json] = {
    "price": {"target": "price", "algorithm": "linear", "features": ["size", "bedrooms"]},
    "district": {"target": "district", "algorithm": "logistic"},
    "best": {"target": "price"},
    "trees": {"target": "district", "algorithm": "boosting"},
    "groups": {"algorithm": "gaussian_mixture", "params": {"k": 2}},
    "centres": {"algorithm": "kmeans", "params": {"k": 2}},
    "axes": {"algorithm": "pca"},
}

config = schemathesis.Config.from_dict(
    {
        "seed": 6,
        "generation": {
            "max-examples": int(os.environ.get("FITD_EXAMPLES", "5")),
            "database": "none",
        },
        "phases": {"coverage": {"unexpected-methods": []}},
        "checks": {"enabled": False} | {name: {"enabled": True} for name in CHECKS},
    }
)
schemathesis.serializer.alias("application/vnd.apache.parquet", "application/octet-stream")
# These would have the server call whatever URL was made up. `tests/api` covers them.
schema = (
    schemathesis.openapi.from_path(DOCUMENT, config=config)
    .exclude(path=["/v1/datasets/import", "/v1/webhooks", "/v1/schedules"], method="POST")
    .exclude(path="/v1/schedules/{name}", method="PUT")
)


@pytest.fixture(scope="module")
def stocked(tmp_path_factory: pytest.TempPathFactory) -> Iterator[tuple[Server, list[Json]]]:
    """A server with a model of each kind. It runs no more jobs: a made-up one may never end."""
    with Server(tmp_path_factory.mktemp("stocked"), key=token_urlsafe(32)) as server:
        dataset = server.upload(HOUSES, name="houses")
        models = [server.train(dataset, model=name, **request) for name, request in MODELS.items()]
        server.stop()
        server.command += ["--workers", "0"]
        server.start()
        yield server, models


def aim_at(case: schemathesis.Case, model: Json) -> None:
    """Replaces the names in the path by ones that exist."""
    known = {"ref": model["name"], "name": model["name"], "id": model["job"], "version": "1"}
    if case.path.startswith("/v1/datasets"):
        known["ref"] = "houses"
    known["file"] = "cost.json" if model["task"] == "regression" else "cost.svg"
    case.path_parameters |= {key: known[key] for key in case.path_parameters.keys() & known.keys()}


@schema.parametrize()
def test_no_request_gets_a_5xx_or_an_undocumented_reply(case, stocked) -> None:
    server, models = stocked
    if "wait" in case.query:
        case.query["wait"] = 0
    options = {"base_url": server.url, "session": server.session}
    headers = {"Authorization": f"Bearer {server.key}"}
    case.call_and_validate(headers=headers, **options)
    # Made-up names seldom get past a 404, so the request is sent again with real ones.
    if case.path_parameters and case.method != "DELETE":
        turn = crc32(repr((case.path_parameters, case.query, case.body)).encode())
        for model in (
            models
            if case.method == "GET" and not case.query
            else [models[0], models[turn % len(models)]]
        ):
            aim_at(case, model)
            case.call_and_validate(headers=headers, **options)


def test_a_generated_client_runs_the_main_job(
    keyed_server: Server, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    (tmp_path / "settings.yaml").write_text("post_hooks: []\n")
    command = [sys.executable, "-m", "openapi_python_client", "generate"]
    command += ["--meta=none", f"--path={DOCUMENT}", "--config=settings.yaml", "--output-path=made"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    monkeypatch.syspath_prepend(tmp_path)
    made, types, shapes = (
        importlib.import_module(f"made{part}") for part in ("", ".types", ".models")
    )
    client = made.AuthenticatedClient(
        keyed_server.url, keyed_server.key, httpx_args={"trust_env": False}
    )

    def call(operation: str, *arguments, **options):
        return importlib.import_module(f"made.api.{operation}").sync(
            *arguments, client=client, **options
        )

    file = types.File(BytesIO(HOUSES.read_bytes()))
    dataset = call("datasets.upload_dataset", body=file, name="houses")
    request = shapes.JobRequest(
        dataset.id, target="price", algorithm=shapes.Algorithm.LINEAR, model="price"
    )
    job = call("jobs.get_job", call("jobs.submit_job", body=request).id, wait=60)
    assert job.status == "succeeded"
    assert call("models.get_model", "price").algorithm == "linear"
    house = {"size": 1650, "bedrooms": 3, "district": "riverside"}
    reply = call("models.predict", "price", body=shapes.Row.from_dict(house))
    fitted = smf.ols("price ~ size + bedrooms + district", pd.read_csv(HOUSES)).fit()
    assert reply.predictions == approx(fitted.predict(pd.DataFrame([house])).tolist())
    rows = [shapes.Row.from_dict(house | {"price": reply.predictions[0] + 5})] * 2
    assert call("models.predict", "price", body=rows).predictions == reply.predictions * 2
    assert call("models.evaluate", "price", body=rows).metrics.rmse == approx(5)
    assert call("models.get_model", "prise").code == "not_found"
