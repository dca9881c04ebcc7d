"""Reports that hold on new rows, and models that do not turn on a table's accidents."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn import datasets

from checks import tables
from checks.honesty import cases, trial
from checks.server import Server


@pytest.mark.slow
def test_default_jobs_say_how_they_will_do(server: Server) -> None:
    outcomes = {name: trial.run(server, case) for name, case in cases.all_cases(0)}
    assert len(outcomes) >= 40
    far_off = [name for name, one in outcomes.items() if not one.is_close]
    uncovered = [name for name, one in outcomes.items() if not one.covers]
    assert max(len(far_off), len(uncovered)) <= len(outcomes) / 10, (far_off, uncovered)
    assert not [name for name, one in outcomes.items() if one.is_falsely_sound]
    assert not [name for name, one in outcomes.items() if not one.has_the_leak_right]


@pytest.mark.parametrize("load", [datasets.load_digits, datasets.load_wine, datasets.load_iris])
def test_numbered_classes_stay_classes(server: Server, load) -> None:
    model = server.train(load(as_frame=True).frame, target="target", algorithm="forest")
    assert model["task"] == "classification"


@pytest.mark.parametrize(
    ("file", "target"),
    [
        ("winequality-red.csv", "quality"),
        ("insurance.csv", "children"),
        ("titanic_train.csv", "SibSp"),
        ("house_prices_train.csv", "OverallQual"),
        ("house_prices_train.csv", "GarageCars"),
        ("adult.data", "c13"),
    ],
)
def test_counts_and_ratings_are_numbers_whatever_their_name(server: Server, file, target) -> None:
    frame = tables.read(file).rename(columns={target: "answer"}).head(8000)
    model = server.train(frame, target="answer", algorithm="forest", params={"trees": 3})
    assert model["task"] == "regression"


def loss_on_new_rows(server: Server, train: pd.DataFrame, new: pd.DataFrame) -> float:
    return tables.loss_of_reply(new.y, server.predict(server.train(train, target="y"), new))


def test_order_and_units_change_the_loss_only_by_chance(server: Server) -> None:
    random = np.random.default_rng(0)
    for case in [cases.independent("", cases.plain, 1000, random), cases.panel(6, 150, 0, random)]:
        loss = loss_on_new_rows(server, case.train, case.new)
        shuffled = case.train.sample(frac=1, random_state=0)
        assert loss_on_new_rows(server, shuffled, case.new) == approx(loss, rel=0.03)
        scaled = [rows.assign(y=1000 * rows.y) for rows in (case.train, case.new)]
        scaled = [rows.assign(a=rows.a / 1e4 + 7) if "a" in rows else rows for rows in scaled]
        assert loss_on_new_rows(server, *scaled) == approx(1000 * loss, rel=0.03)


def test_one_more_value_of_the_target_changes_the_loss_only_by_chance(server: Server) -> None:
    case = cases.independent("", cases.plain, 1500, np.random.default_rng(0))

    def loss(values: int) -> float:
        cut = [(3 * (rows.y - 7)).round().clip(1, values) for rows in (case.train, case.new)]
        assert cut[0].nunique() == values
        return loss_on_new_rows(server, case.train.assign(y=cut[0]), case.new.assign(y=cut[1]))

    assert loss(21) == approx(loss(20), rel=0.03)
