"""The examples, and the commands in the README and the docs, run as they are written."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import statsmodels.formula.api as smf
from pytest import approx

from checks.manual import RECIPES, REFERENCE, blocks, first_missing_line, steps
from checks.server import BINARY, DATA, HOUSES, NEW_HOUSES, ROOT, Server, environment_of

EXAMPLES = ROOT / "examples"
# The environment that `checks/wheel` made. Without one, the package runs from its source.
INSTALLED = os.environ.get("FITD_INSTALLED")


@pytest.mark.parametrize(
    ("runner", "file"), [("bash", "flow.sh"), (sys.executable, "flow.py"), ("node", "flow.mjs")]
)
@pytest.mark.parametrize("fixture", ["empty_server", "keyed_server"])
def test_flow(request: pytest.FixtureRequest, fixture: str, runner: str, file: str) -> None:
    env = request.getfixturevalue(fixture).client_environment()
    printed = subprocess.check_output([runner, EXAMPLES / file], env=env, text=True)
    fitted = smf.ols("price ~ size + bedrooms + district", pd.read_csv(HOUSES)).fit()
    house = pd.DataFrame([{"size": 1650, "bedrooms": 3, "district": "riverside"}])
    assert float(printed) == approx(fitted.predict(house).item())


def client_commands(page: Path) -> list[str]:
    """The commands of the page's `sh` blocks that talk to the local server."""
    commands = re.split(r"\n(?=\S)", "".join(blocks(page, "sh")))
    is_local = re.compile(r"curl .*localhost:8420|fitd (?!serve|backup|copy)", re.DOTALL)
    return [command for command in commands if is_local.match(command)]


def stock(server: Server) -> None:
    """What the README's first commands leave, and the other pages go on from."""
    server.train(server.upload(HOUSES, name="houses"), target="price", model="price")


def run(written: str, runner: list[str], server: Server, folder: Path) -> str:
    """From a folder that holds only the examples and the binary, as after installing."""
    if not (folder / "bin").exists():
        shutil.copytree(EXAMPLES, folder / "examples")
        (folder / "course").symlink_to(DATA / "course")
        (folder / "bin").mkdir()
        (folder / "bin/fitd").symlink_to(Path(INSTALLED, "bin/fitd") if INSTALLED else BINARY)
    env = server.client_environment()
    if runner == ["python"]:
        # Nothing of the checkout is in reach of the installed package, and neither is Rust.
        sources = {"PYTHONPATH": str(ROOT / "python"), "FITD_BIN": str(BINARY)}
        env |= {"PATH": "", "PYTHONPATH": ""} if INSTALLED else sources
        runner = [f"{INSTALLED}/bin/python" if INSTALLED else sys.executable]
    else:
        env["PATH"] = f"{folder / 'bin'}:{env['PATH']}"
    program = written.replace("localhost:8420", server.url.removeprefix("http://"))
    program = re.sub(r"(?m)^curl ", "curl --fail-with-body ", program)
    command = [*runner, "-c", program]
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, f"{written}\n{done.stdout}{done.stderr}"
    return done.stdout


@pytest.mark.parametrize(
    "page", list(filter(client_commands, REFERENCE)), ids=lambda page: page.name
)
def test_documented_commands(empty_server: Server, tmp_path: Path, page: Path) -> None:
    if page.name != "README.md":
        stock(empty_server)
    for command in client_commands(page):
        run(command, ["bash", "-o", "pipefail"], empty_server, tmp_path)


@pytest.mark.parametrize("page", ["export.md", "protocols.md"])
def test_documented_programs(empty_server: Server, tmp_path: Path, page: str) -> None:
    """Each prints prices for the first new houses."""
    stock(empty_server)
    empty_server.cli("models", "export", "price", "-o", tmp_path / "price.onnx", check=True)
    python = (
        sys.executable
        if page == "export.md"
        else str(environment_of("protocols", ROOT / "checks/protocols/requirements.txt") / "python")
    )
    [program] = blocks(ROOT / "docs" / page, "python")
    printed = run(program, [python], empty_server, tmp_path)
    prices = [float(price) for price in re.findall(r"[\d.]+", printed)]
    expected = empty_server.predict({"name": "price", "version": 1}, NEW_HOUSES)["predictions"]
    assert prices == approx(expected[: max(1, len(prices))], rel=1e-9)


@pytest.mark.parametrize("page", RECIPES, ids=lambda page: page.stem)
def test_recipe(start_server, tmp_path: Path, page: Path) -> None:
    """The page's `sh` blocks are one script, and its `python` blocks are another."""
    # A recipe that needs a server with options shows how to start it.
    options = re.findall(r"^\$ fitd serve (.*)", page.read_text(), re.MULTILINE)
    server = start_server(*" ".join(options).split(), launcher=["env", f"--chdir={tmp_path}"])
    assert any(step.shown for step in steps(page)), "A recipe shows its result."
    assert f"({page.name})" in (page.parent / "README.md").read_text(), "The index lists it."
    end = "end-of-step"
    for language, runner, say_end in [
        ("sh", ["bash", "-e", "-o", "pipefail"], f"echo {end}"),
        ("python", ["python"], f"print('{end}')"),
    ]:
        if chosen := [step for step in steps(page) if step.language == language]:
            script = "".join(f"{step.code}{say_end}\n" for step in chosen)
            outputs = run(script, runner, server, tmp_path).split(end)[:-1]
            for step, printed in zip(chosen, outputs, strict=True):
                missing = first_missing_line(step.shown, printed)
                assert missing is None, f"{step.code}\ndid not print\n{missing}\nbut\n{printed}"


@pytest.mark.parametrize(
    ("shown", "printed", "matches"),
    [
        ("loss  1,200 of 0.31", "first\nloss 1,230   of 0.30\nlast", True),
        ("loss 1,200", "loss 1,300", False),
        ("gain 0.5", "loss 0.5", False),
        ("job ... took 12 s", "job job_7f3 took 12 s", True),
        ("a\nb", "b\na", False),
    ],
)
def test_what_counts_as_the_result_shown(shown: str, printed: str, matches: bool) -> None:
    assert (first_missing_line(shown, printed) is None) == matches


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_first_python_program(empty_server: Server, tmp_path: Path, page: str) -> None:
    printed = run(blocks(ROOT / page, "python")[0], ["python"], empty_server, tmp_path)
    fitted = smf.ols("price ~ size + bedrooms + district", pd.read_csv(HOUSES)).fit()
    prices = [float(line.split()[1]) for line in printed.splitlines()[1:]]
    new = pd.read_csv(NEW_HOUSES).fillna({"bedrooms": pd.read_csv(HOUSES).bedrooms.mean()})
    assert prices == approx(fitted.predict(new).tolist(), rel=0.05)


def anchor(heading: str) -> str:
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def test_links_lead_somewhere() -> None:
    for page in [*REFERENCE, *ROOT.glob("docs/recipes/*.md")]:
        for file, part in re.findall(r"]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), f"{page.name}: {file}"
            if part:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                assert part in map(anchor, headings), f"{page.name}: {file}#{part}"
