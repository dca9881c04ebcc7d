"""Upload, train, wait, predict, with requests."""

import os
from pathlib import Path
from typing import Any

import requests

URL = os.environ.get("FITD_URL", "http://127.0.0.1:8420")
KEY = os.environ.get("FITD_KEY")


def call(method: str, path: str, **options: Any) -> Any:
    headers = {"Authorization": f"Bearer {KEY}"} if KEY else {}
    response = requests.request(method, URL + path, headers=headers, timeout=120, **options)
    if not response.ok:
        raise SystemExit(response.json()["detail"])
    return response.json()


with Path(__file__).with_name("houses.csv").open("rb") as file:
    dataset = call("POST", "/v1/datasets?name=houses", data=file)

request = {"dataset": dataset["id"], "target": "price", "algorithm": "linear", "model": "price"}
job = call("POST", "/v1/jobs?wait=30", json=request)
while job["status"] in ("queued", "running"):
    job = call("GET", f"/v1/jobs/{job['id']}?wait=30")
if job["status"] != "succeeded":
    raise SystemExit(job["error"]["detail"] if job["error"] else job["status"])

model = f"{job['model']['name']}@{job['model']['version']}"
house = {"size": 1650, "bedrooms": 3, "district": "riverside"}
print(call("POST", f"/v1/models/{model}/predict", json=house)["predictions"][0])
