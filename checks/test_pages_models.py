"""A model's report, its answers and its versions. The tables are made up."""

import math
import random
import re
from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import Locator, Route, expect

from checks.browser import (
    Visit,
    at_root_and_behind_a_prefix,
    expect_news,
    expect_no_sideways_scroll,
    follow,
    press,
)
from checks.server import UNVALIDATED, Server


def line(slope: float, noise: float = 0.0) -> str:
    rng = random.Random(1)
    return "x,y\n" + "".join(
        f"{x % 20},{slope * (x % 20) + rng.gauss(0, noise)}\n" for x in range(40)
    )


def amounts(cells: Locator) -> list[float]:
    return [float(text.replace("−", "-")) for text in cells.all_inner_texts()]


@at_root_and_behind_a_prefix
def test_predictions_follow_the_default_version(server: Server, visit: Visit) -> None:
    name = server.train(line(2), target="y", algorithm="linear")["name"]
    server.train(line(3), model=name, target="y", algorithm="linear")
    page = visit(server, f"/#/models/{name}/1/versions")

    def expect_answer(answer: str) -> None:
        page.get_by_label("x", exact=True).fill("10")
        press(page, "Predict")
        expect(page.locator(".answer")).to_have_text(answer)

    press(page, "Make default")
    expect_news(page, "now get version 2")
    follow(page, "Predict")
    expect_answer("30")
    expect(page.locator("pre")).to_contain_text(f"/v1/models/{name}/predict")

    server.call("PUT", f"/v1/models/{name}/aliases/default", json={"version": 1})
    expect_answer("20")
    expect(page.get_by_text("Version 1 answered")).to_be_visible()
    page.reload()
    expect(page.get_by_text("Version 1 ·")).to_be_visible()
    follow(page, "Score a file")
    expect(page.locator("pre")).to_contain_text(f"/v1/models/{name}/predict'")

    follow(page, "Versions")
    follow(page, "Version 2")
    expect(page.get_by_text("Version 2 ·")).to_be_visible()
    follow(page, "Predict")
    expect_answer("30")
    expect(page.locator("pre")).to_contain_text(f"{name}@2/predict")
    expect(page.get_by_role("link", name="Open the default version")).to_be_visible()


@at_root_and_behind_a_prefix
def test_only_versions_scored_on_the_same_rows_have_a_best(server: Server, visit: Visit) -> None:
    dataset = server.upload(line(2, noise=3))
    name = server.train(dataset, target="y", algorithm="linear", params={"lambda": 500})["name"]
    server.train(dataset, model=name, target="y", algorithm="linear")
    page = visit(server, f"/#/models/{name}/default/versions")
    expect(page.get_by_role("row", name="Version 2").locator("strong")).to_have_count(3)
    expect(page.get_by_role("row", name="Version 1").locator("strong")).to_have_count(0)

    server.train(line(2, noise=0.5), model=name, target="y", algorithm="linear")
    page.reload()
    expect(page.get_by_text("scored on different rows")).to_be_visible()
    expect(page.locator("td strong")).to_have_count(0)


def test_many_versions_are_managed_on_a_phone(server: Server, visit: Visit) -> None:
    dataset = server.upload(line(2, noise=1))
    name = server.train(dataset, target="y", algorithm="linear")["name"]
    for _ in range(27):
        server.submit(dataset, wait=30, model=name, target="y", algorithm="linear", **UNVALIDATED)
    page = visit(server, f"/#/models/{name}/latest/versions")
    page.set_viewport_size({"width": 360, "height": 740})
    expect(
        page.get_by_role("row", name="default").filter(has_text=re.compile(r"Version 1\D"))
    ).to_be_visible()
    expect_no_sideways_scroll(page)
    assert page.locator(".scroller").evaluate("it => it.scrollWidth <= it.clientWidth")

    page.get_by_label("Alias", exact=True).fill("staging")
    page.get_by_label("Version", exact=True).select_option("2")
    press(page, "Point the alias")
    expect_news(page, "now stands for version 2")
    assert server.call("GET", f"/v1/models/{name}@staging")["version"] == 2
    press(page, "Show all 28")
    assert page.evaluate("document.activeElement !== document.body")
    press(
        page.get_by_role("row").filter(has=page.get_by_role("link", name="Version 3", exact=True)),
        "Delete",
    )
    press(page.get_by_role("dialog"), "Delete")
    expect_news(page, "Version 3 was deleted")
    assert server.request("GET", f"/v1/models/{name}@3").status_code == 404


