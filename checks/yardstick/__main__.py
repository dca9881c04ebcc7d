"""Prints `auto`'s loss on the yardstick's tables as a share of its recorded peers', in Markdown."""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from checks.server import Server
from checks.yardstick.peers import PEERS, recorded
from checks.yardstick.tables import DEVELOPMENT, KEPT_ASIDE, Table, predicted_in


def measure(server: Server, table: Table, split: int, effort: str) -> dict[str, float]:
    train, test = table.split(split)
    dataset = server.upload(train)
    start = time.perf_counter()
    model = server.train(dataset, target=table.target, task=table.task, effort=effort)
    seconds = time.perf_counter() - start
    reply = server.predict(model, test.drop(columns=table.target))
    return {"loss": table.loss(test, predicted_in(reply)), "seconds": seconds}


def summary(ratios: pd.Series) -> str:
    """The geometric mean over the tables, with its standard error."""
    logs = np.log(ratios.dropna())
    inner = logs.sort_values().iloc[1:-1]
    return (
        f"{np.exp(logs.mean()):.3f} ± {logs.sem():.3f}, or {np.exp(inner.mean()):.3f} without the "
        f"best and the worst; better on {(logs < 0).sum()} of {len(logs)}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help="only those whose names hold one of these")
    parser.add_argument("--effort", choices=["quick", "normal", "best"], default="normal")
    parser.add_argument("--kept-aside", action="store_true", help="for the final figures only")
    parser.add_argument("--splits", type=int, default=1)
    options = parser.parse_args()
    tables = KEPT_ASIDE if options.kept_aside else DEVELOPMENT
    wanted = [it for it in tables if any(part in it.source for part in options.tables or [""])]
    with TemporaryDirectory() as folder, Server(Path(folder)) as server:
        found = {
            (table.source, split): measure(server, table, split, options.effort)
            for table in wanted
            for split in range(options.splits)
        }
    own = pd.DataFrame(found).T.rename_axis(["table", "split"])
    peers = recorded().unstack("peer").reindex(own.index)
    ratios = peers["loss"].rdiv(own["loss"], axis=0).reindex(columns=list(PEERS))
    ratios = np.exp(np.log(ratios).groupby("table", sort=False).mean())
    means = own.groupby("table", sort=False).mean()

    print("| Table | Loss | To CatBoost's | To AutoGluon's | Seconds |\n|---|--:|--:|--:|--:|")
    for name, (loss, seconds) in means.iterrows():
        shares = " | ".join(f"{ratio:.3f}".replace("nan", "") for ratio in ratios.loc[name])
        print(f"| {name} | {loss:,.5g} | {shares} | {seconds:.1f} |")
    for peer in ratios.dropna(axis=1, how="all"):
        theirs = peers["seconds", peer].dropna()
        times = f"{own['seconds'][theirs.index].sum():.1f} s against {theirs.sum():.0f} s"
        print(f"\nTo {peer}: {summary(ratios[peer])}; {times}.")


if __name__ == "__main__":
    main()
