"""Rows to a model, and its answer as a frame of the rows' own kind."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from fitd.datasets import Dataset
from fitd.fields import Json, PredictOptions
from fitd.frames import Frame, Library, from_arrow, library_of
from fitd.tables import ARROW, Table, body_of, table_in
from fitd.transport import Transport


@contextmanager
def rows_in(rows: Table | Dataset) -> Iterator[tuple[Json, Any]]:
    """The query and the body that give a model these rows."""
    if isinstance(rows, Dataset):
        yield {"dataset": rows.id}, None
    else:
        with body_of(rows) as body:
            yield {}, body


def predict(
    transport: Transport,
    ref: str,
    rows: Table | Dataset,
    options: PredictOptions,
    frames: Library | None,
) -> Frame:
    library = library_of(rows)
    if library == "pandas" and rows.ndim == 1:
        # One row, as `frame.loc[label]` gives it.
        rows = rows.to_frame().T
    with rows_in(rows) as (source, body):
        # Rows that the caller holds need not come back. Those of a file have no index to join on.
        is_held = library is not None or isinstance(rows, dict | list) or hasattr(rows, "ndim")
        query = {"keep_columns": not is_held, **source, **options}
        answer = transport.request(
            "POST /v1/models/{}/predict", ref, query=query, body=body, accept=ARROW
        )
    frame = from_arrow(table_in(answer), library or frames)
    if library == "pandas":
        frame.index = rows.index
    return frame
