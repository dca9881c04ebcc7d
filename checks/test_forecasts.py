"""Forecasts through HTTP and the command line, on made-up tables as people really export them."""

import io
import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest

from checks.server import Json, Refused, Server, as_bytes, reference

NAIVE = {"algorithm": "seasonal_naive"}
WEEK = np.array([10, 12, 14, 16, 30, 40, 20])


def train(server: Server, table: Any, target: str = "sales", **fields: Any) -> Json:
    return server.train(table, task="forecast", target=target, **fields)


def ahead(server: Server, model: Json, rows: Any = None, **query: Any) -> pd.DataFrame:
    path = f"/v1/models/{reference(model)}/forecast"
    body = {} if rows is None else {"data": as_bytes(rows)}
    reply = server.call("POST" if body else "GET", path, params=query, **body)
    return pd.json_normalize(reply["forecasts"]).rename(columns=lambda name: name.split(".")[-1])


def refusal(action: Any, *arguments: Any, **options: Any) -> Json:
    with pytest.raises(Refused) as refused:
        action(*arguments, **options)
    assert 400 <= refused.value.problem["status"] < 500
    return refused.value.problem


def warnings(model: Json) -> set[str]:
    return {warning["code"] for warning in model["warnings"]}


def shops(days: int = 140, names: str = "AB", noise: float = 1) -> pd.DataFrame:
    """It starts on a Monday, and shop number n sells n times `WEEK`."""
    random, dates = np.random.default_rng(days), pd.date_range("2024-01-01", periods=days)
    parts = [
        pd.DataFrame(
            {
                "day": dates,
                "shop": name,
                "sales": (size * np.resize(WEEK, days) + noise * random.normal(size=days)).round(2),
            }
        )
        for size, name in enumerate(names, 1)
    ]
    return pd.concat(parts, ignore_index=True)


def test_a_target_is_enough_whatever_the_order_of_the_rows(server: Server) -> None:
    table = shops().assign(weather=np.resize(["sun", "rain", "rain"], 280), visitors=range(280))
    model = train(server, table)
    took = model["forecast"]
    assert (took["time"], took["series"], took["step"]) == ("day", ["shop"], "day")
    assert (took["seasons"], took["horizon"]) == ([7], 28)
    assert model["metrics"]["validation"]["mase"] < model["metrics"]["baseline"]["mase"]
    assert len(took["by_step"]) == 28 and len(took["by_series"]) == 2
    found = ahead(server, model, intervals=0.9)
    assert list(found.shop) == ["A"] * 28 + ["B"] * 28 and found.time[0] == "2024-05-20"
    assert np.allclose(found.prediction, np.r_[np.tile(WEEK, 4), np.tile(2 * WEEK, 4)], atol=1.5)
    widths = [high - low for low, high in found.interval[:28]]
    assert np.all(np.diff(widths) > 0) and 2.5 < widths[0] < 5
    shuffled = train(server, table.sample(frac=1, random_state=0))
    assert ahead(server, shuffled, intervals=0.9).equals(found)


@pytest.mark.parametrize(
    ("frequency", "step", "seasons"),
    [
        ("15min", "15 minutes", [96]),
        ("h", "hour", [24]),
        ("B", "business_day", [5]),
        ("W-SUN", "week", [365.25 / 7]),
        ("2W-WED", "2 weeks", [365.25 / 14]),
        ("28D", "4 weeks", [365.25 / 28]),
        ("MS", "month", [12]),
        ("ME", "month", [12]),
        ("QE-DEC", "quarter", [4]),
        ("QS-FEB", "quarter", [4]),
        ("YE", "year", []),
    ],
)
def test_the_next_periods_are_those_of_pandas(
    server: Server, frequency: str, step: str, seasons: list[float]
) -> None:
    times = pd.date_range("1990-01-01", periods=135, freq=frequency)
    model = train(server, pd.DataFrame({"when": times[:120], "sales": range(120)}), **NAIVE)
    assert model["forecast"]["step"] == step
    assert model["forecast"]["seasons"] == pytest.approx(seasons)
    found = pd.to_datetime(ahead(server, model, horizon=15).time, utc=True).dt.tz_localize(None)
    assert list(found) == list(times[120:])


