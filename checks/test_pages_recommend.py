"""Recommending from the pages."""

from playwright.sync_api import expect

from checks.browser import expect_no_sideways_scroll, expect_plots, follow, press
from checks.server import ROOT


def test_from_a_dataset_to_the_list_for_a_basket(server, visit):
    dataset = server.upload(ROOT / "examples/loans.csv")
    page = visit(server, f"/#/datasets/{dataset['id']}")
    page.get_by_label("Goal").select_option(label="Recommend items")
    page.get_by_label("Users", exact=True).select_option("reader")
    page.get_by_label("Items", exact=True).select_option("book")
    press(page, "Train")
    expect(page.locator(".verdict")).to_contain_text("The model knows 150 users")
    follow(page, "Read the report")
    expect_plots(page, "hits_by_rank")

    follow(page, "Recommend")
    expect(page.get_by_role("row")).to_have_count(11)
    page.get_by_label("Basket").fill("poetry-B1\n<b>no such</b>")
    page.get_by_label("How many").fill("3")
    press(page, "Recommend")
    expect(page.get_by_role("row").filter(has_text="poetry-")).to_have_count(3)
    expect(page.get_by_text("<b>no such</b>", exact=True)).to_be_visible()
    page.set_viewport_size({"width": 380, "height": 800})
    expect_no_sideways_scroll(page)
