"""The command line client, against a real server."""

import json
import os
import pty
import signal
import socket
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
from pytest import approx

from checks import sounds
from checks.server import BINARY, DATA, HOUSES, NEW_HOUSES, Server

LINEAR = ["--target", "price", "--algorithm", "linear"]


def succeed(server: Server, *arguments: object, **options) -> str:
    done = server.cli(*arguments, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def start(server: Server, *arguments: object, **options) -> subprocess.Popen[bytes]:
    command = [str(BINARY), *map(str, arguments)]
    return subprocess.Popen(command, env=server.client_environment(), **options)


def on_a_terminal(server: Server, *arguments: object) -> str:
    """What the command writes to standard output when that is a terminal."""
    ours, theirs = pty.openpty()
    shown = b""
    # Linux reports the end of a terminal as an error.
    with start(server, *arguments, stdout=theirs), suppress(OSError):
        os.close(theirs)
        while chunk := os.read(ours, 65536):
            shown += chunk
    os.close(ours)
    return shown.decode()


@pytest.fixture(scope="module")
def price(server: Server) -> str:
    return server.train(HOUSES, target="price", algorithm="linear")["name"]


def test_the_main_job_survives_a_restart(empty_server: Server) -> None:
    report = succeed(empty_server, "train", DATA / "course/ex1data2.txt", "--target", "c3")
    assert "fitd predict ex1data2-c3 FILE" in report
    assert "baseline" in report
    predict = ["predict", "ex1data2-c3", "-", "--json"]
    before = succeed(empty_server, *predict, input="c1,c2\n1650,3\n")
    assert json.loads(before)["predictions"] == approx([293_081], rel=0.1)
    empty_server.stop()
    empty_server.start()
    assert succeed(empty_server, *predict, input="c1,c2\n1650,3\n") == before


def test_a_second_version_waits_to_be_promoted(server: Server) -> None:
    def served() -> int:
        return json.loads(succeed(server, "predict", "again", NEW_HOUSES, "--json"))["version"]

    succeed(server, "train", HOUSES, *LINEAR, "--model", "again")
    report = succeed(server, "train", HOUSES, *LINEAR, "--model", "again", "--degree", 2)
    assert "fitd models promote again@2" in report
    assert served() == 1
    succeed(server, "models", "promote", "again@2")
    assert served() == 2


def test_a_refusal_gives_its_detail_and_a_failing_status(server: Server) -> None:
    done = server.cli("train", HOUSES, "--target", "prise")
    assert (done.returncode, done.stdout) == (1, "")
    assert "Did you mean `price`?" in done.stderr
    done = server.cli("models", "show", "absent", "--json")
    assert (done.returncode, json.loads(done.stderr)["code"]) == (1, "not_found")


def test_a_failed_job_fails_the_command(server: Server) -> None:
    steps = ["-p", "solver=gradient_descent", "-p", "learning_rate=100"]
    done = server.cli("train", HOUSES, *LINEAR, *steps)
    assert done.returncode == 1
    assert "learning_rate" in done.stderr


def test_a_server_that_is_away_is_named(server: Server) -> None:
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unanswered.getsockname()[1]}"
        done = server.cli("models", "--url", address)
    assert done.returncode == 1
    assert address in done.stderr


def test_a_large_upload_without_a_key_is_told_why(keyed_server: Server, tmp_path: Path) -> None:
    (tmp_path / "large.csv").write_bytes(b"x,y\n" + b"1,2\n" * 10_000_000)
    done = keyed_server.cli("train", tmp_path / "large.csv", "-t", "y", "--key", "wrong", "--json")
    assert json.loads(done.stderr).get("code") == "unauthorized", done.stderr


def test_ctrl_c_cancels_the_job(empty_server: Server) -> None:
    endless = ["solver=gradient_descent", "tolerance=0", "max_iterations=100000000"]
    with start(empty_server, "train", HOUSES, *LINEAR, *(f"-p{one}" for one in endless)) as client:
        while not (jobs := empty_server.call("GET", "/v1/jobs")["items"]):
            assert client.poll() is None
            time.sleep(0.02)
        client.send_signal(signal.SIGINT)
        assert client.wait(timeout=30) == 130
    assert empty_server.finish(jobs[0])["status"] == "cancelled"


def many_houses(file: Path, copies: int, last_line: bytes = b"") -> Path:
    header, rows = HOUSES.read_bytes().split(b"\n", 1)
    file.write_bytes(header + b"\n" + rows * copies + last_line)
    return file


def test_a_large_file_streams_both_ways(server: Server, price: str, tmp_path: Path) -> None:
    rows, scored = many_houses(tmp_path / "rows.csv", 50_000), tmp_path / "scored.csv"
    peak = 0
    with start(server, "predict", price, rows, "-o", scored) as client:
        with suppress(psutil.NoSuchProcess):
            while client.poll() is None:
                peak = max(peak, psutil.Process(client.pid).memory_info().rss)
                time.sleep(0.02)
        assert client.wait() == 0
    assert peak < rows.stat().st_size / 2
    expected = server.predict({"name": price, "version": 1}, HOUSES)["predictions"]
    np.testing.assert_allclose(pd.read_csv(scored)["prediction"], np.tile(expected, 50_000))


