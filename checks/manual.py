"""Reads the code blocks of the manual, and compares what they print with what a page shows."""

import re
from dataclasses import dataclass
from pathlib import Path

from checks.server import ROOT

RECIPES = sorted(page for page in ROOT.glob("docs/recipes/*.md") if page.name != "README.md")
REFERENCE = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]

FENCED = re.compile(r"^```(\w+)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
NUMBER = r"-?\d+(?:,\d{3})*(?:\.\d+)?(?:e[-+]?\d+)?"


@dataclass
class Step:
    """A block of code, and the `text` block after it, which shows what it prints."""

    language: str
    code: str
    shown: str = ""


def blocks(page: Path, language: str) -> list[str]:
    return [code for found, code in FENCED.findall(page.read_text()) if found == language]


def steps(page: Path) -> list[Step]:
    found: list[Step] = []
    for language, content in FENCED.findall(page.read_text()):
        if language in ("sh", "python"):
            found.append(Step(language, content))
        elif language == "text":
            found[-1].shown += content
    return found


def is_close(shown: str, printed: str) -> bool:
    """Within 5%, or one unit of the last decimal shown: fits differ a little between processors."""
    expected, actual = (float(number.replace(",", "")) for number in (shown, printed))
    decimals = re.search(r"\.(\d+)$", shown)
    last_place = 1.01 * 10 ** -len(decimals[1]) if decimals else 0
    return abs(actual - expected) <= max(0.05 * abs(expected), last_place)


def line_matches(shown: str, printed: str) -> bool:
    """Spacing is free, and `...` stands for any text."""
    shown, printed = (" ".join(line.split()) for line in (shown, printed))
    pieces = [
        f"({NUMBER})".join(map(re.escape, re.split(NUMBER, piece.strip())))
        for piece in shown.split("...")
    ]
    found = re.fullmatch(".*?".join(pieces), printed)
    return found is not None and all(map(is_close, re.findall(NUMBER, shown), found.groups()))


def first_missing_line(shown: str, printed: str) -> str | None:
    """The lines shown must be printed in that order, but other lines may lie between them."""
    remaining = iter(printed.splitlines())
    for line in shown.splitlines():
        if line.strip() not in ("", "...") and not any(line_matches(line, p) for p in remaining):
            return line
    return None
