"""`kill -9` at random moments, under clients that upload, train, cancel, import and delete."""

import random
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

from checks.server import Server, reference
from checks.soak.installation import Figures, Installation, Run
from checks.soak.ledger import Ledger, fit_line

CLIENTS = 4


def keep_busy(ledger: Ledger, client: int, draw: random.Random, done: Event) -> None:
    while not done.is_set():
        rows = draw.choice([20, 20, 500, 20_000])
        dataset = ledger.upload(rows, slope=draw.randrange(1, 1000))
        steps = draw.choice([0, 0, 30_000]) if rows == 20 else 0
        request = fit_line(dataset, f"model{draw.randrange(3)}", steps)
        job = ledger.train(request | {"promote": draw.random() < 0.3}, cancel=draw.random() < 0.1)
        if job["status"] == "succeeded":
            ledger.check_prediction(reference(job["model"]), ledger.slope_of(job))
            ledger.point(f"client{client}", job)
            if draw.random() < 0.2:
                ledger.import_copy(job)
        if draw.random() < 0.3:
            ledger.delete(dataset)
        time.sleep(draw.uniform(0, 0.1))


def kill_while_starting(server: Server, draw: random.Random) -> None:
    command = [*server.command, "--listen", "127.0.0.1:0"]
    with server.log.open("ab") as log:
        process = subprocess.Popen(command, env=server.env, stdout=log, stderr=log)
    time.sleep(draw.uniform(0, 0.03))
    process.kill()
    process.wait()


def endure(run: Run, is_fleet: bool) -> Figures:
    kills, done = run.count(200, least=5), Event()
    with Installation(run.folder, is_fleet) as fitd, ThreadPoolExecutor(CLIENTS) as pool:
        # No job may be given up on for its bad luck here.
        server = fitd.add("--max-attempts", "1000", "--lease", "2")
        ledger = Ledger(fitd)
        clients = [
            pool.submit(keep_busy, ledger, client, random.Random(run.random.random()), done)
            for client in range(CLIENTS)
        ]
        try:
            for kill in range(kills):
                time.sleep(run.random.uniform(0, 0.4))
                fitd.kill(server)
                if kill % 5 == 0:
                    kill_while_starting(server, run.random)
                fitd.revive(server)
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
            folders = {folder.name for folder in (server.data_dir / "datasets").iterdir()}
            assert folders == ledger.lines.keys() - ledger.deleted, "orphans were left"


def on_sqlite(run: Run) -> Figures:
    return endure(run, is_fleet=False)


def on_postgres(run: Run) -> Figures:
    return endure(run, is_fleet=True)
