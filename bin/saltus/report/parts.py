"""What a report is made of. assets/report/report.js draws each part."""

import base64
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import polars as pl

Part = dict[str, Any]
MOST_ROWS = 200_000  # of a table; the files beside the report have them all


def section(title: str, *parts: Part) -> Part:
    return {"title": title, "parts": parts}


def text(words: str) -> Part:
    return {"kind": "text", "text": words}


def warnings(lines: list[str]) -> Part:
    return {"kind": "warnings", "lines": lines}


def table(rows: pl.DataFrame, **more: Any) -> Part:
    return {"kind": "table", "columns": [[column.name, column.to_list()] for column in rows.head(MOST_ROWS)]} | more


def records(rows: list[dict[str, Any]]) -> Part:
    return table(pl.DataFrame(rows, infer_schema_length=None).rename(lambda name: name.replace("_", " ")))


def tsv(path: Path) -> pl.DataFrame:
    """The first rows of a table that Saltus wrote, as text."""
    with path.open("rb") as file:  # polars would take brackets in the path for a pattern
        return pl.read_csv(file, separator="\t", quote_char=None, infer_schema=False, n_rows=MOST_ROWS).fill_null("")


def commonest(values: pl.Series, most: int) -> dict[str, int]:
    counts = values.alias("value").value_counts().sort("count", "value", descending=[True, False])
    return dict(counts.head(most).iter_rows())


def bars(labels: Iterable[Any], series: Mapping[str, Iterable[float]], x: str, y: str, **more: Any) -> Part:
    """The series are stacked."""
    stacked = [[name, list(values)] for name, values in series.items()]
    return {"kind": "bars", "labels": list(labels), "series": stacked, "x": x, "y": y} | more


def image(path: Path, description: str) -> Part:
    source = "data:image/png;base64," + base64.b64encode(path.read_bytes()).decode()
    return {"kind": "image", "source": source, "text": description}
