"""Processes on one installation, and a client that gets its answer whatever happens to them."""

import os
import random
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from secrets import token_hex
from typing import Any, Self

import requests

from checks.server import Json, Server, all_items

Figures = Iterator[tuple[str, str]]

# It only turns a hang into a failure.
PATIENCE_S = 180


@dataclass
class Run:
    folder: Path
    size: float
    random: random.Random

    def count(self, full: int, least: int) -> int:
        return max(least, round(full * self.size))


def sql(statement: str) -> str:
    command = ["psql", os.environ["FITD_TEST_DATABASE_URL"], "-XAtqc", statement]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def eventually(condition: Callable[[], object], pause_s: float = 0.01) -> float:
    """The seconds until `condition` held."""
    started = time.monotonic()
    while not condition():
        assert time.monotonic() - started < PATIENCE_S, "it never happened"
        time.sleep(pause_s)
    return time.monotonic() - started


class Installation:
    """On SQLite, or on the PostgreSQL and S3 of `checks/backends.sh`. It kills what it started."""

    def __init__(self, folder: Path, is_fleet: bool) -> None:
        self.name = f"soak_{token_hex(6)}"
        self.folder, self.key = folder / self.name, token_hex(16)
        self.servers: list[Server] = []
        self.project = "default"
        self.answers = self.retries = 0
        self.urls: list[str] = []
        self.running = ExitStack()
        if is_fleet:
            sql(f"CREATE DATABASE {self.name}")
            database = os.environ["FITD_TEST_DATABASE_URL"].rsplit("/", 1)[0]
            self.urls = ["--database-url", f"{database}/{self.name}"]
            self.urls += ["--blob-url", f"{os.environ['FITD_TEST_BLOB_URL']}/{self.name}"]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.running.close()

    def add(self, *options: str) -> Server:
        return self.adopt(Server(self.folder / token_hex(4), *self.urls, *options, key=self.key))

    def adopt(self, server: Server) -> Server:
        server.start()
        self.running.callback(server.kill)
        self.servers.append(server)
        return server

    def kill(self, server: Server) -> None:
        self.servers.remove(server)
        server.kill()

    def revive(self, server: Server) -> None:
        """On a new port, since another program may have taken the old one."""
        server.url = "http://127.0.0.1:0"
        server.start()
        self.servers.append(server)

    def insist(self, method: str, path: str, **options: Any) -> requests.Response:
        """Repeats the request, under one Idempotency-Key, until some server answers it."""
        headers = {"Authorization": f"Bearer {self.key}", "Idempotency-Key": token_hex(16)}
        headers["Fitd-Project"] = self.project
        deadline = time.monotonic() + PATIENCE_S
        while time.monotonic() < deadline:
            if urls := [server.url for server in self.servers]:
                try:
                    with requests.Session() as session:
                        session.trust_env = False
                        url = random.choice(urls) + path
                        reply = session.request(method, url, headers=headers, timeout=20, **options)
                    if reply.status_code not in (429, 503):
                        self.answers += 1
                        return reply
                except requests.RequestException:
                    pass
                self.retries += 1
            time.sleep(0.02)
        raise AssertionError(f"Nobody answered {method} {path}")

    def call(self, method: str, path: str, **options: Any) -> Any:
        reply = self.insist(method, path, **options)
        assert reply.ok, f"{method} {path}: {reply.text}"
        return reply.json() if reply.content else None

    def items(self, path: str) -> list[Json]:
        return all_items(self.call, path)

    def ending_of(self, job: Json) -> Json:
        deadline = time.monotonic() + PATIENCE_S
        while job["status"] in ("queued", "running"):
            assert time.monotonic() < deadline, f"stuck: {job}"
            job = self.call("GET", f"/v1/jobs/{job['id']}?wait=5")
        return job
