"""Unusual rows through HTTP and the command line, against NumPy and scikit-learn."""

import base64
import io

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.spatial.distance import cdist
from scipy.stats import spearmanr
from sklearn import metrics
from sklearn.ensemble import IsolationForest

from checks.server import ROOT, Refused, reference

PAYMENTS, NEW_PAYMENTS = ROOT / "examples/payments.csv", ROOT / "examples/new-payments.csv"


def readings(rows, seed):
    """Made-up readings that go together, but for the faults, which are a twentieth."""
    random = np.random.default_rng(seed)
    is_fault = np.arange(rows) % 20 == 0
    values = random.normal(size=(rows, 1)) + 0.4 * random.normal(size=(rows, 4))
    values[is_fault] = random.normal(size=(is_fault.sum(), 4))
    return pd.DataFrame(values * [1, 10, 100, 1000], columns=list("abcd")), is_fault


def test_an_export_holds_what_the_format_says(server):
    table, new = readings(400, 1)[0], readings(50, 2)[0]
    model = server.train(table, task="anomaly")
    file = server.call("GET", f"/v1/models/{reference(model)}/export?format=fitd")
    detector = file["model"]["goal"]["anomaly"]["detector"]
    floats = lambda text: np.frombuffer(base64.b64decode(text)).reshape(-1, 4)  # noqa: E731
    axes = pd.DataFrame([axis["number"] for axis in detector["space"]["axes"]])
    kept, rows = floats(detector["reference"]), pd.concat([table[:50], new]).to_numpy()
    assert len(kept) == model["anomaly"]["reference_rows"] == 400
    expected = 0
    for member in detector["members"]:
        method = member["method"]["nearest_neighbours"]
        matrix = floats(detector["whitening"]["matrix"]) if method["decorrelates"] else np.eye(4)
        place = (matrix / axes["span"].to_numpy()).T
        distances = cdist(rows @ place, kept @ place)
        distances[distances < 1e-9] = np.inf
        own, scale = np.sort(distances)[:, : method["count"]].mean(1), member["scale"]
        expected = np.maximum(expected, scale["offset"] + scale["weight"] * own)
    rows = pd.DataFrame(rows, columns=table.columns)
    assert server.predict(model, rows)["scores"] == approx(expected, rel=1e-9)

    copy = server.call("POST", f"/v1/models/import?name={model['name']}-copy", json=file)
    copied, original = (server.predict(one, rows, explain="true") for one in (copy, model))
    assert copied | {"model": model["name"]} == original
    with pytest.raises(Refused, match="imported"):
        server.call("GET", f"/v1/models/{reference(copy)}/anomalies")


def test_the_forest_ranks_as_scikit_learn_does(server):
    table = readings(2000, 1)[0]
    model = server.train(table, algorithm="isolation_forest", params={"trees": 500})
    ours = np.array(server.predict(model, table)["scores"])
    theirs = -IsolationForest(n_estimators=500, random_state=0).fit(table).score_samples(table)
    assert spearmanr(ours, theirs).statistic > 0.98
    assert np.median(ours) == approx(np.median(theirs), abs=0.02)


def test_flags_percentiles_and_the_list_agree_with_the_scores(server):
    table = readings(3000, 1)[0]
    model = server.train(table, task="anomaly", share=0.02)
    reply = server.predict(model, table)
    scores = np.array(reply["scores"])
    order = np.argsort(-scores)
    assert sorted(np.flatnonzero(reply["predictions"])) == sorted(order[:60])
    assert reply["percentiles"] == approx(100 * scores.argsort().argsort() / 3000, abs=0.1)
    listed = server.call("GET", f"/v1/models/{reference(model)}/anomalies?n=70")["items"]
    assert [item["row"] - 1 for item in listed] == list(order[:70])
    assert [item["flagged"] for item in listed] == [True] * 60 + [False] * 10


def test_held_out_scores_foretell_those_on_new_rows(server):
    (table, is_fault), (new, are_faults) = readings(2000, 1), readings(2000, 2)
    model = server.train(table.assign(fault=is_fault.astype(int)), task="anomaly", target="fault")
    assert model["params"]["decorrelate"] is True
    reply = server.predict(model, new)
    found = server.evaluate(model, new.assign(fault=are_faults.astype(int)))
    expected = {
        "auc": metrics.roc_auc_score(are_faults, reply["scores"]),
        "pr_auc": metrics.average_precision_score(are_faults, reply["scores"]),
        "precision": metrics.precision_score(are_faults, reply["predictions"]),
        "recall": metrics.recall_score(are_faults, reply["predictions"]),
    }
    assert {name: found["metrics"][name] for name in expected} == approx(expected)
    for name, allowed in [("auc", 0.06), ("pr_auc", 0.12)]:
        assert model["metrics"]["validation"][name] == approx(expected[name], abs=allowed)
    assert found["verdict"]["code"] in ("holds", "inconclusive")
    assert "metrics" not in server.evaluate(model, new)


def test_tables_and_protocols_get_booleans_and_reasons(server):
    model = server.train(PAYMENTS, task="anomaly", target="fraud")
    path = f"/v1/models/{reference(model)}/predict?explain=true"
    for accept, read in [
        ("text/csv", pd.read_csv),
        ("application/vnd.apache.parquet", pd.read_parquet),
    ]:
        reply = server.request(
            "POST", path, data=NEW_PAYMENTS.read_bytes(), headers={"Accept": accept}
        )
        answer = read(io.BytesIO(reply.content))
        assert answer.prediction.tolist() == [False, True, False]
        assert answer.reasons.notna().tolist() == [False, True, False]
        parts = answer.filter(like="contribution_").sum(axis=1) + answer.base
        assert parts.tolist() == approx(answer.score.tolist(), rel=1e-5)
    outputs = server.call("GET", f"/v2/models/{model['name']}")["outputs"]
    assert [(output["name"], output["datatype"]) for output in outputs] == [
        ("predict", "BOOL"),
        ("scores", "FP64"),
        ("percentiles", "FP64"),
    ]
    plots = server.call("GET", f"/v1/models/{reference(model)}/plots")["items"]
    assert [plot["name"] for plot in plots] == ["scores", "roc", "precision_recall", "cost"]


def test_a_new_version_keeps_the_task_and_a_stated_share(server):
    first = server.train(readings(200, 1)[0], task="anomaly", share=0.05)
    second = server.train(readings(300, 2)[0], model=first["name"])
    assert (second["task"], second["anomaly"]["flagged"]) == ("anomaly", 15)
    third = server.train(readings(300, 2)[0], model=first["name"], share=None)
    assert third["anomaly"]["flagged"] == 3