@at_root_and_behind_a_prefix
def test_a_report_says_which_way_each_driver_acts(server: Server, visit: Visit) -> None:
    rng = random.Random(2)
    rows = ["months,contract,left"]
    for _ in range(400):
        months, contract = rng.randint(1, 60), rng.choice(["monthly", "yearly"])
        left = rng.gauss(0, 1) < 1.5 - 0.05 * months - 1.2 * (contract == "yearly")
        rows.append(f"{months},{contract},{'yes' if left else 'no'}")
    model = server.train("\n".join(rows), target="left", algorithm="logistic")
    page = visit(server, f"/#/models/{model['name']}")
    expect(page.get_by_text("left is yes falls from")).to_be_visible()
    expect(page.get_by_text('is highest where contract is "monthly"')).to_be_visible()
    level = page.get_by_role("row", name="contract=yearly").get_by_role("cell")
    expect(level.nth(1)).to_have_text("monthly")
    expect(level.nth(2)).to_contain_text("−")
    plot = server.call("GET", f"/v1/models/{model['name']}/plots/coefficients.json")
    assert "measured from contract=monthly" in plot["caption"]


@at_root_and_behind_a_prefix
def test_an_answer_to_inputs_that_changed_meanwhile_is_dimmed(server: Server, visit: Visit) -> None:
    model = server.train(line(2), target="y", algorithm="linear")
    page = visit(server, f"/#/models/{model['name']}/default/predict")
    x, stale = page.get_by_label("x", exact=True), page.locator(".stale .answer")

    def change_the_input(route: Route) -> None:
        x.fill("11")
        route.continue_()

    page.route("**/predict*", change_the_input, times=1)
    x.fill("10")
    press(page, "Predict")
    expect(stale).to_have_text("20")
    expect(page.get_by_text("The inputs have changed")).to_be_visible()
    press(page, "Predict")
    expect(page.locator(".answer")).to_have_text("22")
    expect(stale).to_have_count(0)


@at_root_and_behind_a_prefix
def test_the_reasons_add_up_for_the_predicted_class(server: Server, visit: Visit) -> None:
    rng = random.Random(3)
    table = pd.DataFrame({f"x{at}": [rng.gauss(0, 1) for _ in range(200)] for at in range(79)})
    table["sold"] = ["yes" if total > 0 else "no" for total in table.sum(axis=1)]
    model = server.train(
        table, target="sold", algorithm="logistic", params={"lambda": 5}, **UNVALIDATED
    )
    page = visit(server, f"/#/models/{model['name']}/default/predict")
    page.get_by_label("x0", exact=True).fill("-3")
    page.get_by_label("x1", exact=True).fill("-3")
    page.get_by_label("Explain it").check()
    with page.expect_response("**/predict*") as reply:
        press(page, "Predict")
    expect(page.get_by_text("the log-odds that sold is no")).to_be_visible()
    expect(page.get_by_text("69 other inputs")).to_be_visible()
    start, *parts, total = amounts(page.locator(".sum .number"))
    chances = reply.value.json()["probabilities"][0]
    assert total == pytest.approx(math.log(chances["no"] / chances["yes"]), abs=0.006)
    assert start + sum(parts) == pytest.approx(total, abs=0.005 * 13)
    assert len(parts) == 11 and parts[0] > 0


def test_a_file_to_score_is_settled_from_a_list(
    server: Server, visit: Visit, tmp_path: Path
) -> None:
    model = server.train(line(2), target="y", algorithm="linear")
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"x": [1, 2]}).to_excel(book, sheet_name="January", index=False)
        pd.DataFrame({"x": [5, 6, 7]}).to_excel(book, sheet_name="February", index=False)
    page = visit(server, f"/#/models/{model['name']}/default/score")
    page.get_by_label("File", exact=True).first.set_input_files(path)
    with page.expect_download():
        press(page, "Predict and download")
    page.get_by_label("Sheet").select_option("February")
    with page.expect_download() as download:
        press(page, "Try again")
    assert list(pd.read_csv(download.value.path())["prediction"]) == pytest.approx([10, 12, 14])
