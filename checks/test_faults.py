"""The soak at a small size, a full disk, a container's limits, and work that is large."""

import resource
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
import requests
from sklearn import metrics

from checks.server import ROOT, UNVALIDATED, Server
from checks.soak.ledger import fit_line, line


def test_the_soak_passes_at_a_small_size():
    command = ["checks/backends.sh", sys.executable, "-m", "checks.soak", "--size", "0.02"]
    assert subprocess.run(command, cwd=ROOT).returncode == 0


def test_service_resumes_when_a_full_disk_has_room(empty_server):
    server = empty_server

    def allow(size):
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    dataset = server.upload(line(20, 2))
    model = server.train(dataset, target="y", algorithm="linear", model="line")
    file = server.call("GET", "/v1/models/line/export")
    # With no room at all, and then with room for a small file but not in the database's log.
    for size in (0, 4096):
        allow(size)
        for method, path, body in [
            ("POST", "/v1/datasets", {"data": line(20, 3)}),
            ("POST", "/v1/jobs", {"json": fit_line(dataset, "line")}),
            ("POST", "/v1/models/import", {"json": file}),
            ("PUT", "/v1/models/line/aliases/stable", {"json": {"version": 1}}),
        ]:
            reply = server.request(method, path, **body)
            assert (reply.status_code, reply.json()["code"]) == (507, "storage_full"), path
        assert round(server.predict(model, {"x": 10})["predictions"][0], 6) == 21
        assert len(server.call("GET", "/v1/jobs")["items"]) == 1
    assert [folder.name for folder in (server.data_dir / "datasets").iterdir()] == [dataset["id"]]

    allow(resource.RLIM_INFINITY)
    assert server.train(line(20, 3), target="y", algorithm="linear", model="line")["version"] == 2


def test_deleting_a_dataset_frees_a_full_disk(tmp_path):
    data = tmp_path / "data"
    data.mkdir()
    # A small disk that only the server sees.
    mount = ["sh", "-c", 'mount -t tmpfs -o size=4m none "$0" && exec "$@"', str(data)]
    launcher = ["unshare", "--map-root-user", "--mount", *mount]
    if subprocess.run([*launcher, "true"]).returncode:
        pytest.skip("This system allows no mount namespaces.")
    with Server(tmp_path, launcher=launcher) as server:
        dataset = server.upload(line(30_000, 2))
        with pytest.raises(OSError, match="No space left"):
            Path(f"/proc/{server.process.pid}/root{data}/filler").write_bytes(bytes(4 << 20))
        assert server.request("POST", "/v1/jobs", json=fit_line(dataset, "a")).status_code == 507
        server.call("DELETE", f"/v1/datasets/{dataset['id']}")
        assert server.train(line(20, 3), target="y", algorithm="linear")["version"] == 1


def in_made_up_cgroup(folder, files):
    """A server that finds these files in the group above its own. No real group is touched."""
    (folder / "groups/team/fitd").mkdir(parents=True)
    for name, text in files.items():
        (folder / "groups/team" / name).write_text(text)
    (folder / "cgroup").write_text("0::/team/fitd\n")
    (folder / "mountinfo").write_text(f"1 0 0:1 / {folder}/groups rw - cgroup2 cgroup2 rw\n")
    cover = 'for file in cgroup mountinfo; do mount --bind "$0/$file" /proc/$$/$file || exit; done'
    launcher = ["unshare", "--map-root-user", "--mount", "sh", "-c", f'{cover}; exec "$@"', folder]
    if subprocess.run([*launcher, "true"]).returncode:
        pytest.skip("This system allows no mount namespaces.")
    return Server(folder, launcher=launcher)


def test_jobs_get_half_the_memory_of_an_outer_cgroup(tmp_path):
    with in_made_up_cgroup(tmp_path, {"memory.max": "2048"}) as server:
        reply = server.request("POST", "/v1/jobs", json=fit_line(server.upload(line(20, 2)), "a"))
        assert "allows 1.0 KiB" in reply.json()["detail"]


@pytest.mark.parametrize(
    ("algorithm", "params"),
    [
        ("linear", {"solver": "gradient_descent", "tolerance": 0, "max_iterations": 10**8}),
        ("forest", {"trees": 5000}),
        ("neural_network", {"epochs": 10**6}),
    ],
)
def test_training_stays_below_a_cpu_quota(tmp_path, algorithm, params):
    with in_made_up_cgroup(tmp_path, {"cpu.max": "25000 100000"}) as server:
        dataset, process = server.upload(line(20_000, 2)), psutil.Process(server.process.pid)
        request = {"target": "y", "algorithm": algorithm, "params": params, **UNVALIDATED}
        jobs = [server.submit(dataset, **request) for _ in range(2)]
        time.sleep(1)
        started, used = time.monotonic(), sum(process.cpu_times()[:2])
        time.sleep(2)
        assert 0 < (sum(process.cpu_times()[:2]) - used) / (time.monotonic() - started) < 0.25
        assert server.call("GET", f"/v1/jobs/{jobs[0]['id']}")["status"] == "running"


def test_work_stops_when_its_client_leaves(empty_server):
    server, process = empty_server, psutil.Process(empty_server.process.pid)
    # Trees on noise are deep, so that even one block of rows takes long to explain.
    table = pd.DataFrame(
        np.random.default_rng(0).integers(0, 20, (10_000, 8)), columns=[*"abcdefgy"]
    )
    request = {"task": "classification", "algorithm": "forest", "params": {"trees": 50}}
    server.train(table, target="y", model="a", **request, **UNVALIDATED)
    rows = table.to_csv(index=False)
    with pytest.raises(requests.Timeout):
        server.session.post(f"{server.url}/v1/models/a/predict?explain=true", rows, timeout=1)
    time.sleep(1)
    used = sum(process.cpu_times()[:2])
    time.sleep(1)
    assert sum(process.cpu_times()[:2]) - used < 0.1


def test_a_table_that_is_scored_in_batches_gets_scikit_learns_figures(empty_server):
    draw = np.random.default_rng(0)
    y = draw.integers(0, 300, 20_000)
    table = pd.DataFrame({"x": (y + draw.normal(0, 20, len(y))).round(), "y": y})
    request = {"task": "classification", "algorithm": "logistic", "params": {"max_iterations": 5}}
    model = empty_server.train(table[:3000], target="y", **request, **UNVALIDATED)
    levels, level = np.unique(table["x"], return_inverse=True)
    answer = empty_server.predict(model, pd.DataFrame({"x": levels}))
    chances = pd.DataFrame(answer["probabilities"]).to_numpy()[level]
    expected = {
        "rows": len(y),
        "accuracy": metrics.accuracy_score(y, chances.argmax(axis=1)),
        "log_loss": metrics.log_loss(y, chances),
        "auc": metrics.roc_auc_score(y, chances, multi_class="ovr"),
        "pr_auc": metrics.average_precision_score(y, chances),
    }
    stored = empty_server.upload(table)["id"]
    for scored in (
        empty_server.evaluate(model, table),
        empty_server.evaluate(model, "", dataset=stored),
    ):
        assert {name: scored["metrics"][name] for name in expected} == pytest.approx(expected, 1e-9)
