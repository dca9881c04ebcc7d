"""Exported models: ONNX Runtime and a second server both answer as the first server does."""

import json
import re
from base64 import b64decode

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest

from checks import tables
from checks.model_reader import predict as predict_from_file
from checks.server import Refused, Server, reference

# Among these are the names that the graph would give its own tensors.
NUMBERS = ["floor area (m²)", "predictions", "t12"]
CATEGORIES = ["颜色/kind", "shop:0", "rank"]
AREA, GAPPY, COUNT = NUMBERS
KIND, SHOP, RANK = CATEGORIES


def made_up(rows, seed, shops=12):
    rng = np.random.default_rng(seed)
    area, other = rng.lognormal(4, 0.5, rows).round(1), rng.normal(size=rows).round(2)
    count, kind, rank = rng.poisson(4, rows), rng.integers(5, size=rows), rng.integers(1, 4, rows)
    # One row in twenty has a shop of its own.
    shop = np.where(
        rng.random(rows) < 0.05, 10**6 + np.arange(rows), rng.integers(shops, size=rows)
    )
    effect = np.log(area) - 4 + 0.4 * other + 0.3 * (kind % 3) + 0.4 * np.sin(shop) - 0.1 * count
    effect += 0.2 * rank + rng.normal(0, 0.2, rows)
    return pd.DataFrame(
        {
            AREA: area,
            GAPPY: np.where(rng.random(rows) < 0.1, np.nan, other),
            COUNT: count,
            KIND: np.array(["Red", "dark green", "蓝", 'a "b", c', ""])[kind],
            SHOP: [f"s{number}" for number in shop],
            RANK: rank.astype(str),
            "amount": (100 * np.exp(effect)).round(),
            "visits": np.maximum(0, 10 * effect).round(1),
            "balance": 1e9 + effect,
            "bought": np.where(effect > 0.5, "yes", "no"),
            "years": rng.uniform(0.1, 2, rows).round(2),
            "grade": np.digitize(effect, [-0.2, 0.3, 0.8]),
        }
    )


def new_rows():
    """Fresh rows, with gaps where training had none, unseen levels and other spellings."""
    rows = made_up(300, seed=2)
    rows[COUNT] = rows[COUNT].astype(float)
    for step, column, value in [
        (11, AREA, np.nan),
        (13, COUNT, np.nan),
        (17, COUNT, 4.5),
        (19, KIND, "never seen"),
        (23, KIND, "DARK GREEN"),
        (29, KIND, " red"),
        (31, KIND, "NaN"),
        (37, SHOP, ""),
        (41, SHOP, "None"),
        (43, RANK, "2.0"),
        (47, RANK, "9"),
        (53, AREA, 0.0),
    ]:
        rows.loc[step::step, column] = value
    return rows


def case(algorithm, target=None, params=None, **more):
    request = {
        "algorithm": algorithm,
        "features": NUMBERS + CATEGORIES,
        "types": {RANK: "category"},
    }
    if algorithm != "auto":
        request |= {"validation": {"method": "none"}, "params": params or {}}
    return request | ({"target": target} if target else {}) | more


