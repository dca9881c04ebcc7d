"""Predicts from a file in the `fitd` format by the steps of docs/model-format.md.

It keeps that page true, for number and category columns.
"""

import io
import re
import struct
from base64 import b64decode
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logsumexp, softmax

from checks.server import Json

UNSEEN = -1
OPERATORS: dict[str, np.ufunc] = {
    name: getattr(np, name)
    for name in ("add", "subtract", "multiply", "divide", "power", "sqrt", "log", "exp", "abs")
} | {"negate": np.negative}
ACTIVATIONS: dict[str, Any] = {
    "relu": lambda z: np.maximum(z, 0),
    "silu": lambda z: z * expit(z),
    "tanh": np.tanh,
    "sigmoid": expit,
}


def packed(text: str, kind: str = "<f8") -> np.ndarray:
    return np.frombuffer(b64decode(text), kind).astype(float)


def variant(choice: Json | str) -> tuple[str, Any]:
    return (choice, None) if isinstance(choice, str) else next(iter(choice.items()))


def number(source: Json, columns: list[pd.Series]) -> np.ndarray:
    stack: list[np.ndarray] = []
    for kind, content in map(variant, source.get("formula", [source])):
        if kind == "input":
            stack.append(columns[content].to_numpy(float))
        elif kind == "constant":
            stack.append(np.full(len(columns[0]), content))
        else:
            count = OPERATORS[kind].nin
            with np.errstate(all="ignore"):
                stack[-count:] = [OPERATORS[kind](*stack[-count:])]
    return np.where(np.isfinite(stack[0]), stack[0], np.nan)


def key(level: str) -> str:
    return re.sub(r"^(-?\d+)\.0+$", r"\1", " ".join(level.lower().split()))


def slot(category: Json, cell: str) -> int:
    keys, gap = [key(level) for level in category["levels"]], category["gap"]
    if key(cell) in keys:
        return keys.index(key(cell))
    if gap is not None and key(cell) in ("", "na", "nan", "none", "null"):
        return gap
    return len(keys) if category["bucket"] and key(cell) else UNSEEN


def slots_of(category: Json, columns: list[pd.Series]) -> np.ndarray:
    cells = columns[category["input"]]
    return np.array([slot(category, "" if pd.isna(cell) else str(cell)) for cell in cells])


def encode(features: Json, columns: list[pd.Series]) -> np.ndarray:
    raw = [number(entry["source"], columns) for entry in features["numbers"]]
    dense = [
        values if entry["fill"] is None else np.where(np.isnan(values), entry["fill"], values)
        for values, entry in zip(raw, features["numbers"], strict=True)
    ]
    ramps = [
        np.clip((dense[knots["number"]] - start) / (end - start), 0, 1)
        for knots in features["knots"]
        for start, end in pairwise(knots["at"])
    ]
    for at, (low, high) in enumerate(features["bounds"]):
        dense[at] = np.clip(dense[at], low, high)
    for product in features["products"]:
        dense.append(dense[product["left"]] * dense[product["right"]])
    dense += [np.isnan(raw[at]).astype(float) for at in features["gaps"]] + ramps
    for encoding in features["target_encodings"]:
        slots, count = slots_of(encoding["category"], columns), len(encoding["category"]["shares"])
        if pairing := encoding["pairing"]:
            keys, second = pd.Index(packed(pairing["keys"], "<u4")), pairing["category"]
            own = slots * (len(second["shares"]) + 1) + slots_of(second, columns)
            slots, count = keys.get_indexer(own), len(keys)
        effects = packed(encoding["effects"], "<f4").reshape(count, -1)
        dense += [np.where(slots == UNSEEN, 0, effect[slots]) for effect in effects.T]
    sparse = []
    for category in features["categories"]:
        slots = slots_of(category, columns)
        layout, shares = category["layout"], list(enumerate(category["shares"]))
        if layout == "codes":
            dense.append(np.where(slots == UNSEEN, np.nan, slots))
        elif layout == "sparse":
            sparse += [slots == at for at, _ in shares]
        else:
            shown = shares[1:] if layout == "contrasts" else shares
            dense += [np.where(slots == UNSEEN, share, slots == at) for at, share in shown]
    terms = zip(dense, features["terms"], strict=True)
    return np.column_stack(
        [(x - term["centre"]) * (1 / term["scale"]) for x, term in terms] + sparse
    )


