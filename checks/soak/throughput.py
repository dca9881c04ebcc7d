"""How fast one PostgreSQL queue feeds 100 workers."""

import time
from datetime import datetime

from checks.server import Json
from checks.soak.installation import Figures, Installation, Run, eventually, sql
from checks.soak.ledger import fit_line, line

PROCESSES, WORKERS_EACH = 4, 25


def rate(jobs: list[Json], moment: str) -> float:
    """Jobs a second, without the first and the last tenth, when workers start and run dry."""
    times = sorted(datetime.fromisoformat(job[moment]).timestamp() for job in jobs)
    middle = times[len(times) // 10 : -len(times) // 10]
    return (len(middle) - 1) / (middle[-1] - middle[0])


def drain(fitd: Installation, count: int, *options: str) -> list[Json]:
    """Fills the queue, and only then starts the workers."""
    front = fitd.add("--workers", "0")
    dataset = front.upload(line(20, 2))
    for job in range(count):
        request = fit_line(dataset, f"model{job % 100}") | {"validation": {"method": "none"}}
        front.call("POST", "/v1/jobs", json=request)
    for _ in range(PROCESSES):
        fitd.add("--workers", str(WORKERS_EACH), "--threads", "1", *options)
    idle = [f'fitd_queue_depth{{status="{status}"}} 0\n' for status in ("queued", "running")]
    eventually(lambda: all(text in front.request("GET", "/metrics").text for text in idle), 0.2)
    fitd.kill(front)
    jobs = fitd.items("/v1/jobs")
    assert len(jobs) == count and all(job["attempts"] == 1 for job in jobs)
    return jobs


def idle_transactions_per_second(fitd: Installation, seconds: float) -> float:
    query = f"SELECT xact_commit FROM pg_stat_database WHERE datname = '{fitd.name}'"
    # PostgreSQL's counters lag by a second.
    time.sleep(min(seconds, 2))
    before, started = int(sql(query)), time.monotonic()
    time.sleep(seconds)
    return (int(sql(query)) - before) / (time.monotonic() - started) / len(fitd.servers)


def of_queue(run: Run) -> Figures:
    count = run.count(2000, least=60)
    with Installation(run.folder, True) as fitd:
        # These workers refuse every job as soon as they have opened its table.
        jobs = drain(fitd, count, "--memory-limit", "1KiB")
        assert all(job["error"]["code"] == "memory_limit" for job in jobs)
        yield "Jobs handed out, and ended without a fit", f"{rate(jobs, 'started_at'):,.0f} /s"
    with Installation(run.folder, True) as fitd:
        jobs = drain(fitd, count)
        assert all(job["status"] == "succeeded" for job in jobs)
        yield "Tiny jobs trained, with their models stored", f"{rate(jobs, 'finished_at'):,.0f} /s"
        idle = idle_transactions_per_second(fitd, seconds=max(1, 5 * run.size))
        yield "Transactions of an idle process", f"{idle:.0f} /s"
