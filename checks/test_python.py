"""The Python package against a real server: frames, errors, jobs, reports and `local`."""

import io
import json
import os
import pickle
import re
import signal
import subprocess
import sys
import threading
import time
from datetime import date
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pandas as pd
import polars as pl
import psutil
import pyarrow as pa
import pytest
import statsmodels.formula.api as smf
import yaml
from pytest import approx

import fitd
from checks.server import BINARY, HOUSES, NEW_HOUSES, ROOT, clean_environment
from fitd.fields import Filters, JobFields, PredictOptions, ReadOptions

pytestmark = pytest.mark.filterwarnings("ignore::fitd.FitdWarning")

LINEAR = {"target": "price", "algorithm": "linear"}
# Gradient descent that does not stop by itself.
ENDLESS = LINEAR | {"params": {"learning_rate": 1e-9, "tolerance": 0, "max_iterations": 10**7}}


@pytest.fixture(scope="module")
def houses():
    return pd.read_csv(HOUSES)


@pytest.fixture(scope="module")
def price(client, houses):
    return client.train(houses, **LINEAR)


@pytest.fixture(scope="module")
def api():
    return yaml.load((ROOT / "openapi.yaml").read_text(), yaml.CSafeLoader)


def test_every_route_has_a_method(api):
    source = "".join(file.read_text() for file in ROOT.glob("python/fitd/*.py"))
    called = set(re.findall(r'"((?:GET|POST|PUT|PATCH|DELETE) /[^"]*)"', source))
    offered = {
        f"{method.upper()} {re.sub(r'{[a-z_]+}', '{}', path)}"
        for path, methods in api["paths"].items()
        for method in methods
        # Other servers' protocols are for their own clients.
        if not path.startswith(("/v2", "/mlflow")) and ":" not in path
    }
    # `Job.wait` follows a job by `?wait=`, which also passes proxies that hold streams back.
    assert called == offered - {"GET /v1/jobs/{}/events"}


def test_the_typed_fields_are_those_of_the_api(api):
    def parameters(path, method):
        listed = api["paths"][path][method]["parameters"]
        return {parameter["name"] for parameter in listed if parameter["in"] == "query"}

    request = api["components"]["schemas"]["JobRequest"]["properties"]
    assert set(JobFields.__annotations__) == set(request) - {"inherited"}
    reading = parameters("/v1/datasets", "post") - {"name", "extends", "key"}
    assert set(ReadOptions.__annotations__) == reading
    predicting = parameters("/v1/models/{ref}/predict", "post") - {"dataset"}
    assert set(PredictOptions.__annotations__) == predicting
    assert set(Filters.__annotations__) == parameters("/v1/models", "get") - {"limit", "cursor"}


def test_a_frame_is_answered_on_its_own_index(price, houses):
    new = houses.drop(columns="price").sample(7, random_state=1).set_axis(list("abcdefa"))
    fitted = smf.ols("price ~ size + bedrooms + district", houses).fit()
    expected = fitted.get_prediction(new).summary_frame(alpha=0.1)
    # A column with the answer's name changes nothing, nor one that the server splits or drops.
    new = new.assign(prediction=1, rooms=[[1, 2]] * 7, owner=[{"a": 1, "b": 2}] * 7)
    answer = price.predict(new, intervals=0.9)
    assert list(answer) == ["prediction", "interval_low", "interval_high"]
    assert answer.index.equals(new.index)
    assert answer.to_numpy() == approx(expected[["mean", "obs_ci_lower", "obs_ci_upper"]].values)


