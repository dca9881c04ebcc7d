"""The soak at a small size, and a disk that fills up and is cleared."""

import resource
import subprocess
import sys

from checks.server import ROOT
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
