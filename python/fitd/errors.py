"""The server's problems as exceptions, and its warnings as Python's."""

import inspect
import warnings
from collections.abc import Iterable, Mapping
from typing import Any


class FitdError(Exception):
    """The server refused a request, or a job failed. Match on `code`."""

    def __init__(self, problem: Mapping[str, Any]) -> None:
        super().__init__(problem)
        self.code: str = problem["code"]
        self.detail: str = problem["detail"]
        self.status: int | None = problem.get("status")
        self.title: str | None = problem.get("title")
        self.field: str | None = problem.get("field")
        self.column: str | None = problem.get("column")
        # It counts from 1, so it is `frame.iloc[error.row - 1]`.
        self.row: int | None = problem.get("row")

    def __str__(self) -> str:
        return self.detail


class InvalidRequest(FitdError, ValueError):
    """A setting or the data is at fault."""


class NotFound(FitdError, LookupError):
    """Nothing has that name or id."""


class Unreachable(FitdError, ConnectionError):
    """No answer came from a fitd server."""


def error_of(problem: Mapping[str, Any]) -> FitdError:
    if problem.get("status") in (400, 413, 415, 422):
        return InvalidRequest(problem)
    return NotFound(problem) if problem.get("status") == 404 else FitdError(problem)


def unreachable(detail: str, status: int | None = None) -> Unreachable:
    return Unreachable({"code": "unreachable", "detail": detail, "status": status})


class FitdWarning(UserWarning):
    """A decision that the server took, or something to doubt in its answer."""

    def __init__(self, message: str, code: str = "", column: str | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.column = column


def warn(found: Iterable[Mapping[str, Any]]) -> None:
    """Gives each warning at the line of the user's own code that led to it."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    for each in found:
        warning = FitdWarning(each["message"], each["code"], each.get("column"))
        warnings.warn(warning, stacklevel=level)
