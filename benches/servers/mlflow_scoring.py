"""MLflow's own scoring server, over `model.joblib` in the working folder."""

import joblib
from mlflow import pyfunc, sklearn
from mlflow.pyfunc import scoring_server

model = joblib.load("model.joblib")
sklearn.save_model(model, "saved", pip_requirements=[], serialization_format="cloudpickle")
app = scoring_server.init(pyfunc.load_model("saved"))
