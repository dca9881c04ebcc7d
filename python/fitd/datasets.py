"""A stored table."""

import os
import shutil
from pathlib import Path

from fitd.display import dataset_html
from fitd.fields import Json
from fitd.frames import Frame, from_arrow, from_records
from fitd.resource import Resource


class Dataset(Resource):
    """A table on the server, with a profile of each column. It never changes."""

    id: str
    name: str
    rows: int
    columns: list[Json]
    read_as: Json
    warnings: list[Json]

    def to_frame(self, limit: int | None = None) -> Frame:
        """Its rows as the server read them, or the first `limit`. Dates come as ISO 8601 text."""
        rows = self._transport.items("GET /v1/datasets/{}/rows", self.id, limit=limit)
        return from_arrow(from_records(rows), self._transport.frames)

    def download(self, path: str | os.PathLike[str]) -> None:
        """Writes the file as it was uploaded."""
        with self._transport.request("GET /v1/datasets/{}/file", self.id, stream=True) as answer:
            answer.raw.decode_content = True
            # A download that breaks off must not take the place of an earlier file.
            partial = Path(f"{path}.partial")
            try:
                with partial.open("wb") as file:
                    shutil.copyfileobj(answer.raw, file)
                partial.replace(path)
            finally:
                partial.unlink(missing_ok=True)

    def delete(self) -> None:
        """Its models and extensions stay."""
        self._transport.call("DELETE /v1/datasets/{}", self.id)

    def __repr__(self) -> str:
        return f"<fitd.Dataset {self.name}: {self.rows:,} rows, {len(self.columns):,} columns>"

    def _repr_html_(self) -> str:
        return dataset_html(self._fields)
