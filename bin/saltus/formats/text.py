"""Tables as people save them."""

import csv
from collections.abc import Iterator
from pathlib import Path

from xopen import xopen

from saltus.errors import InputError, reading

SEPARATORS = "\t,;| "


def read_lines(path: Path) -> list[str]:
    with (
        reading(path, "Save it as UTF-8 text, plain or gzipped."),
        xopen(path, encoding="utf-8-sig", threads=0) as text,
    ):
        return list(text)


def split(line: str, separator: str) -> list[str]:
    cells = line.split() if separator == " " else next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def read_records(path: Path, required: tuple[str, ...]) -> Iterator[tuple[int, dict[str, str]]]:
    """Line numbers and rows, keyed by lower-case column name. The header is the first line with `required`."""
    header: list[str] = []
    separator = ""
    for number, line in enumerate(read_lines(path), 1):
        if not header:
            for separator in SEPARATORS:
                names = ["_".join(cell.lstrip("#").lower().split()) for cell in split(line, separator)]
                if set(required) <= set(names):
                    header = names
                    break
            if repeated := {name for name in header if name and header.count(name) > 1}:
                raise InputError(f"{path}, line {number}: the column {min(repeated)} appears twice. Keep one.")
        elif any(cells := split(line, separator)) and not (line.startswith("#") and not any(cells[1:])):
            if any(cells[len(header) :]):
                raise InputError(f"{path}, line {number}: more cells than columns. Quote cells that hold separators.")
            yield number, dict.fromkeys(header, "") | dict(zip(header, cells, strict=False))
    if not header:
        raise InputError(f"{path} has no header line with the columns {', '.join(required)}. Add one.")