def test_a_failure_part_way_leaves_no_result(server: Server, price: str, tmp_path: Path) -> None:
    rows = many_houses(tmp_path / "rows.csv", 3000, b"huge,3,hills,1\n")
    (tmp_path / "scored.csv").write_text("earlier")
    done = server.cli("predict", price, rows, "-o", tmp_path / "scored.csv")
    assert done.returncode == 1
    assert "huge" in done.stderr
    assert (tmp_path / "scored.csv").read_text() == "earlier"
    assert sorted(file.name for file in tmp_path.iterdir()) == ["rows.csv", "scored.csv"]
    done = server.cli("predict", price, rows)
    assert (done.returncode, done.stdout) == (1, "")


def test_predictions_keep_the_input_and_show_warnings(server: Server, price: str) -> None:
    rows = "size,bedrooms,district,note\n1650,3,harbour,=1+1\n"
    done = server.cli("predict", price, "-", "--intervals", 0.9, input=rows)
    scored = pd.read_csv(StringIO(done.stdout))
    assert list(scored.columns[:5]) == ["size", "bedrooms", "district", "note", "prediction"]
    assert len(scored.columns) == 7
    assert "harbour" in done.stderr


def test_one_file_for_each_microphone(server: Server, tmp_path: Path) -> None:
    files = [tmp_path / f"{name}.wav" for name in ("left", "middle", "right")]
    for file, samples in zip(files, sounds.microphones().T, strict=True):
        file.write_bytes(sounds.wav(samples))
    succeed(server, "train", *files, "--algorithm", "ica", "--model", "party")
    succeed(server, "predict", "party", *files, "-o", tmp_path / "voices.wav")
    assert sounds.worst_recovery((tmp_path / "voices.wav").read_bytes()) > 0.99


def test_cells_cannot_steer_the_terminal(server: Server, tmp_path: Path) -> None:
    hostile = "\x1b[2J\x9b31m\x07\u202e"
    levels = [f"a{hostile}", f"b{hostile}"] * 20
    frame = pd.DataFrame({f"x{hostile}": np.arange(40) % 7, "kind": levels, "y": np.arange(40) % 5})
    frame.to_csv(file := tmp_path / "hostile.csv", index=False)
    for command in [
        ["train", file, "-t", "kind", "-a", "logistic", "-m", "hostile"],
        ["predict", "hostile", file],
        ["predict", "hostile", file, "--json"],
        ["evaluate", "hostile", file],
        ["datasets", "show", "hostile"],
        ["datasets", "rows", "hostile"],
        ["models", "show", "hostile", "--json"],
    ]:
        shown = on_a_terminal(server, *command)
        assert "[2J" in shown, command
        assert not set(shown) & set("\x1b\x9b\x07\u202e"), command


def test_a_model_moves_between_servers(
    server: Server, price: str, empty_server: Server, tmp_path: Path
) -> None:
    succeed(server, "models", "export", price, "-o", tmp_path / "price.json")
    succeed(empty_server, "models", "import", tmp_path / "price.json", "--name", "moved")
    moved = succeed(empty_server, "predict", "moved", NEW_HOUSES)
    assert moved == succeed(server, "predict", price, NEW_HOUSES)


def test_keys(start_server: Callable[..., Server]) -> None:
    server = start_server(key="an-admin-key-made-up-for-this-check")
    made = json.loads(succeed(server, "keys", "create", "--name=app", "--scope=train", "--json"))
    assert made["id"] in succeed(server, "keys")
    succeed(server, "datasets", "--key", made["key"])
    succeed(server, "keys", "delete", made["id"])
    assert server.cli("datasets", "--key", made["key"]).returncode == 1


def test_advice_names_flags_and_a_week_extends_a_dataset(server: Server) -> None:
    upload, week = ["datasets", "upload", "-"], "day,sold\n01/02/2024,{}\n"
    assert "`--date-order=dmy`" in server.cli(*upload, input=week.format(1)).stderr
    succeed(server, *upload, "--name=weeks", "--date-order=dmy", input=week.format(1))
    succeed(server, *upload, "--extends=weeks", "--key-column=day", input=week.format(2))
    rows = json.loads(succeed(server, "datasets", "rows", "weeks", "--json"))["items"]
    assert rows == [{"day": "2024-02-01", "sold": 2}]


def test_deleting_a_whole_model_names_its_flag(server: Server, price: str) -> None:
    assert "needs `--all`" in server.cli("models", "delete", price).stderr


def test_lists_run_over_pages(server: Server) -> None:
    server.upload(pd.DataFrame({"x": np.arange(250) * 2}), name="evens")
    rows = json.loads(succeed(server, "datasets", "rows", "evens", "--limit", 230, "--json"))
    assert [row["x"] for row in rows["items"]] == list(range(0, 460, 2))
