"""Saltus's VCF 4.2."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import pysam

from saltus import __version__
from saltus.errors import reading
from saltus.table import Table

LONGEST_TABIX_CONTIG = 2**29
INTERVAL_FIELDS = {"source": "SOURCE", "transduction": "TRANSDUCTION"}
SEQUENCE_FIELDS = {"sequence": "SVINSSEQ", "left_sequence": "LEFT_SVINSSEQ", "right_sequence": "RIGHT_SVINSSEQ"}
INSERT_COLUMNS = (*INTERVAL_FIELDS, *SEQUENCE_FIELDS)
DEFINITIONS = """\
##ALT=<ID=INS:ME,Description="Insertion of a transposable element that the reference lacks">
##ALT=<ID=INS,Description="Insertion that no library family explains">
##ALT=<ID=DEL:ME,Description="Transposable element of the reference that the sample lacks">
##FILTER=<ID=PASS,Description="All filters passed">
##FILTER=<ID=LowQual,Description="The event is less likely than not">
##FILTER=<ID=LowRatio,Description="Too few supporting fragments for the pairs that span the site">
##FILTER=<ID=Breakend,Description="Only one junction is seen, and its sequence has no source">
##FILTER=<ID=Short,Description="The assembled insertion is under 50 bases">
##FILTER=<ID=Duplicate,Description="A better call nearby describes the same event">
##INFO=<ID=SVTYPE,Number=1,Type=String,Description="Type of structural variant">
##INFO=<ID=END,Number=1,Type=Integer,Description="Last reference base of the variant">
##INFO=<ID=SVLEN,Number=1,Type=Integer,Description="Estimated length inserted, or minus the length missing">
##INFO=<ID=MEINFO,Number=4,Type=String,Description="Family (percent-encoded), first and last base present, strand">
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
"""


def encode_name(name: str) -> str:
    """Percent-encoding keeps a name inside its field, in the VCF and in the BED. A leading = + - @ is encoded too."""
    encoded = quote(name, safe=":/()+@#")
    return f"%{ord(encoded[0]):02X}{encoded[1:]}" if encoded[:1] in ("+", "-", "@") else encoded


def write_vcf(path: Path, sample: str, contigs: dict[str, int], calls: Table) -> None:
    """Bgzipped and indexed."""
    plain = path.with_suffix("")
    with plain.open("w", encoding="utf-8") as out:
        out.write(f"##fileformat=VCFv4.2\n##source=Saltus {__version__}\n")
        out.writelines(f"##contig=<ID={name},length={length}>\n" for name, length in contigs.items())
        out.write(f"{DEFINITIONS}#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t{sample}\n")
        out.writelines(map(_record, calls.rows()))
    pysam.tabix_index(str(plain), preset="vcf", csi=max(contigs.values()) > LONGEST_TABIX_CONTIG)


def inserted_sequences(calls: Table) -> Iterator[tuple[str, bytes]]:
    """FASTA records, named by the calls' IDs."""
    for call in calls.rows():
        for column, suffix in zip(SEQUENCE_FIELDS, ("", ".left", ".right"), strict=True):
            if call[column]:
                yield f"{_id(call)}{suffix} {call['contig']}:{max(call['start'], 1)}", call[column].encode()


def _id(call: dict[str, Any]) -> str:
    return f"saltus.{'DEL' if call['is_absence'] else 'INS'}.{call['number']}"


def _interval(contig: str, start: int, end: int, strand: int) -> str:
    return f"{encode_name(contig)},{start + 1},{end},{'-.+'[strand + 1]}"


def _record(call: dict[str, Any]) -> str:
    position = max(call["start"], 1)
    kind, end, length = (
        ("DEL", call["end"], -call["length"]) if call["is_absence"] else ("INS", position, call["length"])
    )
    part = f"{call['te_start'] + 1},{call['te_end']}" if call["te_end"] else ".,."
    info = [
        f"SVTYPE={kind};END={end};SVLEN={length}",
        *([f"MEINFO={encode_name(call['family'])},{part},{'-.+'[call['strand'] + 1]}"] if call["family"] else []),
        f"CIPOS={-min(call['uncertainty'], position - 1)},{call['uncertainty'] + call['tsd']}",
        *([f"TSD={call['tsd_sequence']}"] if call["tsd_sequence"] else []),
        *(["IMPRECISE"] if call["uncertainty"] else []),
        f"METHODS={call['methods']}",
        *(f"{field}={_interval(*call[column])}" for column, field in INTERVAL_FIELDS.items() if call[column]),
        *(f"{field}={call[column]}" for column, field in SEQUENCE_FIELDS.items() if call[column]),
    ]
    genotype = ("0/0", "0/1", "1/1")[call["genotype"]]
    fields = (
        call["contig"],
        position,
        _id(call),
        call["base"] if call["base"] in ("A", "C", "G", "T") else "N",
        f"<{kind}:ME>" if call["family"] else "<INS>",
        f"{call['quality']:.1f}",
        call["filter"],
        ";".join(info),
        "GT:GQ:PL:AD:AF",
        f"{genotype}:{call['genotype_quality']}:{','.join(map(str, call['likelihoods']))}:"
        f"{call['opposing']},{call['supporting']}:{call['allele_fraction']:.3g}",
    )
    return "\t".join(map(str, fields)) + "\n"


def read_passing(path: Path) -> list[tuple[str, str, int, int, str, int]]:
    """Type, contig, start, end, family and number of copies, for each passing call that the first sample carries."""
    calls = []
    pysam.set_verbosity(0)
    with reading(path, "Give a VCF with one sample."), pysam.VariantFile(str(path)) as vcf:
        for record in vcf:
            info = dict(record.info)
            copies = (record.samples[0].get("GT") or ()).count(1) if record.samples else 0
            if copies and set(record.filter) <= {"PASS"} and info.get("SVTYPE") in ("INS", "DEL"):
                end = record.stop if info["SVTYPE"] == "DEL" else record.pos
                calls.append(
                    (info["SVTYPE"], record.chrom, record.pos, end, unquote(info.get("MEINFO", [""])[0]), copies)
                )
    return calls
