#!/usr/bin/env bash
# Upload, train, wait, predict, with curl and jq.
set -euo pipefail

url=${FITD_URL:-http://127.0.0.1:8420}

call() {
  local path=$1 answer
  shift
  if ! answer=$(curl --silent --show-error --fail-with-body \
    ${FITD_KEY:+--oauth2-bearer "$FITD_KEY"} "$@" "$url$path"); then
    echo "$answer" >&2
    return 1
  fi
  echo "$answer"
}

dataset=$(call '/v1/datasets?name=houses' --data-binary "@$(dirname "$0")/houses.csv")

request=$(jq '{dataset: .id, target: "price", algorithm: "linear", model: "price"}' <<<"$dataset")
job=$(call '/v1/jobs?wait=30' --json "$request")
while [[ $(jq -r .status <<<"$job") =~ ^(queued|running)$ ]]; do
  job=$(call "/v1/jobs/$(jq -r .id <<<"$job")?wait=30")
done
if [[ $(jq -r .status <<<"$job") != succeeded ]]; then
  jq -r '.error.detail // .status' <<<"$job" >&2
  exit 1
fi

model=$(jq -r '"\(.model.name)@\(.model.version)"' <<<"$job")
call "/v1/models/$model/predict" --json '{"size": 1650, "bedrooms": 3, "district": "riverside"}' |
  jq '.predictions[0]'
