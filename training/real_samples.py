"""Real reads with known events, made by editing the reference that they were aligned to.

Only the fragments that touch an edit are aligned again. The others keep the alignments that they got on the whole
genome, with all their faults. At a heterozygous event, half of the fragments are replaced by ones of the edited
reference, with the lengths and qualities of real ones. Reads of the event itself are always real.
"""

import subprocess
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pysam
from numpy.random import Generator
from real_slices import COHORT_ALU, LIBRARY, Slice
from reference_edits import Change, draw_changes

from saltus.dna import BASES, NORMALIZE, reverse_complement
from saltus.files import new_folder, scratch
from saltus.formats.fasta import prepare_reference, read_fasta, write_fasta
from saltus.formats.library import read_library
from saltus.formats.truth import Truth, write_truth
from saltus.library.annotate import annotate
from saltus.library.matcher import Matcher
from saltus.simulate.sequences import apply_edits

Fragment = list[Any]  # the records of one name
Read = tuple[str, str]  # bases and qualities, as they were sequenced
LONGEST_FRAGMENT = 1500
AROUND_ALU = 1500
BWA_MEM = "bwa mem -Y -I {size:.0f},{sd:.0f} reference.fa {reads}"
BWA_ALN_PAIRS = "bwa sampe reference.fa <(bwa aln -q 15 reference.fa 1.fq) <(bwa aln -q 15 reference.fa 2.fq) 1.fq 2.fq"


@dataclass(frozen=True)
class Variant:
    seed: int
    share: float = 1.0  # of the fragments that are kept
    edited: bool = True
    distant_mates: bool = True  # are in the file; a slice lacks them


def build_real_sample(source: Slice, variant: Variant, data: Path, folder: Path) -> None:
    """Leave reads.bam, reference.fa, library.fa and truth.tsv in `folder`."""
    rng, library = np.random.default_rng([variant.seed, *source.name.encode()]), read_library(data / LIBRARY)
    contigs = {name: bases.translate(NORMALIZE) for name, bases in read_fasta(source.reference)}
    with scratch(folder) as work:
        original = prepare_reference(source.reference, work / "original.fa")
        with pysam.AlignmentFile(str(source.cram), reference_filename=str(original)) as file:
            header, fragments = file.header.to_dict(), _fragments(file, source)
        depths = _depths(contigs, fragments)
        copies = annotate(original, Matcher(library, work), threads=1) if variant.edited else []
        changes = draw_changes(rng, contigs, depths, copies, library) if variant.edited else []
        edited = {name: apply_edits(contigs[name], [c.edit for c in changes if c.contig == name]) for name in contigs}
        write_fasta(work / "reference.fa", ((name, bases) for name, (bases, _) in edited.items()))
        header["SQ"] = [{"SN": own["SN"], "LN": len(edited[own["SN"]][0])} for own in header["SQ"]]

        kept, touching = _parted([own for own in fragments if rng.random() < variant.share], changes)
        reads = [own for change in changes for own in _reads_at(rng, change, touching[change], *edited[change.contig])]
        with pysam.AlignmentFile(str(work / "unsorted.bam"), "wbu", header=header) as out:
            for record in (record for fragment in kept for record in fragment):
                out.write(_lifted(record, {name: lift for name, (_, lift) in edited.items()}))
            for record in _realigned(reads, kept, source, work) if reads else []:
                if variant.distant_mates or _stays_in_slice(record, changes, edited):
                    record.set_tag("RG", header["RG"][0]["ID"])
                    out.write(record)
        pysam.sort("-l", "1", "-o", str(folder / "reads.bam"), str(work / "unsorted.bam"))
        (work / "reference.fa").replace(folder / "reference.fa")
    write_fasta(folder / "library.fa", library)
    write_truth(new_folder(folder) / "truth.tsv", (_truth(own, edited[own.contig][1]) for own in changes))


def _fragments(file: pysam.AlignmentFile, source: Slice) -> list[Fragment]:
    """Without those near the cohort's Alu, since it is not known who carries it."""
    by_name = defaultdict(list)
    for record in file:
        by_name[record.query_name].append(record)
    return [
        fragment
        for fragment in by_name.values()
        if not (source.is_shallow and any(abs(own.reference_start - COHORT_ALU) < AROUND_ALU for own in fragment))
    ]


def _aligned(fragment: Fragment) -> Fragment:
    return [own for own in fragment if not (own.is_unmapped or own.is_secondary or own.is_supplementary)]


def _depths(contigs: dict[str, bytes], fragments: list[Fragment]) -> dict[str, np.ndarray]:
    depths = {name: np.zeros(len(bases), np.int32) for name, bases in contigs.items()}
    for record in (record for fragment in fragments for record in _aligned(fragment)):
        depths[record.reference_name][record.reference_start : record.reference_end] += 1
    return depths


def _parted(fragments: list[Fragment], changes: list[Change]) -> tuple[list[Fragment], dict[Change, list[Fragment]]]:
    """The fragments that no change touches, and those that each one does."""
    kept, touching = [], defaultdict(list)
    ends = [(own.contig, own.edit.end) for own in changes]
    for fragment in fragments:
        spans = [
            (own.reference_name, own.reference_start, own.reference_end) for own in fragment if not own.is_unmapped
        ]
        if _is_ordinary(fragment):
            spans.append((spans[0][0], *_extent(fragment)))
        following = (
            (changes[at], contig, end)
            for contig, start, end in spans
            if (at := bisect_left(ends, (contig, start))) < len(ends)
        )
        hit = next((own for own, contig, end in following if own.contig == contig and own.edit.start <= end), None)
        if hit is None:
            kept.append(fragment)
        elif _is_ordinary(fragment) and not fragment[0].is_duplicate:
            touching[hit].append(fragment)
    return kept, touching


