"""Quick checks of alignments' headers and first reads, before the scan spends time on them."""

from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import pysam

from saltus.errors import InputError
from saltus.evidence.unfit import LONGEST_READ, OTHER_REFERENCE, TOO_LONG
from saltus.formats.alignments import is_sorted, open_alignments
from saltus.formats.fasta import missing_contig
from saltus.formats.ploidy import POOL, Ploidy
from saltus.formats.samplesheet import check_sample_name

READS_COMPARED = 200
LEAST_IDENTITY = 0.5  # unrelated sequence agrees at about 0.27, and bisulfite reads at 0.7
READS_FOR_GROUPS = 100_000  # of a sorted file; a read group that has none of them has been taken out of it
ReadGroup = dict[str, str]


class Lanes(NamedTuple):
    sample: str
    contigs: dict[str, int]
    read_groups: list[ReadGroup]
    mixed_files: dict[str, list[str]]  # those with several samples, and their names


def check_lanes(lanes: list[Path], reference: Path, sample: str | None) -> Lanes:
    contigs, mixed_files = _check_alignments(lanes[0], reference), {}
    groups: dict[str, ReadGroup] = {}
    for lane in lanes[1:]:
        if list(_check_alignments(lane, reference)) != list(contigs):
            raise InputError(f"{lane} and {lanes[0]} list different contigs. Align both to one reference.")
    for lane in lanes:
        in_lane = _read_groups(lane, reference)
        groups |= {group["ID"]: group for group in in_lane if group["ID"] not in groups}
        if len(names := sample_names(in_lane)) > 1:
            mixed_files[str(lane)] = names
    names = sample_names(groups.values())
    if not sample and len(names) > 1:
        raise InputError(
            f"{' with '.join(map(str, lanes))} holds the samples {', '.join(names)}. Call each by itself, after "
            "samtools split if they share a file. If the files are one sample's lanes, name it with --sample. "
            "For a pool, also give --ploidy pool."
        )
    name = check_sample_name(sample or (names[0] if names else lanes[0].stem))
    return Lanes(name, contigs, list(groups.values()), mixed_files)


def check_one_individual(mixed_files: dict[str, list[str]], ploidy: Ploidy) -> None:
    """Separate files may each have an SM of their own, since it was the user who listed them as one sample."""
    if mixed_files and ploidy.usual != POOL:
        held = ", and ".join(f"{path} holds the samples {', '.join(names)}" for path, names in mixed_files.items())
        raise InputError(
            f"{held}, whose reads would be mixed into one genotype. Part them with samtools split, and give each file "
            "under its sample's name; files of one name are lanes. If they are a pool, set the ploidy to pool."
        )


def sample_names(groups: Iterable[ReadGroup]) -> list[str]:
    return sorted({group["SM"] for group in groups if group.get("SM")})


def _check_alignments(path: Path, reference: Path) -> dict[str, int]:
    with open_alignments(path, reference) as file, pysam.FastaFile(str(reference)) as genome:
        contigs = dict(zip(file.references, file.lengths, strict=True))
        lengths = dict(zip(genome.references, genome.lengths, strict=True))
        for name, length in contigs.items():
            if name not in lengths:
                raise InputError(f"{path} has the contig {name}, {missing_contig(name, lengths)} {OTHER_REFERENCE}")
            if length != lengths[name]:
                raise InputError(
                    f"{path} has {length} bases in {name}, and the reference {lengths[name]}. {OTHER_REFERENCE}"
                )
        _check_first_reads(path, islice(file, READS_COMPARED), genome)
    return contigs


def _check_first_reads(path: Path, reads: Iterable[pysam.AlignedSegment], genome: pysam.FastaFile) -> None:
    agreeing = compared = 0
    for read in reads:
        bases = read.query_sequence or ""
        if len(bases) > LONGEST_READ:
            raise InputError(TOO_LONG.format(path))
        if bases and not read.is_unmapped:
            start = read.reference_start
            expected = genome.fetch(read.reference_name, start, read.reference_end).upper()
            for on_read, on_contig in read.get_aligned_pairs(matches_only=True):
                if (base := expected[on_contig - start : on_contig - start + 1]) in ("A", "C", "G", "T"):
                    compared += 1
                    agreeing += bases[on_read] in (base, "=")
    if agreeing < LEAST_IDENTITY * compared:
        raise InputError(
            f"{path}: only {agreeing / compared:.0%} of aligned bases match the reference. {OTHER_REFERENCE}"
        )


def _read_groups(path: Path, reference: Path) -> list[ReadGroup]:
    """A sample that is only in the header, as after another was picked out of a merged file, is left out."""
    with open_alignments(path, reference) as file:
        header: Any = file.header
        groups = list(header.get("RG", []))
        if len(sample_names(groups)) < 2 or not is_sorted(file):
            return groups
        used = {read.get_tag("RG") for read in islice(file, READS_FOR_GROUPS) if read.has_tag("RG")}
    present = sample_names(group for group in groups if group["ID"] in used)
    return [group for group in groups if not present or group.get("SM") in [*present, None]]
