"""MLflow's own scoring server, on a loopback port that it prints.

Usage: mlflow_server.py PREDICT_URL COLUMN... Its model hands the table that MLflow has parsed to
fitd's native route, so its replies show how MLflow reads each request and writes each answer.
"""

import socket
import sys
from typing import Any

import numpy as np
import pandas as pd
import requests
import uvicorn
from mlflow import pyfunc
from mlflow.models import Model
from mlflow.pyfunc import scoring_server

url, *columns = sys.argv[1:]


class Native:
    def predict(self, parsed: Any, params: Any = None) -> np.ndarray:
        if isinstance(parsed, dict):
            parsed = {name: np.atleast_1d(cells) for name, cells in parsed.items()}
        table = pd.DataFrame(parsed)
        if isinstance(table.columns[0], int | np.integer):
            table.columns = pd.Index(columns)
        reply = requests.post(url, data=table.to_csv(index=False).encode(), timeout=60)
        reply.raise_for_status()
        return np.array(reply.json()["predictions"])


description = Model()
pyfunc.add_to_model(description, loader_module=__name__)
app = scoring_server.init(pyfunc.PyFuncModel(description, Native()))
listener = socket.create_server(("127.0.0.1", 0))
print(listener.getsockname()[1], flush=True)
uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
