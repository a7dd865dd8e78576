"""Large tables as people save them, a batch of lines at a time."""

import re
from collections.abc import Iterator
from pathlib import Path

import polars as pl
from xopen import xopen

from saltus.errors import reading
from saltus.formats.text import NUMBER, SEPARATORS, THOUSANDS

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
    """One column of `cells`, without padding and quotation marks; null where it is empty."""
    text = pl.col("cells").list.get(column, null_on_oob=True).str.strip_chars(_PADDING + '"')
    return pl.when(text != "").then(text)


def whole_numbers(cells: pl.Series) -> pl.Series:
    """As `text.number` reads them; null for anything else."""
    plain = cells.cast(pl.Int64, strict=False)
    if plain.null_count() > cells.null_count():
        value = cells.cast(pl.Float64, strict=False)
        is_whole = cells.str.contains(f"^{NUMBER}$") & ~cells.str.contains(f"^{THOUSANDS}$") & (value % 1 == 0)
        plain = pl.select(pl.when(is_whole).then(value.cast(pl.Int64, strict=False))).to_series()
    return pl.select(pl.when(plain >= 0).then(plain)).to_series().alias(cells.name)
