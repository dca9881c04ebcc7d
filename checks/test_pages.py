"""The pages in real Chromium: no console error, and no request to another host."""

import csv
import json
import os
import random
import re
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import FilePayload, Locator, expect

from checks.browser import (
    Visit,
    at_root_and_behind_a_prefix,
    expect_no_sideways_scroll,
    expect_plots,
    follow,
    press,
    sign_in,
)
from checks.server import HOUSES, Json, Server

AREA = "面积 <img src=x onerror=alert(1)>"
DISTRICT = 'owner\'s "district"'


@pytest.fixture
def houses(tmp_path: Path) -> Path:
    """Made-up prices of exactly 50 + 2 × area, and 30 more in the north."""
    rng = random.Random(1)
    path = tmp_path / "房价 2030.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        rows = csv.writer(file)
        rows.writerow([AREA, DISTRICT, "price"])
        for _ in range(80):
            area, district = rng.randint(30, 200), rng.choice(["north", "<b>south</b>"])
            rows.writerow([area, district, 50 + 2 * area + 30 * (district == "north")])
    return path


@at_root_and_behind_a_prefix
@pytest.mark.parametrize("fixture", ["empty_server", "keyed_server"])
def test_from_an_empty_server_to_a_prediction(
    fixture: str, request: pytest.FixtureRequest, visit: Visit, houses: Path
) -> None:
    server: Server = request.getfixturevalue(fixture)
    page = visit(server)
    if server.key:
        sign_in(page, "not the key")
        expect(page.get_by_text("does not know this key")).to_be_visible()
        sign_in(page, server.key)

    with page.expect_file_chooser() as chooser:
        press(page, "Choose a file")
    chooser.value.set_files(houses)
    expect(page.get_by_role("columnheader", name=AREA)).to_be_visible()
    expect(page.get_by_role("cell", name="<b>south</b>", exact=True).first).to_be_visible()
    page.get_by_label("Column to predict").select_option("price")
    page.get_by_label("Algorithm").select_option("linear")
    press(page, "Train")

    follow(page, "Read the report")
    expect(page.locator(".verdict")).to_contain_text("On rows it had not seen")
    expect(
        page.get_by_role("row", name=AREA).get_by_role("cell", name="2", exact=True)
    ).to_be_visible()
    expect_plots(
        page, "fit", "predicted_vs_actual", "residuals", "coefficients", "importance", "effect"
    )

    follow(page, "Predict")
    area = page.get_by_label(AREA).and_(page.locator("input"))
    area.fill("100")
    page.get_by_label(DISTRICT, exact=True).select_option("north")
    page.get_by_label("Explain it").check()
    area.press("Enter")
    expect(page.locator(".answer")).to_have_text("280")
    environment = {"PATH": os.environ["PATH"], "FITD_KEY": server.key or ""}
    command = ["sh", "-c", page.locator("pre").inner_text()]
    reply = subprocess.run(command, env=environment, capture_output=True, check=True).stdout
    assert json.loads(reply)["predictions"] == [pytest.approx(280)]

    follow(page, "Score a file")
    page.get_by_label("File", exact=True).first.set_input_files(houses)
    with page.expect_download() as download:
        press(page, "Predict and download")
    scored = list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))
    assert len(scored) == 80
    assert all(float(row["prediction"]) == pytest.approx(float(row["price"])) for row in scored)
    page.get_by_label("File", exact=True).last.set_input_files(houses)
    press(page, "Evaluate")
    expect(page.get_by_text("No column has drifted")).to_be_visible()
    expect(page.get_by_text("The model holds")).to_be_visible()


