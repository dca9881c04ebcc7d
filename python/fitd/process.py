"""A server that this program starts, and that ends with it."""

import os
import re
import shutil
import subprocess
import tempfile
import weakref
from collections.abc import Mapping
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import IO, Any

from fitd.errors import unreachable

# A server gives its requests 20 s to finish.
STOP_TIMEOUT_S = 25
# These would lead a local server to other storage than its folder, or lock the folder for good.
NOT_INHERITED = ("FITD_DATABASE_URL", "FITD_BLOB_URL", "FITD_ADMIN_KEY")


def find_binary() -> str:
    """`FITD_BIN`, or the command that was installed with this package, or the one on `PATH`."""
    if named := os.environ.get("FITD_BIN"):
        return named
    with suppress(metadata.PackageNotFoundError):
        for file in metadata.files("fitd") or []:
            if file.name in ("fitd", "fitd.exe") and Path(file.locate()).is_file():
                return str(file.locate())
    if found := shutil.which("fitd"):
        return found
    raise FileNotFoundError("The fitd command is not installed. Name it in FITD_BIN.")


def _flags(options: Mapping[str, Any]) -> list[str]:
    flags = []
    for name, given in options.items():
        flag = "--" + name.replace("_", "-")
        for value in given if isinstance(given, list | tuple) else [given]:
            if value is not None and value is not False:
                flags.append(flag if value is True else f"{flag}={value}")
    return flags


class ServerProcess:
    """`fitd serve` on a free port. Without a folder, it uses one that is removed at its end."""

    def __init__(
        self, folder: Path | None, options: Mapping[str, Any], admin_key: str | None = None
    ) -> None:
        binary = find_binary()
        data_dir = folder or Path(tempfile.mkdtemp(prefix="fitd-"))
        settings = {"listen": "127.0.0.1:0", "log": "warn", **options, "data_dir": data_dir}
        env = {name: value for name, value in os.environ.items() if name not in NOT_INHERITED}
        env["FITD_STOP_WITH_STDIN"] = "true"
        if admin_key:
            env["FITD_ADMIN_KEY"] = admin_key
        self._owner = os.getpid()
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._process = subprocess.Popen(
            [binary, "serve", *_flags(settings)],
            env=env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            # Ctrl-C goes to a whole group of processes, and is meant only for the running job.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        scratch = None if folder else data_dir
        # This also runs when the server is no longer referred to, and as Python exits.
        self.stop = weakref.finalize(self, _stop, self._process, self._owner, self._log, scratch)
        try:
            self.url = self._await_address()
        except BaseException:
            self.stop()
            raise

    def _await_address(self) -> str:
        for line in self._process.stdout or []:
            if found := re.search(rb"listening on (http://\S+)", line):
                return found[1].decode()
            # A server that is offered to the network makes a key, and shows it only this once.
            print(line.decode(), end="")
        self._process.wait()
        raise unreachable(f"The local server did not start. {self._last_words()}")

    def _last_words(self) -> str:
        self._log.seek(0)
        return self._log.read()[-2000:].decode(errors="replace").strip()

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def is_running(self) -> bool:
        # A forked process cannot ask about its parent's child.
        return self.stop.alive and (os.getpid() != self._owner or self._process.poll() is None)

    def check_running(self) -> None:
        if not self.stop.alive:
            raise unreachable("This local server has been closed. `fitd.local()` starts another.")
        if not self.is_running:
            status = self._process.returncode
            raise unreachable(f"The local server ended with status {status}. {self._last_words()}")


def _stop(
    process: "subprocess.Popen[bytes]", owner: int, log: IO[bytes], scratch: Path | None
) -> None:
    if os.getpid() != owner:
        return
    with process, log:
        try:
            if os.name == "posix":
                # Closing its input is not enough while a forked process still holds the pipe.
                process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.communicate(timeout=STOP_TIMEOUT_S)
        finally:
            process.kill()
    if scratch:
        shutil.rmtree(scratch, ignore_errors=True)
