"""Train models on tables and predict with them, on a fitd server here or elsewhere.

with fitd.local() as client:
    model = client.train(frame, target="price")
    model.predict(new_frame, intervals=0.9)
"""

from typing import TYPE_CHECKING, Any

from fitd.automation import Run, Schedule, Webhook
from fitd.client import Client, connect, local
from fitd.datasets import Dataset
from fitd.errors import FitdError, FitdWarning, InvalidRequest, NotFound, Unreachable
from fitd.jobs import Job
from fitd.models import Model
from fitd.monitoring import Monitoring
from fitd.plots import Plot

if TYPE_CHECKING:
    from fitd.estimators import Classifier as Classifier
    from fitd.estimators import Regressor as Regressor

__all__ = [
    "Client",
    "Dataset",
    "FitdError",
    "FitdWarning",
    "InvalidRequest",
    "Job",
    "Model",
    "Monitoring",
    "NotFound",
    "Plot",
    "Run",
    "Schedule",
    "Unreachable",
    "Webhook",
    "connect",
    "local",
]


def __getattr__(name: str) -> Any:
    """Only the estimators need scikit-learn, so it is not imported until one is asked for."""
    if name in ("Classifier", "Regressor"):
        from fitd import estimators

        return getattr(estimators, name)
    raise AttributeError(f"module 'fitd' has no attribute {name!r}")
