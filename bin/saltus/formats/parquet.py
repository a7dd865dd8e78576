"""Tables as Parquet, with a JSON description in the file's metadata."""

import json
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
lazy import polars as pl

from saltus.errors import InputError, reading
from saltus.formats.versions import FORMAT_VERSION
from saltus.table import Array, Table

NOT_OURS = "Give a Parquet file that Saltus wrote."
type Description = dict[str, Any]


def to_arrow(table: Table) -> pa.Table:
    return arrow_of_columns(table.columns)


def arrow_of_columns(columns: dict[str, Array]) -> pa.Table:
    """An empty column of objects has no type to infer."""
    no_texts = pa.array([], pa.string())
    return pa.table(
        {name: cells if len(cells) or cells.dtype != object else no_texts for name, cells in columns.items()}
    )


def column_names(declared: type[Table]) -> list[str]:
    return [field.name for field in fields(declared)]


def from_arrow[T: Table](arrow: pa.Table, declared: type[T]) -> T:
    return declared(**{name: np.asarray(arrow[name].to_numpy()) for name in column_names(declared)})


def described(about: Description) -> dict[str, str]:
    return {"saltus": json.dumps(about | {"format_version": FORMAT_VERSION})}


def write_table(path: Path, table: Table, about: Description) -> None:
    write_arrow(path, to_arrow(table), about)


def write_arrow(path: Path, table: pa.Table, about: Description) -> None:
    table = table.replace_schema_metadata(described(about))
    pq.write_table(table, path, compression="zstd", use_dictionary=False, write_statistics=False)


def read_table[T: Table](path: Path, declared: type[T]) -> tuple[T, Description]:
    """Only the declared columns are read."""
    arrow, about = read_arrow(path, column_names(declared))
    return from_arrow(arrow, declared), about


def read_arrow(path: Path, columns: list[str] | None = None) -> tuple[pa.Table, Description]:
    with reading(path, NOT_OURS), pq.ParquetFile(path) as file:
        arrow = file.read(columns, use_threads=False)
    about = json.loads((arrow.schema.metadata or {}).get(b"saltus", "{}"))
    if not 1 <= about.get("format_version", 0) <= FORMAT_VERSION:
        raise InputError(f"{path} was not written by this or an earlier Saltus. Upgrade Saltus, or rebuild the file.")
    return arrow, about


def read_frame(path: Path, columns: list[str] | None = None) -> tuple[pl.DataFrame, Description]:
    arrow, about = read_arrow(path, columns)
    return pl.DataFrame(arrow), about


def write_frame(path: Path, frame: pl.DataFrame, about: Description) -> None:
    frame.write_parquet(path, statistics=False, metadata=described(about))
