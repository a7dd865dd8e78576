"""Known events of a sample, for training and evaluation."""

from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from saltus.errors import InputError
lazy from saltus.formats.cells import numbers, whole_numbers
lazy from saltus.formats.sheets import read_sheet

# Copies of the event that the sample carries; 0 where the file does not say.
GENOTYPES = {"": 0, ".": 0, "0": 0, "./.": 0, "1": 1, "0/1": 1, "1/0": 1, "2": 2, "1/1": 2}
UNKNOWN_LENGTHS = ("", ".", "?", "NA")


class Event(StrEnum):
    """What a row of a truth file is."""

    insertion = "insertion"
    planted = "planted"  # a simulated copy of a consensus
    nested = "nested"  # the same, inside a reference TE
    restored = "restored"  # a real copy that was cut out of the reference
    real = "real"  # from an assembly
    complex = "complex"  # the same, in a cluster or with changed flanks
    somatic = "somatic"
    absent = "absent"  # a reference TE that the sample lacks
    dispersed = "dispersed"  # a copy of sequence that is no TE
    unsure = "unsure"  # counts neither way
    # Variants that are no transposition.
    decoy_deletion = "decoy_deletion"
    decoy_duplication = "decoy_duplication"
    decoy_inversion = "decoy_inversion"
    decoy_novel = "decoy_novel"
    decoy_conversion = "decoy_conversion"
    decoy_divergence = "decoy_divergence"
    decoy_tandem = "decoy_tandem"
    decoy = "decoy"  # any other kind whose name starts so


TE_INSERTIONS = (Event.insertion, Event.planted, Event.nested, Event.restored, Event.real, Event.complex, Event.somatic)


class Truth(NamedTuple):
    """An insertion spans its target site, and an absence the reference copy. Zero-based, half-open."""

    chrom: str
    start: int
    end: int
    kind: Event
    family: str
    strand: str = "."
    tsd: int = 0
    length: int = 0  # 0 where the file does not say
    genotype: int = 0


def read_truth(path: Path) -> list[Truth]:
    sheet = read_sheet(path, ("start", "end", "family"), optional=("chrom", "contig", "kind", "genotype", "length"))
    starts, ends = whole_numbers(sheet.cells["start"]), whole_numbers(sheet.cells["end"])
    lengths = numbers(sheet.cells["length"].str.strip_prefix("-").replace(dict.fromkeys(UNKNOWN_LENGTHS, "0")))
    events = []
    for (line, row), start, end, length in zip(sheet.rows(), starts, ends, lengths, strict=True):
        chrom, kind = row["chrom"] or row["contig"], row["kind"].lower() or Event.insertion
        genotype = GENOTYPES.get(row["genotype"].replace("|", "/").removesuffix(".0"))
        if not chrom or start is None or end is None or start > end:
            raise InputError(f"{path}, line {line}: give chrom, and whole numbers with start <= end.")
        if kind not in Event and not kind.startswith(Event.decoy):
            raise InputError(f"{path}, line {line}: unknown kind {kind!r}. Use insertion, absent or unsure.")
        if genotype is None:
            raise InputError(f"{path}, line {line}: unknown genotype {row['genotype']!r}. Use 1, 2, 0/1 or 1/1.")
        if length is None:
            raise InputError(f"{path}, line {line}: the length {row['length']!r} is not a number. Give one, or '.'.")
        kind = Event(kind) if kind in Event else Event.decoy
        events.append(Truth(chrom, start, end, kind, row["family"] or ".", length=round(length), genotype=genotype))
    return events


def write_truth(path: Path, events: Iterable[Truth]) -> None:
    with path.open("w", encoding="utf-8") as out:
        out.writelines("\t".join(map(str, row)) + "\n" for row in [Truth._fields, *events])
