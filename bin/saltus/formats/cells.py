"""Tables as people save them, a batch of lines at a time."""

import re
from collections.abc import Iterator
from pathlib import Path

import polars as pl
from xopen import xopen

from saltus.errors import reading

SEPARATORS = "\t,;| "
_NUMBER, _THOUSANDS = r"^\d+(\.\d+)?([eE][-+]?\d{1,2})?$", r"^[1-9]\d{0,2}\.\d{3}$"
BATCH_BYTES = 16 << 20
_PADDING = " \xa0\r"


def read_batches(path: Path) -> Iterator[pl.DataFrame]:
    """The `line` number and `text` of each line that is not empty, up to the sequences that may end a GFF."""
    with (
        reading(path, "Save it as UTF-8 text, plain or gzipped."),
        xopen(path, encoding="utf-8-sig", threads=0) as file,
    ):
        first = 1
        while lines := file.readlines(BATCH_BYTES):
            batch = pl.DataFrame({"text": lines}).with_row_index("line", first)
            first += len(lines)
            end = batch["text"].str.starts_with("##FASTA").arg_true().first()
            batch = batch if end is None else batch.filter(pl.int_range(pl.len()) < end)
            batch = batch.with_columns(pl.col("text").str.strip_chars_end("\r\n"))
            yield batch.filter(pl.col("text").str.contains(f'[^{SEPARATORS}"\xa0]'))
            if end is not None:
                return


def split_cells(text: pl.Series, separator: str) -> pl.Series:
    """A list of cells for each line. Spaces separate the cells of a line that lacks the separator."""
    if separator == " ":
        return text.str.extract_all(r'"[^"]*"|\S+')
    if separator != "\t" and text.str.contains('"', literal=True).any():
        mark = re.escape(separator)
        with_marks = (text + separator).str.extract_all(rf' *"(?:[^"]|"")*" *{mark}|[^{mark}]*{mark}')
        cells = with_marks.list.eval(pl.element().str.strip_suffix(separator))
    else:
        cells = text.str.split(separator)
    is_separated = cells.list.len() > 1
    return cells if is_separated.all() else cells.zip_with(is_separated, split_cells(text, " "))


def cell(column: int) -> pl.Expr:
    """One column of `cells`, without padding and without the quotation marks around it; null where it is empty."""
    text = pl.col("cells").list.get(column, null_on_oob=True).str.strip_chars(_PADDING)
    unquoted = (
        text.str.slice(1).str.strip_suffix('"').str.replace_all('""', '"', literal=True).str.strip_chars(_PADDING)
    )
    text = pl.when(text.str.starts_with('"')).then(unquoted).otherwise(text)
    return pl.when(text != "").then(text)


def numbers(cells: pl.Series) -> pl.Series:
    """Also as R (1e+05) and pandas (100000.0) write them. Null for anything else, such as 1.000: one or a thousand."""
    is_number = cells.str.contains(_NUMBER) & ~cells.str.contains(_THOUSANDS)
    return pl.select(pl.when(is_number).then(cells.cast(pl.Float64, strict=False))).to_series()


def whole_numbers(cells: pl.Series) -> pl.Series:
    """From 0 up; null for anything else."""
    whole = cells.cast(pl.Int64, strict=False)
    if whole.null_count() > cells.null_count():
        value = numbers(cells)
        whole = pl.select(pl.when(value % 1 == 0).then(value.cast(pl.Int64, strict=False))).to_series()
    return pl.select(pl.when(whole >= 0).then(whole)).to_series().alias(cells.name)