@pytest.mark.parametrize(
    ("sample", "plots"),
    [
        ("House prices", ["fit", "cost", "cost_contour", "cost_surface", "cost_curve"]),
        ("Who passes", ["decision_boundary", "roc", "confusion", "calibration"]),
        ("Who cancels", ["search", "importance", "precision_recall"]),
        ("Kinds of shopper", ["clusters"]),
    ],
)
def test_each_sample_trains_on_a_phone_in_the_dark(
    sample: str, plots: list[str], empty_server: Server, visit: Visit
) -> None:
    page = visit(empty_server)
    page.set_viewport_size({"width": 360, "height": 740})
    page.emulate_media(color_scheme="dark")
    page.get_by_role("button", name=sample).click()
    page.get_by_text("Advanced settings").click()
    expect_no_sideways_scroll(page)
    press(page, "Train")
    page.get_by_role("link", name="Read the report").click(timeout=120_000)
    expect(page.get_by_role("heading", name="How it was trained")).to_be_visible()
    expect_plots(page, *plots)
    expect_no_sideways_scroll(page)
    follow(page, "Predict")
    press(page, "Predict")
    expect(page.locator(".answer")).not_to_be_empty()


def test_a_refusal_stands_beside_its_field_and_a_divergence_is_drawn(
    empty_server: Server, visit: Visit
) -> None:
    page = visit(empty_server, refusals=(422,))
    page.get_by_role("button", name="House prices").click()
    page.get_by_text("Advanced settings").click()
    rate = page.get_by_label("Learning rate")
    rate.fill("-1")
    page.get_by_text("Advanced settings").click()
    press(page, "Train")
    expect(rate).to_be_focused()
    expect(rate).to_have_accessible_description(re.compile("Learning rate is -1"))

    rate.fill("2.5")
    press(page, "Train")
    expect(page.get_by_role("status")).to_have_text("failed")
    expect_plots(page, "cost", "cost_contour", "cost_surface")
    follow(page, "Change and train again")
    expect(page.get_by_label("Learning rate")).to_have_value("2.5")


def test_a_running_job_is_drawn_and_can_be_cancelled(
    empty_server: Server, visit: Visit, houses: Path
) -> None:
    params = {"learning_rate": 1e-7, "max_iterations": 10**8, "tolerance": 0}
    request = {"target": "price", "algorithm": "linear", "validation": {"method": "none"}}
    empty_server.submit(empty_server.upload(houses), params=params, **request)
    page = visit(empty_server, "/#/jobs")
    follow(page, "Predict price")
    expect_plots(page, "cost", "cost_contour")
    expect(page.get_by_role("status")).to_have_text("running")
    press(page, "Cancel")
    expect(page.get_by_role("status")).to_have_text("cancelled")


@pytest.mark.parametrize(
    "asked",
    [
        {"algorithm": "boosting", "target": "price", "params": {"trees": 5, "row_fraction": 0.5}},
        {"algorithm": "neural_network", "target": "price", "search": {"hidden": [[4], [4, 2]]}},
        {"algorithm": "forest", "target": "bedrooms", "types": {"bedrooms": "category"}},
        {"algorithm": "kmeans", "exclude": ["district"], "params": {"initial": [[900, 2, 2e5]]}},
    ],
)
def test_training_again_keeps_the_request(server: Server, visit: Visit, asked: Json) -> None:
    model = server.train(HOUSES, **asked)
    page = visit(server, f"/#/jobs/{model['job']}")
    follow(page, "Change and train again")
    with page.expect_request("**/v1/jobs") as sent:
        press(page, "Train")
    assert sent.value.post_data_json == asked | {
        "dataset": model["dataset"],
        "model": model["name"],
    }


def test_a_scored_file_comes_with_its_warnings(server: Server, visit: Visit) -> None:
    model = server.train(HOUSES, target="price", algorithm="linear")
    page = visit(server, f"/#/models/{model['name']}/1/score")
    rows = "size,bedrooms,district\n900,2,港区\n".encode()
    file: FilePayload = {"name": "new.csv", "mimeType": "text/csv", "buffer": rows}
    page.get_by_label("File", exact=True).first.set_input_files(file)
    press(page, "Predict and download")
    expect(page.locator(".notes")).to_contain_text("港区")


