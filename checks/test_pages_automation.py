"""The pages for sources, schedules and webhooks."""

import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import expect

from checks.browser import (
    Visit,
    choose,
    expect_news,
    expect_no_sideways_scroll,
    follow,
    press,
    unfold,
)
from checks.receiver import answering
from checks.server import HOUSES, Server


@pytest.fixture
def connected(start_server, tmp_path: Path) -> Server:
    """A server with the houses in its source `dwh`."""
    with closing(sqlite3.connect(tmp_path / "dwh.db")) as database:
        pd.read_csv(HOUSES).to_sql("houses", database, index=False)
    return start_server(f"--source=dwh=sqlite://{tmp_path}/dwh.db", "--import-host=127.0.0.1")


def test_import_a_query(visit: Visit, connected: Server) -> None:
    page = visit(connected)
    unfold(page, "Import from a database or bucket")
    page.get_by_label("Dataset name").fill("large")
    page.get_by_label("Query").fill("SELECT * FROM hoses")
    press(page, "Import rows")
    expect(page.get_by_label("Query")).to_have_accessible_description(re.compile("no such table"))

    endless = "WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM n) SELECT max(x) FROM n"
    page.get_by_label("Query").fill(endless)
    press(page, "Import rows")
    press(page, "Cancel")
    expect(page.get_by_text("The import was cancelled.")).to_be_visible()

    page.get_by_label("Query").fill("SELECT * FROM houses WHERE size > 2000")
    press(page, "Import rows")
    expect(page.get_by_role("heading", level=1)).to_have_text("large")
    rows = (pd.read_csv(HOUSES)["size"] > 2000).sum()
    assert connected.call("GET", "/v1/datasets/large")["rows"] == rows


def test_make_run_change_and_delete_a_schedule(visit: Visit, connected: Server) -> None:
    page = visit(connected, "/#/automation", refusals=(422,))
    follow(page, "New schedule")
    for label, text in [
        ("Name", "weekly"),
        ("When", "Mondays"),
        ("Query", "SELECT * FROM houses"),
        ("Column to predict", "price"),
        ("Model name", "price"),
        ("More settings", '{"algorithm": "linear"}'),
        ("Versions to keep", "3"),
    ]:
        page.get_by_label(label, exact=True).fill(text)
    choose(page, "Time zone", "Asia/Tokyo")
    page.get_by_label("Predict the imported rows").check()
    press(page, "Save the schedule")
    expect(page.get_by_label("When")).to_be_focused()
    page.get_by_label("When").fill("0 0 29 2 *")
    press(page, "Save the schedule")
    press(page, "Run now")
    expect(page.get_by_role("row").filter(has_text="succeeded")).to_contain_text("price@1")
    made = connected.call("GET", "/v1/schedules/weekly")
    assert "-02-28T15:00" in made["next_run_at"]
    assert made["job"]["promote"] == "if_better"

    press(page, "Pause")
    expect_news(page, "paused")
    follow(page, "Change")
    page.get_by_label("Column to predict").fill("prise")
    press(page, "Save the schedule")
    expect_news(page, "saved")
    changed = connected.call("GET", "/v1/schedules/weekly")
    job = made["job"] | {"target": "prise"}
    assert changed == made | {"job": job, "paused": True, "next_run_at": None}
    press(page, "Run now")
    expect(page.get_by_role("row").filter(has_text="failed")).to_contain_text("Did you mean price")
    page.set_viewport_size({"width": 360, "height": 700})
    expect_no_sideways_scroll(page)

    press(page, "Delete")
    press(page.get_by_role("dialog"), "Delete")
    expect_news(page, "was deleted")
    assert connected.call("GET", "/v1/schedules")["items"] == []


def test_make_and_try_a_webhook(visit: Visit, connected: Server) -> None:
    statuses = iter([500, 204])
    with answering(lambda _: (next(statuses), {}, b"")) as port:
        page, url = visit(connected, "/#/automation"), f"http://127.0.0.1:{port}/hook"
        unfold(page, "New webhook")
        page.get_by_label("Address to post to").fill(url)
        page.get_by_label("A job succeeded").uncheck()
        press(page, "Make a webhook")
        expect(page.locator("pre")).to_contain_text("whsec_")
        follow(page, url)
        press(page, "Send a test")
        expect(page.get_by_role("row").filter(has_text="delivered")).to_contain_text("2 attempts")
    assert len(connected.call("GET", "/v1/webhooks")["items"][0]["events"]) == 5
