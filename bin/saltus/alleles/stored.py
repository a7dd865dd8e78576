"""Calls as Parquet: a column for each field of `Allele` and `Call`, and for a sample's own calls their pieces."""

from dataclasses import fields
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from saltus.alleles.pieces import Piece
from saltus.formats.parquet import read_arrow, write_arrow
from saltus.formats.vcf import format_interval, format_parts, parse_interval, parse_parts, parse_structure
from saltus.variant import Allele, Call, Filter, Ltr

_ARROW_TYPES: dict[Any, pa.DataType] = {
    int: pa.int64(),
    float: pa.float64(),
    bool: pa.bool_(),
    bytes: pa.binary(),
    str: pa.string(),
}
# Fields that are stored as the VCF spells them: how each is written, and how it is read.
_AS_TEXT: dict[str, tuple[Any, Any]] = {
    "parts": (format_parts, parse_parts),
    "structure": (",".join, parse_structure),
    "ltr": (str, Ltr),
    "filter": (str, Filter),
    "source": (format_interval, parse_interval),
    "transduction": (format_interval, parse_interval),
}
_ALLELE_FIELDS = fields(Allele)
_CALL_FIELDS = tuple(field for field in fields(Call) if field.name != "allele")
_PIECE = pa.struct({name: _ARROW_TYPES[kind] for name, kind in Piece.__annotations__.items()})
# A field of any other type fails here, at import, until `_AS_TEXT` has it.
_COLUMN_TYPES = {
    field.name: _ARROW_TYPES[str if field.name in _AS_TEXT else field.type] for field in _ALLELE_FIELDS + _CALL_FIELDS
}
CALL_COLUMNS = list(_COLUMN_TYPES)


class Resolved(NamedTuple):
    call: Call
    pieces: list[Piece]  # that its allele was resolved from


def calls_to_arrow(calls: list[Call]) -> pa.Table:
    columns = {}
    for own_fields, rows in ((_ALLELE_FIELDS, [call.allele for call in calls]), (_CALL_FIELDS, calls)):
        for field in own_fields:
            values = [getattr(row, field.name) for row in rows]
            if field.name in _AS_TEXT:
                values = list(map(_AS_TEXT[field.name][0], values))
            columns[field.name] = pa.array(values, _COLUMN_TYPES[field.name])
    return pa.table(columns)


def calls_from_arrow(table: pa.Table) -> list[Call]:
    columns = table.select(CALL_COLUMNS).to_pydict()
    columns |= {name: list(map(parse, columns[name])) for name, (_, parse) in _AS_TEXT.items()}
    alleles = map(Allele, *(columns[field.name] for field in _ALLELE_FIELDS), strict=True)
    return list(map(Call, alleles, *(columns[field.name] for field in _CALL_FIELDS), strict=True))


def pieces_from_arrow(pieces: pa.ListScalar) -> list[Piece]:
    return list(map(Piece, *(column.to_pylist() for column in pieces.values.flatten()), strict=True))


def write_resolved(path: Path, sample: str, resolved: list[Resolved]) -> None:
    """The passing calls, and the doubtful ones that other samples may confirm."""
    resolved = [record for record in resolved if record.call.filter in (Filter.PASS, Filter.LOW_QUALITY)]
    pieces = pa.array([record.pieces for record in resolved], pa.list_(_PIECE))
    write_arrow(
        path, calls_to_arrow([record.call for record in resolved]).append_column("pieces", pieces), {"sample": sample}
    )


def read_calls(path: Path) -> tuple[list[Call], dict[str, Any]]:
    table, about = read_arrow(path, CALL_COLUMNS)
    return calls_from_arrow(table), about
