"""The client, and the two ways to get one."""

import os
from contextlib import suppress
from pathlib import Path
from secrets import token_hex
from typing import Any, Self, Unpack

from fitd.administration import Administration
from fitd.datasets import Dataset
from fitd.errors import FitdError, warn
from fitd.fields import Filters, JobFields, Json, PredictOptions, ReadOptions
from fitd.frames import Frame, Library, library_of
from fitd.jobs import Job
from fitd.models import Model
from fitd.monitoring import Monitoring
from fitd.predictions import predict
from fitd.process import ServerProcess
from fitd.tables import Table, body_of
from fitd.transport import Transport, new_idempotency_key, stated


def connect(
    url: str | None = None,
    *,
    key: str | None = None,
    project: str | None = None,
    frames: Library | None = None,
) -> "Client":
    """A client of a running server. The defaults are `FITD_URL`, `FITD_KEY` and `FITD_PROJECT`.

    `frames` is the library of the frames that come back, where none was sent.
    """
    url = url or os.environ.get("FITD_URL") or "http://127.0.0.1:8420"
    key, project = key or os.environ.get("FITD_KEY"), project or os.environ.get("FITD_PROJECT")
    return Client(Transport(url, key, project, frames))


def local(
    folder: str | os.PathLike[str] = "fitd-data",
    *,
    key: str | None = None,
    project: str | None = None,
    frames: Library | None = None,
    **options: Any,
) -> "Client":
    """Starts a server that keeps its data in `folder`, and gives its client.

    The server ends when the client is closed, or with this program. `options` are those of
    `fitd serve`, such as `threads=4`. `key` is needed once the folder has keys.
    """
    process = ServerProcess(Path(folder).expanduser().absolute(), options)
    return Client(Transport(process.url, key, project, frames, process))


