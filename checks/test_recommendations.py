"""Recommendations through HTTP: ids in every format, versions, export, and the model file."""

import base64
import json

import numpy as np
import pandas as pd
import pytest

from checks.server import ROOT, Refused, reference

LOANS = pd.read_csv(ROOT / "examples/loans.csv", dtype={"reader": str})
ROLES = {"task": "recommend", "user": "reader", "item": "book"}


def recommend(server, model, **query):
    return server.call("GET", f"/v1/models/{reference(model)}/recommend", params=query)


def in_format(frame, form):
    if form == "parquet":
        return frame.to_parquet(index=False)
    text = frame.to_csv(index=False) if form == "csv" else frame.to_json(orient="records")
    return text.encode()


@pytest.mark.parametrize("form", ["csv", "json", "parquet"])
@pytest.mark.parametrize(
    "ids",
    [
        [3, 1000, -5, 0],
        ["007", "7", "0007", "70"],
        [2**63 - 1, 2**63 - 2, 2**53 + 1, 2**53],
        ["aB3", "Ab3", "a&b=c d", "ü/#?%+"],
    ],
    ids=["numbers", "zeros", "long", "spellings"],
)
def test_ids_come_back_as_they_were_sent(server, ids, form):
    # Each user has every item but the one with their own id.
    pairs = [(user, item) for user in ids for item in ids if user != item] * 3
    frame = pd.DataFrame(pairs, columns=["user", "item"])
    model = server.train(in_format(frame, form), task="recommend", user="user", item="item")
    for own in ids:
        [found] = recommend(server, model, user=own)["items"]
        # A number of more than 15 digits comes as a string, which every client reads exactly.
        assert found["item"] == (str(own) if len(str(own)) > 15 else own)
    assert not server.predict(model, in_format(frame, form)).get("warnings")


def test_a_new_version_keeps_the_columns_and_is_promoted_if_better(server):
    earlier, later = LOANS[:1000], LOANS[1000:]
    first = server.train(earlier, **ROLES, time="date", algorithm="popular")
    name, grown = first["name"], server.upload(LOANS)
    second = server.train(grown, model=name, promote="if_better")
    assert second["inherited"] == ["task", "user", "item", "time"]
    assert "default" in second["aliases"]
    third = server.train(grown, model=name, algorithm="popular", promote="if_better")
    assert "default" not in third["aliases"]

    scored = server.evaluate(server.train(earlier, **ROLES, time="date"), later)
    assert scored["metrics"]["ndcg"] > 2 * scored["baseline"]["ndcg"]
    with pytest.raises(Refused, match="nothing to judge"):
        server.evaluate(second, later)


def test_a_new_version_keeps_the_weights(server):
    returned = LOANS.assign(copies=np.where(LOANS.index % 10 == 0, -1, 1))
    first = server.train(returned, **ROLES, weights="copies", algorithm="popular")
    second = server.train(returned, model=first["name"], algorithm="popular")
    third = server.train(returned, model=first["name"], algorithm="popular", weights=None)
    assert [model["rows"] for model in (first, second, third)] == [1557, 1557, 1730]


@pytest.mark.parametrize("algorithm", ["auto", "factorisation", "item_similarity"])
def test_the_export_gives_the_same_lists_and_follows_its_description(server, algorithm):
    fading = {} if algorithm == "auto" else {"time": "date", "params": {"half_life": 3}}
    model = server.train(LOANS, **ROLES, algorithm=algorithm, **fading)
    assert model["algorithm"] == algorithm.replace("auto", "blend")
    file = server.request("GET", f"/v1/models/{reference(model)}/export?format=fitd").content
    imported = server.call("POST", f"/v1/models/import?name={model['name']}-copy", data=file)
    listed = recommend(server, model, user="0007", n=20)["items"]
    assert recommend(server, imported, user="0007", n=20)["items"] == listed

    def array(text, kind="<f4"):
        return np.frombuffer(base64.b64decode(text), kind)

    def row(matrix, at):
        start, end = array(matrix["starts"], "<u4")[at : at + 2]
        return array(matrix["indices"], "<u4")[start:end], array(matrix["values"])[start:end]

    own = json.loads(file)["model"]["goal"]["recommend"]
    fitted, names = own["recommender"], own["items"]["names"]
    items, strengths = row(own["histories"], own["users"]["names"].index("0007"))

    def faded(term):
        return strengths * 0.5 ** (np.arange(len(items))[::-1] / (term["half_life"] or np.inf))

    scores = fitted["popularity_weight"] * array(fitted["popularity"]).astype(float)
    for term in fitted["links"]:
        for item, strength in zip(items, faded(term), strict=True):
            others, weights = row(term["links"], item)
            scores[others] += term["weight"] * strength * weights
    if term := fitted["factors"]:
        stored, own = term["items"], faded(term)
        factors = array(stored["factors"]["cells"]).reshape(len(names), -1).astype(float)
        alpha, (least, growth), chosen = stored["confidence"], stored["penalty"], factors[items]
        system = factors.T @ factors + alpha * (chosen.T * own) @ chosen
        system += (least + growth * own.sum()) * np.eye(len(system))
        scores += term["weight"] * factors @ np.linalg.solve(system, (1 + alpha) * own @ chosen)
    if fitted["boosts"]:
        scores *= array(fitted["boosts"])
    scores[items] = -np.inf
    assert [found["score"] for found in listed] == pytest.approx(np.sort(scores)[::-1][:20], 1e-3)


def test_what_cannot_be_answered_is_refused_in_words(server, start_server):
    model = server.train(LOANS, **ROLES, algorithm="popular")
    with pytest.raises(Refused, match="from 1 to 10000"):
        recommend(server, model, n=0)
    with pytest.raises(Refused, match="Only a model of the task `recommend`"):
        recommend(server, server.train(LOANS, target="stars", algorithm="linear"))

    rows = np.arange(200_000)
    wide = pd.DataFrame({"reader": rows, "book": rows * 7 % 100_000})
    with pytest.raises(Refused, match=r"needs about [\d.]+ [MG]iB, but the server allows 300"):
        start_server("--memory-limit", "300MiB").train(
            wide, **ROLES, algorithm="factorisation", params={"factors": 256}
        )
