"""Checking all of a run's inputs before any work starts, so that every problem is heard of at once."""

from itertools import islice
from pathlib import Path

from saltus.align.aligner import check_index, is_paired
from saltus.dna import NORMALIZE
from saltus.errors import InputError, Problems
from saltus.evidence.check import check_lanes, check_one_individual
from saltus.formats.annotation import check_annotation
from saltus.formats.fasta import missing_contig, prepare_reference, read_fasta
from saltus.formats.library import Entry, read_tes
from saltus.formats.ploidy import parse_ploidy
from saltus.formats.samplesheet import SampleFiles
from saltus.formats.sites import read_sites
from saltus.formats.truth import read_truth
from saltus.library.reference import Reference


def check_inputs(
    shared: dict[str, Path | None], samples: list[SampleFiles[Path]], reference: Reference, problems: Problems
) -> None:
    """`shared` has the genome, and any library, annotation, index and sites. Leaves the genome in `reference`."""
    entries: list[Entry] = []
    if library := shared.get("library"):
        with problems.noted():
            entries = read_tes(library)
    for sample in samples:
        for lane in sample["fastq"]:
            with problems.noted():
                is_paired(lane)
        for assembly in sample["assembly"]:
            with problems.noted():
                if not any(islice(read_fasta(assembly), 1)):
                    raise InputError(f"{assembly} holds no sequence. Give the assembly as FASTA.")
    assert shared["genome"]
    prepare_reference(shared["genome"], reference.genome)
    readers = {
        "library": lambda path: _check_not_reference(path, entries, reference),
        "annotation": lambda path: check_annotation(path, reference.contigs, [entry.name for entry in entries]),
        "sites": lambda path: read_sites(path, reference.contigs),
        "index": lambda path: check_index(path, reference.genome),
    }
    for name, read in readers.items():
        with problems.noted():
            if path := shared.get(name):
                read(path)
    for sample in samples:
        with problems.noted():
            ploidy, contigs = parse_ploidy(sample["ploidy"]), reference.contigs
            if sample["bam"]:
                lanes = check_lanes(sample["bam"], reference.genome, sample["id"])
                check_one_individual(lanes.mixed_files, ploidy)
                contigs = lanes.contigs
            ploidy.of(contigs)
        for truth in sample["truth"]:
            with problems.noted():
                names = [event.chrom for event in read_truth(truth)]
                if names and reference.contigs.keys().isdisjoint(names):
                    raise InputError(
                        f"{truth} has the contig {names[0]}, {missing_contig(names[0], reference.contigs)}"
                    )


def _check_not_reference(path: Path, library: list[Entry], reference: Reference) -> None:
    """A small genome is no longer than a library. A reference may well have the consensuses added to it, though."""
    sequences = {entry.sequence for entry in library}
    lengths = set(map(len, sequences))
    shared = sum(
        length
        for name, length in reference.contigs.items()
        if length in lengths and reference.fetch(name, 0, length).translate(NORMALIZE) in sequences
    )
    if shared > sum(reference.contigs.values()) / 2:
        raise InputError(
            f"{path} is the reference genome, not a TE library. Give TE consensus sequences, or no library."
        )
