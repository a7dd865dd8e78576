"""Tables as people save them."""

import csv
import re
from collections.abc import Iterable, Iterator
from glob import glob
from pathlib import Path
from typing import IO

from xopen import xopen

from saltus.errors import InputError, reading

SEPARATORS = "\t,;| "
NUMBER = r"\d+(\.\d+)?([eE][-+]?\d{1,2})?"
THOUSANDS = r"[1-9]\d{0,2}\.\d{3}"


def read_lines(path: Path) -> list[str]:
    with (
        reading(path, "Save it as UTF-8 text, plain or gzipped."),
        xopen(path, encoding="utf-8-sig", threads=0) as text,
    ):
        return list(text)


def split(line: str, separator: str) -> list[str]:
    cells = line.split() if separator == " " else next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return [cell.replace("\xa0", " ").strip() for cell in cells]


def number(cell: str) -> float | None:
    """Also as R (1e+05) and pandas (100000.0) write it. 1.000 could be one or a thousand, so it is neither."""
    return float(cell) if re.fullmatch(f"(?!{THOUSANDS}$){NUMBER}", cell) else None


def span(start: str, end: str) -> tuple[int, int] | None:
    """Two whole numbers in order."""
    first, last = number(start), number(end)
    if first is None or last is None or first % 1 or last % 1 or first > last:
        return None
    return int(first), int(last)


def read_records(path: Path, required: tuple[str, ...]) -> Iterator[tuple[int, dict[str, str]]]:
    """Line numbers and rows, keyed by lower-case column name. The header is the first line with `required`."""
    header: list[str] = []
    separator = ""
    lines = enumerate(read_lines(path), 1)
    for line_number, line in lines:
        # A spreadsheet quotes a cell that has a line break.
        while header and separator != " " and line.count('"') % 2 and split(line.rstrip() + separator, separator)[-1]:
            if not (more := next(lines, (0, ""))[1]):
                raise InputError(f"{path}, line {line_number}: a quotation mark is never closed. Close or remove it.")
            line = f"{line.rstrip()} {more}"
        if not header:
            for separator in SEPARATORS:
                names = ["_".join(cell.lstrip("#").lower().split()) for cell in split(line, separator)]
                if set(required) <= set(names):
                    header = names
                    break
            if repeated := {name for name in header if name and header.count(name) > 1}:
                raise InputError(f"{path}, line {line_number}: the column {min(repeated)} appears twice. Keep one.")
        elif any(cells := split(line, separator)) and not (line.startswith("#") and not any(cells[1:])):
            if any(cells[len(header) :]):
                raise InputError(
                    f"{path}, line {line_number}: more cells than columns. Quote cells that hold separators."
                )
            yield line_number, dict.fromkeys(header, "") | dict(zip(header, cells, strict=False))
    if not header:
        raise InputError(f"{path} has no header line with the columns {', '.join(required)}. Add one.")


def locate(name: str, sheet: Path) -> list[Path]:
    """A relative path may start at the sheet or at the current folder. One that names no file may be a glob."""
    roots = {sheet.parent.resolve(), Path.cwd().resolve()}
    found: set[tuple[Path, ...]] = {(root / name,) for root in roots if (root / name).exists()}
    found = found or {tuple(root / match for match in sorted(glob(name, root_dir=root))) for root in roots} - {()}  # noqa: PTH207
    if len(found) != 1:
        places = " or ".join(str(paths[0]) for paths in sorted(found))
        problem = f"could be {places}. Give the full path" if found else "does not exist. Check the path"
        raise InputError(f"{sheet}: {name} {problem}.")
    return list(found.pop())


def write_row(out: IO[str], cells: Iterable[object]) -> None:
    """An apostrophe keeps a spreadsheet from taking a name for a formula or a quotation."""
    texts = (str(cell).replace("\t", " ") for cell in cells)
    out.write("\t".join(f"'{text}" if text.startswith(("=", "+", "-", "@", '"')) else text for text in texts) + "\n")


def write_rows(path: Path, rows: Iterable[Iterable[object]]) -> None:
    with path.open("w", encoding="utf-8") as out:
        for row in rows:
            write_row(out, row)
