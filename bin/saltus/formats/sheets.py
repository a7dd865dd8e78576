"""Tables with a header, as people save them: samplesheets, truth files and lists of labels."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import polars as pl

from saltus.errors import InputError
from saltus.formats.cells import SEPARATORS, cell, read_batches, split_cells


class Sheet(NamedTuple):
    lines: pl.Series  # the number of each row's line, for messages
    cells: pl.DataFrame  # text, never null, under the headings in lower case

    def rows(self) -> Iterator[tuple[int, dict[str, str]]]:
        return zip(self.lines, self.cells.iter_rows(named=True), strict=True)


def read_sheet(path: Path, required: tuple[str, ...], optional: tuple[str, ...] = ()) -> Sheet:
    """The header is the first line that has the `required` columns. The `optional` ones are empty if it lacks them."""
    lines = pl.concat([pl.DataFrame(schema={"line": pl.UInt32, "text": pl.String}), *read_batches(path)])
    header_row, separator, headings = _find_header(path, lines, required)
    body = _with_broken_lines_joined(path, lines.slice(header_row + 1), separator)
    body = body.with_columns(cells=split_cells(body["text"], separator))

    is_filled = pl.col("cells").list.eval(pl.element().str.contains(r'[^\s"]'))
    is_comment = pl.col("text").str.starts_with("#") & ~is_filled.list.slice(1).list.any()
    body = body.filter(is_filled.list.any(), ~is_comment)
    if (too_wide := body.filter(is_filled.list.slice(len(headings)).list.any())).height:
        raise InputError(
            f"{path}, line {too_wide['line'][0]}: more cells than columns. Quote cells that hold separators."
        )
    columns = {heading: cell(number).fill_null("") for number, heading in enumerate(headings) if heading}
    missing = {heading: pl.lit("") for heading in optional if heading not in columns}
    return Sheet(body["line"], body.select(**columns, **missing))


def _find_header(path: Path, lines: pl.DataFrame, required: tuple[str, ...]) -> tuple[int, str, list[str]]:
    """Its row, its separator and its headings."""
    may_be_header = lines["text"].str.to_lowercase().str.contains(required[0], literal=True)
    for row in may_be_header.arg_true():
        for separator in SEPARATORS:
            if separator != " " and separator not in lines["text"][row]:
                continue
            cells = split_cells(lines["text"][row : row + 1], separator)[0]
            headings = ["_".join(text.replace('"', "").lstrip(" #").lower().split()) for text in cells]
            if set(required) <= set(headings):
                if repeated := {heading for heading in headings if heading and headings.count(heading) > 1}:
                    raise InputError(
                        f"{path}, line {lines['line'][row]}: the column {min(repeated)} appears twice. Keep one."
                    )
                return row, separator, headings
    raise InputError(f"{path} has no header line with the columns {', '.join(required)}. Add one.")


def _with_broken_lines_joined(path: Path, lines: pl.DataFrame, separator: str) -> pl.DataFrame:
    """A spreadsheet quotes a cell that has a line break."""
    mark = re.escape(separator)
    ends_in_open_cell = rf'^(?:(?: *"(?:[^"]|"")*" *|[^"{mark}][^{mark}]*)?{mark})* *"(?:[^"]|"")*$'
    if separator == " " or not lines["text"].str.contains(ends_in_open_cell).any():
        return lines
    joined: list[tuple[int, str]] = []
    is_open = False
    for line, text in lines.iter_rows():
        if is_open:
            line, before = joined.pop()
            text = f"{before} {text}"
        joined.append((line, text))
        is_open = bool(re.match(ends_in_open_cell, text))
    if is_open:
        raise InputError(f"{path}, line {joined[-1][0]}: a quotation mark is never closed. Close or remove it.")
    return pl.DataFrame(joined, lines.schema, orient="row")
