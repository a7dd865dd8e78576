"""Saltus's VCF 4.2."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote

import pysam

from saltus import __version__
from saltus.formats.genotypes import Cells, format_cells
from saltus.formats.ploidy import POOL
from saltus.variant import Allele, Call, Interval, Part, Structure

LONGEST_TABIX_CONTIG = 2**29
DEFINITIONS = """\
##ALT=<ID=INS:ME,Description="Insertion of a transposable element that the reference lacks">
##ALT=<ID=INS,Description="Insertion that no library family explains">
##ALT=<ID=DEL:ME,Description="Transposable element of the reference that the sample lacks">
##ALT=<ID=DEL,Description="Stretch of the reference that the sample lacks">
##FILTER=<ID=PASS,Description="All filters passed">
##FILTER=<ID=LowQual,Description="The event is less likely than not">
##FILTER=<ID=LowRatio,Description="Too few supporting fragments for the pairs that span the site">
##FILTER=<ID=Breakend,Description="Only one junction is seen, and its sequence has no source">
##FILTER=<ID=Short,Description="The insertion is under 50 bases">
##FILTER=<ID=NoSequence,Description="No family, source or tail, and reads show under 50 of the inserted bases">
##FILTER=<ID=TandemRepeat,Description="All that is known of the insertion lengthens a tandem repeat at its site">
##FILTER=<ID=Rearrangement,Description="A breakpoint of an inversion or a translocation, or a tandem duplication">
##FILTER=<ID=OneFragment,Description="Only one fragment supports it">
##FILTER=<ID=Duplicate,Description="A better call describes the same event">
##FILTER=<ID=Lone,Description="One weak call, in a cohort whose sure insertions are mostly shared">
##FILTER=<ID=NoCarrier,Description="No sample is genotyped as having the variant">
##INFO=<ID=SVTYPE,Number=1,Type=String,Description="Type of structural variant">
##INFO=<ID=END,Number=1,Type=Integer,Description="Last reference base of the variant">
##INFO=<ID=SVLEN,Number=1,Type=Integer,Description="Likeliest length inserted, or minus the length missing">
##INFO=<ID=CILEN,Number=2,Type=Integer,Description="Offsets from SVLEN of the shortest and longest likely lengths">
##INFO=<ID=MEINFO,Number=4,Type=String,Description="Family (percent-encoded), first and last base present, strand">
##INFO=<ID=MEPARTS,Number=.,Type=String,Description="The stretches of the consensus, left to right: first-last:strand">
##INFO=<ID=LTR,Number=1,Type=String,Description="What there is of an LTR element: solo, whole, partial, undecided">
##INFO=<ID=STRUCTURE,Number=.,Type=String,Description="How the allele differs from a plain, complete copy">
##INFO=<ID=SUPERFAMILY,Number=1,Type=String,Description="The family's class, order and superfamily, as far as known">
##INFO=<ID=AC,Number=A,Type=Integer,Description="Copies of the variant in called genotypes">
##INFO=<ID=AN,Number=1,Type=Integer,Description="Alleles in called genotypes">
##INFO=<ID=AF,Number=A,Type=Float,Description="AC over AN; with no called genotype, the pools' mean frequency">
##INFO=<ID=CIPOS,Number=2,Type=Integer,Description="Interval around POS in which the breakpoint lies">
##INFO=<ID=TSD,Number=1,Type=String,Description="Target-site duplication: the bases after POS that occur twice">
##INFO=<ID=TARGET_DEL,Number=1,Type=Integer,Description="Bases after POS that the insertion replaces">
##INFO=<ID=HOMLEN,Number=1,Type=Integer,Description="Bases after POS that follow END too, so that a deletion can slide">
##INFO=<ID=IMPRECISE,Number=0,Type=Flag,Description="Split reads do not show both junctions">
##INFO=<ID=METHODS,Number=.,Type=String,Description="The methods that called the event: library, free or both">
##INFO=<ID=SOURCE,Number=4,Type=String,Description="Contig, first and last base, and strand of the likely source">
##INFO=<ID=TRANSDUCTION,Number=4,Type=String,Description="Contig, first and last base, and strand of a 3' transduction">
##INFO=<ID=SVINSSEQ,Number=1,Type=String,Description="The bases inserted after POS">
##INFO=<ID=LEFT_SVINSSEQ,Number=1,Type=String,Description="The first inserted bases, if the middle is out of reach">
##INFO=<ID=RIGHT_SVINSSEQ,Number=1,Type=String,Description="The last inserted bases, if the middle is out of reach">
##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">
##FORMAT=<ID=GQ,Number=1,Type=Integer,Description="Phred-scaled probability that the genotype is wrong">
##FORMAT=<ID=PL,Number=G,Type=Integer,Description="Phred-scaled genotype likelihoods, relative to the best">
##FORMAT=<ID=AD,Number=R,Type=Integer,Description="Fragments that oppose and that support the variant">
##FORMAT=<ID=AF,Number=A,Type=Float,Description="Estimated share of the sample's DNA with the variant">
##FORMAT=<ID=CI,Number=2,Type=Float,Description="For a pool, the 95% interval of AF">
"""


class AlleleCount(NamedTuple):
    """Of one site in a cohort."""

    allele_count: int
    alleles: int  # in called genotypes
    frequency: float


class Block(NamedTuple):
    """Sites in the file's order, and their samples' columns."""

    calls: list[Call]
    cells: Cells
    counts: list[AlleleCount] | None = None


def encode_name(name: str) -> str:
    """Percent-encoding keeps a name inside its field, in the VCF and in the BED. A leading = + - @ is encoded too."""
    encoded = quote(name, safe=":/()+@#")
    return f"%{ord(encoded[0]):02X}{encoded[1:]}" if encoded[:1] in ("+", "-", "@") else encoded


def write_vcf(path: Path, samples: list[str], contigs: dict[str, int], blocks: Iterable[Block]) -> None:
    """Bgzipped and indexed."""
    with pysam.BGZFile(str(path), "wb3", None) as out:  # type: ignore[arg-type]
        header = [f"##fileformat=VCFv4.2\n##source=Saltus {__version__}\n"]
        header += [f"##contig=<ID={name},length={length}>\n" for name, length in contigs.items()]
        header += [DEFINITIONS, "\t".join(["#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT", *samples]), "\n"]
        out.write("".join(header).encode())
        for calls, cells, counts in blocks:
            keys = "GT:GQ:PL:AD:AF:CI" if (cells.ploidy == POOL).any() else "GT:GQ:PL:AD:AF"
            for row, text in enumerate(format_cells(cells)):
                out.write(f"{_record(calls[row], counts[row] if counts else None)}\t{keys}\t{text}\n".encode())
    pysam.tabix_index(str(path), preset="vcf", csi=max(contigs.values()) > LONGEST_TABIX_CONTIG)


def site_order(calls: list[Call], contigs: Iterable[str]) -> list[int]:
    """The calls' numbers, in the order that the file needs."""
    ranks = {name: rank for rank, name in enumerate(contigs)}
    keys = [(ranks[call.allele.contig], call.allele.start, call.allele.end, call.allele.family) for call in calls]
    return sorted(range(len(calls)), key=keys.__getitem__)


