"""The contests of the losses other than the squared one, and of monotone trees."""

import numpy as np
from glum import GeneralizedLinearRegressor, TweedieDistribution
from lightgbm import LGBMRegressor

from benches import quality
from benches.contests import Contest, Peers, times
from benches.data import Data
from benches.quality import Quality
from checks.server import Json

POWERS = {"poisson": 1.0, "gamma": 2.0, "tweedie": 1.5}
LEVEL = 0.9
MONOTONE_COLUMNS = 5


def linear(loss: str, _: Data, __: float) -> Contest:
    """fitd also works out the standard errors, which glum is not asked for."""
    family = TweedieDistribution(POWERS[loss])
    peers: Peers = {"glum": (GeneralizedLinearRegressor(family=family, link="log", alpha=0), "f64")}
    return Contest("linear", {}, quality.deviance(POWERS[loss]), peers, request={"loss": loss})


def against_lightgbm(effort: float, judge: Quality, request: Json, settings: Json) -> Contest:
    trees = times(100, effort)
    params = {"trees": trees, "max_leaves": 31, "learning_rate": 0.1, "min_rows_per_leaf": 20}
    peer = LGBMRegressor(n_estimators=trees, num_leaves=31, n_jobs=-1, verbose=-1, **settings)
    detail = f"{trees} trees of 31 leaves"
    return Contest("boosting", params, judge, {"LightGBM": (peer, "f32")}, detail, request, trees)


def boosting(loss: str, _: Data, effort: float) -> Contest:
    judge = quality.deviance(POWERS[loss])
    return against_lightgbm(effort, judge, {"loss": loss}, {"objective": loss})


def quantile_boosting(_: Data, effort: float) -> Contest:
    request, settings = (
        {"loss": "quantile", "quantile": LEVEL},
        {"objective": "quantile", "alpha": LEVEL},
    )
    return against_lightgbm(effort, quality.pinball(LEVEL), request, settings)


def monotone_boosting(data: Data, effort: float) -> Contest:
    """The first few columns are held to the way that they lean, which their curves often leave."""
    bound = data.features.iloc[: data.rows, :MONOTONE_COLUMNS]
    signs = {
        name: int(np.sign(np.cov(bound[name], data.truth[: data.rows])[0, 1])) for name in bound
    }
    request = {"monotone": {name: "up" if sign > 0 else "down" for name, sign in signs.items()}}
    settings = {"monotone_constraints": [signs.get(name, 0) for name in data.features]}
    return against_lightgbm(effort, quality.RMSE, request, settings)