FORMULAS = {
    "root": f"sqrt(`{AREA}`) - log(`{AREA}`) * abs({GAPPY})",
    "ratio": f"1 / {COUNT} * exp(-{GAPPY}^2) + {COUNT}^0.5",
}
NETWORK = {"hidden": [8, 6], "epochs": 8}
TREES = {"trees": 25}
CASES = {
    "linear": case("linear", "amount"),
    "linear-derive-degree": case("linear", "amount", {"lambda": 1}, derive=FORMULAS, degree=3),
    "linear-log-range": case("linear", "amount", target_transform="log", scaling="range"),
    "linear-log-of-zero": case("linear", "visits", target_transform="log"),
    "linear-no-intercept": case("linear", "amount", {"intercept": False}, scaling="none"),
    "linear-one-category": case("linear", "amount", features=[KIND]),
    "linear-poisson-exposure": case("linear", "visits", exposure="years"),
    "linear-squared-exposure": case("linear", "visits", exposure="years", loss="squared"),
    "linear-quantile": case("linear", "amount", loss="quantile", quantile=0.9),
    "logistic": case("logistic", "bought"),
    "logistic-threshold": case("logistic", "bought", positive="no", threshold=0.8),
    "logistic-softmax": case("logistic", "grade"),
    "logistic-one-vs-all": case("logistic", "grade", {"multiclass": "one_vs_all"}),
    "network-relu": case("neural_network", "visits", NETWORK | {"activation": "relu"}),
    "network-silu": case("neural_network", "bought", NETWORK | {"activation": "silu"}),
    "network-tanh": case("neural_network", "grade", NETWORK | {"activation": "tanh"}),
    "network-sigmoid": case("neural_network", "balance", NETWORK | {"activation": "sigmoid"}),
    "network-gamma": case("neural_network", "amount", NETWORK, loss="gamma"),
    "network-absolute": case("neural_network", "amount", NETWORK, loss="absolute"),
    "boosting-tweedie-monotone": case(
        "boosting", "visits", TREES, loss="tweedie", exposure="years", monotone={AREA: "up"}
    ),
    "boosting-quantile": case("boosting", "amount", TREES, loss="quantile", quantile=0.2),
    "boosting-number": case("boosting", "visits", TREES),
    "boosting-offset": case("boosting", "balance", TREES),
    "boosting-log-derive": case(
        "boosting", "amount", TREES, target_transform="log", derive=FORMULAS
    ),
    "boosting-two": case("boosting", "bought", TREES, positive="no", threshold=0.3),
    "boosting-many": case("boosting", "grade", TREES, degree=2),
    "boosting-random": case("boosting", "amount", TREES | {"random_splits": True}, generate=True),
    "boosting-symmetric": case("boosting", "grade", TREES | {"symmetric": True}),
    "linear-knots": case("linear", "amount", {"lambda": 1}, knots=5, generate=True),
    "network-knots": case("neural_network", "bought", NETWORK, knots=4, generate=True),
    "forest-number": case("forest", "amount", TREES),
    "forest-two": case("forest", "bought", {"trees": 10}),
    "forest-many": case("forest", "grade", {"trees": 10, "min_rows_per_leaf": 2}),
    "svm-linear": case("svm", "bought", {"kernel": "linear"}),
    "svm-linear-many": case("svm", "grade", {"kernel": "linear"}),
    "svm-gaussian": case("svm", "bought", {"kernel": "gaussian"}),
    "svm-gaussian-many": case("svm", "grade", {"kernel": "gaussian"}),
    "kmeans": case("kmeans", params={"k": 5}),
    "mixture-full": case("gaussian_mixture", params={"k": 3, "restarts": 1}),
    "mixture-diagonal": case("gaussian_mixture", params={"k": 3, "covariance": "diagonal"}),
    "pca": case("pca"),
    "ica": case("ica", params={"components": 3}),
    "auto-number": case("auto", "amount"),
    "auto-exposure": case("auto", "visits", exposure="years"),
    "auto-classes": case("auto", "bought"),
}


@pytest.fixture(scope="module")
def dataset(server):
    return server.upload(made_up(400, seed=1))


@pytest.fixture(scope="module", params=CASES)
def model(request, server, dataset):
    return server.train(dataset, **CASES[request.param])


@pytest.fixture(scope="module")
def second_server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("second")) as second:
        yield second


def export(server, model, form):
    response = server.request("GET", f"/v1/models/{reference(model)}/export?format={form}")
    if not response.ok:
        raise Refused(response.json())
    return response.content


def run_onnx(file, rows, optimised=True):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    if not optimised:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(file, options)
    feed = {
        given.name: rows[[given.name]].to_numpy(float if "double" in given.type else object)
        for given in session.get_inputs()
    }
    names = [output.name.rstrip("_") for output in session.get_outputs()]
    return dict(zip(names, session.run(None, feed), strict=True))


def assert_same_answers(actual, reply, model):
    assert set(actual) == {"predictions", "probabilities", "log_density"} & set(reply)
    for name, values in actual.items():
        expected = reply[name]
        if name == "probabilities":
            keys = model["classes"] or range(len(expected[0]))
            keys = [key if isinstance(key, str) else json.dumps(key) for key in keys]
            np.testing.assert_allclose(values, pd.DataFrame(expected)[keys], rtol=0, atol=1e-5)
        elif name == "predictions" and model["task"] in ("classification", "clustering"):
            assert json.dumps(values.tolist()) == json.dumps(expected)
        else:
            assert values.shape == np.shape(expected)
            assert np.all(np.abs(values - expected) <= 1e-5 * np.std(expected, axis=0))


def assert_onnx_agrees(server, model, rows):
    file = export(server, model, "onnx")
    onnx.checker.check_model(file, full_check=True)
    reply = server.predict(model, rows)
    for optimised in (True, False):
        assert_same_answers(run_onnx(file, rows, optimised), reply, model)
    return file


def test_onnx_runtime_gives_the_same_predictions(server, model):
    rows = new_rows()
    file = assert_onnx_agrees(server, model, rows)
    parsed = onnx.load_from_string(file)
    assert [given.name for given in parsed.graph.input] == [i["name"] for i in model["inputs"]]
    properties = {entry.key: entry.value for entry in parsed.metadata_props}
    assert json.loads(properties.get("classes", "null")) == model["classes"]
    assert len(run_onnx(file, rows[:1])["predictions"]) == 1


