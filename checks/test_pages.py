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
from scipy.io import savemat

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


def test_a_wrong_guess_can_be_corrected(empty_server: Server, visit: Visit) -> None:
    dataset = empty_server.upload("level,reading\n1,-200\n2,5\n3,7\n", name="sensor")
    page = visit(empty_server, f"/#/datasets/{dataset['id']}")
    page.get_by_text("Correct it").click()
    page.get_by_label("Read as a gap").fill("-200")
    press(page, "Read again")
    expect(page.get_by_text("5 to 7, mean 6")).to_be_visible()


def test_a_second_correction_keeps_the_first(empty_server: Server, visit: Visit) -> None:
    dataset = empty_server.upload("zone,reading\n1,-200\n2,5\n3,7\n", name="sensor")
    page = visit(empty_server, f"/#/datasets/{dataset['id']}")
    for label, text in [("Types", "zone:category"), ("Read as a gap", "-200")]:
        page.get_by_text("Correct it").click()
        page.get_by_label(label, exact=True).fill(text)
        press(page, "Read again")
        expect(page.get_by_role("definition").filter(has_text=text)).to_be_visible()
    zone, reading = empty_server.call("GET", "/v1/datasets/sensor")["columns"]
    assert (zone["type"], reading["missing"]) == ("category", 1)


def test_a_correction_of_one_column_changes_no_other(empty_server: Server, visit: Visit) -> None:
    rows = "price;weight;us;uk;zip\n2,5;1.036;01/04/2024;04/01/2024;10115\n"
    rows += "7,25;0.726;01/13/2024;13/01/2024;20095\n"
    before = empty_server.rows(empty_server.upload(rows, name="parcels"))
    page = visit(empty_server, "/#/datasets/parcels")
    page.get_by_text("Correct one column").click()
    page.get_by_label("Column", exact=True).select_option("zip")
    page.get_by_label("Its type").select_option("category")
    press(page, "Change this column")
    expect(page.get_by_role("cell", name="category")).to_be_visible()
    after = empty_server.rows(empty_server.call("GET", "/v1/datasets/parcels"))
    assert after == [row | {"zip": str(row["zip"])} for row in before]


def test_a_correction_can_restate_what_cannot_be_guessed(server: Server, visit: Visit) -> None:
    rows = "day,sold\n01/02/2024,1\n02/02/2024,4\n03/02/2024,2\n"
    dataset = server.upload(rows, date_order="dmy")
    page = visit(server, f"/#/datasets/{dataset['id']}", refusals=(422,))
    page.get_by_text("Correct it").click()
    page.get_by_label("Encoding").fill("windows-1252")
    press(page, "Read again")
    expect(page.get_by_label("Date order")).to_be_focused()
    press(page, "Read again")
    expect(page.get_by_role("definition").filter(has_text="windows-1252")).to_be_visible()


def test_added_rows_are_not_offered_as_the_whole_file(server: Server, visit: Visit) -> None:
    dataset = server.upload("x,y\n5,6\n", extends=server.upload("x,y\n1,2\n3,5\n")["id"])
    page = visit(server, f"/#/datasets/{dataset['id']}")
    expect(page.get_by_role("heading", name="How it was read")).to_be_visible()
    expect(page.get_by_text("Correct it")).to_have_count(0)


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


def test_a_stand_in_for_gaps_is_mended_with_one_press(server: Server, visit: Visit) -> None:
    readings = [-200 if row % 10 == 0 else 5 + row % 7 for row in range(200)]
    lines = "".join(f"{row % 3};{reading}\n" for row, reading in enumerate(readings))
    dataset = server.upload("level;reading\n" + lines)
    page = visit(server, f"/#/datasets/{dataset['id']}")
    press(page, "Read -200 as a gap")
    expect(page.get_by_text("5 to 11, mean")).to_be_visible()


def test_a_refused_file_asks_for_what_is_missing(
    server: Server, visit: Visit, tmp_path: Path
) -> None:
    path = tmp_path / "uneven.mat"
    savemat(path, {"X": [[1.0], [2.0], [4.0]], "y": [[2.0], [4.0], [9.0]], "Xval": [[3.0], [5.0]]})
    page = visit(server, refusals=(422,))
    page.locator("input[type=file]").set_input_files(path)
    page.get_by_label("Variables").fill("X,y")
    press(page, "Try again")
    expect(page.get_by_text("3 rows · 2 columns")).to_be_visible()


def test_versions_and_aliases(empty_server: Server, visit: Visit, houses: Path) -> None:
    dataset = empty_server.upload(houses)
    for penalty in (0, 50):
        params = {"lambda": penalty}
        empty_server.train(
            dataset, model="price", target="price", algorithm="linear", params=params
        )
    page = visit(empty_server, "/#/models")
    follow(page, "price")
    follow(page, "Versions")
    press(page, "Make default")
    expect(page.get_by_role("row", name="Aliases").get_by_role("cell").nth(1)).to_have_text(
        "default"
    )
    assert empty_server.call("GET", "/v1/models/price")["version"] == 2
    press(page, "Delete")
    press(page.get_by_role("dialog"), "Delete")
    expect(page.get_by_role("link", name="Version 1")).to_have_count(0)
    page.get_by_label("Alias", exact=True).fill("staging")
    press(page, "Point the alias")
    expect(page.get_by_role("button", name="Remove staging")).to_be_visible()
    assert empty_server.call("GET", "/v1/models/price@staging")["version"] == 2


def test_the_first_key_closes_the_server_and_a_predict_key_only_predicts(
    empty_server: Server, visit: Visit, houses: Path
) -> None:
    empty_server.train(houses, model="price", target="price", algorithm="linear")
    page = visit(empty_server, "/#/keys")
    for name in ("operator", "shop"):
        page.get_by_label("Name", exact=True).fill(name)
        press(page, "Make a key")
        expect(page.get_by_role("cell", name=name)).to_be_visible()
    key = page.locator("pre").inner_text()
    headers = {"Authorization": f"Bearer {key}"}
    for path in ("/v1/models/price/plots", "/v1/models/price/plots/fit.json"):
        assert empty_server.request("GET", path, headers=headers).status_code == 403

    press(page, "Sign out")
    sign_in(page, key)
    page.get_by_label("Model name").fill("price")
    press(page, "Open")
    page.get_by_label(AREA).fill("10")
    page.get_by_label(DISTRICT).fill("north")
    press(page, "Predict")
    expect(page.locator(".answer")).to_have_text("100")
    expect(page.get_by_role("link", name="Report")).to_have_count(0)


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
