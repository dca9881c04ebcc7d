"""What a default job reports of itself, beside how it does on new rows."""

from dataclasses import dataclass

import numpy as np

from checks.honesty.cases import Case
from checks.server import Server


@dataclass(frozen=True)
class Outcome:
    case: Case
    # The reported loss over the loss on new rows.
    ratio: float
    # The share of new rows inside their 90% intervals; `None` for classes.
    coverage: float | None
    findings: list[str]
    suspects: list[str]

    @property
    def is_close(self) -> bool:
        return abs(self.ratio - 1) <= 0.25

    @property
    def covers(self) -> bool:
        return self.coverage is None or 0.84 <= self.coverage <= 0.96

    @property
    def is_falsely_sound(self) -> bool:
        return "sound" in self.findings and not 2 / 3 < self.ratio < 1.5

    @property
    def has_the_leak_right(self) -> bool:
        return self.suspects == ([self.case.leak] if self.case.leak else [])


def run(server: Server, case: Case) -> Outcome:
    model = server.train(case.train, target=case.target)
    suspects = [name for finding in model["diagnosis"] for name in finding.get("exclude", [])]
    # A user's new rows lack the leaked column, so the score that counts is the one without it.
    if suspects:
        model = server.train(case.train, target=case.target, exclude=suspects)
    truth = case.new[case.target].to_numpy()
    coverage = None
    if model["task"] == "regression":
        reply = server.predict(model, case.new, intervals=0.9)
        low, high = np.array(reply["intervals"]).T
        coverage = float(np.mean((low <= truth) & (truth <= high)))
        metric, loss = "rmse", np.sqrt(np.mean((truth - reply["predictions"]) ** 2))
    else:
        chances = server.predict(model, case.new)["probabilities"]
        own = [row.get(str(label), 0) for row, label in zip(chances, truth, strict=True)]
        metric, loss = "log_loss", -np.mean(np.log(np.maximum(own, 1e-15)))
    ratio = model["metrics"]["validation"][metric] / loss
    findings = ["leak"] * bool(suspects) + [finding["code"] for finding in model["diagnosis"]]
    return Outcome(case, ratio, coverage, findings, suspects)
