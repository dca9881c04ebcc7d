"""A version of a model."""

import os
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal, Unpack

from fitd.datasets import Dataset
from fitd.display import model_html, model_text
from fitd.errors import FitdError, warn
from fitd.fields import Json, PredictOptions, ReadOptions
from fitd.frames import Frame, Library, from_arrow, from_records, library_of
from fitd.plots import Plot
from fitd.predictions import predict, rows_in
from fitd.resource import Resource
from fitd.tables import ARROW, Table, table_in
from fitd.transport import Transport

# The others are slower to draw, or are for a closer look.
MOST_PLOTS_SHOWN = 6


def _listed(values: Any) -> list[Any]:
    is_one = isinstance(values, str) or not isinstance(values, Iterable)
    return [] if values is None else [values] if is_one else list(values)


class Model(Resource):
    """One version of a model. It stays that version when an alias moves.

    The fields of its report are attributes, such as `metrics`. A notebook shows the report.
    """

    name: str
    version: int
    task: str
    algorithm: str
    inputs: list[Json]
    metrics: Json
    diagnosis: list[Json]
    warnings: list[Json]

    def __init__(self, transport: Transport, fields: Json, is_summary: bool = False) -> None:
        super().__init__(transport, fields)
        self._is_summary = is_summary
        self._frames: Library | None = transport.frames

    @classmethod
    def fetch(cls, transport: Transport, ref: str) -> "Model":
        return cls(transport, transport.call("GET /v1/models/{}", ref))

    @property
    def ref(self) -> str:
        """Such as `price@3`."""
        return f"{self.name}@{self.version}"

    @property
    def report(self) -> Json:
        """The whole report. A `predict` key gets only the inputs and the classes."""
        return self.to_dict()

    def to_dict(self) -> Json:
        if self._is_summary:
            self._fields |= self.fetch(self._transport, self.ref).report
            self._is_summary = False
        return self._fields

    def table(self, field: str) -> Frame:
        """A list in the report as a frame: `coefficients`, `importance`, `leaderboard`, …."""
        return self._frame(self[field])

    def _frame(self, records: list[Json]) -> Frame:
        return from_arrow(from_records(records), self._frames)

    def predict(self, rows: Table | Dataset, **options: Unpack[PredictOptions]) -> Frame:
        """A frame with `prediction` and what else the model or the `options` add.

        A frame gets one of its own library, on the same index. The answer for a file or a
        stored dataset starts with their columns.
        """
        return predict(self._transport, self.ref, rows, options, self._frames)

    def evaluate(
        self,
        rows: Table | Dataset,
        *,
        threshold: float | None = None,
        **reading: Unpack[ReadOptions],
    ) -> Json:
        """The `drift` of each column and, if the rows have the target, `verdict` and `metrics`."""
        with rows_in(rows) as (source, body):
            query = {"threshold": threshold, **source, **reading}
            found = self._transport.call(
                "POST /v1/models/{}/evaluate", self.ref, query=query, body=body
            )
        warn(found["warnings"])
        return found

    def effects(self) -> list[Json]:
        """Which way each column acts: `{column, summary, points}`, the most important first."""
        return self._transport.call("GET /v1/models/{}/effects", self.ref)["items"]

    def forecast(
        self,
        rows: Table | Dataset | None = None,
        *,
        horizon: int | None = None,
        intervals: float | None = None,
        series: Any = None,
        **reading: Unpack[ReadOptions],
    ) -> Frame:
        """The next `horizon` steps of every series, or of the one with the values `series`.

        `rows` may add newer history, another series, or the future of `known_ahead` columns.
        """
        query = {"horizon": horizon, "intervals": intervals, "series": _listed(series), **reading}
        ask = partial(self._transport.request, accept=ARROW)
        if rows is None:
            answer = ask("GET /v1/models/{}/forecast", self.ref, query=query)
        else:
            with rows_in(rows) as (source, body):
                answer = ask(
                    "POST /v1/models/{}/forecast", self.ref, query=query | source, body=body
                )
        return from_arrow(table_in(answer), library_of(rows) or self._frames)

    def anomalies(self, n: int | None = None) -> Frame:
        """The `n` strangest training rows. `row` counts from 1."""
        found = self._transport.call("GET /v1/models/{}/anomalies", self.ref, query={"n": n})
        return self._frame(found["items"])

    def recommend(self, user: Any = None, *, items: Any = None, n: int | None = None) -> Frame:
        """`item` and `score` for a user or a basket of `items`; with neither, the popular ones."""
        query = {"user": user, "item": _listed(items), "n": n}
        found = self._transport.call("GET /v1/models/{}/recommend", self.ref, query=query)
        warn(found.get("warnings", []))
        return self._frame(found["items"])

    def plots(self) -> list[str]:
        """The names of the plots that it has."""
        listed = self._transport.call("GET /v1/models/{}/plots", self.ref)
        return [plot["name"] for plot in listed["items"]]

    def plot(self, name: str, *, width: int | None = None, **options: Any) -> Plot:
        """`options` are the plot's own, such as the `column` of `effect`."""
        fetch = partial(self._transport.request, "GET /v1/models/{}/plots/{}", self.ref)
        return Plot(name, partial(fetch, query={"width": width, **options}))

    def promote(self, alias: str = "default") -> None:
        """Points an alias at this version. `default` is the one that the bare name serves."""
        body = {"version": self.version}
        self._transport.call("PUT /v1/models/{}/aliases/{}", self.name, alias, body=body)
        self._is_summary = True
        self._fields.pop("aliases", None)

    def set_notes(self, notes: str | None = None, tags: Sequence[str] = ()) -> None:
        """Replaces both the notes and the tags of this version."""
        body = {"notes": notes, "tags": tags}
        self._transport.call("PUT /v1/models/{}/notes", self.ref, body=body)
        self._fields |= body

    def export(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        format: Literal["fitd", "onnx"] | None = None,
    ) -> bytes:
        """The model as a file, which is also written to `path`. `.onnx` there asks for ONNX."""
        is_onnx = path is not None and Path(path).suffix.lower() == ".onnx"
        query = {"format": format or ("onnx" if is_onnx else "fitd")}
        content = self._transport.request("GET /v1/models/{}/export", self.ref, query=query).content
        if path is not None:
            Path(path).write_bytes(content)
        return content

    def delete(self, *, all_versions: bool = False) -> None:
        """Deletes this version, which must have no alias, or the whole model."""
        ref = self.name if all_versions else self.ref
        self._transport.call("DELETE /v1/models/{}", ref, query={"all": all_versions or None})

    def __repr__(self) -> str:
        return f"<fitd.Model {self.ref}: {self.task}>"

    def __str__(self) -> str:
        return model_text(self.report)

    def _repr_html_(self) -> str:
        effects, plots = [], []
        # The report stands without them, as it must once a local server has been closed.
        try:
            names = self.plots()
            plots = [self.plot(name, width=440) for name in names[:MOST_PLOTS_SHOWN]]
            effects = self.effects() if "effect" in names else []
        except FitdError:
            pass
        return model_html(self._fields, effects, plots)
