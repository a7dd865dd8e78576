"""Quick checks that alignments belong to the reference, before the scan spends time on them."""

from itertools import islice
from pathlib import Path
from typing import Any

import pysam

from saltus.errors import InputError
from saltus.formats.alignments import open_alignments
from saltus.formats.fasta import missing_contig
from saltus.formats.samplesheet import check_sample_name

READS_COMPARED = 200
LEAST_IDENTITY = 0.7  # unrelated sequence agrees at about 0.27
LONGEST_READ = 2000
REMEDY = "Give the reference that the reads were aligned to."


def check_lanes(
    lanes: list[Path], reference: Path, sample: str | None
) -> tuple[str, dict[str, int], list[dict[str, str]]]:
    """The sample's name, its contigs with their lengths, and its read groups."""
    (contigs, groups), *others = (_check_alignments(lane, reference) for lane in lanes)
    for lane, (own_contigs, own_groups) in zip(lanes[1:], others, strict=True):
        if list(own_contigs) != list(contigs):
            raise InputError(f"{lane} and {lanes[0]} list different contigs. Align both to one reference.")
        groups += [group for group in own_groups if group["ID"] not in {known["ID"] for known in groups}]
    names = sorted({group["SM"] for group in groups if group.get("SM")})
    if not sample and len(names) > 1:
        raise InputError(
            f"{lanes[0]} holds the samples {', '.join(names)}. Split it, or pool them under one name with --sample."
        )
    return check_sample_name(sample or (names[0] if names else lanes[0].stem)), contigs, groups


def _check_alignments(path: Path, reference: Path) -> tuple[dict[str, int], list[dict[str, str]]]:
    with open_alignments(path, reference) as file, pysam.FastaFile(str(reference)) as genome:
        contigs = dict(zip(file.references, file.lengths, strict=True))
        lengths = dict(zip(genome.references, genome.lengths, strict=True))
        for name, length in contigs.items():
            if name not in lengths:
                raise InputError(f"{path} has the contig {name}, {missing_contig(name, lengths)} {REMEDY}")
            if length != lengths[name]:
                raise InputError(f"{path} has {length} bases in {name}, and the reference {lengths[name]}. {REMEDY}")
        agreeing = compared = 0
        for read in islice(file, READS_COMPARED):
            bases = read.query_sequence or ""
            if len(bases) > LONGEST_READ:
                raise InputError(f"{path} has reads over {LONGEST_READ} bases. Saltus takes short reads only.")
            if bases and not read.is_unmapped:
                start = read.reference_start
                expected = genome.fetch(read.reference_name, start, read.reference_end).upper()
                for on_read, on_contig in read.get_aligned_pairs(matches_only=True):
                    if (base := expected[on_contig - start : on_contig - start + 1]) in ("A", "C", "G", "T"):
                        compared += 1
                        agreeing += bases[on_read] in (base, "=")
        if agreeing < LEAST_IDENTITY * compared:
            raise InputError(f"{path}: only {agreeing / compared:.0%} of aligned bases match the reference. {REMEDY}")
        header: Any = file.header
        return contigs, list(header.get("RG", []))
