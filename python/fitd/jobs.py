"""A job, and waiting for it."""

import sys
import time
from functools import partial

from tqdm import tqdm

from fitd.errors import FitdError, Unreachable, error_of
from fitd.fields import Json
from fitd.frames import Frame, from_arrow, from_records
from fitd.models import Model
from fitd.plots import Plot
from fitd.resource import Resource

# A server that restarts takes its jobs up again, so a wait outlasts that.
RECONNECT_S = 60
BAR_FORMAT = "{percentage:3.0f}% |{bar:30}| {elapsed} {desc}"


def _is_watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


class Job(Resource):
    """Work that the server has queued. Its fields are as of the last call."""

    id: str
    status: str
    request: Json
    progress: Json
    error: Json | None

    @property
    def has_ended(self) -> bool:
        return self.status not in ("queued", "running")

    def refresh(self, wait: float | None = None) -> "Job":
        """Asks how it stands, after up to `wait` seconds if it has not ended."""
        self._fields = self._transport.call("GET /v1/jobs/{}", self.id, query={"wait": wait})
        return self

    def wait(self, *, progress: bool | None = None) -> "Job":
        """Waits for its end, and raises its problem unless it succeeded.

        Ctrl-C ends only the wait. By default, a bar is shown in a terminal or a notebook.
        """
        shown = _is_watched() if progress is None else progress
        with tqdm(
            total=1, bar_format=BAR_FORMAT, disable=not shown, leave=False, miniters=0
        ) as bar:
            while not self.has_ended:
                self._refresh_patiently(0.2 if shown else 20)
                bar.n = self.progress["fraction"]
                is_queued = self.status == "queued"
                bar.set_description_str("waiting" if is_queued else self.progress["stage"])
        if self.status != "succeeded":
            cancelled = {"code": "cancelled", "detail": f"The job {self.id} was cancelled."}
            raise error_of(self.error) if self.error else FitdError(cancelled)
        return self

    def _refresh_patiently(self, wait: float) -> None:
        deadline = None
        while True:
            try:
                self.refresh(wait)
                return
            except FitdError as error:
                may_pass = isinstance(error, Unreachable) or error.status in (429, 503)
                deadline = deadline or time.monotonic() + RECONNECT_S
                if not may_pass or self._transport.process or time.monotonic() > deadline:
                    error.add_note(f"`client.job({self.id!r})` finds the job again.")
                    raise
            time.sleep(0.5)

    def result(self, *, progress: bool | None = None) -> Model:
        """Waits, and gives the version that the job made."""
        made = self.wait(progress=progress)["model"]
        if made is None:
            raise TypeError('This job makes no model. `job.wait()["dataset"]` is what it stored.')
        return Model.fetch(self._transport, f"{made['name']}@{made['version']}")

    def cancel(self) -> "Job":
        self._fields = self._transport.call("POST /v1/jobs/{}/cancel", self.id)
        return self

    def history(self) -> Frame:
        """The cost at each iteration of the final fit, also while it runs."""
        points = self._transport.call("GET /v1/jobs/{}/history", self.id)["points"]
        return from_arrow(from_records(points), self._transport.frames)

    def plots(self) -> list[str]:
        """The names of the plots that it has."""
        listed = self._transport.call("GET /v1/jobs/{}/plots", self.id)
        return [plot["name"] for plot in listed["items"]]

    def plot(self, name: str = "cost", *, width: int | None = None) -> Plot:
        fetch = partial(self._transport.request, "GET /v1/jobs/{}/plots/{}", self.id)
        return Plot(name, partial(fetch, query={"width": width}))

    def __repr__(self) -> str:
        return f"<fitd.Job {self.id}: {self.status}>"