class Client(Administration):
    """The calls to one server. `fitd.connect` and `fitd.local` make one."""

    @property
    def url(self) -> str:
        """The server's address, which also serves its web pages."""
        return self._transport.url

    def close(self) -> None:
        """Closes the connections, and stops the server if `fitd.local` started it."""
        self._transport.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<fitd.Client {self.url}>"

    def upload(
        self,
        table: Table,
        name: str | None = None,
        *,
        extends: str | Dataset | None = None,
        key: str | None = None,
        **reading: Unpack[ReadOptions],
    ) -> Dataset:
        """Stores a table. With `extends`, it follows that dataset's rows, or replaces by `key`."""
        if name is None and extends is None:
            # A shared name would make unrelated models versions of one another.
            name = f"table-{token_hex(4)}"
        query = {"name": name, "extends": getattr(extends, "id", extends), "key": key, **reading}
        with body_of(table) as body:
            stored = self._transport.call(
                "POST /v1/datasets", query=query, body=body, idempotency_key=new_idempotency_key()
            )
        warn(stored["warnings"])
        return Dataset(self._transport, stored)

    def import_dataset(
        self,
        url: str | None = None,
        name: str | None = None,
        *,
        source: str | None = None,
        query: str | None = None,
        path: str | None = None,
        model: str | None = None,
        extends: str | Dataset | None = None,
        key: str | None = None,
        **reading: Unpack[ReadOptions],
    ) -> Dataset:
        """Stores what is at a `url`, a `source`'s `query` or `path`, or a `model`'s kept rows."""
        stored = self._transport.call(
            "POST /v1/datasets/import",
            query={"extends": getattr(extends, "id", extends), "key": key, **reading},
            body=stated(url=url, name=name, source=source, query=query, path=path, model=model),
            idempotency_key=new_idempotency_key(),
        )
        warn(stored["warnings"])
        return Dataset(self._transport, stored)

    def submit_import(self, **request: Any) -> Job:
        """Queues an import, whose reading options go in `options`. The job gets a `dataset`."""
        queued = self._transport.call(
            "POST /v1/datasets/import",
            query={"job": True},
            body=request,
            idempotency_key=new_idempotency_key(),
        )
        return Job(self._transport, queued)

    def dataset(self, ref: str) -> Dataset:
        """The dataset with this id, or the newest of this name."""
        return Dataset(self._transport, self._transport.call("GET /v1/datasets/{}", ref))

    def datasets(self, *, name: str | None = None, limit: int | None = None) -> list[Dataset]:
        listed = self._transport.items("GET /v1/datasets", limit=limit, name=name)
        return [Dataset(self._transport, fields) for fields in listed]

    def train(
        self,
        table: Table | Dataset | None = None,
        *,
        progress: bool | None = None,
        **fields: Unpack[JobFields],
    ) -> Model:
        """Stores the table, trains on it, and gives the new version. Ctrl-C cancels the job.

        By default, a bar shows the progress in a terminal or a notebook.
        """
        job = self.submit(table, **fields)
        try:
            model = job.result(progress=progress)
        except KeyboardInterrupt:
            with suppress(FitdError):
                job.cancel()
            raise
        model._frames = self._transport.frames or library_of(table)
        findings = [finding for finding in model.diagnosis if finding["code"] != "sound"]
        warn(findings + model.warnings)
        return model

    def submit(self, table: Table | Dataset | None = None, **fields: Unpack[JobFields]) -> Job:
        """Queues a job as `train` does, and returns at once."""
        if (table is None) == ("dataset" not in fields):
            raise TypeError("Give either a table, or `dataset` with the name of a stored one.")
        if table is None or isinstance(table, Dataset):
            return self._queue({"dataset": table, **fields})
        dataset = self.upload(table)
        try:
            return self._queue({"dataset": dataset, **fields})
        except (FitdError, TypeError):
            # Each mistyped setting would otherwise leave another copy of the table.
            with suppress(FitdError):
                dataset.delete()
            raise

    def _queue(self, request: Json) -> Job:
        key = new_idempotency_key()

        def send() -> Job:
            queued = self._transport.call("POST /v1/jobs", body=request, idempotency_key=key)
            return Job(self._transport, queued)

        try:
            return send()
        except KeyboardInterrupt:
            # The job may exist already, and only an answer says which it is.
            with suppress(FitdError):
                send().cancel()
            raise

    def job(self, id: str) -> Job:
        return Job(self._transport, self._transport.call("GET /v1/jobs/{}", id))

    def jobs(
        self, *, kind: str | None = None, limit: int | None = None, **filters: Unpack[Filters]
    ) -> list[Job]:
        listed = self._transport.items("GET /v1/jobs", limit=limit, kind=kind, **filters)
        return [Job(self._transport, fields) for fields in listed]

    def algorithms(self) -> list[Json]:
        """Each algorithm with its tasks and its parameters."""
        return self._transport.call("GET /v1/algorithms")["items"]

    def model(self, ref: str) -> Model:
        """The version that `price`, `price@3` or `price@staging` means now."""
        return Model.fetch(self._transport, ref)

    def models(self, *, limit: int | None = None, **filters: Unpack[Filters]) -> list[Model]:
        """One version of each model: its default, if it has one."""
        listed = self._transport.items("GET /v1/models", limit=limit, **filters)
        return [Model(self._transport, fields, is_summary=True) for fields in listed]

    def versions(
        self, name: str, *, limit: int | None = None, **filters: Unpack[Filters]
    ) -> list[Model]:
        listed = self._transport.items("GET /v1/models/{}/versions", name, limit=limit, **filters)
        return [Model(self._transport, fields, is_summary=True) for fields in listed]

    def predict(self, ref: str, rows: Table | Dataset, **options: Unpack[PredictOptions]) -> Frame:
        """As `Model.predict`, by the version that `ref` means at each call. Use it in an app."""
        return predict(self._transport, ref, rows, options, self._transport.frames)

    def import_model(
        self,
        file: bytes | str | os.PathLike[str],
        name: str | None = None,
        *,
        promote: bool = False,
    ) -> Model:
        """Adds what `Model.export` gave, as the next version of its name or of `name`."""
        query = {"name": name, "promote": promote}
        with body_of(file) as body:
            report = self._transport.call(
                "POST /v1/models/import",
                query=query,
                body=body,
                idempotency_key=new_idempotency_key(),
            )
        return Model(self._transport, report)

    def monitoring(self, name: str) -> Monitoring:
        """The model's predictions in use: their counts, their drift and their outcomes."""
        return Monitoring(self._transport, name)

    def delete_alias(self, name: str, alias: str) -> None:
        self._transport.call("DELETE /v1/models/{}/aliases/{}", name, alias)
