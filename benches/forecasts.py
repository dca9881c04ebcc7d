"""Forecasts: public collections beside statsforecast and LightGBM, and many daily series.

A table here has the columns `id`, `time`, `y`, `is_test` and `season`, and is in order of time.
Times are CPU seconds, and fitd's include its backtests.
"""

import io
import json
import os
import subprocess
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import pandas as pd

from benches.measure import Row, Run, timed
from benches.results import Measure, Result, Score
from checks.server import DATA, ROOT, Json, Server, environment_of, memory_mb, reference

MASE = Score("MASE", is_loss=True)
SCRIPTS = ROOT / "benches/forecasting"
TRIO = ["AutoETS", "AutoTheta", "AutoCES"]
PARQUET = {"Accept": "application/vnd.apache.parquet"}


def cpu_seconds(server: Server) -> float:
    fields = Path(f"/proc/{server.process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def script(name: str, *arguments: Any) -> bytes:
    python = environment_of("forecasting", SCRIPTS / "requirements.txt") / "python"
    command = [str(part) for part in (python, SCRIPTS / name, *arguments)]
    return subprocess.check_output(command, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"})


def statsforecast(run: Run, table: pd.DataFrame, names: list[str]) -> tuple[pd.DataFrame, Json]:
    """The table with a column for each model, and their seconds."""
    path = run.folder / "peer"
    table.to_parquet(path)
    seconds = json.loads(script("peer.py", path, *names))
    return pd.read_parquet(path), seconds


def next_periods(server: Server, model: Json, rows: pd.DataFrame | None = None) -> pd.DataFrame:
    path = f"/v1/models/{reference(model)}/forecast?intervals=0.9"
    method, body = ("GET", None) if rows is None else ("POST", rows.to_parquet(index=False))
    reply = server.request(method, path, headers=PARQUET, data=body)
    return pd.read_parquet(io.BytesIO(reply.content))


def forecast(server: Server, dataset: Json, **request: Any) -> pd.DataFrame:
    return next_periods(server, server.train(dataset, task="forecast", target="y", **request))


def with_forecasts(server: Server, table: pd.DataFrame, **request: Any) -> pd.DataFrame:
    past = table.loc[~table.is_test, ["id", "time", "y"]].to_parquet(index=False)
    horizon = int(table.groupby("id").is_test.sum().max())
    ahead = forecast(server, server.upload(past), horizon=horizon, **request)
    return table.merge(ahead, on=["id", "time"], how="left", validate="1:1")


def mase(table: pd.DataFrame, *columns: str) -> float:
    """Of the mean of these columns."""
    past, test = table[~table.is_test], table[table.is_test]
    units = past.groupby("id").y.diff(past.season.iloc[0]).abs().groupby(past.id).mean()
    errors = (test[list(columns)].mean(axis=1, skipna=False) - test.y).abs() / test.id.map(units)
    return float(errors.mean(skipna=False))


def is_covered(test: pd.DataFrame) -> pd.Series:
    return test.y.between(test.interval_low, test.interval_high)


def coverage(*tables: pd.DataFrame) -> str:
    every = pd.concat(table[table.is_test] for table in tables)
    last = pd.concat(table[table.is_test].groupby("id").tail(1) for table in tables)
    shares = is_covered(every).mean(), is_covered(last).mean()
    return "90% intervals cover {:.1%}, and {:.1%} at the last step".format(*shares)


def competitions(run: Run) -> dict[str, Result]:
    """M3 and Tourism. MASE is the geometric mean of their six parts."""
    script("competitions.py", run.folder, run.scale)
    tables = {path.stem: pd.read_parquet(path) for path in sorted(run.folder.glob("*.parquet"))}
    peers = [] if run.skips_peers else [statsforecast(run, it, TRIO) for it in tables.values()]

    def compare(server: Server, algorithm: str, names: list[str], target: int) -> Result:
        start = cpu_seconds(server)
        found = [with_forecasts(server, table, algorithm=algorithm) for table in tables.values()]
        own = [mase(table, "prediction") for table in found]
        ours, others = Measure("fitd", cpu_seconds(server) - start, np.exp(np.log(own).mean())), []
        if peers:
            quality = np.exp(np.log([mase(table, *names) for table, _ in peers]).mean())
            seconds = sum(each[name] for _, each in peers for name in names)
            others.append(Measure(" + ".join(names), seconds, quality))
        note = ", ".join(f"{name} {it:.3f}" for name, it in zip(tables, own, strict=True))
        work = f"{sum(table.id.nunique() for table in found):,} series, `{algorithm}`, CPU time"
        note += f"; {coverage(*found)}"
        return Result(work, "s", ours, others, target, score=MASE, note=note)

    with run.server() as server:
        return {
            "-auto": compare(server, "auto", TRIO, 5),
            "-smoothing": compare(server, "exponential_smoothing", ["AutoETS"], 20),
        }


def m4_hourly(run: Run) -> Result:
    """OWA is the mean of sMAPE and MASE, each over the published figure of M4's Naive2."""
    past, future = (
        pd.read_csv(DATA / f"series/m4_hourly_{part}.csv", index_col=0).iloc[: run.rows(414, 20)]
        for part in ("train", "test")
    )
    parts = []
    for name, row in past.iterrows():
        values = np.r_[row.dropna(), future.loc[name]]
        steps = np.arange(-row.count(), future.shape[1])
        times = pd.Timestamp("2020-01-01") + pd.to_timedelta(steps, "h")
        parts.append(pd.DataFrame({"id": name, "time": times, "y": values, "is_test": steps >= 0}))
    with run.server() as server:
        found = with_forecasts(server, pd.concat(parts).assign(season=24))
        seconds = cpu_seconds(server)
    test, scaled = found[found.is_test], mase(found, "prediction")
    smape = 200 * ((test.prediction - test.y).abs() / (test.prediction.abs() + test.y.abs())).mean()
    ours = Measure("fitd", seconds, (smape / 18.383 + scaled / 2.395) / 2)
    note = f"the winner's OWA is 0.440; sMAPE {smape:.2f}, MASE {scaled:.3f}; {coverage(found)}"
    work = f"{len(past)} hourly series, `auto`, CPU time"
    return Result(work, "s", ours, score=Score("OWA", is_loss=True), note=note)


def lightgbm_on_lags(table: pd.DataFrame, known: list[str]) -> np.ndarray:
    """One model for all series, on values over their series' mean. It feeds on its own forecasts.

    It learns the change since a season before, so that it can follow a trend.
    """
    season, is_test = table.season.iloc[0], table.is_test.to_numpy()
    sizes = table.id.map(table[~is_test].groupby("id").y.mean())
    values = (table.y / sizes).mask(is_test)
    lags = [*range(1, min(season, 12) + 1), season, season + 1, 2 * season, 3 * season, 7 * season]
    clock = table.time.dt

    def features() -> pd.DataFrame:
        shifted = {f"lag{lag}": values.groupby(table.id).shift(lag) for lag in lags}
        changes = {
            f"change{lag}": values.groupby(table.id).diff(season).shift(lag) for lag in (1, 2, 3)
        }
        calendar = {"month": clock.month, "weekday": clock.weekday, "hour": clock.hour}
        earlier = {f"{name}_before": table.groupby("id")[name].shift(season) for name in known}
        return table[known].assign(**shifted, **changes, **calendar, **earlier).astype(float)

    rows = features()
    target = values - rows[f"lag{season}"]
    # Series with known columns are stretches of one series, which must not be learnt twice.
    is_copy = table.time.duplicated() & bool(known)
    learnt = target.notna() & ~is_copy & (table.time < table.time[is_test].min())
    model = lightgbm.LGBMRegressor(n_estimators=500, learning_rate=0.05, n_jobs=1, verbose=-1)
    model.fit(rows[learnt], target[learnt])
    steps = table.groupby("id").is_test.cumsum()
    for step in range(1, steps.max() + 1):
        rows = features()[steps == step]
        values[steps == step] = model.predict(rows) + rows[f"lag{season}"]
    return (values * sizes).to_numpy()


def beside_the_best(
    work: str, seconds: Json, scores: dict[str, float], score: Score, note: str
) -> Result:
    """`seconds` and `scores` are fitd's first. The target is accuracy, so speed is only noted."""
    ours = Measure("fitd", seconds["fitd"], scores["fitd"])
    peers = sorted(list(scores)[1:], key=scores.__getitem__)
    notes = ["**worse**"] * any(scores[name] < scores["fitd"] for name in peers)
    notes += [f"{name} {scores[name]:.4g} in {seconds[name]:.1f} s" for name in peers]
    return Result(
        f"{work}, `auto`, CPU time", "s", ours, score=score, note="; ".join([*notes, note])
    )


def last_periods(file: str, keys: list[str], season: int, horizon: int, run: Run) -> Result:
    """`keys` are the series columns, the time and the target. Ended series are left out."""
    raw = pd.read_parquet(DATA / f"series/{file}.parquet")
    labels = raw[keys[-2]]
    times = pd.PeriodIndex(labels.str.replace(" ", ""), freq="Q") if season == 4 else None
    times = pd.to_datetime(labels, format="%Y %b") if times is None else times.to_timestamp()
    table = pd.DataFrame({"id": raw.groupby(keys[:-2]).ngroup(), "time": times, "y": raw[keys[-1]]})
    table = table[table.groupby("id").time.transform("max") == table.time.max()]
    table = table[table.id % round(1 / run.scale) == 0].reset_index(drop=True)
    table = table.assign(is_test=table.groupby("id").cumcount(ascending=False) < horizon)
    with run.server() as server:
        found = with_forecasts(server, table.assign(season=season))
        seconds, scores = {"fitd": cpu_seconds(server)}, {"fitd": mase(found, "prediction")}
    if not run.skips_peers:
        names = [*TRIO, "MSTL", "SeasonalNaive"] + ["AutoARIMA"] * (season == 4)
        found, more = statsforecast(run, found, names)
        start = time.process_time()
        found["LightGBM"] = lightgbm_on_lags(found, [])
        seconds |= more | {"LightGBM": time.process_time() - start}
        scores |= {name: mase(found, name) for name in [*names, "LightGBM"]}
    work = f"{table.id.nunique()} series, the last {horizon} periods"
    return beside_the_best(work, seconds, scores, MASE, coverage(found))


def electricity(run: Run) -> Result:
    """Trained on two years, and asked for every eighth day of the third from the rows before it."""
    day, known = 48, ["Temperature", "Holiday"]
    raw = pd.read_parquet(DATA / "series/vic_elec.parquet")
    table = raw[known].assign(time=raw.Time.dt.tz_localize(None), y=raw.Demand)
    first = (366 + 365) * day
    origins = range(first, len(table) - day, 8 * day * round(1 / run.scale))
    windows = []
    with run.server() as server:
        dataset = server.upload(table[:first].to_parquet(index=False))
        model = server.train(dataset, task="forecast", target="y", known_ahead=known, horizon=day)
        for origin in origins:
            rows = table[first : origin + day]
            ahead = next_periods(server, model, rows.assign(y=rows.y.mask(rows.index >= origin)))
            # statsforecast gets the last eight weeks, and LightGBM also the two years.
            rows = table[0 if origin == first else origin - 56 * day : origin + day]
            rows = rows.assign(id=origin, is_test=rows.index >= origin, season=day)
            windows.append(rows.merge(ahead, on="time", how="left"))
        seconds = {"fitd": cpu_seconds(server)}
    found, columns = pd.concat(windows, ignore_index=True), {"fitd": "prediction"}
    if not run.skips_peers:
        start = time.process_time()
        found["LightGBM"] = lightgbm_on_lags(found, known)
        seconds["LightGBM"] = time.process_time() - start
        names = ["MSTL", "AutoTheta", "SeasonalNaive"]
        found, more = statsforecast(run, found.groupby("id").tail(57 * day), names)
        seconds |= more
        columns |= {name: name for name in [*names, "LightGBM"]}
    test = found[found.is_test]
    scores = {name: (test[it] - test.y).abs().mean(skipna=False) for name, it in columns.items()}
    work = f"{len(origins)} days of half-hours, temperature and holidays known"
    return beside_the_best(work, seconds, scores, Score("MAE", is_loss=True), coverage(found))


def many(run: Run) -> Result:
    """Made-up counts with a weekly and a yearly season. About half are often 0."""
    count, days, horizon = run.rows(30_000, 100), 730, 28
    sizes, phases = run.random.lognormal(0.5, 1.5, (count, 1)), run.random.uniform(0, 7, (count, 1))
    day = np.arange(days + horizon)
    walks = np.cumsum(run.random.normal(0, 0.01, (count, len(day))), axis=1)
    seasons = 0.3 * np.sin(2 * np.pi * day / 7) + 0.2 * np.sin(2 * np.pi * day / 365.25 + phases)
    sales = run.random.poisson(sizes * np.exp(walks + seasons)).astype(np.int32)
    past, dates = sales[:, :days], pd.date_range("2023-01-01", periods=days).to_numpy()
    ids = np.tile(np.arange(count, dtype=np.int32), days)
    table = pd.DataFrame({"item_id": ids, "day": np.repeat(dates, count), "y": past.T.ravel()})
    with run.server() as server:
        dataset = server.upload(table.to_parquet())
        seconds, ahead = timed(lambda: forecast(server, dataset))
        memory = memory_mb(server.process.pid)
    units, actual = np.abs(past[:, 7:] - past[:, :-7]).mean(axis=1), sales[:, days:]

    def scaled(found: np.ndarray) -> float:
        return float((np.abs(found - actual).mean(axis=1)[units > 0] / units[units > 0]).mean())

    ours = Measure("fitd", seconds, scaled(ahead.prediction.to_numpy().reshape(count, -1)), memory)
    note = f"seasonal naive {scaled(np.tile(past[:, -7:], 4)):.3f}"
    note += f"; 90% intervals cover {is_covered(ahead.assign(y=actual.ravel())).mean():.1%}"
    work = f"{count:,} series × {days} days, `auto`, trained and forecast"
    return Result(work, "s", ours, ceiling=300, score=MASE, note=note)


def rows() -> Iterator[Row]:
    groups = ("wider", "forecasts")
    retail = ["State", "Industry", "Month", "Turnover"]
    tourism = ["Region", "Purpose", "Quarter", "Trips"]
    yield Row("forecast", groups, competitions)
    yield Row("forecast-many", groups, many)
    if (DATA / "series").is_dir():
        yield Row("forecast-m4", groups, m4_hourly)
        yield Row("forecast-retail", groups, partial(last_periods, "aus_retail", retail, 12, 12))
        yield Row("forecast-tourism", groups, partial(last_periods, "tourism", tourism, 4, 8))
        yield Row("forecast-electricity", groups, electricity)