def test_every_kind_of_rows_gets_the_same_predictions(client, price):
    new = pd.read_csv(NEW_HOUSES)
    expected = price.predict(new)["prediction"].tolist()
    for rows, kind, repeats_columns in [
        (pl.read_csv(NEW_HOUSES), pl.DataFrame, False),
        (pl.scan_csv(NEW_HOUSES), pl.DataFrame, False),
        (pa.table(new), pa.Table, False),
        (new.set_index(["district", "size"]), pd.DataFrame, False),
        (new.to_dict("records"), pd.DataFrame, False),
        ({name: column.to_numpy() for name, column in new.items()}, pd.DataFrame, False),
        (NEW_HOUSES, pd.DataFrame, True),
        (str(NEW_HOUSES), pd.DataFrame, True),
        (NEW_HOUSES.read_bytes(), pd.DataFrame, True),
        (io.StringIO(NEW_HOUSES.read_text()), pd.DataFrame, True),
        (io.BytesIO(NEW_HOUSES.read_bytes()), pd.DataFrame, True),
        (client.upload(new), pd.DataFrame, True),
    ]:
        answer = price.predict(rows)
        assert isinstance(answer, kind)
        assert np.asarray(answer["prediction"]) == approx(expected)
        assert answer.shape[1] == (4 if repeats_columns else 1)
    assert price.predict(new.loc[2])["prediction"].to_dict() == approx({2: expected[2]})
    assert price.predict(new.iloc[:0]).shape == (0, 1)


def test_columns_keep_their_types(client):
    frame = pd.DataFrame(
        {
            "code": pd.Categorical([10, 20, 10]),
            "count": pd.array([1, None, 3], "Int64"),
            "ratio": [0.5, np.nan, 1.5],
            "flag": pd.array([True, None, False], "boolean"),
            "when": pd.to_datetime(["2024-03-31 12:00", None, "2024-01-01 08:30"]).tz_localize(
                "CET"
            ),
            "day": [date(2024, 1, 2), None, date(2024, 2, 1)],
            "month": pd.period_range("2024-01", periods=3, freq="M"),
            "took": pd.to_timedelta([90, None, 30], unit="s"),
            "band": pd.cut([1, 7, np.nan], [0, 5, 10]),
            "sparse": pd.arrays.SparseArray([0, 2, 0]),
            "amount": [Decimal("1.25"), None, Decimal("3")],
            "mixed": [1, "2.5", np.nan],
            "entered": [pd.Timestamp("2024-01-05"), 5, None],
            7: ["a", None, "b"],
        }
    )
    rows = client._transport.items("GET /v1/datasets/{}/rows", client.upload(frame).id)
    assert rows[0] == {
        "code": "10",
        "count": 1,
        "ratio": 0.5,
        "flag": "true",
        "when": "2024-03-31T12:00:00+02:00",
        "day": "2024-01-02",
        "month": "2024-01-01",
        "took": 90,
        "band": "(0, 5]",
        "sparse": 0,
        "amount": 1.25,
        "mixed": 1,
        "entered": "2024-01-05 00:00:00",
        "7": "a",
    }
    present = {name for name, cell in rows[1].items() if cell is not None}
    assert present == {"code", "month", "band", "sparse", "mixed", "entered"}
    assert rows[2]["band"] is None and rows[2]["mixed"] is None


def test_an_index_is_data_only_if_it_has_a_name_or_is_a_time(client, houses):
    def uses(frame):
        return {column["name"]: column.get("unused") for column in client.upload(frame).columns}

    own = dict.fromkeys(houses)
    shuffled = houses.sample(frac=1, random_state=0)
    assert uses(shuffled) == own
    assert uses(shuffled.rename_axis("plot")) == own | {"plot": "identifier"}
    assert uses(houses.set_index("district")) == own
    assert uses(houses.set_index("size", drop=False)) == own
    assert uses(houses.set_axis(pd.date_range("2024", periods=80))) == own | {"time": None}


def test_a_large_frame_arrives_whole_and_in_order(client):
    cells = np.random.default_rng(0).normal(size=(150_000, 4))
    frame = pd.DataFrame(cells, columns=list("abcd"), copy=False)
    frame["y"] = cells @ [1, 2, 3, 4]
    model = client.train(frame, target="y", algorithm="linear", validation={"method": "none"})
    assert np.allclose(model.predict(frame)["prediction"], frame["y"])


