"""Finding unusual rows from the pages."""

from playwright.sync_api import expect

from checks.browser import expect_no_sideways_scroll, expect_plots, follow, press
from checks.server import ROOT


def test_from_a_dataset_to_the_reasons_of_a_new_row(server, visit):
    dataset = server.upload(ROOT / "examples/payments.csv")
    page = visit(server, f"/#/datasets/{dataset['id']}")
    page.get_by_label("Goal").select_option(label="Find unusual rows")
    page.get_by_label("Column of known cases").select_option("fraud")
    press(page, "Train")
    expect(page.locator(".verdict")).to_contain_text("Of 16 known cases")
    follow(page, "Read the report")
    expect_plots(page, "scores", "roc")
    expect(page.get_by_role("row").filter(has_text="P0513")).to_contain_text("most rows have")
    page.set_viewport_size({"width": 380, "height": 800})
    expect_no_sideways_scroll(page)

    follow(page, "Predict")
    page.get_by_label("time", exact=True).fill("2030-04-02 12:10")
    page.get_by_label("amount", exact=True).fill("9000")
    press(page, "Predict")
    expect(page.locator(".answer")).to_have_text("Unusual")
    expect(page.get_by_text("is 9000; most rows have")).to_be_visible()
