"""The soak at a small size, and a disk that fills up and is cleared."""

import resource
import subprocess
import sys
from pathlib import Path

import pytest

from checks.server import ROOT, Server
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
