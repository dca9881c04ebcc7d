"""The client's calls for running a server: its health, keys and projects."""

from collections.abc import Sequence

from fitd.fields import Json, Scope
from fitd.transport import Transport, stated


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
