"""Saltus's VCF 4.2."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import numpy as np
import pysam

from saltus import __version__
from saltus.errors import reading
from saltus.formats.genotypes import format_cells
from saltus.formats.ploidy import POOL
from saltus.table import Array, Table

LONGEST_TABIX_CONTIG = 2**29
INTERVAL_FIELDS = {"source": "SOURCE", "transduction": "TRANSDUCTION"}
SEQUENCE_FIELDS = {"sequence": "SVINSSEQ", "left_sequence": "LEFT_SVINSSEQ", "right_sequence": "RIGHT_SVINSSEQ"}
INSERT_COLUMNS = (*INTERVAL_FIELDS, *SEQUENCE_FIELDS)
# What a record says of its site, whatever the samples. Positions are zero-based, and texts are empty where unknown.
SITE_COLUMNS: dict[str, type] = {
    **dict.fromkeys(("contig_number", "start", "end", "strand", "te_start", "te_end", "length", "tsd"), np.int64),
    **dict.fromkeys(
        ("id", "family", "superfamily", "base", "tsd_sequence", "methods", "filter", *INSERT_COLUMNS), object
    ),
    **{"uncertainty": np.int64, "is_absence": bool, "quality": float},
}
DEFINITIONS = """\
##ALT=<ID=INS:ME,Description="Insertion of a transposable element that the reference lacks">
##ALT=<ID=INS,Description="Insertion that no library family explains">
##ALT=<ID=DEL:ME,Description="Transposable element of the reference that the sample lacks">
##ALT=<ID=DEL,Description="Stretch of the reference that the sample lacks">
##FILTER=<ID=PASS,Description="All filters passed">
##FILTER=<ID=LowQual,Description="The event is less likely than not">
##FILTER=<ID=LowRatio,Description="Too few supporting fragments for the pairs that span the site">
##FILTER=<ID=Breakend,Description="Only one junction is seen, and its sequence has no source">
##FILTER=<ID=Short,Description="The assembled insertion is under 50 bases">
##FILTER=<ID=Duplicate,Description="A better call nearby describes the same event">
##FILTER=<ID=Lone,Description="One weak call, in a cohort whose sure insertions are mostly shared">
##FILTER=<ID=NoCarrier,Description="No sample is genotyped as having the variant">
##INFO=<ID=SVTYPE,Number=1,Type=String,Description="Type of structural variant">
##INFO=<ID=END,Number=1,Type=Integer,Description="Last reference base of the variant">
##INFO=<ID=SVLEN,Number=1,Type=Integer,Description="Estimated length inserted, or minus the length missing">
##INFO=<ID=MEINFO,Number=4,Type=String,Description="Family (percent-encoded), first and last base present, strand">
##INFO=<ID=SUPERFAMILY,Number=1,Type=String,Description="The family's class, order and superfamily, as far as known">
##INFO=<ID=AC,Number=A,Type=Integer,Description="Copies of the variant in called genotypes">
##INFO=<ID=AN,Number=1,Type=Integer,Description="Alleles in called genotypes">
##INFO=<ID=AF,Number=A,Type=Float,Description="AC over AN; with no called genotype, the pools' mean frequency">
##INFO=<ID=CIPOS,Number=2,Type=Integer,Description="Interval around POS in which the breakpoint lies">
##INFO=<ID=TSD,Number=1,Type=String,Description="Target-site duplication: the bases after POS that occur twice">
##INFO=<ID=IMPRECISE,Number=0,Type=Flag,Description="Split reads do not show both junctions">
##INFO=<ID=METHODS,Number=.,Type=String,Description="The methods that called the event: library, free or both">
##INFO=<ID=SOURCE,Number=4,Type=String,Description="Contig, first and last base, and strand of the likely source">
##INFO=<ID=TRANSDUCTION,Number=4,Type=String,Description="Contig, first and last base, and strand of a 3' transduction">
##INFO=<ID=SVINSSEQ,Number=1,Type=String,Description="The bases inserted after POS">
##INFO=<ID=LEFT_SVINSSEQ,Number=1,Type=String,Description="The first inserted bases, if the middle is out of reach">
##INFO=<ID=RIGHT_SVINSSEQ,Number=1,Type=String,Description="The last inserted bases, if the middle is out of reach">
##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">
##FORMAT=<ID=GQ,Number=1,Type=Integer,Description="Phred-scaled probability that the genotype is wrong">
##FORMAT=<ID=PL,Number=G,Type=Integer,Description="Phred-scaled genotype probabilities, relative to the best">
##FORMAT=<ID=AD,Number=R,Type=Integer,Description="Fragments that oppose and that support the variant">
##FORMAT=<ID=AF,Number=A,Type=Float,Description="Estimated share of the sample's DNA with the variant">
##FORMAT=<ID=CI,Number=2,Type=Float,Description="For a pool, the 95% interval of AF">
"""


def encode_name(name: str) -> str:
    """Percent-encoding keeps a name inside its field, in the VCF and in the BED. A leading = + - @ is encoded too."""
    encoded = quote(name, safe=":/()+@#")
    return f"%{ord(encoded[0]):02X}{encoded[1:]}" if encoded[:1] in ("+", "-", "@") else encoded


def write_vcf(path: Path, samples: list[str], contigs: dict[str, int], blocks: Iterable[tuple[Table, Table]]) -> None:
    """Bgzipped and indexed. A block has sites, and a cell for each of them and each sample."""
    names = list(contigs)
    with pysam.BGZFile(str(path), "wb3", None) as out:  # type: ignore[arg-type]
        header = [f"##fileformat=VCFv4.2\n##source=Saltus {__version__}\n"]
        header += [f"##contig=<ID={name},length={length}>\n" for name, length in contigs.items()]
        header += [DEFINITIONS, "\t".join(["#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT", *samples]), "\n"]
        out.write("".join(header).encode())
        for sites, cells in blocks:
            keys = "GT:GQ:PL:AD:AF:CI" if (cells.ploidy == POOL).any() else "GT:GQ:PL:AD:AF"
            for site, text in zip(sites.rows(), format_cells(cells, len(samples)), strict=True):
                out.write(f"{names[site['contig_number']]}\t{_record(site)}\t{keys}\t{text}\n".encode())
    pysam.tabix_index(str(path), preset="vcf", csi=max(contigs.values()) > LONGEST_TABIX_CONTIG)


def new_ids(sites: Table) -> Array:
    kinds = np.where(sites.is_absence, "DEL", "INS")
    return np.array([f"saltus.{kind}.{number}" for number, kind in enumerate(kinds, 1)], object)


def inserted_sequences(calls: Table) -> Iterator[tuple[str, bytes]]:
    """FASTA records, named by the calls' IDs."""
    for call in calls.rows():
        for column, suffix in zip(SEQUENCE_FIELDS, ("", ".left", ".right"), strict=True):
            if call[column]:
                yield f"{call['id']}{suffix} {call['contig']}:{max(call['start'], 1)}", call[column].encode()


