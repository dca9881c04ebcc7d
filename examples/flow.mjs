// Upload, train, wait, predict, with fetch. It needs Node.js 20 or later.
import { openAsBlob } from "node:fs";

const url = process.env.FITD_URL ?? "http://127.0.0.1:8420";
const key = process.env.FITD_KEY;

async function call(method, path, body) {
  const headers = key ? { Authorization: `Bearer ${key}` } : {};
  if (body && !(body instanceof Blob)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  const response = await fetch(url + path, { method, headers, body });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.detail);
  return answer;
}

const file = await openAsBlob(new URL("houses.csv", import.meta.url));
const dataset = await call("POST", "/v1/datasets?name=houses", file);

const request = { dataset: dataset.id, target: "price", algorithm: "linear", model: "price" };
let job = await call("POST", "/v1/jobs?wait=30", request);
while (["queued", "running"].includes(job.status)) {
  job = await call("GET", `/v1/jobs/${job.id}?wait=30`);
}
if (job.status !== "succeeded") throw new Error(job.error?.detail ?? job.status);

const model = `${job.model.name}@${job.model.version}`;
const house = { size: 1650, bedrooms: 3, district: "riverside" };
const { predictions } = await call("POST", `/v1/models/${model}/predict`, house);
console.log(predictions[0]);
