"""Tables as Parquet, with a JSON description in the file's metadata."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from saltus.errors import InputError, reading
from saltus.table import Table

FORMAT_VERSION = 1


def to_arrow(table: Table) -> pa.Table:
    """An empty column of objects has no type to infer."""
    return pa.table(
        {n: c if len(c) or c.dtype != object else pa.array([], pa.string()) for n, c in table.columns.items()}
    )


def from_arrow(table: pa.Table) -> Table:
    return Table(**{name: np.asarray(table[name].to_numpy()) for name in table.column_names})


def described(about: dict[str, Any]) -> dict[str, str]:
    return {"saltus": json.dumps({"format_version": FORMAT_VERSION} | about)}


def write_table(path: Path, table: Table, about: dict[str, Any]) -> None:
    write_arrow(path, to_arrow(table), about)


def write_arrow(path: Path, table: pa.Table, about: dict[str, Any]) -> None:
    table = table.replace_schema_metadata(described(about))
    pq.write_table(table, path, compression="zstd", use_dictionary=False, write_statistics=False)


def read_table(path: Path, columns: list[str] | None = None) -> tuple[Table, dict[str, Any]]:
    arrow, about = read_arrow(path, columns)
    return from_arrow(arrow), about


def read_arrow(path: Path, columns: list[str] | None = None) -> tuple[pa.Table, dict[str, Any]]:
    with reading(path, "Give a Parquet file that Saltus wrote."), pq.ParquetFile(path) as file:
        arrow = file.read(columns, use_threads=False)
    about = json.loads((arrow.schema.metadata or {}).get(b"saltus", "{}"))
    if about.get("format_version") != FORMAT_VERSION:
        raise InputError(f"{path} was not written by this or an earlier Saltus. Upgrade Saltus, or rebuild the file.")
    return arrow, about


def write_tables(folder: Path, tables: dict[str, Table], about: dict[str, Any]) -> None:
    for name, table in tables.items():
        write_table(folder / f"{name}.parquet", table, about)


def read_tables(folder: Path) -> tuple[dict[str, Table], dict[str, Any]]:
    stored = {path.stem: read_table(path) for path in sorted(folder.glob("*.parquet"))}
    if not stored:
        raise InputError(f"{folder} holds no Parquet file. Give a folder that Saltus wrote.")
    return {name: table for name, (table, _) in stored.items()}, next(iter(stored.values()))[1]
