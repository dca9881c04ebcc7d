"""How a model does in use."""

from functools import partial
from typing import Any, Unpack

from fitd.datasets import Dataset
from fitd.errors import warn
from fitd.fields import Json, ReadOptions
from fitd.plots import Plot
from fitd.predictions import rows_in
from fitd.tables import Table
from fitd.transport import Transport, stated


class Monitoring:
    """The predictions of all of a model's versions, and their outcomes."""

    def __init__(self, transport: Transport, name: str) -> None:
        self._transport = transport
        self.name = name

    def report(self, days: int | None = None) -> Json:
        """The counts, the `drift` and the live `metrics` of the last `days`."""
        return self._transport.call("GET /v1/models/{}/monitoring", self.name, query={"days": days})

    def plot(self, name: str, **options: Any) -> Plot:
        """`options` are `days`, `width`, and the `column` of the plot `input`."""
        fetch = partial(self._transport.request, "GET /v1/models/{}/monitoring/{}", self.name)
        return Plot(name, partial(fetch, query=options))

    def keep(
        self, id: str | None, *, keep_days: int | None = None, rows: bool | None = None
    ) -> Json:
        """Keeps each prediction under its value in the column `id`, and with `rows` its inputs.

        An `id` of `None` stops that, and deletes all that was kept.
        """
        body = {"id": id, **stated(keep_days=keep_days, rows=rows)}
        return self._transport.call("PUT /v1/models/{}/monitoring", self.name, body=body)

    def add_outcomes(
        self,
        rows: Table | Dataset,
        *,
        predicted_before: str | None = None,
        **reading: Unpack[ReadOptions],
    ) -> Json:
        """Takes a table with the id and the target, and gives `{matched, unmatched}`.

        With `predicted_before`, such as "2027-02-01", later predictions are passed over.
        """
        with rows_in(rows) as (source, body):
            query = {**source, **reading, "predicted_before": predicted_before}
            counts = self._transport.call(
                "POST /v1/models/{}/outcomes", self.name, query=query, body=body
            )
        warn(counts.get("warnings", []))
        return counts

    def find(self, id: object) -> list[Json]:
        """The predictions that are kept under this id."""
        found = self._transport.call("GET /v1/models/{}/predictions", self.name, query={"id": id})
        return found["items"]

    def forget(self, id: object) -> None:
        """Deletes the predictions that are kept under this id, with their inputs and outcomes."""
        self._transport.call("DELETE /v1/models/{}/predictions", self.name, query={"id": id})

    def __repr__(self) -> str:
        return f"<fitd.Monitoring {self.name}>"
