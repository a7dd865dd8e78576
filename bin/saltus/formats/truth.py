"""Known events of a sample, for training and evaluation."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from saltus.errors import InputError
from saltus.formats.text import number as read_number
from saltus.formats.text import read_records, span

# Copies of the event that the sample carries; 0 where the file does not say.
GENOTYPES = {"": 0, ".": 0, "0": 0, "./.": 0, "1": 1, "0/1": 1, "1/0": 1, "2": 2, "1/1": 2}
UNKNOWN_LENGTHS = ("", ".", "?", "NA")
INSERTION_KINDS = ("insertion", "planted", "nested", "restored", "real", "complex", "somatic")
OTHER_KINDS = ("absent", "unsure", "dispersed")


class Truth(NamedTuple):
    """An insertion spans its target site, and an absence the reference copy. Zero-based, half-open."""

    chrom: str
    start: int
    end: int
    kind: str
    family: str
    strand: str = "."
    tsd: int = 0
    length: int = 0  # 0 where the file does not say
    genotype: int = 0


def read_truth(path: Path) -> list[Truth]:
    events = []
    for number, row in read_records(path, ("start", "end", "family")):
        chrom = row.get("chrom") or row.get("contig")
        kind = (row.get("kind") or "insertion").lower()
        genotype = GENOTYPES.get(row.get("genotype", "").replace("|", "/").removesuffix(".0"))
        if not (chrom and (place := span(row["start"], row["end"]))):
            raise InputError(f"{path}, line {number}: give chrom, and whole numbers with start <= end.")
        if kind not in INSERTION_KINDS + OTHER_KINDS and not kind.startswith("decoy"):
            raise InputError(f"{path}, line {number}: unknown kind {kind!r}. Use insertion, absent or unsure.")
        if genotype is None:
            raise InputError(f"{path}, line {number}: unknown genotype {row['genotype']!r}. Use 1, 2, 0/1 or 1/1.")
        length = 0.0 if row.get("length", "") in UNKNOWN_LENGTHS else read_number(row["length"].removeprefix("-"))
        if length is None:
            raise InputError(f"{path}, line {number}: the length {row['length']!r} is not a number. Give one, or '.'.")
        events.append(Truth(chrom, *place, kind, row["family"] or ".", length=round(length), genotype=genotype))
    return events


def write_truth(path: Path, events: Iterable[Truth]) -> None:
    with path.open("w", encoding="utf-8") as out:
        out.writelines("\t".join(map(str, row)) + "\n" for row in [Truth._fields, *events])
