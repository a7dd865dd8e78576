"""A VCF of sites to genotype, from Saltus or from another caller."""

import re
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

from saltus.errors import InputError
from saltus.formats.fasta import missing_contig
from saltus.formats.text import read_lines
from saltus.formats.vcf import parse_interval, parse_parts, parse_strand, parse_structure, site_order, with_ids
from saltus.progress import log
from saltus.variant import Allele, Call, Filter, Ltr

UNKNOWN_TSD = 25  # how far a junction may be from a position that another caller gave
UNKNOWN_LENGTH = 1000
MOST_UNCERTAINTY = 1000


def read_sites(path: Path, contigs: dict[str, int]) -> list[Call]:
    """The passing insertions and deletions. Sample columns are ignored, as is the header, which is often wrong."""
    calls, skipped = [], 0
    for number, line in enumerate(read_lines(path), 1):
        if line.strip() and not line.startswith("#"):
            try:
                contig, position, name, base, alt, quality, verdict, text = line.rstrip().split("\t", 8)[:8]
                info = dict(field.partition("=")[::2] for field in text.split(";"))
                allele = _allele(contig, int(position), base, alt, info)
                phred = float("nan" if quality == "." else quality)
            except ValueError as error:
                raise InputError(
                    f"{path}, line {number} is not a VCF record ({error}). Give a VCF of sites."
                ) from error
            if contig not in contigs:
                raise InputError(f"{path}, line {number} has the contig {contig}, {missing_contig(contig, contigs)}")
            if allele and not 0 <= allele.start <= allele.end <= contigs[contig]:
                raise InputError(f"{path}, line {number} does not fit {contig}. Give sites on this reference.")
            if allele and verdict in (Filter.PASS, ".", Filter.NO_CARRIER):
                # Another caller's SOURCE may name anything.
                allele = allele if allele.source and allele.source.contig in contigs else replace(allele, source=None)
                calls.append(
                    Call(
                        allele, name, phred, Filter.PASS, info.get("METHODS", ""), unquote(info.get("SUPERFAMILY", ""))
                    )
                )
            else:
                skipped += 1
    if not calls:
        raise InputError(f"{path} has no passing insertion or deletion. Give a VCF of sites.")
    log.info("%s: %d sites; %d other records are filtered, or not insertions or deletions", path, len(calls), skipped)
    calls = [calls[number] for number in site_order(calls, contigs)]
    return calls if len({call.id for call in calls} - {"."}) == len(calls) else with_ids(calls)


def _allele(contig: str, position: int, base: str, alt: str, info: dict[str, str]) -> Allele | None:
    spelled = alt.isalpha() and min(len(base), len(alt)) == 1 and abs(len(alt) - len(base)) >= 50
    is_absence = alt.startswith("<DEL") or (spelled and len(alt) == 1)
    if not (is_absence or spelled or alt.startswith("<INS")):
        return None
    ours = "METHODS" in info
    described = info if ours else {}  # other callers give some of the same keys other meanings
    family, first, last, strand = [*info.get("MEINFO", "").split(","), "", "", ""][:4]
    duplicated = info["TSD"].upper() if re.fullmatch("[ACGTNacgtn]+", info.get("TSD", "")) else ""
    before, after = (abs(int(offset)) for offset in [*info.get("CIPOS", "0").split(","), "0"][:2])
    uncertainty = min(max(before, 0 if ours else UNKNOWN_TSD), MOST_UNCERTAINTY)
    length = abs(len(alt) - len(base) if spelled else int(re.sub(r"^\.?$", "0", info.get("SVLEN", ""))))
    if is_absence:
        tsd, end = 0, int(info.get("END", position + length))
        length = end - position
    else:
        tsd = max(after - before, len(duplicated)) if ours else len(duplicated)
        end = position + (tsd or int(described.get("TARGET_DEL", 0)))
        length = length if length > 1 else UNKNOWN_LENGTH
    shortest, longest = (
        (length + int(offset) for offset in described["CILEN"].split(",")) if "CILEN" in described else (0, 0)
    )
    return Allele(
        contig,
        position,
        end,
        is_absence,
        tsd,
        homology=int(described.get("HOMLEN", 0)),
        left_exact=not uncertainty,
        right_exact=not uncertainty,
        uncertainty=uncertainty,
        base=base[:1].upper(),
        tsd_sequence=duplicated * (not is_absence),
        length=length,
        shortest=shortest,
        longest=longest,
        sequence=(alt[1:] if spelled and not is_absence else info.get("SVINSSEQ", "")).upper(),
        left_sequence=info.get("LEFT_SVINSSEQ", "").upper(),
        right_sequence=info.get("RIGHT_SVINSSEQ", "").upper(),
        family=unquote(family) or alt.strip("<>").partition(":ME:")[2],
        strand=parse_strand(strand),
        te_start=int(first) - 1 if first.isdigit() else 0,
        te_end=int(last) if last.isdigit() else 0,
        parts=parse_parts(described.get("MEPARTS", "")),
        structure=parse_structure(described.get("STRUCTURE", "")),
        ltr=Ltr(described.get("LTR", "")),
        source=parse_interval(described.get("SOURCE", "")),
        transduction=parse_interval(described.get("TRANSDUCTION", "")),
    )
