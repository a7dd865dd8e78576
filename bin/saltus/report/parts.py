"""What a report is made of. assets/report/report.js draws each part."""

import base64
import csv
from collections.abc import Iterable, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

Part = dict[str, Any]
MOST_ROWS = 200_000  # of a table; the files beside the report have them all


def section(title: str, *parts: Part) -> Part:
    return {"title": title, "parts": parts}


def text(words: str) -> Part:
    return {"kind": "text", "text": words}


def warnings(lines: list[str]) -> Part:
    return {"kind": "warnings", "lines": lines}


def table(columns: Mapping[str, Iterable[Any]], **more: Any) -> Part:
    return {
        "kind": "table",
        "columns": [[name, list(islice(cells, MOST_ROWS))] for name, cells in columns.items()],
    } | more


def records(rows: list[dict[str, Any]]) -> Part:
    return table({name.replace("_", " "): [row.get(name, "") for row in rows] for name in rows[0]} if rows else {})


def tsv(path: Path) -> dict[str, list[str]]:
    """A table that Saltus wrote, by column."""
    with path.open(encoding="utf-8") as lines:
        header, *rows = islice(csv.reader(lines, delimiter="\t", quoting=csv.QUOTE_NONE), MOST_ROWS + 1)
    return {name: [row[at] for row in rows] for at, name in enumerate(header)}


def bars(labels: Iterable[Any], series: Mapping[str, Iterable[float]], x: str, y: str, **more: Any) -> Part:
    """The series are stacked."""
    stacked = [[name, list(values)] for name, values in series.items()]
    return {"kind": "bars", "labels": list(labels), "series": stacked, "x": x, "y": y} | more


def image(path: Path, description: str) -> Part:
    source = "data:image/png;base64," + base64.b64encode(path.read_bytes()).decode()
    return {"kind": "image", "source": source, "text": description}
