"""Whatever a user may give as a table, as the body of a request; and a table that comes back."""

import io
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import pyarrow as pa
import requests

from fitd.errors import warn
from fitd.frames import ArrowStream, to_arrow
from fitd.transport import to_json

# A data frame, a matrix, rows as dicts, or a file of any format: its path, its bytes or itself.
Table: TypeAlias = Any

ARROW = "application/vnd.apache.arrow.stream"


@contextmanager
def body_of(table: Table) -> Iterator[Any]:
    if isinstance(table, str | os.PathLike):
        path = Path(table).expanduser()
        if not path.exists():
            raise FileNotFoundError(
                f"There is no file {table}. For a stored dataset, use `client.dataset(name)`, "
                "and for a URL, `client.import_dataset(url)`."
            )
        with path.open("rb") as file:
            yield file
    elif isinstance(table, io.TextIOBase):
        yield table.read().encode()
    elif isinstance(table, bytes | io.IOBase):
        yield table
    elif isinstance(table, Mapping | list):
        yield to_json(table)
    else:
        yield ArrowStream(to_arrow(table))


def table_in(response: requests.Response) -> pa.Table:
    """Reads an answer in Arrow, and passes on the warnings in its header."""
    warn(json.loads(response.headers.get("Fitd-Warnings", "[]")))
    return pa.ipc.open_stream(response.content).read_all()
