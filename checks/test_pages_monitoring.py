"""The pages for projects, notes and monitoring, in a browser."""

from collections.abc import Callable

from playwright.sync_api import expect

from checks.browser import (
    Visit,
    choose,
    expect_news,
    expect_no_sideways_scroll,
    expect_plots,
    follow,
    press,
    unfold,
)
from checks.server import HOUSES, ROOT, Server

EXAMPLES = ROOT / "examples"


def test_a_model_is_watched_from_its_first_prediction_to_a_new_dataset(
    visit: Visit, start_server: Callable[..., Server]
) -> None:
    server = start_server()
    server.train(EXAMPLES / "churn.csv", target="left", algorithm="logistic", model="churn")
    page = visit(server, "/#/models/churn/default/monitoring")
    expect(page.get_by_text("has made no predictions")).to_be_visible()
    page.get_by_label("Id column").fill("customer_id")
    page.get_by_label("Keep their inputs too").check()
    press(page, "Keep predictions")
    expect_news(page, "The settings were saved")

    later = (EXAMPLES / "later-customers.csv").read_bytes()
    server.call("POST", "/v1/models/churn/predict", data=later)
    page.get_by_label("File of outcomes").set_input_files(EXAMPLES / "who-left.csv")
    press(page, "Send outcomes")
    expect(page.get_by_text("800 rows matched a kept prediction, and 0 did not.")).to_be_visible()
    expect(page.get_by_role("alert").filter(has_text="does worse")).to_contain_text("has drifted")
    expect_plots(page, "volume", "drift", "score", "predictions", "input")
    page.set_viewport_size({"width": 360, "height": 700})
    expect_no_sideways_scroll(page)

    page.get_by_label("Value of customer_id").fill("C2001")
    press(page, "Look up")
    press(page, "Delete")
    press(page.get_by_role("dialog"), "Delete")
    expect(page.get_by_text("Nothing is kept under this id any more.")).to_be_visible()
    press(page, "Make a dataset of rows with outcomes")
    expect(page.get_by_role("heading", name="churn-live")).to_be_visible()
    assert server.call("GET", "/v1/datasets/churn-live")["rows"] == 799


def test_a_project_is_made_chosen_and_given_a_key(
    visit: Visit, start_server: Callable[..., Server]
) -> None:
    server = start_server()
    server.upload(HOUSES, name="houses")
    page = visit(server, "/#/keys")
    page.get_by_label("Name", exact=True).fill("operator")
    press(page, "Make a key")
    expect(page.get_by_text("The server now needs a key")).to_be_visible()
    follow(page, "Projects")
    expect(page.get_by_role("heading", name="New project")).to_be_visible()
    page.get_by_label("Name", exact=True).fill("人事")
    press(page, "Make a project")
    expect_news(page, "was made")
    expect(page.get_by_role("row").filter(has_text="project created")).to_contain_text("operator")

    follow(page, "Datasets")
    expect(page.get_by_role("link", name="houses", exact=True)).to_be_visible()
    choose(page, "Current project", "人事")
    expect(page.get_by_role("link", name="houses", exact=True)).to_have_count(0)
    page.reload()
    expect(page.get_by_label("Current project")).to_have_value("人事")
    follow(page, "Keys")
    page.get_by_label("Models").fill("price, churn")
    page.get_by_label("Name", exact=True).fill("shop")
    press(page, "Make a key")
    made = page.get_by_role("row").filter(has_text="shop")
    expect(made).to_contain_text("in 人事 only price, churn")


def test_notes_are_written_and_tags_filter_the_list(
    visit: Visit, start_server: Callable[..., Server]
) -> None:
    server = start_server()
    for name in ("price", "other"):
        server.train(HOUSES, target="price", algorithm="linear", model=name)
    page = visit(server, "/#/models/price/default/versions")
    unfold(page, "Change this version's notes and tags")
    page.get_by_label("Notes").fill("<b>Approved</b>")
    page.get_by_label("Tags").fill("spring, a&b")
    press(page, "Save")
    expect(page.get_by_role("paragraph").filter(has_text="<b>Approved</b>")).to_be_visible()
    follow(page, "a&b")
    expect(page.get_by_label("With the tag")).to_have_value("a&b")
    expect(page.get_by_role("link", name="price", exact=True)).to_be_visible()
    expect(page.get_by_role("link", name="other", exact=True)).to_have_count(0)