def test_onnx_gives_no_number_for_an_exposure_that_fitd_refuses(server, dataset):
    file = export(server, server.train(dataset, **CASES["linear-poisson-exposure"]), "onnx")
    rows = new_rows()[:4].assign(years=[1, 0, -1, np.nan])
    assert np.isnan(run_onnx(file, rows)["predictions"]).tolist() == [False, True, True, True]


def test_a_second_server_gives_the_same_answers(server, second_server, model):
    file, rows = export(server, model, "fitd"), new_rows()[:60]
    moved = second_server.call("POST", "/v1/models/import", data=file)
    own = {"job", "dataset", "created_at"}
    assert {key: moved[key] for key in moved.keys() - own} == {
        key: model[key] for key in model.keys() - own
    }
    assert export(second_server, moved, "fitd") == file
    assert export(second_server, moved, "onnx") == export(server, model, "onnx")
    options = {"explain": "true"} if model["target"] else {}
    if model["task"] == "regression" and model["metrics"]["validation"]:
        options["intervals"] = "0.9"
    assert second_server.predict(moved, rows, **options) == server.predict(model, rows, **options)
    if model["target"]:
        assert second_server.evaluate(moved, rows) == server.evaluate(model, rows)
    plots = f"/v1/models/{reference(moved)}/plots"
    for plot in second_server.call("GET", plots)["items"]:
        assert second_server.request("GET", f"{plots}/{plot['name']}.svg").ok


def test_a_reader_written_from_the_manual_gives_the_same_predictions(server, model):
    file, rows = json.loads(export(server, model, "fitd")), new_rows()[:100]
    assert_same_answers(predict_from_file(file["model"], rows), server.predict(model, rows), model)


def test_a_blend_is_among_the_cases(server, dataset):
    assert server.train(dataset, **CASES["auto-number"])["algorithm"] == "blend"


@pytest.mark.parametrize(
    "name", ["linear", "logistic-softmax", "svm-linear", "boosting-two", "forest-many", "kmeans"]
)
def test_hundreds_of_levels_with_rare_ones(server, name):
    model = server.train(made_up(3000, seed=3, shops=300), **CASES[name])
    rows = pd.concat([new_rows(), made_up(300, seed=4, shops=330)])
    assert_onnx_agrees(server, model, rows)


@pytest.mark.parametrize("algorithm", ["boosting", "forest"])
def test_trees_route_borderline_rows_exactly(server, algorithm):
    """The values differ by less than single precision shows, and each has its own target."""
    rng = np.random.default_rng(5)
    steps = rng.integers(40, size=600)
    training = pd.DataFrame({"x": 1e6 + steps * 1e-3, "y": rng.normal(size=40)[steps]})
    params = TREES | {"min_rows_per_leaf": 1, "max_leaves": 40}
    model = server.train(training, **case(algorithm, "y", params, features=["x"], types={}))
    values = np.unique(training["x"])
    cuts = (values[1:] + values[:-1]) / 2
    rows = pd.DataFrame({"x": np.concatenate([cuts + n * np.spacing(cuts) for n in range(-2, 3)])})
    expected = server.predict(model, rows.to_dict("records"))["predictions"]
    sides = np.reshape(expected, (5, -1))
    assert np.sum(sides[0] != sides[-1]) > 15, "these rows must straddle the cuts"
    actual = run_onnx(export(server, model, "onnx"), rows)["predictions"]
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-12)


def test_a_narrow_kernel_on_a_wide_range_keeps_its_digits(server):
    rng = np.random.default_rng(6)
    rows = pd.DataFrame({"x": rng.uniform(0, 1e7, 200), "z": rng.normal(size=200)})
    rows["y"] = rng.choice([0.5, 1.5], 200)
    narrow = {"kernel": "gaussian", "sigma": 1}
    request = case("svm", "y", narrow, features=["x", "z"], types={}, scaling="none")
    assert_onnx_agrees(server, server.train(rows, **request), rows.assign(z=rows["z"] + 0.3))


def test_declared_gaps_and_true_or_false_classes(server):
    rows = made_up(200, seed=7).fillna(-200).replace({KIND: {"": "none given"}})
    rows["bought"] = rows["bought"] == "yes"
    uploaded = server.upload(rows.to_json(orient="records"), missing="-200,none given")
    assert_onnx_agrees(server, server.train(uploaded, **CASES["logistic"]), rows)