def format_interval(contig: str, start: int, end: int, strand: int) -> str:
    return f"{encode_name(contig)},{start + 1},{end},{'-.+'[strand + 1]}"


def parse_interval(text: str) -> tuple[str, int, int, int]:
    contig, first, last, strand = text.split(",")
    return unquote(contig), int(first) - 1, int(last), "-.+".index(strand) - 1


def _record(site: dict[str, Any]) -> str:
    """From POS to INFO."""
    position = max(site["start"], 1)
    kind, end, length = (
        ("DEL", site["end"], -site["length"]) if site["is_absence"] else ("INS", position, site["length"])
    )
    part = f"{site['te_start'] + 1},{site['te_end']}" if site["te_end"] else ".,."
    info = [
        f"SVTYPE={kind};END={end};SVLEN={length}",
        *([f"MEINFO={encode_name(site['family'])},{part},{'-.+'[site['strand'] + 1]}"] if site["family"] else []),
        *([f"SUPERFAMILY={encode_name(site['superfamily'])}"] if site["superfamily"] else []),
        f"CIPOS={-min(site['uncertainty'], position - 1)},{site['uncertainty'] + site['tsd']}",
        *([f"TSD={site['tsd_sequence']}"] if site["tsd_sequence"] else []),
        *(["IMPRECISE"] if site["uncertainty"] else []),
        *([f"METHODS={site['methods']}"] if site["methods"] else []),
        *([f"AC={site['allele_count']};AN={site['alleles']};AF={site['frequency']:.4g}"] if "alleles" in site else []),
        *(f"{field}={site[column]}" for column, field in (INTERVAL_FIELDS | SEQUENCE_FIELDS).items() if site[column]),
    ]
    fields = (
        position,
        site["id"],
        site["base"] if site["base"] in ("A", "C", "G", "T") else "N",
        f"<{kind}:ME>" if site["family"] else f"<{kind}>",
        f"{site['quality']:.1f}".replace("nan", "."),
        site["filter"],
        ";".join(info),
    )
    return "\t".join(map(str, fields))


def read_passing(path: Path) -> list[tuple[str, str, int, int, str, int]]:
    """Type, contig, start, end, family and number of copies, for each passing call that the first sample carries."""
    calls = []
    pysam.set_verbosity(0)
    with reading(path, "Give a VCF with one sample."), pysam.VariantFile(str(path)) as vcf:
        for record in vcf:
            info = dict(record.info)
            alleles = (record.samples[0].get("GT") or ()) if record.samples else ()
            copies = alleles.count(1) * (2 if len(alleles) == 1 else 1)
            if copies and set(record.filter) <= {"PASS"} and info.get("SVTYPE") in ("INS", "DEL"):
                end = record.stop if info["SVTYPE"] == "DEL" else record.pos
                calls.append(
                    (info["SVTYPE"], record.chrom, record.pos, end, unquote(info.get("MEINFO", [""])[0]), copies)
                )
    return calls
