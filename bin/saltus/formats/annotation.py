"""The reference's own TE copies."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from sys import intern
from typing import NamedTuple

lazy import polars as pl

lazy from saltus.formats.annotation_table import read_table


class Copy(NamedTuple):
    contig: str
    start: int
    end: int
    family: str
    strand: str
    identity: float = 0.0  # the share of its span that matches the consensus, where Saltus found the copy itself


class Annotation(NamedTuple):
    """What a file says, before it is checked against the sequence. It holds nothing of polars, so workers may fork."""

    copies: list[Copy]  # in order
    labels: dict[str, str]  # the commonest class of each family that has one
    doubtful: set[str]  # families that no row says to be TEs


def load_annotation(path: Path, contigs: dict[str, int], families: Sequence[str]) -> Annotation:
    """On `contigs` (name to length), with families spelled as in the library where it has them."""
    table = read_table(path, contigs, families)
    copies: list[Copy] = []
    for part in table.select("contig", "start", "end", "family", "strand").iter_slices(100_000):
        contig, start, end, family, strand = (column.to_list() for column in part)
        copies += map(Copy, map(intern, contig), start, end, map(intern, family), strand, strict=True)
    by_family = table.group_by("family").agg(pl.col("label").drop_nulls().mode().min(), pl.col("is_doubtful").all())
    labels = dict(by_family.drop_nulls("label").select("family", "label").iter_rows())
    return Annotation(copies, labels, set(by_family.filter("is_doubtful")["family"]))


def check_annotation(path: Path, contigs: dict[str, int], families: Sequence[str]) -> None:
    """Raise what `load_annotation` would, without making the copies."""
    read_table(path, contigs, families)


def read_annotation(path: Path, contigs: dict[str, int], families: Sequence[str]) -> list[Copy]:
    """The copies that the file itself says to be TEs."""
    annotation = load_annotation(path, contigs, families)
    return [copy for copy in annotation.copies if copy.family not in annotation.doubtful]


def write_annotation(path: Path, copies: Iterable[Copy]) -> None:
    with path.open("w", encoding="utf-8") as out:
        out.writelines(f"{c.contig}\t{c.start}\t{c.end}\t{c.family}\t0\t{c.strand}\n" for c in copies)
