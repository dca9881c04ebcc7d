"""The Python package's calls for the other tasks, and for running models in use."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pytest import approx

import fitd
from checks.server import HOUSES

pytestmark = pytest.mark.filterwarnings("ignore::fitd.FitdWarning")

LINEAR = {"target": "price", "algorithm": "linear"}


def test_forecasts_of_a_frame_that_is_indexed_by_series_and_time(client):
    months = pd.date_range("2020-01", periods=52, freq="MS")
    index = pd.MultiIndex.from_product([["east", "west"], months], names=["shop", "month"])
    sales = pd.DataFrame({"sold": np.r_[100 + np.arange(52), 500 - 2 * np.arange(52)]}, index)
    known = sales[index.get_level_values("month") < months[48]]
    model = client.train(known, task="forecast", target="sold", horizon=2)

    ahead = model.forecast(intervals=0.9).set_index(["shop", "month"])
    assert list(ahead) == ["prediction", "interval_low", "interval_high"]
    assert ahead.prediction.tolist() == approx(sales.sold[ahead.index].tolist(), rel=0.005)
    assert model.predict(ahead[[]]).prediction.equals(ahead.prediction)
    assert model.forecast(series="west", horizon=3).month.tolist() == list(months[48:51])
    later = model.forecast(pl.from_pandas(sales.reset_index()), horizon=1)
    assert later["prediction"].to_list() == approx([152, 396], rel=0.005)
    assert "<img" in model._repr_html_()


def test_anomalies_lead_back_to_the_frames_rows(client):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 2)), columns=["a", "b"])
    frame.index += 1000
    frame.loc[1042, "b"] = 30
    model = client.train(frame, task="anomaly")
    assert frame.iloc[model.anomalies(1).row - 1].index.tolist() == [1042]
    assert model.predict(frame).score.idxmax() == 1042
    assert "<img" in model._repr_html_()


def test_recommendations_keep_the_ids_types(client):
    # Even users have the items below 10, and odd ones the others. Each lacks one of them.
    pairs = [(user, user % 2 * 10 + at) for user in range(60) for at in range(7) if at != user % 7]
    model = client.train(
        pl.DataFrame(pairs, ["user", "item"], orient="row"),
        task="recommend",
        user="user",
        item="item",
    )
    assert model.recommend(np.float64(3), n=1)["item"].to_list() == [13]
    assert set(model.recommend(items=np.array([0, 1]), n=5)["item"]) == {2, 3, 4, 5, 6}
    assert model.recommend(n=3).shape == (3, 2)
    assert "recommend" in model._repr_html_()


def test_monitoring_by_a_frames_index(client):
    houses = pd.read_csv(HOUSES).rename_axis("plot")
    model = client.train(houses, **LINEAR)
    monitoring = client.monitoring(model.name)
    monitoring.keep("plot", rows=True)
    predicted = model.predict(houses).prediction
    model.predict(houses, monitor=False)
    counts = monitoring.add_outcomes(houses["price"])
    assert (counts["matched"], counts["unmatched"]) == (80, 0)

    report = monitoring.report(days=2)
    assert report["predictions"] == 80
    assert report["metrics"]["mae"] == approx((predicted - houses.price).abs().mean(), rel=1e-4)
    assert monitoring.plot("volume").svg.startswith("<svg")
    assert len(monitoring.find(0)) == 1
    monitoring.forget(0)
    assert monitoring.find(0) == []
    assert client.import_dataset(model=model.name, name="live-houses").rows == 79


def test_projects_notes_and_filters(empty_server):
    owner = fitd.connect(empty_server.url)
    owner.create_project("vente-é")
    team = fitd.connect(empty_server.url, project="vente-é")
    model = team.train(HOUSES, tags=["spring"], **LINEAR)
    assert owner.models() == [] and len(team.jobs(tag="spring", kind="train")) == 1
    model.set_notes("Approved on Monday.", ["spring", "approved"])
    assert [found.ref for found in team.models(tag=["spring", "approved"], q="monday")] == [
        model.ref
    ]
    assert team.models(task="classification") == []

    team.dataset(model.dataset).delete()
    model.delete(all_versions=True)
    owner.delete_project("vente-é")
    assert [project["name"] for project in owner.projects()] == ["default"]
    assert owner.changes(limit=1)[0]["action"] == "project.deleted"


def test_sources_schedules_and_webhooks(start_server, tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as database:
        pd.read_csv(HOUSES).to_sql("houses", database, index=False)
    server = start_server(
        "--source", f"shop=sqlite://{tmp_path}/shop.db", "--import-host=127.0.0.1"
    )
    client, everything = (
        fitd.connect(server.url),
        {"source": "shop", "query": "SELECT * FROM houses"},
    )
    assert client.sources() == [{"name": "shop", "kind": "sqlite"}]
    assert client.import_dataset(name="houses", **everything).rows == 80
    job = client.submit_import(name="houses", **everything).wait()
    assert client.datasets(name="houses")[0].id == job["dataset"]

    schedule = client.create_schedule(
        "weekly",
        "0 6 * * 1",
        import_=everything | {"name": "houses"},
        job=LINEAR | {"model": "price"},
    )
    assert schedule.run().wait()["model"] == {"name": "price", "version": 1}
    schedule.pause()
    schedule.update(import_=everything | {"query": "SELECT * FROM absent"})
    assert client.schedule("weekly").paused and schedule.job["target"] == "price"
    schedule.resume()
    with pytest.raises(fitd.FitdError, match="absent"):
        schedule.run().wait()
    assert [run.status for run in schedule.runs()] == ["failed", "succeeded"]
    schedule.delete()
    assert client.schedules() == []

    # The server's own address stands in for a receiver.
    webhook = client.create_webhook(f"{server.url}/events", ["job.failed"])
    assert webhook.secret.startswith("whsec_") and "secret" not in client.webhook(webhook.id)
    assert webhook.test()["id"] == webhook.deliveries()[0]["id"]
    webhook.pause()
    assert client.webhooks()[0].paused
    webhook.resume()
    assert not webhook.paused
    webhook.delete()
    assert client.webhooks() == []
