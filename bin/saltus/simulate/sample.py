"""One simulated sample or a cohort, written with its reference, library, annotation and truth."""

from bisect import bisect
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path

import deflate
import numpy as np
from numpy.random import Generator

from saltus.errors import InputError
from saltus.files import new_folder, scratch, staged
from saltus.formats.annotation import Copy, write_annotation
from saltus.formats.fasta import prepare_reference, write_fasta
from saltus.formats.truth import TE_INSERTIONS, Truth, write_truth
from saltus.library.annotate import annotate
from saltus.library.matcher import Matcher
from saltus.progress import Progress
from saltus.simulate.elements import ORDERS, Transposer, invent_library
from saltus.simulate.genome import (
    Sites,
    Variant,
    build_reference,
    draw_events,
    invent_genome,
    strays,
    unassembled,
    with_minisatellites,
)
from saltus.simulate.reads import Sequencing, sequence_pairs
from saltus.simulate.sequences import Edit, apply_edits, diverge, slip_tandem_repeats
from saltus.table import Array

SHORTEST_GENOME = 20_000
STRAY_SHARE = 0.04  # of the DNA for each stray relative, so that it gives a pair or two


@dataclass(frozen=True)
class Design:
    seed: int = 1
    length: int = 300_000  # of an invented genome
    contigs: int = 5
    insertions: int = 30
    active_families: int = 10
    recent_copies_per_mb: int = 60  # added to the reference
    diversity: float = 0.003
    unassembled: float = 0.02  # TE-rich sequence that the reference lacks, as a share of its length
    mosaic: float = 0.0  # share of insertions that only some cells carry
    conversions: float = 0.0  # reference copies replaced by a relative, for each insertion
    minisatellites: int = 0  # tandem arrays that are longer in the sample
    stray_hosts: int = 0  # reference copies that draw reads from relatives elsewhere
    sequencing: Sequencing = field(default_factory=Sequencing)
    samples: int = 1
    pool_depth: float = 0  # of a further sample, `pool`, with the DNA of all in equal parts