def _extent(fragment: Fragment) -> tuple[int, int]:
    aligned = _aligned(fragment)
    return min(own.reference_start for own in aligned), max(own.reference_end for own in aligned)


def _is_ordinary(fragment: Fragment) -> bool:
    """A pair that lies together. Other reads on a repeat are mostly strays, and go when it is cut."""
    aligned = _aligned(fragment)
    if len(aligned) != 2 or aligned[0].reference_id != aligned[1].reference_id:
        return False
    start, end = _extent(fragment)
    return end - start < LONGEST_FRAGMENT and aligned[0].is_reverse != aligned[1].is_reverse


def _as_sequenced(fragment: Fragment) -> list[Read]:
    mates = sorted(_aligned(fragment), key=lambda own: own.is_read2)
    return [(own.get_forward_sequence(), own.qual[:: -1 if own.is_reverse else 1]) for own in mates]


def _reads_at(
    rng: Generator, change: Change, fragments: list[Fragment], contig: bytes, lift: Callable[[int], int]
) -> Iterator[list[Read]]:
    """The pairs to align again at one event."""
    start, (old_start, old_end, pasted) = lift(change.edit.start), change.edit
    for fragment in fragments:
        if change.genotype == 2 or rng.random() < 0.5:
            yield _as_sequenced(fragment)
            continue
        first, stop = _extent(fragment)
        size = stop - first
        # As many for each base as the real fragments have.
        for _ in range(rng.poisson((size + len(pasted)) / (size + old_end - old_start))):
            at = max(int(rng.integers(start - size, start + len(pasted))), 0)
            strands = [contig[at : at + size], reverse_complement(contig[at : at + size])]
            ends = zip(strands[:: rng.choice([-1, 1])], _as_sequenced(fragment), strict=True)
            yield [_misread(rng, bases, qualities) for bases, (_, qualities) in ends]


def _misread(rng: Generator, fragment: bytes, qualities: str) -> Read:
    bases = np.frombuffer(fragment[: len(qualities)], np.uint8).copy()
    scores = np.frombuffer(qualities.encode(), np.uint8)[: len(bases)] - 33.0
    wrong = rng.random(len(bases)) < np.minimum(10 ** (-scores / 10), 0.2)
    bases[wrong] = rng.choice(BASES, wrong.sum())
    return bases.tobytes().decode(), qualities[: len(bases)]


def _realigned(pairs: list[list[Read]], kept: list[Fragment], source: Slice, work: Path) -> list[Any]:
    """With the run's own aligner. `bwa aln` learns the insert size from ordinary pairs, which are then left out."""
    ordinary = [own for own in kept if _is_ordinary(own)]
    sizes = [end - start for start, end in map(_extent, ordinary)]
    named = {f"edited{number}": pair for number, pair in enumerate(pairs)}
    if source.is_shallow:
        named |= {f"ordinary{number}": _as_sequenced(own) for number, own in enumerate(ordinary[::4])}
    for mate in (0, 1):
        text = "".join(f"@{name}\n{pair[mate][0]}\n+\n{pair[mate][1]}\n" for name, pair in named.items())
        (work / f"{mate + 1}.fq").write_text(text)
    command = (
        BWA_ALN_PAIRS if source.is_shallow else BWA_MEM.format(size=np.mean(sizes), sd=np.std(sizes), reads="1.fq 2.fq")
    )
    subprocess.run(
        ["bash", "-c", f"bwa index reference.fa && {command} > edited.sam"], cwd=work, check=True, capture_output=True
    )
    with pysam.AlignmentFile(str(work / "edited.sam")) as file:
        return [record for record in file if (record.query_name or "").startswith("edited")]


def _stays_in_slice(record: Any, changes: list[Change], edited: dict[str, tuple[bytes, Callable[[int], int]]]) -> bool:
    """In a whole genome, a read from inside an insertion aligns to some distant copy, which a slice does not hold."""
    near = (edited[own.contig][1](own.edit.start) for own in changes if own.contig == record.reference_name)
    if record.is_unmapped or not any(abs(site - record.reference_start) < LONGEST_FRAGMENT for site in near):
        return False
    if record.mate_is_unmapped or not 0 < abs(record.template_length) < LONGEST_FRAGMENT:
        record.mate_is_unmapped, record.next_reference_id, record.template_length = False, -1, 0
    return True


def _lifted(record: Any, lifts: dict[str, Callable[[int], int]]) -> Any:
    if record.next_reference_id >= 0:
        record.next_reference_start = lifts[record.next_reference_name](record.next_reference_start)
    if record.reference_id >= 0:
        record.reference_start = lifts[record.reference_name](record.reference_start)
    return record


def _truth(change: Change, lift: Callable[[int], int]) -> Truth:
    start, (old_start, old_end, pasted) = lift(change.edit.start), change.edit
    length = len(pasted) or old_end - old_start
    return Truth(
        change.contig, start, start + len(pasted), change.kind, change.family, length=length, genotype=change.genotype
    )
