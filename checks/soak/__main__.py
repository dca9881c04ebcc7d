"""Runs the parts of the soak, and prints their figures. A broken promise is an AssertionError."""

import argparse
import random
import shutil
import tempfile
import time
from pathlib import Path

from checks.soak import fleet, kills, memory, routes, schedules, throughput
from checks.soak.installation import Run

PARTS = {
    "kills-sqlite": kills.on_sqlite,
    "kills-postgres": kills.on_postgres,
    "schedules-sqlite": schedules.on_sqlite,
    "schedules-postgres": schedules.on_postgres,
    "fleet": fleet.under_faults,
    "news": fleet.news,
    "queue": throughput.of_queue,
    "large": memory.large_table,
    "estimates": memory.estimates,
    "routes": routes.sweep,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="checks/soak/run", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}")
    parser.add_argument("--size", type=float, default=1.0, help="a fraction of the full size")
    parser.add_argument("--seed", type=int, default=random.randrange(1 << 32))
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")
    print(f"size {options.size}, seed {options.seed}")
    for name in options.parts or PARTS:
        folder, started = Path(tempfile.mkdtemp(prefix=f"fitd-{name}-")), time.monotonic()
        print(f"\n{name} (a failure leaves its logs in {folder})", flush=True)
        for what, figure in PARTS[name](Run(folder, options.size, random.Random(options.seed))):
            print(f"| {what} | {figure} |", flush=True)
        shutil.rmtree(folder)
        print(f"passed in {time.monotonic() - started:.0f} s")


if __name__ == "__main__":
    main()
