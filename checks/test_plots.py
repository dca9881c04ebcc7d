"""Plots through the API, and who may see the rows that they are drawn from."""

import random
from xml.etree import ElementTree

import pandas as pd

from checks.server import HOUSES, Server

AREA = "面积 <img src=x onerror=alert(1)>"


def test_an_export_and_a_predict_key_reveal_no_cells(keyed_server: Server) -> None:
    rng = random.Random(2)
    rows = [[f"{rng.uniform(1000, 9000):.4f}1" for _ in range(3)] for _ in range(41)]
    dataset = keyed_server.upload("\n".join(["a,b,y", *map(",".join, rows)]))
    key = keyed_server.call("POST", "/v1/keys", json={"name": "shop", "scope": "predict"})["key"]
    headers = {"Authorization": f"Bearer {key}"}
    requests = [
        {"algorithm": "linear", "target": "y"},
        {"algorithm": "boosting", "target": "y"},
        {"algorithm": "kmeans", "params": {"k": 2}},
    ]
    for request in requests:
        model = keyed_server.train(dataset, **request)
        path = f"/v1/models/{model['name']}"
        told = keyed_server.request("GET", path, headers=headers).text
        exported = keyed_server.request("GET", f"{path}/export").content
        assert [cell for row in rows for cell in row if cell in told + exported.decode()] == []
        for closed in (
            f"{path}/plots",
            f"{path}/effects",
            f"{path}/export",
            f"/v1/jobs/{model['job']}/plots",
        ):
            assert keyed_server.request("GET", closed, headers=headers).status_code == 403

        copy = keyed_server.call("POST", "/v1/models/import", data=exported)
        plots = keyed_server.call("GET", f"{path}@{copy['version']}/plots")["items"]
        assert {plot["name"] for plot in plots} <= {"coefficients", "importance", "effect"}


def test_plots_are_well_formed_and_outlive_their_dataset(server: Server) -> None:
    dataset = server.upload(pd.read_csv(HOUSES).rename(columns={"size": AREA}))
    model = server.train(
        dataset,
        target="price",
        algorithm="linear",
        features=[AREA, "district"],
        params={"learning_rate": 0.1},
    )
    server.call("DELETE", f"/v1/datasets/{dataset['id']}")
    plots = f"/v1/models/{model['name']}/plots"
    names = [entry["name"] for entry in server.call("GET", plots)["items"]]
    assert {"fit", "cost", "cost_contour"} <= set(names)
    of_job = server.call("GET", f"/v1/jobs/{model['job']}/plots")["items"]
    assert "cost_contour" in [entry["name"] for entry in of_job]
    for name in names:
        figure = server.call("GET", f"{plots}/{name}.json")
        picture = ElementTree.fromstring(server.request("GET", f"{plots}/{name}.svg").content)
        assert picture[0].text == figure["title"]
        tags = {element.tag.partition("}")[2] for element in picture.iter()}
        assert tags == {"svg", "title", "desc", "style", "rect", "path", "text"}
    assert server.call("GET", f"{plots}/fit.json")["x"]["label"] == AREA
