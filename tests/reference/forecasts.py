"""Writes forecasts.json: made-up monthly series, and statsforecast's and statsmodels' forecasts.

It needs statsforecast 2.1, which `benches/forecasting/requirements.txt` pins.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
from statsforecast import models
from statsmodels.tsa.exponential_smoothing.ets import ETSModel
from statsmodels.tsa.forecasting.theta import ThetaModel

HORIZON = 12
random = np.random.default_rng(0)
months = np.arange(144)
walk = 100 + np.cumsum(random.normal(0.4, 1.5, 144)) + random.normal(0, 2, 144)
SERIES = {
    "walk": walk.round(2),
    "seasonal": (walk * (1 + 0.3 * np.sin(months * np.pi / 6))).round(2),
    "slow": (random.random(144) < 0.3) * random.integers(1, 9, 144).astype(float),
}


def statsforecast(model: Any, series: str) -> Any:
    return model.forecast(SERIES[series], HORIZON)["mean"]


def statsmodels(series: str, fixed: dict[str, float], **form: Any) -> Any:
    model = ETSModel(SERIES[series], **form)
    with model.fix_params(fixed):
        return model.fit(disp=False).forecast(HORIZON)


def smoothing(error: str, trend: str, season: str, **stated: float) -> dict[str, Any]:
    return {"error": error, "trend": trend, "season": season} | stated


ADD, MULTIPLY, ETS = "additive", "multiplicative", "exponential_smoothing"
STATED = {"smoothing_level": 0.4, "smoothing_trend": 0.1}
# The series, the algorithm, its parameters, the peer's forecast, and a relative tolerance. That is
# wide where the two start or search differently, and so agree only as estimates.
CASES = [
    ("seasonal", "seasonal_naive", {}, statsforecast(models.SeasonalNaive(12), "seasonal"), 1e-12),
    ("walk", ETS, smoothing(ADD, "none", "none", alpha=0.3),
     statsforecast(models.SimpleExponentialSmoothing(0.3), "walk"), 1e-9),
    ("walk", ETS, smoothing(ADD, "damped", "none", alpha=0.4, beta=0.1, phi=0.9),
     statsmodels("walk", STATED | {"damping_trend": 0.9}, trend="add", damped_trend=True), 1e-9),
    ("seasonal", ETS, smoothing(ADD, "none", ADD, alpha=0.2, gamma=0.7),
     statsmodels("seasonal", {"smoothing_level": 0.2, "smoothing_seasonal": 0.7}, seasonal="add",
                 seasonal_periods=12), 1e-4),
    ("walk", ETS, smoothing(ADD, "none", "none"), statsmodels("walk", {}), 1e-4),
    ("walk", ETS, smoothing(ADD, ADD, "none"), statsmodels("walk", {}, trend="add"), 1e-4),
    ("seasonal", ETS, smoothing(MULTIPLY, ADD, MULTIPLY),
     statsmodels("seasonal", {}, error="mul", trend="add", seasonal="mul", seasonal_periods=12),
     1e-2),
    ("seasonal", ETS, smoothing(MULTIPLY, ADD, MULTIPLY),
     statsforecast(models.AutoETS(12, "MAM", damped=False), "seasonal"), 5e-2),
    ("seasonal", "theta", {}, statsforecast(models.Theta(12), "seasonal"), 2e-3),
    ("seasonal", "theta", {},
     ThetaModel(SERIES["seasonal"], period=12).fit().forecast(HORIZON), 1e-4),
    ("seasonal", "multi_seasonal", {}, statsforecast(models.MSTL(12), "seasonal"), 8e-2),
    ("slow", "intermittent", {"variant": "croston"},
     statsforecast(models.CrostonClassic(), "slow"), 1e-6),
    ("slow", "intermittent", {"variant": "sba"}, statsforecast(models.CrostonSBA(), "slow"), 1e-6),
    ("slow", "intermittent", {"alpha": 0.3}, statsforecast(models.TSB(0.3, 0.3), "slow"), 1e-5),
]  # fmt: skip

NAMES = ["series", "algorithm", "params", "expected", "tolerance"]
document = {"series": SERIES, "cases": [dict(zip(NAMES, case, strict=True)) for case in CASES]}
text = json.dumps(document, default=lambda values: np.asarray(values, float).tolist())
Path(__file__).with_suffix(".json").write_text(text + "\n")
