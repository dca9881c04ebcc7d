"""Prints how far default jobs' reports can be believed, as Markdown tables.

.venv/checks/bin/python -m checks.honesty [SEED ...]
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from checks.honesty.cases import all_cases
from checks.honesty.trial import Outcome, run
from checks.server import Server


def summary(kind: str, outcomes: list[Outcome]) -> str:
    numbers = [one for one in outcomes if one.coverage is not None]
    figures = [
        len(outcomes),
        sum(one.is_close for one in outcomes),
        f"{sum(one.covers for one in numbers)} of {len(numbers)}",
        sum(one.is_close and one.covers for one in outcomes),
        sum(one.is_falsely_sound for one in outcomes),
        sum(not one.has_the_leak_right for one in outcomes),
    ]
    return f"| {kind} | {' | '.join(map(str, figures))} |"


def main() -> None:
    outcomes = []
    print("| Table | Reported ÷ true loss | Coverage | Findings |\n|---|--:|--:|---|")
    with TemporaryDirectory() as folder, Server(Path(folder)) as server:
        for seed in map(int, sys.argv[1:] or ["0"]):
            for name, case in all_cases(seed):
                outcomes.append(one := run(server, case))
                coverage = "" if one.coverage is None else f"{one.coverage:.1%}"
                print(f"| {name} | {one.ratio:.2f} | {coverage} | {' '.join(one.findings)} |")
    print("\n| Kind | Jobs | Loss within a quarter | Intervals cover 84–96% ", end="")
    print("| Both | `sound`, but off by half | Leaks missed or imagined |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for kind in dict.fromkeys(one.case.kind for one in outcomes):
        print(summary(kind.capitalize(), [one for one in outcomes if one.case.kind == kind]))
    print(summary("**All**", outcomes))


if __name__ == "__main__":
    main()
