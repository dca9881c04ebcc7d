"""Schedules with their runs, and webhooks."""

from typing import Any, Self

from fitd.errors import FitdError, error_of
from fitd.fields import Json
from fitd.resource import Resource
from fitd.transport import new_idempotency_key

# What the server adds to a schedule, and does not take back.
SHOWN_ONLY = ("next_run_at", "last_run", "created_at")


def schedule_request(fields: Json) -> Json:
    """`import` is a keyword in Python, so its argument is `import_`."""
    return {name.removesuffix("_"): value for name, value in fields.items()}


class Run(Resource):
    """One pass through a schedule's steps."""

    id: str
    schedule: str
    status: str
    error: Json | None

    def refresh(self, wait: float | None = None) -> Self:
        """Asks how it stands, after up to `wait` seconds if it has not ended."""
        self._fields = self._transport.call(
            "GET /v1/schedules/{}/runs/{}", self.schedule, self.id, query={"wait": wait}
        )
        return self

    def wait(self) -> Self:
        """Waits for its end, and raises its problem unless it succeeded."""
        while self.status in ("queued", "running"):
            self.refresh(wait=20)
        if self.status != "succeeded":
            cancelled = {"code": "cancelled", "detail": f"The run {self.id} was cancelled."}
            raise error_of(self.error) if self.error else FitdError(cancelled)
        return self

    def __repr__(self) -> str:
        return f"<fitd.Run {self.id}: {self.status}>"


class Schedule(Resource):
    """Steps that the server takes at set times: import, train, score and prune."""

    name: str
    cron: str
    paused: bool

    def update(self, **fields: Any) -> Self:
        """Changes these fields and keeps the others. `None` removes a step."""
        current = self._transport.call("GET /v1/schedules/{}", self.name)
        kept = {name: value for name, value in current.items() if name not in SHOWN_ONLY}
        body = kept | schedule_request(fields)
        self._fields = self._transport.call("PUT /v1/schedules/{}", self.name, body=body)
        return self

    def run(self) -> Run:
        """Starts a run now, and returns at once."""
        started = self._transport.call(
            "POST /v1/schedules/{}/run", self.name, idempotency_key=new_idempotency_key()
        )
        return Run(self._transport, started)

    def runs(self, *, limit: int | None = None) -> list[Run]:
        listed = self._transport.items("GET /v1/schedules/{}/runs", self.name, limit=limit)
        return [Run(self._transport, fields) for fields in listed]

    def pause(self) -> None:
        self._fields = self._transport.call("POST /v1/schedules/{}/pause", self.name)

    def resume(self) -> None:
        self._fields = self._transport.call("POST /v1/schedules/{}/resume", self.name)

    def delete(self) -> None:
        """What its runs have made stays."""
        self._transport.call("DELETE /v1/schedules/{}", self.name)

    def __repr__(self) -> str:
        return f"<fitd.Schedule {self.name}: {self.cron}>"


class Webhook(Resource):
    """An address that the server sends events to. Only a new one has its `secret`."""

    id: str
    url: str
    events: list[str]
    paused: bool

    def test(self) -> Json:
        """Queues a test event, and gives its delivery."""
        return self._transport.call("POST /v1/webhooks/{}/test", self.id)

    def deliveries(self, *, limit: int | None = None) -> list[Json]:
        return self._transport.items("GET /v1/webhooks/{}/deliveries", self.id, limit=limit)

    def pause(self) -> None:
        self._fields |= self._transport.call("POST /v1/webhooks/{}/pause", self.id)

    def resume(self) -> None:
        self._fields |= self._transport.call("POST /v1/webhooks/{}/resume", self.id)

    def delete(self) -> None:
        self._transport.call("DELETE /v1/webhooks/{}", self.id)

    def __repr__(self) -> str:
        return f"<fitd.Webhook {self.id}>"
