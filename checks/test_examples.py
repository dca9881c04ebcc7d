"""The examples, and the commands in the README and the docs, run as they are written."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import statsmodels.formula.api as smf
from pytest import approx

from checks.server import BINARY, ROOT, Server

EXAMPLES = ROOT / "examples"


@pytest.mark.parametrize(
    ("runner", "file"), [("bash", "flow.sh"), (sys.executable, "flow.py"), ("node", "flow.mjs")]
)
@pytest.mark.parametrize("fixture", ["empty_server", "keyed_server"])
def test_flow(request: pytest.FixtureRequest, fixture: str, runner: str, file: str) -> None:
    env = request.getfixturevalue(fixture).client_environment()
    printed = subprocess.check_output([runner, EXAMPLES / file], env=env, text=True)
    fitted = smf.ols(
        "price ~ size + bedrooms + district", pd.read_csv(EXAMPLES / "houses.csv")
    ).fit()
    house = pd.DataFrame([{"size": 1650, "bedrooms": 3, "district": "riverside"}])
    assert float(printed) == approx(fitted.predict(house).item())


def client_commands(page: Path) -> list[str]:
    """The lines of the page's `sh` blocks that talk to a server, rather than build or start one."""
    blocks = "".join(re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL))
    lines = blocks.replace("\\\n", " ").replace("cargo run --release --", "fitd").splitlines()
    return [line for line in lines if re.match(r"curl .*:8420|fitd (?!serve)", line)]


@pytest.mark.parametrize("page", ["README.md", "docs/cli.md", "docs/data.md", "docs/examples.md"])
def test_documented_commands(empty_server: Server, tmp_path: Path, page: str) -> None:
    """From a folder that holds only the examples and a copy of the binary, as after installing."""
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    shutil.copy(BINARY, tmp_path / "fitd")
    env = empty_server.client_environment()
    env["PATH"] = f"{tmp_path}:{env['PATH']}"
    commands = client_commands(ROOT / page)
    assert commands
    for written in commands:
        command = re.sub(r"(http://)?(localhost|127\.0\.0\.1):8420", empty_server.url, written)
        command = re.sub(r"^curl ", "curl --fail-with-body ", command)
        shell = ["bash", "-o", "pipefail", "-c", command]
        done = subprocess.run(shell, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == 0, f"{written}\n{done.stdout}{done.stderr}"
