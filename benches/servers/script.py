"""What one would write in place of `fitd train` and `fitd predict`: `script.py ACTION FILE`."""

import sys

import polars

table = polars.read_csv(sys.argv[2])
if sys.argv[1] == "train":
    import joblib
    from sklearn.linear_model import LogisticRegression

    joblib.dump(LogisticRegression().fit(table.drop("y").to_numpy(), table["y"]), "model.joblib")
else:
    import onnxruntime

    rows = table.drop("y").cast(polars.Float32).to_numpy(order="c")
    labels, chances = onnxruntime.InferenceSession("model.onnx").run(None, {"X": rows})
    table.with_columns(prediction=labels, no=chances[:, 0], yes=chances[:, 1]).write_csv("out.csv")
