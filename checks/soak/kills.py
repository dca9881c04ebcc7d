"""`kill -9` at random moments, under clients that upload, extend, train and delete."""

import random
import subprocess
import time
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from threading import Event

from checks.server import BINARY, Server, reference
from checks.soak.installation import Figures, Installation, Run, eventually
from checks.soak.ledger import Ledger, fit_line

CLIENTS = 4


def keep_busy(ledger: Ledger, client: int, draw: random.Random, done: Event) -> None:
    while not done.is_set():
        ledger.extend_log(f"client{client}")
        rows = draw.choice([20, 20, 500, 5000])
        dataset = ledger.upload(rows, slope=draw.randrange(1, 1000))
        steps = draw.choice([0, 0, 10_000]) if rows == 20 else 0
        request = fit_line(dataset, f"model{draw.randrange(3)}", steps)
        job = ledger.train(request | {"promote": draw.random() < 0.3}, cancel=draw.random() < 0.1)
        if job["status"] == "succeeded":
            ledger.check_prediction(reference(job["model"]), ledger.slope_of(job))
            ledger.point(f"client{client}", job)
            if draw.random() < 0.2:
                ledger.import_copy(job)
        if draw.random() < 0.3:
            ledger.delete(dataset)


def let_work(fitd: Installation, clients: list[Future[None]], draw: random.Random) -> None:
    """Counts answers and not time, so that a slow machine does as much between two kills."""
    enough = fitd.answers + draw.randrange(30)
    eventually(lambda: fitd.answers >= enough or any(client.done() for client in clients))
    time.sleep(draw.uniform(0, 0.05))


def kill_while_starting(server: Server, draw: random.Random) -> None:
    command = [*server.command, "--listen", "127.0.0.1:0"]
    with server.log.open("ab") as log:
        process = subprocess.Popen(command, env=server.env, stdout=log, stderr=log)
    time.sleep(draw.uniform(0, 0.03))
    process.kill()
    process.wait()


def check_backup(server: Server, ledger: Ledger, folder: Path) -> None:
    """A backup under load must hold all that was acknowledged before it, and be whole."""
    earlier = dict(ledger.jobs)
    command = [str(BINARY), "backup", str(folder / "data"), "--data-dir", str(server.data_dir)]
    subprocess.run([*command, *ledger.fitd.urls], env=server.env, check=True, capture_output=True)
    with Installation(folder, is_fleet=False) as restored:
        restored.adopt(Server(folder, key=restored.key))
        jobs = {job["id"]: restored.ending_of(job) for job in restored.items("/v1/jobs")}
        assert all(jobs[job] == earlier[job] for job in earlier)
        assert all(job["status"] != "failed" for job in jobs.values())
        made = {
            reference(job["model"]): job["id"] for job in jobs.values() if job["model"]["version"]
        }
        versions = Ledger(restored).stored_versions()
        assert made == {version: job for version, job in versions.items() if job}
        for dataset in restored.items("/v1/datasets"):
            assert restored.insist("GET", f"/v1/datasets/{dataset['id']}/file").ok
            assert restored.insist("GET", f"/v1/datasets/{dataset['id']}/rows").ok


def endure(run: Run, is_fleet: bool) -> Figures:
    kills, done = run.count(200, least=5), Event()
    with Installation(run.folder, is_fleet) as fitd, ThreadPoolExecutor(CLIENTS) as pool:
        # No job may be given up on for its bad luck here.
        server = fitd.add("--max-attempts", "1000", "--lease", "2")
        ledger = Ledger(fitd)
        ledger.start_log()
        clients = [
            pool.submit(keep_busy, ledger, client, random.Random(run.random.random()), done)
            for client in range(CLIENTS)
        ]
        try:
            for kill in range(kills):
                let_work(fitd, clients, run.random)
                fitd.kill(server)
                if kill % 5 == 0:
                    kill_while_starting(server, run.random)
                fitd.revive(server)
                if kill == kills // 4:
                    check_backup(server, ledger, run.folder / "backup")
        finally:
            done.set()
        for client in clients:
            client.result()
        fitd.kill(server)
        fitd.revive(server)
        yield "Kills under load; more while starting", f"{kills}; {len(range(0, kills, 5))}"
        yield from ledger.audit()
        assert len(list((server.data_dir / "run").glob("process_*"))) == 1, "scratch was left"
        if not is_fleet:
            for dataset in ledger.logs.values():
                fitd.call("DELETE", f"/v1/datasets/{dataset}")
            kept = ledger.lines.keys() - ledger.deleted
            folders = (server.data_dir / "datasets").iterdir
            eventually(lambda: {folder.name for folder in folders()} == kept, pause_s=0.2)


def on_sqlite(run: Run) -> Figures:
    return endure(run, is_fleet=False)


def on_postgres(run: Run) -> Figures:
    return endure(run, is_fleet=True)