@pytest.mark.parametrize("labels", [(False, True), (3, 8), ("no", "yes")])
def test_classes_keep_their_type(client, houses, labels):
    dear = np.where(houses.price > houses.price.median(), labels[1], labels[0])
    request = {"algorithm": "logistic", "class_weights": dict.fromkeys(np.unique(dear), 1)}
    model = client.train(houses[["size"]].assign(dear=dear), target="dear", **request)
    answer = model.predict(pd.DataFrame({"size": [800, 2800]}))
    assert [(type(label), label) for label in answer["prediction"].tolist()] == [
        (type(label), label) for label in labels
    ]


def test_a_refusal_has_the_problems_fields(client, price, houses):
    stored = len(client.datasets())
    with pytest.raises(fitd.InvalidRequest, match="`price`") as refusal:
        client.train(houses, target="prise")
    assert (refusal.value.status, refusal.value.code) == (422, "unknown_column")
    assert pickle.loads(pickle.dumps(refusal.value)).field == "target"
    assert len(client.datasets()) == stored

    with pytest.raises(ValueError) as refusal:
        price.predict(houses.head(3).assign(size=[900, "large", 700]))
    assert (refusal.value.row, refusal.value.column) == (2, "size")
    with pytest.raises(fitd.NotFound):
        client.model("absent")
    with pytest.raises(fitd.FitdError) as failure:
        client.train(houses, **LINEAR, params={"learning_rate": 50})
    assert failure.value.code == "diverged"


def test_warnings_point_at_the_users_line(price):
    with pytest.warns(fitd.FitdWarning, match="harbour") as caught:
        price.predict({"size": 1500, "bedrooms": 3, "district": "harbour"})
    [warning] = caught
    assert (warning.message.code, warning.message.column) == ("unseen_level", "district")
    assert warning.filename == __file__


def test_datasets(client, houses, tmp_path):
    file = b"id;size\n1;2,5\n2;-1\n"
    first = client.upload(file, "plots", missing=[-1], header=True, types={"id": "category"})
    second = client.upload([{"id": "2", "size": 4}], extends=first, key="id")
    assert client.dataset("plots").id == second.id
    assert first.to_frame()["size"].tolist() == approx([2.5, np.nan], nan_ok=True)
    assert second.to_frame().to_dict("list") == {"id": ["1", "2"], "size": [2.5, 4]}
    first.download(tmp_path / "plots.csv")
    assert (tmp_path / "plots.csv").read_bytes() == file
    assert len(client.upload(pd.concat([houses] * 13)).to_frame()) == 1040


def test_versions_and_aliases(client, houses, tmp_path):
    first = client.train(houses, model="maison-é", **LINEAR)
    second = client.train(houses.assign(price=2 * houses.price), model="maison-é", **LINEAR)

    def served():
        return client.predict("maison-é", houses).prediction.to_numpy()

    assert served() == approx(first.predict(houses).prediction.to_numpy())
    second.promote()
    assert served() == approx(2 * first.predict(houses).prediction.to_numpy())
    assert second.aliases == ["default"]
    assert [model.version for model in client.versions("maison-é")] == [2, 1]
    assert client.models(limit=1)[0].table("coefficients").equals(second.table("coefficients"))
    assert first.evaluate(houses)["metrics"]["rmse"] == approx(first.metrics["train"]["rmse"])

    first.export(tmp_path / "first.json")
    copy = client.import_model(tmp_path / "first.json", "maison-copy")
    assert copy.predict(houses).equals(first.predict(houses))
    assert first.export(tmp_path / "first.onnx") == first.export(format="onnx")
    client.delete_alias("maison-é", "default")
    second.delete()
    first.delete(all_versions=True)
    assert "maison-é" not in [model.name for model in client.models()]


def test_a_notebook_shows_the_report_with_names_as_text(client, houses):
    marked = houses.rename(columns={"size": "<b>size</b>"}).replace("hills", "<i>hills")
    model = client.train(marked, **LINEAR)
    page = model._repr_html_()
    assert f"{model.metrics['validation']['rmse']:,.0f}" in page
    assert "&lt;b&gt;size" in page and "<b>" not in page and "<i>" not in page
    assert page.count("<img") >= 3
    assert "<b>" not in client.dataset(model["dataset"])._repr_html_()
    assert model.plot("effect", column="bedrooms").numbers()["x"]["label"] == "bedrooms"
    job = client.job(model["job"])
    assert "cost" in job.plots() and job.plot().svg.startswith("<svg")
    assert job.history()["cost"].iloc[-1] == approx(model.cost)


