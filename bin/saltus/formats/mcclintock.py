"""McClintock's BED: the TEs that a sample has, whether or not the reference has them too."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from saltus.formats.vcf import encode_name

METHOD = "saltus"


class BedRow(NamedTuple):
    contig: str
    start: int
    end: int
    family: str
    strand: str
    frequency: float
    evidence: str  # sr for split reads, rp for read pairs, or nonab for a reference copy


def write_bed(path: Path, sample: str, contigs: Iterable[str], rows: list[BedRow]) -> None:
    order, label = {name: number for number, name in enumerate(contigs)}, encode_name(sample)
    with path.open("w", encoding="utf-8") as out:
        out.write(f'track name="{label}_{METHOD}" description="{label}_{METHOD}"\n')
        for number, row in enumerate(sorted(rows, key=lambda row: (order[row.contig], row.start, row.end)), 1):
            category = "reference" if row.evidence == "nonab" else "non-reference"
            family = encode_name(row.family or "unknown")
            name = f"{family}|{category}|{row.frequency:.3g}|{label}|{METHOD}|{row.evidence}|{number}"
            out.write(f"{row.contig}\t{row.start}\t{row.end}\t{name}\t0\t{row.strand}\n")
