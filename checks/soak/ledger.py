"""Work whose every acknowledgement is written down, and the audit of what is stored against it.

Each made-up table is a line with a slope of its own, so a prediction shows what a model came from.
"""

import math
from collections import defaultdict

from checks.server import Json, reference
from checks.soak.installation import Figures, Installation


def line(rows: int, slope: int) -> bytes:
    return "".join(["x,y\n", *(f"{x}.5,{1 + slope * (x + 0.5)}\n" for x in range(rows))]).encode()


def fit_line(dataset: Json, model: str, steps: int = 0) -> Json:
    """With `steps`, a descent of that length, so that the job is there to be interrupted."""
    request = {"dataset": dataset["id"], "target": "y", "algorithm": "linear", "model": model}
    if steps:
        params = {"solver": "gradient_descent", "learning_rate": 0.1, "tolerance": 0}
        request |= {"params": params | {"max_iterations": steps}, "validation": {"method": "none"}}
    return request


class Ledger:
    def __init__(self, fitd: Installation) -> None:
        self.fitd = fitd
        self.lines: dict[str, tuple[int, int]] = {}
        self.deleted: set[str] = set()
        self.jobs: dict[str, Json] = {}
        self.imports: dict[str, int] = {}
        self.aliases: dict[str, int] = {}
        # The dataset `log` has a row for each extension, and one for each writer that it replaces.
        self.entries: dict[str, int] = {}
        self.logs: dict[str, str] = {}

    def upload(self, rows: int, slope: int) -> Json:
        dataset = self.fitd.call("POST", "/v1/datasets", data=line(rows, slope))
        self.lines[dataset["id"]] = (rows, slope)
        return dataset

    def start_log(self) -> None:
        self.entries["first"] = 0
        dataset = self.fitd.call("POST", "/v1/datasets?name=log", data=b"entry,n\nfirst,0\n")
        self.logs["first"] = dataset["id"]

    def extend_log(self, writer: str) -> None:
        """Extends `log` while others do, and deletes the writer's previous extension."""
        n = self.entries.get(writer, 0) + 1
        entries = {writer: n, f"{writer}-{n}": n}
        file = "".join(["entry,n\n", *(f"{entry},{n}\n" for entry in entries)]).encode()
        dataset = self.fitd.call("POST", "/v1/datasets?extends=log&key=entry", data=file)
        self.entries |= entries
        if writer in self.logs:
            path = f"/v1/datasets/{self.logs[writer]}"
            assert self.fitd.insist("DELETE", path).status_code in (204, 404)
        self.logs[writer] = dataset["id"]

    def audit_log(self) -> Figures:
        rows = self.fitd.items("/v1/datasets/log/rows")
        assert sorted((row["entry"], row["n"]) for row in rows) == sorted(self.entries.items())
        for dataset in self.logs.values():
            size = self.fitd.call("GET", f"/v1/datasets/{dataset}")["rows"]
            assert len(self.fitd.items(f"/v1/datasets/{dataset}/rows")) == size, dataset
        yield "Extensions of one name", f"{len(self.entries) - len(self.logs):,}"

    def delete(self, dataset: Json) -> None:
        # A repeat finds it gone.
        assert self.fitd.insist("DELETE", f"/v1/datasets/{dataset['id']}").status_code in (204, 404)
        self.deleted.add(dataset["id"])

    def train(self, request: Json, cancel: bool = False) -> Json:
        job = self.fitd.call("POST", "/v1/jobs", json=request)
        cancelled = cancel and self.fitd.insist("POST", f"/v1/jobs/{job['id']}/cancel").ok
        job = self.fitd.ending_of(job)
        assert job["status"] == ("cancelled" if cancelled else "succeeded"), job
        self.jobs[job["id"]] = job
        return job

    def slope_of(self, job: Json) -> int:
        return self.lines[job["request"]["dataset"]][1]

    def import_copy(self, job: Json) -> None:
        file = self.fitd.call("GET", f"/v1/models/{reference(job['model'])}/export")
        model = self.fitd.call("POST", f"/v1/models/import?name={file['name']}", json=file)
        self.imports[reference(model)] = self.slope_of(job)

    def point(self, alias: str, job: Json) -> None:
        name, version = job["model"]["name"], job["model"]["version"]
        self.fitd.call("PUT", f"/v1/models/{name}/aliases/{alias}", json={"version": version})
        self.aliases[f"{name}@{alias}"] = self.slope_of(job)

    def check_prediction(self, model: str, slope: int) -> None:
        reply = self.fitd.call("POST", f"/v1/models/{model}/predict", json={"x": 10})
        assert math.isclose(reply["predictions"][0], 1 + 10 * slope, abs_tol=0.01), (model, reply)

    def audit(self) -> Figures:
        """What is stored must be what was acknowledged: nothing less, and nothing twice."""
        kept = self.lines.keys() - self.deleted
        stored = {dataset["id"] for dataset in self.fitd.items("/v1/datasets")}
        assert stored == kept | set(self.logs.values())
        yield from self.audit_log()
        for dataset in kept:
            rows, slope = self.lines[dataset]
            path = f"/v1/datasets/{dataset}"
            assert self.fitd.insist("GET", f"{path}/file").content == line(rows, slope), dataset
            last = self.fitd.call("GET", f"{path}/rows?cursor={rows - 1}")["items"]
            assert last == [{"x": rows - 0.5, "y": 1 + slope * (rows - 0.5)}], dataset
        assert {job["id"]: job for job in self.fitd.items("/v1/jobs")} == self.jobs

        succeeded = [job for job in self.jobs.values() if job["status"] == "succeeded"]
        makers = {reference(job["model"]): job["id"] for job in succeeded}
        assert len(makers) == len(succeeded), "two jobs were given one version"
        assert self.stored_versions() == makers | dict.fromkeys(self.imports)
        slopes = {reference(job["model"]): self.slope_of(job) for job in succeeded}
        for model, slope in (slopes | self.imports | self.aliases | self.defaults()).items():
            self.check_prediction(model, slope)

        again = sum(job["attempts"] > 1 for job in self.jobs.values())
        yield "Datasets acknowledged; deleted again", f"{len(self.lines):,}; {len(self.deleted):,}"
        yield "Jobs acknowledged; cancelled", f"{len(self.jobs):,}; {len(self.jobs) - len(makers)}"
        yield "Jobs that were interrupted, and ran again", f"{again:,}"
        yield "Versions trained; imported", f"{len(makers):,}; {len(self.imports):,}"
        yield "Requests that had to be repeated", f"{self.fitd.retries:,}"

    def stored_versions(self) -> dict[str, str | None]:
        """The job that made each. Their numbers must have no gap, which a second making leaves."""
        found: dict[str, str | None] = {}
        for model in self.fitd.items("/v1/models"):
            versions = self.fitd.items(f"/v1/models/{model['name']}/versions")
            assert [version["version"] for version in versions] == [*range(len(versions), 0, -1)]
            found |= {reference(version): version["job"] for version in versions}
        return found

    def defaults(self) -> dict[str, int]:
        """The slope behind each bare name: that of the last version to be promoted."""
        promoted = defaultdict(list)
        for job in self.jobs.values():
            if job["promoted"]:
                promoted[job["model"]["name"]].append((job["model"]["version"], self.slope_of(job)))
        return {name: max(versions)[1] for name, versions in promoted.items()}
