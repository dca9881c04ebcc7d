"""Forecasting from the pages."""

import pandas as pd
from playwright.sync_api import expect

from checks.browser import Visit, choose, expect_no_sideways_scroll, expect_plots, follow, press
from checks.server import ROOT, Server


def test_from_a_dataset_to_one_series_and_a_download(server: Server, visit: Visit) -> None:
    sales = pd.read_csv(ROOT / "examples/bakery.csv").replace("Station", "<b>Station</b>")
    page = visit(server, f"/#/datasets/{server.upload(sales)['id']}")
    choose(page, "Goal", "Forecast")
    page.get_by_label("Column to forecast").select_option("units")
    page.get_by_label("Periods ahead").fill("4")
    choose(page, "Algorithm", "Theta")
    press(page, "Train")
    expect(page.locator(".verdict")).to_contain_text("6 series by")
    follow(page, "Read the report")
    expect_plots(page, "forecast", "backtests", "error_by_step")

    follow(page, "Forecast")
    choose(page, "Series", "<b>Station</b> / cake")
    expect(page.locator("pre")).to_contain_text("series=cake")
    expect(page.get_by_role("row")).to_have_count(5)
    expect_plots(page, "forecast", "trend", "seasons")
    with page.expect_download() as download:
        press(page, "Download")
    assert len(pd.read_csv(download.value.path())) == 24
    page.set_viewport_size({"width": 380, "height": 800})
    expect_no_sideways_scroll(page)
