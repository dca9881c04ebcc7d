"""Writes recommend.json: made-up views, with what NumPy and scikit-learn make of them.

Run it from the repository's root: .venv/checks/bin/python tests/reference/recommend.py
"""

import json
from pathlib import Path

import numpy as np
from sklearn.linear_model import Ridge
from sklearn.metrics import ndcg_score

USERS, ITEMS, LAMBDA = 80, 210, 7.0

rng = np.random.default_rng(0)
tastes = rng.normal(size=(USERS, 3)) @ rng.normal(size=(3, ITEMS)) + rng.gumbel(size=(USERS, ITEMS))
ranks = np.argsort(np.argsort(-tastes, axis=1), axis=1)
held = (ranks < 15) & (rng.random(ranks.shape) < 0.25)
seen = (ranks < 15) & ~held
# Every item occurs, so that the inverse takes more than one band of rows.
seen[rng.integers(USERS, size=ITEMS), np.arange(ITEMS)] = True
held &= ~seen
views = seen.astype(float)

# EASE by its definition: each item regressed on all the others.
weights = np.zeros((ITEMS, ITEMS))
for item in range(ITEMS):
    others = np.arange(ITEMS) != item
    ridge = Ridge(alpha=LAMBDA, fit_intercept=False).fit(views[:, others], views[:, item])
    weights[others, item] = ridge.coef_
ease = views @ weights
cost = (((views - ease) ** 2).sum() + LAMBDA * (weights**2).sum()) / views.sum()

shared = views.T @ (views / np.sqrt(views.sum(axis=1, keepdims=True)))
np.fill_diagonal(shared, 0)
neighbours = views @ (shared / np.sqrt(np.outer(views.sum(axis=0), views.sum(axis=0))))

judged = held.any(axis=1)
reference = {
    "lambda": LAMBDA,
    "seen": np.argwhere(seen).tolist(),
    "held": np.argwhere(held).tolist(),
    "ease": ease[0].round(7).tolist(),
    "neighbours": neighbours[0].round(7).tolist(),
    "cost": cost,
    "ndcg": ndcg_score(held[judged], np.where(seen, -9, ease)[judged], k=10),
}
Path(__file__).with_suffix(".json").write_text(json.dumps(reference, separators=(",", ":")) + "\n")