def test_a_long_series_of_hours_is_backtested_on_all_weekdays_and_many_weeks(
    server: Server,
) -> None:
    hours = pd.date_range("2021-01-01", periods=24 * 1120, freq="h")
    table = pd.DataFrame({"time": hours, "date": hours.date, "sales": hours.hour + hours.day})
    took = train(server, table, **NAIVE)["forecast"]
    days = [window["held_back"] // 24 for window in took["backtests"]]
    assert took["time"] == "time" and days[0] == 1 and days[-1] > 180
    assert len({day % 7 for day in days}) == 7


def test_a_column_that_counts_gets_its_season_from_the_values(server: Server) -> None:
    table = shops(names="A").assign(t=range(1, 141)).drop(columns=["day", "shop"])
    model = train(server, table, **NAIVE)
    assert model["forecast"]["seasons"] == [7]
    assert list(ahead(server, model).time) == list(range(141, 148))


def test_orders_add_up_and_an_unfinished_month_is_forecast(server: Server) -> None:
    random = np.random.default_rng(0)
    moments = pd.Timestamp("2022-01-01") + pd.to_timedelta(random.uniform(0, 740, 6000), "D")
    orders = pd.DataFrame(
        {
            "order_id": range(6000),
            "ordered_at": moments.round("s"),
            "product": random.choice(["tea", "jam"], 6000),
            "quantity": random.integers(1, 5, 6000),
            "unit_price": random.uniform(4, 6, 6000).round(2),
            "x": random.normal(size=6000),
        }
    )
    dataset, months = server.upload(orders), orders.set_index("ordered_at").resample("MS")
    model = train(server, dataset, "quantity", step="month", **NAIVE)
    assert {"aggregated", "unfinished_period", "one_series"} <= warnings(model)
    found = ahead(server, model)
    assert found.time[0] == "2024-01-01"
    assert list(found.prediction) == list(months.quantity.sum()["2023"])
    prices = ahead(server, train(server, dataset, "unit_price", step="month", **NAIVE))
    assert np.allclose(prices.prediction, months.unit_price.mean()["2023"])
    assert refusal(train, server, dataset, "x", step="month")["field"] == "aggregate"
    daily = train(server, dataset, "quantity", series=["product"], **NAIVE)["forecast"]
    assert (daily["step"], daily["aggregate"], daily["fill"]) == ("day", "sum", "zero")


def test_a_period_without_rows_is_settled_by_the_data_or_asked_about(server: Server) -> None:
    random, table = np.random.default_rng(1), shops(noise=0)
    few = train(server, table.drop(index=[30, 135]), **NAIVE)
    assert few["forecast"]["fill"] == "gap" and "gaps" in warnings(few)
    assert list(ahead(server, few, horizon=7, series="A").prediction) == list(WEEK)
    slow = table.assign(sales=random.poisson(0.6, 280)).query("sales > 0")
    model = train(server, slow)
    assert model["forecast"]["fill"] == "zero"
    found = ahead(server, model, intervals=0.95)
    assert found.prediction.mean() == pytest.approx(0.6, abs=0.15)
    assert min(low for low, _ in found.interval) == 0
    unclear = table.sample(frac=0.7, random_state=0)
    assert refusal(train, server, unclear)["field"] == "fill"
    assert train(server, unclear, fill="gap", **NAIVE)["forecast"]["fill"] == "gap"


def test_a_week_that_lacks_many_days_does_not_pass_for_a_slump(server: Server) -> None:
    table = shops(names="A", noise=0).drop(index=[70, *range(128, 132)])
    model = train(server, table, step="week", algorithm="intermittent", params={"alpha": 0.9})
    assert "missing_rows" in warnings(model) and model["rows"] == 19
    assert np.allclose(ahead(server, model).prediction, WEEK.sum())


def test_a_doubled_row_counts_once_and_a_conflicting_one_is_named(server: Server) -> None:
    table = shops()
    model = train(server, pd.concat([table, table[136:138]]), **NAIVE)
    assert "repeated_rows" in warnings(model) and model["forecast"]["series"] == ["shop"]
    assert list(ahead(server, model, horizon=7, series="A").prediction) == list(
        table.sales[133:140]
    )
    problem = refusal(train, server, pd.concat([table, table[5:6].assign(sales=1)]))
    assert problem["field"] == "aggregate" and "Rows 6 and 281" in problem["detail"]
    table.loc[9, "day"] = pd.Timestamp("2204-01-10")
    assert refusal(train, server, table)["row"] == 10


def test_closed_days_and_daylight_saving_do_not_shift_the_season(server: Server) -> None:
    table = shops(names="A", noise=0).query("day.dt.day_of_week < 6")
    model = train(server, table, **NAIVE)
    found = ahead(server, model, horizon=7)
    assert "closed_times" in warnings(model) and found.time[6] == "2024-05-27"
    assert list(found.prediction) == [*WEEK[:6], WEEK[0]]
    for start, code in (("2024-03-10", "+02:00"), ("2024-10-06", "+01:00")):
        hours = pd.date_range(start, periods=24 * 25, freq="h", tz="Europe/Berlin")
        readings = pd.DataFrame({"time": hours, "kwh": 5 + hours.hour + np.arange(600) / 1e4})
        model = train(server, server.upload(readings, timezone="Europe/Berlin"), "kwh", **NAIVE)
        assert warnings(model) == {"daylight_saving"} and model["forecast"]["step"] == "hour"
        found = ahead(server, model)
        assert all(time.endswith(code) for time in found.time)
        assert np.allclose(found.prediction, 5 + found.time.str[11:13].astype(int), atol=0.1)


def test_series_that_start_late_lag_or_have_ended(server: Server) -> None:
    table = shops(names="ABCD", noise=0).query(
        "shop == 'A' or shop == 'B' and day >= '2024-04-01'"
        " or shop == 'C' and day < '2024-05-18' or shop == 'D' and day < '2024-03-01'"
    )
    model = train(server, table, horizon=7, **NAIVE)
    assert {"series_started_late", "series_behind", "series_ended"} <= warnings(model)
    found = ahead(server, model)
    assert list(found.prediction) == [*WEEK, *2 * WEEK, *3 * WEEK]
    assert set(found.time[::7]) == {"2024-05-20"}
    assert ahead(server, model, series="d").time[0] == "2024-03-01"


def promoted(days: int) -> pd.DataFrame:
    table = shops(days)
    table["promo"] = (np.random.default_rng(2).random(len(table)) < 0.2).astype(int)
    return table.assign(sales=table.sales * (1 + table.promo / 2), takings=lambda it: 3 * it.sales)


def test_known_columns_act_and_others_do_not_leak(server: Server) -> None:
    table = promoted(147)
    past, future = table.query("day < '2024-05-20'"), table.query("day >= '2024-05-20'")
    plan = future[["shop", "day", "promo"]]
    model = train(server, past, known_ahead=["promo"], horizon=7)
    assert [column["name"] for column in model["inputs"]] == ["shop", "day", "promo"]
    assert refusal(ahead, server, model)["column"] == "promo"
    found = ahead(server, model, plan, intervals=0.8)
    assert np.allclose(found.prediction, future.sales, atol=4)
    rows = server.predict(model, plan[::-1], intervals=0.8)
    assert rows["predictions"][::-1] == pytest.approx(list(found.prediction))
    assert np.allclose(rows["intervals"][::-1], list(found.interval))
    with_plan = train(server, pd.concat([past, plan]), known_ahead=["promo"])
    assert np.allclose(ahead(server, with_plan).prediction, found.prediction)
    blind = train(server, past, horizon=7)
    assert blind["metrics"]["validation"]["mase"] > 2 * model["metrics"]["validation"]["mase"]


@pytest.mark.parametrize("has_rows_of_zero", [True, False])
def test_a_known_column_that_is_missing_on_days_without_sales_does_not_leak(
    server: Server, has_rows_of_zero: bool
) -> None:
    random, table = np.random.default_rng(3), shops(300, "ABCD")
    table["sales"] = random.poisson(0.7, len(table))
    table["price"] = np.where(table.sales > 0, random.choice([4, 5, 6], len(table)), np.nan)
    table = table if has_rows_of_zero else table.dropna()
    model, blind = (
        train(server, table, series=["shop"], known_ahead=known, horizon=7, algorithm="boosting")
        for known in (["price"], [])
    )
    assert "unused_known" in warnings(model)
    assert model["metrics"]["validation"] == pytest.approx(blind["metrics"]["validation"])
    rows = [{"shop": shop, "day": "2024-10-28", "price": 5} for shop in "ABCD"]
    found, expected = (server.predict(it, rows)["predictions"] for it in (model, blind))
    assert found == pytest.approx(expected)


def test_a_holiday_without_sales_is_known_from_the_other_series(server: Server) -> None:
    random, table = np.random.default_rng(4), shops(400, "ABCDEF")
    table["holiday"] = (table.day.dt.day % 5 == 0).astype(int)
    table["sales"] = random.poisson(0.7 + 1.3 * table.holiday)
    model = train(server, table.query("sales > 0"), known_ahead=["holiday"], algorithm="theta")
    rows = [{"shop": it, "day": "2025-02-05", "holiday": on} for on in (0, 1) for it in "ABCDEF"]
    found = np.reshape(server.predict(model, rows)["predictions"], (2, 6)).mean(axis=1)
    assert found == pytest.approx([0.7, 2], abs=0.25)


@pytest.mark.parametrize("mark", ["x", 1])
def test_a_promotion_may_be_marked_only_where_it_runs(server: Server, mark: Any) -> None:
    table = promoted(140).assign(promo=lambda it: it.promo.map({1: mark}))
    model = train(server, table, known_ahead=["promo"], algorithm="theta")
    rows = [{"shop": "A", "day": "2024-05-24", "promo": cell} for cell in (mark, None)]
    assert server.predict(model, rows)["predictions"] == pytest.approx([45, 30], abs=2)


def test_one_return_does_not_let_other_series_fall_below_zero(server: Server) -> None:
    table = shops().assign(sales=np.random.default_rng(5).poisson(1, 280))
    table.loc[3, "sales"] = -2
    found = ahead(server, train(server, table, algorithm="theta"), series="B", intervals=0.95)
    assert {low for low, _ in found.interval} == {0}


def test_totals_that_are_unfinished_or_still_zero_do_not_pull_the_forecast_down(
    server: Server,
) -> None:
    table = shops(84)
    short = table.assign(sales=table.sales.mask(table.day == table.day.max(), table.sales / 4))
    model = train(server, short, horizon=7, algorithm="linear")
    assert "unfinished_period" in warnings(model)
    assert np.allclose(ahead(server, model, series="A").prediction, WEEK, atol=2)
    lasting = pd.DataFrame({"shop": "A", "day": ["2024-03-25", "2024-03-26"], "sales": [2.5, 3]})
    path = f"/v1/models/{reference(model)}/forecast"
    assert "warnings" not in server.call("POST", path, data=as_bytes(lasting))
    ready = table.assign(sales=table.sales.mask(table.day >= "2024-03-18", 0))
    model = train(server, ready, horizon=7, algorithm="theta")
    found = ahead(server, model, series="A")
    assert "coming_zeros" in warnings(model) and found.time[0] == "2024-03-18"
    assert np.allclose(found.prediction, WEEK, atol=2)
    assert ahead(server, train(server, ready, fill="zero", **NAIVE)).time[0] == "2024-03-25"


@pytest.mark.parametrize("names", [("year", "month"), ("fiscal_year", "month"), ("year", "mth")])
def test_a_time_in_two_columns_is_not_taken_for_series(server: Server, names: list[str]) -> None:
    months = np.arange(48)
    table = pd.DataFrame({names[0]: 2020 + months // 12, names[1]: 1 + months % 12})
    problem = refusal(train, server, table.assign(sales=100 + months % 7))
    assert problem["field"] == "time" and all(name in problem["detail"] for name in names)


def test_the_hour_that_clocks_skip_is_not_forecast(server: Server) -> None:
    hours = pd.date_range("2024-03-20", "2024-03-31 23:00", freq="h", tz="Europe/Berlin")
    readings = pd.DataFrame({"time": hours, "kwh": hours.hour})[:-23]
    model = train(server, server.upload(readings, timezone="Europe/Berlin"), "kwh", **NAIVE)
    assert list(ahead(server, model).time) == [hour.isoformat() for hour in hours[-23:]]


@pytest.mark.parametrize(("usual", "is_whole"), [(2, True), (100, False)])
def test_two_orders_make_a_whole_day_only_where_days_have_few(
    server: Server, usual: int, is_whole: bool
) -> None:
    random = np.random.default_rng(6)
    hours = 24 * np.repeat(range(60), usual) + random.uniform(9, 18, 60 * usual)
    moments = (pd.Timestamp("2024-01-01") + pd.to_timedelta(hours, "h")).round("s")
    model = train(server, pd.DataFrame({"ordered_at": moments, "sales": 1}), **NAIVE)
    few = pd.DataFrame({"ordered_at": ["2024-03-01 11:30:00", "2024-03-01 15:00:00"], "sales": 4})
    found = ahead(server, model, few, horizon=7)
    expected = ("2024-03-02", 8) if is_whole else ("2024-03-01", usual)
    assert (found.time[0], found.prediction[6]) == expected


def test_a_few_orders_do_not_pass_for_whole_months(server: Server) -> None:
    days = pd.to_timedelta(np.random.default_rng(7).uniform(0, 500, 6000), "D")
    moments = (pd.Timestamp("2025-01-01") + days).round("s")
    model = train(server, pd.DataFrame({"ordered_at": moments, "sales": 1}), step="month")
    few = ["2026-05-17 15:00:00", "2026-05-31 15:00:00", "2026-06-01 15:00:00"]
    assert ahead(server, model, pd.DataFrame({"ordered_at": few, "sales": 1})).equals(
        ahead(server, model)
    )
    rest = pd.DataFrame({"ordered_at": pd.date_range("2026-05-16", "2026-07-03", freq="2h")})
    path = f"/v1/models/{reference(model)}/forecast"
    told = server.call("POST", path, data=as_bytes(rest.assign(sales=1)))["warnings"]
    assert any(it["code"] == "gaps" and "2026-05-01" in it["message"] for it in told)


def test_a_series_that_training_lacked_is_named(server: Server) -> None:
    path = f"/v1/models/{reference(train(server, shops(), **NAIVE))}/forecast"

    def told(shop: str) -> list[str]:
        reply = server.call("POST", path, json=[{"day": "2024-05-20", "shop": shop, "sales": 9}])
        return [it["message"] for it in reply.get("warnings", []) if it["code"] == "new_series"]

    assert not told("A") and "`Aa`" in told("Aa")[0]


def test_a_week_is_plotted_apart_from_a_year(server: Server) -> None:
    model = train(server, shops(1100, "A"), **NAIVE)
    assert model["forecast"]["summary"].endswith("with a season every week and year.")
    for plot, label in ("seasons", "every year"), ("short_seasons", "every week"):
        figure = server.call("GET", f"/v1/models/{reference(model)}/plots/{plot}.json")
        assert [layer["label"] for layer in figure["layers"]] == [label]


def test_if_better_holds_back_a_faulty_export(server: Server) -> None:
    table, name = shops(147), "guarded-plan"
    is_new = table.day >= "2024-05-20"
    train(server, table[~is_new], model=name, horizon=7, algorithm="theta")

    def is_promoted(rows: pd.DataFrame) -> bool:
        fields = {"target": "sales", "model": name, "promote": "if_better", "algorithm": "theta"}
        return server.finish(server.submit(server.upload(rows), 60, **fields))["promoted"]

    for factor in (0.01, 2, 100):
        assert not is_promoted(table.assign(sales=table.sales.mask(is_new, table.sales * factor)))
    assert not is_promoted(table.assign(sales=np.random.default_rng(0).permutation(table.sales)))
    assert not is_promoted(table.query("day >= '2024-05-01'"))
    assert is_promoted(table.assign(sales=table.sales.mask(is_new, table.sales * 1.2)))
    longer = shops(189)
    assert is_promoted(longer.assign(sales=longer.sales * (1 + (longer.day >= "2024-05-27"))))


def test_newer_rows_move_the_forecast_and_are_not_kept(server: Server) -> None:
    table = shops(154, "ABC")
    model = train(server, table.query("day < '2024-05-20' and shop != 'C'"), horizon=7)
    before = ahead(server, model)
    newer = table.query("day >= '2024-05-20' and shop == 'A'").assign(
        sales=lambda it: it.sales + 50
    )
    found = ahead(server, model, newer)
    assert set(found.shop) == {"A"} and found.time[0] == "2024-06-03"
    assert (found.prediction - WEEK).mean() > 30
    assert np.allclose(
        ahead(server, model, table.query("shop == 'C'")).prediction, 3 * WEEK, atol=3
    )
    assert ahead(server, model).equals(before)
    assert ahead(server, model, horizon=20, series="A").prediction[:7].equals(before.prediction[:7])
    later = table.query("day >= '2024-05-20'")
    checked = server.evaluate(model, later)
    assert checked["verdict"]["code"] == "holds" and checked["metrics"]["rows"] == 28
    assert server.evaluate(model, later.assign(sales=later.sales * 2))["verdict"]["code"] == "worse"
    assert refusal(server.evaluate, model, table[:50])["status"] == 422


def test_versions_inherit_compare_and_travel(server: Server) -> None:
    table, name = shops(168), "weekly-plan"
    early = server.upload(table.query("day < '2024-05-20'"))

    def is_promoted(dataset: Json, **fields: Any) -> bool:
        job = server.submit(dataset, 60, target="sales", model=name, promote="if_better", **fields)
        assert server.model_of(job)["forecast"]["horizon"] == 7
        return server.finish(job)["promoted"]

    train(server, early, model=name, horizon=7, **NAIVE)
    assert is_promoted(early, algorithm="exponential_smoothing")
    assert not is_promoted(early, **NAIVE)
    assert not is_promoted(early, algorithm="exponential_smoothing")
    assert is_promoted(server.upload(table), algorithm="exponential_smoothing")
    assert not is_promoted(early, algorithm="exponential_smoothing")
    model = train(server, early, horizon=7)
    file = server.request("GET", f"/v1/models/{reference(model)}/export").content
    copy = server.call("POST", "/v1/models/import", params={"name": "copied-plan"}, data=file)
    assert ahead(server, copy, horizon=9, intervals=0.9).equals(
        ahead(server, model, horizon=9, intervals=0.9)
    )


def test_a_predict_key_gets_forecasts_and_no_history(tmp_path: Path) -> None:
    with Server(tmp_path, key="an-admin-key-of-enough-length-1234") as server:
        model = train(server, shops(), algorithm="theta")
        key = server.call("POST", "/v1/keys", json={"name": "app", "scope": "predict"})["key"]
        server.session.headers["Authorization"] = f"Bearer {key}"
        base = f"/v1/models/{reference(model)}"
        assert len(ahead(server, model)) == 56 and "forecast" not in server.call("GET", base)
        assert refusal(server.predict, model, {"shop": "A", "day": "2024-05-19"})["column"] == "day"
        # Only the true value of a past day would leave the forecast as it is.
        for guess in (0, 500):
            rows = pd.DataFrame({"shop": ["A"], "day": "2024-05-18", "sales": guess})
            assert ahead(server, model, rows).equals(ahead(server, model, series="A"))
        for path in ("/export", "/plots/forecast.json"):
            assert server.request("GET", base + path).status_code == 403


def test_every_format_and_protocol_gives_the_same_numbers(server: Server) -> None:
    table = shops().assign(shop=lambda it: it.shop.map({"A": 10, "B": 9}))
    model = train(server, table, algorithm="theta", horizon=3)
    found, base = ahead(server, model), f"/v1/models/{reference(model)}"
    assert list(found.shop) == [9, 9, 9, 10, 10, 10]
    for media, read in (
        ("text/csv", pd.read_csv),
        ("application/vnd.apache.parquet", pd.read_parquet),
    ):
        reply = server.request("GET", f"{base}/forecast?intervals=0.9", headers={"Accept": media})
        frame = read(io.BytesIO(reply.content))
        assert list(frame) == ["shop", "day", "prediction", "interval_low", "interval_high"]
        assert np.allclose(frame.prediction, found.prediction)
    inputs = [
        {"name": name, "shape": [1], "datatype": "BYTES", "data": [cell]}
        for name, cell in (("shop", "9"), ("day", found.time[0]))
    ]
    tensors = server.call("POST", f"/v2/models/{model['name']}/infer", json={"inputs": inputs})
    assert tensors["outputs"][0]["data"] == [found.prediction[0]]
    for path in ("/effects", "/export?format=onnx", "/forecast?horizon=0", "/forecast?series=11"):
        refusal(server.call, "GET", base + path)
    refusal(server.predict, model, {"shop": 9, "day": "2024-06-01"}, explain="true")
    assert refusal(server.predict, model, {"shop": 11, "day": "2024-06-01"})["row"] == 1
    plots = [plot["name"] for plot in server.call("GET", f"{base}/plots")["items"]]
    assert plots == ["forecast", "backtests", "trend", "seasons", "error_by_step"]
    for name in plots:
        assert server.request("GET", f"{base}/plots/{name}.svg?series=10").text.startswith("<svg")
    assert server.call("GET", f"{base}/plots/forecast.json?series=10")["caption"].startswith("10.")


def test_the_report_names_a_period_that_was_far_from_its_forecast(server: Server) -> None:
    table = shops()
    table.loc[120, "sales"] *= 100
    model = train(server, table)
    assert model["forecast"]["unusual"][0]["time"] == "2024-04-30"
    assert np.allclose(ahead(server, model, horizon=7, series="A").prediction, WEEK, atol=1.5)


def test_one_command_goes_from_a_file_to_a_forecast(server: Server, tmp_path: Path) -> None:
    file = tmp_path / "tills.csv"
    shops().to_csv(file, index=False)
    done = server.cli("forecast", file, "--target", "sales", "--horizon", 2, "-a", "theta")
    assert done.returncode == 0 and "2 series by `shop`" in done.stderr
    assert any(line.startswith("Scores") for line in done.stderr.splitlines())
    first = pd.read_csv(io.StringIO(done.stdout))
    assert list(first.day) == ["2024-05-20", "2024-05-21"] * 2
    again = json.loads(server.cli("--json", "forecast", "tills-sales", "--only", "B").stdout)
    assert [it["prediction"] for it in again["forecasts"]] == pytest.approx(first.prediction[2:])
    assert "--target" in server.cli("forecast", file).stderr
