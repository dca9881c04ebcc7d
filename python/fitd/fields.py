"""The names that requests take, for editors and type checkers. The server checks the values."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypedDict

Json: TypeAlias = dict[str, Any]
ColumnType: TypeAlias = Literal["number", "category", "text", "datetime"]
Scope: TypeAlias = Literal["predict", "train", "admin"]


class JobFields(TypedDict, total=False):
    """A job's request. `None` clears a setting that a model's name would pass on."""

    dataset: str
    model: str
    promote: bool | Literal["if_better"]
    target: str
    task: str | None
    algorithm: str
    params: Mapping[str, Any]
    effort: Literal["quick", "normal", "best"]
    features: Sequence[str]
    exclude: Sequence[str]
    types: Mapping[str, ColumnType] | None
    derive: Mapping[str, str]
    degree: int
    knots: int
    generate: bool
    scaling: Literal["standard", "range", "none"]
    loss: Literal["squared", "absolute", "quantile", "poisson", "gamma", "tweedie"] | None
    quantile: float | None
    power: float | None
    exposure: str | None
    monotone: Mapping[str, Literal["up", "down"]] | None
    target_transform: Literal["none", "log"]
    weights: str
    class_weights: Literal["balanced"] | Mapping[Any, float]
    positive: Any
    threshold: float | None
    costs: Mapping[str, float] | None
    validation: Mapping[str, Any]
    search: Mapping[str, Sequence[Any]]
    learning_curve: bool
    seed: int
    time_limit_s: float
    notes: str
    tags: Sequence[str]
    time: str | None
    series: Sequence[str] | None
    horizon: int | None
    step: str | None
    seasons: Sequence[float] | None
    known_ahead: Sequence[str] | None
    aggregate: Literal["sum", "mean", "last"] | None
    fill: Literal["zero", "gap"] | None
    share: float | None
    user: str | None
    item: str | None


class ReadOptions(TypedDict, total=False):
    """Overrides for the server's guesses about a table."""

    format: str
    encoding: str
    delimiter: str
    quoting: Literal["double", "backslash", "none"]
    skip_rows: int
    header: bool
    header_rows: int
    units_row: bool
    totals_row: bool
    decimal: Literal["point", "comma"]
    date_order: Literal["dmy", "mdy", "ymd"]
    timezone: str
    missing: str | Sequence[str | float]
    types: str | Mapping[str, ColumnType]
    columns: Mapping[str, Mapping[str, Any]]
    sheet: str | int
    variables: str


class PredictOptions(ReadOptions, total=False):
    intervals: float
    explain: bool
    threshold: float
    top: int
    keep_columns: bool
    monitor: bool


class Filters(TypedDict, total=False):
    """What narrows a list. `q` is text to look for."""

    tag: str | Sequence[str]
    task: str
    q: str