def test_the_first_key_closes_the_server_and_a_predict_key_only_predicts(
    empty_server: Server, visit: Visit, houses: Path
) -> None:
    empty_server.train(houses, model="price", target="price", algorithm="linear")
    page = visit(empty_server, "/#/keys")
    for name in ("operator", "shop"):
        page.get_by_label("Name", exact=True).fill(name)
        press(page, "Make a key")
        expect(page.get_by_role("cell", name=name)).to_be_visible()
    key = page.locator("pre").first.inner_text()
    headers = {"Authorization": f"Bearer {key}"}
    for path in ("/v1/models/price/plots", "/v1/models/price/plots/fit.json"):
        assert empty_server.request("GET", path, headers=headers).status_code == 403

    press(page, "Sign out")
    sign_in(page, key)
    page.get_by_label("Model name").fill("price")
    press(page, "Open")
    expect(page.get_by_label(AREA)).to_have_accessible_description(re.compile("A number"))
    expect(page.get_by_label(DISTRICT)).to_have_accessible_description(re.compile("A category"))
    page.get_by_label(AREA).fill("10")
    page.get_by_label(DISTRICT).fill("north")
    press(page, "Predict")
    expect(page.locator(".answer")).to_have_text("100")
    expect(page.get_by_role("link", name="Report")).to_have_count(0)


def test_keys_of_one_name_can_be_told_apart_and_a_secret_stays(
    keyed_server: Server, visit: Visit
) -> None:
    own = keyed_server.call("POST", "/v1/keys", json={"name": "operator", "scope": "admin"})
    old = keyed_server.call("POST", "/v1/keys", json={"name": "shop", "scope": "predict"})
    page = visit(keyed_server, "/#/keys")
    sign_in(page, own["key"])
    expect(page.get_by_role("row", name="operator")).to_contain_text("yours")
    page.get_by_label("Name", exact=True).fill("shop")
    press(page, "Make a key")
    expect(page.get_by_role("row", name="shop")).to_have_count(2)
    secret = page.locator("pre").inner_text()

    press(page.get_by_role("row", name=old["id"][-6:]), "Revoke")
    press(page.get_by_role("dialog"), "Revoke")
    expect(page.get_by_role("status")).to_be_focused()
    expect(page.get_by_role("row", name="shop")).to_have_count(1)
    expect(page.locator("pre")).to_have_text(secret)
    headers = {"Authorization": f"Bearer {secret}"}
    assert keyed_server.call("GET", "/v1/keys/current", headers=headers)["name"] == "shop"
    press(page, "Hide")
    expect(page.locator("pre")).to_have_count(0)


def test_a_keyboard_alone_trains_and_predicts(empty_server: Server, visit: Visit) -> None:
    page = visit(empty_server)

    def tab_to(control: Locator) -> None:
        expect(control).to_be_visible()
        for _ in range(20):
            page.keyboard.press("Tab")
            if control.evaluate("control => control === document.activeElement"):
                return page.keyboard.press("Enter")
        pytest.fail(f"Tab does not reach {control}.")

    tab_to(page.get_by_role("button", name="Who passes"))
    tab_to(page.get_by_role("button", name="Train", exact=True))
    tab_to(page.get_by_role("link", name="Try a prediction"))
    tab_to(page.get_by_label("sleep (hours)"))
    expect(page.locator(".answer")).to_have_text(re.compile("yes|no"))


def test_a_prediction_takes_a_new_level_and_refuses_a_word_beside_its_field(
    server: Server, visit: Visit, houses: Path
) -> None:
    model = server.train(houses, target="price", algorithm="linear")
    page = visit(server, f"/#/models/{model['name']}/1/predict", refusals=(422,))
    area = page.get_by_label(AREA)
    area.fill("large")
    press(page, "Predict")
    expect(area).to_have_accessible_description(re.compile("must be a finite number"))
    area.fill("100")
    page.get_by_label(DISTRICT, exact=True).select_option("")
    page.get_by_label("Another value").fill("<i>west</i>")
    press(page, "Predict")
    expect(page.locator(".notice")).to_contain_text("<i>west</i>")
