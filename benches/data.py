"""Made-up tables, drawn afresh for each row."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse
from scipy.linalg import toeplitz

from checks.server import Json, Server

TEST_ROWS = 10_000
BATCH_ROWS = 1 << 16
GROUPS = 8

Kind = Literal["numbers", "ill-scaled", "categories", "text"]
# How a peer takes its rows.
Form = Literal["f64", "f32", "sparse", "native", "codes"]


@dataclass(frozen=True)
class Target:
    """What is to be found: a number if `classes` is 0, and nothing if it is `None`."""

    classes: int | None
    curved: bool = False
    sources: int = 0
    # For a number that is drawn around the exponential of its score: 1 is a Poisson count, 2 a
    # gamma amount, and 1.5 a sum of such amounts.
    power: float | None = None


@dataclass(frozen=True)
class Data:
    """The first `rows` rows are for training, and the rest for testing."""

    kind: Kind
    rows: int
    features: pd.DataFrame
    # The target; or else the groups or sources behind the features, which no fit is shown.
    truth: np.ndarray
    supervised: bool

    @property
    def test(self) -> pd.DataFrame:
        return self.features.iloc[self.rows :]

    @property
    def test_truth(self) -> np.ndarray:
        return self.truth[self.rows :]

    @property
    def shape(self) -> str:
        return f"{self.rows:,} × {self.features.shape[1]:,}"

    def for_peer(self, form: Form) -> tuple[Any, Any]:
        """Training and test rows, scaled or encoded before the peer's clock starts, text aside."""
        values: Any = self.features
        if self.kind == "text":
            values = values["text"].to_numpy(dtype=object)
        elif self.kind != "categories":
            values = values.to_numpy()
            if self.kind == "ill-scaled":
                values = (values - values[: self.rows].mean(0)) / self.spread()
            values = np.ascontiguousarray(values, np.float32 if form == "f32" else np.float64)
        elif form == "codes":
            values = np.column_stack([values[name].cat.codes for name in values]).astype(np.float32)
        elif form != "native":
            values = pd.get_dummies(values).to_numpy(np.float32 if form == "f32" else np.float64)
            values = sparse.csr_matrix(values) if form == "sparse" else np.ascontiguousarray(values)
        return values[: self.rows], values[self.rows :]

    def spread(self) -> np.ndarray:
        """What `for_peer` divides each column by."""
        if self.kind != "ill-scaled":
            return np.ones(self.features.shape[1])
        return self.features.to_numpy()[: self.rows].std(0, ddof=1)

    def training_rows(self, start: int, end: int) -> pd.DataFrame:
        part = self.features.iloc[start:end]
        return part.assign(y=self.truth[start:end]) if self.supervised else part

    def upload(self, server: Server, folder: Path, rows: int | None = None) -> Json:
        """As an Arrow file, which is the quickest to write."""
        rows, path = rows or self.rows, folder / "table.arrow"
        schema = pa.Schema.from_pandas(self.training_rows(0, 1), preserve_index=False)
        with pa.ipc.new_file(path, schema) as writer:
            for start in range(0, rows, BATCH_ROWS):
                batch = self.training_rows(start, min(rows, start + BATCH_ROWS))
                writer.write(pa.RecordBatch.from_pandas(batch, schema, preserve_index=False))
        with path.open("rb") as file:
            dataset = server.call("POST", "/v1/datasets?name=bench", data=file)
        path.unlink()
        return dataset


def size_in_bytes(values: Any) -> int:
    if sparse.issparse(values):
        return int(values.data.nbytes + values.indices.nbytes)
    if isinstance(values, pd.DataFrame):
        return int(values.memory_usage().sum())
    return sum(map(len, values)) if values.dtype == object else int(values.nbytes)


def correlated_normals(
    random: np.random.Generator, rows: int, columns: int, correlation: float = 0.5
) -> np.ndarray:
    """Columns i and j have correlation `correlation` ** |i − j|."""
    mixing = np.linalg.cholesky(toeplitz(correlation ** np.arange(columns))).T
    values = np.empty((rows, columns))
    for start in range(0, rows, BATCH_ROWS):
        part = values[start : start + BATCH_ROWS]
        np.matmul(random.standard_normal(part.shape), mixing, out=part)
    return values