def test_keys(keyed_server, houses):
    admin = fitd.connect(keyed_server.url, key=keyed_server.key + "\n")
    model = admin.train(houses, **LINEAR)
    key = admin.create_key("app", "predict")
    app = fitd.connect(keyed_server.url, key=key["key"])
    assert app.current_key()["scope"] == "predict"
    assert app.model(model.name).predict(houses).equals(model.predict(houses))
    assert "regression of price" in app.model(model.name)._repr_html_()
    # The server refuses this long before all of it has been sent.
    with pytest.raises(fitd.FitdError) as refusal:
        app.upload(np.zeros((1_000_000, 4)))
    assert refusal.value.code == "forbidden"
    admin.delete_key(key["id"])
    assert admin.keys() == []


def test_a_busy_server_is_asked_again_and_another_is_named(houses):
    received, statuses = [], iter([429, 302])

    class Stub(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            received.append((self.headers["Idempotency-Key"], body))
            self.send_response(next(statuses))
            self.send_header("Retry-After", "0")
            self.send_header("Location", "/sign-in")
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Stub) as stub:
        threading.Thread(target=stub.serve_forever, args=[0.01]).start()
        try:
            with pytest.raises(fitd.Unreachable, match=r"302 .* /sign-in"):
                fitd.connect(f"127.0.0.1:{stub.server_port}").upload(houses)
        finally:
            stub.shutdown()
    assert (
        received[0] == received[1] and pa.ipc.open_stream(received[0][1]).read_all().num_rows == 80
    )


def test_local_keeps_its_folder_and_stops_its_server(tmp_path, monkeypatch, houses):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FITD_BIN", str(BINARY))
    monkeypatch.setenv("FITD_DATABASE_URL", "not for a local server")
    with fitd.local(threads=1) as client:
        model, pid = client.train(houses, model="price", **LINEAR), client._transport.process.pid
        expected = model.predict(houses)
    assert not psutil.pid_exists(pid)
    assert "rmse" in model._repr_html_()
    with pytest.raises(fitd.Unreachable, match="closed"):
        model.predict(houses)

    # A model keeps the server of its client, which ends when nothing refers to it.
    model = fitd.local(tmp_path / "fitd-data").model("price")
    assert model.predict(houses).equals(expected)
    pid = model._transport.process.pid
    del model
    assert not psutil.pid_exists(pid)
    with pytest.raises(fitd.Unreachable, match="--threads"):
        fitd.local(thread=1)


def test_ctrl_c_cancels_the_job_and_a_killed_program_takes_its_server_along(tmp_path):
    program = f"""
import time, fitd
client = fitd.local()
print(client._transport.process.pid, flush=True)
try:
    client.train({str(HOUSES)!r}, progress=True, **{json.dumps(ENDLESS)})
except KeyboardInterrupt:
    print(client.jobs()[0].refresh(wait=30).status, flush=True)
time.sleep(60)
"""
    env = clean_environment(FITD_BIN=str(BINARY), PYTHONPATH=str(ROOT / "python"))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "start_new_session": True}
    with subprocess.Popen(
        [sys.executable, "-c", program], cwd=tmp_path, env=env, **pipes
    ) as python:
        try:
            server = psutil.Process(int(python.stdout.readline()))
            assert python.stderr.read(5) == b"\r  0%"
            # A terminal and a notebook both signal the whole group.
            os.killpg(python.pid, signal.SIGINT)
            assert python.stdout.readline() == b"cancelled\n"
        finally:
            python.kill()
    deadline = time.monotonic() + 30
    try:
        while server.status() != psutil.STATUS_ZOMBIE:
            if time.monotonic() > deadline:
                server.kill()
                pytest.fail("The server outlived its program.")
            time.sleep(0.01)
    except psutil.NoSuchProcess:
        pass
