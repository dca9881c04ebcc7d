"""The client's calls for running a server: its health, keys, projects and automation."""

from collections.abc import Sequence
from typing import Any

from fitd.automation import Schedule, Webhook, schedule_request
from fitd.fields import Json, Scope
from fitd.transport import Transport, new_idempotency_key, stated


class Administration:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def health(self, *, ready: bool = True) -> Json:
        """The server's `version`. It raises unless the server is ready, or merely alive."""
        return self._transport.call("GET /readyz" if ready else "GET /healthz")

    def metrics(self) -> str:
        """The server's metrics, in Prometheus's text form."""
        return self._transport.request("GET /metrics").content.decode()

    def create_key(
        self,
        name: str,
        scope: Scope,
        *,
        project: str | None = None,
        models: Sequence[str] | None = None,
    ) -> Json:
        """The answer's `key` is the secret, shown only now. From then on, the server needs keys."""
        body = stated(name=name, scope=scope, project=project, models=models)
        return self._transport.call("POST /v1/keys", body=body)

    def keys(self) -> list[Json]:
        return self._transport.items("GET /v1/keys")

    def current_key(self) -> Json:
        """What this client may do."""
        return self._transport.call("GET /v1/keys/current")

    def delete_key(self, id: str, *, force: bool = False) -> None:
        """The last admin key is revoked only with `force`."""
        self._transport.call("DELETE /v1/keys/{}", id, query={"force": force})

    def create_project(self, name: str) -> Json:
        """To work in it, connect with `project=name`."""
        return self._transport.call(
            "POST /v1/projects", body={"name": name}, idempotency_key=new_idempotency_key()
        )

    def projects(self) -> list[Json]:
        return self._transport.items("GET /v1/projects")

    def delete_project(self, name: str) -> None:
        """The project must be empty."""
        self._transport.call("DELETE /v1/projects/{}", name)

    def changes(self, *, limit: int | None = None) -> list[Json]:
        """What was created, moved and deleted, and by which key."""
        return self._transport.items("GET /v1/changes", limit=limit)

    def sources(self) -> list[Json]:
        """The databases and buckets that the server can import from."""
        return self._transport.items("GET /v1/sources")

    def create_schedule(self, name: str, cron: str, **fields: Any) -> Schedule:
        """`fields` are `timezone`, `import_`, `job`, `score`, `prune` and `paused`."""
        body = {"name": name, "cron": cron, **schedule_request(fields)}
        created = self._transport.call(
            "POST /v1/schedules", body=body, idempotency_key=new_idempotency_key()
        )
        return Schedule(self._transport, created)

    def schedule(self, name: str) -> Schedule:
        return Schedule(self._transport, self._transport.call("GET /v1/schedules/{}", name))

    def schedules(self) -> list[Schedule]:
        listed = self._transport.items("GET /v1/schedules")
        return [Schedule(self._transport, fields) for fields in listed]

    def create_webhook(self, url: str, events: Sequence[str] | None = None) -> Webhook:
        """Its `secret` signs the events, and is shown only now."""
        created = self._transport.call("POST /v1/webhooks", body=stated(url=url, events=events))
        return Webhook(self._transport, created)

    def webhook(self, id: str) -> Webhook:
        return Webhook(self._transport, self._transport.call("GET /v1/webhooks/{}", id))

    def webhooks(self) -> list[Webhook]:
        listed = self._transport.items("GET /v1/webhooks")
        return [Webhook(self._transport, fields) for fields in listed]
