"""The plots of models and jobs."""

import os
from base64 import b64encode
from collections.abc import Callable
from html import escape
from pathlib import Path

import requests

from fitd.fields import Json


class Plot:
    """A plot that the server drew. A notebook shows it."""

    def __init__(self, name: str, fetch: Callable[[str], requests.Response]) -> None:
        self.name = name
        self._fetch = fetch
        self.svg: str = fetch(f"{name}.svg").content.decode()

    def numbers(self) -> Json:
        """What it shows, to draw in another way: `{title, caption, x, y, layers}`."""
        return self._fetch(f"{self.name}.json").json()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes it as SVG."""
        Path(path).write_text(self.svg, encoding="utf-8")

    def __repr__(self) -> str:
        return f"<fitd.Plot {self.name}>"

    def _repr_html_(self) -> str:
        # Inside an image, the plot's styles and ids cannot meet those of the notebook.
        source = "data:image/svg+xml;base64," + b64encode(self.svg.encode()).decode()
        return f'<img alt="{escape(self.name)}" style="max-width:100%" src="{source}">'
