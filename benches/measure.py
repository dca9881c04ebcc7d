"""Clocks and memory gauges, which treat fitd and its peers alike."""

import multiprocessing
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import numpy as np

from benches.results import Measure, Result
from checks.server import Server, memory_mb

T = TypeVar("T")


def timed(work: Callable[[], T]) -> tuple[float, T]:
    start = time.perf_counter()
    outcome = work()
    return time.perf_counter() - start, outcome


@dataclass(frozen=True)
class Run:
    """What a row is given."""

    scale: float
    random: np.random.Generator
    # An empty folder, removed after the row.
    folder: Path
    # Work gets a third go only if two took less than this many seconds.
    patience: float
    skips_peers: bool = False

    def rows(self, full: int, least: int = 1000) -> int:
        return min(full, max(least, round(full * self.scale)))

    def best_of(self, timed_work: Callable[[], tuple[float, T]]) -> tuple[float, T]:
        """The least time of several goes, and the last outcome."""
        times: list[float] = []
        while True:
            seconds, outcome = timed_work()
            times.append(seconds)
            if len(times) >= self.goes(sum(times)):
                return min(times), outcome
            del outcome

    def best_time(self, work: Callable[[], T]) -> tuple[float, T]:
        return self.best_of(partial(timed, work))

    def goes(self, spent: float) -> int:
        """A first go also loads code and data, so it stands alone only if it dwarfs that."""
        if spent < 0.3:
            return 10
        return 3 if spent <= self.patience else 2 if spent <= 10 else 1

    @contextmanager
    def server(self, launcher: Sequence[str] = ()) -> Iterator[Server]:
        with (
            TemporaryDirectory(dir=self.folder) as folder,
            Server(Path(folder), "--max-upload", "20GB", launcher=launcher) as server,
        ):
            yield server


@dataclass(frozen=True)
class Row:
    name: str
    groups: tuple[str, ...]
    measure: Callable[[Run], Result | dict[str, Result]]


def restart(server: Server) -> float:
    """Gives the seconds that starting took. It also sets the peak of memory back."""
    server.stop()
    return timed(server.start)[0]


@dataclass(frozen=True)
class Trial:
    """A peer's work, ready to be timed."""

    work: Callable[[], Any]
    quality: Callable[[Any], float]
    input_bytes: int


def time_peer(run: Run, who: str, prepare: Callable[[], Trial], limit: float) -> Measure:
    """Times a peer in a process of its own, so that no library's threads or memory reach another.

    Its memory is its input and what the work adds; the interpreter is not counted. It is stopped
    if its first go takes over `limit` seconds.
    """
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()

    def child() -> None:
        trial = prepare()
        Path("/proc/self/clear_refs").write_text("5")
        before = memory_mb(os.getpid(), "VmRSS")

        def go() -> tuple[float, Any]:
            taken = timed(trial.work)
            theirs.send(None)
            return taken

        theirs.send(None)
        seconds, outcome = run.best_of(go)
        memory = memory_mb(os.getpid()) - before + trial.input_bytes / 1e6
        theirs.send(Measure(who, seconds, trial.quality(outcome), memory))

    process = context.Process(target=child)
    process.start()
    theirs.close()
    try:
        ours.recv()
        if not ours.poll(limit):
            return Measure(who, limit, stopped=True)
        while (measure := ours.recv()) is None:
            pass
        return measure
    except EOFError:
        raise RuntimeError(f"{who} failed") from None
    finally:
        process.kill()
        process.join()


def time_peers(run: Run, peers: dict[str, Callable[[], Trial]]) -> list[Measure]:
    """Only the fastest counts, so one that is well behind an earlier one is not waited for."""
    if run.skips_peers:
        return []
    measures: list[Measure] = []
    for who, prepare in peers.items():
        best = min((measure.value for measure in measures), default=60)
        measures.append(time_peer(run, who, prepare, limit=1.3 * best + 1))
    return measures