def sentences(random: np.random.Generator, topics: np.ndarray, words: int = 20) -> list[str]:
    """Words follow Zipf's law, and a fifth of them come from the row's topic."""
    letters = np.array(list("abcdefghijklmnopqrstuvwxyz"))
    vocabulary = np.array(["".join(random.choice(letters, 3 + at % 6)) for at in range(20_000)])
    frequencies = 1 / np.arange(1, len(vocabulary) + 1)
    drawn = random.choice(len(vocabulary), (len(topics), words), p=frequencies / frequencies.sum())
    on_topic = 1000 + 100 * topics[:, None] + drawn % 100
    drawn = np.where(random.random(drawn.shape) < 0.2, on_topic, drawn)
    return [" ".join(row) for row in vocabulary[drawn].tolist()]


def categories(random: np.random.Generator, groups: np.ndarray, columns: int) -> np.ndarray:
    """Codes of 2 to 32 levels. Three cells in ten hold the favourite level of the row's group."""
    levels = 2 ** (1 + np.arange(columns) % 5)
    favourites = random.integers(0, levels, (GROUPS, columns))[groups]
    anything = random.integers(0, levels, favourites.shape)
    return np.where(random.random(favourites.shape) < 0.3, favourites, anything)


def draw_tweedie(random: np.random.Generator, means: np.ndarray, power: float) -> np.ndarray:
    if power == 1:
        return random.poisson(means).astype(float)
    if power == 2:
        return random.gamma(2, means / 2)
    counts = random.poisson(means ** (2 - power))
    return random.gamma(
        counts * (2 - power) / (power - 1), (power - 1) / (2 - power) * means ** (power - 1)
    )


def respond(random: np.random.Generator, values: np.ndarray, target: Target) -> np.ndarray:
    """A noisy function of `values`."""
    outputs = target.classes if target.classes and target.classes > 2 else 1
    if target.curved:
        units = random.normal(size=(min(values.shape[1], 12), 16)) / 3
        values = np.sin(values[:, : len(units)] @ units)
    scores = values @ random.normal(size=(values.shape[1], outputs))
    scores = 2 * (scores - scores.mean(0)) / scores.std(0)
    if target.power:
        return draw_tweedie(random, np.exp(scores[:, 0] / 4), target.power)
    if not target.classes:
        return scores[:, 0] + random.normal(size=len(scores))
    if outputs == 1:
        return (scores[:, 0] > random.logistic(size=len(scores))).astype(np.int64)
    return (scores + random.gumbel(size=scores.shape)).argmax(1)


def draw(
    random: np.random.Generator, rows: int, columns: int, target: Target, kind: Kind = "numbers"
) -> Data:
    total = rows + min(TEST_ROWS, max(rows, 1000))
    truth: np.ndarray = random.integers(0, GROUPS, total)
    names = [f"x{at}" for at in range(columns)]
    if kind == "text":
        features, signal = pd.DataFrame({"text": sentences(random, truth)}), np.eye(GROUPS)[truth]
    elif kind == "categories":
        codes = categories(random, truth, columns)
        signal = random.normal(size=(32, columns))[codes, np.arange(columns)]
        features = pd.DataFrame(
            {
                name: pd.Categorical.from_codes(own, [f"level{at}" for at in range(own.max() + 1)])
                for name, own in zip(names, codes.T, strict=True)
            }
        )
    else:
        if target.sources:
            truth = random.laplace(size=(total, target.sources))
            signal = truth @ random.normal(size=(target.sources, columns))
            if columns > target.sources:
                signal += 0.1 * random.standard_normal(signal.shape)
        else:
            signal = correlated_normals(random, total, columns, 0.5 if kind == "numbers" else 0.99)
        values = signal
        if kind == "ill-scaled":
            values = (signal + random.uniform(0, 100, columns)) * 10 ** random.uniform(
                -3, 5, columns
            )
        features = pd.DataFrame(values, columns=names, copy=False)
    supervised = target.classes is not None
    if supervised:
        truth = respond(random, signal, target)
    return Data(kind, rows, features, truth, supervised)
