"""fitd as scikit-learn estimators, for pipelines, searches and cross-validation.

They share one private server, which starts at the first fit. A fitted estimator holds its whole
model, so it can be pickled and used in another process.
"""

import os
import threading
import weakref
from collections.abc import Mapping
from contextlib import suppress
from secrets import token_hex
from typing import Any, Self

import numpy as np
import pyarrow as pa
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_array, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from fitd.client import Client
from fitd.errors import FitdError
from fitd.fields import Json
from fitd.frames import library_of, to_arrow
from fitd.models import Model
from fitd.process import ServerProcess
from fitd.transport import Transport, stated


class _SharedServer:
    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self._lock = threading.Lock()
        self._client: Client | None = None
        self._process: ServerProcess | None = None
        # The finalisers of estimators fill this. They run at any moment, so they send nothing.
        self.unused: list[Model] = []

    def client(self) -> Client:
        with self._lock:
            if not (self._client and self._process and self._process.is_running):
                key = token_hex(32)
                self._process = ServerProcess(None, {}, key)
                transport = Transport(self._process.url, key, None, None, self._process)
                self._client = Client(transport)
            while self.unused:
                with suppress(FitdError):
                    self.unused.pop().delete(all_versions=True)
            return self._client


_server = _SharedServer()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_server.forget)


class _Served:
    """A model's export, and its copy on the shared server for as long as that is needed."""

    def __init__(self, export: bytes, model: Model | None = None) -> None:
        self.export = export
        self._model = model and self._held(model)

    def _held(self, model: Model) -> Model:
        weakref.finalize(self, _server.unused.append, model)
        return model

    def model(self) -> Model:
        client = _server.client()
        if self._model is None or self._model._transport is not client._transport:
            self._model = self._held(client.import_model(self.export, _new_name()))
        return self._model

    def __reduce__(self) -> Any:
        return _Served, (self.export,)


def _new_name() -> str:
    return f"estimator-{token_hex(6)}"


def _free_name(wanted: str, table: pa.Table) -> str:
    while wanted in table.column_names:
        wanted += "_"
    return wanted


class _Estimator(BaseEstimator):
    random_state: Any
    settings: Mapping[str, Any] | None

    @property
    def model_(self) -> Model:
        """The fitted model, with its report, plots, intervals and `export`."""
        check_is_fitted(self)
        return self._served.model()

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_served")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags

    def _table(self, X: Any, reset: bool) -> pa.Table:
        """As in scikit-learn, columns count by their position, and an index is not data."""
        library = library_of(X)
        if library is None or len(X.shape) != 2:
            X = check_array(X, dtype=None, ensure_all_finite="allow-nan", estimator=self)
        validate_data(self, X, reset=reset, skip_check_array=True)
        table = to_arrow(X.reset_index(drop=True) if library == "pandas" else X)
        positions = [f"x{position}" for position in range(self.n_features_in_)]
        return table.rename_columns(list(getattr(self, "feature_names_in_", positions)))

    def _fit(self, table: pa.Table, y: Any, targets: Any, sample_weight: Any, task: str) -> Self:
        check_consistent_length(range(table.num_rows), targets, sample_weight)
        fields = stated(**self.get_params(deep=False))
        fields.pop("random_state", None)
        fields |= {"seed": self._seed()} | dict(fields.pop("settings", {}))
        if not hasattr(self, "feature_names_in_") and not fields.keys() & {"features", "exclude"}:
            # Every column of a matrix is meant, even one that looks like an id.
            fields["features"] = table.column_names
        name = getattr(y, "name", None)
        target = _free_name(name.strip() if isinstance(name, str) and name else "target", table)
        table = table.append_column(target, targets)
        if sample_weight is not None:
            fields["weights"] = _free_name("sample_weight", table)
            weights = check_array(sample_weight, ensure_2d=False, input_name="sample_weight")
            if not weights.any():
                raise ValueError("Every sample_weight is zero, so there is nothing to fit.")
            table = table.append_column(fields["weights"], pa.array(column_or_1d(weights)))

        client = _server.client()
        dataset = client.upload(table, totals_row=False)
        try:
            request: Any = fields | {"target": target, "task": task, "model": _new_name()}
            model = client.train(dataset, progress=False, **request)
        finally:
            # A job that was just cancelled may still hold it. It then goes with the server.
            with suppress(FitdError):
                dataset.delete()
        self._served = _Served(model.export(), model)
        return self

    def _seed(self) -> int:
        if isinstance(self.random_state, int | np.integer):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31))

    def _targets(self, y: Any, dtype: Any) -> np.ndarray:
        if y is None:
            name = type(self).__name__
            raise ValueError(f"{name} requires y to be passed, but the target y is None")
        checked = check_array(y, ensure_2d=False, dtype=dtype, input_name="y", estimator=self)
        return column_or_1d(checked, warn=True)

    def _answer(self, X: Any) -> pa.Table:
        check_is_fitted(self)
        table = self._table(X, reset=False)
        return self.model_.predict(table)


