"""The training form and a job's page. The tables are made up."""

import random
import re

import pytest
from playwright.sync_api import expect

from checks.browser import Visit, at_root_and_behind_a_prefix, choose, follow, press, unfold
from checks.server import HOUSES, UNVALIDATED, Json, Server

ENDLESS: Json = {"learning_rate": 1e-7, "max_iterations": 10**8, "tolerance": 0}


@at_root_and_behind_a_prefix
def test_a_job_says_that_it_leaks_did_not_converge_or_ran_out_of_time(
    server: Server, visit: Visit
) -> None:
    rng = random.Random(1)
    prices = [(size, 3 * size + rng.gauss(0, 40)) for size in range(100)]
    leaky = "size,tax,price\n" + "".join(
        f"{size % 17},{price / 10},{price}\n" for size, price in prices
    )
    few_steps = {"learning_rate": 0.001, "max_iterations": 3}
    for table, request, words in [
        (HOUSES, {"params": few_steps}, "Raise Most iterations"),
        (HOUSES, {"params": ENDLESS, "time_limit_s": 0.05, **UNVALIDATED}, "time limit ran out"),
        (leaky, {}, "train again without it"),
    ]:
        model = server.train(table, target="price", algorithm="linear", **request)
        page = visit(server, f"/#/jobs/{model['job']}")
        expect(page.locator(".notice.caution", has_text=words)).to_be_visible()
        expect(page.get_by_role("status")).to_have_text("finished, with warnings")


@at_root_and_behind_a_prefix
def test_a_job_is_not_said_to_run_while_the_server_is_down(
    empty_server: Server, visit: Visit
) -> None:
    request = {"target": "price", "algorithm": "linear", "params": ENDLESS, **UNVALIDATED}
    job = empty_server.submit(empty_server.upload(HOUSES), **request)
    page = visit(empty_server, f"/#/jobs/{job['id']}", outages=True)
    expect(page.get_by_role("status")).to_have_text("running")
    empty_server.kill()
    expect(page.get_by_role("status")).to_have_text("unknown")
    expect(page.get_by_text("This page keeps trying")).to_be_visible()
    empty_server.start()
    expect(page.get_by_role("status")).to_have_text(re.compile("queued|running"))
    expect(page.get_by_text("This page keeps trying")).to_have_count(0)
    follow(page, "Jobs")
    expect(page.get_by_role("cell", name=re.compile("queued|running"))).to_be_visible()
    empty_server.kill()
    expect(page.get_by_role("cell", name="unknown")).to_be_visible()


@at_root_and_behind_a_prefix
def test_settings_outlast_back_and_another_algorithm_and_k_is_searched(
    server: Server, visit: Visit
) -> None:
    dataset = server.upload(HOUSES)
    page = visit(server, f"/#/datasets/{dataset['id']}")
    choose(page, "Goal", "Find clusters")
    unfold(page, "Advanced settings")
    page.get_by_label("Clusters").fill("3, 4, 5")
    page.get_by_label("Seed").fill("7")
    page.get_by_label("district", exact=True).uncheck()
    choose(page, "Algorithm", "Gaussian mixture")
    choose(page, "Covariance", "diagonal")
    choose(page, "Goal", "Predict a column")
    choose(page, "Goal", "Find clusters")
    requests = []
    for _ in range(2):
        with page.expect_request("**/v1/jobs") as sent:
            press(page, "Train")
        requests.append(sent.value.post_data_json)
        expect(page.locator(".verdict")).to_contain_text(re.compile("[345] clusters"))
        page.go_back()
    assert requests == 2 * [
        {
            "dataset": dataset["id"],
            "algorithm": "gaussian_mixture",
            "search": {"k": [3, 4, 5]},
            "params": {"covariance": "diagonal"},
            "seed": 7,
            "exclude": ["district"],
        }
    ]


@pytest.mark.parametrize(
    ("algorithm", "label", "text", "words", "refusals"),
    [
        ("Logistic regression", "Positive class", "maybe", "Positive class names", (422,)),
        ("Boosted trees", "Folds", "1", "Folds is 1", (422,)),
        # This one is found only once the job has made its features.
        ("Logistic regression", "Starting θ", "1, 2, 3", "Starting θ is 3 long", ()),
    ],
)
def test_a_wrong_setting_is_an_error_beside_its_field(
    server: Server,
    visit: Visit,
    algorithm: str,
    label: str,
    text: str,
    words: str,
    refusals: tuple[int, ...],
) -> None:
    dataset = server.upload(
        "x,sold\n" + "".join(f"{row % 7},{row % 3 == 0}\n" for row in range(30))
    )
    page = visit(server, f"/#/datasets/{dataset['id']}", refusals=refusals)
    choose(page, "Column to predict", "sold")
    choose(page, "Algorithm", algorithm)
    unfold(page, "Advanced settings")
    setting = page.get_by_label(label, exact=True)
    setting.fill(text)
    press(page, "Train")
    # On a busy server the job may fail after its page has opened, which then leads back here.
    again = page.get_by_role("link", name="Change and train again")
    expect(page.locator("[aria-invalid]").or_(again)).to_be_visible()
    if again.is_visible():
        again.click()
    expect(setting).to_be_focused()
    expect(setting).to_have_accessible_description(re.compile(words))