def simulate(
    design: Design,
    outdir: Path,
    genome: bytes | None = None,
    library: list[tuple[str, bytes]] | None = None,
    copies: list[Copy] | None = None,
    inputs: tuple[Path | None, ...] = (),
) -> None:
    """Saltus invents a missing genome or library, and finds the genome's `copies` itself if none are given."""
    rng = np.random.default_rng(design.seed)
    genome = genome or invent_genome(rng, design.length)
    invented, library = not library, library or invent_library(rng, max(10, 2 * design.active_families))
    labels = {name: f"#{ORDERS[name.partition('-')[0]]}" for name, _ in library if invented}
    if len(genome) < SHORTEST_GENOME or max(len(sequence) for _, sequence in library) < 120:
        raise InputError(f"A simulation needs {SHORTEST_GENOME:,} bases of genome and a TE of 120 bases or more.")
    with scratch(outdir) as work:
        write_fasta(work / "source.fa", [("genome", genome)])
        found = annotate(prepare_reference(work / "source.fa", work / "genome.fa"), Matcher(library, work), threads=1)
    transposer = Transposer(rng, library, design.active_families)
    cuttable = [copy for copy in found if copy.identity >= 0.87 and copy.end - copy.start >= 150]
    added = round(design.recent_copies_per_mb * len(genome) / 1e6)
    reference = build_reference(rng, genome, copies or found, cuttable, transposer, added, design.insertions // 4)

    sites = Sites(reference.sequence)
    for event in reference.restorations:
        sites.reserve(event.edit.start)
    reference.sequence, tandem_changes = with_minisatellites(rng, reference, sites, design.minisatellites)
    seams = np.linspace(0, len(reference.sequence), design.contigs + 1).astype(int).tolist()
    seams = [0, *(seam for seam in seams[1:-1] if sites.take(seam, seam)), seams[-1]]
    events = draw_events(
        rng, reference, sites, transposer, design.insertions - len(reference.restorations), design.conversions
    )
    events = sorted(events + tandem_changes)

    def place(start: int, end: int) -> tuple[str, int, int]:
        number = bisect(seams, start)
        return f"contig{number}", start - seams[number - 1], min(end, seams[number]) - seams[number - 1]

    with staged(outdir, inputs) as folder:
        contigs = ((place(start, end)[0], reference.sequence[start:end]) for start, end in pairwise(seams))
        write_fasta(folder / "reference.fa", contigs)
        write_fasta(folder / "library.fa", ((name + labels.get(name, ""), sequence) for name, sequence in library))
        write_annotation(folder / "reference_tes.bed", (Copy(*place(*c[1:3]), *c[3:]) for c in reference.copies))
        truth = [
            Truth(*place(e.edit.start - e.tsd, e.edit.end), e.kind, e.family, e.strand, e.tsd, len(e.edit.sequence))
            for e in events
        ]
        pooled = []
        for name, genotypes in _genotypes(rng, len(events), design.samples).items():
            carried, sample_folder = np.flatnonzero(genotypes), new_folder(folder / name)
            mosaic = np.array([e.kind in TE_INSERTIONS for e in events], bool) & (
                rng.random(len(events)) < design.mosaic
            )
            genotypes[mosaic & (genotypes > 0)] = 1
            chosen = [events[n] for n in carried], genotypes[carried].tolist(), mosaic[carried].tolist()
            molecules = _molecules(rng, reference.sequence, *chosen, design.diversity)
            if design.unassembled:
                molecules.append((unassembled(rng, transposer, round(design.unassembled * len(genome))), 1.0))
            if design.stray_hosts:
                molecules += [(stray, STRAY_SHARE) for stray in strays(rng, reference, design.stray_hosts)]
            write_truth(sample_folder / "truth.tsv", (truth[n]._replace(genotype=int(genotypes[n])) for n in carried))
            _write_reads(sample_folder, rng, molecules, design.sequencing)
            pooled += [(sequence, share / design.samples) for sequence, share in molecules if design.pool_depth]
        if design.pool_depth:
            _write_reads(new_folder(folder / "pool"), rng, pooled, replace(design.sequencing, depth=design.pool_depth))
        if design.samples > 1:
            rows = (f"{n},{n}/reads_1.fq.gz,{n}/reads_2.fq.gz,{n}/truth.tsv\n" for n in _names(design.samples))
            (folder / "samples.csv").write_text("".join(["sample,fastq_1,fastq_2,truth\n", *rows]))


def _names(samples: int) -> list[str]:
    return [f"sample{number:0{len(str(samples))}d}" for number in range(1, samples + 1)]


def _genotypes(rng: Generator, events: int, samples: int) -> dict[str, Array]:
    """By the folder of each sample. In a cohort, the number of events on i chromosomes falls as 1 / i."""
    if samples == 1:
        return {"": rng.integers(1, 3, events)}
    counts = np.arange(1, 2 * samples + 1)
    copies = rng.choice(counts, (events, 1), p=1 / counts / (1 / counts).sum())
    chromosomes = rng.permuted(counts <= copies, axis=1)
    return dict(zip(_names(samples), chromosomes.reshape(events, samples, 2).sum(axis=2).T, strict=True))


def _write_reads(folder: Path, rng: Generator, molecules: list[tuple[bytes, float]], run: Sequencing) -> None:
    progress = Progress("Simulating reads", "bytes")
    with (folder / "reads_1.fq.gz").open("wb") as first, (folder / "reads_2.fq.gz").open("wb") as second:
        for mates in sequence_pairs(rng, molecules, run):
            for out, text in zip((first, second), mates, strict=True):
                out.write(deflate.gzip_compress(text, 1))
                progress.advance(len(text))


def _molecules(
    rng: Generator, reference: bytes, events: list[Variant], genotypes: list[int], mosaic: list[bool], diversity: float
) -> list[tuple[bytes, float]]:
    """Two haplotypes, each also in a version without the mosaic insertions, and their shares of the DNA."""
    bounds = [0, *(edge for event in events for edge in event.edit[:2]), len(reference)]
    # Small variants go between the events, so that the truth's coordinates stay exact.
    spacers = [
        Edit(start, end, _vary(rng, reference[start:end], diversity * rng.lognormal(-0.2, 0.6) / 2))
        for start, end in zip(bounds[::2], bounds[1::2], strict=True)
    ]
    carriers = rng.integers(2, size=len(events))
    molecules = []
    for haplotype in range(2):
        varied = [spacer._replace(sequence=_vary(rng, spacer.sequence, diversity / 2)) for spacer in spacers]
        carried = [n for n in range(len(events)) if genotypes[n] == 2 or carriers[n] == haplotype]
        cells = rng.uniform(0.2, 0.6)
        for edits, share in (
            ([events[n].edit for n in carried], cells / 2),
            ([events[n].edit for n in carried if not mosaic[n]], (1 - cells) / 2),
        ):
            molecules.append((apply_edits(reference, varied + edits)[0], share))
    return molecules


def _vary(rng: Generator, sequence: bytes, rate: float) -> bytes:
    return diverge(rng, slip_tandem_repeats(rng, sequence, min(60 * rate, 0.2)), rate)