class Regressor(RegressorMixin, _Estimator):
    """Predicts a number from raw columns, with their gaps, categories, dates and text.

    Each parameter is the job's field of that name, `random_state` is its `seed`, and `settings`
    holds any other fields.
    """

    def __init__(
        self,
        algorithm: str = "auto",
        *,
        params: Mapping[str, Any] | None = None,
        effort: str | None = None,
        loss: str | None = None,
        quantile: float | None = None,
        power: float | None = None,
        exposure: str | None = None,
        monotone: Mapping[str, str] | None = None,
        time_limit_s: float | None = None,
        random_state: Any = 0,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        self.algorithm = algorithm
        self.params = params
        self.effort = effort
        self.loss = loss
        self.quantile = quantile
        self.power = power
        self.exposure = exposure
        self.monotone = monotone
        self.time_limit_s = time_limit_s
        self.random_state = random_state
        self.settings = settings

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        table = self._table(X, reset=True)
        targets = pa.array(self._targets(y, np.float64))
        return self._fit(table, y, targets, sample_weight, "regression")

    def predict(self, X: Any) -> np.ndarray:
        return np.array(self._answer(X)["prediction"])


def _spelling(label: Any) -> str:
    """The same for a label and for the class that the server makes of it."""
    text = " ".join(str(label).split()).casefold()
    with suppress(ValueError):
        return repr(float(text))
    return text


class Classifier(ClassifierMixin, _Estimator):
    """Predicts a class from raw columns, with their gaps, categories, dates and text.

    Each parameter is the job's field of that name, `random_state` is its `seed`, and `settings`
    holds any other fields.
    """

    def __init__(
        self,
        algorithm: str = "auto",
        *,
        params: Mapping[str, Any] | None = None,
        effort: str | None = None,
        class_weights: str | Json | None = None,
        positive: Any = None,
        threshold: float | None = None,
        costs: Mapping[str, float] | None = None,
        monotone: Mapping[str, str] | None = None,
        time_limit_s: float | None = None,
        random_state: Any = 0,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        self.algorithm = algorithm
        self.params = params
        self.effort = effort
        self.class_weights = class_weights
        self.positive = positive
        self.threshold = threshold
        self.costs = costs
        self.monotone = monotone
        self.time_limit_s = time_limit_s
        self.random_state = random_state
        self.settings = settings

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        table = self._table(X, reset=True)
        labels = self._targets(y, None)
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        if len(self._positions().keys() - {""}) < len(self.classes_):
            raise ValueError(
                "fitd takes an empty label for a gap, and labels that differ only in case, spacing "
                "or the way a number is written for one class. Encode y with LabelEncoder first."
            )
        targets = pa.DictionaryArray.from_arrays(codes, self.classes_.tolist())
        return self._fit(table, y, targets, sample_weight, "classification")

    def _positions(self) -> dict[str, int]:
        return {_spelling(label): at for at, label in enumerate(self.classes_.tolist())}

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest class, or the one that `threshold` or `costs` chooses."""
        predicted = self._answer(X)["prediction"].combine_chunks().dictionary_encode()
        positions = self._positions()
        places = [positions[_spelling(label)] for label in predicted.dictionary.to_pylist()]
        return self.classes_[places][predicted.indices.to_numpy()]

    def predict_proba(self, X: Any) -> np.ndarray:
        """A column for each of `classes_`."""
        answer, positions = self._answer(X), self._positions()
        probabilities = np.zeros((answer.num_rows, len(self.classes_)))
        for label, column in zip(self.model_["classes"], answer.columns[1:], strict=True):
            probabilities[:, positions[_spelling(label)]] = column
        return probabilities
