"""Three processes on PostgreSQL and S3: under faults, and passing on news."""

import os
import signal
import subprocess
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import cycle

from checks.server import Json, Server
from checks.soak.installation import Figures, Installation, Run, eventually
from checks.soak.ledger import Ledger, fit_line, line

LEASE_S = 2
# No job may be given up on for its bad luck here.
OPTIONS = ["--lease", str(LEASE_S), "--max-attempts", "1000", "--threads", "1"]
JOBS_PER_FAULT = 40
WRITERS = 4
FAULTS = ["kill", "pause", "database restart", *["kill", "pause"] * 5, "database crash"]


def inflict(fault: str, fitd: Installation, victim: Server) -> None:
    if fault == "kill":
        fitd.kill(victim)
        # As when a pod is replaced: a new folder, so its jobs move only when their leases end.
        fitd.add(*OPTIONS)
    elif fault == "pause":
        victim.process.send_signal(signal.SIGSTOP)
        time.sleep(LEASE_S + 1.5)
        victim.process.send_signal(signal.SIGCONT)
    else:
        mode = "immediate" if fault == "database crash" else "fast"
        subprocess.run([os.environ["FITD_TEST_PG_CTL"], "restart", "--mode", mode], check=True)


def extend_log(ledger: Ledger, writer: str) -> None:
    for _ in range(3):
        ledger.extend_log(writer)


def under_faults(run: Run) -> Figures:
    jobs = run.count(1000, least=30)
    rounds = max(3, jobs // JOBS_PER_FAULT)
    faults = [fault for fault, _ in zip(cycle(FAULTS), range(rounds))]
    with Installation(run.folder, True) as fitd, ThreadPoolExecutor(JOBS_PER_FAULT) as pool:
        for _ in range(3):
            fitd.add(*OPTIONS)
        ledger = Ledger(fitd)
        ledger.start_log()
        datasets = [ledger.upload(20, slope) for slope in range(1, 11)]
        earlier: list[Future[Json]] = []
        for at, fault in enumerate(faults):
            requests = [
                fit_line(run.random.choice(datasets), f"model{job % 5}", steps=30_000)
                for job in range(at, jobs, rounds)
            ]
            writers = [pool.submit(extend_log, ledger, f"writer{n}") for n in range(WRITERS)]
            batch = [pool.submit(ledger.train, request) for request in requests]
            time.sleep(run.random.uniform(0.1, 0.5))
            inflict(fault, fitd, run.random.choice(fitd.servers))
            for writer in writers:
                writer.result()
            for job in earlier:
                job.result()
            earlier = batch
        for job in earlier:
            job.result()
        assert len(ledger.jobs) == jobs
        yield "Faults", ", ".join(f"{fault} × {faults.count(fault)}" for fault in sorted({*faults}))
        yield from ledger.audit()


def delays(here: Server, there: Server, dataset: Json, name: str) -> Iterator[tuple[str, float]]:
    """Changes things `here`, and times until `there`, the only worker, shows each."""

    def answer(model: str, **options: Json) -> Json:
        path = f"/v1/models/{model}/predict"
        return there.request("POST", path, json={"x": 1}, **options).json()

    def ended_attempts() -> int:
        return there.log.read_text().count("attempt ended")

    ended = ended_attempts()
    job = here.call("POST", "/v1/jobs?wait=60", json=fit_line(dataset, name))
    assert job["status"] == "succeeded" and answer(name)["version"] == 1
    file = here.call("GET", f"/v1/models/{name}/export")
    here.call("POST", "/v1/models/import", json=file)
    yield "A new version", eventually(lambda: answer(f"{name}@latest")["version"] == 2)
    here.call("PUT", f"/v1/models/{name}/aliases/default", json={"version": 2})
    yield "An alias", eventually(lambda: answer(name)["version"] == 2)
    here.call("DELETE", f"/v1/models/{name}@1")
    yield "A deletion", eventually(lambda: answer(f"{name}@1").get("status") == 404)

    key = here.call("POST", "/v1/keys", json={"name": name, "scope": "predict"})
    headers = {"Authorization": f"Bearer {key['key']}"}
    yield "A new key", eventually(lambda: "predictions" in answer(name, headers=headers))
    here.call("DELETE", f"/v1/keys/{key['id']}")
    yield "A revoked key", eventually(lambda: answer(name, headers=headers).get("status") == 401)

    job = here.call("POST", "/v1/jobs", json=fit_line(dataset, name, steps=100_000_000))
    path = f"/v1/jobs/{job['id']}"
    with here.request("GET", f"{path}/events", stream=True) as events:
        lines, started = events.iter_lines(chunk_size=1), time.monotonic()
        next(text for text in lines if b'"stage":"fitting"' in text)
        yield "A job's start, and then its progress as an event", time.monotonic() - started
    here.call("POST", f"{path}/cancel")
    yield "A cancellation, until the fit stops", eventually(lambda: ended_attempts() == ended + 2)


def news(run: Run) -> Figures:
    seconds = defaultdict(list)
    with Installation(run.folder, True) as fitd:
        here, there = fitd.add("--workers", "0"), fitd.add("--threads", "1")
        dataset = here.upload(line(20, 2))
        for at in range(run.count(10, least=1)):
            for what, delay in delays(here, there, dataset, f"model{at}"):
                seconds[what].append(delay)
    for what, all_seconds in seconds.items():
        yield what, f"at most {max(all_seconds):.2f} s"
