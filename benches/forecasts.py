"""Forecasts: the M3 and Tourism collections beside statsforecast, and many daily series."""

import io
import json
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benches.measure import Row, Run, timed
from benches.results import Measure, Result, Score
from checks.server import ROOT, Json, Server, environment_of, memory_mb, reference

MASE = Score("MASE", is_loss=True)
PEER = ROOT / "benches/forecasting"
TESTED_FROM = "2020-01-01"


def cpu_seconds(server: Server) -> float:
    fields = Path(f"/proc/{server.process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def forecast(server: Server, dataset: Json, **request: Any) -> pd.DataFrame:
    model = server.train(dataset, task="forecast", target="y", **request)
    path = f"/v1/models/{reference(model)}/forecast?intervals=0.9"
    reply = server.request("GET", path, headers={"Accept": "application/vnd.apache.parquet"})
    return pd.read_parquet(io.BytesIO(reply.content))


def is_covered(test: pd.DataFrame) -> pd.Series:
    return test.y.between(test.interval_low, test.interval_high)


def competitions(run: Run) -> dict[str, Result]:
    """Times are CPU seconds, and fitd's include its backtests. MASE is the six's geometric mean."""
    python = environment_of("forecasting", PEER / "requirements.txt") / "python"
    command: list[str | Path] = [python, PEER / "peer.py", run.folder, str(run.scale)]
    command += ["--no-peers"] * run.skips_peers
    one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    seconds = json.loads(subprocess.check_output(command, env=one_thread))
    tables = {path.stem: pd.read_parquet(path) for path in sorted(run.folder.glob("*.parquet"))}
    tests = {name: table[table.month >= TESTED_FROM] for name, table in tables.items()}

    def mases(scored: dict[str, pd.DataFrame], columns: list[str]) -> np.ndarray:
        errors = ((it[columns].mean(axis=1) - it.y).abs() / it.unit for it in scored.values())
        return np.array([error.mean() for error in errors])

    def compare(server: Server, algorithm: str, peers: list[str], target: int) -> Result:
        start, found = cpu_seconds(server), {}
        for name, table in tables.items():
            past = table.loc[table.month < TESTED_FROM, ["id", "month", "y"]]
            dataset, horizon = server.upload(past.to_parquet()), tests[name].month.nunique()
            ahead = forecast(server, dataset, algorithm=algorithm, horizon=horizon)
            found[name] = tests[name].merge(ahead, on=["id", "month"], validate="1:1")
            assert len(found[name]) == len(tests[name])
        own = mases(found, ["prediction"])
        ours = Measure("fitd", cpu_seconds(server) - start, np.exp(np.log(own).mean()))
        others = []
        if seconds:
            quality = np.exp(np.log(mases(tests, peers)).mean())
            others.append(Measure(" + ".join(peers), sum(map(seconds.get, peers)), quality))
        every = pd.concat(found.values())
        last = pd.concat(test[test.month == test.month.max()] for test in found.values())
        note = ", ".join(f"{name} {mase:.3f}" for name, mase in zip(found, own, strict=True))
        note += f"; 90% intervals cover {is_covered(every).mean():.1%}"
        note += f", and {is_covered(last).mean():.1%} at the last step"
        work = f"{len(last):,} series, `{algorithm}`, CPU time"
        return Result(work, "s", ours, others, target, score=MASE, note=note)

    with run.server() as server:
        return {
            "-auto": compare(server, "auto", ["AutoETS", "AutoTheta", "AutoCES"], 5),
            "-smoothing": compare(server, "exponential_smoothing", ["AutoETS"], 20),
        }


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

    def mase(found: np.ndarray) -> float:
        return float((np.abs(found - actual).mean(axis=1)[units > 0] / units[units > 0]).mean())

    ours = Measure("fitd", seconds, mase(ahead.prediction.to_numpy().reshape(count, -1)), memory)
    note = f"seasonal naive {mase(np.tile(past[:, -7:], 4)):.3f}"
    note += f"; 90% intervals cover {is_covered(ahead.assign(y=actual.ravel())).mean():.1%}"
    work = f"{count:,} series × {days} days, `auto`, trained and forecast"
    return Result(work, "s", ours, ceiling=300, score=MASE, note=note)


def rows() -> Iterator[Row]:
    yield Row("forecast", ("wider", "forecasts"), competitions)
    yield Row("forecast-many", ("wider", "forecasts"), many)
