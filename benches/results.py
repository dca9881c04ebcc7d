"""What a row of the benchmark found, and its line in the Markdown table."""

from dataclasses import dataclass, field
from typing import Literal

HEADER = (
    "| Row | Work | fitd | Fastest peer | Ratio | Target | Quality: fitd, peer "
    "| Peak MB: fitd, peer | Notes |\n|---|---|--:|---|--:|---|---|--:|---|"
)

Unit = Literal["s", "/s", "MB"]


def paired(figures: list[float | None], form: str) -> str:
    """fitd's figure and the peer's. A dash keeps the peer's from being read as fitd's."""
    cells = ["-" if figure is None else f"{figure:{form}}" for figure in figures]
    while cells and cells[-1] == "-":
        cells.pop()
    return ", ".join(cells)


@dataclass(frozen=True)
class Measure:
    who: str
    value: float
    quality: float | None = None
    memory_mb: float | None = None
    # It was stopped at `value`, having already lost.
    stopped: bool = False


@dataclass(frozen=True)
class Score:
    """What a measure's `quality` is."""

    name: str
    is_loss: bool = False

    def is_worse(self, ours: float, theirs: float) -> bool:
        """By over 1%, which two fits of the same quality seldom differ by on the same test rows."""
        return (ours - theirs if self.is_loss else theirs - ours) > 0.01 * abs(theirs)


@dataclass(frozen=True)
class Result:
    work: str
    unit: Unit
    ours: Measure
    peers: list[Measure] = field(default_factory=list)
    # How many times better than the fastest peer fitd should be, without a `ceiling` or `floor`.
    target: float = 1
    ceiling: float | None = None
    floor: float | None = None
    score: Score = Score("accuracy")
    note: str = ""

    def ratio(self, peer: Measure) -> float:
        slower = peer.value / self.ours.value
        return 1 / slower if self.unit == "/s" else slower

    def amount(self, value: float) -> str:
        if self.unit != "s":
            return f"{value:,.{1 if value < 10 else 0}f} {self.unit}"
        if value >= 10:
            return f"{value:,.1f} s"
        return f"{value * 1000:,.{1 if value < 0.1 else 0}f} ms"

    def named(self, peer: Measure) -> str:
        return f"{peer.who} {'over ' if peer.stopped else ''}{self.amount(peer.value)}"

    def qualities(self, sides: list[Measure]) -> str:
        known = [side.quality for side in sides if side.quality is not None]
        figures = [paired([side.quality for side in sides], ".4g")]
        if len(known) == 2 and self.score.is_worse(*known):
            figures.append("**worse**")
        return f"{self.score.name} {', '.join(figures)}" if known else ""

    def line(self, name: str) -> str:
        peers = sorted(self.peers, key=self.ratio)
        sides = [self.ours, *peers[:1]]
        ratio = self.ratio(peers[0]) if peers else None
        if self.ceiling is not None:
            target, met = f"under {self.amount(self.ceiling)}", self.ours.value < self.ceiling
        elif self.floor is not None:
            target, met = f"over {self.amount(self.floor)}", self.ours.value > self.floor
        elif self.unit == "s" and peers and peers[0].value < 0.01:
            # A request and a sync of the disk cannot be raced against so short a library call.
            target, met = f"under {self.amount(0.02)}", self.ours.value < 0.02
        elif ratio is not None:
            target, met = f"{self.target:g}×", ratio >= self.target
        else:
            target, met = "", True
        cells = [
            name,
            self.work,
            self.amount(self.ours.value),
            self.named(peers[0]) if peers else "",
            f"{ratio:.2f}×" if ratio else "",
            target if met else f"{target}, **missed**",
            self.qualities(sides),
            paired([side.memory_mb for side in sides], ",.0f"),
            "; ".join(filter(None, [*map(self.named, peers[1:]), self.note])),
        ]
        return f"| {' | '.join(cells)} |"
