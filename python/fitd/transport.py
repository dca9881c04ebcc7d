"""HTTP calls to one server: its key, its errors, waiting while it is busy, and paged lists."""

import ipaddress
import json
import os
from collections.abc import Iterator, Mapping
from datetime import date, time
from decimal import Decimal
from functools import partial
from itertools import islice
from secrets import token_hex
from typing import Any, get_args
from urllib.parse import quote, urlsplit

import requests
from requests.adapters import HTTPAdapter, Retry

from fitd.errors import FitdError, error_of, unreachable
from fitd.fields import Json
from fitd.frames import Library, is_gap, library_of
from fitd.process import ServerProcess
from fitd.resource import Resource

# It limits connecting and each stall in sending. An answer takes as long as its work does.
SEND_TIMEOUT_S = 60
LARGEST_PAGE = 1000
# These statuses mean that the server is busy or its store is away, and come with `Retry-After`.
WHILE_BUSY = Retry(
    total=3,
    connect=0,
    read=0,
    other=0,
    status_forcelist=(429, 503),
    allowed_methods=None,
    raise_on_status=False,
)


def to_json(value: Any) -> bytes:
    return json.dumps(value, default=_plain, separators=(",", ":")).encode()


def _plain(value: Any) -> Any:
    """What stands in JSON for numpy's and pandas' values, and for a dataset."""
    if isinstance(value, Resource):
        return value["id"]
    if is_gap(value):
        return None
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, Decimal) or type(value).__name__ in ("datetime64", "Period"):
        return str(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, range | set | frozenset):
        return list(value)
    hint = " Store it with `upload` first." if library_of(value) else ""
    raise TypeError(f"A {type(value).__name__} cannot be sent as a setting or a cell.{hint}")


def _with_plain_keys(value: Any) -> Any:
    """`json` has no hook for keys, and the classes in `class_weights` often come from numpy."""
    if not isinstance(value, Mapping):
        return value
    return {
        key.item() if hasattr(key, "item") else key: _with_plain_keys(inner)
        for key, inner in value.items()
    }


def _parameter(name: str, value: Any) -> Any:
    """A value as a query has it. A list repeats its parameter, except that of `missing`."""
    if name == "types" and isinstance(value, Mapping):
        return ",".join(f"{column}:{kind}" for column, kind in value.items())
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple | set):
        return to_json(value) if name == "missing" else [_parameter(name, one) for one in value]
    if isinstance(value, float) and value.is_integer():
        # A row of a pandas frame turns its whole numbers into floats, and the id 7 is not "7.0".
        return int(value)
    return to_json(value) if isinstance(value, bool | Mapping) else value


def _segment(name: object) -> str:
    # A URL's own rules would turn these into the path of something else.
    if str(name) in ("", ".", ".."):
        raise ValueError(f"{name!r} is not a name.")
    return quote(str(name), safe="@")


def _is_this_machine(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _identify(
    key: str, project: str | None, request: requests.PreparedRequest
) -> requests.PreparedRequest:
    if key:
        request.headers["Authorization"] = f"Bearer {key}"
    if project:
        request.headers["Fitd-Project"] = quote(project, safe="")
    return request


class Transport:
    """What a client shares with the datasets, jobs and models that it hands out."""

    def __init__(
        self,
        url: str,
        key: str | None,
        project: str | None,
        frames: Library | None,
        process: ServerProcess | None = None,
    ) -> None:
        if frames not in (None, *get_args(Library)):
            raise ValueError(f"`frames` is {frames!r}, but must be one of {get_args(Library)}.")
        self.url = (url if "://" in url else f"http://{url}").rstrip("/")
        self.frames = frames
        self.process = process
        # A key that was read from a file often ends in a line break.
        self._key = (key or "").strip()
        self._project = project
        self._open_session()

    def _open_session(self) -> None:
        self._pid, self._session = os.getpid(), requests.Session()
        for scheme in ("http://", "https://"):
            self._session.mount(scheme, HTTPAdapter(max_retries=WHILE_BUSY))
        # As `auth`, the key is not replaced by a password from ~/.netrc.
        self._session.auth = partial(_identify, self._key, self._project)
        if _is_this_machine(urlsplit(self.url).hostname or ""):
            # A proxy would receive what is meant for this machine, and gzip would only cost time.
            self._session.trust_env = False
            self._session.verify = os.environ.get("REQUESTS_CA_BUNDLE", True)
            self._session.headers["Accept-Encoding"] = "identity"

    def __reduce__(self) -> Any:
        raise TypeError(
            "A connection to fitd cannot be pickled. Keep a model's `ref` or its `export()`."
        )

    def close(self) -> None:
        self._session.close()
        if self.process:
            self.process.stop()

    def request(
        self,
        route: str,
        *names: object,
        query: Mapping[str, Any] | None = None,
        body: Any = None,
        accept: str = "*/*",
        idempotency_key: str | None = None,
        stream: bool = False,
    ) -> requests.Response:
        """`route` is a method and a path, with `{}` for each of `names`. A dict is sent as JSON."""
        if self.process:
            self.process.check_running()
        if self._pid != os.getpid():
            # A forked process must not read answers from its parent's connections.
            self._open_session()
        method, template = route.split()
        given = stated(**(query or {}))
        headers = {"Accept": accept}
        if idempotency_key:
            headers["Idempotency-Key"] = idempotency_key
        try:
            response = self._session.request(
                method,
                self.url + template.format(*map(_segment, names)),
                params={name: _parameter(name, value) for name, value in given.items()},
                data=to_json(_with_plain_keys(body)) if isinstance(body, dict) else body,
                headers=headers,
                timeout=(SEND_TIMEOUT_S, None),
                # Following one would turn a POST into a GET.
                allow_redirects=False,
                stream=stream,
            )
        except requests.RequestException as error:
            detail = f"No answer came from {self.url}. Is a fitd server running there?"
            raise unreachable(detail) from error
        if response.status_code >= 300:
            raise self._refusal(response)
        return response

    def _refusal(self, response: requests.Response) -> FitdError:
        if response.headers.get("Content-Type", "").startswith("application/problem+json"):
            return error_of(response.json())
        status, moved = response.status_code, response.headers.get("Location")
        detail = f"Something other than fitd answered at {self.url}: {status} {response.reason}."
        return unreachable(f"{detail} It points to {moved}." if moved else detail, status)

    def call(self, route: str, *names: object, **options: Any) -> Any:
        """The JSON of the answer. It takes what `request` does."""
        response = self.request(route, *names, **options)
        try:
            return response.json() if response.content else None
        except ValueError:
            raise self._refusal(response) from None

    def items(
        self, route: str, *names: object, limit: int | None = None, **filters: Any
    ) -> list[Json]:
        """The first `limit` items of a list, or all of them."""

        def every_item() -> Iterator[Json]:
            query = filters | {"limit": min(limit or LARGEST_PAGE, LARGEST_PAGE)}
            while True:
                page = self.call(route, *names, query=query)
                yield from page["items"]
                if page.get("next_cursor") is None:
                    return
                query["cursor"] = page["next_cursor"]

        return list(islice(every_item(), limit))


def new_idempotency_key() -> str:
    """With one, a request that is sent again creates nothing twice."""
    return token_hex(16)


def stated(**fields: Any) -> Json:
    """These fields, without those that were not given."""
    return {name: value for name, value in fields.items() if value is not None}
