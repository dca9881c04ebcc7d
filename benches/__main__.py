"""Measures fitd beside its peers on fresh data, and prints a Markdown table."""

import argparse
import os
import re
import secrets
import sys
import time
import traceback
import warnings
from fnmatch import fnmatch
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benches import (
    anomalies,
    auto,
    forecasts,
    imports,
    monitoring,
    python_package,
    recommendations,
    serving,
    training,
    uploads,
    whole_server,
)
from benches.measure import Row, Run
from benches.results import HEADER, Result
from checks.server import ROOT

ROWS = [
    *training.rows(),
    *auto.rows(),
    *anomalies.rows(),
    *forecasts.rows(),
    *recommendations.rows(),
    *uploads.rows(),
    *imports.rows(),
    *python_package.rows(),
    *serving.rows(),
    *monitoring.rows(),
    *whole_server.rows(),
]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="benches/run", description=__doc__)
    parser.add_argument("rows", nargs="*", default=["listed"], help="names, patterns or groups")
    parser.add_argument("--list", action="store_true", help="print each row's name and groups")
    parser.add_argument("--scale", type=float, default=1, help="a share of the full sizes")
    parser.add_argument("--no-peers", action="store_true", help="time only fitd, where possible")
    parser.add_argument("--seed", type=int, help="draw the same data as an earlier run")
    parser.add_argument("--output", type=Path, help="also write the table to this file")
    options = parser.parse_args()
    for wanted in options.rows:
        if not any(matches(row, wanted) for row in ROWS):
            parser.error(f"no row or group is named {wanted}; --list shows them")
    return options


def matches(row: Row, wanted: str) -> bool:
    return wanted in row.groups or fnmatch(row.name, wanted)


def hardware() -> str:
    found = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{len(os.sched_getaffinity(0))} cores of {found[1] if found else 'an unknown CPU'}"


def lines_of(row: Row, options: argparse.Namespace, seed: int) -> list[str]:
    # Under target/, since the system's temporary folder may be in memory, where a sync is free.
    (ROOT / "target").mkdir(exist_ok=True)
    with TemporaryDirectory(prefix="bench-", dir=ROOT / "target") as folder:
        patience = 3 if "listed" in row.groups else 1
        random = np.random.default_rng([seed, *row.name.encode()])
        found = row.measure(Run(options.scale, random, Path(folder), patience, options.no_peers))
    results = {"": found} if isinstance(found, Result) else found
    return [result.line(row.name + suffix) for suffix, result in results.items()]


def main() -> int:
    options = parse_arguments()
    if options.list:
        print("\n".join(f"{row.name:24} {' '.join(row.groups)}" for row in ROWS))
        return 0
    # Peers warn when they are stopped after a set number of steps, as they are here on purpose.
    warnings.simplefilter("ignore")
    seed = secrets.randbits(32) if options.seed is None else options.seed
    lines: list[str] = []
    failed, start = False, time.monotonic()

    def emit(*more: str) -> None:
        lines.extend(more)
        print("\n".join(more), flush=True)
        if options.output:
            options.output.write_text("\n".join(lines) + "\n")

    emit(HEADER)
    for row in ROWS:
        if any(matches(row, wanted) for wanted in options.rows):
            try:
                emit(*lines_of(row, options, seed))
            except Exception:
                traceback.print_exc(limit=-2)
                emit(f"| {row.name} | **failed** | | | | | | | |")
                failed = True
    taken = time.monotonic() - start
    emit("", f"{hardware()}; scale {options.scale:g}; seed {seed}; {taken:.0f} s in all.")
    return int(failed)


sys.exit(main())