def varint(tree: io.BytesIO) -> int:
    [byte] = tree.read(1)
    return byte if byte < 128 else byte - 128 + 128 * varint(tree)


def single(tree: io.BytesIO) -> float:
    return struct.unpack("<f", tree.read(4))[0]


def add_subtree(
    tree: io.BytesIO, bins: np.ndarray, rows: np.ndarray, sums: np.ndarray, own: int
) -> None:
    """Reads one node and all below it, and adds their leaves to the sums of `rows`."""
    tag = varint(tree)
    if tag < 2:
        varint(tree)
        count = varint(tree) if tag == 1 else 1
        for _ in range(count):
            score = varint(tree) if tag == 1 else own
            sums[rows, score] += 1 if (tag, count) == (1, 1) else single(tree)
        return
    cells, [byte] = bins[rows, tag // 3 - 1], tree.read(1)
    if tag % 3 == 2:
        bits = np.unpackbits(np.frombuffer(tree.read(byte), np.uint8), bitorder="little")
        right = np.isin(cells, np.flatnonzero(bits))
    else:
        right = (cells > byte) | ((cells == 0) & (tag % 3 == 1))
    for side in (rows[~right], rows[right]):
        add_subtree(tree, bins, side, sums, own)


def probabilities(scores: np.ndarray) -> np.ndarray:
    return softmax(np.hstack([0 * scores, scores]) if scores.shape[1] == 1 else scores, axis=1)


def trees(fitted: Json, x: np.ndarray) -> np.ndarray:
    bins = np.zeros(x.shape, int)
    for at, (kind, content) in enumerate(map(variant, fitted["axes"])):
        below = np.searchsorted(packed(content), x[:, at]) if kind == "cuts" else x[:, at]
        bins[:, at] = np.where(np.isnan(x[:, at]) | (kind == "unused"), 0, below + 1)
    sums = np.zeros((len(x), len(fitted["base"])))
    for at, tree in enumerate(fitted["trees"]):
        add_subtree(io.BytesIO(b64decode(tree)), bins, np.arange(len(x)), sums, at % sums.shape[1])
    scores = fitted["base"] + fitted["scale"] * sums
    if fitted["log_odds"]:
        return probabilities(scores)
    return np.hstack([1 - scores, scores]) if fitted["classes"] == 2 else scores


def linear(fitted: Json, x: np.ndarray) -> np.ndarray:
    theta = packed(fitted["theta"]).reshape(-1, fitted["scores"])
    scores = theta[0] + x @ theta[1:]
    if fitted["link"] == "one_vs_all":
        return expit(scores) / expit(scores).sum(axis=1, keepdims=True)
    return scores if fitted["link"] == "identity" else probabilities(scores)


def rescale(by: Json, x: np.ndarray) -> np.ndarray:
    return np.clip((x - packed(by["centres"])) * packed(by["factors"]), -1e15, 1e15)


def network(fitted: Json, x: np.ndarray) -> np.ndarray:
    z = rescale(fitted["rescaling"], x)
    z = z / (1 + (z / 3) ** 2) ** 0.25
    for layer in fitted["layers"]:
        sums = z @ packed(layer["weights"]).reshape(-1, z.shape[1]).T + packed(layer["biases"])
        z = ACTIVATIONS[fitted["activation"]](sums)
    if fitted["classes"]:
        return probabilities(sums)
    return fitted["target_centre"] + fitted["target_scale"] * sums


def distances(x: np.ndarray, points: np.ndarray) -> np.ndarray:
    return ((x[:, None] - points.reshape(-1, x.shape[1])) ** 2).sum(axis=2)


def svm(fitted: Json, x: np.ndarray) -> np.ndarray:
    kind, weights = variant(fitted["boundary"])
    if kind == "gaussian":
        z = rescale(weights["rescaling"], x).astype(np.float32)
        x, weights = (
            np.exp(-distances(z, packed(weights["support"], "<f4"))),
            weights["coefficients"],
        )
    margins = x @ packed(weights).reshape(-1, x.shape[1]).T + fitted["intercepts"]
    return probabilities(fitted["slope"] * margins)


def kmeans(fitted: Json, x: np.ndarray) -> np.ndarray:
    return distances(x, packed(fitted["centres"])).argmin(axis=1)[:, None]


def mixture(fitted: Json, x: np.ndarray) -> np.ndarray:
    gaussians, width = fitted["gaussians"], x.shape[1]
    centred, roots = (
        x[:, None] - packed(gaussians["means"]).reshape(-1, width),
        packed(gaussians["roots"]),
    )
    if gaussians["covariance"] == "full":
        whitened = np.einsum("kij,nkj->nki", roots.reshape(-1, width, width), centred)
    else:
        whitened = roots.reshape(-1, width) * centred
    scores = gaussians["log_peaks"] - (whitened**2).sum(axis=2) / 2
    return np.column_stack(
        [softmax(scores, axis=1), logsumexp(scores, axis=1) - fitted["log_scale"]]
    )


def components(fitted: Json, x: np.ndarray) -> np.ndarray:
    return (x - packed(fitted["means"])) @ packed(fitted["loadings"]).reshape(-1, x.shape[1]).T


LEARNERS = {
    "linear": linear,
    "logistic": linear,
    "neural_network": network,
    "boosting": trees,
    "forest": trees,
    "svm": svm,
    "kmeans": kmeans,
    "gaussian_mixture": mixture,
    "ica": components,
    "pca": components,
}


def outputs_of(member: Json, columns: list[pd.Series]) -> np.ndarray:
    (name, fitted), (response, log) = variant(member["learner"]), variant(member["response"])
    outputs = LEARNERS[name](fitted, encode(member["features"], columns))
    if response == "log":
        return np.minimum(np.exp(outputs) * log["factor"] - log["shift"], log["ceiling"] or np.inf)
    if response == "log_link":
        return np.minimum(np.exp(outputs), log["ceiling"] or np.inf)
    return outputs[:, ::-1] if response == "swapped" else outputs


def predict(model: Json, rows: pd.DataFrame) -> dict[str, np.ndarray]:
    columns = [rows[given["name"]] for given in model["inputs"]]
    total = np.sum([m["weight"] * outputs_of(m, columns) for m in model["members"]], axis=0)
    task, goal = variant(model["goal"])
    if task == "regression":
        rate = np.maximum(total[:, 0], 0 if goal["never_negative"] else -np.inf)
        exposure = 1 if goal["exposure"] is None else columns[goal["exposure"]].to_numpy(float)
        return {"predictions": rate * exposure}
    if task == "classification":
        classes, decided = goal["classes"], total.argmax(axis=1)
        total = total ** (classes["sharpness"] or 1)
        total /= total.sum(axis=1, keepdims=True)
        if (positive := classes["positive"]) is not None:
            decided = np.where(total[:, positive] >= classes["threshold"], positive, 1 - positive)
        return {"predictions": np.array(classes["values"])[decided], "probabilities": total}
    if task == "decomposition":
        return {"predictions": total}
    if total.shape[1] == 1:
        return {"predictions": total[:, 0].astype(int)}
    shares = total[:, :-1]
    return {
        "predictions": shares.argmax(axis=1),
        "probabilities": shares,
        "log_density": total[:, -1],
    }