@pytest.mark.parametrize(
    ("file", "request_"),
    [
        ("titanic_train.csv", {"target": "Survived", "exclude": ["Name", "Ticket"]}),
        ("house_prices_train.csv", {"target": "SalePrice", "algorithm": "linear"}),
        ("adult.data", {"target": "c15", "algorithm": "boosting", "params": {"trees": 30}}),
    ],
)
def test_real_tables(server, file, request_):
    """The cells are passed on as the file has them, as a program that leaves fitd would."""
    parts = tables.split(file)
    unvalidated = {"validation": {"method": "none"}} if "algorithm" in request_ else {}
    model = server.train(parts.train_bytes, **request_, **unvalidated)
    rows = parts.test.copy()
    for given in model["inputs"]:
        if given["type"] == "category":
            rows[given["name"]] = rows[given["name"]].fillna("").astype(str)
    assert_onnx_agrees(server, model, rows[:1000])


@pytest.mark.parametrize("name", ["linear", "logistic", "svm-linear", "forest-two"])
def test_a_model_that_has_nothing_to_go_by(server, second_server, name):
    """Each level is rare, so a linear model is left with no features at all."""
    rows = made_up(100, seed=10).assign(code=[f"k{at}" for at in range(100)])
    request = CASES[name] | {"features": ["code"], "types": {"code": "category"}}
    model = server.train(rows, **request)
    actual = run_onnx(export(server, model, "onnx"), rows)["predictions"]
    assert actual.tolist() == server.predict(model, rows)["predictions"]
    moved = second_server.call("POST", "/v1/models/import", data=export(server, model, "fitd"))
    assert second_server.predict(moved, rows, explain="true") == server.predict(
        model, rows, explain="true"
    )
    plots = f"/v1/models/{reference(model)}/plots"
    for plot in server.call("GET", plots)["items"]:
        assert server.request("GET", f"{plots}/{plot['name']}.svg").ok


def test_the_refusal_names_text_and_dates(server):
    rows = made_up(80, seed=8)
    rows["sold on"] = pd.date_range("2024-01-01", periods=80)
    rows["remark"] = [f"a {word} parcel, number {at}" for at, word in enumerate(rows["bought"])]
    request = case(
        "linear", "amount", features=[AREA, "sold on", "remark"], types={"remark": "text"}
    )
    with pytest.raises(Refused) as refusal:
        export(server, server.train(rows, **request), "onnx")
    problem = refusal.value.problem
    assert (problem["status"], problem["column"]) == (422, "sold on")
    assert "`sold on` (dates), `remark` (text)" in problem["detail"]
    assert AREA not in problem["detail"]


@pytest.mark.parametrize("name", ["linear", "boosting-number", "forest-many", "kmeans", "pca"])
def test_an_export_holds_no_training_rows(server, name):
    """Plots keep sampled rows of a model with so few inputs; none of them may leave with it."""
    rng = np.random.default_rng(9)
    rows = made_up(500, seed=9).assign(x=rng.normal(size=500), z=rng.normal(size=500))
    rows["owner"] = [f"private-{at}" for at in range(500)]
    model = server.train(rows, **CASES[name] | {"features": ["x", "z"], "types": {}})
    text, graph = export(server, model, "fitd"), export(server, model, "onnx")
    assert b"private-" not in text + graph
    arrays = b"".join(packed_arrays(text))
    for column in ("x", "z"):
        assert not any(value.tobytes() in arrays + graph for value in rows[column].to_numpy())
        assert not any(repr(value).encode() in text for value in rows[column])


def packed_arrays(text):
    return [b64decode(found) for found in re.findall(rb'"((?:[A-Za-z0-9+/=]{4}){2,})"', text)]


def test_codes_pairs_and_calibration_are_exported(server):
    def table(rows, seed):
        rng, effects = np.random.default_rng(seed), np.random.default_rng(0).normal(size=(2, 400))
        office, start, end = (rng.integers(levels, size=rows) for levels in (400, 15, 15))
        score = effects[0, office] + effects[1, 15 * start + end] + rng.normal(0, 0.3, rows)
        ends = {"from": [f"f{at}" for at in start], "to": [f"t{at}" for at in end]}
        return pd.DataFrame({"office": 7.0 * office, **ends, "late": score > 0.5})

    rows = table(200, seed=2).drop(columns="late")
    rows.loc[:2, "office"], rows.loc[3:4, "to"] = [np.nan, 14.5, 1], ["never seen", ""]
    model = server.train(table(4000, seed=1), target="late", algorithm="boosting", generate=True)
    file = json.loads(export(server, model, "fitd"))
    encodings = file["model"]["members"][0]["features"]["target_encodings"]
    assert [own["pairing"] is None for own in encodings][:2] == [True, False]
    file["model"]["goal"]["classification"]["classes"]["sharpness"] = 1.7
    model = server.call("POST", "/v1/models/import", params={"name": "sharpened"}, json=file)
    assert_onnx_agrees(server, model, rows)
    assert_same_answers(predict_from_file(file["model"], rows), server.predict(model, rows), model)
