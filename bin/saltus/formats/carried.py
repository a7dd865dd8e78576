"""The calls of a VCF that its first sample carries, as far as scoring needs them."""

from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import pysam

from saltus.errors import reading


class CarriedCall(NamedTuple):
    is_absence: bool
    contig: str
    start: int
    end: int
    family: str  # empty if it names none
    genotype: int  # copies of the variant; a haploid carrier counts as homozygous
    length: int  # inserted or missing
    shortest: int  # the lengths that CILEN allows
    longest: int
    has_sequence: bool  # it claims to give every inserted base


def read_carried(path: Path) -> list[CarriedCall]:
    """Passing insertions and deletions. A genotype of ./. carries nothing."""
    calls = []
    pysam.set_verbosity(0)
    with reading(path, "Give a VCF with one sample."), pysam.VariantFile(str(path)) as vcf:
        for record in vcf:
            info = dict(record.info)
            alleles = (record.samples[0].get("GT") or ()) if record.samples else ()
            copies = alleles.count(1) * (2 if len(alleles) == 1 else 1)
            if not copies or set(record.filter) - {"PASS"} or info.get("SVTYPE") not in ("INS", "DEL"):
                continue
            is_absence = info["SVTYPE"] == "DEL"
            length = abs(_integers(info.get("SVLEN"))[0])
            offsets = _integers(info.get("CILEN"))
            calls.append(
                CarriedCall(
                    is_absence=is_absence,
                    contig=record.chrom,
                    start=record.pos,
                    end=record.stop if is_absence else record.pos,
                    family=unquote(info.get("MEINFO", [""])[0]),
                    genotype=copies,
                    length=length,
                    shortest=length + min(offsets),
                    longest=length + max(offsets),
                    has_sequence="SVINSSEQ" in info,
                )
            )
    return calls


def _integers(value: Any) -> list[int]:
    """Of an INFO field, however the header declares it. What is missing is 0."""
    cells = value if isinstance(value, tuple) else str(value or 0).split(",")
    return [0 if cell in (None, ".") else int(cell) for cell in cells]