def with_ids(calls: list[Call]) -> list[Call]:
    return [replace(call, id=f"saltus.{_svtype(call.allele)}.{number}") for number, call in enumerate(calls, 1)]


def inserted_sequences(calls: list[Call]) -> Iterator[tuple[str, bytes]]:
    """FASTA records, named by the calls' IDs."""
    for call in calls:
        allele = call.allele
        for suffix, sequence in (
            ("", allele.sequence),
            (".left", allele.left_sequence),
            (".right", allele.right_sequence),
        ):
            if sequence:
                yield f"{call.id}{suffix} {allele.contig}:{max(allele.start, 1)}", sequence.encode()


def strand_sign(strand: int) -> str:
    return "-.+"[strand + 1]


def parse_strand(sign: str) -> int:
    return {"+": 1, "-": -1}.get(sign, 0)


def format_interval(interval: Interval | None) -> str:
    if not interval:
        return ""
    return f"{encode_name(interval.contig)},{interval.start + 1},{interval.end},{strand_sign(interval.strand)}"


def parse_interval(text: str) -> Interval | None:
    if not text:
        return None
    contig, first, last, strand = text.split(",")
    return Interval(unquote(contig), int(first) - 1, int(last), parse_strand(strand))


def format_parts(parts: tuple[Part, ...]) -> str:
    return ",".join(f"{part.start + 1}-{part.end}:{strand_sign(part.strand)}" for part in parts)


def parse_parts(text: str) -> tuple[Part, ...]:
    found = re.findall(r"(\d+)-(\d+):([-+])", text)
    return tuple(Part(int(first) - 1, int(last), parse_strand(strand)) for first, last, strand in found)


def parse_structure(text: str) -> tuple[Structure, ...]:
    return tuple(structure for structure in Structure if structure in text.split(","))


def _svtype(allele: Allele) -> str:
    return "DEL" if allele.is_absence else "INS"


def _record(call: Call, count: AlleleCount | None) -> str:
    """From CHROM to INFO."""
    allele = call.allele
    position = max(allele.start, 1)
    bounds = f"{allele.te_start + 1},{allele.te_end}" if allele.te_end else ".,."
    offsets = f"{allele.shortest - allele.length},{allele.longest - allele.length}"
    info = {
        "SVTYPE": _svtype(allele),
        "END": allele.end if allele.is_absence else position,
        "SVLEN": str(-allele.length if allele.is_absence else allele.length),
        "CILEN": offsets if allele.shortest < allele.longest else "",
        "MEINFO": allele.family and f"{encode_name(allele.family)},{bounds},{strand_sign(allele.strand)}",
        "MEPARTS": format_parts(allele.parts),
        "LTR": allele.ltr,
        "STRUCTURE": ",".join(allele.structure),
        "SUPERFAMILY": encode_name(call.superfamily),
        "CIPOS": f"{-min(allele.uncertainty, position - 1)},{allele.uncertainty + allele.tsd}",
        "TSD": "" if Structure.ltr_recombination in allele.structure else allele.tsd_sequence,
        "TARGET_DEL": allele.target_deletion,
        "HOMLEN": allele.homology,
        "IMPRECISE": allele.uncertainty > 0,
        "METHODS": call.methods,
        **({"AC": f"{count.allele_count}", "AN": f"{count.alleles}", "AF": f"{count.frequency:.4g}"} if count else {}),
        "SOURCE": format_interval(allele.source),
        "TRANSDUCTION": format_interval(allele.transduction),
        "SVINSSEQ": allele.sequence,
        "LEFT_SVINSSEQ": allele.left_sequence,
        "RIGHT_SVINSSEQ": allele.right_sequence,
    }
    fields = (
        allele.contig,
        position,
        call.id,
        allele.base if allele.base in ("A", "C", "G", "T") else "N",
        f"<{_svtype(allele)}:ME>" if allele.family else f"<{_svtype(allele)}>",
        f"{call.quality:.1f}".replace("nan", "."),
        call.filter,
        ";".join(key if value is True else f"{key}={value}" for key, value in info.items() if value),
    )
    return "\t".join(map(str, fields))
