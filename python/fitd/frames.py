"""Data frames to Arrow and back. pandas and polars are optional, and imported only when used."""

import json
import math
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from typing import Any, Literal, TypeAlias

import pyarrow as pa

Library: TypeAlias = Literal["pandas", "polars", "pyarrow"]
# A data frame of one of those libraries.
Frame: TypeAlias = Any

# The server copies a batch before it reads it, which is quickest while that fits in a cache.
BATCH_BYTES = 4 << 20
CACHED_CELLS = 1 << 16


def library_of(data: object) -> Library | None:
    packages = {kind.__module__.partition(".")[0] for kind in type(data).__mro__}
    libraries: tuple[Library, ...] = ("pandas", "polars", "pyarrow")
    return next((library for library in libraries if library in packages), None)


def is_gap(value: object) -> bool:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return True
    pandas = sys.modules.get("pandas")
    return pandas is not None and (value is pandas.NA or value is pandas.NaT)


def to_arrow(data: Any) -> pa.Table:
    library = library_of(data)
    if library == "pandas":
        return _from_pandas(data.to_frame() if data.ndim == 1 else data)
    if library == "polars":
        return (data if hasattr(data, "lazy") else data.to_frame()).lazy().collect().to_arrow()
    if hasattr(data, "__arrow_c_stream__"):
        return pa.table(data)
    if getattr(data, "ndim", None) == 2:
        return pa.table(_arrays(list(data.T)), [f"x{at}" for at in range(data.shape[1])])
    raise TypeError(
        "A table is a data frame, a matrix, a list of rows, a file's path or bytes, "
        f"or a stored dataset, and not a {type(data).__name__}."
    )


def _from_pandas(frame: Any) -> pa.Table:
    names = [_column_name(label) for label in frame.columns]
    columns = [_values(column) for _, column in frame.items()]
    index_names = []
    for level, label in enumerate(frame.index.names):
        values = frame.index.get_level_values(level)
        if label is None and values.inferred_type in ("datetime64", "date", "period"):
            label = "time"
        # An index without a name only numbers the rows.
        if label is not None and str(label) not in names:
            # A level whose values repeat, such as a store's, is a column like any other.
            index_names += [str(label)] if values.is_unique else []
            names.append(str(label))
            columns.append(_values(values))
    # The server knows an index by this note, which pandas itself writes.
    metadata = {"pandas": json.dumps({"index_columns": index_names})}
    return pa.Table.from_arrays(_arrays(columns), names, metadata=metadata)


def _column_name(label: object) -> str:
    return " ".join(map(str, label)).strip() if isinstance(label, tuple) else str(label)


def _values(column: Any) -> Any:
    import pandas as pd

    if isinstance(column.dtype, pd.SparseDtype):
        return column.array.to_dense()
    if isinstance(getattr(column.dtype, "categories", column), pd.IntervalIndex):
        # The ranges of `pd.cut` are levels. Arrow would make each a pair of numbers.
        return pd.Categorical(column).rename_categories(str)
    is_numpy = not isinstance(column.dtype, pd.api.extensions.ExtensionDtype)
    return column.to_numpy() if is_numpy else column


def _arrays(columns: list[Any]) -> list[Any]:
    """The columns of a matrix that is stored row by row are copied out a few rows at a time.

    Copying them one by one would read the whole matrix from memory for each.
    """
    copies = {
        at: sys.modules["numpy"].empty_like(column)
        for at, column in enumerate(columns)
        if hasattr(column, "strides") and not column.flags.c_contiguous
    }
    if copies:
        rows = max(512, CACHED_CELLS // len(copies))
        for start in range(0, len(columns[0]), rows):
            for at, copy in copies.items():
                copy[start : start + rows] = columns[at][start : start + rows]
    return [_array(copies.get(at, column)) for at, column in enumerate(columns)]


def _array(values: Any) -> Any:
    """Cells of several types go as text, which the server reads as it would in a file."""
    if values.dtype == object and _is_mixed(values):
        return _as_text(values)
    # The server takes NaN for a gap, so floats need not be searched for it, or copied.
    is_float = values.dtype.kind == "f" and not hasattr(values.dtype, "na_value")
    try:
        return pa.array(values, from_pandas=not is_float)
    except (pa.ArrowException, OverflowError):
        return _as_text(values)


def _is_mixed(cells: Any) -> bool:
    """Arrow would take the type of the first cell, and so make a date of a later number."""
    # Floats do not count, since NaN is the usual gap among cells of any type.
    return len(set(map(type, cells)) - {type(None), float}) > 1


def _as_text(cells: Any) -> Any:
    return pa.array((None if is_gap(cell) else str(cell) for cell in cells), pa.large_string())


class ArrowStream:
    """A table as the body of a request. Its pieces are the table's own buffers, not copies."""

    closed = False

    def __init__(self, table: pa.Table) -> None:
        self._pieces: list[Any] = []
        rows = max(64, BATCH_BYTES * table.num_rows // max(1, table.nbytes))
        with pa.ipc.new_stream(self, table.schema) as writer:
            writer.write_table(table, max_chunksize=rows)

    def write(self, piece: Any) -> None:
        self._pieces.append(piece)

    def __len__(self) -> int:
        return sum(map(len, self._pieces))

    def __iter__(self) -> Iterator[memoryview]:
        return map(memoryview, self._pieces)


def from_arrow(table: pa.Table, library: Library | None) -> Frame:
    """Without a `library`, the frame is of pandas if that is installed, or else of polars."""
    wanted = library or next((name for name in ("pandas", "polars") if find_spec(name)), None)
    if wanted == "polars":
        import polars

        return polars.from_arrow(table)
    return table.to_pandas() if wanted == "pandas" else table


def from_records(records: list[dict[str, Any]]) -> pa.Table:
    """Rows of JSON as a table. A field that only some rows have is a gap in the others."""
    names = dict.fromkeys(name for record in records for name in record)
    columns = {name: _json_array([row.get(name) for row in records]) for name in names}
    # An object's fields become columns, such as `params.lambda`.
    return pa.table(columns).flatten()


def _json_array(cells: list[Any]) -> Any:
    try:
        return pa.array(cells)
    except (pa.ArrowException, OverflowError):
        return _as_text(cells)
