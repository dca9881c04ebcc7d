"""Reports and datasets for people to read: as HTML in a notebook, and as text."""

from collections.abc import Sequence
from html import escape
from typing import Any

from fitd.fields import Json
from fitd.plots import Plot

MOST_ROWS = 25
MOST_EFFECTS = 10
# The report's lists that are shown as tables, each with its title and its columns.
TABLES = {
    "rating_table": ("Rating table", ["term", "factor", "ci_low", "ci_high"]),
    "coefficients": ("Coefficients", ["class", "term", "estimate", "std_error", "p_value"]),
    "clusters": ("Clusters, from 0", ["size", "summary"]),
    "members": ("Members of the blend", ["weight", "algorithm"]),
}
PROFILE = ["name", "type", "missing", "distinct", "min", "mean", "max", "unused"]


def _cell(value: Any) -> str:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else str(value)
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"


def _heading(report: Json) -> str:
    heading = f"{report['name']}@{report['version']}: {report['task']}"
    if report.get("target"):
        heading += f" of {report['target']}"
    if "algorithm" in report:
        heading += f" by {report['algorithm']}, on {report['rows']:,} rows"
    return heading


def _scores(report: Json) -> list[list[str]]:
    """A header, and then a row for each figure with a column for each set of rows."""
    metrics = report.get("metrics", {})
    sets = {
        name: metrics[name] for name in ("validation", "baseline", "train") if metrics.get(name)
    }
    first: Json = next(iter(sets.values()), {})
    figures = [name for name, value in first.items() if isinstance(value, int | float)]
    rows = [[name, *(_cell(scores.get(name)) for scores in sets.values())] for name in figures]
    return [["", *sets], *rows] if rows else []


def _messages(fields: Json) -> list[str]:
    notes = fields.get("diagnosis", []) + fields.get("warnings", [])
    taken = [fields["forecast"]["summary"]] if fields.get("forecast") else []
    return taken + [note["message"] for note in notes]


def model_text(report: Json) -> str:
    lines = [_heading(report)]
    for name, *cells in _scores(report):
        lines.append(f"  {name:24}" + "".join(f"{cell:>12}" for cell in cells))
    return "\n".join(lines + _messages(report))


def _table(rows: list[list[str]]) -> str:
    def line(tag: str, cells: list[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    if not rows:
        return ""
    body = "".join(line("td", cells) for cells in rows[1:])
    return f"<table><thead>{line('th', rows[0])}</thead><tbody>{body}</tbody></table>"


def _records(title: str, records: list[Json], fields: list[str]) -> str:
    shown = records[:MOST_ROWS]
    fields = [field for field in fields if any(row.get(field) is not None for row in shown)]
    if len(records) > len(shown):
        title += f" ({len(shown)} of {len(records):,})"
    rows = [[_cell(row.get(field)) for field in fields] for row in shown]
    return f"<h4>{title}</h4>{_table([fields, *rows])}" if shown else ""


def _sentences(sentences: Sequence[str]) -> str:
    def with_code(sentence: str) -> str:
        """The server puts names between backticks."""
        parts = escape(sentence).split("`")
        return "".join(f"<code>{part}</code>" if at % 2 else part for at, part in enumerate(parts))

    items = "".join(f"<li>{with_code(sentence)}</li>" for sentence in sentences)
    return f"<ul>{items}</ul>" if items else ""


def _page(title: str, parts: list[str]) -> str:
    # These classes keep a notebook from reading the text between two prices as a formula.
    classes = "tex2jax_ignore mathjax_ignore"
    return f'<div class="{classes}"><h3>{escape(title)}</h3>{"".join(parts)}</div>'


def model_html(report: Json, effects: list[Json], plots: list[Plot]) -> str:
    parts = [_sentences(_messages(report)), _table(_scores(report))]
    if effects:
        summaries = [effect["summary"] for effect in effects[:MOST_EFFECTS]]
        parts += ["<h4>Effects</h4>", _sentences(summaries)]
    images = "".join(plot._repr_html_() for plot in plots)
    style = "display:flex;flex-wrap:wrap;align-items:flex-start;gap:12px;margin-top:12px"
    parts.append(f'<div style="{style}">{images}</div>')
    for field, (title, columns) in TABLES.items():
        parts.append(_records(title, report.get(field) or [], columns))
    return _page(_heading(report), parts)


def dataset_html(dataset: Json) -> str:
    def shown(column: Json) -> Json:
        """A date's figures are in seconds, so its first and last day stand in for them."""
        dates = {"min": column.get("earliest"), "mean": None, "max": column.get("latest")}
        return column | dates if column["type"] == "datetime" else column

    columns = _records("Columns", [shown(column) for column in dataset["columns"]], PROFILE)
    title = f"{dataset['name']}: {dataset['rows']:,} rows"
    return _page(title, [_sentences(_messages(dataset)), columns])
