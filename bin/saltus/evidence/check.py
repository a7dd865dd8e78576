"""Quick checks that alignments belong to the reference, before the scan spends time on them."""

from itertools import islice
from pathlib import Path
from typing import Any

import pysam

from saltus.errors import InputError
from saltus.formats.bam import open_alignments

READS_COMPARED = 200
LEAST_IDENTITY = 0.7  # unrelated sequence agrees at about 0.27
LONGEST_READ = 2000
REMEDY = "Give the reference that the reads were aligned to."


def check_alignments(path: Path, reference: Path) -> tuple[dict[str, int], list[str]]:
    """The contigs of the alignments with their lengths, and the sample names in their read groups."""
    with open_alignments(path, reference) as file, pysam.FastaFile(str(reference)) as genome:
        contigs = dict(zip(file.references, file.lengths, strict=True))
        lengths = dict(zip(genome.references, genome.lengths, strict=True))
        for name, length in contigs.items():
            if name not in lengths:
                raise InputError(
                    f"{path} has the contig {name}, which the reference lacks (its first is {genome.references[0]}). "
                    + REMEDY
                )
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
        return contigs, sorted({group["SM"] for group in header.get("RG", []) if group.get("SM")})
